"""EdgeDroid's recordings: a file step_N.trace for each step, with a JSON header and then the frames."""

import re
from pathlib import Path

from pydantic import Field

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_FRAMES, MAX_STEPS, MAX_TRACE_BYTES, format_size
from cloudletbench.records import Record
from cloudletbench.traces.blocks import BlockReader
from cloudletbench.traces.folders import visible_entries
from cloudletbench.traces.trace import Trace

STEP_FILE = re.compile(r"step_([0-9]+)\.trace", re.IGNORECASE)
# Each mapping holds a file descriptor, and macOS allows a process 256.
_MOST_MAPPED_FILES = 64


class _StepHeader(Record):
    index: int | None = None
    num_frames: int = Field(alias="num_frames", ge=1, le=MAX_FRAMES)
    key_frame: int | None = Field(default=None, alias="key_frame")


def read_edgedroid(folder: Path) -> Trace:
    files = _step_files(folder)
    steps, key_frames = [], []
    frames_left, bytes_left = MAX_FRAMES, MAX_TRACE_BYTES
    for number, path in enumerate(files, start=1):
        reader = BlockReader(path, mapped=len(files) <= _MOST_MAPPED_FILES)
        header = reader.header(_StepHeader)
        if header.index not in (None, number):
            raise reader.mistake(f"its header says that it is step {header.index}")
        count = header.num_frames
        frames_left, bytes_left = frames_left - count, bytes_left - reader.remaining
        if frames_left < 0 or bytes_left < 0:
            raise InputError(f"{folder}: the limit is {MAX_FRAMES} frames and {format_size(MAX_TRACE_BYTES)}")
        steps.append([reader.frame(f"frame {frame} of {count}") for frame in range(1, count + 1)])
        if reader.remaining:
            raise reader.mistake(f"its header says {count} frames, but {reader.remaining} more bytes follow")
        if (header.key_frame or 0) > count:
            raise reader.mistake(f"its header's key frame is {header.key_frame}, but it has {count} frames")
        key_frames.append(header.key_frame - 1 if header.key_frame and header.key_frame > 0 else None)
    return Trace(steps, key_frames=key_frames)


def _step_files(folder: Path) -> list[Path]:
    by_number: dict[int, Path] = {}
    for path in visible_entries(folder):
        match = STEP_FILE.fullmatch(path.name)
        if match and (first := by_number.setdefault(int(match[1]), path)) != path:
            raise InputError(f"{folder}: {first.name} and {path.name} are the same step")
    if not by_number:
        raise InputError(f"{folder}: there is no step_1.trace in it")
    if 0 in by_number:
        raise InputError(f"{by_number[0]}: steps are numbered from 1")
    if (last := max(by_number)) > MAX_STEPS:
        raise InputError(f"{by_number[last]}: the limit is {MAX_STEPS} steps")
    if missing := next((number for number in range(1, last) if number not in by_number), None):
        raise InputError(
            f"{folder}: step_{missing}.trace is missing, though there is a {by_number[last].name}"
        )
    return [by_number[number] for number in range(1, last + 1)]
