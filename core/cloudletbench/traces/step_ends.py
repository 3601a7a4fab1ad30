"""The times at which steps end, as people write them down."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_STEPS
from cloudletbench.text.files import FileError, listed_values, read_text
from cloudletbench.text.tables import Table
from cloudletbench.units import parse_seconds

MAX_STEP_LIST_BYTES = 2**20

_COLUMNS = {"end": ["(step)?ends?(time)?(s|secs?|seconds)?"]}
_NO_ENDS_IN_SECONDS = "durations?|lengths?|starts?|begins?|frames?|ms|msecs?|milliseconds|mins?|minutes"


def read_step_ends(written: str) -> list[str]:
    """Takes times with commas between, or a file's name. Returns durations, as in a manifest."""
    if os.path.exists(written):  # noqa: PTH110 (Path's would raise for a long list.)
        return [f"{end:f}s" for end in _in_file(Path(written))]
    if re.search(r"[/\\]|\.[A-Za-z]{2,4}$", written):
        raise InputError(f"--step-ends: there is no file {written}")
    return [_from_clock(end.strip()) for end in re.split("[,;]", written.strip(",; "))]


def _from_clock(time: str) -> str:
    """Anything else is left for the manifest's rules to judge."""
    with suppress(ValueError):
        if ":" in time:
            return f"{parse_seconds(time)}s"
    return time


def _in_file(path: Path) -> list[float]:
    ends: list[float] = []
    for line, cell in _cells(path):
        try:
            end = parse_seconds(cell)
        except ValueError:
            advice = "give one a line, or a table with a column named end"
            if "frame" in cell.casefold():
                advice = "give the numbers of frames in a manifest, as stepEndFrames: [360, 945]"
            raise FileError(
                path, line, f"{cell!r:.60} is no time such as 12.5, 31s or 1:05; {advice}"
            ) from None
        if end <= (ends[-1] if ends else 0):
            raise FileError(path, line, "each step must end later than the one before, and after 0")
        if len(ends) == MAX_STEPS:
            raise FileError(path, line, f"the limit is {MAX_STEPS:,} steps")
        ends.append(end)
    if not ends:
        raise FileError(path, None, "it lists no step")
    return ends


def _cells(path: Path) -> Iterator[tuple[int, str]]:
    text = read_text(path, limit=MAX_STEP_LIST_BYTES, noun="a list of step ends")
    if table := Table.find(path, text, _COLUMNS, required=["end"]):
        return ((table.line, table.plain_number(row["end"])) for row in table.rows())
    return listed_values(text, foreign_words=_NO_ENDS_IN_SECONDS)
