"""Follows an Experiment through the files that it stores, in a folder or in a cluster's store alike."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from cloudletbench.plan.applications import split_assignment
from cloudletbench.plan.schedule import describe_parameters
from cloudletbench.records import Record
from cloudletbench.results.attempt import DEVICE_SHARD, Assignment, Start
from cloudletbench.results.device import DeviceProgress, DeviceRun
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.labels import short_settings
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Run, Verdict
from cloudletbench.results.shard import Progress
from cloudletbench_cli.ui.charts import Chart, FrameCharts, SeriesCharts, score_charts

LOOK_SECONDS = 1.0

R = TypeVar("R", bound=Record)


class RunOutcome(Record):
    run: str
    outcome: str
    problems: list[str]


class Snapshot(Record):
    run: str = ""
    """The newest."""
    counters: dict[str, str] = {}
    charts: list[Chart] = []
    """Each of the newest run that has its samples."""
    judged: list[RunOutcome] = []


class Watcher:
    """It asks for files by name, since a store lists none."""

    def __init__(self, files: ResultFiles) -> None:
        self._files = files
        self._attempt = _Attempt(files, AttemptPaths(1, 1))
        self._unjudged = [self._attempt]
        self._judged: list[RunOutcome] = []
        self._charts: dict[str, Chart] = {}
        self._looking = threading.Lock()

    def look(self) -> Snapshot:
        with self._looking:
            while True:
                following = self._following()  # First, so that nothing can be added to one that is left.
                self._charts |= {chart.title: chart for chart in self._attempt.new_charts()}
                if following is None:
                    break
                self._attempt = _Attempt(self._files, following)
                self._unjudged.append(self._attempt)
            for attempt in list(self._unjudged):
                if judged := attempt.judged():
                    self._judged.append(judged)
                    self._unjudged.remove(attempt)
            newest, charts = self._attempt, list(self._charts.values())
            return Snapshot(run=newest.label, counters=newest.counters(), charts=charts, judged=self._judged)

    def _following(self) -> AttemptPaths | None:
        now = self._attempt.paths
        if self._files.get(now.manifest) is None:
            return None
        for paths in (AttemptPaths(now.run, now.attempt + 1), AttemptPaths(now.run + 1, 1)):
            if self._files.get(paths.assignment) or self._files.get(paths.manifest):
                return paths
        return None


class _Attempt:
    def __init__(self, files: ResultFiles, paths: AttemptPaths) -> None:
        self._files = files
        self.paths = paths
        self._assignment: Assignment | None = None
        self._next_chunk: Counter[str] = Counter()
        self._frames: defaultdict[str, FrameCharts] = defaultdict(FrameCharts)
        """By application."""
        self._series = SeriesCharts()
        self._scores: list[Chart] = []
        self._has_news = False

    @property
    def label(self) -> str:
        return _label(self._assignment.run) if self._assignment else ""

    def new_charts(self) -> list[Chart]:
        """Empty unless samples have come since the last call."""
        paths = self.paths
        self._assignment = self._assignment or self._record(Assignment, paths.assignment)
        if self._assignment is None or self._assignment.run.takes_reference:
            return []
        if self._assignment.run.point.on_device:
            # The device numbers both tables together, stores losses first, and leaves out an empty chunk.
            for number, readings in self._new_chunks(partial(paths.readings, DEVICE_SHARD), gap=1):
                self._series.add_readings(readings)
                if losses := self._files.get(paths.losses(DEVICE_SHARD, number)):
                    self._series.add_losses(_table(losses))
            if (scores := list(self._score_charts())) != self._scores:
                self._scores, self._has_news = scores, True
        else:
            for own in self._applications:
                for shard in own.shards:
                    for _, frames in self._new_chunks(partial(paths.frames, shard.index)):
                        self._frames[own.application].add(frames)
            for _, readings in self._new_chunks(paths.resources):
                self._series.add_readings(readings)
        if not self._has_news:
            return []
        self._has_news = False
        charts = (*self._scores, *self._frame_charts(), *self._series.charts())
        return [chart.model_copy(update={"run": self.label}) for chart in charts]

    def _score_charts(self) -> Iterator[Chart]:
        ended = self._record(DeviceRun, self.paths.device_run(DEVICE_SHARD))
        if ended and ended.method:
            yield from score_charts(ended.method.metric, ended.scores)
        elif so_far := self._record(DeviceProgress, self.paths.progress(DEVICE_SHARD)):
            yield from score_charts(so_far.metric, so_far.latest_domains)

    @cached_property
    def _applications(self) -> list[Assignment]:
        assert self._assignment
        return list(split_assignment(self._assignment).values())

    def _frame_charts(self) -> Iterator[Chart]:
        for own in self._applications:
            frames = self._frames[own.application]
            by_domain = frames.domain_charts(own.trace.domains.arrivals if own.trace.domains else ())
            over_time = frames.charts(own.objective, conversations=bool(own.trace.conversations))
            for chart in (*by_domain, *over_time):
                yield chart.model_copy(update={"title": _titled(chart.title, own)})

    def counters(self) -> dict[str, str]:
        if self._assignment is None or self._files.get(self.paths.manifest):
            return {}
        if (start := self._record(Start, self.paths.start)) is None:
            return {"Now": "getting ready"}
        seconds = max(0, self._files.time() - start.at)
        return {"Time": f"{seconds:.0f} s", **dict(self._progress(self._assignment))}

    def _progress(self, assignment: Assignment) -> Iterator[tuple[str, str]]:
        if assignment.run.takes_reference:
            yield "Now", "taking the reference"
            return
        if assignment.run.point.on_device:
            if device := self._record(DeviceProgress, self.paths.progress(DEVICE_SHARD)):
                yield "Domains done", f"{device.steps_completed} of {assignment.trace.steps}"
                yield "Now", device.activity
            return
        for own in self._applications:
            yield from ((_titled(name, own), value) for name, value in self._progress_of_users(own))

    def _progress_of_users(self, assignment: Assignment) -> Iterator[tuple[str, str]]:
        told = (self._record(Progress, self.paths.progress(shard.index)) for shard in assignment.shards)
        if shards := [progress for progress in told if progress]:
            running = sum(shard.users_running for shard in shards)
            yield "Users active", f"{running:,} of {assignment.run.point.users:,}"
            total = sum(shards, Progress())
            counts = {
                "Steps done": total.steps_completed,
                "Frames sent": total.frames_sent,
                "Frames lost": total.frames_lost,
            }
            if all(group.model.stream for group in assignment.run.point.groups):
                del counts["Steps done"]
            if assignment.trace.conversations:
                counts = {"Replies": total.steps_completed, "Turns lost": total.frames_lost}
            yield from ((name, f"{count:,}") for name, count in counts.items())
        yield from self._frames[assignment.application].recent_figures()

    def judged(self) -> RunOutcome | None:
        if (verdict := self._record(Verdict, self.paths.verdict)) is None:
            return None
        outcome: str = verdict.outcome
        if outcome == "completed":
            outcome = "not valid" if verdict.problems else "valid"
        problems = [*filter(None, [verdict.message]), *(problem.message for problem in verdict.problems)]
        return RunOutcome(run=self.label or f"Run {verdict.run}", outcome=outcome, problems=problems)

    def _new_chunks(self, path_of: Callable[[int], str], *, gap: int = 0) -> Iterator[tuple[int, pa.Table]]:
        """Each with its number. As many as `gap` numbers in a row may have no file."""
        table = path_of(0)
        number = self._next_chunk[table]
        while number <= self._next_chunk[table] + gap:
            if chunk := self._files.get(path_of(number)):
                self._next_chunk[table], self._has_news = number + 1, True
                yield number, _table(chunk)
            number += 1

    def _record(self, kind: type[R], path: str) -> R | None:
        stored = self._files.get(path)
        return kind.from_json(stored) if stored else None


def _titled(title: str, own: Assignment) -> str:
    return f"{own.application}: {title}" if own.application else title


def _table(chunk: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(chunk)).read(use_threads=False)


def _label(run: Run) -> str:
    title = f"Run {run.number}" + (f", attempt {run.attempt}" if run.attempt > 1 else "")
    point = run.point
    settings = point.name or short_settings(point.parameters)
    if run.takes_reference:
        settings = describe_parameters(point)
    elif point.name and run.steady:
        settings += f", users={point.users - point.background_users}"
    return f"{title}: {settings}" if settings else title
