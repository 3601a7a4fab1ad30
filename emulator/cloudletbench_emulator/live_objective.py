"""The objective's criteria for a run in progress, counted from one shard's batches.

It serves for watching, and for ending a lost run early, but decides no verdict. The analysis needs a whole
run, and pandas. This makes the tables that the criteria declare by the same rules, as far as one shard can
see. Tests compare the two.
"""

import copy
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cloudletbench.accuracy.frames import FrameScores
from cloudletbench.plan.applications import split_assignment
from cloudletbench.plan.windows import SHORTEST_WINDOW, stop_time
from cloudletbench.results.attempt import Assignment, Seat
from cloudletbench.results.criteria import FALSE_ALARM, LONGEST_STUCK, SHORTEST_SILENCE, criteria_of
from cloudletbench.results.metric_kinds import Rows
from cloudletbench.results.samples import (
    GAVE_UP,
    Columns,
    Feedback,
    Floats,
    FrameOutcome,
    frame_events,
    step_events,
    stuck_until,
    timely_scores,
    user_columns,
)
from cloudletbench.results.shard import progress_key
from cloudletbench.users.lengths import longest_task_seconds
from cloudletbench_emulator.recorder import Batch
from cloudletbench_emulator.users.population import times_by_user

_Array = NDArray[Any]
_REMEMBERED_SECONDS = 64
"""A time-out is known long after its frame was sent."""
_TERMS = 64
_USER_COLUMNS = {"task": "hasTask", "stream": "streams", "generation": "generates"}
_FEWEST_TO_STOP_FOR = 5

_log_gamma = np.vectorize(math.lgamma, otypes=[float])


class Events:
    """Indexed by whatever they are counted for: users, or instances."""

    def __init__(self, size: int, limit: float) -> None:
        self.limit = limit
        self.total, self.bad, self.above, self.below, self._bad_seconds = np.zeros((5, size))
        """A share is `above` over `below`, which are the other two unless it is of time or scores."""
        self._seen = np.full((size, _REMEMBERED_SECONDS), -1, np.int32)

    def add(
        self,
        owners: _Array,
        times: _Array,
        bad: _Array,
        above: _Array | None = None,
        below: _Array | None = None,
    ) -> None:
        size = len(self.total)
        total, bad_total = np.bincount(owners, minlength=size), np.bincount(owners[bad], minlength=size)
        self.total += total
        self.bad += bad_total
        self.above += bad_total if above is None else np.bincount(owners, above, size)
        self.below += total if below is None else np.bincount(owners, below, size)
        if bad.any():
            seconds, owners = np.divmod(np.unique(times[bad].astype(np.int64) * size + owners[bad]), size)
            slots = owners, seconds % _REMEMBERED_SECONDS
            self._bad_seconds += np.bincount(owners[self._seen[slots] != seconds], minlength=size)
            self._seen[slots] = seconds

    @property
    def shares(self) -> Floats:
        return self.above / np.where(self.below > 0, self.below, 1)

    @property
    def is_over(self) -> NDArray[np.bool_]:
        return np.round(self.shares - self.limit, 9) > 0

    def beyond_chance(self, shards: float) -> NDArray[np.bool_]:
        """The test's level is shared with the users of that many shards of this size."""
        found, over = np.zeros(len(self.total), bool), np.flatnonzero(self.is_over)
        if len(over):
            hits = np.minimum(self._bad_seconds[over], self.above[over])
            chance = binomial_tail(hits, self.total[over] * hits / self.above[over], self.limit)
            found[over] = chance < FALSE_ALARM / (shards * np.count_nonzero(self.total))
        return found


def binomial_tail(hits: _Array, trials: _Array, chance: float) -> Floats:
    """Of that many hits or more, above the mean. It is a series, since SciPy is too heavy for an emulator."""
    if not chance:
        return np.zeros(len(hits))
    misses = trials - hits + 1
    ways = _log_gamma(trials + 1) - _log_gamma(hits + 1) - _log_gamma(misses)
    first = np.exp(ways + hits * math.log(chance) + misses * math.log1p(-chance))
    further = np.arange(1, _TERMS)[:, np.newaxis]
    ratios = chance * (trials + further) / (hits + further)
    return np.asarray(first * (1 + ratios.cumprod(axis=0).sum(axis=0)))


class StepWaits:
    """The time after a step's finish in which a frame was stuck, or the one with feedback was on its way."""

    def __init__(self, flawless: float, fps: float) -> None:
        self._flawless, self._period = flawless, 1 / fps
        self._stuck: defaultdict[int, list[tuple[float, float]]] = defaultdict(list)
        """By seat: when frames were sent and ended, since the last step did."""
        self._feedback: dict[tuple[int, float], tuple[float, float, bool]] = {}
        self._stuck_since = np.empty(0)

    def add(self, frames: Columns, waiting_since: Floats, now: float) -> None:
        """A step's row is in the same batch as the frame that ended it."""

        def rows(chosen: NDArray[np.bool_], *names: str) -> "zip[Any]":
            return zip(*(frames[name][chosen].tolist() for name in names), strict=True)

        self._stuck_since = np.where(now - waiting_since > self._flawless, waiting_since, np.inf)
        for seat, sent, ended in rows(frames["stuck"], "seat", "sent", "ended"):
            self._stuck[seat].append((sent, ended))
        rich = rows(frames["rich"] & frames["hasTask"], "seat", "ended", "captured", "sent", "stuck")
        self._feedback = {
            (seat, ended): (captured, sent, stuck) for seat, ended, captured, sent, stuck in rich
        }

    def close(
        self, seat: int, started: float, finished: float, ended: float, *, window_start: float
    ) -> tuple[float, float]:
        """When the step was finished, and its wait. Each is NaN where it is not known."""
        stuck = self._stuck.pop(seat, [])
        if later := [span for span in stuck if span[1] > ended]:
            self._stuck[seat] = later
        if self._stuck_since[seat] < ended:  # That frame has no row yet.
            stuck.append((self._stuck_since[seat], math.inf))
        captured, sent, was_stuck = self._feedback.get((seat, ended), (math.nan, math.nan, True))
        if math.isnan(finished) and not math.isnan(sent):
            held_up_by = [began for began, over in stuck if 0 <= sent - over <= self._period]
            earliest = max(held_up_by[-1] if held_up_by else captured, started)
            finished = (earliest + max(captured, earliest)) / 2
        if math.isnan(finished):
            return math.nan, math.nan
        began = min(max(finished, started, window_start), ended)
        seconds = sum(max(0.0, min(over, ended) - max(since, began)) for since, over in stuck)
        if not seconds and math.isnan(sent):
            return finished, math.nan
        return finished, min(seconds + (0 if was_stuck else ended - sent), ended - began)


class Silence:
    """By seat."""

    def __init__(self, size: int) -> None:
        self._last_answered, self._last_served = np.full((2, size), -np.inf)
        """When the last answer came, and when the last frame that got one had been sent."""
        self.unanswered_since, self.last_timeout = np.full((2, size), np.nan)
        """Of the frames that timed out with no answer to a later one."""

    def add(self, frames: Columns) -> None:
        seats, answered = frames["seat"], frames["isAnswered"]
        np.maximum.at(self._last_answered, seats[answered], frames["ended"][answered])
        np.maximum.at(self._last_served, seats[answered], frames["sent"][answered])
        self.unanswered_since[self.unanswered_since < self._last_served] = np.nan
        in_vain = (frames["outcome"] == FrameOutcome.TIMEOUT) & (frames["sent"] > self._last_served[seats])
        np.fmin.at(self.unanswered_since, seats[in_vain], frames["sent"][in_vain])
        np.fmax.at(self.last_timeout, seats[in_vain], frames["ended"][in_vain])

    def seconds(self, waiting_since: Floats, now: float) -> Floats:
        """For how long each user who waits now has had no answer. A frame in flight has no row yet."""
        since = np.maximum(np.fmin(waiting_since, self.unanswered_since), self._last_answered)
        return np.where(np.isnan(waiting_since), 0.0, now - since)


class CriterionSums(NamedTuple):
    """Those of several shards add up. The share of bad events is `bad_users` over `users`."""

    events: float
    users: float
    bad_users: float


class GroupSums(NamedTuple):
    criteria: dict[str, CriterionSums]
    users_over_limit: int
    longest_wait: float


class ObjectiveCounts:
    """Arrays are indexed by seat, which is a user's place in this shard."""

    def __init__(self, assignment: Assignment, seats: Sequence[Seat]) -> None:
        run, self._trace, self._objective = assignment.run, assignment.trace, assignment.objective
        size, population = len(seats), run.point.require_population()
        self._scores, self._application = FrameScores(assignment), assignment.application
        self._shards = len(assignment.seats) / size
        self._seat_of = np.zeros(max(seat.user for seat in seats) + 1, np.intp)
        self._seat_of[[seat.user for seat in seats]] = range(size)

        resolved = {group.name: group for group in population.resolved_groups()}
        groups, names = [resolved[seat.group] for seat in seats], np.array([seat.group for seat in seats])
        self._members = {name: np.flatnonzero(names == name) for name in dict.fromkeys(names.tolist())}
        self._users = user_columns(groups, self._objective, run.point.backend.effective_protocol)
        self._streams = self._users["streams"]
        self._timeout, self._tokens = np.array([(group.frame_timeout, group.tokens) for group in groups]).T

        together = split_assignment(assignment.site or assignment).values()
        starts = {user: times.start for own in together for user, times in times_by_user(own).items()}
        self._came, self._left = np.array([starts[seat.user] for seat in seats]), np.full(size, np.nan)
        self._poisson, self._stop = population.arrival.poisson, stop_time(run, self._trace)
        self._start, self._end = max(starts.values()), self._stop or math.inf
        if self._poisson:
            settling = self._poisson.settling_seconds or longest_task_seconds(population, self._trace)
            self._start, self._end = settling, max(starts.values())

        instances, self._instance = np.unique([seat.instance for seat in seats], return_inverse=True)
        self._criteria = criteria_of(self._objective)
        self._events = {name: Events(size, c.limit(self._objective)) for name, c in self._criteria.items()}
        self._of_instances = {name: Events(len(instances), e.limit) for name, e in self._events.items()}
        self._tests_instances = 1 < len(assignment.instances) < len(assignment.seats)
        self._waits, self._silence = StepWaits(self._objective.flawless_bound, self._trace.fps), Silence(size)
        self._now = 0.0
        self._running, self._gave_up = np.zeros((2, size), bool)
        self._stuck_seconds, self._waiting = np.zeros((2, size))

    def observe(self, batch: Batch) -> Columns:
        """Returns the frames, with the columns that criteria read."""
        self._now = batch.time
        self._add_users(batch)
        frames = self._add_frames(batch.frames, batch.texts.get("frames", {}))
        since = np.full(len(self._running), np.nan)
        since[self._seat_of[list(batch.waiting_since)]] = list(batch.waiting_since.values())
        self._waits.add(frames, since, batch.time)
        self._silence.add(frames)
        self._waiting = self._silence.seconds(since, batch.time)
        if len(batch.steps):
            self._add_steps(batch.steps)
        return frames

    def _add_users(self, batch: Batch) -> None:
        tasks, seats = batch.tasks, self._seat_of[batch.tasks["user"]]
        self._running[:] = False
        self._running[self._seat_of[batch.present]] = True
        self._left[seats] = tasks["ended"]
        self._left[self._seat_of[batch.running]] = batch.time
        self._gave_up[seats[np.isin(tasks["outcome"], GAVE_UP)]] = True
        if self._stop is None and not self._poisson:  # The first to leave ends the window.
            self._end = tasks["ended"].min(initial=self._end)

    def _add_frames(self, frames: NDArray[np.void], texts: Columns) -> Columns:
        seats = self._seat_of[frames["user"]]
        rows = self._seated(frames, seats) | texts
        rows |= frame_events(rows, self._timeout[seats])
        rows |= self._scores.of(rows)
        rows |= timely_scores(rows)
        sent, ended = rows["sent"], stuck_until(rows)
        stuck = ~np.isnan(ended)
        rows["stuck"] = stuck & rows["hasTask"]
        self._count("frames", rows)
        np.add.at(self._stuck_seconds, seats[stuck], self._seconds_in_window(sent[stuck], ended[stuck]))
        return rows

    def _add_steps(self, steps: NDArray[np.void]) -> None:
        seats, started, ended = self._seat_of[steps["user"]], steps["started"], steps["ended"]
        praised, rewound = steps["feedback"] == Feedback.POSITIVE, steps["replays"] > 0
        # A rewound step is known only at its end, which may lie past the window's.
        time = np.where(rewound & (started <= self._end), np.minimum(ended, self._end), ended)
        self._count("tries", {"seat": seats, "time": time, "tried": praised | rewound, "rewound": rewound})

        each = zip(seats.tolist(), started.tolist(), steps["finished"].tolist(), ended.tolist(), strict=True)
        finished, wait = np.array([self._waits.close(*step, window_start=self._start) for step in each]).T
        rows = self._seated(steps, seats) | {"done": finished, "wait": wait}
        self._count("steps", rows | step_events(rows, self._objective, self._trace.fps, self._start))

    def _seated(self, stored: NDArray[np.void], seats: NDArray[np.intp]) -> Columns:
        own = {name: values[seats] for name, values in self._users.items()} | {"seat": seats}
        return {name: stored[name] for name in stored.dtype.names or ()} | own

    def _count(self, table: Rows, rows: Columns) -> None:
        inside = (rows["time"] >= self._start) & (rows["time"] <= self._end)
        for name, criterion in self._criteria.items():
            if criterion.rows != table or not (chosen := inside & criterion.among(rows)).any():
                continue
            seats, times, bad = rows["seat"][chosen], rows["time"][chosen], criterion.judge(rows, chosen)
            parts = criterion.parts(rows, chosen, bad)
            self._events[name].add(seats, times, bad, *parts)
            if self._tests_instances and not criterion.share:
                self._of_instances[name].add(self._instance[seats], times, bad, *parts)

    def _seconds_in_window(self, since: _Array, until: _Array) -> Floats:
        return np.asarray(np.maximum(0, np.minimum(until, self._end) - np.maximum(since, self._start)))

    def bad_users(self) -> dict[str, float]:
        """As in `Progress`. Only of events that come at their own pace, however the backend does."""
        # People who wait ask less, and a few turns say little of the rest of the window.
        if self._users["converses"].any() or not self._start + SHORTEST_WINDOW <= self._now < self._end - 1:
            return {}
        seen = (self._now - self._start) / (self._end - self._start)
        return {
            progress_key(self._application, name): seen * float(events.shares.sum())
            for name, events in self._events.items()
            if self._criteria[name].time and events.bad.sum() >= _FEWEST_TO_STOP_FOR
        }

    def by_group(self) -> dict[str, GroupSums]:
        """As if the run ended now."""
        in_window, silence = self._seconds_in_window(self._came, self._left), self._silence
        until = np.where(self._streams, self._left, silence.last_timeout)
        in_vain = until - silence.unanswered_since > max(self._objective.unusable_bound, SHORTEST_SILENCE)
        events = self._events | {"waited": self._with_waits_in_vain(in_vain)}
        users = {"started": ~np.isnan(self._left), "gaveUp": self._gave_up}
        users["unserved"] = in_vain | self._mostly_stuck(in_window) | self._beyond_chance(events)

        weights = np.ones(len(in_window))
        if self._poisson:
            weights = np.fmax(in_window / np.maximum(self._left - self._came, 1e-9), 1e-3)
        unusable = np.where(
            self._users["converses"], self._users["unusableMs"] / 1000, self._objective.unusable_bound
        )
        is_over = self._waiting > unusable
        sums = {}
        for name, criterion in self._criteria.items():
            if criterion.rows == "users":
                among, bad = criterion.among(users), criterion.judge(users, slice(None))
                sums[name], is_over = np.array([among, among, among & bad], float), is_over | bad
            else:
                own, is_over = events[name], is_over | events[name].is_over
                sums[name] = np.array([own.total, weights * (own.total > 0), weights * own.shares])
        return {
            group: GroupSums(
                {
                    name: CriterionSums(*sums[name][:, seats].sum(axis=1).tolist())
                    for name, criterion in self._criteria.items()
                    if criterion.users == "all" or self._users[_USER_COLUMNS[criterion.users]][seats[0]]
                },
                int((is_over & self._running)[seats].sum()),
                float(self._waiting[seats].max()),
            )
            for group, seats in self._members.items()
        }

    def _with_waits_in_vain(self, in_vain: NDArray[np.bool_]) -> Events:
        """Such a wait ends no step, and so has no row."""
        waited = self._events["waited"]
        if len(seats := np.flatnonzero(in_vain & self._users["hasTask"] & (waited.bad == 0))):
            waited = copy.deepcopy(waited)
            waited.add(seats, self._left[seats], np.ones(len(seats), bool))
        return waited

    def _mostly_stuck(self, in_window: Floats) -> NDArray[np.bool_]:
        most = np.maximum(max(0.5, self._events["stalled"].limit) * in_window, LONGEST_STUCK)
        return np.asarray((self._stuck_seconds / self._tokens).round(6) > most.round(6))

    def _beyond_chance(self, events: dict[str, Events]) -> NDArray[np.bool_]:
        found = np.zeros(len(self._running), bool)
        for name, own in events.items():
            if not self._criteria[name].share and own.bad.any():
                on_bad_instance = self._of_instances[name].beyond_chance(1)[self._instance]
                found |= own.beyond_chance(self._shards) | (on_bad_instance & own.is_over)
        return found
