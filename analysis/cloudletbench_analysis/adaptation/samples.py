"""The losses and the readings that the device stored during an attempt."""

from pathlib import Path

import pandas as pd

from cloudletbench.errors import InputError
from cloudletbench.results.attempt import DEVICE_SHARD
from cloudletbench.results.chunks import join_chunks, read_chunk
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.losses import Loss
from cloudletbench.results.resource_use import Reading


def read_losses(folder: Path, paths: AttemptPaths) -> pd.DataFrame:
    return _read(folder, paths, "losses", Loss._fields)


def read_readings(folder: Path, paths: AttemptPaths) -> pd.DataFrame:
    return _read(folder, paths, "resources", Reading._fields)


def _read(folder: Path, paths: AttemptPaths, table: str, columns: tuple[str, ...]) -> pd.DataFrame:
    """Raises InputError for a damaged chunk."""
    chunks = []
    for path in sorted((folder / paths.shard_folder(DEVICE_SHARD)).glob(f"{table}-*.parquet")):
        if (chunk := read_chunk(path, columns, text=("name", "instance", "measure"))) is None:
            raise InputError(f"{path} is damaged")
        chunks.append(chunk)
    return pd.DataFrame(join_chunks(chunks).to_pandas()) if chunks else pd.DataFrame(columns=columns)
