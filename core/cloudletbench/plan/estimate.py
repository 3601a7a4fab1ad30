"""What an Experiment will take, told before it starts."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from cloudletbench.plan.applications import split_run
from cloudletbench.plan.capacity import GROWTH
from cloudletbench.plan.emulator_cpu import frame_rate
from cloudletbench.plan.options import Choice, Settings, may_shorten, search_point
from cloudletbench.plan.placement import count_instances, count_shards
from cloudletbench.plan.points import each_point, sweep_settings
from cloudletbench.plan.reference import reference_point, wanted_references
from cloudletbench.plan.schedule import run_of
from cloudletbench.plan.setup import Setup
from cloudletbench.plan.windows import start_spread, stop_time
from cloudletbench.records import Record
from cloudletbench.resources.population import PopulationSpec, ResolvedGroup
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.runs import Point, RunLength
from cloudletbench.text.display import count_of
from cloudletbench.units import format_rate
from cloudletbench.users.lengths import last_start, longest_task_seconds, task_seconds

_SECONDS_AROUND_A_RUN = 3.0
"""For starting processes, probing links and summarising. Pulling images and scaling nodes come on top."""
_STORED_BYTES_A_FRAME = 45
_STORED_BYTES_A_RUN = 100_000
_RUNS_TO_NARROW = 2
_RUNS_AT_THE_EDGE = 8
"""That a search takes to support a sharp edge, once it has bracketed it."""


class Estimate(Record):
    """Each pair is the least and the most, which differ only for a capacity search."""

    runs: tuple[int, int]
    seconds: tuple[float, float]
    likely_runs: int
    """Like the next, where a few users more turn good service into bad. A gradual edge takes the most."""
    likely_seconds: float
    storage_bytes: tuple[int, int]
    pods: int
    """Or processes. Like the next, in the largest run."""
    bits_per_second: float
    """Towards the backends, if every wanted frame is sent, at its size in the trace."""

    def describe_runs(self) -> str:
        most = count_of(self.runs[1], "run")
        if self.runs[0] == self.runs[1]:
            return most
        return f"about {self.likely_runs:,} and at most {most}" if self._may_take_longer else f"up to {most}"

    def describe_time(self) -> str:
        likely = format_time(self.likely_seconds)
        if not self._may_take_longer:
            return f"{self.describe_runs()}, about {likely}"
        most = f"{count_of(self.runs[1], 'run')} and {format_time(self.seconds[1])}"
        return f"about {count_of(self.likely_runs, 'run')} and {likely}, at most {most}"

    def describe(self) -> str:
        time = self.describe_time()
        return (
            f"{time[0].upper()}{time[1:]}; "
            f"up to {self.pods:,} {'pod or process' if self.pods == 1 else 'pods or processes'} and "
            f"{format_rate(float(f'{self.bits_per_second:.2g}'))}/s of bandwidth; "
            f"about {_span(map(_size, self.storage_bytes))} of storage"
        )

    @property
    def _may_take_longer(self) -> bool:
        return self.likely_runs < self.runs[1]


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
    references = [(cost, 1) for cost in _reference_costs(setup, traces)]
    if search is None:
        costs = [_cost(setup, point, traces) for point in each_point(setup)]
        least = likely = most = [(cost, spec.repetitions) for cost in costs]
    else:
        settings = sweep_settings(setup)
        options = range(len(settings))
        lightest, heaviest = (
            [_cost(setup, search_point(setup, settings, n, users), traces, "full") for n in options]
            for users in (search.min_users, search.max_users)
        )
        # One run chooses what to bet on, so even the clearest answer takes a second.
        least = [(cost, min(max(spec.repetitions, 2), search.max_runs)) for cost in lightest]
        likely = [each for option in options for each in _likely_search(setup, settings, option, traces)]
        most = [(cost, search.max_runs) for cost in heaviest]

    def total(figure: Callable[[_Cost], float], plan: list[tuple[_Cost, int]]) -> Any:
        return sum(figure(cost) * runs for cost, runs in (*references, *plan))

    def span(figure: Callable[[_Cost], float]) -> Any:
        return total(figure, least), total(figure, most)

    least_seconds, most_seconds = span(lambda cost: cost.seconds)
    likely_seconds = total(lambda cost: cost.seconds, likely)
    return Estimate(
        runs=span(lambda _: 1),
        seconds=(min(least_seconds, likely_seconds), most_seconds),
        likely_runs=total(lambda _: 1, likely),
        likely_seconds=likely_seconds,
        storage_bytes=span(lambda cost: cost.storage_bytes),
        pods=max(cost.pods for cost, _ in most),
        bits_per_second=max(cost.bits_per_second for cost, _ in most),
    )


def _likely_search(
    setup: Setup, settings: Settings, option: int, traces: Mapping[str, TraceInfo]
) -> list[tuple[_Cost, int]]:
    """Its capacity is taken to lie midway between its bounds on a logarithmic scale."""
    search, repetitions = setup.spec.capacity, setup.spec.repetitions
    assert search is not None
    users = math.sqrt(search.min_users * search.max_users)
    point = search_point(setup, settings, option, round(users))
    tried = min(round(2 + math.log(users / search.min_users, GROWTH) + _RUNS_TO_NARROW), search.max_users)
    at_the_edge = max(0, _RUNS_AT_THE_EDGE - 2 * (repetitions - 1))
    plan: list[tuple[RunLength, int]] = [("full", tried * repetitions + at_the_edge)]
    if may_shorten(setup, point):
        plan = [("pilot", tried - 1), ("full", 1 + tried * (repetitions - 1)), ("short", at_the_edge)]
    costs, left = [], search.max_runs
    for length, runs in plan:
        costs.append((_cost(setup, point, traces, length), min(runs, left)))
        left -= costs[-1][1]
    return costs


def _reference_costs(setup: Setup, traces: Mapping[str, TraceInfo]) -> Iterator[_Cost]:
    """Frames go one at a time, at the backend's pace. That is not known yet, so the trace's stands in."""
    for wanted in wanted_references(setup):
        warmup, trace = reference_point(setup, wanted).backend.warmup, traces[wanted.trace_set]
        yield _Cost(
            seconds=trace.frames / trace.fps + warmup + _SECONDS_AROUND_A_RUN,
            storage_bytes=trace.frames * _STORED_BYTES_A_FRAME + _STORED_BYTES_A_RUN,
            pods=0,
            bits_per_second=0,
        )


def _cost(
    setup: Setup, point: Point, traces: Mapping[str, TraceInfo], length: RunLength | None = None
) -> _Cost:
    spec, population = setup.spec, point.require_population()
    session = population.arrival.poisson.session if population.arrival.poisson else None
    seconds = frames = bandwidth = 0.0
    for _, run in split_run(run_of(setup, Choice(point, 1, length), 1), traces):
        trace = traces[run.point.trace_set]
        task, end = longest_task_seconds(run.point.require_population(), trace), stop_time(run, trace)
        arrivals = start_spread(run, trace) if run.steady else last_start(population)
        seconds = max(seconds, (end or arrivals + (session or task)) + run.point.backend.warmup)
        frames += sum(
            group.users
            * frame_rate(group, trace)
            * (session or task_seconds(group, trace) if end is None else end - arrivals / 2)
            for group in run.point.groups
        )
        bandwidth += _bandwidth(population, run.point.groups, trace, is_shaped=spec.shaping != "none")
    backends = sum(n for pool, n in count_instances(point).items() if not point.backend.of(pool).endpoint)
    loads = sum(bool(p.competing_load and p.competing_load.workers) for p in point.backend.resolved_pools())
    return _Cost(
        seconds=seconds + _SECONDS_AROUND_A_RUN,
        storage_bytes=round(frames * _STORED_BYTES_A_FRAME) + _STORED_BYTES_A_RUN,
        pods=backends + loads + count_shards(point, spec, traces),
        bits_per_second=bandwidth,
    )


def _share_present(population: PopulationSpec, group: ResolvedGroup, trace: TraceInfo) -> float:
    """Of a group's users, at once. By Little's law, for those who come and go."""
    if (poisson := population.arrival.poisson) is None:
        return 1.0
    stay = poisson.session or task_seconds(group, trace)
    return min(1.0, stay / poisson.interval / population.total_users)


def _bandwidth(
    population: PopulationSpec, groups: list[ResolvedGroup], trace: TraceInfo, *, is_shaped: bool
) -> float:
    total = 0.0
    for group in groups:
        camera = 8 * trace.size_bytes / trace.frames * frame_rate(group, trace)
        users = group.users * _share_present(population, group, trace)
        states = [way for _, way in group.link.timeline("uplink")] if group.link and is_shaped else []
        offered = (
            min(users * min(camera, way.own.rate or math.inf), way.shared.rate or math.inf) for way in states
        )
        total += max(offered, default=users * camera)
    return total


def _span(ends: Iterable[str]) -> str:
    return " to ".join(dict.fromkeys(ends))


def format_time(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} hours"


def _size(size: int) -> str:
    unit, factor = next((pair for pair in (("TB", 1e12), ("GB", 1e9)) if size >= pair[1]), ("MB", 1e6))
    return f"{size / factor:.1f} {unit}"
