"""A footprint in a file, in a manifest and on a command line."""

import base64
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from cloudletbench.errors import InputError
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.base import FieldPath, format_path
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.footprint import Footprint, FootprintSource
from cloudletbench.resources.wording import describe
from cloudletbench.text.files import FileError, read_bytes

MAX_PACKED_BYTES = 120_000
"""Linux allows 128 KiB for one argument."""


def footprint_json(footprint: Footprint) -> bytes:
    return json.dumps(footprint.resolved(), indent=1).encode() + b"\n"


def read_footprint(path: Path) -> Footprint:
    """From JSON or YAML. Raises InputError."""
    # That package reads footprints, and a stand-in's pod has no need of it.
    from cloudletbench.manifests.documents import MAX_MANIFEST_BYTES, parse_value

    not_one = f"{path} is not a footprint, or is cut short; `cloudletbench footprint` writes one"
    try:
        written = parse_value(str(path), read_bytes(path, limit=MAX_MANIFEST_BYTES, noun="a footprint"))
    except FileError as error:
        raise InputError(f"cannot read the footprint {error}") from None
    except InputError as error:
        raise InputError(f"{not_one}\n{error}") from None
    if not isinstance(written, dict) or not {"kinds", "steps"} & written.keys():
        raise InputError(not_one)
    if isinstance(version := written.get("formatVersion"), int) and version > 1:
        raise InputError(f"{path} is a footprint of format {version}: upgrade cloudletbench")
    try:
        return Footprint.parse(written)
    except ValidationError as invalid:
        # A misspelt field is missing too, and says more.
        first = min(invalid.errors(), key=lambda error: error["type"] == "missing")
        detail = filter(None, (format_path(first["loc"]), describe(first, Footprint)))
        raise InputError(f"the footprint {path} is damaged ({': '.join(detail)})") from None


def with_footprint_read(experiment: Experiment, folder: Path) -> Experiment:
    """Swaps the path for the content, so that results and clusters need no other file. Raises InputError."""
    backend = experiment.spec.backend
    if backend.footprint is None or backend.footprint.path is None:
        return experiment
    # Path.expanduser would raise for an unknown user.
    footprint = read_footprint(folder / os.path.expanduser(backend.footprint.path))  # noqa: PTH111
    backend = backend.model_copy(update={"footprint": FootprintSource(inline=footprint)})
    return experiment.model_copy(update={"spec": experiment.spec.model_copy(update={"backend": backend})})


def footprint_findings(backend: Backend) -> Iterator[tuple[FieldPath, str]]:
    if backend.footprint and backend.footprint.path:
        message = (
            "only the command line reads a footprint's path, and not in a sweep; give its content as inline"
        )
        yield ("backend", "footprint", "path"), message
    elif (
        backend.footprint
        and backend.footprint.inline
        and len(pack(backend.footprint.inline)) > MAX_PACKED_BYTES
    ):
        yield (
            ("backend", "footprint"),
            "it is too large to hand to a stand-in; shorten the spread of its kinds",
        )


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
