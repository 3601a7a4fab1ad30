"""The runs that come before the load, and take the backend's own answers to the original frames as true."""

from cloudletbench.plan.points import PointError, point_with, sweep_settings
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.base import NodeChoice
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.results.runs import REFERENCE_POINT, Point


def reference_traces(setup: Setup) -> list[str]:
    """The TraceSets that need one, in the order of their runs, which are the Experiment's first."""
    is_needed = setup.population and setup.spec.accuracy and setup.spec.accuracy.needs_reference
    return played_traces(setup) if is_needed else []


def played_traces(setup: Setup) -> list[str]:
    played = (parameters.get("traceSet", setup.spec.trace_set) for _, parameters in sweep_settings(setup))
    return list(dict.fromkeys(played))


def reference_point(setup: Setup, trace_set: str) -> Point:
    """One instance with nothing else to do, and one user without a link or a camera. Raises PointError."""
    assert setup.spec.accuracy is not None
    name = setup.spec.accuracy.reference_point
    parameters = next((own for named, own in sweep_settings(setup) if named == name), None) if name else {}
    if parameters is None:
        raise PointError({}, f"sweep.include has no point named {name}")
    whole = point_with(setup, parameters | {"traceSet": trace_set}, index=REFERENCE_POINT, name=name)
    group = next(group for group in whole.groups if group.users)
    backend = whole.backend.written()
    if not whole.backend.endpoint:
        pool = next(pool for pool in whole.backend.resolved_pools() if group.pool in (None, pool.name))
        backend |= {"pools": [pool.written() | {"replicas": 1, "competingLoad": {"workers": 0}}]}
    user = group.model_dump(
        mode="json", exclude_none=True, include={*NodeChoice.model_fields, "frame_timeout"}
    )
    population = PopulationSpec.parse(user | {"users": 1, "model": {"stream": {}}})
    return whole.model_copy(
        update={"parameters": parameters, "backend": Backend.parse(backend), "population": population}
    )
