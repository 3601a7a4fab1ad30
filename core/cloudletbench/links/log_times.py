"""The times of a throughput log, and how long each of its rows lasts."""

import re
import statistics
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby, pairwise

_DAY = 86_400
DATE_AND_TIME = r"[0-9]{1,4}[-./][0-9]{1,2}[-./][0-9]{1,4}[ T_][0-9]{1,2}[:.][0-9]{2}(?:[:.][0-9]{2})?"
"""A pattern without groups."""
# G-NetTrack writes 2019.12.14_10.16.30.
_CLOCK = re.compile(
    r"(?:(?:(?P<year>[0-9]{4})[-./](?P<month>[0-9]{1,2})[-./](?P<day>[0-9]{1,2})"
    r"|(?P<other_date>[0-9]{1,2}[-./][0-9]{1,2}[-./][0-9]{2,4})),?[ T_])?"
    r"(?:(?P<hours>[0-9]{1,3})[:.](?=[0-9]{2}:|(?<=[ T_][0-9]{2}\.)[0-9]{2}\.))?"
    r"(?P<minutes>[0-9]{1,4})(?(hours)[:.]|:)(?P<seconds>[0-9]{2}(?:[.,][0-9]{1,9})?)"
    r"(?:\s?(?P<half>[AaPp])[Mm])?\s?(?:Z|UTC|(?P<sign>[-+])(?P<zone_hours>[0-9]{2}):?(?P<zone_minutes>[0-9]{2}))?"
)
_TIME_UNIT = re.compile(
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:(?:in[ _])?"
    r"(?:(?P<s>s|secs?|seconds?)|(?P<ms>ms|msecs?|millis(?:econds?)?)"
    r"|(?P<us>[u\u00b5]s|usecs?|microseconds?)|(?P<ns>ns|nanoseconds?)|(?P<min>mins?|minutes?)))[)\]]?$"
)
SECONDS_IN = {"min": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def time_unit_in(text: str) -> tuple[str, str | None]:
    """Splits a name such as time_ms, or a cell such as 500 ms, into the rest and a key of `SECONDS_IN`."""
    match = _TIME_UNIT.search(text)
    return (text[: match.start()].rstrip(" _(["), match.lastgroup) if match else (text, None)


def is_clock_time(cell: str) -> bool:
    return _CLOCK.fullmatch(cell) is not None


def clock_seconds(cell: str, previous: float | None) -> float | None:
    """None unless it is a clock's reading. Raises ValueError for one that does not tell the second."""
    if (clock := _CLOCK.fullmatch(cell)) is None:
        return None
    if clock["hours"] is None and (clock["year"] or clock["other_date"] or clock["half"]):
        raise ValueError(cell)
    hours = int(clock["hours"] or 0)
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"] in "Pp")
    seconds = 3600 * hours + 60 * int(clock["minutes"]) + float(clock["seconds"].replace(",", "."))
    if clock["sign"]:
        offset = 3600 * int(clock["zone_hours"]) + 60 * int(clock["zone_minutes"])
        seconds -= offset if clock["sign"] == "+" else -offset
    if clock["year"]:
        date = datetime(int(clock["year"]), int(clock["month"]), int(clock["day"]), tzinfo=UTC)
        return seconds + date.timestamp()
    # Only differences count, so it need not be known whether 01/02 is in January.
    return seconds if previous is None else seconds + _DAY * max(0, round((previous - seconds) / _DAY))


def evident_time_unit(times: Sequence[float]) -> str | None:
    """Of bare numbers: Unix time shows its unit by its size, and small steps are seconds."""
    for unit, seconds in SECONDS_IN.items():
        if unit != "min" and 1e9 <= times[0] * seconds < 1e10:
            return unit
    return "s" if 0.001 <= round(usual_step(times), 6) < 10 else None


def usual_step(times: Sequence[float]) -> float:
    steps = [later - earlier for earlier, later in pairwise(times) if later > earlier]
    return statistics.median_low(steps) if steps else 1.0


def are_even(times: Sequence[float]) -> bool:
    """But for a logger's jitter."""
    step = usual_step(times)
    return all(abs(later - earlier - step) <= step / 10 for earlier, later in pairwise(times))


def durations(times: Sequence[float], *, stamped_at_end: bool) -> list[float]:
    """Rows of one time share it evenly. The row that has no neighbour to measure by lasts the usual step."""
    moments = [(time, len(list(rows))) for time, rows in groupby(times)]
    steps = [later - earlier for (earlier, _), (later, _) in pairwise(moments)]
    steps.insert(0 if stamped_at_end else len(steps), usual_step(times))
    return [step / count for step, (_, count) in zip(steps, moments, strict=True) for _ in range(count)]
