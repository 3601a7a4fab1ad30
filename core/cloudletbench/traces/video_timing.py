"""From the stamps of a video's frames, which may be uneven or faulty, to frames at an even rate."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from statistics import fmean, median_low
from typing import NamedTuple

from cloudletbench.limits import MAX_FPS
from cloudletbench.resources.traceset import DEFAULT_FPS

END_TOLERANCE = 0.5
"""Seconds. Players round a video's length."""
_TIME_TOLERANCE = 0.001
"""Seconds. Containers round a frame's time."""
_FASTEST_BURST = 120
"""Frames a second. Screen recorders write some frames within a millisecond of each other."""


class Stamp(NamedTuple):
    """In seconds. Containers do not always have each."""

    presentation: float | None
    decoding: float | None
    duration: float | None = None
    is_after_damage: bool = False


def frame_times(stamps: Sequence[Stamp], period: float, longest_gap: float) -> list[float]:
    """From 0, and never falling. They stop where frames were lost to damage.

    A frame follows the one before by `period` if it has no stamp, or if the clock was set anew: then its
    stamp goes back, or on by more than `longest_gap`.
    """
    # AVI has no presentation stamps, and those made up for it are out of order where there are B-frames.
    clock = min([s.presentation for s in stamps], [s.decoding for s in stamps], key=_faults)
    times: list[float] = []
    origin = None
    for stamp, reading in zip(stamps, clock, strict=True):
        last = times[-1] if times else -period
        time = last + period
        if reading is not None:
            if origin is None or not -END_TOLERANCE < reading - origin - last <= longest_gap:
                origin = reading - time
            time = max(reading - origin, last)
        if stamp.is_after_damage and time - last > 2.5 * period:
            break
        times.append(time)
    return times


def _faults(clock: Sequence[float | None]) -> int:
    """A decoder's last frames have no decoding stamp, which is no fault."""
    known = [reading for reading in clock if reading is not None]
    return sum(later <= earlier for earlier, later in pairwise(known)) if known else len(clock)


def is_even(times: Sequence[float], length: float, fps: float) -> bool:
    """Whether each frame can be shown once, and be within half a frame of its time."""
    is_held = length - times[-1] > 1 / fps + END_TOLERANCE
    return not is_held and all(abs(time * fps - index) < 0.5 for index, time in enumerate(times))


def full_rate(times: Sequence[float], stated: float) -> float:
    """The rate of the quickest stretches, which is the camera's own while it has light enough."""
    gaps = sorted(later - earlier for earlier, later in pairwise(times) if later > earlier)
    if not gaps:
        return stated
    usual = median_low(gap for gap in gaps if gap <= 1.2 * gaps[len(gaps) // 10])
    quick = 1 / fmean(gap for gap in gaps if abs(gap / usual - 1) < 0.2)  # Stamps may be whole milliseconds.
    rate = stated if abs(quick / stated - 1) < 0.05 else float(f"{quick:.3g}")
    return min(rate, max(_FASTEST_BURST, round(len(gaps) / times[-1])), MAX_FPS)


@dataclass(frozen=True)
class Timeline:
    times: Sequence[float]
    """Of each frame, as a player's clock has them."""
    end: float
    fps: float
    is_even: bool

    def shown(self, start: float = 0, end: float = math.inf) -> list[int]:
        """The number of the frame in view at each tick of a span. Where the rate varies, frames repeat."""
        own = range(*(bisect_left(self.times, time - _TIME_TOLERANCE) for time in (start, end)))
        if self.is_even or not own.stop:
            return list(own)
        first = self._tick(max(start, self.times[0]))
        count = max(self._tick(min(end, self.end)) - first, bool(own))
        shown: list[int] = []
        for frame in own:
            tick = min(self._tick(self.times[frame]) - first, count - 1)
            shown += [frame - 1] * (tick - len(shown))
            if len(shown) > min(tick + 1, count - 1):  # Rather than be dropped, a frame comes a tick late.
                shown.pop()
            shown.append(frame)
        return shown + [own.stop - 1] * (count - len(shown))

    def _tick(self, time: float) -> int:
        return round((time - self.times[0]) * self.fps)


def plausible_rate(*stated: Fraction | None) -> float:
    return next((round(float(rate), 6) for rate in stated if rate and 0 < rate <= MAX_FPS), DEFAULT_FPS)
