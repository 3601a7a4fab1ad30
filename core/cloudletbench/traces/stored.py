"""The trace file, which docs/reference/traces.md specifies. Reading one needs no image library."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pydantic import Field

from cloudletbench.files import replacing
from cloudletbench.limits import MAX_FPS, MAX_FRAMES, MAX_STEPS, MAX_TRACE_BYTES, format_size
from cloudletbench.records import Record
from cloudletbench.resources.base import Digest
from cloudletbench.resources.routes import check_fork
from cloudletbench.resources.trace_info import LabelsInfo
from cloudletbench.traces import domains
from cloudletbench.traces.blocks import BlockReader
from cloudletbench.traces.conversations.packing import digest_of, framed, packed, unpacked
from cloudletbench.traces.conversations.turns import Conversations
from cloudletbench.traces.edgedroid import read_edgedroid
from cloudletbench.traces.stored_labels import Labels
from cloudletbench.traces.trace import Branch, Clip, Frame, Mistake, Step, Trace

MAGIC = b"\x89CBTRACE"
CONVERSATIONS_MAGIC = b"\x89CBTALKS"
FORMAT_VERSION = 1
_REPEAT = bytes(4)


class _Clip(Record):
    frames: int = Field(ge=1)
    key_frame: int | None = Field(default=None, ge=0)


class _Mistake(Record):
    wrong: _Clip
    correction: _Clip


class _Step(_Clip):
    mistakes: list[_Mistake] | None = None


class _Branch(Record):
    after: int
    rejoins: int
    steps: list[_Step] = Field(min_length=1, max_length=MAX_STEPS)


class _Labels(Record):
    digest: Digest
    """Of the frames with their labels."""
    info: LabelsInfo


class _Header(Record):
    digest: Digest
    """Of the frames alone, so that a release that knows no labels still reads them."""
    fps: float = Field(gt=0, le=MAX_FPS)
    synthetic: bool = False
    uncut: bool | None = None
    steps: list[_Step] = Field(min_length=1, max_length=MAX_STEPS)
    branches: list[_Branch] | None = Field(default=None, max_length=MAX_STEPS)
    labels: _Labels | None = None


class _ConversationsHeader(Record):
    digest: Digest
    fps: float = Field(gt=0, le=MAX_FPS)
    synthetic: bool = False
    notes: list[str] = []


def open_trace(path: Path) -> Trace:
    """Maps a stored file of any kind, or an EdgeDroid folder. A file is checked against its digest."""
    if path.is_dir():
        return read_edgedroid(path)
    reader = BlockReader(path)
    if reader.starts_with(domains.MAGIC):
        return domains.open_domains(path)
    if reader.starts_with(CONVERSATIONS_MAGIC):
        return _read_conversations(reader)
    if not reader.starts_with(MAGIC):
        raise reader.mistake("it is not a trace file; make one with `cloudletbench trace import`")
    return _read_trace(reader)


def _read_conversations(reader: BlockReader) -> Trace:
    reader.version(CONVERSATIONS_MAGIC, FORMAT_VERSION)
    header, what = reader.header(_ConversationsHeader), "its conversations"
    blocks = [reader.take(reader.number(what), what) for _ in range(reader.number(what))]
    try:
        conversations = unpacked(blocks, header.notes)
    except ValueError as error:
        raise reader.mistake(f"{what} are damaged ({error}); copy or import it again") from None
    camera = _read_trace(reader) if reader.remaining else Trace([])
    trace = replace(camera, fps=header.fps, synthetic=header.synthetic, conversations=conversations)
    if digest_of(blocks, camera.frames_digest, header.fps) != header.digest:
        raise reader.mistake(f"{what} do not match its digest, so it is damaged; copy or import it again")
    vars(trace)["digest"] = header.digest  # Packing them again would cost time and memory.
    return trace


def _read_trace(reader: BlockReader) -> Trace:
    reader.version(MAGIC, FORMAT_VERSION)
    header = reader.header(_Header)
    trace = _read_frames(reader, header)
    if trace.frames_digest != header.digest:
        raise reader.mistake("its frames do not match its digest, so it is damaged; copy or import it again")
    if header.labels and trace.digest != header.labels.digest:
        raise reader.mistake("its labels do not match its digest, so it is damaged; copy or import it again")
    return trace


def _read_frames(reader: BlockReader, header: _Header) -> Trace:
    frames_left = MAX_FRAMES
    distinct: list[memoryview] = []
    bytes_left = MAX_TRACE_BYTES

    def frame(name: str) -> memoryview:
        nonlocal bytes_left
        if not reader.skip(_REPEAT):
            distinct.append(reader.frame(name))
            return distinct[-1]
        if (earlier := reader.number(name)) >= len(distinct):
            raise reader.mistake(f"{name} is damaged: it repeats a frame that did not come before")
        if (bytes_left := bytes_left - len(distinct[earlier])) < 0:
            raise reader.mistake(f"with its repeats it is over the limit of {format_size(MAX_TRACE_BYTES)}")
        return distinct[earlier]

    def read(clip: _Clip, name: str) -> Clip:
        nonlocal frames_left
        if (frames_left := frames_left - clip.frames) < 0:
            raise reader.mistake(f"the limit is {MAX_FRAMES} frames")
        if (clip.key_frame or 0) >= clip.frames:
            raise reader.mistake(f"its header is damaged: a key frame lies beyond {name}")
        return Clip([frame(f"frame {n} of {name}") for n in range(1, clip.frames + 1)], clip.key_frame)

    listed = {f"step {number}": step for number, step in enumerate(header.steps, start=1)}
    for number, branch in enumerate(header.branches or (), start=1):
        try:
            check_fork(branch.after, branch.rejoins, steps=len(header.steps))
        except ValueError as problem:
            raise reader.mistake(f"its header is damaged: branch {number}: {problem}") from None
        listed |= {f"step {n} of branch {number}": step for n, step in enumerate(branch.steps, start=1)}
    clips = [read(step, name) for name, step in listed.items()]
    mistakes = [
        [
            Mistake(read(m.wrong, f"a mistake in {name}"), read(m.correction, f"a correction in {name}"))
            for m in step.mistakes or ()
        ]
        for name, step in listed.items()
    ]
    steps = (Step(clip.frames, clip.key_frame, own) for clip, own in zip(clips, mistakes, strict=True))
    return Trace.of(
        list(islice(steps, len(header.steps))),
        branches=[
            Branch(b.after, b.rejoins, list(islice(steps, len(b.steps)))) for b in header.branches or ()
        ],
        fps=header.fps,
        synthetic=header.synthetic,
        uncut=bool(header.uncut),
        labels=_read_labels(reader, header.labels.info) if header.labels else None,
    )


def _read_labels(reader: BlockReader, info: LabelsInfo) -> Labels:
    content = reader.take(reader.number("its labels"), "its labels")
    return Labels(info, lambda: content)


def _header_of(trace: Trace) -> _Header:
    def clip(played: Clip) -> _Clip:
        return _Clip(frames=len(played.frames), key_frame=played.key_frame)

    def step(played: Step) -> _Step:
        mistakes = [_Mistake(wrong=clip(m.wrong), correction=clip(m.correction)) for m in played.mistakes]
        return _Step(**dict(clip(played)), mistakes=mistakes or None)

    branches = [
        _Branch(after=b.after, rejoins=b.rejoins, steps=list(map(step, b.steps))) for b in trace.branches
    ]
    labels = trace.labels
    return _Header(
        digest=trace.frames_digest,
        fps=trace.fps,
        synthetic=trace.synthetic,
        uncut=trace.uncut or None,
        steps=list(map(step, trace.main_route)),
        branches=branches or None,
        labels=_Labels(digest=trace.digest, info=labels.info) if labels and labels.content else None,
    )


def _head(magic: bytes, header: Record) -> tuple[bytes, ...]:
    written = header.model_dump_json(exclude_none=True).encode()
    return magic, FORMAT_VERSION.to_bytes(4), len(written).to_bytes(4), written


def _parts(trace: Trace) -> Iterator[Frame]:
    yield from _head(MAGIC, _header_of(trace))
    numbers: dict[bytes, int] = {}
    for frame in (frame for clip in trace.clips() for frame in clip.frames):
        if (key := hashlib.sha256(frame).digest()) in numbers:
            yield _REPEAT + numbers[key].to_bytes(4)
        else:
            numbers[key] = len(numbers)
            yield from (len(frame).to_bytes(4), frame)
    if trace.labels and (content := trace.labels.content):
        yield from (len(content).to_bytes(4), content)


def _conversation_parts(trace: Trace, conversations: Conversations) -> Iterator[Frame]:
    notes = list(conversations.notes)
    header = _ConversationsHeader(digest=trace.digest, fps=trace.fps, synthetic=trace.synthetic, notes=notes)
    yield from _head(CONVERSATIONS_MAGIC, header)
    yield from framed(packed(conversations))
    if trace.steps:
        yield from _parts(replace(trace, conversations=None))


def write_trace(trace: Trace, path: Path) -> None:
    """The file appears whole or not at all, and whoever has the old one mapped keeps it."""
    with replacing(path) as file:
        talks = trace.conversations
        file.writelines(_conversation_parts(trace, talks) if talks else _parts(trace))
