"""Plays one attempt in virtual time, and stores what its shards and its runner would."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random

from cloudletbench.footprint.cues import Cue, with_cues
from cloudletbench.resources.footprint import Footprint, Pace
from cloudletbench.results.attempt import Assignment, Seat
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.samples import FRAMES, STEPS, TASKS, readings_to_parquet
from cloudletbench.results.shard import BackendClock, ClockReading, ShardReport
from cloudletbench.seeds import derive_seed
from cloudletbench.traces.trace import Frame, Trace
from cloudletbench_emulator.channel import Channel
from cloudletbench_emulator.links.base import LinkedUsers, linked_users, load_traces
from cloudletbench_emulator.links.model.connection import ModelledLinks
from cloudletbench_emulator.recorder import Batch, Recorder
from cloudletbench_emulator.simulation.hardware import Machine
from cloudletbench_emulator.simulation.output import ShardedWriter, Usage
from cloudletbench_emulator.simulation.partitions import (
    Forecast,
    Headroom,
    PilotLoad,
    partitions_of,
    uncontended_machines,
)
from cloudletbench_emulator.simulation.server import Coverage, Server, SimulatedConnection, Site
from cloudletbench_emulator.simulation.speed import Load, RecentLoad
from cloudletbench_emulator.timers import VirtualTimers
from cloudletbench_emulator.transports.base import Listener
from cloudletbench_emulator.users.population import Population

NODE = "simulated"
_PILOT_USERS = 100

Watch = Callable[[int, int], None]
"""Is told, now and then, how many users are done and how many frames were served. It may raise, to stop."""
EachSecond = Callable[[int, Batch, Mapping[str, Server], int], None]
"""Gets the second that has ended, its samples, the servers, and how many of these users are done."""


class SimulatedAttempt:
    def __init__(
        self,
        files: ResultFiles,
        assignment: Assignment,
        machines: list[Machine],
        trace: Trace,
        footprint: Footprint,
        *,
        optimistic: bool,
    ) -> None:
        """If `optimistic`, playing may raise WrongGuess, and leave samples behind that must be removed."""
        self._files = files
        self._assignment = assignment
        self._machines = machines
        self._uncontended = uncontended_machines(assignment, machines, footprint) if optimistic else {}
        self._partitions = partitions_of(assignment, (m for m in machines if m not in self._uncontended))
        self._footprint = footprint
        self._cues: dict[int, Cue] = {}
        self._cued_traces: list[Trace] = []
        self._population = Population(assignment.run, assignment.trace, trace, finish=self._with_cues)
        shards = range(len(assignment.shards))
        linked = linked_users(assignment, shards) if assignment.shaping == "model" else []
        self._linked = [(link, set(users)) for link, users in linked]
        self._link_traces = load_traces(linked, files)
        self._writers = {
            "frames": ShardedWriter(files, assignment, FRAMES, assignment.paths.frames),
            "tasks": ShardedWriter(files, assignment, TASKS, assignment.paths.tasks),
            "steps": ShardedWriter(files, assignment, STEPS, assignment.paths.steps),
        }
        self._usage = Usage(machines, footprint.memory_bytes)

    def play(self, watch: Watch) -> Coverage:
        forecasts: dict[Machine, Forecast] = {}
        loads: dict[Machine, Load] = {}
        if paces := self._footprint.paces:
            forecasts = {machine: self._forecast(machine, paces, watch) for machine in self._uncontended}
            loads = {
                machine: forecasts.get(machine) or RecentLoad(machine, paces) for machine in self._machines
            }
        site, users_before, seconds = self._site(self._uncontended, loads), 0, 0.0

        def store(second: int, batch: Batch, servers: Mapping[str, Server], users_done: int) -> None:
            for table, writer in self._writers.items():
                writer.add(getattr(batch, table))
            self._usage.collect(servers, second)
            watch(users_before + users_done, site.coverage.frames)

        for seats in self._partitions:
            seconds = max(seconds, self._play(seats, site, store))
            users_before += len(seats)
            for headroom in self._uncontended.values():
                headroom.check()
        for forecast in forecasts.values():
            forecast.check()
        for writer in self._writers.values():
            writer.flush()
        paths = self._assignment.paths
        self._files.put(paths.resources(0), readings_to_parquet(list(self._usage.readings())))
        for report in self._reports(seconds):
            self._files.put(paths.shard_report(report.shard), report.to_json())
        return site.coverage

    def _with_cues(self, trace: Trace) -> Trace:
        def note(frame: Frame, cue: Cue) -> Frame:
            # A new object, since a trace may show the same one in several places.
            view = memoryview(frame)
            self._cues[id(view)] = cue
            return view

        self._cued_traces.append(with_cues(trace, self._footprint, self._assignment.trace.digest, note))
        return self._cued_traces[-1]

    def _site(self, headrooms: Mapping[Machine, Headroom], loads: Mapping[Machine, Load]) -> Site:
        seed = self._assignment.run.seed
        return Site(
            self._machines, self._footprint, seed=seed, cues=self._cues, headrooms=headrooms, loads=loads
        )

    def _forecast(self, machine: Machine, paces: Sequence[Pace], watch: Watch) -> Forecast:
        instances = set(machine.instances)
        seats = [seat for seat in self._assignment.seats if seat.instance in instances]
        random = Random(derive_seed(self._assignment.run.seed, "rehearsal", machine.name))
        sample = random.sample(seats, _PILOT_USERS)
        pilot = PilotLoad(machine, paces, len(seats) / len(sample))
        self._play(sample, self._site({}, {machine: pilot}), lambda *_: watch(0, 0))
        return Forecast(machine, paces, pilot.work)

    def _play(self, seats: list[Seat], site: Site, each_second: EachSecond) -> float:
        """Returns when the last user was done."""
        timers, recorder, seed = VirtualTimers(), Recorder(), self._assignment.run.seed
        ends: list[float] = []
        servers = site.servers((seat.instance for seat in seats), timers, lambda: len(ends) < len(seats))
        places = {
            seat.user: (servers[seat.instance], Random(derive_seed(seed, "service", seat.user)))
            for seat in seats
        }
        linked = [LinkedUsers(link, sorted(users & places.keys())) for link, users in self._linked]
        links = ModelledLinks(linked, self._link_traces, timers=timers, seed=seed)
        links.start(0.0)
        protocol, has_begun = self._assignment.run.point.backend.effective_protocol, False
        # Over HTTP, each frame in flight takes a connection.
        tokens = protocol.connections if protocol.http else None

        def dial(user: int, listener: Listener, then: Callable[[Channel | None], None]) -> None:
            nonlocal has_begun
            if not has_begun:  # With Poisson arrivals, that may be late in a long run.
                has_begun = True
                timers.call_at(timers.now() // 1 + 1, tick)
            model = links.model_connection(user)
            channel = Channel(listener, model, timers)
            channel.connection = SimulatedConnection(
                *places[user], channel.inlet, timers, is_unshaped=model is None
            )
            channel.connection.tokens = tokens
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
        for seat in self._assignment.seats:
            instances[seat.shard][seat.instance] = None
        # There is one clock, so it is known exactly.
        before, after = (ClockReading(at=at, offset=0, error=0) for at in (0, seconds))
        for shard, names in instances.items():
            yield ShardReport(
                shard=shard,
                node=NODE,
                outcome="completed",
                frame_rows=self._writers["frames"].shards[shard].rows_stored,
                task_rows=self._writers["tasks"].shards[shard].rows_stored,
                step_rows=self._writers["steps"].shards[shard].rows_stored,
                seconds=seconds,
                start_lateness=0,
                start_error=0,
                clocks=[BackendClock(instance=name, before=before, after=after) for name in names],
            )
