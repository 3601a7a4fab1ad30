"""Samples what the backends' processes use during an attempt, and what competes with them for the cores."""

import contextlib
import ipaddress
import os
import socket
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import psutil

from cloudletbench import cgroup
from cloudletbench.cgroup import usable_cores
from cloudletbench.cpu import ThreadTimes, thread_times
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.samples import Measure, Reading, readings_to_parquet
from cloudletbench.wire.address import Address
from cloudletbench_cli.local import supervisor
from cloudletbench_cli.local.gpus import Gpus
from cloudletbench_cli.local.metrics import LocalMetrics
from cloudletbench_cli.local.observed import ObservedProcess, listeners, runs_this_command
from cloudletbench_cli.local.processes import Child


class ProcessTree:
    """Processes with all their descendants. The counts start at the first sample, and never fall."""

    def __init__(self, roots: Iterable[int], cores: frozenset[int] = frozenset()) -> None:
        self._roots = list(roots)
        self.first_roots = frozenset(self._roots)
        self.cores = cores
        self.pids: set[int] = set()
        self._members: set[psutil.Process] = set()
        self.cpu_seconds = 0.0
        self.wait_seconds: float | None = None
        self._total: float | None = None
        self._threads: dict[int, ThreadTimes] = {}
        self._seen = ThreadTimes(0.0, 0.0)

    def replace_roots(self, roots: list[int]) -> None:
        """What new ones used before they were found does not belong to the time since the last sample."""
        if roots != self._roots:
            self._roots, self._total = roots, None

    def sample(self, *, with_waits: bool) -> None:
        members: set[psutil.Process] = set()
        for pid in self._roots:
            with contextlib.suppress(psutil.Error):
                members |= {psutil.Process(pid), *supervisor.descendants(pid)}
        self.pids, self._members = {member.pid for member in members}, members
        total, is_first = supervisor.cpu_seconds(list(members)), self._total is None
        self.cpu_seconds += 0.0 if self._total is None else max(0.0, total - self._total)
        self._total = total
        if with_waits:
            threads = {id: times for member in members for id, times in thread_times(member.pid).items()}
            if threads and not is_first:
                self._count_waits(threads)
            self.wait_seconds = self.wait_seconds or (0.0 if threads else None)
            self._threads = threads

    def memory_bytes(self) -> int:
        """Of those that are left since the latest sample."""
        total = 0
        for member in self._members:
            with contextlib.suppress(psutil.Error):
                total += member.memory_info().rss
        return total

    def _count_waits(self, threads: dict[int, ThreadTimes]) -> None:
        running, waiting = self._seen
        for id, now in threads.items():
            before = self._threads.get(id, ThreadTimes(0.0, 0.0))
            running += max(0.0, now.running - before.running)
            waiting += max(0.0, now.waiting - before.waiting)
        self._seen = ThreadTimes(running, waiting)
        # Threads that came and went between two samples are taken to have waited as the others did.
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

    def sample(self, own: Sequence[ProcessTree]) -> dict[Measure, float]:
        busy, idle = self._busy_and_idle()
        sharing = (tree for tree in own if not tree.cores or tree.cores & self._numbers)
        # Only this thread is the runner. The others may be a notebook's, which compete like any program.
        foreign = busy - sum(tree.cpu_seconds for tree in sharing) - time.thread_time()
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
        self.backends = backends
        self._instances = {name: ProcessTree([c.process.pid], c.cores) for name, c in backends.items()}
        self._helpers = [ProcessTree([child.process.pid], child.cores) for child in helpers]
        self._endpoints: set[str] = set()
        """Those on this machine."""
        self._observed: dict[str, ObservedProcess] = {}
        self._cores = {tree.cores: Cores(tree.cores) for tree in self._instances.values()}

    def add_endpoint(self, instance: str, address: Address) -> None:
        """What listens there is not foreign. Where that cannot be found, nothing is counted."""
        found = []
        if _is_this_machine(address.host):
            found = listeners(address.ports[0])
            if not found or runs_this_command(found):
                return
            self._endpoints.add(instance)
        self._add(instance, ProcessTree(each.pid for each in found))

    def add_observed(self, instance: str, process: ObservedProcess) -> None:
        self._observed[instance] = process
        self._add(instance, ProcessTree(process.pids, process.cores))

    def _add(self, instance: str, tree: ProcessTree) -> None:
        self._instances[instance] = tree
        self._cores[tree.cores] = Cores(tree.cores)

    def cores_of(self, instance: str) -> frozenset[int]:
        return self._instances[instance].cores

    @property
    def pids(self) -> dict[str, set[int]]:
        """By instance, at the latest sample."""
        return {name: tree.pids for name, tree in self._instances.items()}

    def sample(self) -> dict[str, dict[Measure, float]]:
        """By instance."""
        for tree in self._helpers:
            tree.sample(with_waits=False)
        for name, process in self._observed.items():
            process.follow()
            self._instances[name].replace_roots(process.pids)
        for tree in self._instances.values():
            tree.sample(with_waits=True)
        # Two pools may be served by one process, whose time must be taken off the machine's only once.
        own = [
            *self._helpers,
            *{tree.first_roots or name: tree for name, tree in self._instances.items()}.values(),
        ]
        of_cores = {chosen: cores.sample(own) for chosen, cores in self._cores.items()}
        counts = {name: dict(of_cores[tree.cores]) for name, tree in self._instances.items()}
        for name, tree in self._instances.items():
            if tree.wait_seconds is not None:
                counts[name]["cpuWaitSeconds"] = tree.wait_seconds
            if name in self._endpoints:
                counts[name]["listenerCpuSeconds"] = tree.cpu_seconds
            if observed := self._observed.get(name):
                counts[name] |= {"cpuSeconds": tree.cpu_seconds, "memoryBytes": tree.memory_bytes()}
                counts[name] |= observed.readings()
        return counts


def _is_this_machine(host: str) -> bool:
    own = {each.address for addresses in psutil.net_if_addrs().values() for each in addresses}
    try:
        found = [str(info[4][0]) for info in socket.getaddrinfo(host, None)]
    except OSError:
        return False
    return any(each in own or ipaddress.ip_address(each).is_loopback for each in found)


_INTERVAL_SECONDS = 0.5
_CHUNK_SECONDS = 60.0


@dataclass
class ResourceSampler:
    files: ResultFiles
    paths: AttemptPaths
    contention: Contention
    start: float
    metrics: LocalMetrics
    gpus: Gpus = field(default_factory=Gpus)
    _cores: float = field(default_factory=usable_cores)
    _readings: list[Reading] = field(default_factory=list)
    _due: float = 0.0
    _chunks: int = 0

    def sample_if_due(self) -> None:
        if (now := self.files.time() - self.start) < self._due:
            return
        self._sample()
        # Many instances take long to sample, and sampling must not become load itself.
        self._due = now + max(_INTERVAL_SECONDS, 20 * (self.files.time() - self.start - now))
        if self._readings and now - self._readings[0].time >= _CHUNK_SECONDS:
            self._flush()

    def finish(self) -> None:
        self._sample()
        self.metrics.note_use({})
        self._flush()

    def _sample(self) -> None:
        counts, now = self.contention.sample(), self.files.time() - self.start
        on_gpus = self.gpus.sample(self.contention.pids)
        latest: dict[str, dict[str, float]] = {}
        for instance, use in counts.items():
            use |= on_gpus.get(instance, {})
            if backend := self.contention.backends.get(instance):
                use |= backend.resource_use()
                now = self.files.time() - self.start
            self._readings += [Reading(now, instance, measure, value) for measure, value in use.items()]
            pinned = self.contention.cores_of(instance)
            latest[instance] = dict([*use.items(), ("hostCores", len(pinned) or self._cores)])
        self.metrics.note_use(latest)

    def _flush(self) -> None:
        if self._readings:
            self.files.put(self.paths.resources(self._chunks), readings_to_parquet(self._readings))
            self._readings, self._chunks = [], self._chunks + 1
