"""Parquet as the Hugging Face hub lays it out: files named by split, with the images inside."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from cloudletbench.errors import InputError
from cloudletbench_vision.data.readers.base import Request
from cloudletbench_vision.data.readers.class_lists import listed_class_names
from cloudletbench_vision.data.readers.files import Folder, left_out
from cloudletbench_vision.data.readers.hub_columns import LABELS, Row, class_in, objects_in
from cloudletbench_vision.data.readers.index_masks import MaskMaker
from cloudletbench_vision.data.readers.named_splits import split_in
from cloudletbench_vision.data.readers.parquet_files import Cell, RowGroups, Table
from cloudletbench_vision.data.samples import Annotation, Listing, Sample

_IMAGES = ("image", "img", "pixel_values")
_MASKS = ("annotation", "mask", "label", "segmentation", "semantic_segmentation")


def read_tables(folder: Folder, request: Request) -> Listing:
    groups = RowGroups()
    tables = [Table(path, groups) for path in folder.ending({".parquet"})]
    cells: list[Cell] = []
    domains: list[str | None] = []
    for table in tables:
        image = _column(table, "images", [*_IMAGES, *_pictures(table)], _pictures(table))
        cells += [Cell(table, image, row) for row in range(table.rows)]
        domains += _classes(table, "domain") if "domain" in table.schema.names else [None] * table.rows
    annotations, notes = _annotations(folder, tables, cells, request)
    places = {table: (folder.name_of(table.path), split_in(table.path.stem)) for table in tables}
    samples = [
        Sample(f"{places[cell.table][0]}:{cell.row:08}", cell, annotation, places[cell.table][1], domain)
        for cell, annotation, domain in zip(cells, annotations, domains, strict=True)
        if annotation is not None
    ]
    return Listing("parquet", samples, left_out(len(cells) - len(samples), "row", "without a label") + notes)


def _annotations(
    folder: Folder, tables: list[Table], cells: list[Cell], request: Request
) -> tuple[Sequence[Annotation | None], list[str]]:
    if request.task == "classification":
        return [c for t in tables for c in _classes(t, _column(t, "classes", LABELS, t.schema.names))], []
    if request.task == "detection":
        columns = {table: _column(table, "boxes", ["objects"], table.schema.names) for table in tables}
        values = (value for table in tables for value in table.column(columns[table]))
        return objects_in(
            [
                Row(cell, value, cell.size(), cell.table.features.get(columns[cell.table]))
                for cell, value in zip(cells, values, strict=True)
            ]
        )
    maker, regions = MaskMaker(request, listed_class_names(folder)), []
    for cell in cells:
        others = [name for name in _pictures(cell.table) if name != cell.column]
        mask = Cell(cell.table, _column(cell.table, "masks", _MASKS, others), cell.row)
        regions.append(maker.regions(mask.content, mask, [cell.size()])[0])
    return regions, maker.finish()


def _classes(table: Table, column: str) -> list[str | None]:
    return [class_in(value, table.features.get(column), table.path) for value in table.column(column)]


def _pictures(table: Table) -> list[str]:
    return [name for name in table.schema.names if _holds_images(table.schema.field(name).type)]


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
