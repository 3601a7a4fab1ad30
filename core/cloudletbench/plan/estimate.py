"""What an Experiment will take, told before it starts."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from cloudletbench.plan.commands import stop_time
from cloudletbench.plan.placement import place
from cloudletbench.plan.points import each_point
from cloudletbench.plan.schedule import search_point
from cloudletbench.plan.setup import Setup
from cloudletbench.records import Record
from cloudletbench.resources.population import PopulationSpec, ResolvedGroup
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.runs import Point, Run
from cloudletbench.results.summary import count_of
from cloudletbench.units import format_rate
from cloudletbench.users.lengths import last_start, longest_task_seconds, task_seconds

_SECONDS_AROUND_A_RUN = 8.0
"""For starting processes, probing links and summarising. Pulling images and scaling nodes come on top."""
_STORED_BYTES_A_FRAME = 45
_STORED_BYTES_A_RUN = 100_000


class Estimate(Record):
    """Each pair is the least and the most, which differ only for a capacity search."""

    runs: tuple[int, int]
    seconds: tuple[float, float]
    storage_bytes: tuple[int, int]
    pods: int
    """Or processes. Like the next, in the largest run."""
    bits_per_second: float
    """Towards the backends, if every wanted frame is sent, at its size in the trace."""

    def describe(self) -> str:
        runs = _span(f"{count:,}" for count in self.runs) + (" run" if self.runs[1] == 1 else " runs")
        return (
            f"{runs}, about {_span(map(_time, self.seconds))}; "
            f"up to {self.pods:,} {'pod or process' if self.pods == 1 else 'pods or processes'} and "
            f"{format_rate(float(f'{self.bits_per_second:.2g}'))}/s of bandwidth; "
            f"about {_span(map(_size, self.storage_bytes))} of storage"
        )


class DeviceEstimate(Record):
    runs: int
    domains: int
    """Over all runs. How long each takes depends on the device, which is what the runs find out."""

    def describe(self) -> str:
        return (
            f"{count_of(self.runs, 'run')} on the device, through {count_of(self.domains, 'domain')} in all"
        )


@dataclass(frozen=True)
class _Cost:
    """Of one run."""

    seconds: float
    storage_bytes: int
    pods: int
    bits_per_second: float


def estimate(setup: Setup, traces: Mapping[str, TraceInfo]) -> Estimate | DeviceEstimate:
    """It assumes that no step is rewound and no run is tried again."""
    spec, search = setup.spec, setup.spec.capacity
    if setup.population is None:
        arrivals = [traces[point.trace_set].steps for point in each_point(setup)]
        return DeviceEstimate(runs=len(arrivals) * spec.repetitions, domains=sum(arrivals) * spec.repetitions)
    if search is None:
        costs = [_cost(setup, point, traces) for point in each_point(setup)]
        least = most = [(cost, spec.repetitions) for cost in costs]
    else:
        lightest, heaviest = search_point(setup, search.min_users), search_point(setup, search.max_users)
        # One run chooses what to bet on, so even the clearest answer takes a second.
        fewest = max(spec.repetitions, 2)
        least = [(_cost(setup, lightest, traces), min(fewest, search.max_runs))]
        most = [(_cost(setup, heaviest, traces), search.max_runs)]

    def total(figure: Callable[[_Cost], float]) -> Any:
        return tuple(sum(figure(cost) * runs for cost, runs in plan) for plan in (least, most))

    return Estimate(
        runs=total(lambda _: 1),
        seconds=total(lambda cost: cost.seconds),
        storage_bytes=total(lambda cost: cost.storage_bytes),
        pods=max(cost.pods for cost, _ in most),
        bits_per_second=max(cost.bits_per_second for cost, _ in most),
    )


def _cost(setup: Setup, point: Point, traces: Mapping[str, TraceInfo]) -> _Cost:
    spec, trace, population = setup.spec, traces[point.trace_set], point.require_population()
    steady = spec.capacity is not None
    run = Run(number=1, point=point, repetition=1, seed=0, duration=spec.duration, steady=steady)
    task, end = longest_task_seconds(population, trace), stop_time(run, trace)
    arrivals = task if steady else last_start(population)
    session = population.arrival.poisson.session if population.arrival.poisson else None
    frames = sum(
        group.users
        * _frame_rate(group, trace)
        * (session or task_seconds(group, trace) if end is None else end - arrivals / 2)
        for group in population.resolved_groups()
    )
    placement = place(point, users_per_shard=spec.emulator.users_per_shard)
    backends = 0 if point.backend.endpoint else len(placement.instances)
    loads = sum(bool(p.competing_load and p.competing_load.workers) for p in point.backend.resolved_pools())
    return _Cost(
        seconds=(end or arrivals + (session or task)) + point.backend.warmup + _SECONDS_AROUND_A_RUN,
        storage_bytes=round(frames * _STORED_BYTES_A_FRAME) + _STORED_BYTES_A_RUN,
        pods=backends + loads + len(placement.shards),
        bits_per_second=_bandwidth(point, trace, is_shaped=spec.shaping != "none"),
    )


def _frame_rate(group: ResolvedGroup, trace: TraceInfo) -> float:
    """The most that one user keeps up."""
    periodic = group.sampling.periodic
    return min(trace.fps, 1 / periodic.interval) if periodic else trace.fps


def _share_present(population: PopulationSpec, group: ResolvedGroup, trace: TraceInfo) -> float:
    """Of a group's users, at once. By Little's law, for those who come and go."""
    if (poisson := population.arrival.poisson) is None:
        return 1.0
    return min(1.0, (poisson.session or task_seconds(group, trace)) / poisson.interval / population.users)


def _bandwidth(point: Point, trace: TraceInfo, *, is_shaped: bool) -> float:
    total = 0.0
    for group in point.groups:
        camera = 8 * trace.size_bytes / trace.frames * _frame_rate(group, trace)
        users = group.users * _share_present(point.require_population(), group, trace)
        states = [way for _, way in group.link.timeline("uplink")] if group.link and is_shaped else []
        offered = (
            min(users * min(camera, way.own.rate or math.inf), way.shared.rate or math.inf) for way in states
        )
        total += max(offered, default=users * camera)
    return total


def _span(ends: Iterable[str]) -> str:
    return " to ".join(dict.fromkeys(ends))


def _time(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} hours"


def _size(size: int) -> str:
    unit, factor = next((pair for pair in (("TB", 1e12), ("GB", 1e9)) if size >= pair[1]), ("MB", 1e6))
    return f"{size / factor:.1f} {unit}"
