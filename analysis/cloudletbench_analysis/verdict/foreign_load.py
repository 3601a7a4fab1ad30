"""What other programs, and the hypervisor, took of the backends' cores, and how that delayed frames."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cloudletbench.results.runs import Problem
from cloudletbench.results.samples import Columns, Floats, FrameOutcome
from cloudletbench_analysis.metrics.replicas import replicas_by_pool
from cloudletbench_analysis.metrics.resource_use import counter_rates
from cloudletbench_analysis.samples.attempts import StoredAttempt, positions_by
from cloudletbench_analysis.verdict.delays import may_explain

_OWN_CPU = ("cpuSeconds", "listenerCpuSeconds")
_SLICE_SECONDS, _MOST_SLICES = 2.0, 1800
_NOTICEABLE = 0.1
"""The share of its CPU time that a backend may lose, as an emulator may add a tenth to a figure."""
_SATURATED = 0.8
_TAIL = 3.0
"""How many times the mean the unlucky frames wait for a core: the p95 of an exponential distribution."""


@dataclass(frozen=True)
class _Instance:
    """In cores, for each slice of the window."""

    used: Floats
    lost: Floats
    """What it would have used besides."""
    cores: float


class ForeignLoad:
    def __init__(self, attempt: StoredAttempt) -> None:
        self._attempt = attempt
        start, end = attempt.window_edges
        slices = min(math.ceil((end - start) / _SLICE_SECONDS), _MOST_SLICES)
        self._edges = np.linspace(start, end, slices + 1)
        self._replicas = [
            each for pool in replicas_by_pool(attempt.site, attempt.site.resources).values() for each in pool
        ]
        self._rates = [counter_rates(replica, self._edges) if slices else {} for replica in self._replicas]

    @property
    def cores(self) -> float | None:
        """On the cores of the instance that had the most."""
        foreign = (rates.get("foreignCpuSeconds") for rates in self._rates)
        return max((float(each.mean()) for each in foreign if each is not None), default=None)

    @property
    def steal_share(self) -> float | None:
        shares = (report.steal_share for report in self._attempt.reports.values())
        return max((share for share in shares if share is not None), default=None)

    @property
    def shared_nodes(self) -> list[str]:
        """Those of the emulators that also had an instance, or what listens at the endpoint."""
        nodes = {report.node for report in self._attempt.reports.values()}
        if not any("listenerCpuSeconds" in rates for rates in self._rates):
            nodes &= {replica.node for replica in self._replicas}
        return sorted(nodes)

    @property
    def lost_share(self) -> float:
        """Of the CPU time that it wanted, for the instance that lost most."""
        shares = (_share(each.lost.mean(), each.used.mean()) for each in self._held_back.values())
        return max(map(float, shares), default=0.0)

    def problems(self) -> Iterator[Problem]:
        """For a run that missed the objective."""
        if not (self._held_back and may_explain(self._attempt, self._delays)):
            return
        cores, steal = self.cores or 0, self.steal_share or 0
        causes = [f"other programs used {cores:.1f} of its cores"] if cores >= 0.05 or steal < 0.01 else []
        causes += [f"the hypervisor took {steal:.0%} of the machine's CPU time"] if steal >= 0.01 else []
        yield Problem(
            reason="ForeignLoad",
            message=f"The backend lost {self.lost_share:.0%} of the CPU time that it wanted, which may have "
            f"caused the miss: {' and '.join(causes)}.",
            remedy="Stop the other work, or use a quieter machine, and run again. On a cluster, request the "
            "backend's CPU in backend.resources.",
        )

    def _delays(self, frames: Columns, took: Floats) -> Floats:
        """As a `Delay`. A burst shows only in its own slice, and the backlog that it leaves only in the
        whole window, so a frame gets the larger of both."""
        bound = self._attempt.bounds_ms[frames["seat"]] / 1000
        on_link = self._link_seconds[frames["seat"]]
        slices, delays = np.searchsorted(self._edges[1:-1], frames["time"], "right"), np.zeros(len(took))
        for name, rows in self._by_instance(frames):
            if instance := self._held_back.get(name):
                rates = np.array([instance.used, instance.lost, *self._frame_rates[name]])
                spent, allowed = took[rows] - on_link[rows], bound[rows] - on_link[rows]
                scales = (rates[:, slices[rows]], rates.mean(axis=1, keepdims=True))
                delays[rows] = np.maximum(*(_delay(each, instance.cores, spent, allowed) for each in scales))
        return delays

    @cached_property
    def _held_back(self) -> dict[str, _Instance]:
        stolen = {report.node: report.steal_share or 0.0 for report in self._attempt.reports.values()}
        parts = defaultdict(list)
        for places in self._on_the_same_cores():
            neighbours, rates = (
                [self._replicas[place] for place in places],
                [self._rates[place] for place in places],
            )
            used = np.array([_used(each) for each in rates])
            # Where its waits are not known, a backend is taken to have run at half speed on a full machine.
            waited = np.array([each.get("cpuWaitSeconds", _used(each)) for each in rates])
            # While cores are idle, backends wait only for themselves, or for their own limits.
            taken = np.array([_taken(each) for each in rates])
            node = neighbours[0].node
            steal = stolen.get(node, 0.0) if node else self.steal_share or 0.0
            lost = waited * np.minimum(taken / np.maximum(waited.sum(axis=0), 1e-9), 1)
            # The time for which a cgroup's limit holds it back counts as waiting too, but nobody took that.
            allowed = np.array([[replica.cores or math.inf] for replica in neighbours])
            lost = np.minimum(lost, np.maximum(allowed - used, 0))
            lost += used * steal / max(1 - steal, 0.01)
            for replica, own, gone in zip(neighbours, used, lost, strict=True):
                parts[replica.instance.name].append(_Instance(own, gone, replica.cores or math.inf))
        # Which observed pod a frame went to is not known, so they count as one instance.
        ours = {instance.name for instance in self._attempt.assignment.instances}
        wholes = {name: _together(own) for name, own in parts.items() if name in ours}
        return {
            name: each for name, each in wholes.items() if (_share(each.lost, each.used) >= _NOTICEABLE).any()
        }

    def _on_the_same_cores(self) -> list[list[int]]:
        """The places of the replicas whose CPU time is known."""
        assignment = self._attempt.site.assignment
        cpu_sets = {pool.name: pool.cpu_set for pool in assignment.run.point.backend.resolved_pools()}
        places = defaultdict(list)
        for place, replica in enumerate(self._replicas):
            if not self._rates[place].keys().isdisjoint(_OWN_CPU):
                places[replica.node, cpu_sets[replica.instance.pool]].append(place)
        return list(places.values())

    @cached_property
    def _link_seconds(self) -> Floats:
        """By seat."""
        names, codes = self._attempt.parts["group"]
        links = map(self._attempt.links.get, names)
        return np.array([link.up.delay + link.down.delay if link else 0.0 for link in links])[codes]

    @cached_property
    def _frame_rates(self) -> dict[str, Floats]:
        """For each instance and slice: the frames a second that it worked on, and that cameras offered."""
        counts = {name: np.zeros((2, len(self._edges) - 1)) for name in self._held_back}
        for frames in self._attempt.frame_columns():
            # A backend goes on with a frame that its user has given up on.
            done = np.where(
                frames["isAnswered"] | (frames["outcome"] == FrameOutcome.TIMEOUT), frames["ended"], np.nan
            )
            for name, rows in self._by_instance(frames):
                if name in counts:
                    counts[name] += [np.histogram(t[rows], self._edges)[0] for t in (done, frames["time"])]
        return {name: count / np.diff(self._edges) for name, count in counts.items()}

    def _by_instance(self, frames: Columns) -> Iterator[tuple[str, NDArray[np.intp]]]:
        names, codes = self._attempt.parts["instance"]
        return ((names[code], rows) for code, rows in positions_by(codes[frames["seat"]]))


def _together(parts: list[_Instance]) -> _Instance:
    """A frame is worked on by one of them, with that one's cores."""
    used, lost = np.sum([(each.used, each.lost) for each in parts], axis=0)
    return _Instance(used, lost, max(each.cores for each in parts))


def _used(rates: dict[str, Floats]) -> Floats:
    return next(rates[measure] for measure in _OWN_CPU if measure in rates)


def _taken(rates: dict[str, Floats]) -> Floats:
    none = np.zeros_like(_used(rates))
    return np.maximum(rates.get("foreignCpuSeconds", none) - rates.get("idleCpuSeconds", none), 0)


def _share(lost: Floats, used: Floats) -> Floats:
    return lost / np.maximum(used + lost, 1e-9)


def _delay(rates: Floats, cores: float, spent: Floats, allowed: Floats) -> Floats:
    """`spent` is each frame's time apart from its link, and `allowed` what the bound leaves of that."""
    used, lost, done, offered = rates
    share, wanted, done = _share(lost, used), used + lost, np.maximum(done, 1e-9)
    # A backend that sleeps is hardly ever ready to run, so its frames wait little however full the machine.
    # Where hardly any frame was done, as in a hang, none can have lost more than its whole slice did.
    waits = _TAIL * lost / np.maximum(done, 1 / _SLICE_SECONDS) / np.maximum(1 - wanted, 1e-9)
    slowed = np.minimum(np.where(np.isfinite(spent), spent, 0) * share, waits)
    # With what it lost, it would have kept up. Then all of its queue, and all that it shed, are explained.
    would_keep_up = (wanted >= _SATURATED) & (used * offered / done <= wanted)
    is_quick_enough = used / done / np.minimum(np.maximum(wanted, 1), cores) < allowed
    return np.where(share < _NOTICEABLE, 0.0, np.where(would_keep_up & is_quick_enough, np.inf, slowed))
