"""A picture of a scenario: a row for the source and for each domain, with the labels drawn in."""

import colorsys
import textwrap
from collections.abc import Sequence

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from cloudletbench_vision.scenario import VOID, Boxes, Image, Label, LabelledImages, Scenario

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
    rows = [("source", scenario.train), *((f"{d.index}: {d.name}", d.test) for d in scenario.domains)]
    shown, font = rows[: MOST_DOMAINS + 1], ImageFont.load_default(12)
    scale = _SIDE / max(scenario.height, scenario.width)
    size = max(1, round(scenario.width * scale)), max(1, round(scenario.height * scale))
    pitch, row_height = _SIDE + _GAP, size[1] + 2 * _LINE + _GAP
    has_legend = scenario.task in ("detection", "segmentation")
    legend = (
        names[:-1] + [_UNKNOWN] * any(domain.unknown for domain in scenario.domains) if has_legend else []
    )
    top = _GAP + _LINE * (1 + -(-len(legend) // _COLUMNS)) + _GAP
    sheet = Pillow.new("RGB", (_GAP + _COLUMNS * pitch, top + len(shown) * row_height), "white")
    draw = ImageDraw.Draw(sheet)
    title = f"{scenario.task}, {scenario.shift}, {scenario.width}x{scenario.height}"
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
            for place, frame in enumerate(shown_frames(images.image(index))):
                sheet.paste(labelled_tile(frame, label, size), (left + place * _SIDE, upper + _LINE))
            if isinstance(label, int):
                caption = "".join(textwrap.wrap(names[label], 18)[:1])
                draw.text((left, upper + _LINE + size[1]), caption, "dimgray", font)
    return sheet


def varied_indexes(images: LabelledImages, count: int) -> list[int]:
    """One of each class where they fit. An unknown one is always among them."""
    firsts: dict[int, int] = {}
    if isinstance(images.label(0), int):
        for index in range(0, len(images), max(1, len(images) // _LOOKED_AT)):
            if isinstance(label := images.label(index), int):
                firsts.setdefault(label, index)
    by_class = [firsts[label] for label in sorted(firsts)]
    chosen = [*by_class[: count - 1], *by_class[-1:], *range(min(count, len(images)))]
    return list(dict.fromkeys(chosen))[:count]


def shown_frames(image: Image) -> Sequence[Image]:
    return (
        [image] if image.ndim == 3 else list(image[np.linspace(0, len(image) - 1, _CLIP_FRAMES, dtype=int)])
    )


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
        ignored = np.zeros(len(label.classes), bool) if label.crowd is None else label.crowd
        for corners, number, crowd in zip(
            label.corners * scale, label.classes.tolist(), ignored, strict=True
        ):
            draw.rectangle(corners.tolist(), outline="gray" if crowd else class_colour(number))
    return tile
