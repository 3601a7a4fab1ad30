"""Reads the footprint that a manifest names by its path."""

import os
from pathlib import Path

from pydantic import ValidationError

from cloudletbench.errors import InputError
from cloudletbench.manifests.documents import MAX_MANIFEST_BYTES, parse_value
from cloudletbench.resources.base import format_path
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.footprint import Footprint, FootprintSource
from cloudletbench.resources.messages import describe
from cloudletbench.text.files import FileError, read_bytes


def read_footprint(path: Path) -> Footprint:
    """From JSON or YAML. Raises InputError."""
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
