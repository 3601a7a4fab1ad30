"""What `trace inspect` shows of evolving domains: a description, and a contact sheet with the labels."""

import colorsys
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from cloudletbench.records import Record
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.traces.domains import Header, StoredDomain
from cloudletbench_vision.cropping import stretched
from cloudletbench_vision.data.names import counted, some_of
from cloudletbench_vision.scenario import VOID, Boxes, Image, Label, LabelledImages, Scenario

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
        size = info.image_size + (f", {info.clip_frames} frames" if info.clip_frames else "")
        sources = [f"{name} ({kind})" for name, kind in zip(info.sources, self.source_formats, strict=True)]
        split = f"{counted(self.train_images, noun)} to train on, {self.validation_images} to validate"
        lines = [
            f"Digest   {self.digest}",
            f"Task     {info.task}, shift {info.shift}" + ", synthetic" * self.synthetic,
            f"{noun.title()}s".ljust(9) + size + ", read in place" * info.in_place,
            *([f"Period   {info.period:g} s"] if info.period else []),
            _wrapped("Source   ", ", ".join(sources) or "no images, so the model must be pretrained"),
            *[f"         {split}"] * bool(sources),
            _names("Classes  ", self.classes),
        ]
        for domain in self.by_domain:
            effect = f", {domain.corruption} at severity {domain.severity}" if domain.corruption else ""
            effect += f", as in {domain.corruption_definition}" if domain.corruption else ""
            served = f" ({domain.served_images} when served)" * (domain.served_images < domain.stream_images)
            orders = (info.stream_orders or [])[domain.index : domain.index + 1]
            arrangement = "".join(f", {words}" for words in info.in_words(orders))
            lines += [
                "",
                f"Domain {domain.index + 1}: {domain.name} ({domain.format}{effect})",
                f"  {counted(domain.adapt_images, noun)} to adapt on, {domain.test_images} to score",
                f"  online, a stream of {domain.stream_images}{served}{arrangement}",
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
        **domain.model_dump(
            exclude={"adapt", "test", "stream", "frames", "frame_labels", "corruption_definition"}
        ),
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


MOST_DOMAINS = 60
_COLUMNS = 10
_SIDE = 112
_GAP = 6
_LINE = 16
_LOOKED_AT = 200
"""Images of each row, among which one of each class is sought."""
_CLIP_FRAMES = 3
_UNKNOWN = "unknown"


def contact_sheet(scenario: Scenario) -> Pillow.Image:
    names = [*scenario.classes, _UNKNOWN]
    source = [("source", scenario.train)] * bool(len(scenario.train))
    rows = [*source, *((f"{d.index + 1}: {d.name}", d.test) for d in scenario.domains)]
    shown, font = rows[: MOST_DOMAINS + len(source)], ImageFont.load_default(12)
    scale = _SIDE / max(scenario.height, scenario.width)
    size = max(1, round(scenario.width * scale)), max(1, round(scenario.height * scale))
    pitch, row_height = _SIDE + _GAP, size[1] + 2 * _LINE + _GAP
    has_unknown = any(domain.unknown for domain in scenario.domains)
    legend = names[:-1] + [_UNKNOWN] * has_unknown if scenario.task in ("detection", "segmentation") else []
    top = _GAP + _LINE * (1 + -(-len(legend) // _COLUMNS)) + _GAP
    sheet = Pillow.new("RGB", (_GAP + _COLUMNS * pitch, top + len(shown) * row_height), "white")
    draw = ImageDraw.Draw(sheet)
    title = f"{scenario.task}, {scenario.shift}, "
    title += "own sizes, shown stretched" if scenario.own_sizes else f"{scenario.width}x{scenario.height}"
    title += ", synthetic" * scenario.synthetic
    title += f"; the first {MOST_DOMAINS} of {len(scenario.domains)} domains" * (len(shown) < len(rows))
    draw.text((_GAP, _GAP), title, "black", font)
    for number, name in enumerate(legend):
        left, upper = _GAP + number % _COLUMNS * pitch, _GAP + _LINE * (1 + number // _COLUMNS)
        draw.rectangle((left, upper + 2, left + 10, upper + 12), class_colour(number))
        draw.text((left + 14, upper), name[:15], "black", font)
    for row, (name, images) in enumerate(shown):
        upper = top + row * row_height
        draw.text((_GAP, upper), name, "black", font)
        span = _CLIP_FRAMES if scenario.task == "action" else 1
        for column, index in enumerate(varied_indexes(images, _COLUMNS // span)):
            left, label = _GAP + column * span * pitch, images.label(index)
            for place, frame in enumerate(shown_frames(images.image(index), scenario)):
                sheet.paste(labelled_tile(frame, label, size), (left + place * _SIDE, upper + _LINE))
            if isinstance(label, int):
                caption = "".join(textwrap.wrap(names[label], 18)[:1])
                draw.text((left, upper + _LINE + size[1]), caption, "dimgray", font)
    return sheet


def varied_indexes(images: LabelledImages, count: int) -> list[int]:
    """One of each class where they fit. An unknown one is always among them."""
    firsts: dict[int, int] = {}
    if len(images) and isinstance(images.label(0), int):
        for index in range(0, len(images), max(1, len(images) // _LOOKED_AT)):
            if isinstance(label := images.label(index), int):
                firsts.setdefault(label, index)
    by_class = [firsts[label] for label in sorted(firsts)]
    chosen = [*by_class[: count - 1], *by_class[-1:], *range(min(count, len(images)))]
    return list(dict.fromkeys(chosen))[:count]


def shown_frames(image: Image, scenario: Scenario) -> Sequence[Image]:
    if image.ndim == 3:
        return [stretched(image, scenario.height, scenario.width)]
    return list(image[np.linspace(0, len(image) - 1, _CLIP_FRAMES, dtype=int)])


def class_colour(number: int) -> tuple[int, int, int]:
    red, green, blue = colorsys.hsv_to_rgb(number * 0.618 % 1, 0.9, 1 - 0.3 * (number // 5 % 2))
    return round(red * 255), round(green * 255), round(blue * 255)


def labelled_tile(image: Image, label: Label, size: tuple[int, int]) -> Pillow.Image:
    if isinstance(label, np.ndarray):
        colours = np.array([class_colour(number) for number in range(VOID + 1)])[label]
        image = np.where((label == VOID)[..., None], image, 0.6 * image + 0.4 * colours).astype(np.uint8)
    method = Pillow.Resampling.NEAREST if size[0] > image.shape[1] else Pillow.Resampling.LANCZOS
    tile = Pillow.fromarray(image).resize(size, method)
    if isinstance(label, Boxes):
        scale, draw = size[0] / image.shape[1], ImageDraw.Draw(tile)
        for corners, number, crowd in zip(label.corners, label.classes.tolist(), label.is_crowd, strict=True):
            draw.rectangle((corners * scale).tolist(), outline="gray" if crowd else class_colour(number))
    return tile
