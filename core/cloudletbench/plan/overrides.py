"""What keeps a setting from having any effect at one point. A path is a sweep's, split at its dots."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from cloudletbench.resources.backend import PoolSettings
from cloudletbench.resources.base import Spec
from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench.resources.link_conditions import WAYS
from cloudletbench.resources.population import Behaviour, Group, apportion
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
    def __init__(self, spec: ExperimentSpec, point: Point, *, is_live: bool, is_local: bool) -> None:
        self._spec, self._point = spec, point
        self._is_live, self._is_local = is_live, is_local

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
        population = {} if point.on_device else point.population.written()
        return {"population": population, "backend": point.backend.written()}

    @cached_property
    def _users(self) -> int:
        return self._spec.capacity.max_users if self._spec.capacity else self._point.population.users

    @cached_property
    def _could_fill_groups(self) -> bool:
        """Fewer users than groups, as for a quick try with one, plainly ask for only some of the groups."""
        return self._users >= sum(group.weight > 0 for group in self._point.population.groups or ())

    @cached_property
    def _peopled_groups(self) -> list[Group]:
        groups = self._point.population.groups or []
        sizes = apportion(self._users, [group.weight for group in groups]) if groups else []
        return [group for group, size in zip(groups, sizes, strict=True) if size]

    @cached_property
    def _used_pools(self) -> list[str]:
        pools, population = self._point.backend.pools or [], self._point.population
        if len(pools) < 2 or self._point.on_device:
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
        asked = leaves(value_at(self._written, path), path)
        for name in names:
            own = value_at(self._written, (section, parts, name))
            # One that repeats the value runs what was asked for.
            if field not in own or all(value_at(own, x[1:]) == value_at(self._written, x) for x in asked):
                return None
        if not names:
            return None
        noun = parts.removesuffix("s")
        who = f"{noun} {names[0]} has its" if len(names) == 1 else f"{parts} {_listed(names)} have their"
        others = len(self._written[section][parts]) > len(names)
        return (
            f"{who} own {field}, which replaces the {section}'s whole"
            f"{f', and no other {noun} has users' if others else ''}; "
            f"set {'.'.join((section, parts, names[0], *path[1:]))} instead, or take {field} out of a {noun}"
        )

    def _empty_group(self, path: Path) -> str | None:
        if path[:2] != ("population", "groups") or len(path) < 3 or path[3:] in (("weight",), ("name",)):
            return None
        is_swept_away = value_at(self._written, path[:3]) is None
        if is_swept_away or any(group.name == path[2] for group in self._peopled_groups):
            return None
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

    def _nothing_to_search(self, path: Path) -> str | None:
        vision = self._point.backend.vision
        if path[:3] == ("backend", "vision", "search") and vision and vision.search:
            if vision.search_space():
                return None
            return f"{vision.method.label} has no parameter left to search; leave search out"
        return None

    def _idle_pool(self, path: Path) -> str | None:
        if path[:2] == ("backend", "pools") and len(path) > 2 and path[2] not in self._used_pools:
            return None if "competingLoad" in path else f"no user is served by pool {path[2]}"
        return None

    def _searched(self, path: Path) -> str | None:
        vision = self._point.backend.vision
        is_parameter = path[:-1] == ("backend", "vision", "method", "parameters")
        if is_parameter and vision and any(each.name == path[-1] for each in vision.search_space()):
            return f"the search chooses {path[-1]}; take it out of search.space"
        return None

    def _ignored(self, path: Path) -> str | None:
        field = path[3:] if path[1:2] == (_PARTS.get(path[0]),) else path[1:]
        if path[0] == "population" and field[:1] == ("link",) and self._spec.shaping == "none":
            return "shaping: none ignores links; leave shaping out"
        if self._is_live and field[:1] == ("simulation",):
            return f"only {USE_SIMULATE} reads simulation"
        if self._is_local and _is_ignored_locally(field):
            return f"a local run ignores {'.'.join(field)}; use --cluster"
        return None


def _is_ignored_locally(field: Path) -> bool:
    """Of a population, a group, a backend or a pool."""
    if field[:1] == ("resources",):
        return len(field) > 2 and field[1:] != ("limits", "cpu")
    return field[:2] == ("vision", "image") or any(name in ONLY_ON_A_CLUSTER for name in field[:1])


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
