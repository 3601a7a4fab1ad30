"""Traces points that cannot run back to where their cause is written."""

import itertools
from collections.abc import Iterator
from typing import Any

from cloudletbench.plan.points import PointError, point_with
from cloudletbench.plan.setup import SWEEP, Problem, Setup
from cloudletbench.resources.base import FieldPath

_MOST_CAUSES = 10

_Setting = tuple[str, Any, FieldPath]
"""A sweep path, its value, and the field that holds the value."""


def bad_points(setup: Setup) -> list[Problem]:
    """One for each distinct cause."""
    by_cause: dict[str, Problem] = {}
    for settings in _written_points(setup):
        try:
            point_with(setup, {path: value for path, value, _ in settings}, index=0)
        except PointError as error:
            if error.cause not in by_cause:
                by_cause[error.cause] = _blame(setup, settings, error)
            if len(by_cause) == _MOST_CAUSES:
                break
    return list(by_cause.values())


def bad_search_bounds(setup: Setup) -> Iterator[Problem]:
    if setup.population and (search := setup.spec.capacity):
        for field, users in (("minUsers", search.min_users), ("maxUsers", search.max_users)):
            if cause := _cause_with(setup, {"population.users": users}):
                yield Problem(setup.experiment, ("spec", "capacity", field), cause)


def _written_points(setup: Setup) -> Iterator[tuple[_Setting, ...]]:
    sweep = setup.spec.sweep
    if sweep is None:
        yield ()
        return
    axes = [
        [(axis.path, value, (*SWEEP, "axes", a, "values", v)) for v, value in enumerate(axis.values)]
        for a, axis in enumerate(sweep.axes or ())
    ]
    if axes:
        yield from itertools.product(*axes)
    for p, point in enumerate(sweep.include or ()):
        yield tuple((s.path, s.value, (*SWEEP, "include", p, "set", i)) for i, s in enumerate(point.set))


def _blame(setup: Setup, settings: tuple[_Setting, ...], error: PointError) -> Problem:
    cause = error.cause
    if _cause_with(setup, {}) == cause:
        if setup.population is None:
            return Problem(setup.experiment, ("spec", "backend"), cause)
        for index, group in enumerate(setup.population.spec.groups or ()):
            if f"group {group.name} " in cause:
                return Problem(setup.population, ("spec", "groups", index), cause)
        return Problem(setup.experiment, ("spec", "duration" if "duration" in cause else "population"), cause)
    culprits = (field for path, value, field in settings if _cause_with(setup, {path: value}) == cause)
    return Problem(setup.experiment, next(culprits, SWEEP), str(error))


def _cause_with(setup: Setup, parameters: dict[str, Any]) -> str | None:
    try:
        point_with(setup, parameters, index=0)
    except PointError as error:
        return error.cause
    return None
