"""Sensors, and the monitor that reads them in the background and at both ends of each phase."""

import contextlib
import ctypes
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from cloudletbench.results.device import Use
from cloudletbench.results.samples import Measure


class Unreadable(Exception):
    """Its message is the reason why a figure is null."""


@dataclass(frozen=True)
class Sensor:
    source: str
    kind: Literal["counter", "rate", "level"]
    """A counter only grows. A rate, such as watts, is added up over time. A level is taken as it is."""
    read: Callable[[], float]
    """Raises Unreadable or OSError."""
    resolution: float = 0.0
    """The shortest time of which it says something."""
    take_peak: Callable[[], float] | None = None
    """A level's exact maximum since the last call, which sampling could miss."""


Finders = dict[Measure, Callable[[], Sensor]]
"""Each raises Unreadable or OSError where there is no such sensor."""


def read_short(path: Path) -> str:
    """A kernel's file of a few lines. Python's file objects would cost more than the reading."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 8192).decode(errors="replace")
    finally:
        os.close(descriptor)


def read_number(path: Path) -> float:
    text = read_short(path)
    try:
        return float(text)
    except ValueError:
        raise Unreadable(f"{path} holds no number") from None


def reason_of(error: Unreadable | OSError) -> str:
    if isinstance(error, OSError):
        return f"cannot read {error.filename or 'the sensor'}: {error.strerror}"
    return str(error)


_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)

INTERVAL_SECONDS = 0.25
"""Where a figure rests on the samples. Counters and exact peaks are read once a second."""
_FIGURES: dict[Measure, str] = {"memoryBytes": "peakMemoryBytes", "gpuMemoryBytes": "peakGpuMemoryBytes"}
"""Those that are not named like their measure."""


class Sample(NamedTuple):
    at: float
    """By the monitor's clock."""
    values: dict[Measure, float]
    """Totals since the monitor began, apart from memory and `gpuUtilization`."""


@dataclass
class Measurement:
    """Filled in when its phase ends."""

    start: float = 0.0
    use: Use = field(default_factory=Use)
    unavailable: dict[str, str] = field(default_factory=dict)


class _Track:
    """One sensor's readings so far."""

    def __init__(self, sensor: Sensor, now: float) -> None:
        self.sensor = sensor
        self.latest = self.peak = sensor.read()
        self.total = 0.0
        self.failure: str | None = None
        """Since the phase began."""
        self._read_at = now

    def update(self, now: float) -> bool:
        try:
            value = self.sensor.read()
            if self.sensor.kind == "counter" and value < self.latest:
                self.latest = value
                raise Unreadable(f"{self.sensor.source} went backwards")
        except (Unreadable, OSError) as error:
            self.failure = reason_of(error)
            return False
        if self.sensor.kind == "counter":
            self.total += value - self.latest
        elif self.sensor.kind == "rate":
            self.total += (value + self.latest) / 2 * (now - self._read_at)
        self.latest, self.peak, self._read_at = value, max(self.peak, value), now
        return True

    def take_peak(self) -> float:
        peak, self.peak = self.peak, self.latest
        try:
            return max(peak, self.sensor.take_peak()) if self.sensor.take_peak else peak
        except (Unreadable, OSError) as error:
            self.failure = reason_of(error)
            return peak


class Monitor:
    """A sensor that fails costs its figure for that phase, and never the run."""

    def __init__(
        self,
        finders: Finders,
        *,
        wait_for_gpu: Callable[[], None] | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.clock = clock
        self._wait_for_gpu = wait_for_gpu
        self._lock = threading.Lock()
        self._tracks: dict[Measure, _Track] = {}
        self._missing: dict[str, str] = {}
        for measure, find in finders.items():
            try:
                self._tracks[measure] = _Track(find(), clock())
            except (Unreadable, OSError) as error:
                self._missing[_figure(measure)] = reason_of(error)

    @property
    def sources(self) -> dict[str, str]:
        return {_figure(measure): track.sensor.source for measure, track in self._tracks.items()}

    def add_to_totals(self, earlier: Mapping[Measure, float]) -> None:
        for measure, track in self._tracks.items():
            track.total += earlier.get(measure, 0.0)

    def sample(self) -> Sample:
        with self._lock:
            return self._sample()

    @contextlib.contextmanager
    def sampling(self, on_sample: Callable[[Sample], None]) -> Iterator[None]:
        """`on_sample` is called on the monitor's thread."""
        stop = threading.Event()
        sensors = [track.sensor for track in self._tracks.values()]
        is_exact = all(sensor.kind == "counter" or sensor.take_peak for sensor in sensors)

        def keep_sampling() -> None:
            while not stop.wait(1.0 if is_exact else INTERVAL_SECONDS):
                on_sample(self.sample())

        thread = threading.Thread(target=keep_sampling, name="monitor", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    @contextlib.contextmanager
    def measure(self, *, afresh: bool = True) -> Iterator[Measurement]:
        """Phases must not nest. Unless `afresh`, the peak includes memory that earlier phases freed."""
        self._finish_queued_work()
        if afresh and _malloc_trim:
            _malloc_trim(0)  # glibc keeps what an earlier phase freed, which would count towards this peak.
        with self._lock:
            for track in self._tracks.values():
                track.failure = None
            self._sample()
            # NVML's energy counter takes 3 ms of CPU to read, so the clock and exact counters start after it.
            measurement = Measurement(start=self.clock())
            for track in self._tracks.values():
                if track.sensor.kind == "counter" and not track.sensor.resolution:
                    track.update(measurement.start)
            totals = {measure: track.total for measure, track in self._tracks.items()}
            for track in self._tracks.values():
                track.take_peak()
        yield measurement
        self._finish_queued_work()
        with self._lock:
            self._conclude(measurement, totals, self._sample().at - measurement.start)

    def _finish_queued_work(self) -> None:
        if self._wait_for_gpu:
            self._wait_for_gpu()

    def _sample(self) -> Sample:
        now = self.clock()
        values = {}
        for measure, track in self._tracks.items():
            if track.update(now):
                is_level = track.sensor.kind == "level" or measure == "gpuUtilization"
                values[measure] = track.latest if is_level else track.total
        return Sample(now, values)

    def _conclude(self, measurement: Measurement, before: dict[Measure, float], seconds: float) -> None:
        figures, reasons = {"seconds": seconds}, dict(self._missing)
        for measure, track in self._tracks.items():
            sensor, name = track.sensor, _figure(measure)
            value = track.take_peak() if sensor.kind == "level" else track.total - before[measure]
            if track.failure:
                reasons[name] = track.failure
            elif seconds < sensor.resolution:
                reasons[name] = (
                    f"the phase was shorter than the {sensor.resolution:g} s that {sensor.source} needs"
                )
            elif measure.endswith("Joules") and not 0 < value < math.inf:
                reasons[name] = f"{sensor.source} stands still"
            else:
                figures[name] = value / seconds if measure == "gpuUtilization" else value
        # A part of the energy must not pass for the whole.
        parts = ["cpuJoules", "gpuJoules"] if self._wait_for_gpu else ["cpuJoules"]
        parts = ["boardJoules"] if "boardJoules" in self._tracks else parts
        if all(part in figures for part in parts):
            figures["energyJoules"] = sum(figures[part] for part in parts)
        else:
            lacking = (reasons.get(part) for part in dict.fromkeys([*parts, "boardJoules"]))
            reasons["energyJoules"] = ", and ".join(filter(None, lacking))
        measurement.use, measurement.unavailable = Use.model_validate(figures), reasons


def _figure(measure: Measure) -> str:
    return _FIGURES.get(measure, measure)
