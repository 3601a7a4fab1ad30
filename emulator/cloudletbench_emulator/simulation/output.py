"""What the shards and the runner of a live run would store: samples, and readings of resource use."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cloudletbench.results.attempt import Assignment
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.samples import Reading, Table
from cloudletbench_emulator.recorder import ChunkWriter
from cloudletbench_emulator.simulation.hardware import Machine
from cloudletbench_emulator.simulation.server import Server


class ShardedWriter:
    """Its chunks depend on the rows alone, never on how long the simulation takes."""

    def __init__(
        self, files: ResultFiles, assignment: Assignment, table: Table, path_of: Callable[[int, int], str]
    ) -> None:
        self._shard_of = np.array([seat.shard for seat in assignment.seats])
        # As opaque rows, which numpy copies whole rather than field by field.
        self._opaque = np.dtype((np.void, table.row.itemsize))
        self.shards = [
            ChunkWriter(files, table, partial(path_of, shard), max_seconds=math.inf)
            for shard in range(len(assignment.shards))
        ]

    def add(self, rows: NDArray[np.void]) -> None:
        if len(rows):
            shards = self._shard_of[rows["user"]]
            for shard in np.unique(shards).tolist():
                self.shards[shard].add(rows.view(self._opaque)[shards == shard])

    def flush(self) -> None:
        for writer in self.shards:
            writer.flush()


_INSTANCES_A_SECOND = 500


class Usage:
    def __init__(self, machines: Sequence[Machine], memory_bytes: int | None) -> None:
        self._machines = machines
        self._memory_bytes = memory_bytes
        self._busy: defaultdict[str, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
        self._count = 1
        self._interval = 1 + sum(len(machine.instances) for machine in machines) // _INSTANCES_A_SECOND
        """Whole seconds between readings."""

    def collect(self, servers: Mapping[str, Server], second: int) -> None:
        """Takes what they did in the second that ends here."""
        reading = -(-second // self._interval)
        self._count = max(self._count, reading + 1)
        for name, server in servers.items():
            self._busy[name][reading] += server.busy_seconds
            server.busy_seconds = 0.0

    def readings(self) -> Iterator[Reading]:
        times = [float(reading * self._interval) for reading in range(self._count)]
        for machine in self._machines:
            busy = np.array([[self._busy[name][n] for n in range(self._count)] for name in machine.instances])
            shares = np.minimum(1, busy.sum(axis=0) / self._interval / machine.units)
            for name, own in zip(machine.instances, busy, strict=True):
                for at, share, seconds in zip(times, shares.tolist(), own.cumsum().tolist(), strict=True):
                    if machine.on_gpu:
                        yield Reading(at, name, "gpuUtilization", share)
                    else:
                        yield Reading(at, name, "cpuSeconds", seconds)
                if self._memory_bytes is not None:
                    yield from (
                        Reading(at, name, "memoryBytes", self._memory_bytes) for at in (0.0, times[-1])
                    )
