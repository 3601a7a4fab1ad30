"""A mixed point is several runs of one application each, played at the same time.

An application is the groups that send the same trace to the same program, and are judged by the same
objective. Each gets a point, a run and an assignment of its own, which whatever plays or judges one
application takes like any other. Only the window, the links and the machines are common to them.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from cloudletbench.errors import InputError
from cloudletbench.plan.setup import Setup
from cloudletbench.plan.windows import common_window, stop_time
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.backend import DEFAULT_POOL
from cloudletbench.resources.base import FieldPath, format_path
from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.population import Group, PopulationSpec
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import Assignment, Shard
from cloudletbench.results.runs import Point, Run
from cloudletbench.seeds import derive_seed


@dataclass(frozen=True)
class Application:
    name: str
    """Its pool's or, where that does not tell it from the others, its groups'. Empty unless mixed."""
    point: Point
    """With only its own groups and pools."""
    objective: Objective | None = None
    """Like the next, None where it has none of its own."""
    accuracy: Accuracy | None = None
    pool: str | None = None
    """The one that says what it runs. None where the backend does."""

    def is_served_by(self, pool: str) -> bool:
        return any(group.pool in (None, pool) for group in self.point.groups)

    def accuracy_given(self, common: Accuracy | None) -> Accuracy | None:
        """A built-in application beside others has no use for the Experiment's."""
        return self.accuracy or (None if self.name and self.point.backend.app else common)

    def spec(self, common: ExperimentSpec) -> ExperimentSpec:
        """Of an Experiment that had only this application."""
        if not self.name:
            return common
        own = {
            "objective": self.objective or common.objective,
            "accuracy": self.accuracy_given(common.accuracy),
            "backend": self.point.backend,
        }
        return common.model_copy(update=own)

    def setup(self, common: Setup) -> Setup:
        return common.with_specs(self.spec(common.spec)) if self.name else common

    def finding(self, setup: Setup, field: FieldPath, message: str) -> tuple[FieldPath, str]:
        """A mistake in its own `spec`, with the field of the Experiment as that is written."""
        if self.pool and field[0] == "backend":
            field = (*pool_field(setup, self.pool), *field[1:])
        elif self.accuracy and field[0] == "accuracy":
            field = (*pool_field(setup, self.pool), *field)
        elif self.objective and field[0] == "objective":
            field, message = ("population",), f"{format_path(field)}: {message}"
        return field, f"application {self.name}: {message}" if self.name else message


def pool_field(setup: Setup, name: str | None) -> FieldPath:
    """The backend's, where only a sweep gives that pool."""
    names = [pool.name for pool in setup.spec.backend.pools or ()]
    return ("backend", "pools", names.index(name)) if name and name in names else ("backend",)


def pool_of(group: Group, pools: list[str], population: PopulationSpec | None = None) -> str:
    """Raises InputError."""
    chosen = group.pool or (population and population.pool)
    if chosen is None and len(pools) > 1:
        raise InputError(f"group {group.name} needs a pool: one of {', '.join(pools)}")
    if chosen is not None and chosen not in pools:
        raise InputError(f"group {group.name} names pool {chosen}, but the backend has {', '.join(pools)}")
    return chosen or pools[0]


def applications(point: Point, *, with_idle: bool = False) -> list[Application]:
    """Those that have users, unless `with_idle`. A point that is not mixed has itself. Raises InputError."""
    if not point.is_mixed or point.population is None:
        return [Application("", point)]
    population, pools = point.population, {pool.name: pool for pool in point.backend.pools or ()}
    written = population.groups or [Group(name=group.name) for group in point.groups]
    pool_names = {group.name: pool_of(group, list(pools) or [DEFAULT_POOL], population) for group in written}
    alike: defaultdict[tuple[str | None, str, Objective | None], list[Group]] = defaultdict(list)
    for group, users in zip(written, population.group_sizes(), strict=True):
        pool = pools.get(pool_names[group.name])
        program = pool.name if pool and pool.is_own_application else None
        own = {"users": users, "weight": 1, "trace_set": None, "objective": None}
        alike[program, group.trace_set or point.trace_set, group.objective].append(
            group.model_copy(update=own)
        )
    used = [list(dict.fromkeys(pool_names[group.name] for group in groups)) for groups in alike.values()]
    names = _names(list(alike.values()), used if pools else [[] for _ in used])
    found = []
    for name, served_by, ((program, trace_set, objective), groups) in zip(
        names, used, alike.items(), strict=True
    ):
        changes = {
            "trace_set": trace_set,
            "population": population.model_copy(update={"users": 0, "groups": groups}),
            "backend": point.backend.of(*served_by),
        }
        accuracy = pools[program].accuracy if program else None
        found.append(Application(name, point.model_copy(update=changes), objective, accuracy, program))
    return [application for application in found if with_idle or application.point.users]


def name_if_alone(point: Point) -> str:
    """What the application of a point that is not mixed is called beside those of points that are."""
    pools = [pool.name for pool in point.backend.pools or ()]
    used = dict.fromkeys(pool_of(group, pools) for group in point.groups if pools)
    return _names([[*point.groups]], [list(used)])[0]


def _names(groups: list[list[Group]], pools: list[list[str]]) -> list[str]:
    of_groups = ["+".join(group.name for group in own) for own in groups]
    used = [name for own in pools for name in own]
    names = [
        own[0] if len(own) == 1 and used.count(own[0]) == 1 else fallback
        for own, fallback in zip(pools, of_groups, strict=True)
    ]
    return names if len(set(names)) == len(names) else of_groups


def split_run(run: Run, traces: Mapping[str, TraceInfo]) -> list[tuple[Application, Run]]:
    """`traces` are by TraceSet."""
    found = applications(run.point)
    if not run.point.is_mixed:
        return [(found[0], run)]
    runs = [_run_of(run, application) for application in found]
    window = common_window([(own, traces[own.point.trace_set]) for own in runs]) if run.steady else None
    return [(a, own.model_copy(update={"window": window})) for a, own in zip(found, runs, strict=True)]


def stop_time_of(run: Run, traces: Mapping[str, TraceInfo]) -> float | None:
    """As `stop_time`, which is the same for all its applications."""
    own = split_run(run, traces)[0][1]
    return stop_time(own, traces[own.point.trace_set])


def point_of_pool(point: Point, pool: str) -> Point:
    """What an instance of the pool runs, and the trace that it is sent."""
    serving = (each.point for each in applications(point, with_idle=True) if each.is_served_by(pool))
    own = {"backend": point.backend.of(pool), "trace_set": next(serving, point).trace_set}
    return point.model_copy(update=own)


def point_of_shard(point: Point, shard: Shard) -> Point:
    found = (each.point for each in applications(point))
    return next((own for own in found if any(group.name in shard.groups for group in own.groups)), point)


def _run_of(run: Run, application: Application) -> Run:
    own = {
        "point": application.point,
        # Or the first users of all applications would act in step.
        "seed": derive_seed(run.seed, "application", application.name),
        "reference_run": run.reference_runs.get(application.name),
        "reference_runs": {},
    }
    return run.model_copy(update=own)


def split_assignment(site: Assignment) -> dict[str, Assignment]:
    """By application. Users and shards keep the numbers that they have at the site."""
    if not site.run.point.is_mixed:
        return {"": site}
    parts = {}
    for application, run in split_run(site.run, site.traces):
        groups = run.point.groups
        pools = [pool.name for pool in run.point.backend.resolved_pools()]
        names, served_by = {group.name for group in groups}, {pool_of(group, pools) for group in groups}
        own = {
            "run": run,
            "application": application.name,
            "site": site,
            "objective": application.objective or site.objective,
            "accuracy": application.accuracy_given(site.accuracy),
            "trace": site.traces[run.point.trace_set],
            "traces": {},
            "instances": [instance for instance in site.instances if instance.pool in served_by],
            "shards": [shard for shard in site.shards if shard.groups[0] in names],
            "seats": [seat for seat in site.seats if seat.group in names],
        }
        parts[application.name] = site.model_copy(update=own)
    return parts


def assignment_of_shard(site: Assignment, shard: int) -> Assignment:
    return next(own for own in split_assignment(site).values() if any(s.index == shard for s in own.shards))
