"""Quantities that manifests write with a unit, and that code sees as plain numbers."""

import functools
import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

MAX_DURATION = 365 * 24 * 3600.0

_NUMBER = r"([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})"
_SPACE = "[ \u00a0\u202f]?"  # Word processors put a no-break space before a unit.
_PART = re.compile(f"{_NUMBER}{_SPACE}([^0-9. ]+)")
_BARE_NUMBER = re.compile(r"\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_CLOCK = re.compile(r"(?:([0-9]{1,3}):)?([0-9]{1,4}):([0-5][0-9](?:[.,][0-9]+)?)")


@dataclass(frozen=True, eq=False)
class _Quantity:
    noun: str
    example: str
    factors: dict[str, float]
    """By a pattern of each unit's spellings, in the syntax that Python and the API server share."""
    written_as: dict[str, float]
    """The units that `format` chooses from, largest first."""
    decimals: int
    """How finely it is kept, so that whatever was parsed can be formatted and parsed again."""
    compound: str = ""
    """A pattern for larger parts that may come first."""

    @functools.cached_property
    def pattern(self) -> str:
        return f"^{self.compound}{_NUMBER}{_SPACE}({'|'.join(self.factors)})$"

    def parse(self, text: object) -> float:
        if not (isinstance(text, str) and re.fullmatch(self.pattern, text)):
            raise ValueError(f"{text!r} {self._mistake(str(text))}: write it like {self.example}")
        total = sum(float(number) * _factor(self, unit) for number, unit in _PART.findall(text))
        # Rounded so that 0.1% is the float that 0.001 is, and formatting gives the text back.
        return round(float(f"{total:.15g}"), self.decimals)

    def _mistake(self, text: str) -> str:
        if re.fullmatch(_NUMBER, text):
            return "needs a unit"
        if re.fullmatch(self.pattern, text.replace(",", ".")):
            return "has a comma where a decimal point belongs"
        if re.fullmatch(self.pattern, text.removeprefix("-")):
            return "must not be negative"
        if "bit" in self.written_as and re.search(r"(B|Bps|BPS|B/s|[mg]bps|[mg]b/s)$", text):
            return "could mean bytes or bits"
        if re.fullmatch(self.pattern, text.lower()):
            return "needs its unit in lower case"
        return f"is not {self.noun}"

    def format(self, value: float) -> str:
        *larger, smallest = self.written_as
        unit = next((unit for unit in larger if abs(value) >= self.written_as[unit]), smallest)
        return f"{value / self.written_as[unit]:.9f}".rstrip("0").rstrip(".") + unit


@functools.cache
def _factor(quantity: _Quantity, unit: str) -> float:
    return next(factor for spellings, factor in quantity.factors.items() if re.fullmatch(spellings, unit))


_MINUTES, _HOURS = "m|mins?|minutes?", "h|hrs?|hours?"
_BITS = "[bB]its?(?:/s|/sec)?"
_DURATION = _Quantity(
    "a duration",
    "20ms, 1.5s or 2m",
    {
        "[u\u00b5\u03bc]s(?:ecs?)?": 1e-6,  # The micro sign and the Greek letter look the same.
        "ms|msecs?|milliseconds?": 1e-3,
        "s|secs?|seconds?": 1,
        _MINUTES: 60,
        _HOURS: 3600,
    },
    {"s": 1, "ms": 1e-3},
    decimals=9,
    compound=f"([0-9]{{1,4}} ?({_HOURS}) ?)?([0-9]{{1,4}} ?({_MINUTES}) ?)?",  # 1h30m, 1 min 30 s
)
_RATE = _Quantity(
    "a rate in bits a second",
    "50Mbit or 50 Mbps",
    {
        f"{_BITS}|bps|b/s": 1,
        f"[kK](?:{_BITS}|bps|b/s)": 1e3,
        # To tc, the lower-case mbps and gbps mean bytes.
        f"[mM]{_BITS}|Mbps|Mb/s": 1e6,
        f"[gG]{_BITS}|Gbps|Gb/s": 1e9,
    },
    {"Gbit": 1e9, "Mbit": 1e6, "kbit": 1e3, "bit": 1},
    decimals=0,
)
_PERCENT = _Quantity("a percentage", "0.1% or 5%", {"%|percent": 0.01}, {"%": 0.01}, decimals=11)

format_duration = _DURATION.format
format_rate = _RATE.format
format_percent = _PERCENT.format


def parse_duration(text: object) -> float:
    if (seconds := _DURATION.parse(text)) > MAX_DURATION:
        raise ValueError(f"{text} is more than a year")
    return seconds


def parse_seconds(text: str) -> float:
    """For a cell of a table: a bare number of seconds, a duration, or a clock's reading such as 1:05.5."""
    if clock := _CLOCK.fullmatch(text):
        return round(int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", ".")), 6)
    if _BARE_NUMBER.fullmatch(text) and float(text) <= MAX_DURATION:
        return float(text)
    return parse_duration(text)


def _parse_positive_duration(text: object) -> float:
    if (seconds := parse_duration(text)) == 0:
        raise ValueError("must be longer than zero")
    return seconds


def parse_rate(text: object) -> float:
    if (rate := _RATE.parse(text)) == 0:
        raise ValueError("must be more than zero")
    return rate


def parse_percent(text: object) -> float:
    if (share := _PERCENT.parse(text)) > 1:
        raise ValueError(f"{text} is more than 100%")
    return share


def _schema(quantity: _Quantity) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "pattern": quantity.pattern})


PATTERN_NAMES = {_DURATION.pattern: "duration", _RATE.pattern: "rate", _PERCENT.pattern: "percentage"}

Duration = Annotated[
    float, BeforeValidator(parse_duration), PlainSerializer(format_duration), _schema(_DURATION)
]
"""Seconds."""
PositiveDuration = Annotated[
    float, BeforeValidator(_parse_positive_duration), PlainSerializer(format_duration), _schema(_DURATION)
]
Rate = Annotated[float, BeforeValidator(parse_rate), PlainSerializer(format_rate), _schema(_RATE)]
"""Bits a second."""
Percent = Annotated[float, BeforeValidator(parse_percent), PlainSerializer(format_percent), _schema(_PERCENT)]
"""A share from 0 to 1."""
