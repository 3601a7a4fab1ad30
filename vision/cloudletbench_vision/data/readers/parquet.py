"""Parquet as the Hugging Face hub lays it out: files named by split, with the images inside."""

import bisect
import json
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cloudletbench.errors import InputError
from cloudletbench.traces.blocks import opened_file
from cloudletbench_vision.data.pictures import decoded, upright_size
from cloudletbench_vision.data.readers.base import Request, split_in
from cloudletbench_vision.data.readers.files import Folder, left_out
from cloudletbench_vision.data.readers.hub_columns import LABELS, Row, class_in, objects_in
from cloudletbench_vision.data.readers.index_masks import MaskMaker
from cloudletbench_vision.data.readers.yolo_config import listed_class_names
from cloudletbench_vision.data.samples import Annotation, Listing, Sample, Shape
from cloudletbench_vision.scenario import Image

KEPT_BYTES = 128 * 2**20


class RowGroups:
    """The most recently used. The last two stay whatever their size: an image's and its mask's."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[Path, str, int], Any] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, table: "ParquetTable", column: str, group: int) -> Any:
        key = (table.path, column, group)
        with self._lock:
            if key not in self._kept:
                with table.opened() as file:
                    self._kept[key] = file.read_row_group(group, [column], use_threads=False).column(0)
                self._size += self._kept[key].nbytes
                while self._size > KEPT_BYTES and len(self._kept) > 2:
                    self._size -= self._kept.popitem(last=False)[1].nbytes
            self._kept.move_to_end(key)
            return self._kept[key]


class ParquetTable:
    def __init__(self, path: Path, groups: RowGroups) -> None:
        self.path = path
        self._groups = groups
        self._metadata = None
        with self.opened() as file:
            self._metadata, self.schema = file.metadata, file.schema_arrow
            sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
            described = json.loads((self.schema.metadata or {}).get(b"huggingface", "{}"))
            self.size_bytes = path.stat().st_size
        self._starts = list(accumulate(sizes, initial=0))
        self.rows = self._starts[-1]
        self.features: dict[str, Any] = described.get("info", {}).get("features", {})

    @contextmanager
    def opened(self) -> Iterator[Any]:
        with opened_file(self.path) as content:
            try:
                yield pq.ParquetFile(content, metadata=self._metadata)
            except (pa.ArrowException, OSError, json.JSONDecodeError) as error:
                raise InputError(f"{self.path}: it is no readable Parquet file: {error}") from None

    def column(self, name: str) -> list[Any]:
        with self.opened() as file:
            return list(file.read([name], use_threads=False).column(0).to_pylist())

    def encoded_image(self, column: str, row: int) -> bytes:
        group = bisect.bisect_right(self._starts, row) - 1
        cell = self._groups.get(self, column, group)[row - self._starts[group]].as_py()
        content = cell.get("bytes") if isinstance(cell, dict) else cell
        if not isinstance(content, bytes):
            raise InputError(f"{self.path}: row {row} holds no bytes in its column {column}")
        return content


@dataclass(frozen=True, slots=True)
class Cell:
    table: ParquetTable
    column: str
    row: int

    def __str__(self) -> str:
        return f"{self.table.path}: row {self.row}, {self.column}"

    @property
    def identity(self) -> Hashable:
        return self.table.path.name, self.table.size_bytes, self.row

    def content(self) -> bytes:
        return self.table.encoded_image(self.column, self.row)

    def size(self) -> tuple[int, int]:
        return upright_size(self.content(), self)

    def pixels(self, shape: Shape) -> Image:
        return decoded(self.content(), self, shape)


_IMAGES = ("image", "img", "pixel_values")
_MASKS = ("annotation", "mask", "label", "segmentation", "semantic_segmentation")


def read_tables(folder: Folder, request: Request) -> Listing:
    groups = RowGroups()
    tables = [ParquetTable(path, groups) for path in folder.ending({".parquet"})]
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
    folder: Folder, tables: list[ParquetTable], cells: list[Cell], request: Request
) -> tuple[Sequence[Annotation | None], list[str]]:
    if request.task == "classification":
        return [c for t in tables for c in _classes(t, _column(t, "classes", LABELS, t.schema.names))], []
    if request.task == "detection":
        columns = {table: _column(table, "boxes", ["objects"], table.schema.names) for table in tables}
        values = (value for table in tables for value in table.column(columns[table]))
        features = {table: table.features.get(column) for table, column in columns.items()}
        rows = zip(cells, values, strict=True)
        return objects_in([Row(cell, value, cell.size(), features[cell.table]) for cell, value in rows])
    maker, regions = MaskMaker(request, listed_class_names(folder)), []
    for cell in cells:
        others = [name for name in _pictures(cell.table) if name != cell.column]
        mask = Cell(cell.table, _column(cell.table, "masks", _MASKS, others), cell.row)
        regions.append(maker.regions(mask.content, mask, [cell.size()])[0])
    return regions, maker.finish()


def _classes(table: ParquetTable, column: str) -> list[str | None]:
    return [class_in(value, table.features.get(column), table.path) for value in table.column(column)]


def _pictures(table: ParquetTable) -> list[str]:
    return [name for name in table.schema.names if _holds_images(table.schema.field(name).type)]


def _holds_images(kind: Any) -> bool:
    if pa.types.is_struct(kind):
        return bool(kind.get_field_index("bytes") >= 0)
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _column(table: ParquetTable, what: str, wanted: Sequence[str], present: Sequence[str]) -> str:
    if found := next((name for w in wanted for name in present if name.lower() == w.lower()), None):
        return found
    raise InputError(
        f"{table.path}: no column holds the {what}; it has {', '.join(table.schema.names)}, and needs one of "
        f"{', '.join(wanted)}"
    )
