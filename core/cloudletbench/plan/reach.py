"""Finds the settings and swept values that reach nobody at any point."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cloudletbench.plan.overrides import INHERITED, Overrides, Path, leaves, overridden_both_ways, value_at
from cloudletbench.plan.points import PointError, point_with
from cloudletbench.plan.setup import SWEEP, Problem, Setup
from cloudletbench.resources.base import FieldPath, Resource
from cloudletbench.results.runs import Point


@dataclass(frozen=True)
class _Swept:
    path: Path
    value: Any
    field: FieldPath
    """Where its path is written."""
    number: int = 0
    """Among an axis's values."""


class Reach:
    """Is shown each point in turn. A setting is looked at only until it has reached somebody."""

    def __init__(self, setup: Setup, *, is_live: bool, is_local: bool) -> None:
        self._setup = setup
        self._place = {"is_live": is_live, "is_local": is_local}
        self._written = dict(_written_settings(setup))
        self._hidden_written: dict[Path, str] = {}
        self._hidden_swept: dict[tuple[FieldPath, int], str] = {}
        self._reached: set[tuple[FieldPath, int]] = set()
        sweep = setup.spec.sweep
        self._axes = [
            [_Swept(_split(a.path), v, (*SWEEP, "axes", i, "path"), n) for n, v in enumerate(a.values)]
            for i, a in enumerate((sweep and sweep.axes) or ())
        ]
        self._extras = {
            extra.name: [
                _Swept(_split(s.path), s.value, (*SWEEP, "include", i, "set", n, "path"))
                for n, s in enumerate(extra.set)
            ]
            for i, extra in enumerate((sweep and sweep.include) or ())
        }

    def note(self, point: Point) -> None:
        overrides = Overrides(self._setup.spec, point, **self._place)
        for path in list(self._written):
            if cause := overrides.of_written(path):
                self._hidden_written.setdefault(path, cause)
            else:
                del self._written[path]
        settings = self._settings_of(point)
        for index, swept in enumerate(settings):
            if (key := (swept.field, swept.number)) in self._reached:
                continue
            causes = [
                _replaced(leaf, settings[index + 1 :], overrides) or overrides.of_swept(leaf)
                for leaf in leaves(swept.value, swept.path)
            ]
            if all(causes):
                self._hidden_swept.setdefault(key, f"{'.'.join(swept.path)} reaches nobody: {causes[0]}")
            else:
                self._reached.add(key)

    def problems(self) -> Iterator[Problem]:
        said = {key[0]: text for key, text in self._hidden_swept.items() if key not in self._reached}
        yield from (Problem(self._setup.experiment, field, text) for field, text in said.items())
        for path, (resource, field) in self._written.items():
            if not any(text.startswith(".".join(path)) for text in said.values()):
                yield Problem(resource, field, f"it reaches nobody: {self._hidden_written[path]}")
        yield from self._left_out()

    def _settings_of(self, point: Point) -> list[_Swept]:
        if point.name is not None:
            return self._extras[point.name]
        chosen, rest = [], point.index
        for axis in reversed(self._axes):
            rest, number = divmod(rest, len(axis))
            chosen.append(axis[number])
        return chosen[::-1]

    def _left_out(self) -> Iterator[Problem]:
        """A swept value replaces the written one whole, and takes along what was written beside its keys."""
        setup, extras = self._setup, list(self._extras.values())
        written = {"backend": setup.spec.backend, "population": setup.population and setup.population.spec}
        chosen = {
            name: spec.model_dump(mode="json", exclude_defaults=True)
            for name, spec in written.items()
            if spec
        }
        everything = [swept for settings in (*self._axes, *extras) for swept in settings]
        said: set[Path] = set()
        for swept in everything:
            own = value_at(chosen, swept.path)
            if not (isinstance(own, dict) and isinstance(swept.value, dict)):
                continue
            for key in sorted(own.keys() - swept.value.keys()):
                path = (*swept.path, key)
                if path in said or not self._is_never_run(path, own[key]) or not self._fits(swept, own, key):
                    continue
                said.add(path)
                kept = min(swept.value)
                yield Problem(
                    setup.experiment,
                    swept.field,
                    f"{'.'.join(path)} reaches nobody: the sweep replaces {'.'.join(swept.path)} whole; "
                    f"repeat {key} in its values, or sweep {'.'.join(swept.path)}.{kept}",
                )

    def _is_never_run(self, path: Path, value: Any) -> bool:
        def drops(swept: _Swept) -> bool:
            return _holds(swept.path, path) and value_at(swept.value, path[len(swept.path) :]) != value

        on_axes = not self._axes or any(all(map(drops, axis)) for axis in self._axes)
        return on_axes and all(any(map(drops, extra)) for extra in self._extras.values())

    def _fits(self, swept: _Swept, own: dict[str, Any], key: str) -> bool:
        """False where the swept value is an alternative to the written one, such as another model."""
        if not swept.value or (own.keys().isdisjoint(swept.value) and key != "parameters"):
            return False
        try:
            point_with(self._setup, {".".join(swept.path): swept.value | {key: own[key]}}, index=0)
        except PointError:
            return False
        return True


def _written_settings(setup: Setup) -> Iterator[tuple[Path, tuple[Resource, FieldPath]]]:
    """Those that something could hide, each with where it is written."""
    sections: list[tuple[str, dict[str, Any], Resource, FieldPath]] = [
        ("backend", setup.spec.backend.written(), setup.experiment, ("spec", "backend"))
    ]
    if setup.population:
        sections.append(("population", setup.population.spec.written(), setup.population, ("spec",)))
    for section, written, resource, at in sections:
        fields: list[FieldPath] = [(name,) for name in written if name in INHERITED[section]]
        fields += [("vision", "search")] if value_at(written, ("vision", "search")) is not None else []
        fields += _link_fields(written, ())
        for index, group in enumerate(written.get("groups", ())):
            # A weight of 0 says that the group is meant to be empty.
            if group.get("weight") != 0:
                fields += [("groups", index), *_link_fields(group, ("groups", index))]
        yield from (((section, *map(str, field)), (resource, (*at, *field))) for field in fields)


def _link_fields(holder: dict[str, Any], at: FieldPath) -> list[FieldPath]:
    """Those that both directions override. Whether the link as a whole reaches anybody is asked apart."""
    link = holder.get("link", {})
    return [(*at, "link", name) for name in link if overridden_both_ways(link, name)]


def _replaced(leaf: Path, later: list[_Swept], overrides: Overrides) -> str | None:
    for swept in later:
        if _holds(overrides.named(swept.path), overrides.named(leaf)):
            return f"{'.'.join(swept.path)} is set after it, and replaces it; put that first"
    return None


def _holds(outer: Path, inner: Path) -> bool:
    return inner[: len(outer)] == outer


def _split(path: str) -> Path:
    return tuple(path.split("."))
