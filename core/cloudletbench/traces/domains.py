"""The file of a TraceSet's `domains` (docs/reference/domains.md). Reading it needs no image library."""

import hashlib
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydantic import Field, ValidationError

from cloudletbench.errors import InputError
from cloudletbench.records import Record
from cloudletbench.resources.base import Digest
from cloudletbench.resources.domains import MAX_DOMAINS, Domains
from cloudletbench.resources.trace_info import (
    LEGACY_CORRUPTIONS,
    AppliedCorruption,
    DomainsInfo,
    LabelKind,
    LabelsInfo,
    TraceInfo,
)
from cloudletbench.traces.blocks import JPEG_START, BlockReader
from cloudletbench.traces.stored_labels import Box, FrameLabels, Labels, encoded, is_number
from cloudletbench.traces.trace import Trace

MAGIC = b"\x89CBDOMNS"
FORMAT_VERSION = 1
BODY_START = len(MAGIC) + 4 + 32
SPAN = struct.Struct(">QI")
"""A block's offset in the file, and its size."""
STREAM_ROW = struct.Struct(">II")
"""An image's place among the test images followed by those to adapt on, and the group that it stays with."""
SIDES = struct.Struct(">II")
"""The height and width before the pixels of an image that keeps its own size."""
_BOX_ROW = struct.Struct(">6f")
UNKNOWN_CLASS = "unknown"
"""What every class that the source lacks is called, in labels as in a served model's replies."""


class Spans(Record):
    """A table of blocks, or of a stream's rows."""

    offset: int = Field(ge=0)
    count: int = Field(ge=0)


class Part(Record):
    count: int = Field(ge=0)
    """Only a source can be empty."""
    images: Spans | None = None
    """None where they are read in place."""
    labels: Spans | None = None


class StoredDomain(Record):
    name: str
    format: str
    corruption: str | None = None
    severity: int | None = None
    corruption_definition: str | None = None
    shared: list[str]
    missing: list[str]
    unknown: list[str]
    adapt: Part
    test: Part
    stream: Spans | None = None
    """What is met online, in order. Without it, that is the test images."""
    frames: Spans
    """The stream's images as JPEG."""
    frame_labels: Spans | None = None
    """A label for each of those frames, where the parts are read in place and so have none."""

    @property
    def applied_corruption(self) -> AppliedCorruption | None:
        if self.corruption is None or self.severity is None:
            return None
        definition = self.corruption_definition or LEGACY_CORRUPTIONS
        return AppliedCorruption(name=self.corruption, severity=self.severity, definition=definition)


class InPlace(Record):
    spec: Domains
    stamps: list[str | None]
    """Of each data set's files, when they were hashed."""
    selection: Digest
    """Of the samples' names, in their order."""
    source_digest: Digest
    content_digest: Digest
    """Of every file that is used."""


class Header(Record):
    info: DomainsInfo
    synthetic: bool
    source_digest: Digest
    source_formats: list[str]
    classes: list[str]
    train: Part
    validation: Part
    domains: list[StoredDomain] = Field(min_length=1, max_length=MAX_DOMAINS)
    notes: list[str]
    in_place: InPlace | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class DomainsTrace(Trace):
    """A step for each domain."""

    header: Header = field(repr=False)
    file_digest: str

    @property
    def digest(self) -> str:
        return self.file_digest

    def info(self) -> TraceInfo:
        applied = (domain.applied_corruption for domain in self.header.domains)
        definitions = sorted({each.definition for each in applied if each})
        domains = self.header.info.model_copy(update={"corruption_definitions": definitions})
        return super().info().model_copy(update={"domains": domains})


def open_domains(path: Path) -> DomainsTrace:
    reader = BlockReader(path)
    if not reader.starts_with(MAGIC):
        raise reader.mistake("it holds no evolving domains; vision needs a TraceSet with `domains`")
    reader.version(MAGIC, FORMAT_VERSION)
    content = reader.content
    with path.open("rb") as file:  # Not through the map, whose pages would count as this process's memory.
        file.seek(BODY_START)
        checksum = hashlib.file_digest(file, "sha256")
    if checksum.digest() != content[BODY_START - 32 : BODY_START]:
        raise reader.mistake("its content does not match its digest, so it is damaged or cut short")
    try:
        header = Header.from_json(bytes(content[-4 - int.from_bytes(content[-4:]) : -4]))
        steps = [list(_frames(content, domain.frames)) for domain in header.domains]
    except (ValidationError, ValueError, struct.error) as error:
        raise reader.mistake(f"its header is damaged: {' '.join(str(error).split())[:200]}") from None
    digest = f"sha256:{checksum.hexdigest()}"
    labels = _labels(content, header)
    return DomainsTrace(steps, synthetic=header.synthetic, labels=labels, header=header, file_digest=digest)


def _frames(content: memoryview, table: Spans) -> Iterator[memoryview]:
    rows = content[table.offset : table.offset + table.count * SPAN.size]
    if not 0 < len(rows) == table.count * SPAN.size:
        raise ValueError("a domain's frames are not in the file")
    for offset, size in SPAN.iter_unpack(rows):
        if content[offset : offset + len(JPEG_START)] != JPEG_START or offset + size > len(content):
            raise ValueError("a frame is not a JPEG")
        yield content[offset : offset + size]


def label_kinds(info: DomainsInfo, frames: int, *, classes: Sequence[str], stored: bool) -> LabelsInfo:
    if info.task == "segmentation":
        note = "It has masks, which only the backend can score: use accuracy.reported, or against: reference."
    elif not stored:
        note = (
            "An earlier release built it and left the labels with the data sets. Build it again: on a "
            "cluster, delete the TraceSet and apply it again."
        )
    elif info.task == "detection":
        return LabelsInfo(kinds=["boxes"], frames=frames)
    else:
        word = next((name[:60] for name in classes if not is_number(name)), None)
        kinds: list[LabelKind] = ["label", "text"] if word else ["label", "text", "number"]
        return LabelsInfo(kinds=kinds, frames=frames, not_a_number=word)
    return LabelsInfo(kinds=[], frames=0, notes=[note])


def _labels(content: memoryview, header: Header) -> Labels:
    domains = header.domains
    info = label_kinds(
        header.info,
        sum(domain.frames.count for domain in domains),
        classes=header.classes + [UNKNOWN_CLASS] * any(domain.unknown for domain in domains),
        stored=all(domain.frame_labels or domain.test.labels for domain in domains),
    )
    return Labels(info, partial(_encoded_labels, content, header)) if info.kinds else Labels(info)


def _encoded_labels(content: memoryview, header: Header) -> bytes:
    names, width, height = [*header.classes, UNKNOWN_CLASS], header.info.width, header.info.height

    def read(block: memoryview) -> FrameLabels:
        if header.info.task != "detection":
            return FrameLabels(label=names[int.from_bytes(block)])
        boxes, crowds = list[Box](), list[Box]()
        for x1, y1, x2, y2, number, is_crowd in _BOX_ROW.iter_unpack(block):
            box = Box(x1 / width, y1 / height, x2 / width, y2 / height, names[int(number)])
            (crowds if is_crowd else boxes).append(box)
        return FrameLabels(boxes=boxes, crowds=crowds)

    try:
        return encoded(
            {
                (step, frame): read(content[offset : offset + size])
                for step, domain in enumerate(header.domains)
                for frame, (offset, size) in enumerate(_label_spans(content, domain))
            }
        )
    except (IndexError, ValueError, OverflowError, struct.error):
        raise InputError("the labels of the domains are damaged; build their file again") from None


def _label_spans(content: memoryview, domain: StoredDomain) -> list[tuple[int, ...]]:
    """In the order of its frames."""

    def rows(table: Spans | None, row: struct.Struct = SPAN) -> list[tuple[int, ...]]:
        return list(row.iter_unpack(content[table.offset :][: table.count * row.size])) if table else []

    if domain.frame_labels:
        return rows(domain.frame_labels)
    spans = rows(domain.test.labels) + rows(domain.adapt.labels)
    places = [place for place, _ in rows(domain.stream, STREAM_ROW)] or range(domain.test.count)
    return [spans[place] for place in places[: domain.frames.count]]
