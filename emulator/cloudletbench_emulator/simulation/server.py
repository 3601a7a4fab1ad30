"""Simulated machines, their instances, which answer from a footprint, and connections to them."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from random import Random

from cloudletbench.footprint.costs import FEEDBACK, Demand, demands
from cloudletbench.footprint.cues import Cue, Progress
from cloudletbench.resources.footprint import NEGATIVE, NOTHING, POSITIVE, Footprint
from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench.seeds import derive_seed
from cloudletbench_emulator.simulation.hardware import Machine
from cloudletbench_emulator.simulation.partitions import Counted, Headroom
from cloudletbench_emulator.simulation.queues import (
    UNPACED,
    BatchQueue,
    CoreDrift,
    Load,
    Processor,
    Queue,
    Shared,
    Uncontended,
    UnfairQueue,
    without_drift,
)
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports.base import Listener, Message, Reply

_HEAD_BYTES = 32
"""About what Gabriel puts before an image."""
_FEEDBACK = {NOTHING: Feedback.NONE, POSITIVE: Feedback.POSITIVE, NEGATIVE: Feedback.NEGATIVE}
_REFUSAL_SECONDS = 0.001
_ANSWERED = FrameOutcome.ANSWERED


@dataclass(slots=True)
class Coverage:
    """How much of a run rests on frames that the calibration never saw."""

    frames: int = 0
    unmeasured_frames: int = 0
    rich_frames: int = 0
    unmeasured_rich_frames: int = 0
    request_bytes: int = 0


class Server:
    def __init__(self, site: "Site", machine: Machine, queue: Queue | BatchQueue) -> None:
        footprint, scheduling = site.footprint, machine.scheduling
        self.machine, self.submit, self.is_full = machine, queue.submit, queue.is_full
        self.demands, self.cues, self.coverage = site.demands, site.cues, site.coverage
        self.error_rate = footprint.error_rate or 0.0
        self.may_refuse = bool(self.error_rate) or scheduling.workers + scheduling.max_queue < math.inf
        self.works_throughout = machine.on_gpu or scheduling.shares_workers
        self.paces_workers = scheduling.paced_workers is not None
        self.load = site.loads.get(machine)
        seed = derive_seed(site.seed, "drift", machine.name)
        self.drift = CoreDrift(footprint.drift, seed, _units(machine)) if footprint.drift else None
        self.busy_seconds = 0.0


class _Request:
    __slots__ = ("connection", "effect", "frame_id", "network", "received", "size", "steps", "wait", "work")

    def __init__(self, connection: "SimulatedConnection", frame_id: int, effect: str, demand: Demand) -> None:
        server = connection.server
        machine = server.machine
        service, cpu, spread, self.size, network = demand
        self.received = connection.timers.now()
        factor = spread[int(connection.random() * len(spread))]
        pace = server.load.factors(self.received) if server.load else UNPACED
        if server.drift:
            factor *= server.drift.cost_factor(self.received, connection.random(), pace.drift)
        work = service if server.works_throughout else cpu
        rest = service - work / machine.width
        self.work = work * factor * pace.cost / machine.speed
        self.wait = rest * factor * (pace.cost if server.paces_workers else 1) if rest > 0 else 0.0
        # CPU time outside the backend's timestamps was measured as part of the way there and back.
        self.network = max(0.0, network + min(rest, 0.0)) if connection.is_unshaped else 0.0
        self.connection, self.frame_id, self.effect = connection, frame_id, effect
        self.steps = connection.progress.steps

    def finish(self, at: float, work: float) -> None:
        connection, half = self.connection, self.network / 2
        server = connection.server
        server.busy_seconds += work
        if server.load:
            server.load.add(work / server.machine.width + self.wait if server.paces_workers else work, at)
        cpu = math.nan if server.machine.on_gpu else work
        reply = Reply(
            self.frame_id, _ANSWERED, self.size, _FEEDBACK[self.effect], self.steps,
            self.received + half, at + half, cpu_seconds=cpu,
        )  # fmt: skip
        connection.take_next(at)
        if half:
            connection.timers.call_at(at + self.network, partial(connection.deliver, reply))
        else:
            connection.deliver(reply, at)


@dataclass(slots=True, eq=False, repr=False)
class SimulatedConnection:
    server: Server
    random: Callable[[], float]
    listener: Listener | None
    timers: Timers
    is_unshaped: bool
    tokens: int | None
    progress: Progress = field(default_factory=Progress)
    _backlog: deque[_Request] = field(default_factory=deque)
    _is_busy: bool = False

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        return frame_id.to_bytes(_HEAD_BYTES), jpeg

    def encode_probe(self, frame_id: int, *, request_bytes: int, reply_bytes: int) -> Message:
        raise TypeError("a simulated link is not probed")

    def send(self, message: Message) -> None:
        server = self.server
        cue, coverage = server.cues[id(message[1])], server.coverage
        if server.may_refuse and (
            self.random() < server.error_rate or (not self._is_busy and server.is_full())
        ):
            refusal = Reply(int.from_bytes(message[0]), FrameOutcome.ERROR, 1)
            self.timers.call_at(self.timers.now() + _REFUSAL_SECONDS, partial(self.deliver, refusal))
            return
        effect = self.progress.observe(cue)
        coverage.frames += 1
        coverage.unmeasured_frames += not cue.is_measured
        coverage.request_bytes += len(message[1])
        kind = cue.kind
        if effect != NOTHING:
            kind = FEEDBACK
            coverage.rich_frames += 1
            coverage.unmeasured_rich_frames += not cue.is_measured
        request = _Request(self, int.from_bytes(message[0]), effect, server.demands[cue.step][kind])
        if self._is_busy:
            self._backlog.append(request)
        else:
            self._is_busy = server.machine.keeps_order
            server.submit(request, request.received)

    def close(self) -> None:
        self.listener = None
        self._backlog.clear()

    def take_next(self, at: float) -> None:
        if self._backlog:
            self.server.submit(self._backlog.popleft(), at)
        else:
            self._is_busy = False

    def deliver(self, reply: Reply, at: float) -> None:
        if self.listener is not None:
            self.listener.on_reply(reply, at)


@dataclass(eq=False, repr=False)
class Site:
    machines: Iterable[Machine]
    footprint: Footprint
    seed: int
    cues: dict[int, Cue]
    """One for each frame that can be sent, by its `id`."""
    headrooms: Mapping[Machine, Headroom]
    """For the machines on which no frame should wait."""
    loads: Mapping[Machine, Load]
    """For those that have paces."""

    def __post_init__(self) -> None:
        self._machine_of = {name: machine for machine in self.machines for name in machine.instances}
        self.demands, self.coverage = demands(without_drift(self.footprint)), Coverage()

    def servers(self, names: Iterable[str], timers: Timers, goes_on: Callable[[], bool]) -> dict[str, Server]:
        processors: dict[Machine, Processor] = {}
        queues: dict[Machine | str, Queue | BatchQueue] = {}
        servers = {}
        for name in dict.fromkeys(names):
            machine = self._machine_of[name]
            if machine not in processors:
                processors[machine] = self._processor(machine, timers, goes_on)
            if (owner := machine if machine.queue_is_common else name) not in queues:
                queues[owner] = self._queue(machine, name, processors[machine], timers)
            servers[name] = Server(self, machine, queues[owner])
        return servers

    def _queue(self, machine: Machine, name: str, processor: Processor, timers: Timers) -> Queue | BatchQueue:
        scheduling = machine.scheduling
        if machine.batching:
            return BatchQueue(processor, scheduling.workers, machine.batching, timers)
        if scheduling.overtake_rate:
            random = Random(derive_seed(self.seed, "turns", name))
            return UnfairQueue(
                processor, scheduling.workers, scheduling.max_queue, scheduling.overtake_rate, random
            )
        return Queue(processor, scheduling.workers, scheduling.max_queue)

    def _processor(self, machine: Machine, timers: Timers, goes_on: Callable[[], bool]) -> Processor:
        if machine in self.headrooms:
            return Counted(timers, machine.width, self.headrooms[machine])
        if not machine.is_contended:
            return Uncontended(timers, machine.width)
        processor = Shared(timers, units=_units(machine), limit=machine.parallel, width=machine.width)
        if machine.load:
            processor.compete(machine.load, Random(derive_seed(self.seed, "load", machine.name)), goes_on)
        return processor


def _units(machine: Machine) -> int:
    return math.ceil(machine.scheduling.parallel or machine.units)
