"""Modelled links, and the TCP connections over them."""

from collections.abc import Iterable

from cloudletbench.resources.link_conditions import WAYS, Traces
from cloudletbench.seeds import derive_seed
from cloudletbench_emulator.links.base import LinkedUsers, Links, by_bottleneck
from cloudletbench_emulator.links.model.endpoint import Connection, Pool
from cloudletbench_emulator.links.model.events import Events
from cloudletbench_emulator.links.model.pipe import Bottleneck, Pipe, Timeline
from cloudletbench_emulator.timers import Timers


class ModelledLinks(Links):
    def __init__(self, groups: Iterable[LinkedUsers], traces: Traces, *, timers: Timers, seed: int) -> None:
        self._seed = seed
        self._pool = Pool()
        self._timelines: list[Timeline] = []
        self._bottlenecks: list[Bottleneck] = []
        self._users: dict[int, tuple[Events, Pipe, Pipe]] = {}
        for sharing in by_bottleneck(groups):
            self._add(sharing, traces, timers)

    def _add(self, sharing: list[LinkedUsers], traces: Traces, timers: Timers) -> None:
        of_groups = [[Timeline(link.timeline(way), traces) for way in WAYS] for link, _ in sharing]
        for of_way in zip(*of_groups, strict=True):
            self._timelines += of_way
            # Packets must all reach the bottleneck equally far ahead of their true times.
            least = min(timeline.least_delay for timeline in of_way)
            for timeline in of_way:
                timeline.least_delay = least
        lookahead = min(timeline.least_delay for timeline in of_groups[0])
        shared = Events(timers, lookahead, is_shared=True)
        bottlenecks = [
            Bottleneck(shared, timeline)
            if any(state.shared.is_limited for _, state in timeline.states)
            else None
            for timeline in of_groups[0]
        ]
        self._bottlenecks += filter(None, bottlenecks)
        for (link, users), timelines in zip(sharing, of_groups, strict=True):
            for user in users:
                events = shared if link.is_shared else Events(timers, lookahead, is_shared=False)
                up, down = (
                    Pipe(events, timeline, bottleneck, derive_seed(self._seed, "probe", user, way))
                    for timeline, bottleneck, way in zip(timelines, bottlenecks, WAYS, strict=True)
                )
                self._users[user] = events, up, down

    def model_connection(self, user: int) -> Connection | None:
        return Connection(*self._users[user], self._pool) if user in self._users else None

    def start(self, at: float) -> None:
        """Also seeds the links anew, so that a run does not depend on how long the probes took."""
        for timeline in self._timelines:
            timeline.start = at
        for bottleneck in self._bottlenecks:
            bottleneck.restart()
        for user, (_, up, down) in self._users.items():
            for pipe, way in zip((up, down), WAYS, strict=True):
                pipe.restart(derive_seed(self._seed, "link", user, way))
