"""Short names for swept paths and their values, which label points and the options of a search."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from cloudletbench.redaction import redacted
from cloudletbench.text.display import printable, shortened

_LONGEST_VALUE, _LONGEST_LABEL, _LONGEST_SETTING = 24, 60, 80
_FIELDS_OF_A_SMALL_OBJECT = 4
"""A point's label has them all."""
_FIELDS_OF_AN_OBJECT = 2
"""More are shown only where it takes more to tell the values apart."""
_SPEAKS_FOR_ITSELF = re.compile(
    r"traceSet|backend\.(app|endpoint|instances|command\.\d+)|.*\.(resolution|preset|image|args\.\d+)"
    r"|.*\.(vision\.(model|method)|(model|method)\.(name|import))|.*\.nodeSelector\..*"
)
_NAMES = re.compile(r".*\.(vision\.model|method\.(name|import))")
_KEYS = {
    "perHour": "price",
    "pruning.ratio": "pruning",
    "quantisation.mode": "quantisation",
    "method.name": "method",
}

_Fields = dict[str, Any]
"""Single values, by path."""


def short_paths(paths: Collection[str]) -> dict[str, str]:
    """The shortest suffix of each that tells it from the others."""

    def shortest(path: str) -> str:
        parts = path.split(".")
        # Alone, these do not say of what.
        least = 2 if parts[-1] in ("name", "ratio", "mode") or parts[-1].isdecimal() else 1
        suffixes = (".".join(parts[-length:]) for length in range(least, len(parts)))
        others = [other for other in paths if other != path]
        return next((end for end in suffixes if not any(o.endswith(f".{end}") for o in others)), path)

    return {path: shortest(path) for path in paths}


class SweepLabels:
    """The swept values in words, such as `loss=3%`, `tent` or `640x360 q80`. No two of a path read alike."""

    def __init__(self, points: Iterable[Mapping[str, Any]]) -> None:
        """`points` are the parameters of each."""
        values: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for parameters in points:
            for path, value in redacted(dict(parameters), free_form=True).items():
                values[path].setdefault(_identity(value), value)
        names = short_paths(values)
        self._words = {
            (path, identity): words
            for path, own in values.items()
            for identity, words in zip(
                own, _numbered(_values_in_words(path, names[path], list(own.values()))), strict=True
            )
        }

    def of(self, parameters: Mapping[str, Any]) -> dict[str, str]:
        """By path. A value that none of the points had, such as a search's users, is named by itself."""
        return {
            path: self._words.get((path, _identity(value))) or short_settings({path: value})
            for path, value in redacted(dict(parameters), free_form=True).items()
        }


def setting_labels(points: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    return list(map(SweepLabels(points).of, points))


def short_settings(parameters: Mapping[str, Any]) -> str:
    """Of a point by itself, such as `tent, pruning=50%`."""
    return ", ".join(SweepLabels([parameters]).of(parameters).values())


def _identity(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def _values_in_words(path: str, name: str, values: Sequence[Any]) -> Iterator[str]:
    objects = [dict(_fields(path, value)) for value in values]
    telling = _telling(objects) if any(len(fields) > _FIELDS_OF_A_SMALL_OBJECT for fields in objects) else []
    shown = {field for fields in objects for field in fields if field in telling or not telling}
    names = short_paths(shown)
    for value, fields in zip(values, objects, strict=True):
        if path not in fields:
            words = " ".join(_word(f, names[f], item, shown) for f, item in fields.items() if f in shown)
            # The name has several parts where another swept path ends alike, as two groups' links do.
            text = (f"{name}: " * ("." in name) + words) if words else f"default {name}"
        elif value in (None, {}, []):
            text = _word(path, name, value, ())
        else:
            text = value if isinstance(value, str) else json.dumps(value)
            text = text if _NAMES.fullmatch(path) and name.count(".") < 2 else f"{setting_name(name)}={text}"
        yield shortened(printable(text), _LONGEST_SETTING) or f"{name}="


def setting_name(name: str) -> str:
    """Of one of the `short_paths`."""
    return _KEYS.get(name, name)


def _numbered(labels: Iterable[str]) -> list[str]:
    listed = list(labels)
    counts = Counter(listed)
    return [f"{label} #{n + 1}" if counts[label] > 1 else label for n, label in enumerate(listed)]


def option_labels(settings: Sequence[tuple[str | None, Mapping[str, Any]]]) -> list[str]:
    """Each one's name, or else what tells it from the others, such as `640x360 q80`. No two are the same."""
    unnamed = [redacted(dict(parameters), free_form=True) for name, parameters in settings if name is None]
    by_path: defaultdict[str, list[_Fields]] = defaultdict(list)
    for parameters in unnamed:
        for path, value in parameters.items():
            by_path[path].append(dict(_fields(path, value)))
    telling = [field for values in by_path.values() for field in _telling(values)]
    shown = telling or [field for values in by_path.values() for field in values[0]]
    names = short_paths(shown)
    described = (_described(parameters, names) for parameters in unnamed)
    return _numbered(name or next(described) for name, _ in settings)


def _fields(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if not (value and isinstance(value, dict | list)):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        name = item.get("name") if isinstance(value, list) and isinstance(item, dict) else None
        yield from _fields(f"{path}.{name or key}", item)


def _telling(values: Sequence[_Fields]) -> list[str]:
    """Of one swept path's fields, those that are enough to tell its values apart."""

    def kinds(fields: Sequence[str]) -> int:
        return len({repr([value.get(field, ...) for field in fields]) for value in values})

    chosen: list[str] = []
    for field in dict.fromkeys(field for value in values for field in value):
        has_room = all(
            sum(f in value for f in chosen) < _FIELDS_OF_AN_OBJECT for value in values if field in value
        )
        if kinds([field]) > 1 and (has_room or kinds([*chosen, field]) > kinds(chosen)):
            chosen.append(field)
    return chosen


def _described(parameters: Mapping[str, Any], names: Mapping[str, str]) -> str:
    fields = (pair for path, value in parameters.items() for pair in _fields(path, value))
    words = (_word(path, names[path], value, names) for path, value in fields if path in names)
    return shortened(printable(" ".join(words)), _LONGEST_LABEL) or "default"


def _word(path: str, name: str, value: Any, paths: Collection[str]) -> str:
    if value is None:
        return f"no {name}"
    if value in ({}, []):  # A variant without settings, such as stream: {}, or else the defaults.
        return (
            name if path.split(".")[-2:-1] in (["model"], ["sampling"], ["protocol"]) else f"default {name}"
        )
    text = value if isinstance(value, str) else json.dumps(value)
    if len(text) > _LONGEST_VALUE:  # Addresses and images differ at their ends.
        text = f"…{text[1 - _LONGEST_VALUE :]}"
    key = path.rpartition(".")[2]
    is_the_only = sum(other.endswith(f".{key}") for other in paths) <= 1
    if is_the_only and _SPEAKS_FOR_ITSELF.fullmatch(path):
        return text
    if is_the_only and key == "jpegQuality":
        return f"q{text}"
    return f"{setting_name(name)}={text}"
