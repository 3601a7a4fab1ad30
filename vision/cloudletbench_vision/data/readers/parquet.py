"""Parquet as the Hugging Face hub lays it out: files named by split, with the images inside."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from cloudletbench.errors import InputError
from cloudletbench_vision.data.readers.base import BoxMaker, Request
from cloudletbench_vision.data.readers.class_lists import listed_class_names
from cloudletbench_vision.data.readers.files import Folder, left_out
from cloudletbench_vision.data.readers.named_splits import split_in
from cloudletbench_vision.data.readers.parquet_files import Cell, RowGroups, Table
from cloudletbench_vision.data.readers.regions import MaskMaker
from cloudletbench_vision.data.samples import Annotation, Listing, Sample

_IMAGES = ("image", "img", "pixel_values")
_LABELS = ("label", "labels", "fine_label", "class", "category", "category_id", "target")
_MASKS = ("annotation", "mask", "label", "segmentation", "semantic_segmentation")


def read_tables(folder: Folder, request: Request) -> Listing:
    groups = RowGroups()
    tables = [Table(path, groups) for path in folder.ending({".parquet"})]
    boxes, masks = BoxMaker(), MaskMaker(request, listed_class_names(folder))
    listing = Listing("parquet", [])
    for table in tables:
        pictures = [name for name in table.schema.names if _holds_images(table.schema.field(name).type)]
        image = _column(table, "images", [*_IMAGES, *pictures], pictures)
        cells = [Cell(table, image, row) for row in range(table.rows)]
        annotations: Sequence[Annotation | None]
        if request.task == "classification":
            label = _column(table, "classes", _LABELS, table.schema.names)
            annotations = [_class(table, table.features.get(label), v) for v in table.column(label)]
        elif request.task == "detection":
            annotations = _objects(table, cells, boxes, listing.notes)
        else:
            column = _column(table, "masks", _MASKS, [name for name in pictures if name != image])
            pairs = ((Cell(table, column, cell.row), cell) for cell in cells)
            annotations = [masks.regions(mask.content, mask, [cell.size()])[0] for mask, cell in pairs]
        domains = table.column("domain") if "domain" in table.schema.names else [None] * table.rows
        name, split = folder.name_of(table.path), split_in(table.path.stem)
        listing.samples += [
            Sample(f"{name}:{c.row:08}", c, a, split, _class(table, table.features.get("domain"), domain))
            for c, a, domain in zip(cells, annotations, domains, strict=True)
            if a is not None
        ]
    unlabelled = sum(table.rows for table in tables) - len(listing.samples)
    listing.notes += left_out(unlabelled, "row", "without a label") + boxes.notes
    listing.notes += masks.finish() if request.task == "segmentation" else []
    return listing


def _holds_images(kind: Any) -> bool:
    if pa.types.is_struct(kind):
        return bool(kind.get_field_index("bytes") >= 0)
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _column(table: Table, what: str, wanted: Sequence[str], present: Sequence[str]) -> str:
    if found := next((name for w in wanted for name in present if name.lower() == w.lower()), None):
        return found
    raise InputError(
        f"{table.path}: no column holds the {what}; it has {', '.join(table.schema.names)}, and needs one of "
        f"{', '.join(wanted)}"
    )


def _class(table: Table, feature: Any, value: Any) -> str | None:
    """The hub writes -1 where a label is withheld."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or value == -1:
        return None
    if not isinstance(value, int | str):
        raise InputError(f"{table.path}: a class is a number or a name, not {value!r:.40}")
    names = _inner(feature).get("names")
    if isinstance(value, str) or not names:
        return str(value).strip()
    if not 0 <= value < len(names):
        raise InputError(f"{table.path}: there is no class {value}; it names {len(names)}, from 0")
    return str(names[value])


def _inner(feature: Any) -> dict[str, Any]:
    """Without the lists around it, which releases of `datasets` write in three ways."""
    while isinstance(feature, list) or (isinstance(feature, dict) and "feature" in feature):
        feature = feature[0] if isinstance(feature, list) else feature["feature"]
    return feature if isinstance(feature, dict) else {}


def _objects(table: Table, cells: list[Cell], maker: BoxMaker, notes: list[str]) -> list[Annotation | None]:
    column = _column(table, "boxes", ["objects"], table.schema.names)
    rows = [_records(cell) for cell in table.column(column)]
    sizes = [cell.size() for cell in cells]
    first = next((row[0] for row in rows if row), {"bbox": None, "label": None})
    label = next((name for name in _LABELS if name in first), None)
    if label is None or any(len(found.get("bbox") or ()) != 4 for row in rows for found in row):
        raise InputError(f"{table.path}: each of its objects needs a bbox of four numbers, and a category")
    feature = _inner(table.features.get(column)).get(label)
    has_corners = _has_corners(
        table, [(f["bbox"], size) for row, size in zip(rows, sizes, strict=True) for f in row]
    )
    if has_corners:
        notes.append(
            "its boxes are read as left, top, right and bottom, since as sizes they leave the images."
        )
    annotations: list[Annotation | None] = []
    for row, size in zip(rows, sizes, strict=True):
        boxes = []
        for found in row:
            x, y, a, b = found["bbox"]
            if (name := _class(table, feature, found[label])) is not None:
                boxes.append(
                    ((x, y, a, b) if has_corners else (x, y, x + a, y + b), name, bool(found.get("iscrowd")))
                )
        annotations.append(maker.objects(boxes, size))
    return annotations


def _records(cell: Any) -> list[dict[str, Any]]:
    if not isinstance(cell, dict):
        return list(cell or ())
    lists = {name: values for name, values in cell.items() if isinstance(values, list)}
    return [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=False)]


def _has_corners(table: Table, boxes: list[tuple[list[float], tuple[int, int]]]) -> bool:
    """The hub's guide has COCO's x, y, width and height, but some sets have corners, and none says which."""
    if boxes and all(max(box) <= 1 for box, _ in boxes):
        raise InputError(f"{table.path}: its boxes are fractions; give x, y, width and height in pixels")
    could_be_corners = all(box[2] >= box[0] and box[3] >= box[1] for box, _ in boxes)
    return could_be_corners and any(b[0] + b[2] > w + 2 or b[1] + b[3] > h + 2 for b, (h, w) in boxes)
