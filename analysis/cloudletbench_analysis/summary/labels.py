"""Short names for swept paths, and for the options of a capacity search."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from cloudletbench.plan.options import Settings
from cloudletbench.redaction import redacted
from cloudletbench.text.display import printable, shortened

_LONGEST_VALUE, _LONGEST_LABEL = 24, 60
_FIELDS_OF_AN_OBJECT = 2
"""More are shown only where it takes more to tell the values apart."""
_SPEAKS_FOR_ITSELF = re.compile(
    r"traceSet|backend\.(app|endpoint|instances|command\.\d+)|.*\.(resolution|preset|image|args\.\d+)"
    r"|.*\.(vision\.(model|method)|(model|method)\.(name|import))|.*\.nodeSelector\..*"
)

_Fields = dict[str, Any]
"""Single values, by path."""


def short_paths(paths: Collection[str]) -> dict[str, str]:
    """The shortest suffix of each that tells it from the others."""

    def shortest(path: str) -> str:
        parts = path.split(".")
        # Alone, these do not say of what.
        least = 2 if parts[-1] == "name" or parts[-1].isdecimal() else 1
        suffixes = (".".join(parts[-length:]) for length in range(least, len(parts)))
        others = [other for other in paths if other != path]
        return next((end for end in suffixes if not any(o.endswith(f".{end}") for o in others)), path)

    return {path: shortest(path) for path in paths}


def option_labels(settings: Settings) -> list[str]:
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
    labels = [name or next(described) for name, _ in settings]
    counts = Counter(labels)
    return [f"{label} #{n + 1}" if counts[label] > 1 else label for n, label in enumerate(labels)]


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
    return f"{'price' if name == 'perHour' else name}={text}"
