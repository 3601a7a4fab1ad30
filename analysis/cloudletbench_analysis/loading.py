"""`cloudletbench.load`: a results folder as pandas frames."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from cloudletbench.errors import InputError
from cloudletbench.results.attempt import AttemptManifest
from cloudletbench.results.files import list_attempts, read_record
from cloudletbench.results.samples import FRAMES, LOSSES, READINGS, Loss
from cloudletbench_analysis.edgedroid.opening import results_in
from cloudletbench_analysis.report import tables
from cloudletbench_analysis.samples.attempts import StoredAttempt, read_from_device
from cloudletbench_analysis.sources.source import check_folder, read_source, read_sources
from cloudletbench_analysis.summary.summarise import Source

_POINT = ("point", "pointName", "populationUsers")
_RUN = ("run", "attempt", "repetition", "attemptOutcome", "valid", "counted")
_SEAT = ("user", "group", "pool", "instance", "node")
_FRAMES = (
    *_SEAT,
    *("task", "step", "clip", "traceFrame", "replay", "outcome", "feedback", "rich", "lost", "inWindow"),
    *("time", "captured", "planned", "sent", "answered"),
    *("rttMs", "uplinkMs", "processingMs", "downlinkMs", "clockErrorMs", "latenessMs", "latencyMs"),
    *("deadlineMs", "requestBytes", "replyBytes", "score"),
)
_GENERATION = (
    *("firstTokenMs", "betweenTokensMs", "replyMs", "longestStallMs"),
    *("inputTokens", "outputTokens", "chunks", "interrupted"),
)
_TASKS = (*_SEAT, "task", "started", "ended", "stepsCompleted", "outcome")
_STEPS = (
    *_SEAT,
    *("task", "step", "clip", "kind", "started", "finished", "ended", "replays", "feedback"),
    *("workSeconds", "timeToFeedbackMs", "inWindow"),
)
_RESOURCES = ("time", "pool", "instance", "measure", "value", "inWindow")


def load(folder: str | os.PathLike[str], *, all_attempts: bool = False) -> "Results":
    """Opens a folder that `cloudletbench run` or `results get` wrote.

    With `all_attempts`, the samples of disturbed, failed and cancelled attempts are included.
    """
    return Results(folder, all_attempts=all_attempts)


class Results:
    """Each attribute is read when it is first used, and then kept."""

    def __init__(self, folder: str | os.PathLike[str], *, all_attempts: bool = False) -> None:
        self._folder, self._all_attempts = results_in(Path(folder).expanduser().absolute()), all_attempts
        check_folder(self._folder)

    def __repr__(self) -> str:
        parts = "summary, points, capacities, frames, tasks, steps, resources, backend_metrics"
        return f"<cloudletbench.Results of {self._folder}: {parts}>"

    @property
    def folder(self) -> Path:
        return self._folder

    @cached_property
    def summary(self) -> dict[str, Any]:
        """As in summary.json."""
        return self._source.summary.model_dump(mode="json")

    @cached_property
    def points(self) -> pd.DataFrame:
        """A row for each point, with its parameters and the summary's figures."""
        rows = list(tables.table_rows("points", read_sources([self._source])))
        points = pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(_POINT))
        unknown = [column for column in points if points[column].isna().all() and "." in str(column)]
        return points.astype(dict.fromkeys(unknown, float))

    @cached_property
    def capacities(self) -> pd.DataFrame:
        """A row for each option of a capacity search, of which there is one without a sweep."""
        rows = list(tables.table_rows("capacities", read_sources([self._source])))
        found = pd.DataFrame(rows, columns=None if rows else ["option", "users", "failsAt"])
        figures = (column for column in found if str(column).startswith(("price", "accuracy.", "users.")))
        unknown = [column for column in figures if found[column].isna().all()]
        return found.astype(dict.fromkeys(unknown, float) | dict.fromkeys(("users", "failsAt"), "Int64"))

    @cached_property
    def applications(self) -> pd.DataFrame:
        """Where pools or groups have their own: a row for each application at each point."""
        return pd.DataFrame(tables.table_rows("applications", read_sources([self._source])))

    @cached_property
    def interference(self) -> pd.DataFrame:
        """A row for each point at which an application ran beside others, if it also ran alone."""
        return pd.DataFrame(tables.table_rows("interference", read_sources([self._source])))

    @cached_property
    def frames(self) -> pd.DataFrame:
        """A row for each frame or turn. The summary covers those that are `counted` and `inWindow`."""
        summary = self._source.summary
        generates = summary.objective.has_conversations or any(
            own.generation for point in summary.points for own in (point, *point.applications)
        )
        return self._gathered(StoredAttempt.frames, _FRAMES + (_GENERATION if generates else ()))

    @cached_property
    def tasks(self) -> pd.DataFrame:
        """A row for each time that a user started the task, or a conversation."""
        return self._gathered(lambda attempt: attempt.tasks, _TASKS)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each step, mistake and correction that a user worked on."""
        return self._gathered(lambda attempt: attempt.steps, _STEPS)

    @cached_property
    def resources(self) -> pd.DataFrame:
        """A row for each reading of a backend instance, or of the device."""
        return self._gathered(_readings, _RESOURCES, whole=True)

    @cached_property
    def backend_metrics(self) -> pd.DataFrame:
        """With `backend.metrics`: a row for each number of each scrape."""
        return self._gathered(_scraped, _RESOURCES)

    @cached_property
    def domains(self) -> pd.DataFrame:
        """On the device: a row for each domain of each point."""
        return pd.DataFrame(tables.table_rows("domains", read_sources([self._source])))

    @cached_property
    def differences(self) -> pd.DataFrame:
        """On the device: a row for each paired difference between two points."""
        return pd.DataFrame(tables.table_rows("differences", read_sources([self._source])))

    @cached_property
    def losses(self) -> pd.DataFrame:
        """On the device: a row for each loss of each update."""
        return self._gathered(
            lambda attempt: read_from_device(attempt.folder, attempt.paths, LOSSES), Loss._fields
        )

    @cached_property
    def _source(self) -> Source:
        return read_source(self._folder)

    def _attempts(self) -> Iterator[StoredAttempt]:
        listed = list_attempts(self._folder)
        if not listed and self._source.summary.points:
            raise InputError(
                f"{self._folder} was kept without its samples, so it has only a summary and points"
            )
        for paths in listed:
            manifest = read_record(AttemptManifest, self._folder / paths.manifest)
            if manifest is None or manifest.run.takes_reference:
                continue
            wanted = self._all_attempts or manifest.outcome == "completed"
            if wanted and (self._folder / paths.assignment).exists():
                yield StoredAttempt(self._folder, paths)

    def _gathered(
        self, read: Callable[[StoredAttempt], pd.DataFrame], columns: Sequence[str], *, whole: bool = False
    ) -> pd.DataFrame:
        """Unless `whole`, each application of a mixed point is read by itself."""
        judged = {(run.run, run.attempt): run for point in self._source.summary.points for run in point.runs}
        pieces, leads, parameters = [], [], []
        for attempt in (
            own for site in self._attempts() for own in ([site] if whole else site.applications.values())
        ):
            run = attempt.site.manifest.run
            verdict = judged.get((run.number, run.attempt))
            if verdict is None and attempt.manifest.outcome == "completed":
                continue  # It ended after the summary was read.
            rows = read(attempt)
            pieces.append(rows[[*columns, *(text.name for text in FRAMES.texts if text.name in rows)]])
            if attempt.unreadable:
                damaged = ", ".join(sorted(attempt.unreadable))
                warnings.warn(f"{self._folder}: left out, since damaged: {damaged}", stacklevel=4)
            flags = bool(verdict and verdict.valid), bool(verdict and verdict.counted)
            lead = (run.number, run.attempt, run.repetition, attempt.manifest.outcome, *flags)
            point = tables.point_columns(
                run.point.index, run.point.name, run.point.users - run.point.background_users
            )
            point |= {"application": attempt.assignment.application} if attempt.site is not attempt else {}
            leads.append(dict(zip(_RUN, lead, strict=True)) | point)
            parameters.append(run.point.parameters)
        if not pieces:
            return pd.DataFrame(columns=[*_RUN, *_POINT, *columns])
        paths = tables.parameter_paths(parameters)
        runs = pd.DataFrame(
            [lead | tables.parameter_columns(own, paths) for lead, own in zip(leads, parameters, strict=True)]
        )
        repeated = _with_categories(runs).loc[runs.index.repeat([len(piece) for piece in pieces])]
        # An empty piece has no types of its own, and would turn every column into objects.
        samples = pd.concat([piece for piece in pieces if len(piece)] or pieces[:1], ignore_index=True)
        return pd.concat([repeated.reset_index(drop=True), _with_categories(samples)], axis="columns")


def _readings(attempt: StoredAttempt) -> pd.DataFrame:
    if (point := attempt.manifest.run.point).on_device:
        pool = point.backend.resolved_pools()[0].name
        return read_from_device(attempt.folder, attempt.paths, READINGS).assign(pool=pool, inWindow=True)
    return _with_window(attempt, attempt.resources)


def _scraped(attempt: StoredAttempt) -> pd.DataFrame:
    if attempt.point.backend.metrics is None:  # The device keeps its own readings in the same place.
        return pd.DataFrame(columns=list(_RESOURCES))
    return _with_window(attempt, attempt.scraped)


def _with_window(attempt: StoredAttempt, readings: pd.DataFrame) -> pd.DataFrame:
    readings, window = readings.astype({"time": float, "value": float}), attempt.window
    return readings.assign(inWindow=readings["time"].between(window.start, window.end) if window else False)


def _with_categories(table: pd.DataFrame) -> pd.DataFrame:
    texts = [name for name, kind in table.dtypes.items() if pd.api.types.is_string_dtype(kind)]
    return table.astype(dict.fromkeys(texts, "category"))
