"""Reads a table of people's step times."""

import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.text.tables import Table
from cloudletbench.units import parse_seconds

_LONGEST_SECONDS = 3600.0
_UNIT = "(s|secs?|seconds)?"
# The first of each is EdgeDroid 2.0's name.
_COLUMNS = {
    "run_id": ("runid", "participant"),
    "exec_time": (f"exectime{_UNIT}", "workseconds"),
    "ttf": (f"ttf{_UNIT}", f"timetofeedback{_UNIT}"),
    "neuroticism": ("neuroticism",),
}


@dataclass
class Participant:
    neuroticism: float | None
    work: list[float] = field(default_factory=list)
    """Seconds for each step, in order."""
    delays: list[float] = field(default_factory=list)
    """The time-to-feedback that followed each."""


def read_participants(path: Path) -> list[Participant]:
    """Raises InputError."""
    table = Table.read(path, _COLUMNS, required=("run_id", "exec_time", "ttf"))
    participants: dict[str, Participant] = {}
    for row in table.rows():
        # An accent or a space that is encoded in two ways must not make two people of one.
        if not (name := unicodedata.normalize("NFKC", row["run_id"])):
            raise table.error("run_id is empty")
        level = _number(table, row, "neuroticism", float, 1, "from 0 to 1") if "neuroticism" in row else None
        person = participants.setdefault(name, Participant(level))
        if person.neuroticism != level:
            raise table.error(f"{name:.40} had a neuroticism of {person.neuroticism} before")
        for column, times in (("exec_time", person.work), ("ttf", person.delays)):
            times.append(
                _number(table, row, column, parse_seconds, _LONGEST_SECONDS, "of seconds, up to an hour")
            )
    if not participants:
        raise InputError(f"{path} has no steps below its header")
    return list(participants.values())


def _number(
    table: Table, row: dict[str, str], column: str, parse: Callable[[str], float], most: float, kind: str
) -> float:
    with suppress(ValueError):
        if 0 <= (number := parse(table.plain_number(row[column]))) <= most:
            return number
    raise table.error(f"{column} is {row[column][:40]!r}, but must be a number {kind}")
