"""A small correct study, and a table of ways to get it wrong. The cluster tests use them too."""

from dataclasses import dataclass

TRACE_SET = """\
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: tower}
spec:
  rendered: {task: tower, fps: 2, stepDuration: 1s}
"""
POPULATION = """\
apiVersion: cloudletbench.dev/v1alpha1
kind: UserPopulation
metadata: {name: visitors}
spec:
  users: 5
  arrival: {window: 1.5s}
  groups:
    - name: wifi
      weight: 3
      link: {delay: 2ms, loss: 0.1%, rate: 50Mbit}
    - name: wired
"""
EXPERIMENT = """\
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: study}
spec:
  traceSet: tower
  population: visitors
  suspend: true
  repetitions: 2
  backend:
    app: lego
"""
STUDY = "---\n".join([TRACE_SET, POPULATION, EXPERIMENT])

RENDERED = "rendered: {task: tower, fps: 2, stepDuration: 1s}"
TEMPLATE = "template: {spec: {containers: [{name: app, image: example.test/app}]}}"


def changed(old, new, text=STUDY):
    assert text.count(old) == 1
    return text.replace(old, new)


# The same study, with its units spelt otherwise.
SPELT = changed(
    "2ms, loss: 0.1%, rate: 50Mbit",
    "2 msec, loss: 0.1 percent, rate: 50 MBits/sec",
    changed("1.5s", "0 min 1.5 seconds", changed("1s}", "1000000\u00b5s}")),
)
# The API server admits it, and Python's JSON parser needs a raised limit of recursion for it.
DEEP = (
    '{"apiVersion": "cloudletbench.dev/v1alpha1", "kind": "Experiment", "metadata": {"name": "deep"}, '
    '"spec": {"traceSet": "a", "backend": {"port": 80, "template": {"spec": '
    + "[" * 2000
    + "]" * 2000
    + "}}}}"
)


@dataclass(frozen=True)
class Bad:
    old: str
    new: str
    says: str
    """The field and the start of the message, on the last line of `new`."""
    admitted: bool = False
    """Whether the API server cannot see it, and leaves it to the operator."""
    line_of: str | None = None

    @property
    def text(self):
        return changed(self.old, self.new)

    @property
    def line(self):
        text = self.text
        end = text.rindex(self.line_of) if self.line_of else STUDY.index(self.old) + len(self.new)
        return text.count("\n", 0, end) + 1


def _beside_repetitions(field, says, admitted=False):
    return Bad("repetitions: 2", field, says, admitted)


def _sweep(path, values, says):
    return _beside_repetitions(f"sweep: {{axes: [{{path: {path}, values: {values}}}]}}", says, admitted=True)


def _backend(fields, says, admitted=False):
    return Bad("backend:\n    app: lego", f"backend: {{{fields}}}", says, admitted)


BAD = {
    "misspelt field": Bad("users: 5", "usres: 5", "spec.usres: no such field; did you mean users?"),
    "snake case": Bad("traceSet:", "trace_set:", "spec.trace_set: no such field; did you mean traceSet?"),
    "misspelt metadata": Bad("{name: study}", "{name: study, lables: {a: b}}", "did you mean labels?"),
    "misspelt kind": Bad("kind: TraceSet", "kind: Traceset", "has no kind Traceset; did you mean TraceSet?"),
    "wrong version": Bad(
        "v1alpha1\nkind: Experiment", "v1\nkind: Experiment", "apiVersion: must be", line_of="apiVersion"
    ),
    "wrong indentation": Bad("    app: lego", "    app: lego\n  warmup: 1s", "it belongs under spec.backend"),
    "missing field": Bad(
        "  users: 5\n", "", "spec.users: this field is required", line_of="spec:\n  arrival"
    ),
    "empty field": Bad("users: 5", "users:", "spec.users: it needs a value"),
    "upper-case name": Bad("{name: study}", "{name: Study}", 'metadata.name: "Study" must start and end'),
    "no users": Bad("users: 5", "users: 0", "spec.users: must be at least 1"),
    "too many users": Bad("users: 5", "users: 1e6", "spec.users: must be at most 100000"),
    "half a user": Bad("users: 5", "users: 2.5", "spec.users: must be a whole number, not 2.5"),
    "quoted number": Bad("users: 5", 'users: "5"', "leave out the quotes"),
    "boolean for a number": Bad("users: 5", "users: yes", "must be a whole number, not true"),
    "boolean for a name": Bad(
        "name: wired", "name: on", "groups[1].name: must be text, but YAML read it as true"
    ),
    "bare loss": Bad("loss: 0.1%", "loss: 1", "spec.groups[0].link.loss: 1 needs a unit"),
    "bare delay": Bad("delay: 2ms", "delay: 20", "link.delay: 20 needs a unit"),
    "negative delay": Bad("delay: 2ms", "delay: -2ms", "must not be negative"),
    "decimal comma": Bad("1.5s", '"1,5s"', "has a comma where a decimal point belongs"),
    "bytes a second": Bad("50Mbit", "50MB/s", "could mean bytes or bits"),
    "loss above all": Bad("loss: 0.1%", "loss: 101%", "101% is more than 100%", admitted=True),
    "twin groups": Bad("name: wired", "name: wifi", "two groups are named wifi", line_of="spec:\n  users"),
    "empty variant": Bad("weight: 3", "model: {stoic: }", "write `stoic: {}`"),
    "unknown pool": Bad(
        "weight: 3", "pool: far", "group wifi names pool far", admitted=True, line_of="- name: wifi"
    ),
    "two sources": Bad(
        RENDERED,
        f"{RENDERED}\n  recording: {{claim: {{name: data}}}}",
        "spec: give exactly one of recording, rendered",
        line_of="spec:\n  rendered",
    ),
    "url without sum": Bad(RENDERED, "recording: {url: 'http://127.0.0.1/a.zip'}", "url needs sha256"),
    "file url": Bad(
        RENDERED, f"recording: {{url: 'file:///a', sha256: {'a' * 64}}}", "must start with http://"
    ),
    "claim escapes": Bad(RENDERED, "recording: {claim: {name: a, path: ../b}}", "must not contain ..", True),
    "step ends of a digest": Bad(
        RENDERED,
        f"recording: {{digest: 'sha256:{'a' * 64}', stepEnds: [1s]}}",
        "at most one of digest, stepEnds",
    ),
    "local path": Bad(RENDERED, "recording: {path: traces/a}", "`cloudletbench trace push`", admitted=True),
    "unknown task": Bad("task: tower", "task: castle", "there is no task 'castle'"),
    "unquoted row": Bad(
        "task: tower", "states: [[0016]]", "states[0][0]: YAML read this row as the number 14"
    ),
    "floating brick": Bad("task: tower", "states: [['101']]", "not in one piece", admitted=True),
    "endless rendering": Bad("stepDuration: 1s", "stepDuration: 99h", "the limit is 100000", admitted=True),
    "comma in a number": _beside_repetitions("objective: {percentile: 99,9}", "write a decimal point"),
    "no space after a colon": _beside_repetitions("objective: {percentile:99}", "a colon and a space"),
    "unknown choice": _beside_repetitions("shaping: netm", "did you mean netem?"),
    "huge seed": _beside_repetitions("seed: 9223372036854775808", "spec.seed: must be less than"),
    "short duration": _beside_repetitions("duration: 1s", "spec.duration: duration (1s) must exceed", True),
    "inverted search": _beside_repetitions(
        "capacity: {minUsers: 9, maxUsers: 2}", "minUsers must not be", True
    ),
    "inverted bounds": _beside_repetitions(
        "objective: {flawless: 2s, unusable: 1s}", "must not be below", True
    ),
    "sweep value": _sweep(
        "population.users", "[1, 0]", "spec.sweep.axes[0].values[1]: at population.users=0"
    ),
    "sweep path": _sweep("population.usres", "[1]", "population.usres: no such field; did you mean users?"),
    "sweep section": _beside_repetitions(
        "sweep: {axes: [{path: users, values: [1]}]}", '"users" must be traceSet, or start with population.'
    ),
    "not a number": Bad("weight: 3", "weight: NaN", "must be a finite number, not NaN"),
    "unit in capitals": Bad("delay: 2ms", "delay: 2MS", "needs its unit in lower case"),
    "sweep group": _sweep("population.groups.lte.weight", "[1]", "there is no 'lte' among wifi, wired"),
    "swept task": _sweep("backend.lego.task", "[tower, boat]", "at backend.lego.task=boat: backend.lego:"),
    "swept cores": _sweep("backend.cpuSet", "['0']", "cpuSet is for local runs"),
    "two backends": _backend("app: lego, endpoint: 'ws://127.0.0.1:1'", "give at most one of app, template"),
    "template without port": _backend(TEMPLATE, "template needs port"),
    "bare fraction": _backend("app: lego, resources: {limits: {cpu: 0.5}}", 'quote it, like "0.5"'),
    "negative quantity": _backend("app: lego, resources: {limits: {cpu: -1}}", "is not a quantity", True),
    "other task": _backend("app: lego, lego: {task: boat}", "spec.backend.lego: the backend guides", True),
    "command": _backend("command: [serve]", "spec.backend.command: a command runs only locally", True),
    "core set": _backend(
        "app: lego, pools: [{name: a, cpuSet: '0'}]", "pools[0].cpuSet: cpuSet is for", True
    ),
    "host network": _backend(
        "port: 80, " + TEMPLATE.replace("{containers", "{hostNetwork: true, containers"),
        "spec.backend.template.spec.hostNetwork: hostNetwork is not supported",
        admitted=True,
    ),
    "link trace": Bad("rate: 50Mbit", "trace: {path: a.up}", "link.trace.path: a cluster cannot read", True),
}

# What kubectl makes of each unquoted scalar.
SCALARS = {
    **dict.fromkeys(["y", "Y", "yes", "On", "TRUE"], True),
    **dict.fromkeys(["n", "NO", "off", "False"], False),
    **dict.fromkeys(["~", "null", "Null"]),
    "0016": 14,
    "0o17": 15,
    "0018": 18,
    "0x1F": 31,
    "0b101": 5,
    "-0b11": -3,
    "+7": 7,
    "1_000": 1000,
    "00": 0,
    "1e3": 1000,
    "1E-2": 0.01,
    "5.0": 5,
    "5.": 5,
    ".5": 0.5,
    "-.5": -0.5,
    "1_0.5": 10.5,
    "1e30": 1e30,
    "9223372036854775807": 2**63 - 1,
    **{
        text: text
        for text in ["yEs", "2024-01-01", "2024-01-01T10:00:00Z", "1:30", "0x", "1e", "1.2.3", "_1"]
    },
    **{text: text for text in ["20ms", "1%", "=", ".", "+", "1e999", "inf", "._5", "٣"]},
}
