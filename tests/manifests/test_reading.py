"""Files as people and programs save them."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from cloudletbench.errors import InputError
from cloudletbench.manifests import load_manifests
from cloudletbench.manifests.documents import parse_documents
from cloudletbench.text.scalars import dump_yaml
from tests.manifests.study import EXPERIMENT, POPULATION, RENDERED, SCALARS, SPELT, STUDY, TRACE_SET, changed

OBJECTS = list(yaml.safe_load_all(STUDY))
STORED = {
    "uid": "1",
    "resourceVersion": "2",
    "creationTimestamp": "2024-01-01T00:00:00Z",
    "managedFields": [{}],
}
OTHERS = """\
apiVersion: v1
kind: Namespace
metadata: {name: lab}
---
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: study}
spec: {maxTrialCount: 3}
---
"""
SLOPPY = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {app: a, app: a}}
binaryData: {logo: !!binary aGk=}
---
"""


def as_list(items):
    return {"apiVersion": "v1", "kind": "List", "items": items}


SAVED = {
    "byte-order mark": STUDY.encode("utf-8-sig"),
    "joined by cat": b"---\n".join(part.encode("utf-8-sig") for part in (TRACE_SET, POPULATION, EXPERIMENT)),
    "CRLF": STUDY.replace("\n", "\r\n").encode(),
    "CR": STUDY.replace("\n", "\r").encode(),
    "UTF-16": STUDY.replace("\n", "\r\n").encode("utf-16"),
    "a Windows code page": f"# café\n{STUDY}".encode("cp1252"),
    "UTF-16 without a mark": STUDY.encode("utf-16-be"),
    "empty documents": f"# Title\n\n---\n---\n{STUDY}--- # end\n...\n".encode(),
    "directive": f"%YAML 1.1\n---\n{STUDY}".encode(),
    "other objects": (OTHERS + STUDY).encode(),
    "JSON list with tabs": json.dumps(as_list(OBJECTS), indent="\t").encode(),
    "any kind of list": json.dumps(as_list(OBJECTS) | {"kind": "list"}).encode(),
    "JSON stream": "".join(json.dumps(item, separators=(",", ":")) for item in OBJECTS).encode(),
    "JSON with an emoji": json.dumps(
        as_list([{**o, "status": {"a": "😀 \\ud83d"}} for o in OBJECTS])
    ).encode(),
    "kubectl get": yaml.safe_dump(
        as_list([{**o, "metadata": o["metadata"] | STORED, "status": {"phase": "Failed"}} for o in OBJECTS])
    ).encode(),
    "whole floats": changed("users: 5", "users: 5.0").encode(),
    "nulls": changed("users: 5", "users: 5\n  tokens:\n  link: null").encode(),
    "null for a default": changed("app: lego", "app: lego\n    warmup: ~").encode(),
    "spaced units": changed("2ms, loss: 0.1%, rate: 50Mbit", "2 ms, loss: 0.1 %, rate: 50\xa0Mbps").encode(),
    "other spellings": SPELT.encode(),
    "UTF-32": STUDY.encode("utf-32"),
    "a chart's sloppy objects": (SLOPPY + STUDY + "---\n" + SLOPPY).encode(),
    "merge": changed("link: {delay: 2ms,", "link: {<<: [{delay: 2ms, loss: 9%}, {delay: 3ms}],").encode(),
}


def load(folder, content):
    (folder / "study.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_manifests([folder / "study.yaml"])


def parse(text):
    mistakes = []
    documents = parse_documents("f", text.encode(), mistakes)
    assert mistakes == []
    return [document.root.value for document in documents]


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_clean_files_result(form, tmp_path):
    assert load(tmp_path, SAVED[form]).setup().to_yaml() == load(tmp_path, STUDY).setup().to_yaml()


def test_scalars_parse_as_kubectl_parses_them():
    assert {text: repr(parse(f"- {text}")[0][0]) for text in SCALARS} == {
        t: repr(v) for t, v in SCALARS.items()
    }
    assert parse("{a: '0016', b: !!str 5, 1: x, on: x}") == [{"a": "0016", "b": "5", "1": "x", "true": "x"}]


@given(st.lists(st.sampled_from(list(SCALARS)) | st.text("019_.+-eExobyn: ", max_size=6), min_size=1))
def test_dumped_text_stays_text(texts):
    dumped = dump_yaml([texts])
    assert parse(dumped) == [texts] == [yaml.safe_load(dumped)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            changed("users: 5", "users: 5\n  users: 6"),
            r":12: spec.users: duplicate key: it is also on line 11",
        ),
        (changed("rate: 50Mbit", "rate: 50Mbit, <<: {delay: 1ms}"), r":16: .*delay: .*put << above delay"),
        (changed("  users: 5", "\tusers: 5"), r":11: this line is indented with a tab"),
        (changed("{window: 1.5s}", "{window: 1.5s"), r":13: this is not valid YAML.* from line 12"),
        (changed("{window: 1.5s}", "{window: 1,5s}"), r":12: spec.arrival.5s: .*decimal point"),
        (changed("users: 5", "users: {{ .Values.users }}"), r":11: .*template that was not filled in"),
        (changed("users: 5", "users: !!python/name:os.getcwd"), r":11: spec.users: the YAML tag !!python"),
        (changed("weight: 3", "weight: .inf"), r":15: .*not a finite number"),
        (changed("users: 5", "users: &a [*a]"), r":11: \*a names no anchor"),
        (changed("---\n" + EXPERIMENT, EXPERIMENT), r":18: apiVersion: duplicate key"),
        (STUDY + "---\n" + TRACE_SET, r":32: metadata.name: TraceSet tower is defined twice; .*study.yaml:3"),
        (changed("kind: TraceSet\n", ""), r":1: kind: this field is required"),
        (
            changed("bench.dev/v1alpha1\nkind: Exp", "bench.io/v1alpha1\nkind: Exp"),
            r":19: apiVersion: must be",
        ),
        ("#\n# café".encode("utf-16")[:-1], r":2: this is not UTF-16 text"),
        (b"\x00\x00\x01", "this is not text"),
        (STUDY + "```\n", r":29: this is a Markdown code fence"),
        ('{\n// Title\n"kind": "List"}', "neither YAML nor JSON has // comments"),
        ('// Title\n{\n"kind": "List"}', "neither YAML nor JSON has // comments"),
        ("Shelf study\n" + STUDY, r":2: .*if 'Shelf study' is a title, put # before it"),
        (changed("name: study", "name: \u201cstudy: 2\u201d"), r":21: .*curly quotes"),
        (STUDY + SLOPPY, r":30: kind: duplicate key"),
        (SLOPPY.replace("ConfigMap", "Secret") + STUDY, r":3: metadata.labels.app: duplicate key"),
        (
            "---\n".join(changed("tower}", f"tower, namespace: {n}}}", TRACE_SET) for n in "ab"),
            "defined twice.*one namespace at a time",
        ),
        (
            changed("app: lego", "endpoint: ws://127.0.0.1:1\n    warmup: http://me:hunter2@127.0.0.1"),
            "'http://me:REDACTED@127.0.0.1' is not a duration",
        ),
        ("Dear reader", r":1: this is not a Kubernetes object"),
        ("", "there is no Experiment, TraceSet or UserPopulation"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) and "\n" not in value else "",
)
def test_what_cannot_be_read_is_named_with_its_line(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


def test_other_projects_objects_are_listed(tmp_path):
    assert load(tmp_path, OTHERS + STUDY).others == ["Namespace lab", "Experiment study"]


def test_a_folder_gives_its_manifests_once_and_paths_start_beside_each(tmp_path, monkeypatch):
    (tmp_path / "a b").mkdir()
    (tmp_path / "a b/trace.YML").write_text(changed(RENDERED, "recording: {path: ../café}", TRACE_SET))
    (tmp_path / "a b/users.yaml").write_text(POPULATION)
    (tmp_path / "a b/summary.json").write_text('{"formatVersion": 1}')
    (tmp_path / "a b/._users.yaml").write_bytes(b"\x00\x05\x16\x07")
    (tmp_path / "run.yaml").write_text(EXPERIMENT)
    manifests = load_manifests([tmp_path / "a b", tmp_path / "a b/users.yaml", tmp_path / "run.yaml"])
    setup = manifests.setup()
    assert setup.trace_sets["tower"].spec.written() == {"recording": {"path": f"{tmp_path}/a b/../café"}}
    assert manifests.folder_of(setup.population) == tmp_path / "a b"
    assert manifests.folder_of(setup.experiment) == tmp_path


def test_one_of_several_experiments_must_be_chosen(tmp_path):
    manifests = load(tmp_path, STUDY + "---\n" + changed("name: study", "name: other", EXPERIMENT))
    assert manifests.setup("other").experiment.name == "other"
    with pytest.raises(InputError, match="--experiment from study, other"):
        manifests.setup()
    with pytest.raises(InputError, match="there is no Experiment third"):
        manifests.experiment("third")


SWEPT = changed("repetitions: 2", "sweep: {axes: [{path: population.groups.wifi.link.loss, values: [1%]}]}")
SCRAPS = st.sampled_from(
    [*"[]{}:,-#&*!|>'\"%?\n\t 0.", "<<: ", "null", "---\n", "&a ", "*a", "\ufeff", "\x85"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


def assert_loads_or_names_the_file(folder, content):
    try:
        assert load(folder, content).setup(where="cluster").spec.backend.app == "lego"
    except InputError as error:
        assert "study.yaml" in str(error)


@given(st.lists(st.tuples(st.integers(0, len(SWEPT)), st.integers(0, 3), SCRAPS), min_size=1, max_size=3))
def test_no_typing_slip_gives_a_traceback(tmp_path_factory, edits):
    text = SWEPT
    for start, length, scrap in edits:
        text = text[:start] + scrap + text[start + length :]
    assert_loads_or_names_the_file(tmp_path_factory.getbasetemp(), text)


def _slots(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from _slots(child)


@given(st.data(), VALUES)
def test_no_value_in_any_field_gives_a_traceback(tmp_path_factory, data, value):
    objects = list(yaml.safe_load_all(SWEPT))
    slots = list(_slots(objects))
    parent, key = slots[data.draw(st.sampled_from(range(len(slots))))]
    parent[key] = value
    assert_loads_or_names_the_file(tmp_path_factory.getbasetemp(), yaml.safe_dump_all(objects))
