"""An Experiment with all its input checked against this machine and at hand, before anything is written."""

import importlib.util
import math
import os
import platform
import shutil
import socket
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from rich.console import Console

from cloudletbench.cache import default_cache
from cloudletbench.cgroup import usable_cores
from cloudletbench.cpu import cpu_model
from cloudletbench.errors import InputError
from cloudletbench.manifests import Manifests
from cloudletbench.plan.accuracy_checks import check_trace_labels
from cloudletbench.plan.commands import VisionInputs
from cloudletbench.plan.points import sweep_points
from cloudletbench.plan.provenance import choose_shaping, needs_shaping, new_provenance, versions
from cloudletbench.plan.reach import ONLY_ON_A_CLUSTER
from cloudletbench.plan.secrets import local_secrets
from cloudletbench.plan.setup import Setup
from cloudletbench.plan.user_checks import check_users
from cloudletbench.resources.backend import Backend, Pool
from cloudletbench.results.attempt import Node, Provenance
from cloudletbench.results.runs import Point
from cloudletbench_cli.inputs import materialise, with_link_traces
from cloudletbench_cli.local.backends import cores_of
from cloudletbench_emulator.links.namespace import netem_obstacle


@dataclass(frozen=True)
class Study:
    setup: Setup
    provenance: Provenance
    """As if it began here and now."""
    folder: Path
    """Where the backend's command starts, and the user's own modules are."""
    trace_paths: dict[str, Path]
    link_traces: dict[str, bytes] = field(repr=False)
    secrets: dict[str, str] = field(repr=False)
    """The emulators' environment."""


def prepare(setup: Setup, manifests: Manifests, *, folder: Path | None, console: Console) -> Study:
    """For a setup that has been checked. `folder` is by default that of the Experiment's manifest."""
    folder = folder or manifests.working_folder(setup.experiment)
    setup, link_traces = with_link_traces(setup, manifests)
    points = sweep_points(setup)
    check_machine(points, folder=folder)
    secrets = local_secrets((point.backend for point in points), manifests)
    shaping = choose_shaping(setup, _netem_obstacle(setup))
    with console.status("Preparing the trace"):
        stored = {name: materialise(t.spec, cache=default_cache()) for name, t in setup.trace_sets.items()}
    traces = {name: info for name, (_, info) in stored.items()}
    check_users(points, traces, folder)
    check_trace_labels(setup, traces)
    provenance = new_provenance(
        setup,
        "local",
        traces,
        shaping,
        notes=[*manifests.notes, *ignored_settings(points)],
        manifest_folder=str(folder),
        versions=versions(vision=any(backend.app == "vision" for backend in _backends(points))),
        nodes=[describe_machine()],
    )
    paths = {name: path for name, (path, _) in stored.items()}
    return Study(setup, provenance, folder, paths, link_traces, secrets)


def _backends(points: Sequence[Point]) -> list[Backend]:
    return [backend for point in points for backend in point.backend.by_pool().values()]


def _netem_obstacle(setup: Setup) -> str | None:
    if not needs_shaping(setup) or setup.spec.shaping == "model":
        return None
    if any(backend.endpoint for backend in _backends(sweep_points(setup))):
        return "backend.endpoint lies outside the network namespace in which a local run applies netem"
    return netem_obstacle()


def describe_machine() -> Node:
    return Node(
        name=socket.gethostname(),
        os=platform.platform(terse=True),
        architecture=platform.machine(),
        kernel=platform.release(),
        cpu_model=cpu_model(),
        cores=usable_cores(),
        memory_bytes=psutil.virtual_memory().total,
    )


def check_machine(points: Sequence[Point], *, folder: Path) -> None:
    if any(backend.app == "vision" for backend in _backends(points)) and (
        library := missing_vision_library()
    ):
        raise InputError(f"app: vision needs {library}; run pip install 'cloudletbench[vision]'")
    for backend in _backends(points):
        if command := backend.command:
            program = str(folder / command[0]) if os.sep in command[0] else command[0]
            if shutil.which(program) is None:
                raise InputError(f"backend.command: there is no program {program}")
        for pool in backend.resolved_pools():
            if sys.platform == "linux" and (missing := cores_of(pool) - os.sched_getaffinity(0)):
                usable = ",".join(map(str, sorted(os.sched_getaffinity(0))))
                raise InputError(f"cpuSet names core {min(missing)}, but the usable cores are {usable}")


def ignored_settings(points: Sequence[Point]) -> list[str]:
    """As notes for the user and for provenance."""
    ignored: set[str] = set()
    for point in points:
        groups = () if point.on_device else point.groups
        for part in (*point.backend.resolved_pools(), *groups):
            ignored.update(name for name in part.resolved() if name in ONLY_ON_A_CLUSTER)
        if any(backend.vision and backend.vision.image for backend in _backends([point])):
            ignored.add("vision.image")
        for pool in point.backend.resolved_pools():
            if pool.resources:
                ignored.update(f"resources.requests.{name}" for name in pool.resources.requests or ())
                ignored.update(f"resources.limits.{n}" for n in pool.resources.limits or () if n != "cpu")
    return [f"Ignored in a local run: {', '.join(sorted(ignored))}."] if ignored else []


def missing_vision_library() -> str | None:
    libraries = ("torch", "safetensors", "tensorboard")
    return next((library for library in libraries if importlib.util.find_spec(library) is None), None)


def local_inputs(pool: Pool, *, results: Path, trace: Path) -> VisionInputs:
    """Start the process in the manifest's folder, where the user's own methods and models are."""
    limit = pool.resources.cpu_limit if pool.resources else None
    threads = math.ceil(limit) if limit else None
    return VisionInputs(results=str(results), trace=str(trace.absolute()), threads=threads)
