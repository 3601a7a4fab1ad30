"""Manifests whose parts do not agree on conversations are refused, by name."""

import pytest

from cloudletbench.errors import InputError
from tests.assistants.support import OPENAI, sleeping_backend
from tests.support_cli import invoke

SYNTHETIC = {"conversations": {"synthetic": {}}}
STREAM = {"stream": {"field": "text"}}


def refusal(assistant, command="run", trace=SYNTHETIC, protocol=OPENAI, backend=(), **settings):
    backend = {"endpoint": backend} if isinstance(backend, str) else sleeping_backend() | dict(backend)
    assistant.write(trace=trace, backend=backend | {"protocol": protocol}, **settings)
    with pytest.raises(InputError) as refused:
        invoke(command, "lab.yaml", "--out", assistant.out)
    return str(refused.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trace": None}, "openai carries questions, but TraceSet lab has no conversations"),
        ({"protocol": {}}, "need a population, and a backend with protocol.openai or protocol.http"),
        ({"protocol": {"http": {}}}, "protocol.http.stream must say where a reply's text is"),
        ({"protocol": {"http": STREAM | {"template": {"body": "$(IMAGE_BASE64)"}}}}, "has $(MESSAGES) or"),
        ({"protocol": {"openai": {"model": "m", "api": "transcriptions"}}}, "takes one audio file a turn"),
        ({"protocol": {"openai": {"model": "m", "extraBody": {"messages": []}}}}, "cannot have messages"),
        ({"protocol": {"openai": {"model": "m", "extraBody": {"n": 2}}}}, "a person reads one reply"),
        ({"backend": "http://127.0.0.1:9/v1/chat/completions"}, "ends in /v1; leave out /chat/completions"),
        ({"backend": {"tap": True}}, "a tap stamps whole replies"),
        ({"population": {"model": {"stream": {}}}}, "group default needs model.conversation"),
        ({"population": {"tokens": 2}}, "ask one question at a time; leave out tokens"),
        ({"population": {"model": {"conversation": {"speechChunk": "100ms"}}}}, "has no speech"),
        ({"population": {"camera": {"jpegQuality": 50}}}, "has no camera"),
        (
            {"trace": None, "protocol": {"http": {}}, "objective": {"firstToken": "1s"}},
            "no reply comes in parts",
        ),
        ({"objective": {"firstToken": "1s", "unusable": "500ms"}}, "must not be below firstToken"),
        ({"command": "simulate"}, "a simulation cannot predict conversations, firstToken or betweenTokens"),
        ({"command": "simulate", "trace": None, "protocol": {"http": STREAM}}, "a simulation cannot predict"),
    ],
)
def test_it_is_refused(assistant, settings, message):
    assert message in refusal(assistant, **settings)
