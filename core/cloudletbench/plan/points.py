"""Turns a sweep into its points, and refuses those that cannot run."""

import copy
import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from cloudletbench.errors import InputError
from cloudletbench.plan.applications import applications
from cloudletbench.plan.placement import check_placement
from cloudletbench.plan.setup import SWEEP, Problem, Setup
from cloudletbench.resources.backend import KINDS, Backend
from cloudletbench.resources.base import FieldPath, Spec
from cloudletbench.resources.lego import DEFAULT_TASK
from cloudletbench.resources.messages import describe
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.results.labels import SweepLabels
from cloudletbench.results.runs import Point

MAX_POINTS = 10_000
"""Of a sweep's axes."""
USERS = "population.users"

_Section = TypeVar("_Section", bound=Spec)


class PointError(InputError):
    def __init__(self, parameters: Mapping[str, Any], cause: str) -> None:
        super().__init__(parameters, cause)
        self.parameters, self.cause = parameters, cause

    def __str__(self) -> str:
        return f"at {format_parameters(self.parameters)}: {self.cause}" if self.parameters else self.cause


def format_parameters(parameters: Mapping[str, Any]) -> str:
    """With whole paths, and values as a manifest would have them."""
    return ", ".join(f"{path}={_as_written(value)}" for path, value in parameters.items())


def _as_written(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_as_written(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_written, value))}]"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def sweep_labels(setup: Setup) -> SweepLabels:
    return SweepLabels(parameters for _, parameters in sweep_settings(setup))


def sweep_points(setup: Setup) -> list[Point]:
    """Raises InputError for the first point that cannot run. Without a sweep there is one point."""
    return list(each_point(setup))


def each_point(setup: Setup) -> Iterator[Point]:
    """Likewise, but in the memory of one."""
    written = _written(setup)
    for index, (name, parameters) in enumerate(sweep_settings(setup)):
        yield _point(setup, written, parameters, index, name)


def application_points(setup: Setup) -> Iterator[Point]:
    """Those of each point's applications, with or without users."""
    return (each.point for point in each_point(setup) for each in applications(point, with_idle=True))


def sweep_settings(setup: Setup) -> list[tuple[str | None, dict[str, Any]]]:
    """Each point's name and parameters, without the cost of building it."""
    sweep = setup.spec.sweep
    if sweep is None:
        return [(None, {})]
    settings: list[tuple[str | None, dict[str, Any]]] = []
    if sweep.axes:
        if (count := math.prod(len(axis.values) for axis in sweep.axes)) > MAX_POINTS:
            raise InputError(f"the sweep has {count} points, and the limit is {MAX_POINTS}")
        paths = [axis.path for axis in sweep.axes]
        combinations = itertools.product(*(axis.values for axis in sweep.axes))
        settings += [(None, dict(zip(paths, values, strict=True))) for values in combinations]
    settings += [(extra.name, {s.path: s.value for s in extra.set}) for extra in sweep.include or ()]
    return settings


def point_with(setup: Setup, parameters: Mapping[str, Any], *, index: int, name: str | None = None) -> Point:
    """Raises PointError."""
    return _point(setup, _written(setup), parameters, index, name)


def _written(setup: Setup) -> dict[str, Any]:
    return {
        "traceSet": setup.spec.trace_set,
        "population": setup.population.spec.written() if setup.population else None,
        "backend": setup.spec.backend.written(),
    }


def _point(
    setup: Setup, written: dict[str, Any], parameters: Mapping[str, Any], index: int, name: str | None
) -> Point:
    try:
        for path, value in parameters.items():
            if setup.population is None and path.startswith("population."):
                raise ValueError("the Experiment has no population")
            written = _assigned(written, path.split("."), copy.deepcopy(value))
        return _checked_point(setup, written, parameters, index, name)
    except (ValueError, InputError) as mistake:
        raise PointError(parameters, str(mistake)) from None


def _assigned(parent: Any, path: Sequence[Any], value: Any) -> Any:
    """Copies only what lies on the path, so that all points share the rest of a large template."""
    key, *rest = path
    if isinstance(parent, list):
        slot: Any = key if isinstance(key, int) else _item_index(parent, key)
        child = parent[slot]
    elif isinstance(parent, dict):
        slot, child = key, parent.get(key, {})
        if rest and key in ("nodeSelector", "requests", "limits", "labels", "annotations"):
            rest = [".".join(rest)]  # These maps' keys, like nvidia.com/gpu, have dots of their own.
        if rest and key in ("groups", "pools") and key not in parent:
            raise ValueError(f"there are no {key}")
    else:
        raise ValueError(f"{parent!r} has no field {key}")
    changed = parent.copy()
    changed[slot] = _assigned(child, rest, value) if rest else value
    return changed


def _item_index(items: list[Any], key: str) -> int:
    names = [item.get("name") if isinstance(item, dict) else None for item in items]
    if key in names:
        return names.index(key)
    if key.isdecimal() and int(key) < len(items):
        return int(key)
    known = ", ".join(str(name or index) for index, name in enumerate(names))
    raise ValueError(f"there is no {key!r} among {known}")


def _checked_point(
    setup: Setup, written: dict[str, Any], parameters: Mapping[str, Any], index: int, name: str | None
) -> Point:
    written = _with_defaults_of_traces(setup, written)
    population = _parsed(PopulationSpec, written, "population") if setup.population else None
    backend = _parsed(Backend, written, "backend")
    duration = setup.spec.duration
    if (
        population
        and duration is not None
        and setup.spec.capacity is None
        and duration <= population.arrival_window
    ):
        raise ValueError(
            f"duration ({duration:g}s) must exceed the arrival window ({population.arrival_window:g}s)"
        )
    point = Point(
        index=index,
        name=name,
        parameters=dict(parameters),
        trace_set=written["traceSet"],
        population=population,
        backend=backend,
    )
    check_placement(point, users_per_shard=setup.spec.emulator.users_per_shard)
    return point


def _with_defaults_of_traces(setup: Setup, written: dict[str, Any]) -> dict[str, Any]:
    """With what the TraceSets imply: the users' model, and the task that `app: lego` guides."""
    population, backend = written["population"] or {}, written["backend"]
    groups = _items(population.get("groups"))
    if written["traceSet"] is None:
        if lacking := [group for group in groups or [{}] if not group.get("traceSet")]:
            whose = f", or one for group {lacking[0].get('name')} " if groups else ""
            raise ValueError(f"give the Experiment a traceSet{whose}".rstrip() + " to replay")
        written = written | {"traceSet": groups[0]["traceSet"]}

    def trace_of(group: dict[str, Any]) -> TraceSetSpec:
        name = group.get("traceSet") or written["traceSet"]
        if not isinstance(name, str) or name not in setup.trace_sets:
            raise ValueError(f"there is no TraceSet {name}")
        return setup.trace_sets[name].spec

    common, has_own = trace_of({}), any(group.get("traceSet") for group in groups)
    for index, group in enumerate(groups if has_own else ()):
        if (model := _model_for(trace_of(group))) and not (group.get("model") or population.get("model")):
            written = _assigned(written, ["population", "groups", index, "model"], model)
    if population and not has_own and (model := _model_for(common)) and not population.get("model"):
        written = _assigned(written, ["population", "model"], model)

    pools = _items(backend.get("pools"))
    own = [pool.get("name") for pool in pools if not pool.keys().isdisjoint(KINDS)]
    holders: list[tuple[list[str | int], dict[str, Any]]] = [(["backend"], backend)]
    holders += [(["backend", "pools", index], pool) for index, pool in enumerate(pools)]
    for path, holder in holders:
        if holder.get("app") == "lego" and not holder.get("lego"):
            served = (
                group
                for group in groups
                for pool in [group.get("pool") or population.get("pool")]
                if (pool not in own if holder is backend else pool in (None, holder.get("name")))
            )
            rendered = trace_of(next(served, {})).rendered
            task = rendered and rendered.model_dump(include={"task", "states", "branches"}, exclude_none=True)
            written = _assigned(written, [*path, "lego"], task or {"task": DEFAULT_TASK})
    return written


def _items(written: Any) -> list[dict[str, Any]]:
    """A swept value may be anything. Parsing it says what is wrong."""
    return written if isinstance(written, list) and all(isinstance(each, dict) for each in written) else []


def _model_for(trace_set: TraceSetSpec) -> dict[str, Any] | None:
    return {"stream": {}} if trace_set.domains else {"conversation": {}} if trace_set.conversations else None


def _parsed(model: type[_Section], written: dict[str, Any], section: str) -> _Section:
    try:
        return model.parse(written[section])
    except ValidationError as invalid:
        errors = (
            (".".join(map(str, (section, *e["loc"]))), describe(e, model)) for e in invalid.errors()[:10]
        )
        raise ValueError("; ".join(f"{field}: {message}" for field, message in errors)) from None


_MOST_CAUSES = 10


class Swept(NamedTuple):
    """One value of a sweep."""

    path: str
    value: Any
    path_field: FieldPath
    """Where the path is written."""
    value_field: FieldPath

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self.path.split("."))


def swept_values(setup: Setup) -> tuple[list[list[Swept]], list[list[Swept]]]:
    """Those of each axis, and those of each included point."""
    if (sweep := setup.spec.sweep) is None:
        return [], []
    axes = [
        [Swept(axis.path, value, (*at, "path"), (*at, "values", n)) for n, value in enumerate(axis.values)]
        for index, axis in enumerate(sweep.axes or ())
        for at in [(*SWEEP, "axes", index)]
    ]
    extras = [
        [Swept(s.path, s.value, (*at, n, "path"), (*at, n)) for n, s in enumerate(extra.set)]
        for index, extra in enumerate(sweep.include or ())
        for at in [(*SWEEP, "include", index, "set")]
    ]
    return axes, extras


def written_points(setup: Setup) -> Iterator[Sequence[Swept]]:
    """In the order of `each_point`."""
    axes, extras = swept_values(setup)
    if axes or not extras:
        yield from itertools.product(*axes)
    yield from extras


def bad_points(setup: Setup) -> list[Problem]:
    """One for each distinct cause."""
    by_cause: dict[str, Problem] = {}
    for settings in written_points(setup):
        try:
            point_with(setup, {swept.path: swept.value for swept in settings}, index=0)
        except PointError as error:
            if error.cause not in by_cause:
                by_cause[error.cause] = _blame(setup, settings, error)
            if len(by_cause) == _MOST_CAUSES:
                break
    return list(by_cause.values())


def bad_search_bounds(setup: Setup) -> Iterator[Problem]:
    """At every point, each cause once."""
    if not (setup.population and (search := setup.spec.capacity)):
        return
    axes, extras = swept_values(setup)
    swept = (each.path_field for settings in (*axes, *extras) for each in settings if each.path == USERS)
    if fields := dict.fromkeys(swept):
        message = f"the capacity search chooses {USERS}; take it out of the sweep, or leave capacity out"
        yield from (Problem(setup.experiment, field, message) for field in fields)
        return
    written = _written(setup)
    for bound, users in (("minUsers", search.min_users), ("maxUsers", search.max_users)):
        by_cause: dict[str, PointError] = {}
        for _, parameters in sweep_settings(setup):
            try:
                _point(setup, written, parameters | {USERS: users}, 0, None)
            except PointError as error:
                by_cause.setdefault(error.cause, PointError(parameters, error.cause))
        for first in list(by_cause.values())[:_MOST_CAUSES]:
            yield Problem(setup.experiment, ("spec", "capacity", bound), str(first))


def _blame(setup: Setup, settings: Sequence[Swept], error: PointError) -> Problem:
    cause = error.cause
    if _cause_with(setup, {}) == cause:
        if setup.population is None:
            return Problem(setup.experiment, ("spec", "backend"), cause)
        for index, group in enumerate(setup.population.spec.groups or ()):
            if f"group {group.name} " in cause:
                return Problem(setup.population, ("spec", "groups", index), cause)
        return Problem(setup.experiment, ("spec", "duration" if "duration" in cause else "population"), cause)
    culprits = (s.value_field for s in settings if _cause_with(setup, {s.path: s.value}) == cause)
    return Problem(setup.experiment, next(culprits, SWEEP), str(error))


def _cause_with(setup: Setup, parameters: dict[str, Any]) -> str | None:
    try:
        point_with(setup, parameters, index=0)
    except PointError as error:
        return error.cause
    return None
