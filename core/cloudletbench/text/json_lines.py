"""A file of JSON values: one a line, one after another over several lines each, or all in one array."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from cloudletbench.text.files import FileError
from cloudletbench.text.typos import likely_typo

_BETWEEN = re.compile(r"(?:[\s,]+|(?:#|//).*)*")
_OPENS_A_LIST = re.compile(r"\[(?=\s*(?:\{|\]))")


def numbered_values(text: str, file: Path | str) -> Iterator[tuple[int, object]]:
    """Each with the line on which it starts. Comments between them are passed over."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)
    line, counted, at, in_array = 1, 0, 0, False
    while (at := _skipped(text, at)) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if text[at] == "]" if in_array else _OPENS_A_LIST.match(text, at):
            in_array, at = not in_array, at + 1
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise FileError(file, line, _problem(text, counted, error, line)) from None
        except (ValueError, RecursionError) as error:
            raise FileError(file, line, f"this JSON cannot be read: {error}") from None
        yield line, value
    if in_array:
        raise FileError(file, line, "the file ends before its array does, so it is cut short")


def _skipped(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(fields := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"an object has {next(n for n in fields if names.count(n) > 1)[:40]!r} twice")
    return fields


def _problem(text: str, start: int, error: json.JSONDecodeError, line: int) -> str:
    if not text[error.pos :].strip() or error.msg.startswith("Unterminated"):
        return "this JSON is cut short"
    place = f"column {error.colno}" if error.lineno == line else f"line {error.lineno}, column {error.colno}"
    near = text[max(start, error.pos - 2) : error.pos + 20]
    if near.lstrip("{[ ").startswith("'"):
        advice: str | None = "JSON has double quotes, so write it with json.dumps, not with print"
    elif error.msg.startswith("Invalid \\"):
        advice = "write a backslash twice, or / in a path"
    else:
        advice = likely_typo(near, 1) if not near[:1].isalpha() else "if it is a title, put # before it"
    return f"this is not JSON ({error.msg.removesuffix(' at')} at {place})" + (
        f"; {advice}" if advice else ""
    )
