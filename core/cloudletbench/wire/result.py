"""The JSON that a backend puts in a Gabriel result, which itself has neither timestamps nor a step."""

from typing import Literal

import msgspec

PROBE_PRODUCER = "cloudletbench-probe/"
"""A producer id that starts so marks a probe. The number of bytes wanted in the reply follows."""
OWN_SCORER = "cloudletbench"
"""Under `scoredBy`, it marks a `score` that was checked against a label. Any other may be a confidence."""


class ResultFacts(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """What the emulator reads."""

    step: int | None = None
    """How many steps are complete."""
    feedback: Literal["positive", "negative"] | None = None
    received_at: float | None = None
    """Unix time."""
    sent_at: float | None = None
    score: float | None = None
    """How right the answer was, from 0 to 1."""
    cpu_seconds: float | None = None
    """What the backend spent on the frame."""


class Result(ResultFacts):
    scored_by: str | None = None
    text: str | None = None
    image: bytes | None = None
    """Base64 in the JSON."""
    padding: str | None = None
