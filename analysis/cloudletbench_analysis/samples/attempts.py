"""One stored attempt: its records, its window, and its samples with the clocks corrected."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench.accuracy.frames import FrameScores
from cloudletbench.errors import InputError
from cloudletbench.plan.applications import split_assignment
from cloudletbench.plan.windows import full_window, planned_coverage, stop_time
from cloudletbench.results.attempt import DEVICE_SHARD, Assignment, AttemptManifest
from cloudletbench.results.criteria import exceeds
from cloudletbench.results.files import list_attempts, read_record
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.observed import ObservedPod
from cloudletbench.results.samples import (
    CAPTURES,
    FRAMES,
    GAVE_UP,
    READINGS,
    STEPS,
    TASKS,
    Columns,
    Feedback,
    Floats,
    Table,
    frame_events,
    user_columns,
)
from cloudletbench.results.shard import BackendClock, ShardReport
from cloudletbench.users.lengths import longest_task_seconds

PARTS = ("group", "pool", "instance", "node")
"""By what users are told apart."""

_BATCH_ROWS = 250_000
# Ordinary quartz clocks stay within this of each other. It bounds a drift that could not be measured.
_UNMEASURED_DRIFT = 100e-6
TIMESTAMP_SLACK = 0.02
"""Seconds. Some clocks tick only every 16 ms."""
_LEAST_POSSIBLE = 0.9


@dataclass(frozen=True)
class Span:
    """The time that an attempt's statistics cover, in seconds from its start."""

    start: float
    end: float
    basis: Literal["overlap", "wholeRun"]
    """The whole run is taken where the backend's failure left nothing else to look at."""

    @property
    def seconds(self) -> float:
        return self.end - self.start


class Labels(NamedTuple):
    """Some text for each row, as its place among the sorted names."""

    names: list[str]
    codes: NDArray[np.intp]

    def of(self, row: int) -> str:
        return self.names[int(self.codes[row])]


class StoredAttempt:
    """A committed attempt that has an assignment. Raises InputError if its records cannot be read.

    Its samples come as plain arrays, which are quick however few the rows, and as data frames. Among the
    arrays, `seat` is the place of each row's user in the assignment.

    Of a mixed point, only its `applications` have frames, since each is scored and bounded in its own way.
    """

    def __init__(self, folder: Path, paths: AttemptPaths) -> None:
        self.folder, self.paths = folder, paths
        manifest = read_record(AttemptManifest, folder / paths.manifest)
        assignment = read_record(Assignment, folder / paths.assignment)
        if manifest is None or assignment is None:
            raise InputError(f"{folder / (paths.assignment if manifest else paths.manifest)} is missing")
        self._set_up(manifest, assignment, self)

    def _set_up(self, manifest: AttemptManifest, assignment: Assignment, site: "StoredAttempt") -> None:
        self.manifest, self.assignment, self.site = manifest, assignment, site
        self.point, self.objective, self.links = assignment.run.point, assignment.objective, assignment.links
        self.groups = {group.name: group for group in self.point.groups}
        self.seat_count, self.fps = len(assignment.seats), assignment.trace.fps
        self.scores = FrameScores(assignment)
        self.unreadable: set[str] = set()
        """The files that were found to be damaged, and passed over."""

    @cached_property
    def applications(self) -> dict[str, "StoredAttempt"]:
        """Each one's part of it, with the window of them all. Unless it is mixed, itself without a name."""
        if not self.point.is_mixed:
            return {"": self}
        parts = {}
        for name, own in split_assignment(self.assignment).items():
            instances = {instance.name for instance in own.instances}
            failures = [each for each in self.manifest.backend_failures if each.instance in instances]
            parts[name] = part = object.__new__(StoredAttempt)
            part.folder, part.paths = self.folder, self.paths
            part._set_up(
                self.manifest.model_copy(update={"run": own.run, "backend_failures": failures}), own, self
            )
        return parts

    @cached_property
    def reports(self) -> dict[int, ShardReport]:
        """By shard. One that wrote none is missing."""
        reports = {}
        for shard in (shard.index for shard in self.assignment.shards):
            path = self.paths.shard_report(shard)
            try:
                if report := read_record(ShardReport, self.folder / path):
                    reports[shard] = report
            except InputError:
                self.unreadable.add(path)
        return reports

    @cached_property
    def users(self) -> Columns:
        """By seat: user, shard, tokens, frameTimeout and, for stream users, deadlineMs."""
        seats, objective = self.assignment.seats, self.objective
        groups = [self.groups[seat.group] for seat in seats]
        return {
            "user": np.array([seat.user for seat in seats], np.int64),
            "shard": np.array([seat.shard for seat in seats], np.int64),
            "deadlineMs": np.array([1000 * (group.deadline(objective) or np.nan) for group in groups]),
            "tokens": np.array([group.tokens for group in groups], float),
            "frameTimeout": np.array([group.frame_timeout for group in groups], float),
        }

    @cached_property
    def user_kinds(self) -> Columns:
        """By seat, as in `user_columns`."""
        groups = [self.groups[seat.group] for seat in self.assignment.seats]
        return user_columns(groups, self.objective, self.point.backend.effective_protocol)

    @cached_property
    def parts(self) -> dict[str, Labels]:
        """For each of `PARTS`: which one each seat belongs to."""
        pools = {instance.name: instance.pool for instance in self.assignment.instances}
        nodes = {shard: report.node for shard, report in self.reports.items()}
        seats = [
            (seat.group, pools[seat.instance], seat.instance, nodes.get(seat.shard, "unknown"))
            for seat in self.assignment.seats
        ]
        parts = {}
        for place, kind in enumerate(PARTS):
            names, codes = np.unique(np.array([seat[place] for seat in seats], object), return_inverse=True)
            parts[kind] = Labels(names.tolist(), codes)
        return parts

    @cached_property
    def _user_index(self) -> "pd.Index[Any]":
        return pd.Index(self.users["user"])

    @cached_property
    def task_columns(self) -> Columns:
        return self._whole(TASKS)

    @cached_property
    def step_columns(self) -> Columns:
        """Of each step, mistake and correction. Also `workSeconds`, `timeToFeedbackMs` and `inWindow`."""
        steps = self._whole(STEPS)
        wait = np.where(steps["feedback"] != Feedback.NONE, steps["ended"] - steps["finished"], np.nan)
        return steps | {
            "workSeconds": steps["finished"] - steps["started"],
            "timeToFeedbackMs": 1000 * wait,
            "inWindow": self.in_window(steps["finished"]),
        }

    def frame_columns(self) -> Iterator[Columns]:
        """The frames, some at a time, each batch from one shard.

        Besides the stored columns and those of `frame_events` they have: `hasTruth`, `inWindow`, `uplinkMs`,
        `processingMs`, `downlinkMs`, `clockErrorMs` (the error bound of the one-way times) and `latenessMs`.
        """
        assert not self.point.is_mixed, "ask its applications"
        for shard in self.assignment.shards:
            pending: list[Columns] = []
            rows = 0
            for chunk in self._chunks(FRAMES, self.paths.shard_folder(shard.index)):
                pending.append(chunk)
                if (rows := rows + len(chunk["user"])) >= _BATCH_ROWS:
                    yield self._derived(pending, self.reports.get(shard.index))
                    pending, rows = [], 0
            if rows:
                yield self._derived(pending, self.reports.get(shard.index))

    def capture_columns(self, shard: int) -> Columns:
        """Of the frames that the sampling did not want."""
        return self._seated(CAPTURES, list(self._chunks(CAPTURES, self.paths.shard_folder(shard))))

    @cached_property
    def tasks(self) -> pd.DataFrame:
        return self._data_frame(TASKS, self.task_columns)

    @cached_property
    def steps(self) -> pd.DataFrame:
        return self._data_frame(STEPS, self.step_columns)

    def frame_batches(self) -> Iterator[pd.DataFrame]:
        return (self._data_frame(FRAMES, batch) for batch in self.frame_columns())

    def frames(self) -> pd.DataFrame:
        """Every frame at once. Prefer `frame_batches` where runs may be large."""
        batches = list(self.frame_batches()) or [self._data_frame(FRAMES, self._derived([], None))]
        return pd.concat(batches, ignore_index=True)

    @cached_property
    def resources(self) -> pd.DataFrame:
        """The backends' readings in order of time: time, instance, measure, value and pool."""
        if self.site is self:
            return self._readings([self.paths.folder])
        readings = self.site.resources
        return readings[readings["pool"].isin({instance.pool for instance in self.assignment.instances})]

    @cached_property
    def scraped(self) -> pd.DataFrame:
        """Likewise, of the backends' own metrics."""
        return self._readings([self.paths.shard_folder(shard.index) for shard in self.assignment.shards])

    def _readings(self, folders: list[str]) -> pd.DataFrame:
        readings = READINGS.joined([chunk for folder in folders for chunk in self._chunks(READINGS, folder)])
        pools = {instance.name: instance.pool for instance in self.assignment.instances}
        of_pods = {name: pod for name in set(readings["instance"]) if (pod := ObservedPod.parse(name or ""))}
        pools |= {name: pools[pod.instance] for name, pod in of_pods.items() if pod.instance in pools}
        readings["pool"] = np.array([pools.get(name) for name in readings["instance"]], object)
        return pd.DataFrame(taken(readings, np.argsort(readings["time"], kind="stable")))

    @cached_property
    def stays(self) -> Columns:
        """By seat: when each user `came` and `left`, and their `secondsInWindow`. NaN if they never did."""
        came, left = self._came_and_left
        start, end = self.window_edges
        return {"came": came, "left": left, "secondsInWindow": left.clip(start, end) - came.clip(start, end)}

    @cached_property
    def _came_and_left(self) -> tuple[Floats, Floats]:
        tasks, count = self.task_columns, self.seat_count
        seats = tasks["seat"]
        return -largest_by(seats, -tasks["started"], count), largest_by(seats, tasks["ended"], count)

    @property
    def run_seconds(self) -> float:
        return float(self.task_columns["ended"].max(initial=0))

    @cached_property
    def overlap(self) -> tuple[float, float] | None:
        """From the last user's start to the first user's end, which comes earlier if they never overlap.

        With Poisson arrivals, from when the load is steady to the last arrival.
        """
        spans = [span for each in self.site.applications.values() if (span := each._own_overlap())]
        if not spans:
            return None
        starts, ends = zip(*spans, strict=True)
        return max(starts), max(ends) if self.point.require_population().arrival.poisson else min(ends)

    def _own_overlap(self) -> tuple[float, float] | None:
        if not len(self.task_columns["seat"]):
            return None
        came, left = self._came_and_left
        start, end = float(np.fmax.reduce(came)), float(np.fmin.reduce(left))
        population = self.point.require_population()
        if poisson := population.arrival.poisson:
            return poisson.settling_seconds or longest_task_seconds(population, self.assignment.trace), start
        # After this, users only wait for their last replies.
        stop = stop_time(self.assignment.run, self.assignment.trace)
        return start, end if stop is None else min(end, stop)

    @cached_property
    def broke_down(self) -> bool:
        """Whether a crash, or users giving up, has already missed the objective."""
        return any(each._has_broken_down() for each in self.site.applications.values())

    def _has_broken_down(self) -> bool:
        tasks = self.task_columns
        gave_up = len(np.unique(tasks["seat"][np.isin(tasks["outcome"], GAVE_UP)]))
        too_many = exceeds(gave_up / max(1, self.seat_count), self.objective.max_gave_up)
        return too_many or bool(self.manifest.backend_failures)

    @cached_property
    def window(self) -> Span | None:
        if self.overlap is None or not len(self.task_columns["seat"]):
            return None
        start, end = self.overlap
        if start < end and not (self.broke_down and self._nothing_sent(start, end)):
            return Span(start, end, "overlap")
        if self.broke_down:
            came, left = self._came_and_left
            return Span(float(np.fmin.reduce(came)), float(np.fmax.reduce(left)), "wholeRun")
        return None

    @property
    def window_seconds(self) -> float:
        return self.window.seconds if self.window else 0.0

    @property
    def coverage(self) -> float:
        """The share of a search's full window that it saw."""
        run, trace = self.assignment.run, self.assignment.trace
        if any(report.stopped_early for report in self.reports.values()):
            return min(1.0, self.window_seconds / full_window(run, trace))
        return planned_coverage(run, trace)

    @property
    def window_edges(self) -> tuple[float, float]:
        return (self.window.start, self.window.end) if self.window else (0.0, 0.0)

    def in_window(self, times: Floats) -> NDArray[np.bool_]:
        window = self.window
        return (times >= window.start) & (times <= window.end) if window else np.zeros(len(times), bool)

    @property
    def bounds_ms(self) -> Floats:
        """By seat: a stream's deadline, the bound on a conversation's first tokens, or the flawless one."""
        return self.user_kinds["boundMs"]

    def _nothing_sent(self, start: float, end: float) -> bool:
        return not any(
            ((chunk["sent"] >= start) & (chunk["sent"] <= end)).any()
            for shard in self.assignment.shards
            for chunk in self._chunks(FRAMES, self.paths.shard_folder(shard.index))
        )

    def _whole(self, table: Table) -> Columns:
        folders = [self.paths.shard_folder(shard.index) for shard in self.assignment.shards]
        return self._seated(table, [chunk for folder in folders for chunk in self._chunks(table, folder)])

    def _chunks(self, table: Table, folder: str) -> Iterator[Columns]:
        for path in sorted((self.folder / folder).glob(f"{table.name}-*.parquet")):
            if (chunk := table.read(path)) is None:
                self.unreadable.add(f"{folder}/{path.name}")
            else:
                yield chunk

    def _seated(self, table: Table, chunks: list[Columns]) -> Columns:
        rows = table.joined(chunks)
        seats = self._user_index.get_indexer(pd.Index(rows["user"]))
        if (seats < 0).any():
            raise InputError(f"{self.folder / self.paths.folder} has samples of users that it did not assign")
        return rows | {"seat": seats}

    def _data_frame(self, table: Table, rows: Columns) -> pd.DataFrame:
        """With the user's settings and parts, and with categories by name."""
        seats = rows["seat"]
        labels = {c.name: Labels(c.categories, rows[c.name]) for c in table.columns if c.categories}
        labels |= {kind: Labels(names, codes[seats]) for kind, (names, codes) in self.parts.items()}
        texts = {n: pd.Categorical.from_codes(codes, pd.Index(names)) for n, (names, codes) in labels.items()}
        return pd.DataFrame({**taken(self.users, seats), **rows, **texts})

    def _derived(self, chunks: list[Columns], report: ShardReport | None) -> Columns:
        frames = self._seated(FRAMES, chunks)
        sent, received, replied = frames["sent"], frames["backendReceived"], frames["backendSent"]
        frames |= frame_events(frames, self.users["frameTimeout"][frames["seat"]])
        frames |= self.scores.of(frames)
        answered = np.where(frames["isAnswered"], frames["answered"], np.nan)
        processing, rtt = replied - received, answered - sent
        is_timed = _unless_often_wrong(fits_round_trip(processing, rtt), processing + rtt)
        received, replied = np.where(is_timed, received, np.nan), np.where(is_timed, replied, np.nan)
        offset, error = np.full(len(sent), np.nan), np.full(len(sent), np.nan)
        clocks = {clock.instance: clock for clock in report.clocks} if report else {}
        instances = self.parts["instance"]
        for code, rows in positions_by(instances.codes[frames["seat"]]):
            if clock := clocks.get(instances.names[code]):
                own, error[rows] = clock_offset(clock, (sent[rows] + answered[rows]) / 2)
                # A duration, from Server-Timing, says nothing of either way.
                own[received[rows] == 0] = np.nan
                up, down = received[rows] - own - sent[rows], answered[rows] - (replied[rows] - own)
                offset[rows] = np.where(_is_synchronised(up, down), own, np.nan)
        return frames | {
            "backendReceived": received,
            "backendSent": replied,
            "inWindow": self.in_window(frames["time"]),
            "uplinkMs": (received - offset - sent) * 1000,
            "processingMs": (replied - received) * 1000,
            "downlinkMs": (answered - (replied - offset)) * 1000,
            "clockErrorMs": error * 1000,
            "latenessMs": (sent - frames["planned"]) * 1000,
        }


def taken(columns: Columns, rows: NDArray[Any]) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def positions_by(codes: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each code that occurs, from the least, with its positions. None may be negative."""
    counts = np.bincount(codes)
    # Narrow codes get a radix sort.
    order, ends = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable"), np.cumsum(counts)
    return ((code, order[ends[code] - counts[code] : ends[code]]) for code in np.flatnonzero(counts).tolist())


def largest_by(codes: NDArray[Any], values: NDArray[Any], length: int) -> Floats:
    """NaN for a code that has no value."""
    largest = np.full(length, np.nan)
    np.fmax.at(largest, codes, values.astype(np.float64, copy=False))
    return largest


def fits_round_trip(processing: Floats, rtt: Floats) -> NDArray[np.bool_]:
    """Both are seconds."""
    slack = TIMESTAMP_SLACK + 0.01 * rtt
    fits: NDArray[np.bool_] = (processing >= -slack) & (processing <= rtt + slack)
    return fits


def _is_synchronised(up: Floats, down: Floats) -> NDArray[np.bool_]:
    """A reading errs by at most half of its time on the way. A time that is more negative than that shows a
    clock which is off."""
    return _unless_often_wrong(np.minimum(up, down) >= -np.abs(up + down) / 2 - TIMESTAMP_SLACK, up + down)


def _unless_often_wrong(fits: NDArray[np.bool_], times: Floats) -> NDArray[np.bool_]:
    """Where many do not fit, the unit or the clock is wrong for the rest too."""
    timed = np.count_nonzero(~np.isnan(times))
    return fits if fits.sum() >= _LEAST_POSSIBLE * timed else np.zeros_like(fits)


def clock_offset(clock: BackendClock, times: Floats) -> tuple[Floats, Floats]:
    """The backend's offset at each time, and its error bound. NaN without a reading."""
    readings = [reading for reading in (clock.before, clock.after) if reading]
    if not readings:
        return np.full_like(times, np.nan), np.full_like(times, np.nan)
    at = [reading.at for reading in readings]
    beyond = np.abs(times - np.clip(times, at[0], at[-1]))
    offset = np.interp(times, at, [reading.offset for reading in readings])
    error = np.interp(times, at, [reading.error for reading in readings]) + _UNMEASURED_DRIFT * beyond
    return offset, error


def completed_attempts(folder: Path) -> Iterator[StoredAttempt]:
    """In the order of execution. A summary's `runs` say which of them a search set aside."""
    for paths in list_attempts(folder):
        manifest = read_record(AttemptManifest, folder / paths.manifest)
        if manifest and manifest.outcome == "completed" and not manifest.run.takes_reference:
            yield StoredAttempt(folder, paths)


def read_from_device(folder: Path, paths: AttemptPaths, table: Table) -> pd.DataFrame:
    """Raises InputError for a damaged chunk."""
    chunks = []
    for path in sorted((folder / paths.shard_folder(DEVICE_SHARD)).glob(f"{table.name}-*.parquet")):
        if (chunk := table.read(path)) is None:
            raise InputError(f"{path} is damaged")
        chunks.append(chunk)
    return pd.DataFrame(table.joined(chunks))
