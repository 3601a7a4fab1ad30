"""Finds out what kind of recording a file or folder is, and reads it."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cloudletbench.errors import CloudletbenchError, InputError
from cloudletbench.resources.traceset import StepEnds
from cloudletbench.traces import domains
from cloudletbench.traces.annotations.finding import Search
from cloudletbench.traces.archives import is_archive, unpack
from cloudletbench.traces.blocks import opened_file, recording_size
from cloudletbench.traces.edgedroid import STEP_FILE
from cloudletbench.traces.folders import (
    CONVERSATION_SUFFIXES,
    IMAGE_SUFFIXES,
    RECORDING_SUFFIXES,
    holds_only_labels,
    visible_entries,
)
from cloudletbench.traces.stored import CONVERSATIONS_MAGIC, MAGIC, open_trace
from cloudletbench.traces.trace import Trace

if TYPE_CHECKING:
    from cloudletbench.traces.annotations.reading import Frames

MOST_WRAPPERS = 8
_MESSAGES = re.compile(rb'"(messages|conversations?)"\s*:\s*\[')


@dataclass(frozen=True)
class Found:
    kind: Literal["traceFile", "edgeDroid", "npz", "images", "video", "archive"]
    path: Path
    annotations: Search = field(default_factory=Search)


def find_recording(path: Path, annotations: Search | None = None) -> Found:
    """Looks inside folders that only wrap the recording, and near it for its annotations."""
    found = _identify(path)
    # A trace file has its labels inside. A file beside it may be for the video that it was made of.
    search = (annotations or Search()).around(path, found.path, only_named=found.kind == "traceFile")
    return replace(found, annotations=search)


def _identify(path: Path) -> Found:
    try:
        inner = path
        for _ in range(MOST_WRAPPERS):
            if not inner.is_dir():
                return _identify_file(inner)
            entries = [entry for entry in visible_entries(inner) if not holds_only_labels(entry)]
            if _has_step_files(inner):
                return Found("edgeDroid", inner)
            if any(entry.is_dir() and _has_step_files(entry) for entry in entries):
                entries = [entry for entry in entries if entry.is_dir()]
            elif _has_images(inner) or any(entry.is_dir() and _has_images(entry) for entry in entries):
                return Found("images", inner)
            candidates = [e for e in entries if e.is_dir() or e.suffix.lower() in RECORDING_SUFFIXES]
            if len(candidates) > 1:
                names = ", ".join(entry.name for entry in candidates[:5])
                raise InputError(f"{inner}: it is not one recording; name one of its entries ({names})")
            if not candidates:
                break
            inner = candidates[0]
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from None
    raise InputError(f"{path}: it holds no step_N.trace files, images, video or trace file")


def _has_step_files(folder: Path) -> bool:
    return any(STEP_FILE.fullmatch(entry.name) for entry in visible_entries(folder))


def _has_images(folder: Path) -> bool:
    return any(entry.suffix.lower() in IMAGE_SUFFIXES for entry in visible_entries(folder))


def holds_conversations(path: Path) -> bool:
    """A .json file may be a manifest instead, which has no list of messages."""
    if not path.is_file():
        return path.suffix.lower() in CONVERSATION_SUFFIXES - {".json"}
    with opened_file(path) as file:
        start = file.read(2**16)
    if path.suffix.lower() == ".json":
        return _MESSAGES.search(start.replace(b"\0", b"")) is not None
    return path.suffix.lower() in CONVERSATION_SUFFIXES or start.startswith(CONVERSATIONS_MAGIC)


def _identify_file(path: Path) -> Found:
    recording_size(path)
    with opened_file(path) as file:
        start = file.read(512)
    if start.startswith(MAGIC):
        return Found("traceFile", path)
    if start.startswith(domains.MAGIC):
        raise InputError(f"{path}: it holds evolving domains, which are no recording; name their manifest")
    if holds_conversations(path):
        raise InputError(f"{path}: it holds conversations; name it under conversations, not under recording")
    if STEP_FILE.fullmatch(path.name):
        raise InputError(f"{path}: this is one step of an EdgeDroid recording; name its folder")
    first_entry = start[30 : 30 + int.from_bytes(start[26:28], "little")]
    if start.startswith(b"PK\x03\x04") and first_entry.endswith(b".npy"):
        return Found("npz", path)  # A zip file that starts with an array.
    return Found("archive" if is_archive(start) else "video", path)


def read_recording(found: Found, step_ends: StepEnds | None = None) -> Trace:
    if found.kind == "archive":
        with _unpacked(found) as inner:
            return read_recording(inner, step_ends)
    if found.kind == "video":
        from cloudletbench.traces.video import read_video

        return _annotated(found, *read_video(found.path, step_ends))
    if step_ends:
        raise InputError(f"{found.path}: step ends are for a video, and this recording has steps of its own")
    if found.kind == "images":
        from cloudletbench.traces.images import read_images

        return _annotated(found, *read_images(found.path))
    if found.kind == "npz":
        from cloudletbench.traces.npz import read_npz

        return _annotated(found, read_npz(found.path))
    return _annotated(found, open_trace(found.path))


def read_uncut(found: Found) -> Trace:
    """For finding its steps anew: a video and a folder of loose images need none of their own."""
    if found.kind == "archive":
        with _unpacked(found) as inner:
            return read_uncut(inner)
    if found.kind == "images":
        from cloudletbench.traces.images import has_loose_images, read_loose_images

        if has_loose_images(found.path):
            return _annotated(found, *read_loose_images(found.path))
    return read_recording(found)


def _annotated(found: Found, trace: Trace, frames: "Frames | None" = None) -> Trace:
    """Without `frames`, they are numbered along the main route."""
    if not (found.annotations.name or found.annotations.files):
        return trace
    from cloudletbench.traces.annotations.frames import NumberedFrames
    from cloudletbench.traces.annotations.reading import annotated

    steps = (range(*span) for span in pairwise([0, *accumulate(map(len, trace.steps))]))
    return annotated(trace, frames or NumberedFrames.of(found.path, steps), found.annotations)


@contextmanager
def _unpacked(archive: Found) -> Iterator[Found]:
    with scratch_path(archive.path) as folder:
        unpack(archive.path, folder)
        inner = find_recording(folder, archive.annotations.in_archive(folder))
        if inner.kind == "archive":
            raise InputError(f"{inner.path}: an archive inside an archive is not read")
        yield inner


@contextmanager
def scratch_path(name: str | Path) -> Iterator[Path]:
    """A temporary place for a file or folder that the user knows by that name."""
    with tempfile.TemporaryDirectory(prefix="cloudletbench-") as folder:
        path = Path(folder) / "recording"
        with known_as(path, name):
            yield path


@contextmanager
def known_as(path: Path, name: str | Path) -> Iterator[None]:
    """Errors call the path by the name that the user knows."""
    try:
        yield
    except CloudletbenchError as error:
        kind = InputError if isinstance(error, InputError) else type(error)
        raise kind(str(error).replace(str(path), str(name))) from None
