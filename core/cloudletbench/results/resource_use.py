"""The table of what backends consumed over time."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cloudletbench.results.samples import Column, Table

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


READINGS = Table(
    "resources", Column("time", "f8"), Column("instance", str), Column("measure", str), Column("value", "f8")
)


def readings_to_parquet(readings: Sequence[Reading]) -> bytes:
    return READINGS.tuples_to_parquet(readings)
