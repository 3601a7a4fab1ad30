"""Turns any TraceSet into one file that `open_trace` reads, and for domains `load_scenario` too."""

import hashlib
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Literal

from PIL import Image as Pillow

from cloudletbench.errors import InputError
from cloudletbench.files import replacing
from cloudletbench.limits import MAX_FRAMES, MAX_TRACE_BYTES, format_size
from cloudletbench.resources.domains import Domains
from cloudletbench.resources.trace_info import DomainsInfo, TraceInfo, as_asked
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces import domains as stored
from cloudletbench.traces import sources
from cloudletbench.traces.cache import path_in_cache, remembered
from cloudletbench.traces.domains import InPlace, open_domains
from cloudletbench.traces.pictures import encoded_jpeg
from cloudletbench_vision.data.construction import (
    Arrival,
    Construction,
    construct,
    content_digests,
    data_code_digest,
    digest_of,
    label_bytes,
    selection_digest,
)
from cloudletbench_vision.data.corruptions import is_grey
from cloudletbench_vision.data.locating import Locator
from cloudletbench_vision.data.views import View
from cloudletbench_vision.scenario import Image, Stream

JPEG_QUALITY = 95
SERVED_BYTES = 2**30
"""Of a scenario that is read in place, only this many bytes of the streams' images become frames."""


def pack(construction: Construction, file: IO[bytes], in_place: stored.InPlace | None = None) -> str:
    """Returns the digest."""
    # An emulator reads no data set, and scores no mask.
    labels_frames = in_place is not None and construction.spec.task != "segmentation"
    writer = _Writer(file, embeds=in_place is None, labels_frames=labels_frames)
    train, validation = writer.part(construction.train, {}), writer.part(construction.validation, {})
    if in_place:
        source_digest = in_place.source_digest
    else:
        shape, task = construction.shape, construction.spec.task
        source_digest = digest_of([task, shape, construction.classes, train, validation, writer.checksum()])
    largest = max(arrival.test.size_bytes // len(arrival.test) for arrival in construction.arrivals)
    room = MAX_FRAMES if writer.embeds else min(MAX_FRAMES, SERVED_BYTES // largest)
    served = max(1, room // len(construction.arrivals))
    domains = [writer.domain(arrival, i, served) for i, arrival in enumerate(construction.arrivals)]
    header = stored.Header(
        info=_info_of(construction, in_place=in_place is not None),
        synthetic=construction.synthetic,
        source_digest=source_digest,
        source_formats=[member.format for member in construction.sources],
        classes=construction.classes,
        train=train,
        validation=validation,
        domains=domains,
        notes=construction.notes,
        in_place=in_place,
    )
    return writer.finish(header)


def _info_of(construction: Construction, *, in_place: bool) -> DomainsInfo:
    spec, shape = construction.spec, construction.shape
    return DomainsInfo(
        task=spec.task,
        shift=spec.shift,
        classes=len(construction.classes),
        width=shape.width,
        height=shape.height,
        own_sizes=spec.keeps_sizes or None,
        clip_frames=shape.frames,
        period=spec.period,
        sources=[member.name for member in construction.sources],
        targets_only=None if spec.has_source else True,
        arrivals=[arrival.name for arrival in construction.arrivals],
        in_place=in_place,
        concentration=spec.resolved_concentration,
        transition=spec.interleaving,
        overlap=spec.resolved_overlap,
        stream_orders=[arrival.stream.order for arrival in construction.arrivals],
    )


def frame_of(image: Image, domain: int, place: int) -> bytes:
    """A clip's frames are stacked, from the top."""
    stacked = Pillow.fromarray(image.reshape(-1, *image.shape[-2:]))
    return encoded_jpeg(stacked, JPEG_QUALITY, subsampling=0, comment=f"{domain}:{place}")


class _Writer:
    def __init__(self, file: IO[bytes], *, embeds: bool, labels_frames: bool) -> None:
        self.embeds, self._labels_frames = embeds, labels_frames
        self._file = file
        self._checksum = hashlib.sha256()
        self._spans: dict[bytes, bytes] = {}
        self._offset = file.write(stored.MAGIC + stored.FORMAT_VERSION.to_bytes(4) + bytes(32))

    def checksum(self) -> bytes:
        """Of all that is written so far."""
        return self._checksum.digest()

    def part(
        self, view: View, served: dict[int, bytes], domain: int = 0, first: int = 0, labelled: bool = True
    ) -> stored.Part:
        """Fills in `served`: the span of each image that is served, by its place."""
        images, labels = [b""] * len(view), [b""] * len(view)
        for index in view.stored_order() if self.embeds or served else ():
            place = first + index
            if not (self.embeds or place in served):
                continue
            image = view.image(index)
            if place in served:
                served[place] = self._block(frame_of(image, domain, place))
            if self.embeds:
                sides = stored.SIDES.pack(*image.shape[:2]) if view.own_sizes else b""
                images[index] = self._block(sides + (image[..., 0] if is_grey(image) else image).tobytes())
                labels[index] = self._block(label_bytes(view.label(index))) if labelled else b""
        if not self.embeds:
            return stored.Part(count=len(view))
        return stored.Part(
            count=len(view), images=self._table(images), labels=self._table(labels) if labelled else None
        )

    def domain(self, arrival: Arrival, index: int, served: int) -> stored.StoredDomain:
        stream, applied = arrival.stream, arrival.corruption
        frames = dict.fromkeys(stream.places[:served], b"")
        rows = map(stored.STREAM_ROW.pack, stream.places, stream.groups or [0] * len(stream))
        return stored.StoredDomain(
            name=arrival.name,
            format=arrival.target.format,
            corruption=applied.name if applied else None,
            severity=applied.severity if applied else None,
            corruption_definition=applied.definition if applied else None,
            shared=arrival.shared,
            missing=arrival.missing,
            unknown=arrival.unknown,
            adapt=self.part(arrival.adapt, frames, index, len(arrival.test), labelled=len(stream.parts) > 1),
            test=self.part(arrival.test, frames, index),
            stream=self._table(list(rows)),
            frames=self._table(list(frames.values())),
            frame_labels=self._frame_labels(stream, len(frames)) if self._labels_frames else None,
        )

    def _frame_labels(self, stream: Stream, count: int) -> stored.Spans:
        return self._table([self._block(label_bytes(stream.label(index))) for index in range(count)])

    def finish(self, header: stored.Header) -> str:
        text = header.model_dump_json(exclude_none=True).encode()
        self._write(text + len(text).to_bytes(4))
        self._file.seek(stored.BODY_START - 32)
        self._file.write(self.checksum())
        return f"sha256:{self._checksum.hexdigest()}"

    def _block(self, content: bytes) -> bytes:
        """A target that returns is stored once."""
        key = hashlib.sha256(content).digest()
        if key not in self._spans:
            self._spans[key] = stored.SPAN.pack(self._write(content), len(content))
        return self._spans[key]

    def _table(self, spans: Sequence[bytes]) -> stored.Spans:
        return stored.Spans(offset=self._write(b"".join(spans)), count=len(spans))

    def _write(self, content: bytes) -> int:
        if self._offset + len(content) > MAX_TRACE_BYTES:
            raise InputError(
                f"the images come to over {format_size(MAX_TRACE_BYTES)}, which is too much to copy; put the "
                "data sets' folders on a claim, or lower imageSize, samples, testSamples or sourceSamples"
            )
        self._checksum.update(content)
        self._offset += self._file.write(content)
        return self._offset - len(content)


IN_PLACE_BYTES = 2**30
"""A scenario with fewer bytes of pixels is copied, since many claims can be mounted on one node only."""

Reach = Literal["cache", "claim", "nothing"]
"""What the process that will use the file can also read."""


def materialise(
    spec: TraceSetSpec, *, cache: Path, claim_root: Path | None = None, reach: Reach = "cache"
) -> tuple[Path, TraceInfo]:
    if spec.domains is None or spec.digest:
        return sources.materialise(spec, cache=cache, claim_root=claim_root)
    domains = spec.domains.model_copy(update={"fps": None}).relative_to(Path.cwd())
    locator = Locator(domains.task, cache=cache, claim_root=claim_root)
    source = [data_code_digest(), domains.resolved(), locator.stamps(domains), reach, IN_PLACE_BYTES]
    path, info = remembered(source, lambda: _keep(domains, locator, cache, reach), cache)
    return path, as_asked(spec, info)


def _keep(spec: Domains, locator: Locator, cache: Path, reach: Reach) -> tuple[Path, TraceInfo]:
    construction = construct(spec, locator.read)
    size = sum(view.size_bytes for view in construction.views)
    in_place = None
    on_claim = reach == "claim" and all(map(locator.is_in_place, spec.data_sets.values()))
    if (reach == "cache" or on_claim) and size > IN_PLACE_BYTES:
        source_digest, content_digest = content_digests(construction)
        in_place = InPlace(
            spec=spec,
            stamps=locator.stamps(spec),
            selection=selection_digest(construction),
            source_digest=source_digest,
            content_digest=content_digest,
        )
    # Its name is its digest, which is known only at the end.
    with replacing(unnamed := cache / "traces" / f".{secrets.token_hex(8)}") as file:
        digest = pack(construction, file, in_place)
    path = unnamed.replace(path_in_cache(digest, cache))
    return path, open_domains(path).info()
