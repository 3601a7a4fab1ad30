"""A link whose rate follows a log of throughput, in a loop, and the units in which logs give rates."""

import bisect
import functools
import re
from array import array
from collections.abc import Iterable
from typing import NamedTuple

_PER_SECOND = r"\s?(?:/|_|[\s_]per[\s_])\s?s(?:ec(?:ond)?)?"
UNIT = rf"(?i:(?:[kmg]i?|kilo|mega|giga)?(?:bps|(?:bits?|bytes?|b){_PER_SECOND})|[kmg]bits?(?:ps|s)?)"
"""A pattern without groups."""

_IN_A_NAME = re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[KMG])){UNIT}(?![A-Za-z])")
_PARTS = re.compile(r"(?P<prefix>[kmg]i?|kilo|mega|giga)?(?P<of>bit|byte|b)(?P<rest>.*)", re.IGNORECASE)


def unit_in(name: str) -> str | None:
    """Of a column, such as throughput_kbps or Rate (Mbit/s)."""
    return match[0] if (match := _IN_A_NAME.search(name)) else None


@functools.lru_cache(maxsize=256)
def bits_per_second(unit: str) -> float | None:
    """Of one such unit. None where a change of case has hidden whether it is bits or bytes, as in mb/s."""
    parts = _PARTS.fullmatch(unit)
    assert parts
    prefix, of, rest = parts["prefix"] or "", parts["of"], parts["rest"]
    is_abbreviated = len(of) == 1
    if is_abbreviated and rest.lower() != "ps" and (unit.isupper() or (of == "b" and prefix in ("m", "g"))):
        return None
    is_bytes = of.lower() == "byte" or (of == "B" and rest != "PS")
    # iperf's KBytes are 1024 bytes, though its Kbits are 1000 bits.
    is_binary = prefix.lower().endswith("i") or unit.endswith("Bytes/sec")
    power = " kmg".index(prefix[:1].lower())
    return float((1024 if is_binary else 1000) ** power * (8 if is_bytes else 1))


class Span(NamedTuple):
    seconds: float
    rate: float
    """In bits a second."""


class ThroughputLog:
    """A `Trace` that carries bytes evenly within each span, so a steady log is the same as a `rate`."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._times, self._bytes = array("d", [0]), array("d", [0])
        for seconds, rate in spans:
            if self._times[-1] + seconds > self._times[-1]:
                self._times.append(self._times[-1] + seconds)
                self._bytes.append(self._bytes[-1] + seconds * rate / 8)

    @property
    def mean_rate(self) -> float:
        return self._bytes[-1] and 8 * self._bytes[-1] / self._times[-1]

    def bytes_before(self, at: float) -> float:
        repeat, rest = divmod(max(at, 0), self._times[-1])
        end = bisect.bisect_right(self._times, rest)
        return repeat * self._bytes[-1] + _between(rest, self._times, self._bytes, end)

    def time_to_carry(self, size: float) -> float:
        repeat, rest = divmod(size, self._bytes[-1])
        if rest == 0:  # They are through before an outage that ends the log.
            repeat, rest = repeat - 1, self._bytes[-1]
        end = bisect.bisect_left(self._bytes, rest)
        return repeat * self._times[-1] + _between(rest, self._bytes, self._times, end)


def _between(x: float, xs: "array[float]", ys: "array[float]", end: int) -> float:
    return ys[end - 1] + (x - xs[end - 1]) / (xs[end] - xs[end - 1]) * (ys[end] - ys[end - 1])
