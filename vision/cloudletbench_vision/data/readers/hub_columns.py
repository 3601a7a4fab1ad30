"""Classes and boxes as the Hugging Face hub's columns hold them, in Parquet or in a metadata file."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cloudletbench.errors import InputError
from cloudletbench.text.tables import plain_class
from cloudletbench_vision.data.readers.base import BoxMaker
from cloudletbench_vision.data.samples import Objects

LABELS = ("label", "labels", "fine_label", "class", "category", "categories", "category_id", "target")
_BOXES = ("bbox", "bboxes", "boxes")
_Box = tuple[Sequence[float], str | None, bool]
"""Four numbers as written, a class, and whether it is a crowd."""


class Row(NamedTuple):
    where: object
    objects: Any
    image_size: tuple[int, int]
    feature: Any = None
    """What the file says of the column, such as its class names."""


def class_in(value: Any, feature: Any, where: object) -> str | None:
    """The hub writes -1 where a label is withheld."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, str):
        value = plain_class(value.strip())
    if value in (None, -1, "-1", ""):
        return None
    if not isinstance(value, int | str):
        raise InputError(f"{where}: a class is a number or a name, not {value!r:.40}")
    names = _inner(feature).get("names")
    if isinstance(value, str) or not names:
        return str(value)
    if not 0 <= value < len(names):
        raise InputError(f"{where}: there is no class {value}; it names {len(names)}, from 0")
    return str(names[value])


def objects_in(rows: Sequence[Row]) -> tuple[list[Objects], list[str]]:
    """Takes all the splits at once, since a small one may not show what the numbers are. Gives notes too."""
    written = [_boxes(row) for row in rows]
    has_corners = _has_corners([(box[0], row) for row, own in zip(rows, written, strict=True) for box in own])
    maker, objects = BoxMaker(), []
    for row, boxes in zip(rows, written, strict=True):
        corners = (
            ((x, y, a, b) if has_corners else (x, y, x + a, y + b), name, crowd)
            for (x, y, a, b), name, crowd in boxes
            if name is not None
        )
        objects.append(maker.objects(corners, row.image_size))
    note = "its boxes are read as left, top, right and bottom, since as sizes they leave the images."
    return objects, ([note] if has_corners else []) + maker.notes


def _inner(feature: Any) -> dict[str, Any]:
    """Without the lists around it, which releases of `datasets` write in three ways."""
    while isinstance(feature, list) or (isinstance(feature, dict) and "feature" in feature):
        feature = feature[0] if isinstance(feature, list) else feature["feature"]
    return feature if isinstance(feature, dict) else {}


def _boxes(row: Row) -> list[_Box]:
    boxes: list[_Box] = []
    for found in _records(row):
        fields = found if isinstance(found, dict) else {}
        box, label = (next((key for key in keys if key in fields), "") for keys in (_BOXES, LABELS))
        numbers: Any = fields.get(box)
        is_box = isinstance(numbers, list) and len(numbers) == 4
        if not (label and is_box and all(isinstance(n, int | float) and abs(n) < 1e9 for n in numbers)):
            raise InputError(f"{row.where}: each of its objects needs a bbox of four numbers, and a category")
        name = class_in(fields[label], _inner(row.feature).get(label), row.where)
        boxes.append((numbers, name, bool(fields.get("iscrowd"))))
    return boxes


def _records(row: Row) -> list[Any]:
    """The hub has a list of objects, or an object of lists."""
    if not isinstance(row.objects, dict):
        return row.objects if isinstance(row.objects, list) else [row.objects] if row.objects else []
    wanted = (*_BOXES, *LABELS, "iscrowd")
    lists = {key: value for key, value in row.objects.items() if key in wanted and isinstance(value, list)}
    if len({len(values) for values in lists.values()}) > 1:
        counts = " and ".join(f"{len(values)} {key}" for key, values in lists.items())
        raise InputError(f"{row.where}: its objects have {counts}")
    if not lists and any(row.objects.values()):
        return [row.objects]
    return [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]


def _has_corners(boxes: list[tuple[Sequence[float], Row]]) -> bool:
    """The hub's guide has COCO's x, y, width and height, but some sets have corners, and none says which."""
    if boxes and all(max(box) <= 1 for box, _ in boxes):
        raise InputError(
            f"{boxes[0][1].where}: its boxes are fractions; give x, y, width and height in pixels"
        )
    could_be_corners = all(box[2] >= box[0] and box[3] >= box[1] for box, _ in boxes)
    return could_be_corners and any(
        box[0] + box[2] > row.image_size[1] + 2 or box[1] + box[3] > row.image_size[0] + 2
        for box, row in boxes
    )
