import re
import sys
from pathlib import Path

import pytest

from cloudletbench.errors import InputError
from cloudletbench.manifests import load_manifests
from cloudletbench.plan.checks import check_setup
from cloudletbench.plan.estimate import estimate
from cloudletbench.traces.sources import materialise
from cloudletbench_cli.duration import describe_duration
from tests.domains.sets import class_folders
from tests.manifests.study import BAD, EXPERIMENT, POPULATION, RENDERED, STUDY, TEMPLATE, changed
from tests.traces.recordings import edgedroid_files, write_files

CLAIM = changed(RENDERED, "recording: {claim: {name: data}}")


@pytest.fixture
def validate(cli):
    def run(text, *options):
        Path("study.yaml").write_text(text)
        return cli("validate", "study.yaml", *options)

    return run


@pytest.fixture
def setup_of(tmp_path):
    def load(text):
        (tmp_path / "study.yaml").write_text(text)
        manifests = load_manifests([tmp_path / "study.yaml"])
        return manifests.unchecked_setup(manifests.experiment())

    return load


def test_a_correct_study_passes_from_standard_input(cli):
    done = cli("validate", "-", stdin=STUDY)
    assert (done.status, done.err) == (0, "")
    assert "Experiment study is valid" in done.out


@pytest.mark.parametrize("name", BAD)
def test_one_slip_is_one_mistake_with_its_line_and_field(name, validate):
    bad = BAD[name]
    done = validate(bad.text, "--cluster")
    [message] = [line for line in done.err.splitlines() if not line.startswith("note:")]
    assert done.status == 2
    assert message.startswith(f"error: study.yaml:{bad.line}: ")
    assert bad.says in message


def test_every_mistake_is_reported_at_once(cli):
    text = changed("  users: 5", "  users: 0\n  users: -1", changed("{task: tower,", "{task: [tower,"))
    Path("a.yaml").write_text(changed("app: lego", "app: lego\n    command: [x]\n    warmup: 1", text))
    done = cli("validate", "a.yaml", "b.yaml")
    assert [line.split(": ")[:2] for line in done.err.splitlines()] == [
        ["error", "6 mistakes"],
        ["a.yaml:5", "this is not valid YAML"],
        ["a.yaml:12", "spec.users"],
        ["a.yaml:12", "spec.users"],
        ["a.yaml:28", "spec.backend"],
        ["a.yaml:31", "spec.backend.warmup"],
        ["b.yaml", "No such file or directory"],
    ]


def test_each_bad_value_of_a_sweep_gets_its_own_line(validate):
    done = validate(
        STUDY
        + """\
  sweep:
    axes:
      - {path: population.users, values: [1, 0, 3]}
      - {path: backend.replicas, values: [1, 2]}
    include:
      - name: weak
        set:
          - {path: population.users, value: 2}
          - {path: population.groups.wifi.link.loss, value: 3}
"""
    )
    assert [line.split(": ")[:2] for line in done.err.splitlines()[1:]] == [
        ["study.yaml:31", "spec.sweep.axes[0].values[1]"],
        ["study.yaml:37", "spec.sweep.include[0].set[1]"],
    ]


def test_a_sweep_beyond_the_limit_is_refused_without_trying_it(validate):
    axes = ", ".join(f"{{path: backend.a{n}, values: {list(range(100))}}}" for n in range(9))
    assert "the limit is 10000" in validate(changed("repetitions: 2", f"sweep: {{axes: [{axes}]}}")).err


def test_missing_references_are_named_but_a_cluster_may_have_them(validate):
    done = validate(changed("population: visitors", "population: visitor"))
    assert "study.yaml:24: spec.population: there is no UserPopulation visitor" in done.err
    assert "did you mean visitors?" in done.err
    assert validate(EXPERIMENT).status == 2
    done = validate(EXPERIMENT, "--cluster")
    assert done.status == 0
    assert "no TraceSet tower" in done.err and "in the cluster" in done.err


def test_references_must_share_the_namespace(validate):
    text = changed(
        "name: study", "name: study, namespace: a", changed("name: tower", "name: tower, namespace: b")
    )
    assert "study.yaml:3: metadata.namespace: it must be in a" in validate(text, "--cluster").err


def test_local_files_are_opened(validate):
    text = changed("rate: 50Mbit", "trace: {path: lte.up}", changed(RENDERED, "recording: {path: trace}"))
    Path("trace").mkdir()
    Path("trace/step_2.trace").touch()
    Path("lte.up").write_text("1\nfast\n")
    _, recording, link = validate(text).err.splitlines()
    assert (
        recording.startswith("study.yaml:5: spec.recording.path: ") and "step_1.trace is missing" in recording
    )
    assert link.startswith("study.yaml:16: spec.groups[0].link.trace.path: ") and "fast" in link


def test_a_recording_of_another_length_than_the_task_is_noted(validate):
    write_files(Path("trace"), edgedroid_files())
    text = changed(RENDERED, "recording: {path: trace}")
    assert re.search("TraceSet tower has 3 steps.* task of 7", validate(text).err)
    assert validate(text + "    lego: {task: tower}\n").err == ""


def test_what_runs_in_one_place_passes_and_what_runs_in_neither_does_not(validate):
    done = validate(CLAIM)
    assert done.status == 0
    assert done.err.startswith("note: study.yaml:5: spec.recording.claim:") and "cluster" in done.err
    done = validate(changed("app: lego", "command: [serve]", CLAIM))
    assert done.status == 2
    assert "only on a cluster" in done.err and "runs only locally" in done.err


@pytest.mark.parametrize(
    ("text", "platform", "message"),
    [
        (CLAIM, "linux", "TraceSet tower: spec.recording.claim"),
        (
            changed("app: lego", f"port: 80\n    {TEMPLATE}"),
            "linux",
            "spec.backend.template: .* only on a cluster",
        ),
        (
            changed("app: lego", "app: lego\n    cpuSet: '0'"),
            "darwin",
            "spec.backend.cpuSet: cpuSet needs Linux",
        ),
        (changed("repetitions: 2", "shaping: netem"), "darwin", "spec.shaping: netem needs Linux"),
    ],
    ids=["claim", "template", "cpuSet", "netem"],
)
def test_a_local_run_refuses_by_name(text, platform, message, setup_of, monkeypatch):
    setup = setup_of(text)
    monkeypatch.setattr(sys, "platform", platform)
    check_setup(setup, where=None)
    with pytest.raises(InputError, match=message):
        check_setup(setup, where="local")


def test_a_capacity_search_is_checked_at_its_most_users(setup_of):
    shared = changed("rate: 50Mbit", "bottleneck: {rate: 50Mbit}")
    check_setup(setup_of(changed("repetitions: 2", "capacity: {maxUsers: 400}", shared)), where=None)
    with pytest.raises(InputError, match=r"spec.capacity.maxUsers: the 6000 users of group wifi"):
        check_setup(setup_of(changed("repetitions: 2", "capacity: {maxUsers: 8000}", shared)), where=None)


def test_only_tokens_that_were_asked_for_must_have_connections(validate):
    text = changed("app: lego", "endpoint: http://127.0.0.1:1/detect")
    assert validate(changed("users: 5", "users: 5\n  model: {stream: {}}", text)).status == 0
    assert "asks for 64 tokens" in validate(changed("users: 5", "users: 5\n  tokens: 64", text)).err


@pytest.mark.parametrize("pattern", ["a{99999999999}", "(" * 2000 + ")" * 2000], ids=["count", "depth"])
def test_a_regular_expression_that_is_too_much_for_python_is_refused(pattern, validate):
    protocol = f"protocol: {{feedback: {{positive: [{{matches: '{pattern}'}}]}}}}"
    text = changed("app: lego", f"endpoint: ws://127.0.0.1:1\n    {protocol}")
    assert "positive[0].matches: not a regular expression" in validate(text).err


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (None, "No such file"),
        ("6\n12\nconnection lost\n18\n", "line 3: 'connection lost'"),
        ("2.02\n1.98\n", "set trace.unit"),
    ],
)
def test_a_lone_populations_link_traces_are_read(validate, content, says):
    text = changed("rate: 50Mbit", "uplink: {trace: {path: drive.up}}", POPULATION)
    (trace := Path("drive.up")).write_text("6\n12\n18\n")
    assert validate(text).status == 0
    trace.unlink()
    if content:
        trace.write_text(content)
    done = validate(text)
    assert done.status == 2
    assert done.err.startswith("error: study.yaml:10: spec.groups[0].link.uplink.trace.path: ")
    assert "drive.up" in done.err and says in done.err


def test_a_swept_log_is_read_with_the_populations_unit(validate):
    Path("a.txt").write_text("2.5\n")
    Path("b.txt").write_text("1.5\n")
    sweep = "  sweep: {axes: [{path: population.groups.wifi.link.trace.path, values: [a.txt, b.txt]}]}\n"
    text = changed("rate: 50Mbit", "trace: {path: a.txt, unit: Mbit}") + sweep
    assert validate(text).status == 0
    Path("b.txt").write_text("1.5\n-1\n")
    assert "spec.sweep: " in (said := validate(text).err) and "b.txt:2: '-1' is no rate" in said


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (STUDY, r"2 runs, about \d+ s\."),
        (
            changed("repetitions: 2", "capacity: {maxUsers: 200}"),
            r"about 14 runs and \d+ min, at most 40 runs",
        ),
        (CLAIM, r"2 runs; the time depends on TraceSet \S+, which was not opened\."),
        (changed("repetitions: 2", "duration: 10m", CLAIM), r"1 run, about 10 min\."),
    ],
    ids=["rendered", "search", "unopened", "unopened, with a duration"],
)
def test_it_says_how_long_an_experiment_takes(validate, text, says):
    assert re.search(f"Experiment study is valid\n  It takes {says}", validate(text).out)


def test_each_domain_of_a_data_set_takes_its_period(validate):
    for number, look in enumerate(("day", "dusk", "night")):
        class_folders(Path("looks", look), ["cat", "dog"], first=20 * number)
    domains = "domains: {task: classification, targets: [{name: t, path: looks}], period: 10m}"
    served = changed("app: lego", "app: vision\n    vision: {model: resnet18}", changed(RENDERED, domains))
    done = validate(changed("users: 5", "users: 5\n  model: {stream: {}}", served))
    assert "It takes 2 runs, about 1.0 hours" in done.out


def test_the_time_of_a_rendered_trace_is_known_without_drawing_it(setup_of, tmp_path):
    setup = setup_of(changed(RENDERED, "rendered: {task: turtle, fps: 2, stepDuration: 3s}"))
    drawn = {name: materialise(each.spec, cache=tmp_path)[1] for name, each in setup.trace_sets.items()}
    seconds = float(re.search(r"about (\d+) s", describe_duration(setup, None))[1])
    assert seconds == pytest.approx(estimate(setup, drawn).likely_seconds, rel=0.1)
