"""Words pydantic's errors for people who write YAML."""

import difflib
import json
import re
from collections.abc import Iterable
from typing import Any, get_args

from pydantic_core import ErrorDetails

from cloudletbench.resources.base import PATTERN_HINTS, FieldPath, Spec, format_path

_EXPECTED = {
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "string_type": "text",
    "list_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
}
_BOUNDS = {
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "too_short": "needs {min_length} or more items",
    "too_long": "has {actual_length} items, and the limit is {max_length}",
    "string_too_short": "must not be empty",
    "string_too_long": "is longer than the limit of {max_length} characters",
}


def closest(word: str, choices: Iterable[str]) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def describe(error: ErrorDetails, model: type[Spec]) -> str:
    kind, path, value, context = error["type"], error["loc"], error["input"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return unknown_field(model, path)
    if kind == "missing":
        return "this field is required"
    if kind in _EXPECTED:
        return _wrong_type(_EXPECTED[kind], value)
    if kind in _BOUNDS:
        return _BOUNDS[kind].format(
            **{name: str(bound).removesuffix(".0") for name, bound in context.items()}
        )
    if kind == "string_pattern_mismatch":
        return f"{_show(value)} must {PATTERN_HINTS.get(context['pattern'], 'match ' + context['pattern'])}"
    if kind == "literal_error":
        choices = context["expected"].replace("'", "")
        match = closest(str(value), choices.replace(" or ", ", ").split(", "))
        return f"must be {choices}, not {_show(value)}" + (f"; did you mean {match}?" if match else "")
    return error["msg"].removeprefix("Value error, ")


def _show(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return json.dumps(value, ensure_ascii=False)


def _wrong_type(expected: str, value: Any) -> str:
    if expected == "text" and isinstance(value, int | float):
        return f"must be text, but YAML read it as {_show(value)}: quote it"
    message = f"must be {expected}, not {_show(value)}"
    if "number" in expected and isinstance(value, str):
        if value.lower().lstrip("+-") in ("nan", "inf", "infinity"):
            return f"must be a finite number, not {value}"
        if value.replace(".", "", 1).isdecimal():
            return f"{message}: leave out the quotes"
        if value.replace(",", "").isdecimal():
            return f"{message}: write it without a comma, and a fraction with a point"
    return message


def unknown_field(model: type[Spec], path: FieldPath) -> str:
    name, parent = str(path[-1]), path[:-1]
    fields = fields_at(model, parent)
    if "\xa0" in name:
        return "no such field; it has no-break spaces in it, so replace them with plain ones"
    if re.fullmatch(r"[0-9]+ ?[^:]{0,6}", name):
        return "no such field; if this is the rest of a number, write a decimal point instead of the comma"
    if re.search(r"\w[:=]", name):
        return "no such field; a colon and a space go between a field and its value"
    if match := closest(name, fields):
        return f"no such field; did you mean {match}?"
    nearby = [*(parent[:length] for length in range(len(parent))), *((*parent, field) for field in fields)]
    for place in nearby:
        if (not place or isinstance(place[-1], str)) and name in fields_at(model, place):
            return f"no such field here; it belongs under {format_path(place) or 'the top level'}"
    return f"no such field; the fields here are {', '.join(fields)}" if fields else "no fields go here"


def fields_at(model: type[Spec], path: FieldPath) -> list[str]:
    part = model_at(model, path)
    return [field.alias or name for name, field in part.model_fields.items()] if part else []


def model_at(model: type[Spec] | None, path: FieldPath) -> type[Spec] | None:
    for key in path:
        if model and isinstance(key, str):
            fields = {field.alias or name: field for name, field in model.model_fields.items()}
            model = _model_in(fields[key].annotation) if key in fields else None
    return model


def _model_in(annotation: Any) -> type[Spec] | None:
    if isinstance(annotation, type) and issubclass(annotation, Spec):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
