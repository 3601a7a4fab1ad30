"""An Experiment together with everything that it refers to, and a mistake in one of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import yaml

from cloudletbench.redaction import redacted, redacted_text
from cloudletbench.resources.base import FieldPath, Resource, format_path
from cloudletbench.resources.experiment import Experiment, ExperimentSpec
from cloudletbench.resources.population import PopulationSpec, UserPopulation
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.text.scalars import dump_yaml


@dataclass(frozen=True)
class Setup:
    experiment: Experiment
    population: UserPopulation | None
    """None where the Experiment runs on the device."""
    trace_sets: dict[str, TraceSet]

    @property
    def spec(self) -> ExperimentSpec:
        return self.experiment.spec

    @property
    def references(self) -> list[Resource]:
        return [*self.trace_sets.values(), *([self.population] if self.population else [])]

    @property
    def resources(self) -> list[Resource]:
        """The Experiment comes last, so that it never meets an earlier version of the others."""
        return [*self.references, self.experiment]

    @property
    def may_be_mixed(self) -> bool:
        """False shows, without the cost of building them, that no point has several applications."""
        groups = (self.population and self.population.spec.groups) or ()
        swept = (path for path, _ in swept_fields(self.spec) if len(path) > 3)
        return (
            self.spec.backend.has_own_applications
            or any(group.trace_set or group.objective for group in groups)
            or any(path[1] == "pools" or path[3] in ("traceSet", "objective") for path in swept)
        )

    def with_specs(self, experiment: ExperimentSpec, population: PopulationSpec | None = None) -> Self:
        users = self.population
        if users and population:
            users = users.model_copy(update={"spec": population})
        return replace(
            self, experiment=self.experiment.model_copy(update={"spec": experiment}), population=users
        )

    def to_yaml(self) -> bytes:
        """The resolved manifests, which can be run again, given back any credentials that they held."""
        documents = [
            {"apiVersion": r.api_version, "kind": type(r).__name__, **r.resolved()} for r in self.resources
        ]
        return dump_yaml(map(redacted, documents)).encode()

    @classmethod
    def from_yaml(cls, stored: bytes) -> Self:
        """Reads what `to_yaml` wrote."""
        *references, last = yaml.safe_load_all(stored)
        experiment = Experiment.parse(last)
        population = (
            UserPopulation.parse(references.pop()) if references and experiment.spec.population else None
        )
        trace_sets = {trace_set.name: trace_set for trace_set in map(TraceSet.parse, references)}
        return cls(experiment, population, trace_sets)


def trace_set_names(spec: ExperimentSpec, population: UserPopulation | None) -> list[str]:
    """Every TraceSet that the Experiment, its groups or its sweep names."""
    names = [spec.trace_set, *(group.trace_set for group in (population and population.spec.groups) or ())]
    names += [
        value
        for path, value in swept_fields(spec)
        if path[-1] == "traceSet" and (len(path) == 1 or (path[:2], len(path)) == (_GROUPS, 4))
    ]
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


_GROUPS = ("population", "groups")


def swept_fields(spec: ExperimentSpec) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value that the sweep sets, and what lies within it down to a group's or a pool's fields."""

    def within(path: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
        yield path, value
        if len(path) < 4 and isinstance(value, dict | list):
            for key, child in value.items() if isinstance(value, dict) else enumerate(value):
                yield from within((*path, str(key)), child)

    if sweep := spec.sweep:
        swept = [(axis.path, value) for axis in sweep.axes or () for value in axis.values]
        swept += [(each.path, each.value) for point in sweep.include or () for each in point.set]
        for path, value in swept:
            yield from within(tuple(path.split(".")), value)


SWEEP: FieldPath = ("spec", "sweep")
Findings = Iterator[tuple[FieldPath, str]]
"""Mistakes, each with its field."""


@dataclass(frozen=True)
class Problem:
    resource: Resource
    field: FieldPath
    message: str

    def __str__(self) -> str:
        kind, name = type(self.resource).__name__, self.resource.name
        return f"{kind} {name}: {format_path(self.field)}: {redacted_text(self.message)}"
