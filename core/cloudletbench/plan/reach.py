"""Finds the settings and swept values that reach nobody at any point."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from cloudletbench.plan.applications import applications
from cloudletbench.plan.points import PointError, Swept, point_with, swept_values
from cloudletbench.plan.setup import Problem, Setup
from cloudletbench.resources.backend import Backend, Pool, PoolSettings
from cloudletbench.resources.base import FieldPath, Resource, Spec
from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench.resources.link_conditions import WAYS
from cloudletbench.resources.population import Behaviour, Group
from cloudletbench.resources.vision import Vision
from cloudletbench.results.runs import Point

Path = tuple[str, ...]

USE_SIMULATE = "`cloudletbench simulate`"
ONLY_ON_A_CLUSTER = ("gpu", "nodeSelector", "tolerations", "affinity", "runtimeClassName")

_PARTS = {"population": "groups", "backend": "pools"}
_SPEEDS = {"rate", "trace"}


def _names(model: type[Spec]) -> set[str]:
    return {field.alias or name for name, field in model.model_fields.items()}


INHERITED = {"population": _names(Behaviour), "backend": _names(PoolSettings)}
"""The fields that a group or a pool takes whole, unless it has its own."""
_OF_THE_BACKEND = _names(Pool) & _names(Backend)


def value_at(written: Any, path: Path) -> Any:
    """None where there is none. A list's item goes by its name or its number."""
    for key in path:
        if isinstance(written, list):
            numbered = {str(index): item for index, item in enumerate(written)}
            written = numbered | {item.get("name"): item for item in written if isinstance(item, dict)}
        written = written.get(key) if isinstance(written, dict) else None
    return written


def leaves(value: Any, path: Path) -> list[Path]:
    if not (isinstance(value, dict) and value):
        return [path]
    return [leaf for key, child in value.items() for leaf in leaves(child, (*path, key))]


def overridden_both_ways(link: Any, field: str) -> bool:
    rivals = _SPEEDS if field in _SPEEDS else {field}
    return all(rivals & set(value_at(link, (way,)) or ()) for way in WAYS)


class Overrides:
    def __init__(self, spec: ExperimentSpec, point: Point, where: str | None) -> None:
        self._spec, self._point, self._where = spec, point, where

    def named(self, path: Path) -> Path:
        """With a group or a pool by its name, where it was given by its number."""
        if len(path) > 2 and path[1] == _PARTS[path[0]]:
            return (*path[:2], value_at(self._written, (*path[:3], "name")) or path[2], *path[3:])
        return path

    def of_written(self, path: Path) -> str | None:
        """What hides the setting, and the remedy. None if it reaches somebody."""
        path = self.named(path)
        return (
            self._own_values(path)
            or self._own_applications(path)
            or (self._empty_group(path) if self._could_fill_groups else None)
            or self._both_ways(path)
            or self._nothing_to_search(path)
        )

    def of_swept(self, path: Path) -> str | None:
        """A manifest may hold settings that apply only elsewhere. But points that differ in nothing else
        would show the same site under different labels."""
        path = self.named(path)
        hiders = (self.of_written, self._empty_group, self._idle_pool, self._searched, self._ignored)
        return next(filter(None, (hider(path) for hider in hiders)), None)

    @cached_property
    def _written(self) -> dict[str, Any]:
        point = self._point
        population = point.population.written() if point.population else {}
        return {"population": population, "backend": point.backend.written()}

    @cached_property
    def _users(self) -> int:
        return self._spec.capacity.max_users if self._spec.capacity else self._weighted_users

    @property
    def _weighted_users(self) -> int:
        return self._point.population.users if self._point.population else 0

    @property
    def _written_groups(self) -> list[Group]:
        return (self._point.population and self._point.population.groups) or []

    @cached_property
    def _could_fill_groups(self) -> bool:
        """Fewer users than groups, as for a quick try with one, plainly ask for only some of the groups."""
        return (
            not 0
            < self._users
            < sum(group.weight > 0 and group.users is None for group in self._written_groups)
        )

    @cached_property
    def _peopled_groups(self) -> list[Group]:
        groups, population = self._written_groups, self._point.population
        sizes = population.group_sizes(self._users) if groups and population else []
        return [group for group, size in zip(groups, sizes, strict=True) if size]

    @cached_property
    def _used_pools(self) -> list[str]:
        pools, population = self._point.backend.pools or [], self._point.population
        if len(pools) < 2 or population is None:
            return [pool.name for pool in pools]
        chosen = {group.pool or population.pool for group in self._peopled_groups} or {population.pool}
        # Competing load is felt by the other pools too.
        return [pool.name for pool in pools if pool.name in chosen or pool.competing_load]

    def _own_values(self, path: Path) -> str | None:
        section, field = (*path, "")[:2]
        if field not in INHERITED.get(section, ()):
            return None
        parts = _PARTS[section]
        names = [group.name for group in self._peopled_groups] if parts == "groups" else self._used_pools
        if field == "price":  # An idle pool is paid for too.
            names = [pool.name for pool in self._point.backend.pools or ()]
        asked = leaves(value_at(self._written, path), path)
        for name in names:
            own = value_at(self._written, (section, parts, name))
            # One that repeats the value runs what was asked for.
            if field not in own or all(value_at(own, x[1:]) == value_at(self._written, x) for x in asked):
                return None
        if not names:
            return None
        noun, listed = parts.removesuffix("s"), f"{', '.join(names[:-1])} and {names[-1]}"
        who = f"{noun} {names[0]} has its" if len(names) == 1 else f"{parts} {listed} have their"
        others = len(self._written[section][parts]) > len(names)
        return (
            f"{who} own {field}, which replaces the {section}'s whole"
            f"{f', and no other {noun} has users' if others else ''}; "
            f"set {'.'.join((section, parts, names[0], *path[1:]))} instead, or take {field} out of a {noun}"
        )

    def _own_applications(self, path: Path) -> str | None:
        """What the Experiment or its backend says, where every group or pool says otherwise."""
        point, spec = self._point, self._spec
        if not (point.is_mixed and point.population):
            return None
        found = applications(point, with_idle=True)
        reaches = {
            "traceSet": any(each.point.trace_set == point.trace_set for each in found),
            "objective": any(each.objective in (None, spec.objective) for each in found),
            "accuracy": any(each.accuracy_given(spec.accuracy) == spec.accuracy for each in found),
        }
        if reaches.get(path[0]) is False:
            who = (
                "pool has its own, or a built-in application"
                if path[0] == "accuracy"
                else "group has its own"
            )
            return f"every {who}; leave it out"
        if path[:2] == ("backend", "pools") and len(path) == 3:
            named = {group.pool for group in point.groups}
            return None if named & {None, path[2]} else f"no group has pool: {path[2]}"
        if path[0] != "backend" or path[1] not in _OF_THE_BACKEND or not point.backend.has_own_applications:
            return None
        asked = value_at(self._written, path[:2])
        taken = [point.backend.of(name).written() for name in self._used_pools]
        if not taken or any((own | own["pools"][0]).get(path[1]) == asked for own in taken):
            return None
        return f"no pool with users takes {path[1]} from the backend; set it in a pool, or leave it out"

    def _empty_group(self, path: Path) -> str | None:
        if (
            path[:2] != ("population", "groups")
            or len(path) < 3
            or path[3:] in (("weight",), ("users",), ("name",))
        ):
            return None
        is_swept_away = value_at(self._written, path[:3]) is None
        if is_swept_away or any(group.name == path[2] for group in self._peopled_groups):
            return None
        if value_at(self._written, (*path[:3], "users")) == 0:
            return f"group {path[2]} has users: 0"
        bound = "capacity.maxUsers" if self._spec.capacity else "users"
        return (
            f"group {path[2]} gets no user when {self._users:,} {'is' if self._users == 1 else 'are'} split "
            f"by weight; raise {bound} or its weight"
        )

    def _both_ways(self, path: Path) -> str | None:
        if "link" not in path:
            return None
        for depth in range(path.index("link") + 1, len(path)):
            if overridden_both_ways(value_at(self._written, path[:depth]), path[depth]):
                return f"uplink and downlink each have their own {path[depth]}; set it there"
        return None

    def _vision_at(self, path: Path) -> tuple[Vision | None, Path]:
        """That of the backend or the pool which the path is under, and the rest of the path."""
        backend = self._point.backend
        if path[:2] == ("backend", "pools") and len(path) > 2:
            return next((pool.vision for pool in backend.pools or () if pool.name == path[2]), None), path[3:]
        return backend.vision if path[0] == "backend" else None, path[1:]

    def _nothing_to_search(self, path: Path) -> str | None:
        vision, field = self._vision_at(path)
        if field[:2] == ("vision", "search") and vision and vision.search:
            if vision.search_space():
                return None
            return f"{vision.method.label} has no parameter left to search; leave search out"
        return None

    def _idle_pool(self, path: Path) -> str | None:
        if path[:2] == ("backend", "pools") and len(path) > 2 and path[2] not in self._used_pools:
            counts_anyway = "competingLoad" in path or "price" in path
            return None if counts_anyway else f"no user is served by pool {path[2]}"
        return None

    def _searched(self, path: Path) -> str | None:
        vision, field = self._vision_at(path)
        is_parameter = field[:-1] == ("vision", "method", "parameters")
        if is_parameter and vision and any(each.name == path[-1] for each in vision.search_space()):
            return f"the search chooses {path[-1]}; take it out of search.space"
        return None

    def _ignored(self, path: Path) -> str | None:
        field = path[3:] if path[1:2] == (_PARTS.get(path[0]),) else path[1:]
        if path[0] == "population" and field[:1] == ("link",) and self._spec.shaping == "none":
            return "shaping: none ignores links; leave shaping out"
        if path[0] == "backend" and field[:1] == ("price",) and not self._spec.capacity:
            return "only a capacity search reads price; add capacity"
        if self._where and field[:1] == ("simulation",):
            return f"only {USE_SIMULATE} reads simulation"
        if self._where == "local" and _is_ignored_locally(field):
            return f"a local run ignores {'.'.join(field)}; use --cluster"
        return None


def _is_ignored_locally(field: Path) -> bool:
    """Of a population, a group, a backend or a pool."""
    if field[:1] == ("resources",):
        return len(field) > 2 and field[1:] != ("limits", "cpu")
    return field[:2] == ("vision", "image") or any(name in ONLY_ON_A_CLUSTER for name in field[:1])


class Reach:
    """Is shown each point in turn. A setting is looked at only until it has reached somebody."""

    def __init__(self, setup: Setup, where: str | None) -> None:
        self._setup, self._where = setup, where
        self._written = dict(_written_settings(setup))
        self._hidden_written: dict[Path, str] = {}
        self._hidden_swept: dict[FieldPath, tuple[FieldPath, str]] = {}
        """Like the next, by the value's field."""
        self._reached: set[FieldPath] = set()
        self._axes, self._extras = swept_values(setup)

    def note(self, point: Point, settings: Sequence[Swept]) -> None:
        overrides = Overrides(self._setup.spec, point, self._where)
        for path in list(self._written):
            if cause := overrides.of_written(path):
                self._hidden_written.setdefault(path, cause)
            else:
                del self._written[path]
        for index, swept in enumerate(settings):
            if (key := swept.value_field) in self._reached:
                continue
            causes = [
                _replaced(leaf, settings[index + 1 :], overrides) or overrides.of_swept(leaf)
                for leaf in leaves(swept.value, swept.keys)
            ]
            if all(causes):
                message = f"{swept.path} reaches nobody: {causes[0]}"
                self._hidden_swept.setdefault(key, (swept.path_field, message))
            else:
                self._reached.add(key)

    def problems(self) -> Iterator[Problem]:
        said = dict(hidden for key, hidden in self._hidden_swept.items() if key not in self._reached)
        yield from (Problem(self._setup.experiment, field, text) for field, text in said.items())
        for path, (resource, field) in self._written.items():
            if not any(text.startswith(".".join(path)) for text in said.values()):
                yield Problem(resource, field, f"it reaches nobody: {self._hidden_written[path]}")
        yield from self._left_out()

    def _left_out(self) -> Iterator[Problem]:
        """A swept value replaces the written one whole, and takes along what was written beside its keys."""
        setup = self._setup
        written = {"backend": setup.spec.backend, "population": setup.population and setup.population.spec}
        chosen = {
            name: spec.model_dump(mode="json", exclude_defaults=True)
            for name, spec in written.items()
            if spec
        }
        everything = [swept for settings in (*self._axes, *self._extras) for swept in settings]
        said: set[Path] = set()
        for swept in everything:
            own = value_at(chosen, swept.keys)
            if not (isinstance(own, dict) and isinstance(swept.value, dict)):
                continue
            for key in sorted(own.keys() - swept.value.keys()):
                path = (*swept.keys, key)
                if path in said or not self._is_never_run(path, own[key]) or not self._fits(swept, own, key):
                    continue
                said.add(path)
                kept = min(swept.value)
                yield Problem(
                    setup.experiment,
                    swept.path_field,
                    f"{'.'.join(path)} reaches nobody: the sweep replaces {swept.path} whole; "
                    f"repeat {key} in its values, or sweep {swept.path}.{kept}",
                )

    def _is_never_run(self, path: Path, value: Any) -> bool:
        def drops(swept: Swept) -> bool:
            return _holds(swept.keys, path) and value_at(swept.value, path[len(swept.keys) :]) != value

        on_axes = not self._axes or any(all(map(drops, axis)) for axis in self._axes)
        return on_axes and all(any(map(drops, extra)) for extra in self._extras)

    def _fits(self, swept: Swept, own: dict[str, Any], key: str) -> bool:
        """False where the swept value is an alternative to the written one, such as another model."""
        if not swept.value or (own.keys().isdisjoint(swept.value) and key != "parameters"):
            return False
        try:
            point_with(self._setup, {swept.path: swept.value | {key: own[key]}}, index=0)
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
    for name in sorted(setup.spec.written().keys() & {"traceSet", "objective", "accuracy"}):
        yield (name,), (setup.experiment, ("spec", name))
    # Stored manifests spell the defaults out.
    chosen = _OF_THE_BACKEND.intersection(setup.spec.backend.model_dump(exclude_defaults=True))
    for section, written, resource, at in sections:
        inherited = chosen if section == "backend" else INHERITED[section]
        fields: list[FieldPath] = [(name,) for name in written if name in inherited]
        fields += [("vision", "search")] if value_at(written, ("vision", "search")) is not None else []
        fields += _link_fields(written, ())
        pools = enumerate(setup.spec.backend.pools or ()) if section == "backend" else ()
        fields += [("pools", index) for index, pool in pools if pool.is_own_application]
        for index, group in enumerate(written.get("groups", ())):
            # A weight of 0 says that the group is meant to be empty.
            if 0 not in (group.get("weight"), group.get("users")):
                fields += [("groups", index), *_link_fields(group, ("groups", index))]
        yield from (((section, *map(str, field)), (resource, (*at, *field))) for field in fields)


def _link_fields(holder: dict[str, Any], at: FieldPath) -> list[FieldPath]:
    """Those that both directions override. Whether the link as a whole reaches anybody is asked apart."""
    link = holder.get("link", {})
    return [(*at, "link", name) for name in link if overridden_both_ways(link, name)]


def _replaced(leaf: Path, later: Sequence[Swept], overrides: Overrides) -> str | None:
    for swept in later:
        if _holds(overrides.named(swept.keys), overrides.named(leaf)):
            return f"{swept.path} is set after it, and replaces it; put that first"
    return None


def _holds(outer: Path, inner: Path) -> bool:
    return inner[: len(outer)] == outer
