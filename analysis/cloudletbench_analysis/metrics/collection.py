"""One pass over an attempt's samples, a batch at a time, for all declared metrics and criteria."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench.results.criteria import LONGEST_STUCK
from cloudletbench.results.metric_kinds import Metric, Rows
from cloudletbench.results.metrics import METRICS
from cloudletbench.results.samples import Columns
from cloudletbench_analysis.metrics import rows as tables
from cloudletbench_analysis.metrics.aggregates import (
    WHOLE,
    MetricSums,
    Sampled,
    ScopeSum,
    ShardSum,
    parts_of,
    spread_out_of_range,
)
from cloudletbench_analysis.metrics.figures import is_clustered
from cloudletbench_analysis.metrics.overload import Overload
from cloudletbench_analysis.metrics.streaming import StreamingScores
from cloudletbench_analysis.metrics.user_counts import UserCounts
from cloudletbench_analysis.metrics.waits import Silence, Waits
from cloudletbench_analysis.samples.attempts import StoredAttempt, positions_by
from cloudletbench_analysis.stats.distribution import Distribution

BLOCKS = 6
"""Into which the window is cut."""
_OPENING_SHARE, _SHORTEST_OPENING = 0.05, 1.0


def frame_counters() -> list[Metric]:
    return [metric for path, metric in METRICS.items() if path.startswith("frames.")]


class RunMetrics:
    def __init__(self, attempt: StoredAttempt) -> None:
        self._attempt = attempt
        parts = [f"{kind}/{name}" for kind, labels in attempt.parts.items() for name in labels.names]
        self.scopes = defaultdict(ScopeSum, {scope: ScopeSum() for scope in (WHOLE, *parts)})
        self.blocks: defaultdict[str, list[MetricSums]] = defaultdict(
            lambda: [MetricSums() for _ in range(BLOCKS)]
        )
        self.shards: defaultdict[int, ShardSum] = defaultdict(ShardSum)
        self.left_out = MetricSums()
        """The frames outside the window."""
        self.opening = Distribution()
        """The round trips of the window's first moments. A cold start may be over long before a block is."""
        start, end = attempt.window_edges
        block = (end - start) / BLOCKS
        self._edges = np.linspace(start, end, BLOCKS + 1)[1:-1]
        self._opening_end = start + min(max(_OPENING_SHARE * (end - start), _SHORTEST_OPENING), block)
        self.counts = UserCounts(attempt, end_from=end - block)
        self._waits, self.silence, task_frames = Waits(attempt), Silence(attempt), tables.TaskFrames(attempt)
        self.streaming, self.overload = StreamingScores(attempt), Overload(attempt)
        collectors: list[Waits | Silence | tables.TaskFrames | Overload]
        collectors = [self._waits, self.silence, task_frames]
        collectors += [self.overload] if attempt.assignment.run.steady else []  # Only a search asks it.
        for batch in attempt.frame_columns():
            frames = tables.frame_rows(attempt, batch)
            self._add("frames", frames)
            self._add_emulators_part(frames)
            for collector in collectors:
                collector.add(frames)
            for captures in self.streaming.add(frames):
                self._add("captures", captures)
        for captures in self.streaming.finish():
            self._add("captures", captures)
        spread_out_of_range(self.scopes.values())
        self._add("tries", task_frames.try_rows())
        self._add("work", tables.work_rows(attempt))
        self._add("steps", tables.step_rows(attempt, self._waits.columns()))
        self._add("tasks", tasks := task_frames.task_rows())
        unserved = self._find_unserved()
        self._add("users", tables.user_rows(attempt, tasks, unserved))
        for step, users in tables.users_of_steps(attempt, tasks, unserved):
            self._add_metrics("users", users, [([f"step/{step}"], None)])
        self._add_criteria(unserved)

    def parts(self, kind: str) -> dict[str, ScopeSum]:
        return parts_of(self.scopes, kind)

    def _add(self, table: Rows, rows: Columns) -> None:
        self.counts.add(table, rows)
        if rows["inWindow"].any():
            self._add_metrics(table, rows, list(self._breakdowns(rows["seat"], rows.get("step"))))

    def _add_metrics(
        self, table: Rows, rows: Columns, breakdowns: list[tuple[list[str], NDArray[np.intp] | None]]
    ) -> None:
        metrics = [metric for metric in METRICS.values() if metric.rows == table]
        samples = Sampled(metrics, rows, rows["inWindow"])
        clustered = list(filter(is_clustered, metrics))
        of_blocks = Sampled(clustered, rows, rows["inWindow"])
        blocks = np.searchsorted(self._edges, rows["time"])
        whole, whole_blocks = samples.whole(), of_blocks.by(blocks)
        for scopes, codes in breakdowns:
            found = {0: whole} if codes is None else samples.by(codes)
            in_blocks = whole_blocks if codes is None else of_blocks.by(codes * BLOCKS + blocks)
            for code, aggregates in found.items():
                self.scopes[scopes[code]].add(aggregates)
                for number, block in enumerate(self.blocks[scopes[code]] if clustered else ()):
                    block.add(in_blocks.get(code * BLOCKS + number, {}))

    def _breakdowns(
        self, seats: NDArray[np.intp], steps: NDArray[np.integer] | None = None
    ) -> Iterator[tuple[list[str], NDArray[np.intp] | None]]:
        """Each way to split some rows: its scopes, and each row's place among them unless there is one."""
        yield [WHOLE], None
        for kind, (names, codes) in self._attempt.parts.items():
            yield [f"{kind}/{name}" for name in names], codes[seats] if len(names) > 1 else None
        if steps is not None:
            places, numbers = pd.factorize(steps, sort=True)
            yield [f"step/{number}" for number in numbers], places

    def _positions(
        self, seats: NDArray[np.intp], steps: NDArray[np.integer] | None = None
    ) -> Iterator[tuple[str, NDArray[np.intp] | None]]:
        """Each scope that some rows reach, with the positions of its own unless it has them all."""
        for scopes, codes in self._breakdowns(seats, steps):
            found = [(0, None)] if codes is None else positions_by(codes)
            yield from ((scopes[code], positions) for code, positions in found)

    def _add_emulators_part(self, frames: Columns) -> None:
        inside, rtt = frames["inWindow"], frames["rttMs"]
        first = np.where(frames["converses"], frames["firstTokenMs"], rtt)
        self.left_out.add(Sampled(frame_counters(), frames, ~inside).whole())
        self.opening += Distribution.of(first[inside & (frames["time"] <= self._opening_end)])
        self.shards[int(self._attempt.users["shard"][frames["seat"][0]])] += ShardSum(
            rows=len(rtt),
            sent=int(np.count_nonzero(~np.isnan(frames["sent"]))),
            lateness=Distribution.of(frames["latenessMs"][inside]),
            link_lateness=Distribution.of(
                frames["linkLateness"][inside & ~np.isnan(rtt)].astype(float) * 1000
            ),
        )

    def _find_unserved(self) -> NDArray[np.bool_]:
        attempt, counts, unanswered = self._attempt, self.counts, self.silence.unanswered_seconds()
        # Such a wait may show in no step, as when the trace marks no key frames.
        unseen = np.where(counts.events["waited"].sums[1] == 0, unanswered, 0)
        counts.add("steps", tables.unanswered_wait_rows(attempt, unseen), only="waited")
        # So few frames get through to a user who is stuck most of the time that no count is beyond chance.
        most = max(0.5, counts.events["stalled"].limit) * attempt.stays["secondsInWindow"]
        is_stuck = self._waits.stuck_seconds().round(6) > np.maximum(most, LONGEST_STUCK).round(6)
        unserved: NDArray[np.bool_] = (unanswered > 0) | is_stuck | counts.significantly_bad()
        return unserved

    def _add_criteria(self, unserved: NDArray[np.bool_]) -> None:
        counts, seats = self.counts, np.arange(self._attempt.seat_count)
        self.scopes[WHOLE].tallies_at_end.update(counts.tallies_at_end())
        is_over = {name: events.is_over for name, events in counts.events.items()}
        everyone = counts.tallies(seats)
        for scope, own in self._positions(seats):
            self.scopes[scope].tallies.update(everyone if own is None else counts.tallies(own))
            self.scopes[scope].affected.update({name: int(over[own].sum()) for name, over in is_over.items()})
        for name, rows in counts.timed():
            whole = counts.timed_sum(rows)
            for scope, own in self._positions(rows["seat"], rows["step"]):
                if sums := self.scopes.get(scope):  # A wait that no answer ended belongs to no step.
                    theirs = rows if own is None else rows[own]
                    sums.timed[name] = whole if own is None else counts.timed_sum(theirs)
                    if len(theirs := theirs[unserved[theirs["seat"]]]):
                        sums.timed_of_unserved[name] = counts.timed_sum(theirs)
