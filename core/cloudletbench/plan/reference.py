"""The runs that come before the load, and take the backend's own answers to the original frames as true."""

from typing import NamedTuple

from cloudletbench.plan.applications import Application, applications, pool_of
from cloudletbench.plan.points import PointError, each_point, point_with, sweep_settings
from cloudletbench.plan.setup import Setup, swept_fields
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.base import NodeChoice
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.results.runs import REFERENCE_POINT, Point


class Wanted(NamedTuple):
    """One reference."""

    trace_set: str
    accuracy: Accuracy
    pool: str | None = None
    """One with an application of its own, or None for the backend's."""


def wanted_references(setup: Setup) -> list[Wanted]:
    """In the order of their runs, which are the Experiment's first."""
    common = setup.spec.accuracy
    if not setup.may_be_mixed:
        is_needed = setup.population and common and common.needs_reference
        return [Wanted(name, common) for name in played_traces(setup)] if is_needed and common else []
    is_swept = any("accuracy" in path for path, _ in swept_fields(setup.spec))
    if not (common or is_swept or any(pool.accuracy for pool in setup.spec.backend.pools or ())):
        return []
    found = (reference_of(setup, each) for point in each_point(setup) for each in _played(setup, point))
    return list({repr(each): each for each in found if each}.values())


def reference_of(setup: Setup, application: Application) -> Wanted | None:
    accuracy = application.accuracy_given(setup.spec.accuracy)
    if setup.population and accuracy and accuracy.needs_reference:
        return Wanted(application.point.trace_set, accuracy, application.pool)
    return None


def played_traces(setup: Setup) -> list[str]:
    if setup.may_be_mixed:
        played = [each.point.trace_set for point in each_point(setup) for each in _played(setup, point)]
    else:
        played = [str(own.get("traceSet", setup.spec.trace_set)) for _, own in sweep_settings(setup)]
    return list(dict.fromkeys(played))


def _played(setup: Setup, point: Point) -> list[Application]:
    """A search may give users to an application that has none as written."""
    return applications(point, with_idle=setup.spec.capacity is not None)


def reference_point(setup: Setup, wanted: Wanted) -> Point:
    """One instance with nothing else to do, and one user without a link or a camera. Raises PointError."""
    name = wanted.accuracy.reference_point
    parameters = next((own for named, own in sweep_settings(setup) if named == name), None) if name else {}
    if parameters is None:
        raise PointError({}, f"sweep.include has no point named {name}")
    whole = point_with(setup, parameters | {"traceSet": wanted.trace_set}, index=REFERENCE_POINT, name=name)
    own = [each.point for each in applications(whole, with_idle=True) if each.pool == wanted.pool]
    if not own:
        raise PointError({}, f"no group there is served by {wanted.pool or 'the backend'}'s application")
    group = max(own[0].groups, key=lambda group: group.users > 0)
    pools = {pool.name: pool for pool in own[0].backend.resolved_pools()}
    pool = pools[pool_of(group, list(pools))].written()
    if not own[0].backend.endpoint:
        pool |= {"replicas": 1, "competingLoad": {"workers": 0}}
    if wanted.pool:
        pool |= {"accuracy": wanted.accuracy.written()}
    backend = Backend.parse(own[0].backend.written() | {"pools": [pool]})
    user = group.model_dump(
        mode="json", exclude_none=True, include={*NodeChoice.model_fields, "frame_timeout"}
    )
    population = PopulationSpec.parse(user | {"users": 1, "model": {"stream": {}}})
    return whole.model_copy(update={"parameters": parameters, "backend": backend, "population": population})
