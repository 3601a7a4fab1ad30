"""Reads a stored Parquet chunk, which may have been damaged or edited since."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def read_chunk(
    path: Path, columns: Sequence[str], *, text: Collection[str], optional: Collection[str] = ()
) -> pa.Table | None:
    """None unless it has all the columns: those in `text` of text, and the others of numbers.

    An `optional` one that it lacks is null.
    """
    try:
        # Not from a Python file object, after which pyarrow can abort at exit.
        with pa.OSFile(os.fsencode(path)) as source:
            chunk = pq.ParquetFile(source).read(use_threads=False)
        for name in set(optional).difference(chunk.column_names):
            chunk = chunk.append_column(name, pa.nulls(chunk.num_rows, pa.float32()))
        chunk = chunk.select(columns)
    except (OSError, KeyError, pa.ArrowException):
        return None
    fits = ((_is_text if column.name in text else _is_number)(column.type) for column in chunk.schema)
    return chunk if all(fits) else None


def join_chunks(chunks: Sequence[pa.Table]) -> pa.Table:
    """A program that saved a chunk again may have widened its types."""
    return pa.concat_tables(chunks, promote_options="permissive")


def _is_text(kind: pa.DataType) -> bool:
    return (kind.value_type if pa.types.is_dictionary(kind) else kind) in (pa.string(), pa.large_string())


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))
