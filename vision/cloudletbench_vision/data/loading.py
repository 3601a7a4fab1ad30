"""A Scenario that reads its images from the data sets themselves, or from an ingested TraceSet."""

import os
import weakref
from pathlib import Path

import numpy as np

from cloudletbench.errors import InputError
from cloudletbench.resources.domains import BY_CLASS, Domains
from cloudletbench.resources.trace_info import DomainsInfo
from cloudletbench.traces.domains import (
    SIDES,
    SPAN,
    STREAM_ROW,
    InPlace,
    Part,
    Spans,
    StoredDomain,
    open_domains,
)
from cloudletbench_vision.data.construction import Construction, construct, content_digests, selection_digest
from cloudletbench_vision.data.locating import Locator
from cloudletbench_vision.data.views import Unlabelled
from cloudletbench_vision.scenario import Boxes, Domain, Image, Label, Scenario, Stream


def build_scenario(spec: Domains, *, cache: Path | None = None, claim_root: Path | None = None) -> Scenario:
    """Each image is decoded, or drawn, whenever it is asked for."""
    construction = construct(spec, Locator(spec.task, cache=cache, claim_root=claim_root).read)
    return scenario_of(construction, *content_digests(construction))


def scenario_of(construction: Construction, source_digest: str, digest: str) -> Scenario:
    domains = []
    for index, a in enumerate(construction.arrivals):
        classes = a.shared, a.missing, a.unknown
        domains.append(Domain(index, a.name, Unlabelled(a.adapt), a.test, a.stream, *classes, a.corruption))
    return Scenario(
        task=construction.spec.task,
        shift=construction.spec.shift,
        classes=construction.classes,
        height=construction.shape.height,
        width=construction.shape.width,
        train=construction.train,
        validation=construction.validation,
        domains=domains,
        period=construction.spec.period,
        source_digest=source_digest,
        digest=digest,
        synthetic=construction.synthetic,
        clip_frames=construction.shape.frames or 0,
        own_sizes=construction.spec.keeps_sizes,
        targets_only=not construction.spec.has_source,
        transition=construction.spec.interleaving,
        overlap=construction.spec.resolved_overlap,
    )


def load_scenario(path: Path, claim_root: Path | None = None, *, cache: Path | None = None) -> Scenario:
    """`path` is from `materialise` or `fetch_trace`. One that is read in place needs its claim mounted."""
    trace = open_domains(path)
    header, info = trace.header, trace.header.info
    if header.in_place:
        locator = Locator(info.task, cache=cache, claim_root=claim_root)
        return scenario_of(_rebuilt(header.in_place, locator), header.source_digest, trace.digest)
    file = _File(path, info)
    return Scenario(
        task=info.task,
        shift=info.shift,
        classes=header.classes,
        height=info.height,
        width=info.width,
        train=_Packed(file, header.train),
        validation=_Packed(file, header.validation),
        domains=[_domain(file, index, stored) for index, stored in enumerate(header.domains)],
        period=info.period,
        source_digest=header.source_digest,
        digest=trace.digest,
        synthetic=header.synthetic,
        clip_frames=info.clip_frames or 0,
        own_sizes=bool(info.own_sizes),
        targets_only=bool(info.targets_only),
        transition=info.transition,
        overlap=info.overlap,
    )


def _rebuilt(in_place: InPlace, locator: Locator) -> Construction:
    sets = in_place.spec.data_sets.values()
    for data_set, then, now in zip(sets, in_place.stamps, locator.stamps(in_place.spec), strict=True):
        if then != now:
            raise InputError(
                f"the files of the data set {data_set.name} have changed since they were hashed; "
                "on a cluster, delete the TraceSet and apply it again"
            )
    construction = construct(in_place.spec, locator.read)
    if selection_digest(construction) != in_place.selection:
        raise InputError("another release ingested this TraceSet, and chose other images; ingest it again")
    return construction


class _File:
    """Read rather than mapped, so that the images do not count as the memory that a method uses."""

    def __init__(self, path: Path, info: DomainsInfo) -> None:
        self.info = info
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def block(self, table: Spans | None, index: int) -> bytes:
        assert table is not None
        row = range(table.count)[index]
        offset, size = SPAN.unpack(os.pread(self._descriptor, SPAN.size, table.offset + row * SPAN.size))
        return os.pread(self._descriptor, size, offset)

    def stream_rows(self, table: Spans) -> list[list[int]]:
        """The places, and the groups."""
        content = os.pread(self._descriptor, table.count * STREAM_ROW.size, table.offset)
        return list(np.frombuffer(content, ">u4").reshape(-1, 2).T.tolist())


class _Packed:
    def __init__(self, file: _File, part: Part) -> None:
        self._file, self._part = file, part
        info = file.info
        self._shape = (*([info.clip_frames] if info.clip_frames else []), info.height, info.width)

    def __len__(self) -> int:
        return self._part.count

    def image(self, index: int) -> Image:
        content, shape, start = self._file.block(self._part.images, index), self._shape, 0
        if self._file.info.own_sizes:
            shape, start = SIDES.unpack_from(content), SIDES.size
        pixels = np.frombuffer(content, np.uint8, offset=start).reshape(*shape, -1)
        return pixels.repeat(3, axis=-1) if pixels.shape[-1] == 1 else pixels.copy()

    def label(self, index: int) -> Label:
        content = self._file.block(self._part.labels, index)
        if self._file.info.task == "segmentation":
            return np.frombuffer(content, np.uint8).reshape(self._shape).copy()
        if self._file.info.task == "detection":
            rows = np.frombuffer(content, ">f4").reshape(-1, 6)
            return Boxes(rows[:, :4].astype(np.float32), rows[:, 4].astype(np.int64), crowd=rows[:, 5] > 0)
        return int.from_bytes(content)


def _domain(file: _File, index: int, stored: StoredDomain) -> Domain:
    adapt, test, orders = _Packed(file, stored.adapt), _Packed(file, stored.test), file.info.stream_orders
    if stored.stream is None or orders is None:
        # Such a file does not say whether its order was asked for, so the order stays.
        stream = Stream([test], range(len(test)), "stored", whole=False)
    else:
        places, groups = file.stream_rows(stored.stream)
        parts = [test, adapt] if stored.adapt.labels else [test]
        order = orders[index]
        concentration = file.info.concentration if order == "dirichlet" else None
        stream = Stream(
            parts, places, order, groups if order in BY_CLASS else None, concentration=concentration
        )
    classes = stored.shared, stored.missing, stored.unknown
    return Domain(index, stored.name, Unlabelled(adapt), test, stream, *classes, stored.applied_corruption)
