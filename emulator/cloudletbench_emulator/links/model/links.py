"""The modelled links of some users."""

from collections.abc import Iterable

from cloudletbench.resources.link_conditions import WAYS, Traces
from cloudletbench.seeds import derive_seed
from cloudletbench_emulator.links.base import Links
from cloudletbench_emulator.links.groups import LinkedUsers
from cloudletbench_emulator.links.model.connection import Connection
from cloudletbench_emulator.links.model.events import Events
from cloudletbench_emulator.links.model.pipe import Bottleneck, Course, Pipe
from cloudletbench_emulator.timers import Timers


class ModelledLinks(Links):
    def __init__(self, groups: Iterable[LinkedUsers], traces: Traces, *, timers: Timers, seed: int) -> None:
        self._seed = seed
        self._courses: list[Course] = []
        self._bottlenecks: list[Bottleneck] = []
        self._users: dict[int, tuple[Events, Pipe, Pipe]] = {}
        for link, users in groups:
            courses = [Course(link.timeline(way), traces) for way in WAYS]
            self._courses += courses
            lookahead = min(course.least_delay for course in courses)
            shared = Events(timers, lookahead)
            bottlenecks = [
                Bottleneck(shared, course)
                if any(state.shared.is_limited for _, state in course.timeline)
                else None
                for course in courses
            ]
            self._bottlenecks += filter(None, bottlenecks)
            for user in users:
                events = shared if link.is_shared else Events(timers, lookahead)
                up, down = (
                    Pipe(events, course, bottleneck, derive_seed(seed, "probe", user, way))
                    for course, bottleneck, way in zip(courses, bottlenecks, WAYS, strict=True)
                )
                self._users[user] = events, up, down

    def model_connection(self, user: int) -> Connection | None:
        return Connection(*self._users[user]) if user in self._users else None

    def start(self, at: float) -> None:
        """Also seeds the links anew, so that a run does not depend on how long the probes took."""
        for course in self._courses:
            course.start = at
        for bottleneck in self._bottlenecks:
            bottleneck.restart()
        for user, (_, up, down) in self._users.items():
            for pipe, way in zip((up, down), WAYS, strict=True):
                pipe.restart(derive_seed(self._seed, "link", user, way))
