"""Counts what competes with the backends for this machine's cores."""

import contextlib
import ipaddress
import os
import socket
import time
from collections.abc import Iterable, Sequence

import psutil

from cloudletbench import cgroup
from cloudletbench.cpu import ThreadTimes, thread_times
from cloudletbench.results.resource_use import Measure
from cloudletbench.wire.address import Address
from cloudletbench_cli.local import keeper
from cloudletbench_cli.local.ports import listening_addresses
from cloudletbench_cli.local.processes import Child


class Family:
    """Processes with all their descendants. The counts start at the first look, and never fall."""

    def __init__(self, roots: Iterable[int], cores: frozenset[int] = frozenset()) -> None:
        self._roots = list(roots)
        self.cores = cores
        self.cpu_seconds = 0.0
        self.wait_seconds: float | None = None
        self._total: float | None = None
        self._threads: dict[int, ThreadTimes] = {}
        self._seen = ThreadTimes(0.0, 0.0)

    @classmethod
    def of(cls, child: Child) -> "Family":
        return cls([child.process.pid], child.cores)

    def look(self, *, with_waits: bool) -> None:
        members: set[psutil.Process] = set()
        for pid in self._roots:
            with contextlib.suppress(psutil.Error):
                members |= {psutil.Process(pid), *keeper.descendants(pid)}
        total, is_first = keeper.cpu_seconds(list(members)), self._total is None
        self.cpu_seconds += 0.0 if self._total is None else max(0.0, total - self._total)
        self._total = total
        if with_waits:
            threads = {id: times for member in members for id, times in thread_times(member.pid).items()}
            if threads and not is_first:
                self._count_waits(threads)
            self.wait_seconds = self.wait_seconds or (0.0 if threads else None)
            self._threads = threads

    def _count_waits(self, threads: dict[int, ThreadTimes]) -> None:
        running, waiting = self._seen
        for id, now in threads.items():
            before = self._threads.get(id, ThreadTimes(0.0, 0.0))
            running += max(0.0, now.running - before.running)
            waiting += max(0.0, now.waiting - before.waiting)
        self._seen = ThreadTimes(running, waiting)
        # Threads that came and went between two looks are taken to have waited as the others did.
        scale = max(1.0, self.cpu_seconds / running) if running > 0.02 else 1.0
        self.wait_seconds = max(self.wait_seconds or 0.0, waiting * scale)


class Cores:
    """Those that an instance may use."""

    def __init__(self, chosen: frozenset[int]) -> None:
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
        self._numbers = chosen or frozenset(allowed)
        # In a container with a CPU limit, the limit is the machine.
        limit = cgroup.cpu_limit()
        self._limit = limit if limit and limit < len(self._numbers) and not chosen else None
        self._first: tuple[float, float] | None = None
        self._counts: dict[Measure, float] = {"foreignCpuSeconds": 0.0, "idleCpuSeconds": 0.0}

    def look(self, own: Sequence[Family]) -> dict[Measure, float]:
        busy, idle = self._busy_and_idle()
        sharing = (family for family in own if not family.cores or family.cores & self._numbers)
        foreign = busy - sum(family.cpu_seconds for family in sharing) - time.process_time()
        self._first = self._first or (foreign, idle)
        for measure, now, first in zip(self._counts, (foreign, idle), self._first, strict=True):
            self._counts[measure] = max(self._counts[measure], now - first)
        return dict(self._counts)

    def _busy_and_idle(self) -> tuple[float, float]:
        if self._limit and (used := cgroup.used_seconds()) is not None:
            return used, self._limit * time.monotonic() - used
        cores = [times for number, times in enumerate(psutil.cpu_times(True)) if number in self._numbers]
        # Interrupts are left out, since most are the run's own traffic.
        busy = sum(times.user + times.nice + times.system for times in cores)
        return busy, sum(times.idle + getattr(times, "iowait", 0.0) for times in cores)


class Contention:
    def __init__(self, backends: dict[str, Child], helpers: Iterable[Child]) -> None:
        """`helpers` are the Experiment's other processes."""
        self._instances = {name: Family.of(child) for name, child in backends.items()}
        self._helpers = [Family.of(child) for child in helpers]
        self._endpoints: set[str] = set()
        """Those on this machine."""
        self._cores = {family.cores: Cores(family.cores) for family in self._instances.values()}

    def add_endpoint(self, instance: str, address: Address) -> None:
        """What listens there is not foreign. Where that cannot be found, nothing is counted."""
        listeners = []
        if _is_this_machine(address.host):
            port = address.ports[0]
            listeners = [each.pid for each in psutil.process_iter() if listening_addresses([each], port)]
            # One that started this command has the emulators among its descendants.
            ancestors = {os.getpid(), *(each.pid for each in psutil.Process().parents())}
            if not listeners or ancestors.intersection(listeners):
                return
        self._instances[instance] = family = Family(listeners)
        if listeners:
            self._endpoints.add(instance)
        self._cores[family.cores] = Cores(family.cores)

    def look(self) -> dict[str, dict[Measure, float]]:
        """By instance."""
        for family in self._helpers:
            family.look(with_waits=False)
        for family in self._instances.values():
            family.look(with_waits=True)
        own = [*self._helpers, *self._instances.values()]
        of_cores = {chosen: cores.look(own) for chosen, cores in self._cores.items()}
        counts = {name: dict(of_cores[family.cores]) for name, family in self._instances.items()}
        for name, family in self._instances.items():
            if family.wait_seconds is not None:
                counts[name]["cpuWaitSeconds"] = family.wait_seconds
            if name in self._endpoints:
                counts[name]["listenerCpuSeconds"] = family.cpu_seconds
        return counts


def _is_this_machine(host: str) -> bool:
    own = {each.address for addresses in psutil.net_if_addrs().values() for each in addresses}
    try:
        found = [str(info[4][0]) for info in socket.getaddrinfo(host, None)]
    except OSError:
        return False
    return any(each in own or ipaddress.ip_address(each).is_loopback for each in found)
