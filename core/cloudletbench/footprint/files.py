"""A footprint in a file, in a manifest and on a command line."""

import base64
import json
import zlib
from collections.abc import Iterator

from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.footprint import Footprint, FootprintSource

MAX_PACKED_BYTES = 120_000
"""Linux allows 128 KiB for one argument."""


def footprint_json(footprint: Footprint) -> bytes:
    return json.dumps(footprint.resolved(), indent=1).encode() + b"\n"


def footprint_findings(given: FootprintSource | None) -> Iterator[tuple[FieldPath, str]]:
    place = ("footprint",)
    if given and given.path:
        remedy = "give its content as inline"
        yield (
            (*place, "path"),
            f"only the command line reads a footprint's path, and not in a sweep; {remedy}",
        )
    elif given and given.inline and len(pack(given.inline)) > MAX_PACKED_BYTES:
        yield place, "it is too large to hand to a stand-in; shorten the spread of its kinds"


def pack(footprint: Footprint) -> str:
    """Without the maps of frames, which only emulators read."""
    steps = [
        step.model_copy(update={"frames": step.frames[0], "feedback": step.feedback[0]})
        for step in footprint.steps
    ]
    written = json.dumps(footprint.model_copy(update={"steps": steps}).resolved())
    return base64.b64encode(zlib.compress(written.encode())).decode()


def unpack(packed: str) -> Footprint:
    return Footprint.parse(json.loads(zlib.decompress(base64.b64decode(packed))))
