"""The table of what backends consumed over time."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pyarrow as pa

from cloudletbench.results.rows import rows_to_parquet

Measure = Literal[
    "cpuSeconds",
    "throttledSeconds",
    "receivedBytes",
    "sentBytes",
    "memoryBytes",
    "gpuUtilization",
    "gpuMemoryBytes",
    "gpuPowerWatts",
    "gpuEngineActive",
    "listenerCpuSeconds",
    "foreignCpuSeconds",
    "idleCpuSeconds",
    "cpuWaitSeconds",
    "readBytes",
    "writtenBytes",
    "cpuJoules",
    "gpuJoules",
    "boardJoules",
]
"""Seconds, joules and the bytes that were moved only ever grow. `gpuUtilization` is a share from 0 to 1.

`gpuEngineActive` stands in for it on a MIG instance, and is a mean since the exporter's previous refresh.
`listenerCpuSeconds` is of what listens at an endpoint on the runner's machine, which may be just a proxy.
`foreignCpuSeconds` and `idleCpuSeconds` are of the cores that the instance may use.

What cannot be read has no rows.
"""


class Reading(NamedTuple):
    time: float
    """Seconds from the attempt's start."""
    instance: str
    measure: Measure
    value: float


_SCHEMA = pa.schema(
    [("time", pa.float64()), ("instance", pa.string()), ("measure", pa.string()), ("value", pa.float64())]
)


def readings_to_parquet(readings: Sequence[Reading]) -> bytes:
    return rows_to_parquet(readings, _SCHEMA)
