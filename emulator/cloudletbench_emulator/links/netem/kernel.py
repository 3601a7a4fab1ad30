"""Puts a plan's queues into the kernel, and takes them out again."""

import contextlib
import json
import socket
from collections import defaultdict
from collections.abc import Collection, Sequence

from cloudletbench.errors import RunError
from cloudletbench.resources.link_conditions import WAYS, Traces
from cloudletbench.results.shard import QueueCounters
from cloudletbench_emulator.links.groups import LinkedUsers
from cloudletbench_emulator.links.netem.commands import NetemPlan
from cloudletbench_emulator.links.netem.devices import Devices
from cloudletbench_emulator.links.netem.guard import require_kernel_support, require_own_namespace
from cloudletbench_emulator.links.netem.tools import Refused, Tools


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
