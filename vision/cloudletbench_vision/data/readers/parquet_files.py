"""Reads single cells of Parquet files, keeping a bounded number of row groups in memory."""

import bisect
import json
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cloudletbench.errors import InputError
from cloudletbench.traces.blocks import refuse_lfs_pointer
from cloudletbench_vision.data.pictures import decoded, upright_size
from cloudletbench_vision.data.samples import Shape
from cloudletbench_vision.scenario import Image

KEPT_BYTES = 128 * 2**20


class RowGroups:
    """The most recently used. The last two stay whatever their size: an image's and its mask's."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[Path, str, int], tuple[Any, int]] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, table: "Table", column: str, group: int) -> Any:
        key = (table.path, column, group)
        with self._lock:
            if key not in self._kept:
                with table.opened() as file:
                    cells = file.read_row_group(group, [column], use_threads=False).column(0)
                self._kept[key] = cells, cells.nbytes
                self._size += cells.nbytes
                while self._size > KEPT_BYTES and len(self._kept) > 2:
                    self._size -= self._kept.popitem(last=False)[1][1]
            self._kept.move_to_end(key)
            return self._kept[key][0]


class Table:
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
        try:
            with self.path.open("rb") as content:
                refuse_lfs_pointer(self.path, content.read(64))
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
    table: Table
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
