"""An Experiment together with everything that it refers to, and a mistake in one of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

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


def trace_set_names(spec: ExperimentSpec) -> list[str]:
    """Every TraceSet that the Experiment or its sweep names."""
    swept: list[Iterable[object]] = []
    if spec.sweep:
        swept += [axis.values for axis in spec.sweep.axes or () if axis.path == "traceSet"]
        swept += [[s.value for s in point.set if s.path == "traceSet"] for point in spec.sweep.include or ()]
    names = [spec.trace_set, *(name for values in swept for name in values if isinstance(name, str))]
    return list(dict.fromkeys(names))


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
