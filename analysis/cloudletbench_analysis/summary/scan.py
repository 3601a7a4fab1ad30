"""One pass over an attempt's samples, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench.results.criteria import LONGEST_STUCK
from cloudletbench.results.runs import Drift
from cloudletbench_analysis.summary.attempts import GAVE_UP, StoredAttempt
from cloudletbench_analysis.summary.distribution import Distribution
from cloudletbench_analysis.summary.drift import find_drift, opening_end
from cloudletbench_analysis.summary.rows import frame_rows, step_rows, user_rows, vain_wait_rows, visit_rows
from cloudletbench_analysis.summary.silence import Silence
from cloudletbench_analysis.summary.sums import BlockSum, Columns, OutcomeSum, ScopeSum, ShardSum, StreamSum
from cloudletbench_analysis.summary.tasks import task_columns, task_effort, task_sum, with_effort
from cloudletbench_analysis.summary.user_counts import UserCounts
from cloudletbench_analysis.summary.waits import Waits

WHOLE = "point"
"""The scope of all frames. The others are named like step/3 and group/wifi."""
BLOCKS = 6
PARTS = ("group", "pool", "instance", "node")

_LATENESS = ("latenessMs", "linkLateness")
_VISIT = ["user", "task", "step"]
_PLAIN_COLUMNS = (
    *("time", "rich", "rttMs", "uplinkMs", "processingMs", "downlinkMs", "clockErrorMs"),
    *("requestBytes", "replyBytes", "latencyMs", "deadlineMs"),
)


class Scan:
    def __init__(self, attempt: StoredAttempt) -> None:
        self._attempt = attempt
        self.scopes: defaultdict[str, ScopeSum] = defaultdict(ScopeSum)
        self.blocks: defaultdict[str, list[BlockSum]] = defaultdict(lambda: [BlockSum()] * BLOCKS)
        self.shards: defaultdict[int, ShardSum] = defaultdict(ShardSum)
        self.left_out = OutcomeSum()
        self._visits: list[pd.DataFrame] = []
        self._efforts: list[pd.DataFrame] = []
        self._opening = Distribution()
        self._waits, self.silence = Waits(attempt), Silence(attempt)
        window = attempt.window
        self.counts = UserCounts(attempt, end_from=window.end - window.seconds / BLOCKS if window else 0)
        self._add_users()
        for frames in attempt.frame_batches():
            self._add_frames(frames)
            self._note_visits(frames)
            self._efforts.append(task_effort(frames))
            rows = frame_rows(attempt, frames)
            self.counts.add("frames", rows)
            self._waits.add(rows)
            self.silence.add(rows)
        self._add_visits()
        self._add_tasks()
        self._add_steps()
        self._add_counts(self._find_unserved())

    def parts(self, kind: str) -> dict[str, ScopeSum]:
        return parts_of(self.scopes, kind)

    def drift(self) -> Drift | None:
        """Pools and nodes are only sums of instances and groups."""
        names = [f"{kind}/{name}" for kind in ("instance", "group") for name in self.parts(kind)]
        scopes = {scope: self.blocks[scope] for scope in (WHOLE, *names) if scope in self.blocks}
        return find_drift(self._opening, scopes, self._attempt.tightest_bound_ms)

    def _find_unserved(self) -> NDArray[np.bool_]:
        attempt, in_vain = self._attempt, self.silence.waits_in_vain()
        # Such a wait may show in no step, as when the trace marks no key frames.
        unseen = (in_vain > 0) & (self.counts.events["waited"].sums[1] == 0)
        self.counts.add("steps", vain_wait_rows(attempt, np.where(unseen, in_vain, 0)), only="waited")
        # So few frames get through to a user who is stuck most of the time that no count is beyond chance.
        most = max(0.5, self.counts.events["stalled"].limit) * attempt.stays["secondsInWindow"].to_numpy()
        is_stuck = self._waits.stuck_seconds().round(6) > np.maximum(most, LONGEST_STUCK).round(6)
        unserved: NDArray[np.bool_] = (in_vain > 0) | is_stuck | self.counts.beyond_chance()
        return unserved

    def _add_counts(self, unserved: NDArray[np.bool_]) -> None:
        counts, seats = self.counts, self._attempt.seats
        counts.add("users", user_rows(self._attempt, unserved))
        self.scopes[WHOLE] += ScopeSum(tallies_at_end=counts.tallies_at_end())
        is_over = {name: events.is_over for name, events in counts.events.items()}
        for scope, own in _scopes(seats):
            affected = {name: int(over[own].sum()) for name, over in is_over.items()}
            self.scopes[scope] += ScopeSum(tallies=counts.tallies(own), affected=affected)
        for name, rows in counts.timed():
            whole = _timed(counts, name, rows, unserved)
            for scope, own in _scopes(seats[list(PARTS)].take(rows["seat"]).assign(step=rows["step"])):
                if scope in self.scopes:  # A wait in vain belongs to no step.
                    self.scopes[scope] += (
                        whole if len(own) == len(rows) else _timed(counts, name, rows[own], unserved)
                    )

    def _add_frames(self, frames: pd.DataFrame) -> None:
        outcomes, in_window = frames["outcome"].cat.codes.to_numpy(), frames["inWindow"].to_numpy()
        self.left_out += OutcomeSum.of(outcomes[~in_window])
        inside = frames.loc[in_window, [*_PLAIN_COLUMNS, *PARTS, "step", "feedback", *_LATENESS]]
        link_lateness = inside.loc[inside["rttMs"].notna(), "linkLateness"].to_numpy(np.float64) * 1000
        self.shards[int(frames["shard"].iloc[0])] += ShardSum(
            rows=len(frames),
            sent=int(frames["sent"].count()),
            lateness=Distribution.of(inside["latenessMs"].to_numpy()),
            link_lateness=Distribution.of(link_lateness),
        )
        window = self._attempt.window
        if window is None or inside.empty:
            return
        columns = {name: inside[name].to_numpy() for name in _PLAIN_COLUMNS}
        columns["outcome"] = outcomes[in_window]
        columns["positive"] = (inside["feedback"] == "positive").to_numpy()
        columns["plannedPeriod"] = self._planned_periods(inside["group"])
        edges = np.linspace(window.start, window.end, BLOCKS + 1)[1:-1]
        columns["block"] = np.searchsorted(edges, columns["time"])
        self._opening += Distribution.of(columns["rttMs"][columns["time"] <= opening_end(window, BLOCKS)])
        whole = self._sums(columns)
        for scope, rows in _scopes(inside):
            is_all = len(rows) == len(inside)
            total, blocks = whole if is_all else self._sums({name: c[rows] for name, c in columns.items()})
            self.scopes[scope] += total
            self.blocks[scope] = [a + b for a, b in zip(self.blocks[scope], blocks, strict=True)]

    def _planned_periods(self, groups: "pd.Series[Any]") -> NDArray[np.float64]:
        """For each frame, the seconds between two that its user plans, if that is a stream user."""
        camera = 1 / self._attempt.assignment.trace.fps
        periodic = (self._attempt.groups[name].sampling.periodic for name in groups.cat.categories)
        periods = np.array([max(camera, each.interval) if each else camera for each in periodic])
        return periods.take(groups.cat.codes.to_numpy())

    def _sums(self, columns: Columns) -> tuple[ScopeSum, list[BlockSum]]:
        blocks = [BlockSum.of(columns, columns["block"] == block) for block in range(BLOCKS)]
        return ScopeSum.of(columns), blocks

    def _note_visits(self, frames: pd.DataFrame) -> None:
        first_pass = frames["time"].where(frames["replay"] == 0)
        passes = frames[[*_VISIT, "replay", "time"]].assign(firstPassEnd=first_pass)
        self._visits.append(passes.groupby(_VISIT, as_index=False, sort=False).max())

    def _add_visits(self) -> None:
        window = self._attempt.window
        if window is None or not self._visits:
            return
        visits = pd.concat(self._visits).groupby(_VISIT, as_index=False).max()
        visits = visits.dropna(subset="replay")  # Imported results do not say whether a step was rewound.
        # A step belongs to the moment at which it was recognised or rewound. Going by its start or its
        # end would favour the quick ones at the window's edges.
        # A sparse sampling may have sent nothing in the first pass.
        visits["time"] = visits["firstPassEnd"].fillna(visits["time"])
        visits = visits[visits["time"].between(window.start, window.end)]
        tasks = self._attempt.tasks
        visits = visits.merge(tasks[tasks["deadlineMs"].isna()], on=["user", "task"])
        completed = visits["step"] <= visits["stepsCompleted"]
        given_up = (visits["step"] == visits["stepsCompleted"] + 1) & (visits["outcome"] == "gaveUp")
        rewound = ((visits["replay"] > 0) | given_up).to_numpy()
        tried = completed.to_numpy() | rewound
        self.counts.add("visits", visit_rows(self._attempt, visits.assign(tried=tried, rewound=rewound)))
        for scope, rows in _scopes(visits):
            self.scopes[scope] += ScopeSum(
                steps_tried=int(tried[rows].sum()), steps_rewound=int(rewound[rows].sum())
            )

    def _add_tasks(self) -> None:
        tasks = with_effort(self._attempt, self._efforts)
        columns = task_columns(tasks)
        for scope, rows in _scopes(tasks):
            self.scopes[scope] += ScopeSum(tasks=task_sum({name: c[rows] for name, c in columns.items()}))

    def _add_steps(self) -> None:
        self.counts.add("steps", step_rows(self._attempt, self._waits.columns()))
        steps = self._attempt.steps
        steps = steps[steps["inWindow"]]
        waits, work = steps["timeToFeedbackMs"].to_numpy(), steps["workSeconds"].to_numpy()
        for scope, rows in _scopes(steps):
            self.scopes[scope] += ScopeSum(
                time_to_feedback=Distribution.of(waits[rows]), work_seconds=Distribution.of(work[rows])
            )

    def _add_users(self) -> None:
        tasks = self._attempt.tasks
        columns = {
            "user": tasks["user"].to_numpy(),
            "deadlineMs": tasks["deadlineMs"].to_numpy(),
            "finished": (tasks["outcome"] == "finished").to_numpy(),
            "gaveUp": tasks["outcome"].isin(GAVE_UP).to_numpy(),
            "abandoned": (tasks["outcome"] == "abandoned").to_numpy(),
        }
        for scope, rows in _scopes(tasks):
            self.scopes[scope] += _count_users({name: column[rows] for name, column in columns.items()})
        completed = tasks["stepsCompleted"].to_numpy()
        # A route can be shorter than the longest.
        ended_route = columns["finished"] & np.isnan(columns["deadlineMs"])
        for step in range(1, self._attempt.assignment.trace.steps + 1):
            done = completed >= step
            reached = done | ((completed == step - 1) & ~ended_route)
            in_step = {name: columns[name] & ~done for name in ("gaveUp", "abandoned")} | {"finished": done}
            self.scopes[f"step/{step}"] += _count_users(
                {n: c[reached] for n, c in (columns | in_step).items()}
            )


def _timed(counts: UserCounts, name: str, rows: NDArray[np.void], unserved: NDArray[np.bool_]) -> ScopeSum:
    theirs = rows[unserved[rows["seat"]]]
    return ScopeSum(
        timed={name: counts.timed_sum(rows)},
        timed_of_unserved={name: counts.timed_sum(theirs)} if len(theirs) else {},
    )


def parts_of(scopes: Mapping[str, ScopeSum], kind: str) -> dict[str, ScopeSum]:
    """By name."""
    return {scope.partition("/")[2]: sums for scope, sums in scopes.items() if scope.startswith(f"{kind}/")}


def _count_users(tasks: Columns) -> ScopeSum:
    users, streams = tasks["user"], ~np.isnan(tasks["deadlineMs"])
    return ScopeSum(
        users_started=len(np.unique(users)),
        users_finished=len(np.setdiff1d(users[tasks["finished"]], users[tasks["gaveUp"]])),
        users_gave_up=len(np.unique(users[tasks["gaveUp"]])),
        users_abandoned=len(np.unique(users[tasks["abandoned"]])),
        stream=StreamSum(
            users=len(np.unique(users[streams])),
            deadline_ms=float(tasks["deadlineMs"][streams].max(initial=0)),
        ),
    )


def _scopes(rows: pd.DataFrame) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Each scope that the rows reach, with the positions of its own."""
    yield WHOLE, np.arange(len(rows))
    for column in (*PARTS, "step"):
        if column in rows and len(rows):
            codes, names = pd.factorize(rows[column], sort=True)
            # Narrow codes get a radix sort.
            order = np.argsort(codes.astype(np.min_scalar_type(len(names))), kind="stable")
            for name, positions in zip(
                names, np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=True
            ):
                yield f"{column}/{name}", positions
