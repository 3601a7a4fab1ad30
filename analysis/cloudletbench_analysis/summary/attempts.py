"""One stored attempt: its records, its window, and its samples with the clocks corrected."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.plan.commands import stop_time
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.results.attempt import Assignment, AttemptManifest
from cloudletbench.results.chunks import join_chunks, read_chunk
from cloudletbench.results.criteria import exceeds
from cloudletbench.results.files import list_attempts, read_record
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.samples import FRAMES, STEPS, TASKS, Table, category_name
from cloudletbench.results.shard import BackendClock, ShardReport
from cloudletbench.users.lengths import longest_task_seconds

GAVE_UP = ("gaveUp", "disconnected", "abandoned")
"""The outcomes of a task that count as giving up."""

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


class StoredAttempt:
    """A committed attempt that has an assignment. Raises InputError if its records cannot be read."""

    def __init__(self, folder: Path, paths: AttemptPaths) -> None:
        self.folder, self.paths = folder, paths
        manifest = read_record(AttemptManifest, folder / paths.manifest)
        assignment = read_record(Assignment, folder / paths.assignment)
        if manifest is None or assignment is None:
            raise InputError(f"{folder / (paths.assignment if manifest else paths.manifest)} is missing")
        self.manifest, self.assignment = manifest, assignment
        self.unreadable: set[str] = set()
        """The files that were found to be damaged, and passed over."""

    @cached_property
    def reports(self) -> dict[int, ShardReport]:
        """By shard. One that wrote none is missing."""
        paths = {shard.index: self.paths.shard_report(shard.index) for shard in self.assignment.shards}
        reports = {}
        for shard, path in paths.items():
            try:
                if report := read_record(ShardReport, self.folder / path):
                    reports[shard] = report
            except InputError:
                self.unreadable.add(path)
        return reports

    @cached_property
    def groups(self) -> dict[str, ResolvedGroup]:
        return {group.name: group for group in self.assignment.run.point.population.resolved_groups()}

    @cached_property
    def seats(self) -> pd.DataFrame:
        """Indexed by user: group, instance, pool, shard, node, tokens, frameTimeout and, for stream users,
        deadlineMs."""
        pools = {instance.name: instance.pool for instance in self.assignment.instances}
        nodes = {shard: report.node for shard, report in self.reports.items()}
        rows = [
            (s.user, s.group, s.instance, pools[s.instance], s.shard, nodes.get(s.shard, "unknown"))
            for s in self.assignment.seats
        ]
        seats = pd.DataFrame(rows, columns=["user", "group", "instance", "pool", "shard", "node"])
        objective = self.assignment.objective
        deadlines = {
            name: 1000 * (group.deadline(objective) or np.nan) for name, group in self.groups.items()
        }
        seats["deadlineMs"] = seats["group"].map(deadlines).astype(float)
        for column, setting in (("tokens", "tokens"), ("frameTimeout", "frame_timeout")):
            settings = {name: getattr(group, setting) for name, group in self.groups.items()}
            seats[column] = seats["group"].map(settings).astype(float)
        return seats.set_index("user").astype(
            dict.fromkeys(("group", "instance", "pool", "node"), "category")
        )

    def seat_of(self, rows: pd.DataFrame) -> NDArray[np.intp]:
        """For each row, the place of its user in `seats`."""
        return self.seats.index.get_indexer(pd.Index(rows["user"]))

    @cached_property
    def stays(self) -> pd.DataFrame:
        """Indexed as `seats`: when each user `came` and `left`, and their `secondsInWindow`."""
        stays = self.tasks.groupby("user").agg(came=("started", "min"), left=("ended", "max"))
        start, end = (self.window.start, self.window.end) if self.window else (0, 0)
        stays["secondsInWindow"] = stays["left"].clip(start, end) - stays["came"].clip(start, end)
        return stays.reindex(self.seats.index)

    @cached_property
    def tasks(self) -> pd.DataFrame:
        """A row for each task of each user, with the user's seat."""
        return self._whole("tasks", TASKS)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each step, mistake and correction, with the seat, `workSeconds`, `timeToFeedbackMs`
        and `inWindow`."""
        steps, window = self._whole("steps", STEPS), self.window
        return steps.assign(
            workSeconds=steps["finished"] - steps["started"],
            timeToFeedbackMs=(1000 * (steps["ended"] - steps["finished"])).where(steps["feedback"] != "none"),
            inWindow=steps["finished"].between(window.start, window.end) if window else False,
        )

    @cached_property
    def overlap(self) -> tuple[float, float] | None:
        """From the last user's start to the first user's end, which comes earlier if they never overlap.

        With Poisson arrivals, from when the load is steady to the last arrival.
        """
        if self.tasks.empty:
            return None
        by_user = self.tasks.groupby("user")
        start, end = float(by_user["started"].min().max()), float(by_user["ended"].max().min())
        population = self.assignment.run.point.population
        if poisson := population.arrival.poisson:
            return poisson.settling_seconds or longest_task_seconds(population, self.assignment.trace), start
        # After this, users only wait for their last replies.
        stop = stop_time(self.assignment.run, self.assignment.trace)
        return start, end if stop is None else min(end, stop)

    @cached_property
    def broke_down(self) -> bool:
        """Whether a crash, or users giving up, has already missed the objective."""
        gave_up = self.tasks.loc[self.tasks["outcome"].isin(GAVE_UP), "user"].nunique()
        too_many = exceeds(gave_up / max(1, len(self.seats)), self.assignment.objective.max_gave_up)
        return too_many or bool(self.manifest.backend_failures)

    @cached_property
    def window(self) -> Span | None:
        if self.overlap is None:
            return None
        start, end = self.overlap
        if start < end and not (self.broke_down and self._nothing_sent(start, end)):
            return Span(start, end, "overlap")
        if self.broke_down:
            return Span(float(self.tasks["started"].min()), float(self.tasks["ended"].max()), "wholeRun")
        return None

    def frames(self) -> pd.DataFrame:
        """Every frame at once. Prefer `frame_batches` where runs may be large."""
        batches = list(self.frame_batches())
        return pd.concat(batches, ignore_index=True) if batches else self._derived([], None)

    def frame_batches(self) -> Iterator[pd.DataFrame]:
        """The frames, some at a time, each batch from one shard.

        Besides the stored columns and the user's seat they have: `time` (when the frame was sent, or else
        captured), `inWindow`, `rich`, `lost`, `rttMs`, `uplinkMs`, `processingMs`, `downlinkMs`,
        `clockErrorMs` (the error bound of the one-way times), `latenessMs` and `latencyMs` (from the
        capture to the answer).
        """
        for shard in self.assignment.shards:
            pending: list[pa.Table] = []
            rows = 0
            for chunk in self._chunks(shard.index, "frames", FRAMES):
                pending.append(chunk)
                if (rows := rows + chunk.num_rows) >= _BATCH_ROWS:
                    yield self._derived(pending, self.reports.get(shard.index))
                    pending, rows = [], 0
            if rows:
                yield self._derived(pending, self.reports.get(shard.index))

    @cached_property
    def tightest_bound_ms(self) -> float:
        """Among the users: a stream's deadline, or else the flawless bound."""
        return float(self.seats["deadlineMs"].fillna(1000 * self.assignment.objective.flawless_bound).min())

    @cached_property
    def resources(self) -> pd.DataFrame:
        """The backends' readings in order of time: time, instance, measure, value and pool."""
        columns = ["time", "instance", "measure", "value"]
        paths = sorted((self.folder / self.paths.folder).glob("resources-*.parquet"))
        chunks = (self._read(path, columns, ("instance", "measure")) for path in paths)
        tables = [chunk for chunk in chunks if chunk is not None]
        readings = join_chunks(tables).to_pandas() if tables else pd.DataFrame(columns=columns)
        readings["pool"] = readings["instance"].map({i.name: i.pool for i in self.assignment.instances})
        return pd.DataFrame(readings).sort_values("time", kind="stable", ignore_index=True)

    def _nothing_sent(self, start: float, end: float) -> bool:
        return not any(
            ((sent := chunk["sent"].to_numpy()) >= start)[sent <= end].any()
            for shard in self.assignment.shards
            for chunk in self._chunks(shard.index, "frames", FRAMES)
        )

    def _whole(self, name: str, table: Table) -> pd.DataFrame:
        shards = [shard.index for shard in self.assignment.shards]
        return self._seated([chunk for shard in shards for chunk in self._chunks(shard, name, table)], table)

    def _chunks(self, shard: int, name: str, table: Table) -> Iterator[pa.Table]:
        for path in sorted((self.folder / self.paths.shard_folder(shard)).glob(f"{name}-*.parquet")):
            if (
                chunk := self._read(path, list(table.row.names or ()), table.categories, table.optional)
            ) is not None:
                yield chunk

    def _read(
        self, path: Path, columns: list[str], text: Collection[str], optional: Collection[str] = ()
    ) -> pa.Table | None:
        if (chunk := read_chunk(path, columns, text=text, optional=optional)) is None:
            self.unreadable.add(path.relative_to(self.folder).as_posix())
        return chunk

    def _seated(self, chunks: list[pa.Table], table: Table) -> pd.DataFrame:
        if chunks:
            rows: pd.DataFrame = join_chunks(chunks).to_pandas(use_threads=False)
        else:
            rows = pd.DataFrame(np.empty(0, table.row))
        for column, kind in table.categories.items():
            names = [category_name(member) for member in kind]
            rows[column] = rows[column].astype("category").cat.set_categories(names)
        places = self.seat_of(rows)
        if (places < 0).any():
            raise InputError(f"{self.folder / self.paths.folder} has samples of users that it did not assign")
        return pd.concat([rows, self.seats.take(places).reset_index(drop=True)], axis="columns")

    def _derived(self, chunks: list[pa.Table], report: ShardReport | None) -> pd.DataFrame:
        frames = self._seated(chunks, FRAMES)
        sent, received, replied = (frames[c].to_numpy() for c in ("sent", "backendReceived", "backendSent"))
        is_answered = (frames["outcome"] == "answered").to_numpy()
        answered = np.where(is_answered, frames["answered"].to_numpy(), np.nan)
        is_timed = _is_possible(replied - received, answered - sent)
        received, replied = np.where(is_timed, received, np.nan), np.where(is_timed, replied, np.nan)
        offset, error = np.full(len(frames), np.nan), np.full(len(frames), np.nan)
        clocks = {clock.instance: clock for clock in report.clocks} if report else {}
        for instance, rows in frames.groupby("instance", observed=True).indices.items():
            if clock := clocks.get(str(instance)):
                own, error[rows] = clock_offset(clock, (sent[rows] + answered[rows]) / 2)
                own[received[rows] == 0] = (
                    np.nan
                )  # A duration, from Server-Timing, says nothing of either way.
                up, down = received[rows] - own - sent[rows], answered[rows] - (replied[rows] - own)
                offset[rows] = np.where(_is_synchronised(up, down), own, np.nan)
        # Chosen by when they were sent, or the slowest frames at the window's end would fall out of it.
        time = np.where(np.isnan(sent), frames["captured"].to_numpy(), sent)
        window = self.window
        return frames.assign(
            backendReceived=received,
            backendSent=replied,
            time=time,
            inWindow=(time >= window.start) & (time <= window.end) if window else False,
            rich=is_answered & (frames["feedback"] != "none").to_numpy(),
            lost=~is_answered & (frames["outcome"] != "skipped").to_numpy(),
            rttMs=(answered - sent) * 1000,
            uplinkMs=(received - offset - sent) * 1000,
            processingMs=(replied - received) * 1000,
            downlinkMs=(answered - (replied - offset)) * 1000,
            clockErrorMs=error * 1000,
            latencyMs=(answered - frames["captured"].to_numpy()) * 1000,
            latenessMs=(sent - frames["planned"].to_numpy()) * 1000,
        )


def fits_round_trip(processing: NDArray[np.float64], rtt: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Both are seconds."""
    slack = TIMESTAMP_SLACK + 0.01 * rtt
    fits: NDArray[np.bool_] = (processing >= -slack) & (processing <= rtt + slack)
    return fits


def _is_possible(processing: NDArray[np.float64], rtt: NDArray[np.float64]) -> NDArray[np.bool_]:
    return _unless_often_wrong(fits_round_trip(processing, rtt), processing + rtt)


def _is_synchronised(up: NDArray[np.float64], down: NDArray[np.float64]) -> NDArray[np.bool_]:
    """A reading errs by at most half of its time on the way. A time that is more negative than that shows a
    clock which is off."""
    return _unless_often_wrong(np.minimum(up, down) >= -np.abs(up + down) / 2 - TIMESTAMP_SLACK, up + down)


def _unless_often_wrong(fits: NDArray[np.bool_], times: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Where many do not fit, the unit or the clock is wrong for the rest too."""
    timed = np.count_nonzero(~np.isnan(times))
    return fits if fits.sum() >= _LEAST_POSSIBLE * timed else np.zeros_like(fits)


def clock_offset(
    clock: BackendClock, times: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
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
        if manifest and manifest.outcome == "completed":
            yield StoredAttempt(folder, paths)
