"""Plays one attempt in virtual time, and stores what its shards and its runner would."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from cloudletbench.footprint.cues import Cue, with_cues
from cloudletbench.resources.footprint import Footprint, Pace
from cloudletbench.results.attempt import Assignment, Seat
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.samples import Reading, readings_to_parquet
from cloudletbench.results.shard import BackendClock, ShardReport
from cloudletbench.seeds import derive_seed
from cloudletbench.traces.trace import Frame, Trace
from cloudletbench_emulator.channel import Channel
from cloudletbench_emulator.links.base import LinkedUsers, linked_users, load_traces
from cloudletbench_emulator.links.model.connection import ModelledLinks
from cloudletbench_emulator.recorder import Batch, Recorder, ShardWriter
from cloudletbench_emulator.simulation.hardware import Machine
from cloudletbench_emulator.simulation.partitions import (
    Forecast,
    Headroom,
    PilotLoad,
    partitions_of,
    uncontended_machines,
)
from cloudletbench_emulator.simulation.queues import Load, RecentLoad
from cloudletbench_emulator.simulation.server import Coverage, Server, SimulatedConnection, Site
from cloudletbench_emulator.timers import VirtualTimers
from cloudletbench_emulator.transports.base import Listener
from cloudletbench_emulator.users.population import Population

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


NODE = "simulated"
_PILOT_USERS = 100

Watch = Callable[[int, int], None]
"""Is told, now and then, how many users are done and how many frames were served. It may raise, to stop."""
EachSecond = Callable[[int, Batch, Mapping[str, Server], int], None]
"""Gets the second that has ended, its samples, the servers, and how many of these users are done."""


@dataclass(eq=False, repr=False)
class SimulatedAttempt:
    """If `optimistic`, playing may raise WrongGuess, and leave samples behind that must be removed."""

    files: ResultFiles
    assignment: Assignment
    machines: list[Machine]
    trace: Trace
    footprint: Footprint
    optimistic: bool

    def __post_init__(self) -> None:
        assignment, machines = self.assignment, self.machines
        self._uncontended = (
            uncontended_machines(assignment, machines, self.footprint) if self.optimistic else {}
        )
        self._partitions = partitions_of(assignment, (m for m in machines if m not in self._uncontended))
        self._cues: dict[int, Cue] = {}
        self._cued_traces: list[Trace] = []
        self._population = Population(assignment.run, assignment.trace, self.trace, finish=self._with_cues)
        shards = range(len(self.assignment.shards))
        linked = linked_users(self.assignment, shards) if self.assignment.shaping == "model" else []
        self._linked = [(link, set(users)) for link, users in linked]
        self._link_traces = load_traces(linked, self.files)
        # Chunks depend on the rows alone, never on how long the simulation takes.
        self._writers = [ShardWriter(self.files, self.assignment.paths, shard, math.inf) for shard in shards]
        self._shard_of = np.array([seat.shard for seat in self.assignment.seats])
        self._usage = Usage(self.machines, self.footprint.memory_bytes)

    def play(self, watch: Watch) -> Coverage:
        forecasts: dict[Machine, Forecast] = {}
        loads: dict[Machine, Load] = {}
        if paces := self.footprint.paces:
            forecasts = {machine: self._forecast(machine, paces, watch) for machine in self._uncontended}
            loads = {
                machine: forecasts.get(machine) or RecentLoad(machine, paces) for machine in self.machines
            }
        site, users_before, seconds = self._site(self._uncontended, loads), 0, 0.0

        def store(second: int, batch: Batch, servers: Mapping[str, Server], users_done: int) -> None:
            for table in self._writers[0].tables:
                self._store(table, getattr(batch, table))
            self._usage.collect(servers, second)
            watch(users_before + users_done, site.coverage.frames)

        for seats in self._partitions:
            seconds = max(seconds, self._play(seats, site, store))
            users_before += len(seats)
            for headroom in self._uncontended.values():
                headroom.check()
        for forecast in forecasts.values():
            forecast.check()
        for table in (table for writer in self._writers for table in writer.tables.values()):
            table.flush()
        paths = self.assignment.paths
        self.files.put(paths.resources(0), readings_to_parquet(list(self._usage.readings())))
        for report in self._reports(seconds):
            self.files.put(paths.shard_report(report.shard), report.to_json())
        return site.coverage

    def _store(self, table: str, rows: NDArray[np.void]) -> None:
        if len(rows):
            # As opaque rows, which numpy copies whole rather than field by field.
            shards, opaque = self._shard_of[rows["user"]], rows.view((np.void, rows.itemsize))
            for shard in np.unique(shards).tolist():
                self._writers[shard].tables[table].add(opaque[shards == shard])

    def _with_cues(self, trace: Trace) -> Trace:
        def note(frame: Frame, cue: Cue) -> Frame:
            # A new object, since a trace may show the same one in several places.
            view = memoryview(frame)
            self._cues[id(view)] = cue
            return view

        self._cued_traces.append(with_cues(trace, self.footprint, self.assignment.trace.digest, note))
        return self._cued_traces[-1]

    def _site(self, headrooms: Mapping[Machine, Headroom], loads: Mapping[Machine, Load]) -> Site:
        return Site(self.machines, self.footprint, self.assignment.run.seed, self._cues, headrooms, loads)

    def _forecast(self, machine: Machine, paces: Sequence[Pace], watch: Watch) -> Forecast:
        instances = set(machine.instances)
        seats = [seat for seat in self.assignment.seats if seat.instance in instances]
        random = Random(derive_seed(self.assignment.run.seed, "rehearsal", machine.name))
        sample = random.sample(seats, _PILOT_USERS)
        pilot = PilotLoad(machine, paces, len(seats) / len(sample))
        self._play(sample, self._site({}, {machine: pilot}), lambda *_: watch(0, 0))
        return Forecast(machine, paces, pilot.work)

    def _play(self, seats: list[Seat], site: Site, each_second: EachSecond) -> float:
        """Returns when the last user was done."""
        timers, recorder, seed = VirtualTimers(), Recorder(), self.assignment.run.seed
        ends: list[float] = []
        servers = site.servers((seat.instance for seat in seats), timers, lambda: len(ends) < len(seats))
        places = {
            seat.user: (servers[seat.instance], Random(derive_seed(seed, "service", seat.user)).random)
            for seat in seats
        }
        linked = [LinkedUsers(link, sorted(users & places.keys())) for link, users in self._linked]
        links = ModelledLinks(linked, self._link_traces, timers=timers, seed=seed)
        links.start(0.0)
        protocol, has_begun = self.assignment.run.point.backend.effective_protocol, False
        # Over HTTP, each frame in flight takes a connection.
        tokens = protocol.connections if protocol.http else None

        def dial(user: int, listener: Listener, then: Callable[[Channel | None], None]) -> None:
            nonlocal has_begun
            if not has_begun:  # With Poisson arrivals, that may be late in a long run.
                has_begun = True
                timers.call_at(timers.now() // 1 + 1, tick)
            model = links.model_connection(user)
            channel = Channel(listener, model, timers)
            is_unshaped = model is None
            channel.connection = SimulatedConnection(
                *places[user], channel.inlet, timers, is_unshaped, tokens
            )
            then(channel)

        def tick(at: float) -> None:
            each_second(round(at), recorder.take(0.0), servers, len(ends))
            if len(ends) < len(seats):
                timers.call_at(at + 1, tick)

        for seat in seats:
            session = self._population.session(seat, timers=timers, recorder=recorder, dial=dial)
            session.connect()
            session.start(0.0, lambda: ends.append(timers.now()))
        timers.run()
        return max(ends, default=0.0)

    def _reports(self, seconds: float) -> Iterator[ShardReport]:
        instances: defaultdict[int, dict[str, None]] = defaultdict(dict)
        for seat in self.assignment.seats:
            instances[seat.shard][seat.instance] = None

        for shard, names in instances.items():
            yield ShardReport(
                shard=shard,
                node=NODE,
                outcome="completed",
                **self._writers[shard].row_counts(),
                seconds=seconds,
                start_lateness=0,
                start_error=0,
                # There is one clock, so it is known exactly.
                clocks=[BackendClock.constant(name, seconds) for name in names],
            )
