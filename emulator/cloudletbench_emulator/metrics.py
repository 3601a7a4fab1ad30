"""What a shard tells Prometheus. It is worked out from batches of rows, off the users' path."""

import itertools
import math
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from cloudletbench.exposition import LATENCY_BUCKETS
from cloudletbench.resources.link_conditions import WAYS
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.results.attempt import Assignment, Seat
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.samples import Feedback, FrameOutcome, TaskOutcome, category_name
from cloudletbench_emulator.live_objective import ObjectiveCounts
from cloudletbench_emulator.recorder import Batch

_COMPONENTS = ("roundTrip", "uplink", "processing", "downlink")
_KINDS = ("rich", "poor")
# From 1 ms to 10 s, each a sixth more than the last at most, so that a percentile moves smoothly.
_DECADE = (1, 1.15, 1.3, 1.5, 1.75, 2, 2.3, 2.6, 3, 3.5, 4, 4.5, 5, 5.75, 6.5, 7.5, 8.75)
_FINE_BUCKETS = [round(edge * 10**power, 6) for power in range(-3, 1) for edge in _DECADE]


class _Histogram:
    def __init__(self, edges: Sequence[float]) -> None:
        self._edges = np.array(edges)
        self._names = [floatToGoString(edge) for edge in (*edges, np.inf)]  # type: ignore[no-untyped-call]
        self._counts = np.zeros(len(edges) + 1, np.int64)
        self._sum = 0.0

    def observe(self, seconds: NDArray[np.float64]) -> None:
        seconds = seconds[~np.isnan(seconds)]
        self._counts += np.bincount(np.searchsorted(self._edges, seconds), minlength=len(self._counts))
        # A clock's error can make a one-way time negative, and rate() takes a sum that falls for a restart.
        self._sum += float(seconds[seconds > 0].sum())

    def add_to(self, family: HistogramMetricFamily, labels: Sequence[str]) -> None:
        buckets = zip(self._names, self._counts.cumsum().tolist(), strict=True)
        family.add_metric(labels, list(buckets), self._sum)


class ShardMetrics(Collector):
    """Every series starts at zero before users do, or rate() would miss its first increase."""

    def __init__(self, assignment: Assignment, seats: Sequence[Seat]) -> None:
        self._lock = threading.Lock()
        self._objective = objective = assignment.objective
        self._counts = ObjectiveCounts(assignment, seats)
        self._is_shaped = assignment.shaping != "none"
        used = {seat.instance for seat in seats}
        self._instances = [instance for instance in assignment.instances if instance.name in used]
        self._bounds = {"flawless": objective.flawless_bound, "unusable": objective.unusable_bound}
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
        }
        self._settings = {group.name: group for group in assignment.run.point.groups}
        deadlines = {group: self._settings[group].deadline(objective) for group in self._groups}
        self._deadlines = {group: seconds for group, seconds in deadlines.items() if seconds}
        self._stream_latency = {group: _Histogram(fine) for group in self._deadlines}
        self._bytes: Counter[tuple[str, str]] = Counter()
        self._lateness = _Histogram(LATENCY_BUCKETS)
        self._frames = {group: np.zeros(len(FrameOutcome), np.int64) for group in self._groups}
        self._tasks = {group: np.zeros(len(TaskOutcome), np.int64) for group in self._groups}
        self._running: Counter[str] = Counter()
        self._steps: Counter[str] = Counter()
        self._rewinds: Counter[str] = Counter()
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
            self._counts.observe(batch)
            self._lateness.observe(frames["sent"] - frames["planned"])
            for index, group in enumerate(self._groups):
                of_group = self._group_index[frames["user"]] == index
                self._frames[group] += np.bincount(frames["outcome"][of_group], minlength=len(FrameOutcome))
                outcomes = tasks["outcome"][self._group_index[tasks["user"]] == index]
                self._tasks[group] += np.bincount(outcomes, minlength=len(TaskOutcome))
                for way, column in zip(WAYS, ("requestBytes", "replyBytes"), strict=True):
                    self._bytes[group, way] += int(frames[column][of_group].sum())
                if group in self._stream_latency:
                    self._stream_latency[group].observe((frames["answered"] - frames["captured"])[of_group])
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
        latency = HistogramMetricFamily(
            "cloudletbench_frame_latency_seconds",
            "Round trips of answered frames, and their parts.",
            labels=["group", "kind", "component"],
        )
        lateness = HistogramMetricFamily(
            "cloudletbench_emulator_lateness_seconds", "How much later than planned frames were sent."
        )
        frames = CounterMetricFamily("cloudletbench_frames", "Camera frames.", labels=["group", "outcome"])
        tasks = CounterMetricFamily("cloudletbench_tasks", "Tasks that ended.", labels=["group", "outcome"])
        users = GaugeMetricFamily("cloudletbench_users", "Users who are running.", labels=["group"])
        steps = CounterMetricFamily("cloudletbench_steps", "Steps completed.", labels=["group"])
        rewinds = CounterMetricFamily("cloudletbench_rewinds", "Replays of a step's end.", labels=["group"])
        streams = HistogramMetricFamily(
            "cloudletbench_stream_latency_seconds", "From a frame's capture to its answer.", labels=["group"]
        )
        sizes = CounterMetricFamily(
            "cloudletbench_frame_bytes", "Of requests and replies.", labels=["group", "direction"]
        )
        self._lateness.add_to(lateness, [])
        for labels, histogram in self._latency.items():
            histogram.add_to(latency, labels)
        for group, histogram in self._stream_latency.items():
            histogram.add_to(streams, [group])
        for group in self._groups:
            for outcome in FrameOutcome:
                frames.add_metric([group, category_name(outcome)], int(self._frames[group][outcome]))
            for ending in TaskOutcome:
                tasks.add_metric([group, category_name(ending)], int(self._tasks[group][ending]))
            for way in WAYS:
                sizes.add_metric([group, way], self._bytes[group, way])
            users.add_metric([group], self._running[group])
            steps.add_metric([group], self._steps[group])
            rewinds.add_metric([group], self._rewinds[group])
        yield from (latency, streams, lateness, frames, sizes, tasks, users, steps, rewinds)

    def _objective_so_far(self) -> Iterator[Metric]:
        """Sums rather than shares, so that a query can add shards and groups up."""
        each = "group", "criterion"
        sums = (
            _gauge("objective_events", "A criterion's events in the window so far.", *each),
            _gauge("objective_users", "Users who have had such events.", *each),
            _gauge("objective_bad_users", "The sum of their own shares of bad events.", *each),
        )
        over = _gauge("users_over_limit", "Running users whose own service breaks a limit.", "group")
        wait = _gauge("longest_wait_seconds", "The longest that a user now waits for any answer.", "group")
        for group, counts in self._counts.by_group().items():
            for name, values in counts.criteria.items():
                for family, value in zip(sums, values, strict=True):
                    family.add_metric([group, name], value)
            over.add_metric([group], counts.users_over_limit)
            wait.add_metric([group], counts.longest_wait)
        yield from (*sums, over, wait)

    def _constants(self) -> Iterator[Metric]:
        bounds = _gauge("objective_bound_seconds", "The objective's bounds on round trips.", "bound")
        deadlines = _gauge("stream_deadline_seconds", "From a frame's capture to its answer.", "group")
        limits = _gauge("objective_limit", "The share of events that may be bad.", "criterion", "title")
        needed = _gauge("objective_events_needed", "Fewer events do not decide.", "criterion", "verdict")
        numbers = _gauge("group_info", "1. Groups are numbered in the population's order.", "group", "number")
        for number, group in enumerate(self._settings):
            if group in self._groups:
                numbers.add_metric([group, str(number)], 1)
        for name, seconds in self._bounds.items():
            bounds.add_metric([name], seconds)
        for group, seconds in self._deadlines.items():
            deadlines.add_metric([group], seconds)
        for name, criterion in CRITERIA.items():
            limit, samples = criterion.limit(self._objective), criterion.samples_needed(self._objective)
            # In a group, one bad event never decides.
            several = math.ceil(round(1 / limit, 6)) if limit and criterion.rows != "users" else 0
            limits.add_metric([name, criterion.title], limit)
            needed.add_metric([name, "met"], samples if criterion.required else 0)
            needed.add_metric([name, "missed"], samples)
            needed.add_metric([name, "groupMissed"], max(samples, several))
        yield from (numbers, bounds, deadlines, limits, needed)

    def _capacity(self) -> Iterator[Metric]:
        """Only the assignment knows it for a backend of any kind."""
        cores = _gauge("instance_cores", "The CPU that a backend instance may use.", "backend", "host")
        rates = _gauge("link_bytes_per_second", "What running users' links can carry.", "group", "direction")
        for instance in self._instances:
            if instance.cores:
                pod = instance.pod or f"backend-{instance.name}"
                cores.add_metric([pod, instance.node or ""], instance.cores)
        for group in self._groups if self._is_shaped else ():
            for way, bits in _link_rates(self._settings[group], self._running[group]):
                rates.add_metric([group, way], bits / 8)
        yield from (cores, rates)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"cloudletbench_{name}", meaning, labels=labels)


def _link_rates(group: ResolvedGroup, users: int) -> Iterator[tuple[str, float]]:
    """Only where they are constant. A shared bottleneck has all of its users in one shard."""
    if group.link and not group.link.schedule and users:
        for way, link in zip(WAYS, (group.link.up, group.link.down), strict=True):
            rate = min(users * (link.own.rate or math.inf), link.shared.rate or math.inf)
            if rate < math.inf and not (link.own.trace or link.shared.trace):
                yield way, rate
