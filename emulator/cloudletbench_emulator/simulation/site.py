"""The simulated machines, put together from their processors, queues and instances."""

import math
from collections.abc import Callable, Iterable, Mapping
from random import Random

from cloudletbench.footprint.costs import demands
from cloudletbench.footprint.cues import Cue
from cloudletbench.resources.footprint import Footprint
from cloudletbench.seeds import derive_seed
from cloudletbench_emulator.simulation.drift import Spells, within_a_spell
from cloudletbench_emulator.simulation.hardware import Machine
from cloudletbench_emulator.simulation.headroom import Counted, Headroom
from cloudletbench_emulator.simulation.pace import Load
from cloudletbench_emulator.simulation.processors import Processor, Shared, Uncontended
from cloudletbench_emulator.simulation.queues import BatchQueue, Queue, UnfairQueue
from cloudletbench_emulator.simulation.server import Coverage, Server
from cloudletbench_emulator.timers import Timers


class Site:
    def __init__(
        self,
        machines: Iterable[Machine],
        footprint: Footprint,
        *,
        seed: int,
        cues: dict[int, Cue],
        headrooms: Mapping[Machine, Headroom],
        loads: Mapping[Machine, Load],
    ) -> None:
        """`headrooms` has the machines on which no frame should wait, and `loads` those that have paces."""
        self._machine_of = {name: machine for machine in machines for name in machine.instances}
        self._drift, self._error_rate = footprint.drift, footprint.error_rate or 0.0
        self._demands = demands(within_a_spell(footprint))
        self._seed, self._cues, self._headrooms, self._loads = seed, cues, headrooms, loads
        self.coverage = Coverage()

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
            servers[name] = Server(
                machine,
                queues[owner],
                demands=self._demands,
                cues=self._cues,
                coverage=self.coverage,
                load=self._loads.get(machine),
                spells=self._spells(machine),
                error_rate=self._error_rate,
            )
        return servers

    def _queue(self, machine: Machine, name: str, processor: Processor, timers: Timers) -> Queue | BatchQueue:
        turns = machine.scheduling
        if machine.batching:
            return BatchQueue(processor, turns.workers, machine.batching, timers)
        if turns.overtake_rate:
            random = Random(derive_seed(self._seed, "turns", name))
            return UnfairQueue(processor, turns.workers, turns.max_queue, turns.overtake_rate, random)
        return Queue(processor, turns.workers, turns.max_queue)

    def _spells(self, machine: Machine) -> Spells | None:
        if self._drift is None:
            return None
        return Spells(
            self._drift,
            derive_seed(self._seed, "drift", machine.name),
            _units(machine),
        )

    def _processor(self, machine: Machine, timers: Timers, goes_on: Callable[[], bool]) -> Processor:
        if machine in self._headrooms:
            return Counted(timers, machine.width, self._headrooms[machine])
        if not machine.is_contended:
            return Uncontended(timers, machine.width)
        processor = Shared(timers, units=_units(machine), limit=machine.parallel, width=machine.width)
        if machine.load:
            processor.compete(machine.load, Random(derive_seed(self._seed, "load", machine.name)), goes_on)
        return processor


def _units(machine: Machine) -> int:
    return math.ceil(machine.scheduling.parallel or machine.units)
