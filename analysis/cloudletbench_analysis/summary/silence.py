"""Frames that timed out with nothing after them: users who waited in vain, and instances that hung."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench.results.attempt import BackendFailure
from cloudletbench.results.criteria import SHORTEST_SILENCE
from cloudletbench.results.samples import FrameOutcome
from cloudletbench_analysis.summary.attempts import StoredAttempt
from cloudletbench_analysis.summary.sums import Columns

STOPPED_ANSWERING = "StoppedAnswering"

_NEAR_TIMEOUT = 0.5


class Silence:
    """Users who wait for a time-out send so few frames that the share of lost ones would hardly show it."""

    def __init__(self, attempt: StoredAttempt) -> None:
        self._attempt = attempt
        self._longest = max(attempt.assignment.objective.unusable_bound, SHORTEST_SILENCE)
        seats, self._timeouts = len(attempt.seats), attempt.seats["frameTimeout"].to_numpy()
        self._last_reply = np.zeros(seats)
        """Like the next two, by seat. An error or a late reply is a sign of life too."""
        self._last_near_timeout = np.full(seats, -np.inf)
        """When an answer last came that had taken most of its time-out."""
        self._last_served = np.full(seats, -np.inf)
        """When the last frame that was answered had been sent."""
        self._timed_out = [pd.DataFrame({"seat": np.empty(0, np.intp), "sent": [], "ended": []})]

    def add(self, frames: Columns) -> None:
        seats, answered = frames["seat"], frames["outcome"] == FrameOutcome.ANSWERED
        np.fmax.at(self._last_reply, seats, np.where(answered, frames["ended"], frames["lastReply"]))
        np.fmax.at(self._last_served, seats[answered], frames["sent"][answered])
        near_timeout = answered & (frames["ended"] - frames["sent"] >= _NEAR_TIMEOUT * self._timeouts[seats])
        np.fmax.at(self._last_near_timeout, seats[near_timeout], frames["ended"][near_timeout])
        if (timed_out := frames["outcome"] == FrameOutcome.TIMEOUT).any():
            self._timed_out.append(pd.DataFrame({n: frames[n][timed_out] for n in ("seat", "sent", "ended")}))

    def waits_in_vain(self) -> NDArray[np.float64]:
        """For each seat: the seconds that its user went on without another answer. 0 unless too many."""
        seats, frames = self._attempt.seats, pd.concat(self._timed_out)
        frames = frames[frames["sent"].to_numpy() > self._last_served[frames["seat"].to_numpy()]]
        spans = frames.groupby("seat").agg({"sent": "min", "ended": "max"}).reindex(range(len(seats)))
        # A stream waits for no reply, so only the time for which it went on sending counts.
        ended = np.where(seats["deadlineMs"].isna(), spans["ended"], self._attempt.stays["left"])
        seconds = ended - spans["sent"].to_numpy()
        return np.where(seconds > self._longest, seconds, 0.0)

    def hung_instances(self) -> list[BackendFailure]:
        """Those from which nothing at all came while a frame timed out.

        An overloaded one replies late. Where nobody listens for that any more, the time before the silence
        shows it: frames were timing out already, or nearly, whereas a hang comes without warning.
        """
        instances, frames = self._attempt.seats["instance"].to_numpy(), pd.concat(self._timed_out)
        heard = pd.Series(self._last_reply).groupby(instances).max()
        seats, ended_at, heard_at = (
            frames["seat"].to_numpy(),
            frames["ended"].to_numpy(),
            heard[instances].to_numpy(),
        )
        warned, is_earlier = self._last_near_timeout.copy(), ended_at <= heard_at[seats]
        np.fmax.at(warned, seats[is_earlier], ended_at[is_earlier])
        overloaded = set(instances[warned >= heard_at - np.maximum(self._timeouts, SHORTEST_SILENCE)])
        last = frames[["sent", "ended"]].groupby(instances[seats]).max()
        return [
            BackendFailure(
                instance=name,
                reason=STOPPED_ANSWERING,
                message=f"no reply came from {name} after {heard[name]:.1f} s",
            )
            for name, sent, ended in last.itertuples()
            if sent >= heard[name] and ended - heard[name] > self._longest and name not in overloaded
        ]
