"""Manifests that a Python program gives as dicts. They are written as JSON, and then read as a file is."""

import datetime
import enum
import json
import math
import numbers
import os
from collections.abc import Collection, Mapping, MappingView
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from cloudletbench.manifests.documents import MAX_DEPTH, MAX_VALUES, TOO_DEEP, Mistake
from cloudletbench.manifests.files import ManifestFile
from cloudletbench.resources.base import FieldPath


@dataclass(frozen=True)
class ManifestDict:
    name: str
    """As mistakes give it."""
    value: Mapping[Any, Any]

    def __str__(self) -> str:
        return self.name

    def as_file(self, mistakes: list[Mistake]) -> ManifestFile | None:
        """Of one line, in the working folder. None with a mistake added, if no manifest can hold a value."""
        try:
            return ManifestFile(self.name, json.dumps(_plain(self.value, ())).encode(), Path.cwd())
        except _UnfitError as error:
            mistakes.append(Mistake(self.name, None, error.field, str(error)))
            return None


class _UnfitError(Exception):
    def __init__(self, field: FieldPath, message: str) -> None:
        super().__init__(message)
        self.field = field


def _plain(value: Any, field: FieldPath) -> Any:
    if len(field) > MAX_DEPTH:
        raise _UnfitError(field[:1], TOO_DEEP)
    if isinstance(value, Mapping):
        return _mapping(value, field)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, str | bytes | bytearray) or not isinstance(value, Collection):
        return _scalar(value, field)
    if isinstance(value, AbstractSet) and not isinstance(value, MappingView):
        raise _UnfitError(field, "a set has no order; give a list")
    if len(value) > MAX_VALUES:
        raise _UnfitError(field, f"this is over the limit of {MAX_VALUES:,} values")
    # As an array, a pandas column keeps its type of float, and a table gives its rows and not its headings.
    items = np.asarray(value) if hasattr(value, "__array__") else value
    return [_plain(item, (*field, index)) for index, item in enumerate(items)]


def _mapping(value: Mapping[Any, Any], field: FieldPath) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for key, child in value.items():
        name = _scalar(key, field)
        name = name if isinstance(name, str) else json.dumps(name)
        if name in plain:
            raise _UnfitError((*field, name), "duplicate key")
        plain[name] = _plain(child, (*field, name))
    return plain


def _scalar(value: Any, field: FieldPath) -> Any:
    if isinstance(value, enum.Enum):
        return _plain(value.value, field)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):  # NumPy's counts as an integer.
        seconds = value.total_seconds() if isinstance(value, datetime.timedelta) else value / _SECOND
        return f"{np.format_float_positional(seconds, trim='-')}s"
    if isinstance(value, datetime.date):  # PyYAML makes one of a timestamp.
        return value.isoformat()
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real | Decimal):
        # By its digits, or a float32 of 0.1 would become 0.10000000149.
        number = float(str(value) if isinstance(value, np.floating) else value)
        if not math.isfinite(number):
            raise _UnfitError(field, f"{number} is not a finite number")
        return number
    raise _UnfitError(
        field, f"a manifest cannot hold a {type(value).__name__}; give text, a number, a list or a dict"
    )


_SECOND = np.timedelta64(1, "s")
