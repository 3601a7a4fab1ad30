"""A link whose rate follows a log of throughput. It loops."""

import bisect
from array import array
from collections.abc import Iterable
from typing import NamedTuple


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
