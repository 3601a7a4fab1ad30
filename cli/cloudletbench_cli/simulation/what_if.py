"""Changes to the manifests, given on the command line."""

import os
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cloudletbench.errors import InputError
from cloudletbench.manifests.documents import parse_value
from cloudletbench.plan.checks import check_setup
from cloudletbench.plan.points import point_with, sweep_settings
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.link_conditions import PresetName


@dataclass(frozen=True)
class WhatIf:
    cores: float | None = None
    speed: float | None = None
    replicas: int | None = None
    link: str | None = None
    assignments: Sequence[str] = ()
    """Each is PATH=VALUE."""

    def settings(self, setup: Setup) -> dict[str, Any]:
        """By sweep path."""
        settings = dict(self._shorthands(setup))
        for assignment in self.assignments:
            path, equals, value = assignment.partition("=")
            if not (equals and path.startswith(("population.", "backend."))):
                raise InputError(
                    f"--set {assignment}: write it like population.users=100, with a path under "
                    "population. or backend."
                )
            settings[path] = parse_value(f"--set {path}", os.fsencode(value))
        return settings

    def _shorthands(self, setup: Setup) -> Iterator[tuple[str, Any]]:
        backend = setup.spec.backend
        if self.replicas is not None and backend.endpoint:
            raise InputError(
                "--replicas: an endpoint is one instance; simulate it with --cores, or as a template"
            )
        # Further replicas are meant to bring their own hardware, also where the manifests pin them to cores.
        hardware = {"cores": self.cores, "speed": self.speed, "machines": self.replicas}
        for name, value in hardware.items():
            if value is not None:
                own = [f"backend.pools.{pool.name}" for pool in backend.pools or () if pool.simulation]
                yield from ((f"{where}.simulation.{name}", value) for where in ("backend", *own))
        if self.replicas is not None and backend.instances == "shared":
            own = [f"backend.pools.{pool.name}" for pool in backend.pools or () if pool.replicas]
            yield from ((f"{where}.replicas", self.replicas) for where in ("backend", *own))
        if self.link is not None:
            if self.link not in (presets := typing.get_args(PresetName)):
                raise InputError(f"--link {self.link}: choose from {', '.join(presets)}, or use --set")
            groups = (setup.population and setup.population.spec.groups) or ()
            own = [f"population.groups.{group.name}" for group in groups if group.link]
            yield from ((f"{where}.link", {"preset": self.link}) for where in ("population", *own))


def apply_settings(setup: Setup, settings: dict[str, Any]) -> Setup:
    """Raises InputError where the result could not run, or where a setting would have no effect."""
    if not settings:
        return setup
    assert setup.population is not None
    varied = {path for _, parameters in sweep_settings(setup) for path in parameters}
    for other in sorted(varied | ({"population.users"} if setup.spec.capacity else set())):
        for path in settings:
            if f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}."):
                raise InputError(
                    f"{path} cannot be set, since the Experiment varies {other}; change it there"
                )
    point = point_with(setup, settings, index=0)
    backend = point.backend
    if setup.spec.backend.lego is None and not any(path.startswith("backend.lego") for path in settings):
        backend = backend.model_copy(update={"lego": None})  # Each point takes its own TraceSet's task.
    changes: dict[str, Any] = {"backend": backend}
    if setup.spec.shaping == "none" and any("link" in path.split(".") for path in settings):
        changes["shaping"] = "model"
    changed = replace(
        setup,
        population=setup.population.model_copy(update={"spec": point.population}),
        experiment=setup.experiment.model_copy(update={"spec": setup.spec.model_copy(update=changes)}),
    )
    check_setup(changed, where=None)
    return changed
