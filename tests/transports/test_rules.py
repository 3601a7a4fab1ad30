"""Feedback rules, and what validation says of protocols and Secrets."""

import base64
import contextlib
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from cloudletbench.errors import InputError
from cloudletbench.manifests import load_manifests
from cloudletbench.plan.secrets import local_secrets
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.protocol import Protocol
from cloudletbench.wire.address import Address
from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.feedback import ErrorReply, ReplyReader

REPLY = {
    "label": "tower",
    "score": 0.9,
    "done": True,
    "step": "not ours",
    "empty": [],
    "boxes": [{"label": "hand"}, {"label": "brick", "count": "3"}],
    "result": json.dumps({"speech": "Well done"}),
}
SECRET = {"secretKeyRef": {"name": "my-api", "key": "token"}}


def reader(**rules):
    return ReplyReader(Protocol.parse({"feedback": rules})).read


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("{field: label, equals: tower}", True),
        ("{field: label, equals: towe}", False),
        ("{field: label, matches: ^tow}", True),
        ("{field: score, atLeast: 0.9}", True),
        ("{field: score, atMost: 0.5}", False),
        ("{field: label, atLeast: 0}", False),
        ("{field: done, equals: true}", True),
        ("{field: done, equals: 1}", False),
        ("{field: done, equals: false}", False),
        ("{field: done, atLeast: 0}", False),
        ("{field: 'boxes[*].label', equals: brick}", True),
        ("{field: 'boxes[0].label', equals: brick}", False),
        ("{field: 'boxes[-1].count', equals: 3}", True),
        ("{field: 'boxes[2]', present: true}", False),
        ("{field: 'boxes[-3]', present: true}", False),
        ("{field: empty, present: false}", True),
        ("{field: no.such.field, present: false}", True),
        ("{field: result.speech, matches: done}", True),
        ('{matches: \'"label":"hand"\'}', True),
    ],
)
def test_conditions(condition, holds):
    facts = reader(positive=[yaml.safe_load(condition)])(json.dumps(REPLY).encode())
    assert (facts.feedback, facts.step, facts.score) == ("positive" if holds else None, None, None)


def test_all_conditions_must_hold_and_negative_comes_first():
    sure, wrong = {"field": "score", "atLeast": 0.5}, {"field": "label", "equals": "wrong"}
    read = reader(positive=[{"field": "label", "present": True}, sure], negative=[wrong, sure])
    replies = [("a", 0.9), ("a", 0.1), ("wrong", 0.9), ("wrong", 0.1), (None, 0.9)]
    feedback = [read(json.dumps({"label": label, "score": score})).feedback for label, score in replies]
    assert feedback == ["positive", None, "negative", None, None]


def test_plain_text_and_binary_replies():
    assert reader(positive=[{"equals": "OK"}])(b"OK\r\n").feedback == "positive"
    assert reader(positive=[{"matches": "Next step"}])(b"\x0a\xff\x09Next step\xfe").feedback == "positive"
    assert reader(step={})("2\n").step == 2


def test_a_step_that_rises_is_positive_feedback_only_once():
    read = reader(step={"field": "at", "add": -1})
    facts = [read(json.dumps({"at": at})) for at in (1, 2, 2, 0, 1, 2, "4", 4.5, True, None)]
    assert [each.step for each in facts] == [0, 1, 1, None, 0, 1, 3, None, None, None]
    assert [index for index, each in enumerate(facts) if each.feedback] == [1, 6]


def test_labels_name_steps_and_timestamps_are_still_read():
    read = reader(step={"field": "label", "values": ["base", "tower"]})
    facts = read(json.dumps({**REPLY, "receivedAt": 5, "sentAt": 6}))
    assert (facts.step, facts.received_at, facts.sent_at, read('{"label": "hand"}').step) == (2, 5, 6, None)


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just(10**400),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a", "result", "state_index"]), inner),
    max_leaves=8,
)


@given(st.binary() | _JSON.map(json.dumps) | st.just("[" * 100_000))
def test_no_reply_breaks_a_reader(content):
    conditions = [{"field": "a[*].a", "atLeast": 1}], [{"field": "a", "matches": "x"}]
    rules = {"positive": conditions[0], "negative": conditions[1], "step": {"field": "a"}}
    for protocol in ({}, {"legacyGabriel": {}}, {"feedback": rules}):
        with contextlib.suppress(ErrorReply, Unreadable):
            facts = ReplyReader(Protocol.parse(protocol)).read(content)
            assert facts.feedback in (None, "positive", "negative")


@pytest.mark.parametrize(
    ("endpoint", "protocol", "wire", "tls", "address"),
    [
        ("ws://a:1", None, "gabrielWebsocket", False, ("a", (1,), "/")),
        ("wss://a/x", None, "gabrielWebsocket", True, ("a", (443,), "/x")),
        ("tcp://a:1", {"gabriel": {"engine": "e"}}, "gabrielZeromq", False, ("a", (1,), "/")),
        ("grpcs://[::1]:1", None, "gabrielGrpc", True, ("::1", (1,), "/")),
        ("https://a/see?b=1", None, "http", True, ("a", (443,), "/see?b=1")),
        ("tcp://a:9098", {"legacyGabriel": {}}, "legacyGabriel", False, ("a", (9098, 9111), "/")),
    ],
)
def test_an_endpoints_scheme_picks_the_protocol(endpoint, protocol, wire, tls, address):
    written = Backend.parse({"endpoint": endpoint, "protocol": protocol})
    effective = Backend.parse(written.resolved()).effective_protocol
    assert (effective.wire, bool(effective.tls), Address.of(endpoint, effective)) == (wire, tls, address)


def http(settings):
    return f"{{command: [x], protocol: {{http: {settings}}}}}"


def feedback(rules):
    return f"{{command: [x], protocol: {{feedback: {rules}}}}}"


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ("{endpoint: 'a:1'}", "the schemes are"),
        ("{endpoint: 'tcp://a'}", "write it like"),
        ("{endpoint: 'ws://a:99999'}", "write it like"),
        ("{endpoint: 'http://me:pw@a'}", "would be stored"),
        ("{endpoint: 'http://a/b c'}", "percent-encode"),
        ("{endpoint: 'grpc://a:1/x'}", "no path"),
        ("{endpoint: 'ws://a:1', protocol: {http: {}}}", "starts with http://"),
        ("{endpoint: 'http://a', protocol: {gabriel: {}}}", "starts with ws://"),
        ("{endpoint: 'http://a', protocol: {tls: {}}}", "starts with https://"),
        ("{endpoint: 'http://a/b', protocol: {http: {path: /c}}}", "either in the endpoint"),
        ("{endpoint: 'ws://a:1', tap: true}", "beside a template or a command"),
        ("{app: lego, tap: true}", "beside a template or a command"),
        ("{command: [x], tap: true, protocol: {tls: {}}}", "frames in TLS"),
        ("{command: [x], tap: true, protocol: {custom: {import: 'a:B'}}}", "custom protocol"),
        ("{command: [x], protocol: {legacyGabriel: {}, tls: {}}}", "has no TLS"),
        ("{command: [x], protocol: {legacyGabriel: {}, http: {}}}", "at most one"),
        ("{command: [x], protocol: {tls: {ca: ca.crt}}}", "PEM text itself"),
        (http("{headers: [{name: Authorization, value: Bearer x}]}"), "from valueFrom"),
        (http("{headers: [{name: Content-Length, value: '1'}]}"), "follows from each request"),
        (http("{headers: [{name: A, value: b}, {name: a, value: c}]}"), "two headers"),
        (http('{headers: [{name: A, value: "b\\r\\nC: d"}]}'), "pattern"),
        (http('{headers: [{name: A, value: "b\\n"}]}'), "pattern"),
        (http("{path: /$(USER)}"), "there is no $(USER)"),
        (http("{template: {body: '{}'}}"), "image in one place"),
        (http("{template: {body: '{}', binaryTensor: BYTES}}"), "go together"),
        (feedback("{negative: [{equals: 1}]}"), "give positive or step"),
        (feedback("{positive: [{matches: '('}]}"), "not a regular expression"),
        (feedback("{positive: [{field: a}]}"), "exactly one of"),
        (feedback("{positive: [{equals: [1]}]}"), "give text"),
        (feedback("{step: {field: 'a[*]'}}"), "one value"),
        (feedback("{step: {values: [a, a]}}"), "same value"),
    ],
)
def test_mistakes_are_named(backend, message):
    with pytest.raises(ValidationError) as refusal:
        Backend.parse(yaml.safe_load(backend))
    assert message in refusal.value.errors()[0]["msg"]


LEGACY = {"command": ["x"], "protocol": {"legacyGabriel": {}}}


@pytest.mark.parametrize(
    ("backend", "settings", "message"),
    [
        (LEGACY, {}, "set instances: perUser"),
        ({**LEGACY, "replicas": 2}, {"capacity": {"maxUsers": 3}}, "set instances: perUser"),
        ({**LEGACY, "replicas": 2}, {}, None),
        ({**LEGACY, "instances": "perUser"}, {}, None),
        (yaml.safe_load(http("{maxConnections: 2}")), {"population": {"tokens": 3}}, "maxConnections"),
    ],
)
def test_users_whom_the_protocol_cannot_carry_are_refused(backend, settings, message, lab):
    manifests = load_manifests([lab.write(backend=backend, **settings).folder / "lab.yaml"])
    if message is None:
        assert manifests.setup(where="local").spec.backend.effective_protocol.legacy_gabriel
    else:
        with pytest.raises(InputError, match=message):
            manifests.setup(where="local")


@pytest.mark.parametrize(
    ("written", "variable", "found"),
    [
        ({"stringData": {"token": "plain"}}, None, "plain"),
        ({"data": {"token": base64.b64encode(b"coded\n").decode()}}, None, "coded"),
        ({"stringData": {"token": "plain"}}, "exported", "exported"),
        ({"stringData": {"other": "hunter2"}}, None, InputError(r"set \$CLOUDLETBENCH_SECRET_MY_API_TOKEN")),
        ({"data": {"token": "hunter2!"}}, None, InputError("Base64")),
        ({"stringData": {"token": 22}}, None, InputError("quote it")),
        ({"stringData": {"token": "hunter2\r\nX: y"}}, None, InputError("one line")),
    ],
)
def test_a_local_run_finds_secrets_and_never_repeats_them(written, variable, found, lab, monkeypatch):
    backend = {"command": ["x"], "protocol": {"http": {"headers": [{"name": "A", "valueFrom": SECRET}]}}}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "my-api"}, **written}
    (lab.write(backend=backend).folder / "secret.yaml").write_text(yaml.safe_dump(secret))
    monkeypatch.setenv("CLOUDLETBENCH_SECRET_MY_API_TOKEN", variable or "")
    backends, manifests = [Backend.parse(backend)], load_manifests([lab.folder])
    if isinstance(found, str):
        assert local_secrets(backends, manifests) == {"CLOUDLETBENCH_SECRET_MY_API_TOKEN": found}
    else:
        with pytest.raises(InputError, match=str(found)) as refusal:
            local_secrets(backends, manifests)
        assert "hunter2" not in str(refusal.value)
