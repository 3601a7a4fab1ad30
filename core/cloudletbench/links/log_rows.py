"""Reads the rows of a throughput log that is a table, or one number a line."""

import math
import re
from itertools import pairwise

from pydantic.alias_generators import to_camel

from cloudletbench.links.log_columns import NOT_RECORDED, Log
from cloudletbench.links.log_times import (
    SECONDS_IN,
    are_even,
    clock_seconds,
    durations,
    evident_time_unit,
    time_unit_in,
    usual_step,
)
from cloudletbench.links.throughput import UNIT, Span, bits_per_second, unit_in
from cloudletbench.resources.link_conditions import TraceSource
from cloudletbench.text.files import FileError
from cloudletbench.text.tables import Table

SET_UNIT = "set trace.unit, such as Mbit or kbit"
TIME_SETTINGS = ("time_unit", "stamped_at")

_SET_INTERVAL = "set trace.interval to how long a row lasts"
_DEFAULT_INTERVAL = 1.0
_UNIT_AT_END = re.compile(rf"{UNIT}$")
_DECIMAL_COMMAS = "if these are decimal commas, put a header such as rate above them"


def log_spans(log: Log, name: str, source: TraceSource) -> list[Span]:
    table = log.table
    if "bytes" in table.columns:
        refuse_settings(name, source, "unit", "interval", *TIME_SETTINGS)
        counts = ((_number(table, row["bytes"]), _number(table, row["milliseconds"])) for row in table.rows())
        return [Span(ms / 1e3, 8e3 * size / ms) for size, ms in counts if ms]
    rates, times = _Rates(log, source), _Times(log, source)
    is_timed = "time" in table.columns and source.interval is None
    known: list[float] = []
    for row in table.rows():
        if (rate := rates.read(row)) is not None:
            known.append(rate)
            if is_timed:
                times.add(row["time"])
        elif known and not is_timed:
            known.append(known[-1])
    if not known:
        raise FileError(name, None, "it has no rates")
    rates.check_setting(name)
    if not is_timed:
        refuse_settings(name, source, *TIME_SETTINGS)
        return [Span(source.interval or _DEFAULT_INTERVAL, rate) for rate in known]
    seconds = times.seconds(name)
    if log.has_bare_pairs and source.stamped_at is None and not are_even(seconds):
        raise FileError(
            name,
            None,
            "its times are uneven, so it matters whether a rate starts or ends at its time; set "
            "trace.stampedAt to start, or to end as for Pensieve's traces",
        )
    return list(map(Span, durations(seconds, stamped_at_end=source.stamped_at == "end"), known))


def refuse_settings(name: str, source: TraceSource, *fields: str) -> None:
    for field in fields:
        if getattr(source, field) is not None:
            raise FileError(name, None, f"trace.{to_camel(field)} has no effect on this file; leave it out")


class _Rates:
    def __init__(self, log: Log, source: TraceSource) -> None:
        self._table, self._setting = log.table, source.unit
        self._of_header = unit_in(log.names.get("rate", ""))
        self._fallback = source.unit or log.implied_unit
        self._stated: set[float] = set()
        self._has_used_setting = False

    def read(self, row: dict[str, str]) -> float | None:
        cell, unit = row["rate"], row.get("unit") or None
        if cell.lower() in NOT_RECORDED:
            return None
        if own := _UNIT_AT_END.search(cell[-30:]):
            cell, unit = cell.removesuffix(own[0]).rstrip(), own[0]
        if unit and not re.fullmatch(UNIT, unit):
            raise self._table.error(f"{unit!r:.40} is no unit of rate, such as Mbit/s")
        if (number := _number(self._table, cell)) == 0:
            return 0.0
        unit = unit or self._of_header
        if unit and (factor := bits_per_second(unit)):
            self._stated.add(factor)
            return number * factor
        if self._fallback is None:
            cause = (
                f"{unit} could mean bits or bytes" if unit else f"the file does not give the unit of {cell}"
            )
            raise self._table.error(f"{cause}; {SET_UNIT}")
        self._has_used_setting = True
        return number * (bits_per_second(self._fallback) or 0)

    def check_setting(self, name: str) -> None:
        is_idle = self._setting and self._stated and not self._has_used_setting
        if is_idle and bits_per_second(self._setting or "") not in self._stated:
            raise FileError(name, None, f"it gives another unit than {self._setting}; leave trace.unit out")


class _Times:
    def __init__(self, log: Log, source: TraceSource) -> None:
        self._log, self._setting = log, source.time_unit
        self._stated = time_unit_in(log.names.get("time", ""))[1]
        self._times: list[float] = []
        self._are_seconds: bool | None = None
        self._last_cell = ""

    def add(self, cell: str) -> None:
        table, previous = self._log.table, self._times[-1] if self._times else None
        rest, unit = time_unit_in(cell)
        try:
            time = clock_seconds(cell, previous)
        except ValueError:
            raise table.error(f"{cell!r:.40} tells no second; {_SET_INTERVAL}") from None
        is_seconds = time is not None or unit is not None
        if time is None:
            noun = f"time; write it like 12.5 or 10:15:30, or {_SET_INTERVAL}"
            time = _number(table, rest, noun) * SECONDS_IN[unit or "s"]
        if time and self._are_seconds is None:
            self._are_seconds = is_seconds
        if time and is_seconds != self._are_seconds:
            raise table.error(f"the time {cell!r:.40} is not written like those above it")
        if previous is not None and time < previous:
            advice = (
                _DECIMAL_COMMAS if self._log.may_have_decimal_commas else "keep one log, in order of time"
            )
            raise table.error(f"time goes back from {self._last_cell:.40} to {cell:.40}; {advice}")
        self._times.append(time)
        self._last_cell = cell

    def seconds(self, name: str) -> list[float]:
        times = self._times
        repeat = any(a == b for a, b in pairwise(times))
        if repeat and self._log.may_have_decimal_commas and not self._are_seconds:
            raise FileError(name, None, f"its times repeat; {_DECIMAL_COMMAS}, or else time,rate")
        if len(times) > 1 and times[0] == times[-1]:
            raise FileError(name, None, f"all its times are the same; {_SET_INTERVAL}")
        stated = "s" if self._are_seconds else self._stated
        if stated and self._setting not in (None, stated):
            raise FileError(name, None, "it gives the unit of its times; leave trace.timeUnit out")
        if (unit := stated or self._setting or evident_time_unit(times)) is None:
            step = usual_step(times)
            # Tiny steps are a spreadsheet's days.
            advice = _SET_INTERVAL if step < 1 else f"set trace.timeUnit to s or ms, or {_SET_INTERVAL}"
            raise FileError(name, None, f"its times are {step:g} apart, and have no unit; {advice}")
        return [(time - times[0]) * SECONDS_IN[unit] for time in times]


def _number(table: Table, cell: str, noun: str = "rate") -> float:
    try:
        number = float(table.plain_number(cell))
    except ValueError:
        number = math.nan
    if not 0 <= number < 1e20:
        raise table.error(f"{cell!r:.40} is no {noun}")
    return number
