"""The losses and the readings that the device stored during an attempt."""

from pathlib import Path

import pandas as pd

from cloudletbench.errors import InputError
from cloudletbench.results.attempt import DEVICE_SHARD
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.losses import LOSSES
from cloudletbench.results.resource_use import READINGS
from cloudletbench.results.samples import Table


def read_losses(folder: Path, paths: AttemptPaths) -> pd.DataFrame:
    return _read_from_device(folder, paths, LOSSES)


def read_readings(folder: Path, paths: AttemptPaths) -> pd.DataFrame:
    return _read_from_device(folder, paths, READINGS)


def _read_from_device(folder: Path, paths: AttemptPaths, table: Table) -> pd.DataFrame:
    """Raises InputError for a damaged chunk."""
    chunks = []
    for path in sorted((folder / paths.shard_folder(DEVICE_SHARD)).glob(f"{table.name}-*.parquet")):
        if (chunk := table.read(path)) is None:
            raise InputError(f"{path} is damaged")
        chunks.append(chunk)
    return pd.DataFrame(table.joined(chunks))
