"""What is sent, and how long the modelled link says that it takes."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from cloudletbench.links.trace_files import TraceFile
from cloudletbench.resources.link import Link
from cloudletbench.resources.link_conditions import Traces
from cloudletbench_emulator.links.base import LinkedUsers, ModelledConnection
from cloudletbench_emulator.links.model.connection import ModelledLinks
from cloudletbench_emulator.timers import VirtualTimers


@dataclass(frozen=True)
class Workload:
    """Each user opens a connection, and sends a frame whenever fewer than `in_flight` are unanswered."""

    link: dict[str, Any]
    frame_bytes: int = 30_000
    reply_bytes: int = 200
    in_flight: int = 1
    interval: float = 0.0
    """The least time between a user's frames."""
    users: int = 1
    frames: int = 20
    """For each user."""
    spread: float = 0.0
    """Users begin evenly over this many seconds."""
    traces: dict[str, str] = field(default_factory=dict)
    """The text of the link's traces, by digest."""

    def begin_of(self, user: int) -> float:
        return self.spread * user / self.users

    def parsed_traces(self) -> Traces:
        sources = Link.parse(self.link).traces()
        return {each: TraceFile(self.traces[each.file].encode(), each.file).read(each) for each in sources}


Exchanges = list[list[tuple[float, float]]]
"""For each user and frame: seconds from the start to its sending, and its round trip."""


def round_trips(exchanges: Exchanges) -> list[float]:
    return [round_trip for user in exchanges for _, round_trip in user]


class _ModelledUser:
    def __init__(self, workload: Workload, timers: VirtualTimers, connection: ModelledConnection) -> None:
        self._workload, self._timers, self._connection = workload, timers, connection
        self._unanswered: deque[float] = deque()
        self._may_send_at = 0.0
        self.exchanges: list[tuple[float, float]] = []

    def send(self, now: float) -> None:
        workload = self._workload
        while (
            len(self._unanswered) < workload.in_flight
            and len(self.exchanges) + len(self._unanswered) < workload.frames
        ):
            if now < self._may_send_at:
                self._timers.call_at(self._may_send_at, self.send)
                return
            self._may_send_at = now + workload.interval
            self._unanswered.append(now)
            self._connection.send_up(workload.frame_bytes, now, self._reply)

    def _reply(self, now: float) -> None:
        self._connection.send_down(self._workload.reply_bytes, now, self._answered)

    def _answered(self, now: float) -> None:
        sent = self._unanswered.popleft()
        self.exchanges.append((sent, now - sent))
        self.send(now)


def over_model(workload: Workload, seed: int = 1) -> Exchanges:
    timers = VirtualTimers()
    group = LinkedUsers(Link.parse(workload.link), range(workload.users))
    links = ModelledLinks([group], workload.parsed_traces(), timers=timers, seed=seed)
    links.start(0.0)
    users = []
    for number in group.users:
        connection = links.model_connection(number)
        assert connection
        users.append(_ModelledUser(workload, timers, connection))
        timers.call_at(workload.begin_of(number), users[-1].send)
    timers.run()
    return [user.exchanges for user in users]
