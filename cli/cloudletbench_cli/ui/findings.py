"""A mistake or a note, at the field of the form that it is about."""

import re
from typing import Any

from cloudletbench.records import Record
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.messages import fields_at
from cloudletbench.resources.traceset import TraceSet


class Finding(Record):
    document: int
    field: FieldPath
    message: str


def placed(documents: list[Any], index: int, field: FieldPath, message: str) -> Finding:
    """What an Experiment finds wrong with its TraceSet is mended there, if the draft has it."""
    document = documents[index] if documents else None
    name = _at(document, field) if field == ("spec", "traceSet") else None
    for other, trace_set in enumerate(documents if name else ()):
        if (_at(trace_set, ("kind",)), _at(trace_set, ("metadata", "name"))) == ("TraceSet", name):
            spec = _at(trace_set, ("spec",))
            own = ("spec", *list(spec)[:1]) if isinstance(spec, dict) else ()
            named = [(key,) for key in fields_at(TraceSet, own) if _mention(key, message)]
            return Finding(document=other, field=(*own, *next(iter(named), ())), message=message)
    return Finding(document=index, field=_narrowed(document, field, message), message=message)


def _narrowed(document: Any, field: FieldPath, message: str) -> FieldPath:
    """A rule across fields is reported at the object that holds them. This is the first that it names."""
    if "values" in field[-2:] and ": no such field" in message and "axes" in field:
        axis = field[: field.index("values")]
        if f": {_at(document, (*axis, 'path'))}: no such field" in message:
            return (*axis, "path")
    value = _at(document, field) if field else None
    if not isinstance(value, dict):
        return field
    parameters = value.get("parameters")
    inner: list[FieldPath] = [(name,) for name in value]
    inner += [("parameters", name) for name in parameters] if isinstance(parameters, dict) else []
    named = {found.start(): path for path in inner if (found := _mention(path[-1], message))}
    if not named:
        return field
    field = (*field, *named[min(named)])
    return (*field, *_namesake(_at(document, field), message))


def _namesake(items: Any, message: str) -> FieldPath:
    """The later of two items of one name."""
    names = [item.get("name") for item in items if isinstance(item, dict)] if isinstance(items, list) else []
    repeats = (i for i, name in enumerate(names) if name in names[:i] and _mention(name, message))
    return next(((index, "name") for index in repeats), ())


def _mention(word: object, message: str) -> re.Match[str] | None:
    return re.search(rf"(?<![\w/.-]){re.escape(str(word))}(?![\w/-])", message)


def _at(value: Any, field: FieldPath) -> Any:
    for key in field:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return None
    return value
