"""How long people waited for each step's feedback, who got no answer any more, and which instances hung."""

import numpy as np
from numpy.typing import NDArray

from cloudletbench.results.attempt import BackendFailure
from cloudletbench.results.criteria import SHORTEST_SILENCE
from cloudletbench.results.samples import Columns, Floats, FrameOutcome, stuck_until
from cloudletbench_analysis.samples.attempts import StoredAttempt, largest_by, taken


class Waits:
    """A wait is the part of the time-to-feedback in which a frame was stuck beyond the flawless bound, or
    the frame that brought the feedback was on its way. The rest is the user's own sampling, or one frame in
    flight that kept the bound."""

    def __init__(self, attempt: StoredAttempt) -> None:
        self._attempt = attempt
        steps = attempt.step_columns
        self._seats, self._started, self._ended = steps["seat"], steps["started"], steps["ended"]
        self._finished = np.maximum(steps["finished"], self._started)
        self._last_frame = np.full(len(self._seats), np.nan)
        """The round trip of the frame that ended the step."""
        self._stuck: list[tuple[NDArray[np.intp], Floats, Floats]] = []
        """Seats, and when their frames were sent and ended."""

    def add(self, frames: Columns) -> None:
        has_task, until = frames["hasTask"], stuck_until(frames)
        stuck = ~np.isnan(until)
        if stuck.any():
            self._stuck.append((frames["seat"][stuck], frames["sent"][stuck], until[stuck]))
        last, ended = _last_until(frames, frames["rich"] & has_task, self._seats, self._ended)
        rows = np.flatnonzero(ended == self._ended)
        last = last[rows]
        # A stuck frame is counted with the others.
        self._last_frame[rows] = np.where(stuck[last], 0, frames["rttMs"][last] / 1000)
        unmarked = np.isnan(self._finished[rows])
        self._estimate_finish(rows[unmarked], last[unmarked], frames, stuck)

    def _estimate_finish(
        self, rows: NDArray[np.intp], last: NDArray[np.intp], frames: Columns, stuck: NDArray[np.bool_]
    ) -> None:
        """Without a key frame, the work was done between the frame that showed it and the one before."""
        sent, captured = frames["sent"][last], frames["captured"][last]
        before, ended = _last_until(frames, stuck, frames["seat"][last], sent)
        was_held_up = sent - ended <= 1 / self._attempt.fps
        earliest = np.maximum(np.where(was_held_up, frames["sent"][before], captured), self._started[rows])
        self._finished[rows] = (earliest + np.maximum(captured, earliest)) / 2

    def columns(self) -> Columns:
        """For each row of the attempt's steps: when the user was `done`, and their `wait`, if it is known."""
        window = self._attempt.window
        began = np.fmin(np.maximum(self._finished, window.start if window else np.inf), self._ended)
        stuck = self._stuck_seconds(began)
        wait = np.minimum(stuck + np.nan_to_num(self._last_frame), self._ended - began)
        is_known = (stuck > 0) | ~np.isnan(self._last_frame)
        return {"done": self._finished, "wait": np.where(is_known, wait, np.nan)}

    def stuck_seconds(self) -> Floats:
        """For each seat: how much of the window its frames spent stuck."""
        seconds, edges = np.zeros(self._attempt.seat_count), self._attempt.window_edges
        for seats, sent, ended in self._stuck:
            seconds += np.bincount(seats, np.clip(ended, *edges) - np.clip(sent, *edges), len(seconds))
        return np.asarray(seconds / self._attempt.users["tokens"])

    def _stuck_seconds(self, began: Floats) -> Floats:
        seconds = np.zeros(len(began))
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


def _last_until(
    frames: Columns, among: NDArray[np.bool_], seats: NDArray[np.intp], times: Floats
) -> tuple[NDArray[np.intp], Floats]:
    """For each seat and time: its last frame `among` some that had ended by then, and when. NaN if none."""
    if not len(rows := np.flatnonzero(among)):
        return np.zeros(len(seats), np.intp), np.full(len(seats), np.nan)
    rows = rows[np.lexsort((frames["ended"][rows], frames["seat"][rows]))]
    # Complex numbers sort by their real part first, so one search finds both the seat and the time.
    places = np.searchsorted(frames["seat"][rows] + 1j * frames["ended"][rows], seats + 1j * times, "right")
    found = rows[places - 1]
    return found, np.where((places > 0) & (frames["seat"][found] == seats), frames["ended"][found], np.nan)


STOPPED_ANSWERING = "StoppedAnswering"

_NEAR_TIMEOUT = 0.5


class Silence:
    """Users who wait for a time-out send so few frames that the share of lost ones would hardly show it."""

    def __init__(self, attempt: StoredAttempt) -> None:
        self._attempt = attempt
        self._longest = max(attempt.objective.unusable_bound, SHORTEST_SILENCE)
        seats, self._timeouts = attempt.seat_count, attempt.users["frameTimeout"]
        self._last_reply = np.zeros(seats)
        """Like the next two, by seat. An error or a late reply is a sign of life too."""
        self._last_near_timeout = np.full(seats, -np.inf)
        """When an answer last came that had taken most of its time-out."""
        self._last_served = np.full(seats, -np.inf)
        """When the last frame that was answered had been sent."""
        self._timed_out: Columns = {"seat": np.empty(0, np.intp), "sent": np.empty(0), "ended": np.empty(0)}

    def add(self, frames: Columns) -> None:
        seats, answered = frames["seat"], frames["isAnswered"]
        np.fmax.at(self._last_reply, seats, np.where(answered, frames["ended"], frames["lastReply"]))
        np.fmax.at(self._last_served, seats[answered], frames["sent"][answered])
        near_timeout = answered & (frames["ended"] - frames["sent"] >= _NEAR_TIMEOUT * self._timeouts[seats])
        np.fmax.at(self._last_near_timeout, seats[near_timeout], frames["ended"][near_timeout])
        if (timed_out := frames["outcome"] == FrameOutcome.TIMEOUT).any():
            self._timed_out = {n: np.append(c, frames[n][timed_out]) for n, c in self._timed_out.items()}

    def unanswered_seconds(self) -> Floats:
        """For each seat: the seconds that its user went on without another answer. 0 unless too many."""
        attempt, frames = self._attempt, self._timed_out
        frames = taken(frames, frames["sent"] > self._last_served[frames["seat"]])
        since = -largest_by(frames["seat"], -frames["sent"], attempt.seat_count)
        until = largest_by(frames["seat"], frames["ended"], attempt.seat_count)
        # A stream waits for no reply, so only the time for which it went on sending counts.
        seconds = np.where(np.isnan(attempt.users["deadlineMs"]), until, attempt.stays["left"]) - since
        return np.where(seconds > self._longest, seconds, 0.0)

    def hung_instances(self) -> list[BackendFailure]:
        """Those from which nothing at all came while a frame timed out.

        An overloaded one replies late. Where nobody listens for that any more, the time before the silence
        shows it: frames were timing out already, or nearly, whereas a hang comes without warning.
        """
        (names, instances), frames = self._attempt.parts["instance"], self._timed_out
        heard = largest_by(instances, self._last_reply, len(names))
        seats, heard_at = frames["seat"], heard[instances]
        warned, is_earlier = self._last_near_timeout.copy(), frames["ended"] <= heard_at[seats]
        np.fmax.at(warned, seats[is_earlier], frames["ended"][is_earlier])
        sent, ended = (largest_by(instances[seats], frames[name], len(names)) for name in ("sent", "ended"))
        is_hung = (sent >= heard) & (ended - heard > self._longest)
        is_hung[instances[warned >= heard_at - np.maximum(self._timeouts, SHORTEST_SILENCE)]] = False
        return [
            BackendFailure(
                instance=name, reason=STOPPED_ANSWERING, message=f"no reply came from {name} after {at:.1f} s"
            )
            for name, at, hung in zip(names, heard, is_hung, strict=True)
            if hung
        ]
