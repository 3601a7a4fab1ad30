"""What a shard tells Prometheus. It is worked out from batches of rows, off the users' path."""

import itertools
import math
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
    SummaryMetricFamily,
)
from prometheus_client.registry import Collector, CollectorRegistry
from prometheus_client.utils import floatToGoString

from cloudletbench.exposition import LATENCY_BUCKETS, merged
from cloudletbench.resources.link import Link
from cloudletbench.resources.link_conditions import WAYS
from cloudletbench.results.accuracy import accuracy_name, titled
from cloudletbench.results.attempt import Assignment, Seat
from cloudletbench.results.criteria import criteria_of, is_whole_reply
from cloudletbench.results.samples import (
    Columns,
    Feedback,
    Floats,
    FrameOutcome,
    TaskOutcome,
    category_name,
    output_tokens,
)
from cloudletbench_emulator.live_objective import ObjectiveCounts
from cloudletbench_emulator.recorder import Batch

_COMPONENTS = ("roundTrip", "uplink", "processing", "downlink")
_KINDS = ("rich", "poor")
_SCORES = {"mean": "score", "timely": "timelyScore"}
_OF_LATENCY = ["group", "kind", "component"]
# From 1 ms to 10 s, each a sixth more than the last at most, so that a percentile moves smoothly.
_DECADE = (1, 1.15, 1.3, 1.5, 1.75, 2, 2.3, 2.6, 3, 3.5, 4, 4.5, 5, 5.75, 6.5, 7.5, 8.75)
_FINE_BUCKETS = [round(edge * 10**power, 6) for power in range(-3, 1) for edge in _DECADE]

_REPLY_BUCKETS = [round(edge * 10**power, 6) for power in range(-3, 2) for edge in _DECADE] + [100.0]
_TOKEN_BUCKETS = [2.0**power for power in range(18)]
_REPLY_TIMES = {
    "first_token": ("firstTokenMs", "From the end of a question to the first content."),
    "between_tokens": ("betweenTokensMs", "The mean time between the tokens of a reply."),
    "longest_stall": ("longestStallMs", "The longest that a reply left its reader without text."),
    "whole_reply": ("replyMs", "From the end of a question to the last token."),
}


class _Histogram:
    def __init__(self, edges: Sequence[float]) -> None:
        self._edges = np.array(edges)
        self._names = [floatToGoString(edge) for edge in (*edges, np.inf)]  # type: ignore[no-untyped-call]
        self._counts = np.zeros(len(edges) + 1, np.int64)
        self._sum = 0.0

    def observe(self, seconds: Floats) -> None:
        seconds = seconds[~np.isnan(seconds)]
        self._counts += np.bincount(np.searchsorted(self._edges, seconds), minlength=len(self._counts))
        # A clock's error can make a one-way time negative, and rate() takes a sum that falls for a restart.
        self._sum += float(seconds[seconds > 0].sum())

    def sample(self) -> tuple[list[tuple[str, int]], float]:
        return list(zip(self._names, self._counts.cumsum().tolist(), strict=True)), self._sum


def _bounds(assignment: Assignment) -> dict[str, float]:
    """Only those that apply. Either all of a run's users hold conversations, or none does."""
    objective = assignment.objective
    bounds: dict[str, float | None] = {
        "flawless": objective.flawless_bound,
        "unusable": objective.unusable_bound,
        "firstToken": objective.first_token,
    }
    if assignment.trace.conversations:
        first = objective.first_token_bound
        unusable = round(first * objective.unusable_factor, 9)
        bounds = {"firstToken": first, "unusable": unusable, "wholeReply": objective.stated_flawless}
    bounds["betweenTokens"] = objective.between_tokens
    return {name: seconds for name, seconds in bounds.items() if seconds}


class _Replies:
    """Of one group's replies in parts."""

    def __init__(self, edges: Sequence[float]) -> None:
        self.times = {name: _Histogram(edges) for name in _REPLY_TIMES}
        self.tokens = {kind: _Histogram(_TOKEN_BUCKETS) for kind in ("input", "output")}

    def observe(self, frames: Columns, chosen: NDArray[np.bool_]) -> None:
        answered = chosen & frames["isAnswered"]
        for name, (column, _) in _REPLY_TIMES.items():
            among = answered & is_whole_reply(frames) if name == "whole_reply" else answered
            self.times[name].observe(frames[column][among] / 1000)
        self.tokens["input"].observe(frames["inputTokens"][answered])
        self.tokens["output"].observe(output_tokens(frames)[answered])


class EmulatorMetrics(Collector):
    """Of all the shards in a process, which are each of another application."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self._parts: list[tuple[Collector, dict[str, str]]] = []
        registry.register(self)

    def add(self, part: Collector, application: str) -> None:
        self._parts.append((part, {"application": application} if application else {}))

    def collect(self) -> Iterator[Metric]:
        return merged((family, labels) for part, labels in self._parts[:] for family in part.collect())


class ShardMetrics(Collector):
    """Every series starts at zero before users do, or rate() would miss its first increase."""

    def __init__(self, assignment: Assignment, seats: Sequence[Seat]) -> None:
        self._lock = threading.Lock()
        self._objective = objective = assignment.objective
        self.counts = ObjectiveCounts(assignment, seats)
        self._links = assignment.links
        used = {seat.instance for seat in seats}
        self._instances = [instance for instance in assignment.instances if instance.name in used]
        self._bounds = _bounds(assignment)
        self._group_of = {seat.user: seat.group for seat in seats}
        self._groups = list(dict.fromkeys(self._group_of.values()))
        self._group_index = np.zeros(max(self._group_of) + 1, np.int32)
        self._group_index[list(self._group_of)] = [self._groups.index(g) for g in self._group_of.values()]
        self._clock_offset = np.full(len(self._group_index), np.nan)
        edges = sorted({0.0, *LATENCY_BUCKETS, *self._bounds.values()})
        fine = sorted({*edges, *_FINE_BUCKETS})
        self._latency = {
            (group, kind, component): _Histogram(fine if component == "roundTrip" else edges)
            for group, kind, component in itertools.product(self._groups, _KINDS, _COMPONENTS)
            # A turn's round trip would mostly tell how much there was to say.
            if not assignment.trace.conversations
        }
        generates = (
            assignment.trace.conversations or assignment.run.point.backend.effective_protocol.generates
        )
        of_replies = sorted({0.0, *_REPLY_BUCKETS, *self._bounds.values()})
        self._replies = {group: _Replies(of_replies) for group in self._groups if generates}
        settings = {group.name: group for group in assignment.run.point.groups}
        at_site = [group.name for group in (assignment.site or assignment).run.point.groups]
        self._numbers = {(group, str(at_site.index(group))): 1 for group in self._groups}
        deadlines = {group: settings[group].deadline(objective) for group in self._groups}
        self._deadlines = {group: seconds for group, seconds in deadlines.items() if seconds}
        self._stream_latency = {group: _Histogram(fine) for group in self._deadlines}
        self._bytes = dict.fromkeys(itertools.product(self._groups, WAYS), 0)
        is_scored = assignment.accuracy or assignment.has_own_scores
        self._scores = {key: np.zeros(2) for key in itertools.product(self._groups, _SCORES) if is_scored}
        self._against = assignment.run.scored_against
        self._lateness = _Histogram(LATENCY_BUCKETS)
        self._frames = {group: np.zeros(len(FrameOutcome), np.int64) for group in self._groups}
        self._tasks = {group: np.zeros(len(TaskOutcome), np.int64) for group in self._groups}
        self._running: Counter[str] = Counter()
        self._steps, self._rewinds = dict.fromkeys(self._groups, 0), dict.fromkeys(self._groups, 0)
        self._latest_replay = np.zeros(len(self._group_index), np.int64)

    def set_clock_offsets(self, by_user: Mapping[int, float]) -> None:
        self._clock_offset[list(by_user)] = list(by_user.values())

    def observe(self, batch: Batch) -> None:
        frames, tasks = batch.frames, batch.tasks
        offset = self._clock_offset[frames["user"]]
        latencies = (
            frames["answered"] - frames["sent"],
            frames["backendReceived"] - offset - frames["sent"],
            frames["backendSent"] - frames["backendReceived"],
            frames["answered"] - (frames["backendSent"] - offset),
        )
        is_rich = frames["feedback"] != Feedback.NONE
        with self._lock:
            scored = self.counts.observe(batch)
            self._lateness.observe(frames["sent"] - frames["planned"])
            for index, group in enumerate(self._groups):
                of_group = self._group_index[frames["user"]] == index
                self._frames[group] += np.bincount(frames["outcome"][of_group], minlength=len(FrameOutcome))
                outcomes = tasks["outcome"][self._group_index[tasks["user"]] == index]
                self._tasks[group] += np.bincount(outcomes, minlength=len(TaskOutcome))
                for way, column in zip(WAYS, ("requestBytes", "replyBytes"), strict=True):
                    self._bytes[group, way] += int(frames[column][of_group].sum())
                for kind, column in _SCORES.items() if self._scores else ():
                    scores = scored[column][of_group]
                    self._scores[group, kind] += np.count_nonzero(~np.isnan(scores)), np.nansum(scores)
                if group in self._stream_latency:
                    self._stream_latency[group].observe((frames["answered"] - frames["captured"])[of_group])
                if group in self._replies:
                    self._replies[group].observe(scored, of_group)
                if not self._latency:
                    continue
                for kind, chosen in zip(_KINDS, (of_group & is_rich, of_group & ~is_rich), strict=True):
                    for component, seconds in zip(_COMPONENTS, latencies, strict=True):
                        self._latency[group, kind, component].observe(seconds[chosen])
            self._running = Counter(self._group_of[user] for user in batch.present)
            for user, steps in batch.steps_completed.items():
                self._steps[self._group_of[user]] += steps
            self._count_rewinds(frames)

    def _count_rewinds(self, frames: NDArray[np.void]) -> None:
        # Task, step and replay as one number that only grows. A step has at most 1,000 replays.
        place = (frames["task"].astype(np.int64) << 32) + (frames["step"] << 10) + frames["replay"]
        users = frames["user"]
        is_new = (frames["replay"] > 0) & (place > self._latest_replay[users])
        for user, replay in set(zip(users[is_new].tolist(), place[is_new].tolist(), strict=True)):
            self._latest_replay[user] = max(self._latest_replay[user], replay)
            self._rewinds[self._group_of[user]] += 1

    def collect(self) -> Iterator[Metric]:
        with self._lock:
            return iter([*self._traffic(), *self._objective_so_far(), *self._constants(), *self._capacity()])

    def _traffic(self) -> Iterator[Metric]:
        groups = self._groups
        replies = self._replies.items()
        tokens = {(group, kind): each for group, own in replies for kind, each in own.tokens.items()}
        yield _histograms("reply_tokens", "Of each reply and its request.", tokens, "group", "kind")
        for name, (_, meaning) in _REPLY_TIMES.items():
            yield _histograms(f"{name}_seconds", meaning, {g: own.times[name] for g, own in replies}, "group")
        for name, meaning, labels, histograms in (
            ("frame_latency", "Round trips of answered frames, and their parts.", _OF_LATENCY, self._latency),
            ("stream_latency", "From a frame's capture to its answer.", ["group"], self._stream_latency),
            ("emulator_lateness", "How much later than planned frames were sent.", [], {(): self._lateness}),
        ):
            yield _histograms(f"{name}_seconds", meaning, histograms, *labels)
        frames = {
            (g, category_name(kind)): int(self._frames[g][kind]) for g in groups for kind in FrameOutcome
        }
        tasks = {(g, category_name(kind)): int(self._tasks[g][kind]) for g in groups for kind in TaskOutcome}
        yield _counter("frames", "Camera frames, or turns.", frames, "group", "outcome")
        yield _counter("frame_bytes", "Of requests and replies.", self._bytes, "group", "direction")
        yield _counter("tasks", "Tasks that ended.", tasks, "group", "outcome")
        yield _gauge("users", "Users who are running.", {g: self._running[g] for g in groups}, "group")
        yield _counter("steps", "Steps completed.", self._steps, "group")
        yield _counter("rewinds", "Replays of a step's end.", self._rewinds, "group")
        scores = SummaryMetricFamily(
            "cloudletbench_frame_score",
            "How right answers were, from 0 to 1.",
            labels=["group", "kind", "name"],
        )
        for (group, kind), (count, total) in self._scores.items():
            scores.add_metric([group, kind, accuracy_name(self._against)], int(count), total)
        yield scores

    def _objective_so_far(self) -> Iterator[Metric]:
        """Sums rather than shares, so that a query can add shards and groups up."""
        groups = self.counts.by_group().items()
        for field, meaning in (
            ("events", "A criterion's events in the window so far."),
            ("users", "Users who have had such events."),
            ("bad_users", "The sum of their own shares of bad events."),
        ):
            sums = {(g, name): getattr(c, field) for g, own in groups for name, c in own.criteria.items()}
            yield _gauge(f"objective_{field}", meaning, sums, "group", "criterion")
        over = {group: own.users_over_limit for group, own in groups}
        yield _gauge("users_over_limit", "Running users whose own service breaks a limit.", over, "group")
        waits = {group: own.longest_wait for group, own in groups}
        yield _gauge(
            "longest_wait_seconds", "The longest that a user now waits for any answer.", waits, "group"
        )

    def _constants(self) -> Iterator[Metric]:
        limits, needed = {}, {}
        for name, criterion in criteria_of(self._objective).items():
            limit, samples = criterion.limit(self._objective), criterion.samples_needed(self._objective)
            # In a group, one bad event never decides.
            several = math.ceil(round(1 / limit, 6)) if limit and criterion.rows != "users" else 0
            limits[name, titled(criterion.title, self._against)] = limit
            needed[name, "met"] = samples if criterion.required else 0
            needed[name, "missed"], needed[name, "groupMissed"] = samples, max(samples, several)
        yield _gauge(
            "group_info",
            "1. Groups are numbered in the population's order.",
            self._numbers,
            "group",
            "number",
        )
        yield _gauge("objective_bound_seconds", "The objective's bounds that apply.", self._bounds, "bound")
        yield _gauge(
            "stream_deadline_seconds", "From a frame's capture to its answer.", self._deadlines, "group"
        )
        yield _gauge("objective_limit", "The share of events that may be bad.", limits, "criterion", "title")
        yield _gauge("objective_events_needed", "Fewer events do not decide.", needed, "criterion", "verdict")

    def _capacity(self) -> Iterator[Metric]:
        """Only the assignment knows it for a backend of any kind."""
        cores = {(i.pod or f"backend-{i.name}", i.node or ""): i.cores for i in self._instances if i.cores}
        yield _gauge("instance_cores", "The CPU that a backend instance may use.", cores, "backend", "host")
        links = self._links.items()
        rates = {(g, way): bits / 8 for g, link in links for way, bits in _link_rates(link, self._running[g])}
        yield _gauge(
            "link_bytes_per_second", "What running users' links can carry.", rates, "group", "direction"
        )
        named = {
            (group, link.bottleneck_name, way): bits / 8
            for group, link in links
            if link.bottleneck_name and group in self._groups
            for way, bits in _bottleneck_rates(link)
        }
        meaning = "What a named bottleneck can carry, for all of its groups together."
        yield _gauge("bottleneck_bytes_per_second", meaning, named, "group", "bottleneck", "direction")


def _labels(key: str | tuple[str, ...]) -> list[str]:
    return [key] if isinstance(key, str) else list(key)


def _family(kind: Any, name: str, meaning: str, values: Mapping[Any, float], *labels: str) -> Metric:
    family = kind(f"cloudletbench_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(_labels(key), value)
    return cast(Metric, family)


_gauge, _counter = partial(_family, GaugeMetricFamily), partial(_family, CounterMetricFamily)


def _histograms(name: str, meaning: str, histograms: Mapping[Any, _Histogram], *labels: str) -> Metric:
    family = HistogramMetricFamily(f"cloudletbench_{name}", meaning, labels=labels)
    for key, histogram in histograms.items():
        family.add_metric(_labels(key), *histogram.sample())
    return family


def _link_rates(link: Link, users: int) -> Iterator[tuple[str, float]]:
    """Only where they are constant. A group behind a bottleneck has all of its users in one shard."""
    if users and not link.schedule:
        for name, way in zip(WAYS, (link.up, link.down), strict=True):
            rate = min(users * (way.own.rate or math.inf), way.shared.rate or math.inf)
            if rate < math.inf and not (way.own.trace or way.shared.trace):
                yield name, rate


def _bottleneck_rates(link: Link) -> Iterator[tuple[str, float]]:
    """Only where they are constant, which is then so for each group behind it."""
    for way in WAYS:
        first, *later = (speed for own, _, speed in link.shared_speeds() if own == way)
        if first.rate and not later:
            yield way, first.rate
