"""Small tables of tuples as Parquet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

_NUMBERS = {pa.float64(): np.float64, pa.int64(): np.int64, pa.int32(): np.int32}


def rows_to_parquet(rows: Sequence[tuple[Any, ...]], schema: pa.Schema) -> bytes:
    columns = [_column([row[place] for row in rows], kind) for place, kind in enumerate(schema.types)]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_arrays(columns, schema=schema), sink, compression="zstd")
    return bytes(sink.getvalue())


def text_array(values: Sequence[str]) -> pa.Array:
    """Built from buffers, since pa.array() imports pandas, which would show in the device's memory."""
    texts = [value.encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def number_array(values: NDArray[Any], present: NDArray[np.bool_] | None) -> pa.Array:
    """Built as `text_array` is. Values that are not `present` are null."""
    bitmap = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [bitmap, pa.py_buffer(values)]
    )


def _column(values: list[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        return text_array(values)
    present = np.array([value is not None for value in values], bool)
    return number_array(np.array([value or 0 for value in values], _NUMBERS[kind]), present)
