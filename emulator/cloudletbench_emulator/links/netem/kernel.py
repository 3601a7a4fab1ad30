"""Puts a plan's queues into the kernel, changes them as the run goes on, and takes them out again."""

import contextlib
import json
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Self

from cloudletbench.errors import RunError
from cloudletbench.resources.link_conditions import WAYS, Traces
from cloudletbench.results.shard import QueueCounters
from cloudletbench_emulator.links.base import LinkedUsers
from cloudletbench_emulator.links.netem.commands import NetemPlan
from cloudletbench_emulator.links.netem.devices import Devices
from cloudletbench_emulator.links.netem.tools import (
    Refused,
    TcSession,
    Tools,
    require_kernel_support,
    require_own_namespace,
)


class Netem:
    def __init__(
        self,
        groups: Sequence[LinkedUsers],
        traces: Traces,
        backends: Collection[tuple[str, int]],
        connections: int = 1,
    ) -> None:
        """`backends` are hosts and ports, and `connections` how many a user may have open at once.

        Raises RunError in a namespace that is not ours.
        """
        require_own_namespace()
        self._tools = Tools()
        ports = {port for _, port in backends}
        self.plan = NetemPlan(groups, traces, ports, connections)
        hosts = {host for host, _ in backends}
        self.interfaces = sorted({name for host in hosts for name in self._interfaces_to(host)})
        self._devices = Devices(self.interfaces, ports, self.plan.blocks, self.plan.has_htb)

    def install(self) -> None:
        self.remove()
        try:
            self._tools.ip(*self._devices.ip_installation())
            self._tools.tc(*self.plan.installation(), *self._devices.tc_installation())
        except Refused:
            self.remove()
            require_kernel_support(self._tools)  # It says more than tc does, if that is the cause.
            raise

    def remove(self) -> None:
        """Whatever part of it exists, also from a shaper that was killed."""
        for program, lines in (("tc", self._devices.tc_removal()), ("ip", self._devices.ip_removal())):
            with contextlib.suppress(Refused):
                self._tools.run(f"{program} -force -batch -", batch=lines)

    def counters(self) -> list[QueueCounters]:
        """What left each user's last queue, and what any of theirs dropped."""
        counters = []
        for way in WAYS:
            queues = defaultdict(list)
            for device in self._devices.names(way):
                for queue in json.loads(self._tools.run(f"tc -json -stats qdisc show dev {device}")):
                    queues[queue["handle"]].append(queue)
            for user in self.plan.source_ports:
                own = queues[f"{self.plan.handle(user)}:"]
                counters.append(
                    QueueCounters(
                        user=user,
                        way=way,
                        sent_packets=own[-1]["packets"],
                        sent_bytes=own[-1]["bytes"],
                        dropped_packets=sum(queue["drops"] for queue in own),
                    )
                )
        return counters

    def _interfaces_to(self, host: str) -> set[str]:
        try:
            addresses = {found[4][0] for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)}
        except OSError as error:
            raise RunError(f"cannot find the backend {host}: {error.strerror}") from error
        interfaces = set()
        for address in addresses:
            with contextlib.suppress(Refused):  # A name may have addresses of a family that has no route.
                interfaces.add(json.loads(self._tools.run(f"ip -json route get {address}"))[0]["dev"])
        if not interfaces:
            raise RunError(f"no route leads from the shaped network to the backend {host}")
        return interfaces


class SchedulePlayer:
    """Plays schedules and traces into the kernel, in a thread that nothing else can hold up."""

    def __init__(self, plan: NetemPlan) -> None:
        self._plan = plan
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._failure: RunError | None = None
        self.changes = 0
        self.worst_lateness: float | None = None

    def __enter__(self) -> Self:
        self._session = TcSession(self._plan.receipt)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()
        self._session.close()

    def start(self, at: float) -> None:
        """`at` is the run's start by `time.monotonic`."""
        self._thread = threading.Thread(target=self._follow, args=(at,), daemon=True)
        self._thread.start()

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def _follow(self, start: float) -> None:
        try:
            for at, lines in self._plan.changes():
                # A trace's first rate is set ahead, or the first frames would race it and pass unshaped.
                if self._stop.wait(start + at - time.monotonic() if at else 0):
                    return
                if lines:
                    self._session.apply(lines)
                    self.changes += 1
                    self.worst_lateness = max(self.worst_lateness or 0.0, time.monotonic() - start - at)
        except RunError as failure:
            self._failure = failure
