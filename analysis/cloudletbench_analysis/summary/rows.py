"""The tables from which criteria take their events.

Each has `seat` (the user's place in the attempt's seats), `time`, `step`, and the user's `boundMs` and
`unusableMs`. Only the rows whose time lies in the window are counted, but all users.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench.results.criteria import KEY_FRAME_TOLERANCE
from cloudletbench.results.samples import FrameOutcome
from cloudletbench_analysis.summary.attempts import GAVE_UP, StoredAttempt
from cloudletbench_analysis.summary.sums import Columns


def frame_rows(attempt: StoredAttempt, frames: pd.DataFrame) -> Columns:
    plain = ("time", "step", "captured", "sent", "lastReply", "rich", "lost", "rttMs", "latencyMs")
    rows = _seated(attempt, frames) | {name: frames[name].to_numpy() for name in plain}
    outcome = frames["outcome"].cat.codes.to_numpy()
    ended = np.select(
        [outcome == FrameOutcome.ANSWERED, outcome == FrameOutcome.TIMEOUT],
        [frames["answered"].to_numpy(), rows["sent"] + frames["frameTimeout"].to_numpy()],
        np.fmax(rows["lastReply"], rows["sent"]),
    )
    return rows | {"outcome": outcome, "skipped": outcome == FrameOutcome.SKIPPED, "ended": ended}


def visit_rows(attempt: StoredAttempt, visits: pd.DataFrame) -> Columns:
    """A visit is one user's time in one step, with its rewinds."""
    plain = ("time", "step", "tried", "rewound")
    return _seated(attempt, visits) | {name: visits[name].to_numpy() for name in plain}


def step_rows(attempt: StoredAttempt, waits: Columns) -> Columns:
    steps, objective = attempt.steps, attempt.assignment.objective
    fps, early = attempt.assignment.trace.fps, steps["framesEarly"].to_numpy(np.float64)
    tolerated: Any = np.clip((steps["keyFrame"].to_numpy() - 1) / 2, 1, max(1, KEY_FRAME_TOLERANCE * fps))
    if objective.key_frame_tolerance is not None:
        tolerated = round(objective.key_frame_tolerance * fps, 6)
    praised_mistake = ((steps["kind"] == "mistake") & (steps["feedback"] == "positive")).to_numpy()
    window = attempt.window
    return {
        **_seated(attempt, steps),
        **waits,
        "step": steps["step"].to_numpy(),
        "isChecked": (~np.isnan(early) | praised_mistake)
        & (steps["ended"].to_numpy() >= (window.start if window else np.inf)),
        "isWrong": (early > tolerated) | praised_mistake,
    }


def vain_wait_rows(attempt: StoredAttempt, seconds: NDArray[np.float64]) -> Columns:
    """As steps: for each seat, a wait that no answer ended."""
    rows = _seated(attempt, attempt.seats.reset_index())
    return rows | {
        "time": np.full(len(seconds), attempt.window.end if attempt.window else 0.0),
        "step": np.full(len(seconds), -1),
        "hasWait": (seconds > 0) & ~rows["streams"],
        "waitMs": 1000 * seconds,
    }


def user_rows(attempt: StoredAttempt, unserved: NDArray[np.bool_]) -> Columns:
    users, tasks = attempt.seats.index, attempt.tasks
    return {
        **_seated(attempt, attempt.seats.reset_index()),
        "started": users.isin(tasks["user"]),
        "gaveUp": users.isin(tasks.loc[tasks["outcome"].isin(GAVE_UP), "user"]),
        "unserved": unserved,
    }


def _seated(attempt: StoredAttempt, rows: pd.DataFrame) -> dict[str, NDArray[Any]]:
    objective, deadline = attempt.assignment.objective, rows["deadlineMs"].to_numpy(np.float64)
    streams = ~np.isnan(deadline)
    bound = np.where(streams, deadline, 1000 * objective.flawless_bound).round(6)
    return {
        "seat": attempt.seat_of(rows),
        "streams": streams,
        "boundMs": bound,
        "unusableMs": np.maximum(bound, round(1000 * objective.unusable_bound, 6)),
    }
