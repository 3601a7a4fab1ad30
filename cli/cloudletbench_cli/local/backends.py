"""A run's backend instances and competing load, as processes."""

import contextlib
import itertools
import math
import os
import random
import socket
import sys
from collections.abc import Callable
from pathlib import Path

from cloudletbench.cgroup import usable_cores
from cloudletbench.errors import RunError
from cloudletbench.plan.commands import (
    VISION_MODULE,
    backend_arguments,
    load_arguments,
    server_arguments,
    tap_arguments,
)
from cloudletbench.resources.backend import Backend, Pool
from cloudletbench.resources.quantities import parse_cpu_set
from cloudletbench.results.attempt import Instance, RunningInstance
from cloudletbench.results.runs import Point
from cloudletbench_cli.local.metrics import LocalMetrics
from cloudletbench_cli.local.processes import Child, Launcher, python_module
from cloudletbench_cli.local.supervisor import LOOPBACK

VisionArguments = Callable[[Instance, Pool], list[str]]
"""Those of an instance of the vision application, but for the server's."""
_PORTS = range(10_000, 30_000)
"""Below the ephemeral ports of Linux and macOS, and Kubernetes' node ports."""


def cores_of(pool: Pool) -> set[int]:
    return parse_cpu_set(pool.cpu_set) if pool.cpu_set else set()


def cores_left_by(point: Point) -> set[int]:
    """Where emulators stay out of the backends' way. Empty for no restriction."""
    taken = set().union(*map(cores_of, point.backend.resolved_pools()))
    return os.sched_getaffinity(0) - taken if taken and sys.platform == "linux" else set()


def free_ports(count: int) -> list[int]:
    """Not from the kernel, which could give one to any other socket before the backend has started."""
    free: list[int] = []
    for port in random.sample(_PORTS, len(_PORTS)):
        if len(free) == count:
            break
        with contextlib.suppress(OSError), socket.create_server((LOOPBACK, port)):
            free.append(port)
    if len(free) < count:
        raise RunError(f"the backends need {count:,} free ports from {_PORTS[0]} to {_PORTS[-1]}")
    return free


def _streams(backend: Backend) -> int:
    return 2 if backend.effective_protocol.legacy_gabriel else 1


def _ports_needed(backend: Backend) -> int:
    return (
        0 if backend.endpoint else _streams(backend) * (2 if backend.tap else 1) + backend.takes_metrics_port
    )


class LocalBackends:
    def __init__(self, launcher: Launcher, metrics: LocalMetrics, *, folder: Path) -> None:
        """Commands start in `folder`."""
        self._launcher, self._metrics, self._folder = launcher, metrics, folder
        self._started_for: object = None
        self.loads: list[Child] = []
        self.taps: list[Child] = []
        self.children: dict[str, Child] = {}
        self.instances: list[RunningInstance] = []

    def provide(self, point: Point, instances: list[Instance], vision: VisionArguments | None = None) -> None:
        """Starts them, unless those that run may be kept."""
        wanted = point.backend, instances
        all_alive = not any(child.has_ended for child in self.processes)
        if point.backend.restart == "onChange" and self._started_for == wanted and all_alive:
            return
        self.stop()
        pools, backends = (
            {pool.name: pool for pool in point.backend.resolved_pools()},
            point.backend.by_pool(),
        )
        free = iter(free_ports(sum(_ports_needed(backends[instance.pool]) for instance in instances)))
        for instance in instances:
            backend = backends[instance.pool]
            if backend.endpoint:
                self.instances.append(RunningInstance(**dict(instance), url=backend.endpoint))
                continue
            reached = own = list(itertools.islice(free, _streams(backend)))
            if backend.tap:
                reached = list(itertools.islice(free, _streams(backend)))
                module, *arguments = tap_arguments(backend, host=LOOPBACK, ports=reached, to=own)
                name, command = f"tap-{instance.name}", python_module(module, arguments)
                tap = self._launcher.start(name, command, cores=cores_left_by(point), port=reached[0])
                self.taps.append(tap)
            url = backend.effective_protocol.url(LOOPBACK, *reached)
            ports = dict(zip(("PORT", "RESULTS_PORT"), own, strict=False))
            if backend.takes_metrics_port:
                ports["METRICS_PORT"] = next(free)
            self._start(backend, instance, pools[instance.pool], ports, url, vision)
        for pool in pools.values():
            if pool.competing_load and pool.competing_load.workers:
                command = python_module("cloudletbench_backends", load_arguments(pool.competing_load))
                self.loads.append(self._launcher.start(f"load-{pool.name}", command, cores=cores_of(pool)))
        self._started_for = wanted

    def retire(self) -> None:
        """The next run gets new ones, whatever `restart` says."""
        self._started_for = None

    def stop(self) -> None:
        self._launcher.end(self.processes)
        self._metrics.forget("backend")
        self.children, self.taps, self.loads, self.instances, self._started_for = {}, [], [], [], None

    @property
    def processes(self) -> list[Child]:
        return [*self.children.values(), *self.taps, *self.loads]

    def _start(
        self,
        backend: Backend,
        instance: Instance,
        pool: Pool,
        ports: dict[str, int],
        url: str,
        vision: VisionArguments | None,
    ) -> None:
        port, environment = ports["PORT"], {variable: str(number) for variable, number in ports.items()}
        name = f"backend-{instance.name}"
        limit = pool.resources.cpu_limit if pool.resources else None
        cores = min(len(cores_of(pool)) or usable_cores(), limit or math.inf)
        if backend.command:
            command = backend.command
            for variable, value in environment.items():
                command = [argument.replace(f"$({variable})", value) for argument in command]
        else:
            server = server_arguments(LOOPBACK, port) + self._metrics.options_for(
                name, role="backend", pool=pool.name
            )
            if vision and backend.app == "vision":
                command = python_module(VISION_MODULE, vision(instance, pool) + server)
            else:
                server += ["--workers", str(math.ceil(cores))]  # A pod would find its limit in its cgroup.
                command = python_module("cloudletbench_backends", backend_arguments(backend, server))
        self.children[instance.name] = self._launcher.start(
            name,
            command,
            cwd=self._folder if backend.command or backend.app == "vision" else None,
            environment=environment,
            cores=cores_of(pool),
            cpu_limit=limit,
            port=port,
            any_loopback=bool(backend.tap),
        )
        self.instances.append(
            RunningInstance(
                name=instance.name,
                pool=pool.name,
                url=url,
                node=socket.gethostname(),
                cores=cores,
                node_cores=usable_cores(),
                own_port=port if backend.metrics else None,
                metrics_port=ports.get("METRICS_PORT"),
            )
        )
