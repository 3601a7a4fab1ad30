"""Plays one attempt in virtual time, and stores what its shards and its runner would."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from random import Random

from cloudletbench.footprint.costs import demands
from cloudletbench.footprint.cues import Cue, with_cues
from cloudletbench.plan.placement import Seat
from cloudletbench.plan.seeds import derive_seed
from cloudletbench.resources.footprint import Footprint
from cloudletbench.results.attempt import Assignment
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.resource_use import readings_to_parquet
from cloudletbench.results.samples import FRAMES, STEPS, TASKS
from cloudletbench.results.shard import BackendClock, ClockReading, ShardReport
from cloudletbench.traces.trace import Frame, Trace
from cloudletbench_emulator.channel import Channel
from cloudletbench_emulator.links.groups import LinkedUsers, linked_users, load_traces
from cloudletbench_emulator.links.model.links import ModelledLinks
from cloudletbench_emulator.recorder import Recorder
from cloudletbench_emulator.simulation.drift import Spells, within_a_spell
from cloudletbench_emulator.simulation.hardware import Machine
from cloudletbench_emulator.simulation.headroom import Counted, roomy_machines
from cloudletbench_emulator.simulation.islands import islands_of
from cloudletbench_emulator.simulation.pace import RecentLoad
from cloudletbench_emulator.simulation.processors import Processor, Shared, Uncontended
from cloudletbench_emulator.simulation.queues import BatchQueue, Queue
from cloudletbench_emulator.simulation.samples import ShardedWriter
from cloudletbench_emulator.simulation.server import Coverage, Server, SimulatedConnection
from cloudletbench_emulator.simulation.usage import Usage
from cloudletbench_emulator.timers import Timers, VirtualTimers
from cloudletbench_emulator.transports.base import Listener
from cloudletbench_emulator.users.cast import Cast

NODE = "simulated"

Watch = Callable[[int, int], None]
"""Is told, now and then, how many users are done and how many frames were served. It may raise, to stop."""


class SimulatedAttempt:
    def __init__(
        self,
        files: ResultFiles,
        assignment: Assignment,
        machines: list[Machine],
        trace: Trace,
        footprint: Footprint,
        *,
        hopeful: bool,
    ) -> None:
        """If `hopeful`, playing may raise Crowded, and leave samples behind that must be removed."""
        self._files = files
        self._assignment = assignment
        self._machine_of = {name: machine for machine in machines for name in machine.instances}
        self._roomy = roomy_machines(assignment, machines, footprint) if hopeful else {}
        self._islands = islands_of(assignment, (m for m in machines if m not in self._roomy))
        self._footprint = footprint
        self._demands = demands(within_a_spell(footprint))
        self._cues: dict[int, Cue] = {}
        self._cued_traces: list[Trace] = []
        self._cast = Cast(assignment.run, assignment.trace, trace, finish=self._with_cues)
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
        self._users_done = 0
        self._seconds = 0.0
        self.coverage = Coverage()

    def play(self, watch: Watch) -> None:
        for seats in self._islands:
            self._play(seats, watch)
            for headroom in self._roomy.values():
                headroom.check()
        for writer in self._writers.values():
            writer.flush()
        paths = self._assignment.paths
        self._files.put(paths.resources(0), readings_to_parquet(list(self._usage.readings())))
        for report in self._reports():
            self._files.put(paths.shard_report(report.shard), report.to_json())

    def _with_cues(self, trace: Trace) -> Trace:
        def note(frame: Frame, cue: Cue) -> Frame:
            # A new object, since a trace may show the same one in several places.
            view = memoryview(frame)
            self._cues[id(view)] = cue
            return view

        self._cued_traces.append(with_cues(trace, self._footprint, self._assignment.trace.digest, note))
        return self._cued_traces[-1]

    def _play(self, seats: list[Seat], watch: Watch) -> None:
        timers, recorder, seed = VirtualTimers(), Recorder(), self._assignment.run.seed
        all_done = self._users_done + len(seats)
        servers = self._servers(seats, timers, lambda: self._users_done < all_done)
        places = {
            seat.user: (servers[seat.instance], Random(derive_seed(seed, "service", seat.user)))
            for seat in seats
        }
        linked = [LinkedUsers(link, sorted(users & places.keys())) for link, users in self._linked]
        links = ModelledLinks(linked, self._link_traces, timers=timers, seed=seed)
        links.start(0.0)
        has_begun = False

        def dial(user: int, listener: Listener, then: Callable[[Channel | None], None]) -> None:
            nonlocal has_begun
            if not has_begun:  # With Poisson arrivals, that may be late in a long run.
                has_begun = True
                timers.call_at(timers.now() // 1 + 1, each_second)
            model = links.model_connection(user)
            channel = Channel(listener, model, timers)
            channel.connection = SimulatedConnection(
                *places[user], channel.inlet, timers, is_unshaped=model is None
            )
            then(channel)

        def on_done() -> None:
            self._users_done += 1
            self._seconds = max(self._seconds, timers.now())

        def each_second(at: float) -> None:
            batch = recorder.take(0.0)
            for table, writer in self._writers.items():
                writer.add(getattr(batch, table))
            self._usage.collect(servers, round(at))
            watch(self._users_done, self.coverage.frames)
            if self._users_done < all_done:
                timers.call_at(at + 1, each_second)

        for seat in seats:
            visit = self._cast.visit(seat, timers=timers, recorder=recorder, dial=dial)
            visit.connect()
            visit.start(0.0, on_done)
        timers.run()

    def _servers(self, seats: list[Seat], timers: Timers, goes_on: Callable[[], bool]) -> dict[str, Server]:
        processors: dict[Machine, Processor] = {}
        queues: dict[Machine | str, Queue | BatchQueue] = {}
        loads: dict[Machine, RecentLoad | None] = {}
        servers, paces = {}, self._footprint.paces
        for name in dict.fromkeys(seat.instance for seat in seats):
            machine = self._machine_of[name]
            if machine not in processors:
                processors[machine] = self._processor(machine, timers, goes_on)
                loads[machine] = RecentLoad(machine, paces) if paces else None
            if (owner := machine if machine.queue_is_common else name) not in queues:
                queues[owner] = (
                    BatchQueue(processors[machine], machine.workers, machine.batching, timers)
                    if machine.batching
                    else Queue(processors[machine], machine.workers)
                )
            servers[name] = Server(
                machine,
                queues[owner],
                demands=self._demands,
                cues=self._cues,
                coverage=self.coverage,
                recent_load=loads[machine],
                spells=self._spells(machine),
            )
        return servers

    def _spells(self, machine: Machine) -> Spells | None:
        if (drift := self._footprint.drift) is None:
            return None
        return Spells(drift, derive_seed(self._assignment.run.seed, "drift", machine.name))

    def _processor(self, machine: Machine, timers: Timers, goes_on: Callable[[], bool]) -> Processor:
        if machine in self._roomy:
            return Counted(timers, machine.width, self._roomy[machine])
        if not machine.is_contended:
            return Uncontended(timers, machine.width)
        processor = Shared(timers, units=machine.units, limit=machine.limit, width=machine.width)
        if machine.load:
            random = Random(derive_seed(self._assignment.run.seed, "load", machine.name))
            processor.compete(machine.load, random, goes_on)
        return processor

    def _reports(self) -> Iterator[ShardReport]:
        instances: defaultdict[int, dict[str, None]] = defaultdict(dict)
        for seat in self._assignment.seats:
            instances[seat.shard][seat.instance] = None
        # There is one clock, so it is known exactly.
        before, after = (ClockReading(at=at, offset=0, error=0) for at in (0, self._seconds))
        for shard, names in instances.items():
            yield ShardReport(
                shard=shard,
                node=NODE,
                outcome="completed",
                frame_rows=self._writers["frames"].rows[shard],
                task_rows=self._writers["tasks"].rows[shard],
                step_rows=self._writers["steps"].rows[shard],
                seconds=self._seconds,
                start_lateness=0,
                start_error=0,
                clocks=[BackendClock(instance=name, before=before, after=after) for name in names],
            )
