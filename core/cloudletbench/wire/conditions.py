"""Paths into a reply's JSON, and the conditions on what they lead to."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from cloudletbench.resources.feedback import Condition
from cloudletbench.wire.content import nested

Path = list[str | int | None]
"""None stands for any item."""
Test = Callable[[list[Any]], bool]
"""Of a reply's values. An event stream has one for each event."""

_PATH_PART = re.compile(r"\[(-?\d+|\*)\]|([^.\[\]]+)")
_encode = msgspec.json.Encoder().encode


def parse_path(field: str | None) -> Path:
    return [key or (None if index == "*" else int(index)) for index, key in _PATH_PART.findall(field or "")]


def found_at(values: list[Any], path: Path) -> list[Any]:
    for part in path:
        parents, values = map(nested, values), []
        for parent in parents:
            if isinstance(part, str):
                if isinstance(parent, dict) and part in parent:
                    values.append(parent[part])
            elif isinstance(parent, list):
                values += parent if part is None else parent[part:][:1] if part >= -len(parent) else []
    return values


def all_of(conditions: Sequence[Condition] | None) -> Test | None:
    tests = [_test_of(condition) for condition in conditions or ()]
    return (lambda values: all(test(values) for test in tests)) if tests else None


def _test_of(condition: Condition) -> Test:
    path = parse_path(condition.field)
    if (wanted := condition.present) is not None:
        return lambda values: any(v not in (None, "", [], {}) for v in found_at(values, path)) == wanted
    holds = _comparison(condition)
    return lambda values: any(map(holds, found_at(values, path)))


def _comparison(condition: Condition) -> Callable[[Any], bool]:
    if condition.equals is not None:
        return lambda value: is_same(value, condition.equals)
    if condition.matches is not None:
        search = re.compile(condition.matches).search
        return lambda value: bool(search(as_text(value)))
    low = -math.inf if condition.at_least is None else condition.at_least
    high = math.inf if condition.at_most is None else condition.at_most
    return lambda value: (number := as_number(value)) is not None and low <= number <= high


def is_same(value: Any, wanted: Any) -> bool:
    """A number equals the same number in quotes, since some servers send every tensor as text."""
    if isinstance(value, bool) or isinstance(wanted, bool):
        return value is wanted
    if isinstance(value, str) and isinstance(wanted, str):
        return value == wanted
    return (number := as_number(value)) is not None and number == as_number(wanted)


def as_number(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        return number if math.isfinite(number := float(value)) else None
    except (ValueError, OverflowError):
        return None


def as_text(value: Any) -> str:
    try:
        return value if isinstance(value, str) else _encode(value).decode()
    except UnicodeError:  # Half of a surrogate pair, which JSON can spell and UTF-8 cannot.
        return ascii(value)
