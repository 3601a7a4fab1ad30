"""How the manifests at hand differ from those that an Experiment began with."""

import json
from collections.abc import Collection, Iterable, Iterator

from cloudletbench.redaction import redacted
from cloudletbench.resources.base import FieldPath, Resource, format_path
from cloudletbench.resources.experiment import FORMER_USERS_PER_SHARD, MUTABLE_FIELDS
from cloudletbench.resources.traceset import TraceSet

_LONGEST_VALUE = 80
_FORMER_DEFAULT = (("spec", "emulator", "usersPerShard"), FORMER_USERS_PER_SHARD, None)


def differences(
    then: Iterable[Resource], now: Iterable[Resource], *, trace_fields_ignored: Collection[str] = ()
) -> Iterator[str]:
    """A line for each field, of the resources that both have. Defaults count as written."""
    earlier = {(type(resource), resource.name): resource for resource in then}
    for resource in now:
        if before := earlier.get((type(resource), resource.name)):
            ignored = trace_fields_ignored if isinstance(resource, TraceSet) else ()
            for path, old, new in changed_fields(_spec(before), _spec(resource), ("spec",)):
                if (path, old, new) == _FORMER_DEFAULT:
                    continue
                if path[1] not in MUTABLE_FIELDS and path[-1] not in ignored:
                    field = f"{type(resource).__name__} {resource.name}: {format_path(path)}"
                    yield f"{field} was {_shown(old)}, and is {_shown(new)}"


def _spec(resource: Resource) -> object:
    """As it is stored, so a credential may change."""
    return redacted(resource.resolved()["spec"])


def changed_fields(
    old: object, new: object, path: FieldPath = ()
) -> Iterator[tuple[FieldPath, object, object]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from changed_fields(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from changed_fields(before, after, (*path, index))
    elif old != new:
        yield path, old, new


def _shown(value: object) -> str:
    text = "not set" if value is None else json.dumps(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
