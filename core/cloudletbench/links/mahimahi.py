"""Mahimahi's traces: one time in milliseconds a line, each a chance to deliver one packet. They loop."""

import bisect
import functools
import hashlib
import itertools
import math
import re
from array import array

from cloudletbench.errors import InputError
from cloudletbench.resources.link_conditions import PACKET_BYTES
from cloudletbench.text.files import decode, listed_values

MAX_LINK_TRACE_BYTES = 64 * 2**20

_LONGEST_MILLISECONDS = 10**10
# 1,000 could be a thousand. numpy writes 1.000000e+00.
_TIME = re.compile(r"([0-9]+(,(?!000(?!0))0+|(\.[0-9]*)?([eE]\+?[0-9]{1,2})?))(\s?ms)?")
_OTHER_UNITS = "s|secs?|seconds|[un\u00b5\u03bc]s|(micro|nano)seconds|[kmg]?(bps|bits?)|bytes"


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class DeliveryTrace:
    """A `Trace`. Its chances are numbered from 0 through all repeats."""

    def __init__(self, content: bytes, name: str) -> None:
        self._times = _parse(content, name)
        self.chances, self.milliseconds = len(self._times), self._times[-1]
        """Of one repeat."""

    @functools.cached_property
    def distinct_times(self) -> int:
        return sum(1 for _ in itertools.groupby(self._times))

    @property
    def mean_rate(self) -> float:
        return self.chances * PACKET_BYTES * 8e3 / self.milliseconds

    def bytes_before(self, at: float) -> float:
        return self.first_chance(at) * PACKET_BYTES

    def time_to_carry(self, size: float) -> float:
        return self.time_of(int(size - 1) // PACKET_BYTES)

    def time_of(self, chance: int) -> float:
        repeat, index = divmod(chance, self.chances)
        return (repeat * self.milliseconds + self._times[index]) / 1e3

    def first_chance(self, at: float) -> int:
        """The first at or after a time, which is also how many came before it."""
        millisecond = math.ceil(at * 1e3 - 1e-6)
        # A repeat's last line falls on the same instant as a 0 in the next one.
        repeat = max(0, millisecond - 1) // self.milliseconds
        index = bisect.bisect_left(self._times, millisecond - repeat * self.milliseconds)
        return repeat * self.chances + index


def _parse(content: bytes, name: str) -> "array[int]":
    times = array("q")
    for line, cell in listed_values(decode(content, name), foreign_words=_OTHER_UNITS):
        time = float(match[1].replace(",", ".")) if (match := _TIME.fullmatch(cell)) else math.nan
        if not (time.is_integer() and time < _LONGEST_MILLISECONDS):
            raise InputError(
                f"{name}, line {line}: {cell[:30]!r} is not a whole number of milliseconds; "
                "a Mahimahi trace has one on each line, counted from the trace's start"
            )
        if times and time < times[-1]:
            raise InputError(f"{name}, line {line}: time goes back from {times[-1]} to {time:.0f} ms")
        times.append(int(time))
    if not times or times[-1] == 0:
        raise InputError(f"{name} has no length: a Mahimahi trace needs a last time above 0 ms")
    return times
