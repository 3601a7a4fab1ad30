"""What `trace inspect` tells of evolving domains."""

import textwrap
from collections.abc import Iterator, Sequence

from cloudletbench.records import Record
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.traces.domains import Header, StoredDomain
from cloudletbench_vision.data.names import counted, some_of

_WIDTH = 110
_MOST_NAMES = 40


class DomainDescription(Record):
    index: int
    name: str
    format: str
    corruption: str | None
    severity: int | None
    corruption_definition: str | None
    adapt_images: int
    test_images: int
    stream_images: int
    served_images: int
    shared: list[str]
    missing: list[str]
    unknown: list[str]


class DomainsDescription(TraceInfo):
    classes: list[str]
    source_formats: list[str]
    train_images: int
    validation_images: int
    by_domain: list[DomainDescription]
    notes: list[str]
    contact_sheet: str

    def as_text(self) -> str:
        info = self.domains
        assert info is not None
        noun = "clip" if info.clip_frames else "image"
        size = f"{info.width}x{info.height}" + (f", {info.clip_frames} frames" if info.clip_frames else "")
        sources = [f"{name} ({kind})" for name, kind in zip(info.sources, self.source_formats, strict=True)]
        lines = [
            f"Digest   {self.digest}",
            f"Task     {info.task}, shift {info.shift}" + ", synthetic" * self.synthetic,
            f"{noun.title()}s".ljust(9) + size + ", read in place" * info.in_place,
            *([f"Period   {info.period:g} s"] if info.period else []),
            _wrapped("Source   ", ", ".join(sources)),
            f"         {counted(self.train_images, noun)} to train on, {self.validation_images} to validate",
            _names("Classes  ", self.classes),
        ]
        for domain in self.by_domain:
            effect = f", {domain.corruption} at severity {domain.severity}" if domain.corruption else ""
            effect += f", as in {domain.corruption_definition}" if domain.corruption else ""
            served = f" ({domain.served_images} when served)" * (domain.served_images < domain.stream_images)
            lines += [
                "",
                f"Domain {domain.index}: {domain.name} ({domain.format}{effect})",
                f"  {counted(domain.adapt_images, noun)} to adapt on, {domain.test_images} to score",
                f"  online, a stream of {domain.stream_images}{served}",
                _names("  shared   ", domain.shared),
                _names("  missing  ", domain.missing),
                _names("  unknown  ", domain.unknown),
            ]
        notes = [_wrapped("Note: ", note) for note in self.notes]
        return "\n".join([*lines, "", *notes, f"Contact sheet: {self.contact_sheet}"])


def describe(header: Header, info: TraceInfo, contact_sheet: str) -> DomainsDescription:
    return DomainsDescription(
        **dict(info),
        classes=header.classes,
        source_formats=header.source_formats,
        train_images=header.train.count,
        validation_images=header.validation.count,
        by_domain=[_described(index, domain) for index, domain in enumerate(header.domains)],
        notes=[*header.notes, *_legacy_notes(header)],
        contact_sheet=contact_sheet,
    )


def _legacy_notes(header: Header) -> Iterator[str]:
    if header.info.stream_orders is not None:
        return
    faults = "the streams have only the test images, in one order"
    if any(domain.corruption for domain in header.domains):
        faults += ", and the corruptions are not ImageNet-C's or CIFAR-10-C's"
    # On the device, such a scenario is put together and corrupted anew.
    when = " for served users" if header.in_place else ""
    yield f"Version 0.1 built this file, so{when} {faults}. Build it again from its data sets."


def _described(index: int, domain: StoredDomain) -> DomainDescription:
    applied = domain.applied_corruption
    return DomainDescription(
        **domain.model_dump(exclude={"adapt", "test", "stream", "frames", "corruption_definition"}),
        corruption_definition=applied.definition if applied else None,
        index=index,
        adapt_images=domain.adapt.count,
        test_images=domain.test.count,
        stream_images=(domain.stream or domain.test).count,
        served_images=domain.frames.count,
    )


def _names(title: str, names: Sequence[str]) -> str:
    return _wrapped(title, f"{len(names)}: {some_of(names, _MOST_NAMES)}" if names else "none")


def _wrapped(title: str, text: str) -> str:
    indent = " " * len(title)
    return textwrap.fill(text, _WIDTH, initial_indent=title, subsequent_indent=indent, break_long_words=False)
