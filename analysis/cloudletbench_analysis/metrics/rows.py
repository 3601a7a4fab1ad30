"""The tables from which metrics and criteria take their samples.

Each has the columns of its stored table, and: `seat` (the user's place in the assignment), `time`, `inWindow`
(whether the row counts), and the user's kind and bounds, from `user_columns`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench.results.samples import (
    GAVE_UP,
    ClipKind,
    Columns,
    Floats,
    TaskOutcome,
    step_events,
    timely_scores,
)
from cloudletbench_analysis.samples.attempts import StoredAttempt, largest_by, taken

_BITS = 32


def frame_rows(attempt: StoredAttempt, frames: Columns) -> Columns:
    """A row for each frame in one batch of `StoredAttempt.frame_columns`."""
    rows, seats = _seated(attempt, frames), frames["seat"]
    camera, groups = 1 / attempt.fps, attempt.parts["group"]
    periodic = (attempt.groups[name].sampling.periodic for name in groups.names)
    periods = np.array([max(camera, each.interval) if each else camera for each in periodic])
    return rows | {
        **timely_scores(rows),
        **attempt.scores.of_words(frames),
        # The next two are of stream users. The period is that between two frames that the user plans.
        "onTime": frames["latencyMs"].round(6) <= rows["deadlineMs"].round(6),
        "plannedPeriod": periods[groups.codes][seats],
    }


def work_rows(attempt: StoredAttempt) -> Columns:
    """A row for each step, mistake and correction, at the time when the user had finished it."""
    return _seated(attempt, attempt.step_columns) | {"time": attempt.step_columns["finished"]}


def step_rows(attempt: StoredAttempt, waits: Columns) -> Columns:
    """The same, at the time when the wait for its feedback began, and with that wait."""
    start, end = attempt.window_edges if attempt.window else (np.inf, np.inf)
    rows = _seated(attempt, attempt.step_columns | waits)
    rows |= step_events(rows, attempt.objective, attempt.fps, start)
    return rows | {
        "inWindow": attempt.in_window(rows["time"]),
        "hasWait": rows["hasWait"] & (rows["done"] <= end),
    }


def unanswered_wait_rows(attempt: StoredAttempt, seconds: Floats) -> Columns:
    """As steps: for each seat, a wait that no answer ended."""
    rows = _seated(attempt, {"seat": np.arange(attempt.seat_count)})
    time = np.full(len(seconds), attempt.window_edges[1])
    return rows | {
        "time": time,
        "inWindow": attempt.in_window(time),
        "step": np.full(len(seconds), -1),
        "hasWait": (seconds > 0) & rows["hasTask"],
        "waitMs": 1000 * seconds,
    }


class TaskFrames:
    """What frames tell of tasks, gathered a batch at a time."""

    def __init__(self, attempt: StoredAttempt) -> None:
        self._attempt = attempt
        keys, self._firsts, self._of_task = np.unique(
            _task_keys(attempt.task_columns), return_index=True, return_inverse=True
        )
        self._keys = pd.Index(keys)
        self._sent, self._timed, self._network_ms = np.zeros((3, len(keys)))
        self._tries = [dict.fromkeys(("key", "replay", "time", "firstPassEnd"), np.empty(0, np.int64))]

    def add(self, frames: Columns) -> None:
        tasks = self._keys.get_indexer(pd.Index(_task_keys(frames)))
        network_ms = np.maximum(frames["rttMs"] - frames["processingMs"], 0)
        self._sent += self._sum_by(tasks, ~np.isnan(frames["sent"]))
        self._timed += self._sum_by(tasks, ~np.isnan(network_ms))
        self._network_ms += self._sum_by(tasks, network_ms)
        tries = {
            "key": tasks.astype(np.int64) << _BITS | frames["step"].astype(np.int64),
            "replay": frames["replay"],
            "time": frames["time"],
            "firstPassEnd": np.where(frames["replay"] == 0, frames["time"], np.nan),
        }
        self._tries.append(_largest_by_key(tries))

    def task_rows(self) -> Columns:
        """For each task, its `seconds`, `framesSent`, `rewinds`, `mistakes` and modelled energy."""
        attempt, tasks, steps = self._attempt, self._attempt.task_columns, self._attempt.step_columns
        sent, timed, network_ms = (
            sums[self._of_task] for sums in (self._sent, self._timed, self._network_ms)
        )
        of_step = self._keys.get_indexer(pd.Index(_task_keys(steps)))
        seconds = tasks["ended"] - tasks["started"]
        # A lost frame is taken to cost what the task's other frames do.
        each = np.divide(network_ms / 1000, timed, out=np.where(sent > 0, np.nan, 0.0), where=timed > 0)
        communicating = np.minimum(each * sent, seconds)
        groups = attempt.parts["group"]
        energy = [attempt.groups[name].energy for name in groups.names]
        watts = np.array([(own.idle_watts, own.communication_watts) for own in energy])
        idle, busy = watts[groups.codes[tasks["seat"]]].T
        finished, gave_up = tasks["outcome"] == TaskOutcome.FINISHED, np.isin(tasks["outcome"], GAVE_UP)
        return _seated(attempt, tasks) | {
            "time": tasks["ended"],
            "inWindow": np.ones(len(seconds), bool),
            "finished": finished,
            "gaveUp": gave_up,
            "abandoned": tasks["outcome"] == TaskOutcome.ABANDONED,
            "stopped": ~finished & ~gave_up,
            "seconds": seconds,
            "framesSent": sent,
            "rewinds": self._sum_by(of_step, steps["replays"])[self._of_task],
            "mistakes": self._sum_by(of_step, steps["kind"] == ClipKind.MISTAKE)[self._of_task],
            "energyMillijoules": 1000 * (idle * seconds + (busy - idle) * communicating),
        }

    def try_rows(self) -> Columns:
        """A row for each try at a step, which is one user's time in it, with its rewinds."""
        tries = _largest_by_key(
            {n: np.concatenate([each[n] for each in self._tries]) for n in self._tries[0]}
        )
        # Imported results do not say whether a step was rewound.
        tries = taken(tries, (tries["key"] >= 0) & ~np.isnan(tries["replay"]))
        tasks = _seated(self._attempt, taken(self._attempt.task_columns, self._firsts[tries["key"] >> _BITS]))
        step = tries["key"] % 2**_BITS
        given_up = (step == tasks["stepsCompleted"] + 1) & (tasks["outcome"] == TaskOutcome.GAVE_UP)
        rewound = (tries["replay"] > 0) | given_up
        # A step belongs to the moment at which it was recognised or rewound. Going by its start or its
        # end would favour the quick ones at the window's edges.
        # A sparse sampling may have sent nothing in the first pass.
        time = np.where(np.isnan(tries["firstPassEnd"]), tries["time"], tries["firstPassEnd"])
        return tasks | {
            "step": step,
            "time": time,
            "inWindow": self._attempt.in_window(time) & tasks["hasTask"],
            "tried": (step <= tasks["stepsCompleted"]) | rewound,
            "rewound": rewound,
        }

    def _sum_by(self, tasks: NDArray[np.intp], values: NDArray[Any]) -> Floats:
        """A row whose task left no record has -1."""
        sums = np.bincount(tasks + 1, np.nan_to_num(values), len(self._keys) + 1)
        return sums[1:].astype(np.float64)


def user_rows(attempt: StoredAttempt, tasks: Columns, unserved: NDArray[np.bool_]) -> Columns:
    """A row for each seat, from `TaskFrames.task_rows`."""

    def ever(column: str) -> NDArray[np.bool_]:
        return np.bincount(tasks["seat"][tasks[column]], minlength=attempt.seat_count) > 0

    started, finished, gave_up = ever("inWindow"), ever("finished"), ever("gaveUp")
    return _seated(attempt, {"seat": np.arange(attempt.seat_count)}) | {
        "time": attempt.stays["left"],
        "inWindow": np.ones(attempt.seat_count, bool),
        "started": started,
        "finished": finished & ~gave_up,
        "gaveUp": gave_up,
        "abandoned": ever("abandoned"),
        "stopped": started & ~finished & ~gave_up,
        "unserved": unserved,
    }


def users_of_steps(
    attempt: StoredAttempt, tasks: Columns, unserved: NDArray[np.bool_]
) -> Iterator[tuple[int, Columns]]:
    """For each step, the user rows of those who reached it, completed it, or gave up in it."""
    # A route can be shorter than the longest.
    completed, ended_route = tasks["stepsCompleted"], tasks["finished"] & ~tasks["streams"]
    for step in range(1, attempt.assignment.trace.steps + 1):
        done = completed >= step
        is_in_it = (completed == step - 1) & ~ended_route
        outcomes = {name: tasks[name] & is_in_it for name in ("gaveUp", "abandoned")}
        rows = user_rows(
            attempt, tasks | outcomes | {"inWindow": done | is_in_it, "finished": done}, unserved
        )
        yield step, rows | {"inWindow": rows["started"]}


def _seated(attempt: StoredAttempt, rows: Columns) -> Columns:
    return rows | taken(attempt.user_kinds, rows["seat"])


def _task_keys(rows: Columns) -> NDArray[np.int64]:
    return np.asarray(rows["seat"].astype(np.int64) << _BITS | rows["task"].astype(np.int64))


def _largest_by_key(rows: Columns) -> Columns:
    places, keys = pd.factorize(rows["key"])
    return {n: keys if n == "key" else largest_by(places, values, len(keys)) for n, values in rows.items()}
