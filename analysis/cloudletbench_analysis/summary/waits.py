"""How long people waited for each step's feedback, also where an earlier frame was to blame."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench_analysis.summary.attempts import StoredAttempt
from cloudletbench_analysis.summary.sums import Columns

Times = NDArray[np.float64]


class Waits:
    """A wait is the part of the time-to-feedback in which a frame was stuck beyond the flawless bound, or
    the frame that brought the feedback was on its way. The rest is the user's own sampling, or one frame in
    flight that kept the bound."""

    def __init__(self, attempt: StoredAttempt) -> None:
        self._attempt = attempt
        steps = attempt.steps
        self._seats = attempt.seat_of(steps)
        self._started, self._ended = steps["started"].to_numpy(), steps["ended"].to_numpy()
        self._finished = np.maximum(steps["finished"].to_numpy(), self._started)
        self._last_frame = np.full(len(steps), np.nan)
        """The round trip of the frame that ended the step."""
        self._stuck: list[tuple[NDArray[np.intp], Times, Times]] = []
        """Seats, and when their frames were sent and ended."""
        self._by_end = pd.DataFrame({"seat": self._seats, "answered": self._ended, "row": range(len(steps))})

    def add(self, frames: Columns) -> None:
        has_task = ~frames["streams"]
        stuck = has_task & ((1000 * (frames["ended"] - frames["sent"])).round(6) > frames["boundMs"])
        if stuck.any():
            self._stuck.append((frames["seat"][stuck], frames["sent"][stuck], frames["ended"][stuck]))
        rich = np.flatnonzero(frames["rich"] & has_task)
        replies = pd.DataFrame(
            {"seat": frames["seat"][rich], "answered": frames["ended"][rich], "frame": rich}
        )
        found = replies.merge(self._by_end, on=["seat", "answered"])
        rows, last = found["row"].to_numpy(), found["frame"].to_numpy()
        # A stuck frame is counted with the others.
        self._last_frame[rows] = np.where(stuck[last], 0, frames["rttMs"][last] / 1000)
        unmarked = np.isnan(self._finished[rows])
        self._estimate_finish(rows[unmarked], last[unmarked], frames, stuck)

    def _estimate_finish(
        self, rows: NDArray[np.intp], last: NDArray[np.intp], frames: Columns, stuck: NDArray[np.bool_]
    ) -> None:
        """Without a key frame, the work was done between the frame that showed it and the one before."""
        shown = pd.DataFrame({"seat": frames["seat"][last], "at": frames["sent"][last], "row": rows})
        shown["captured"] = frames["captured"][last]
        before = pd.DataFrame({name: frames[name][stuck] for name in ("seat", "sent", "ended")})
        before["at"] = before["ended"]
        found = pd.merge_asof(shown.sort_values("at"), before.sort_values("at"), on="at", by="seat")
        rows, captured = found["row"].to_numpy(), found["captured"].to_numpy()
        was_held_up = found["at"] - found["ended"] <= 1 / self._attempt.assignment.trace.fps
        earliest = np.maximum(np.where(was_held_up, found["sent"], captured), self._started[rows])
        self._finished[rows] = (earliest + np.maximum(captured, earliest)) / 2

    def columns(self) -> Columns:
        """For each row of the attempt's steps."""
        window, objective = self._attempt.window, self._attempt.assignment.objective
        start, end = (window.start, window.end) if window else (np.inf, np.inf)
        began = np.fmin(np.maximum(self._finished, start), self._ended)
        stuck = self._stuck_seconds(began)
        wait = np.minimum(stuck + np.nan_to_num(self._last_frame), self._ended - began)
        # A wait that the window's start or the run's end cut short tells only if it is too long already.
        is_whole = (self._finished >= start) & (self._attempt.steps["feedback"] != "none").to_numpy()
        is_known = (is_whole & ((stuck > 0) | ~np.isnan(self._last_frame))) | (
            wait > objective.flawless_bound
        )
        return {
            "time": began,
            "hasWait": is_known & (self._finished <= end),
            "waitMs": 1000 * wait,
            "stalledMs": np.maximum(0, 1000 * (wait - objective.unusable_bound)).round(6),
            "stepMs": 1000 * (self._ended - np.minimum(np.maximum(self._started, start), began)),
        }

    def stuck_seconds(self) -> Times:
        """For each seat: how much of the window its frames spent stuck."""
        seconds, window = np.zeros(len(self._attempt.seats)), self._attempt.window
        if window is None:
            return seconds
        for seats, sent, ended in self._stuck:
            inside = np.clip(ended, window.start, window.end) - np.clip(sent, window.start, window.end)
            seconds += np.bincount(seats, inside, len(seconds))
        return seconds / self._attempt.seats["tokens"].to_numpy()

    def _stuck_seconds(self, began: Times) -> Times:
        seconds = np.zeros(len(began))
        # Complex numbers sort by their real part first, so one search finds both the seat and the time.
        order = np.lexsort((self._ended, self._seats))
        firsts, lasts = (self._seats[order] + 1j * times[order] for times in (began, self._ended))
        for seats, sent, ended in self._stuck:
            low = np.searchsorted(lasts, seats + 1j * sent, side="right")
            counts = np.maximum(np.searchsorted(firsts, seats + 1j * ended) - low, 0)
            frame = np.repeat(np.arange(len(seats)), counts)
            rows = order[low[frame] + np.arange(len(frame)) - (np.cumsum(counts) - counts)[frame]]
            overlap = np.minimum(ended[frame], self._ended[rows]) - np.maximum(sent[frame], began[rows])
            seconds += np.bincount(rows, overlap, len(seconds))
        return seconds
