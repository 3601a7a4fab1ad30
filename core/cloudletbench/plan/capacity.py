"""The search for the most users that meet the objective: grow, bisect, then repeat at the edge.

It assumes that more users never help. Each possible capacity is a hypothesis, which runs that meet the
objective above it and runs that miss it at or below it speak against. The answer is supported when every
other one is rejected. It can be wrong only if the true one was, so a single error covers every look and
every number of users.

A search may start from a guess. That decides only which numbers are tried, and is no evidence.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cloudletbench.plan.counts import Counts
from cloudletbench.plan.evidence import Evidence, is_clear_of_bound, is_steady, nears_bound, threshold, weigh
from cloudletbench.resources.experiment import CapacitySearch
from cloudletbench.resources.objective import Objective
from cloudletbench.results.runs import (
    EMULATOR_PROBLEMS,
    Capacity,
    Limit,
    Utilization,
    Verdict,
    option_and_users,
)

_FEWEST_TO_SHOW_DRIFT = 3


@dataclass(frozen=True)
class _Tried:
    """The completed runs of one number of users."""

    verdicts: list[Verdict]
    objective: Objective

    @cached_property
    def valid(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.problems]

    @cached_property
    def pooled(self) -> Counts:
        return Counts.pooled(map(Counts.of, self.valid))

    @cached_property
    def evidence(self) -> Evidence:
        return weigh([Counts.of(verdict) for verdict in self.valid], self.objective, scouted=True)

    @property
    def unmeasurable(self) -> bool:
        return is_unmeasurable(valid=len(self.valid), runs=len(self.verdicts))

    @property
    def looks_met(self) -> bool:
        return not self.unmeasurable and self.pooled.looks_met(self.objective)

    @property
    def met(self) -> bool | None:
        return None if self.unmeasurable else self.pooled.meets(self.objective)

    @property
    def drifts(self) -> bool:
        """So regularly that more runs of this length would support nothing."""
        return len(self.valid) >= _FEWEST_TO_SHOW_DRIFT and nears_bound(self.valid)


def is_unmeasurable(*, valid: int, runs: int) -> bool:
    """One run that is not valid may be bad luck, so it takes two, and most of the runs."""
    return runs - valid > max(valid, 1)


class Search:
    def __init__(
        self,
        settings: CapacitySearch,
        objective: Objective,
        repetitions: int,
        completed: Sequence[Verdict],
        guess: int | None = None,
    ) -> None:
        """`completed` are the runs of one option, in order. Once there is one, it shows the guess."""
        self._settings, self._objective, self._repetitions = settings, objective, repetitions
        self.runs = len(completed)
        by_users = defaultdict(list)
        for verdict in completed:
            by_users[option_and_users(verdict.point)[1]].append(verdict)
        start = min(next(iter(by_users), guess or 0), settings.max_users)
        self._guess = start if start > settings.min_users else None
        self._tried = {users: _Tried(by_users[users], objective) for users in sorted(by_users)}
        self._high = next((users for users, tried in self._tried.items() if not tried.looks_met), None)
        below = (users for users in self._tried if self._high is None or users < self._high)
        self._low = max(below, default=0)

    def next_users(self) -> int | None:
        """None when the search is over."""
        return self._wanted() if self.runs < self._settings.max_runs else None

    def runs_of(self, users: int) -> int:
        return len(self._tried[users].verdicts) if users in self._tried else 0

    def capacity(self) -> Capacity:
        """What is known so far."""
        fails_at = next((users for users, tried in self._tried.items() if tried.met is False), None)
        met = [n for n, tried in self._tried.items() if tried.met and (fails_at is None or n < fails_at)]
        users = max(met, default=0 if fails_at == 1 else None)
        blocked = self._blocked
        steady = not (users and nears_bound(self._tried[users].valid))
        return Capacity(
            users=users,
            fails_at=fails_at,
            supported=steady and users is not None and users == self._low and self._wanted() is None,
            limited_by=self._limit(fails_at),
            lower_bound=users is not None and fails_at != users + 1,
            valid=blocked is None and any(tried.valid for tried in self._tried.values()),
            steady=steady,
        )

    def reason(self) -> str:
        """Why it is over."""
        if self._wanted() is not None:
            return "MaxRunsReached"
        if self._blocked:
            return "RunsNotValid"
        return "MaxUsersReached" if self.capacity().fails_at is None else "CapacityFound"

    @property
    def _blocked(self) -> _Tried | None:
        """The runs that could not be measured, if it is they that bound the search."""
        return self._tried[self._high] if self._high and self._tried[self._high].unmeasurable else None

    def _wanted(self) -> int | None:
        low, high = self._low, self._high
        for users, tried in self._tried.items():
            if len(tried.valid) < self._repetitions and not tried.unmeasurable:
                return users
        if self._guess and (outward := self._outward(self._guess)):
            return outward
        if high is None and low < self._settings.max_users:
            return min(max(2 * low, self._settings.min_users), self._settings.max_users)
        if high is not None and high - low > 1:
            return (low + high) // 2
        doubtful = [low] if low and not (self._tried[low].drifts or self._surely_meets(low)) else []
        doubtful += [high] if high and not self._blocked and not self._surely_misses(high) else []
        return min(doubtful, key=self.runs_of, default=None)

    def _outward(self, guess: int) -> int | None:
        """From the guess, in steps that grow. None once doubling and bisecting do as well."""
        low, high, fewest, most = self._low, self._high, self._settings.min_users, self._settings.max_users
        if not self._tried:
            return guess
        steps = (1, max(2, guess // 4))
        if high is None and low < most:
            return next((min(guess + step, most) for step in steps if guess + step > low), None)
        # A light load is what tells the limit, and shows at once where nobody can be served.
        if fewest not in self._tried:
            return fewest
        if high is None:
            return None
        if below := next((guess - step for step in steps if low < guess - step < high), None):
            return below
        return round(math.sqrt(low * high)) if low and high > 2 * low else None

    def _surely_meets(self, users: int) -> bool:
        tried = self._tried[users]
        return (
            tried.met is True
            and self._rules_out(range(users))
            and is_steady(tried.valid, self._objective)
            and is_clear_of_bound(tried.valid, self._objective, self._settings.confidence)
        )

    def _surely_misses(self, users: int) -> bool:
        return self._tried[users].met is False and self._rules_out(range(users, self._settings.max_users + 1))

    def _rules_out(self, capacities: range) -> bool:
        # Between two tried numbers of users, every capacity has the same evidence against it.
        return all(
            self._evidence_against(capacity) >= threshold(self._settings.confidence)
            for capacity in (0, *self._tried)
            if capacity in capacities
        )

    def _evidence_against(self, capacity: int) -> float:
        return sum(
            tried.evidence.met if users > capacity else tried.evidence.missed
            for users, tried in self._tried.items()
        )

    def _limit(self, fails_at: int | None) -> Limit | None:
        if blocked := self._blocked:
            reasons = {problem.reason for verdict in blocked.verdicts for problem in verdict.problems}
            return "emulator" if reasons.intersection(EMULATOR_PROBLEMS) else None
        if fails_at is not None:
            lighter = [v for users, tried in self._tried.items() if users < fails_at for v in tried.valid]
            return find_limit(self._tried[fails_at].valid, lighter, self._objective)
        if self._low == self._settings.max_users:
            return "maxUsers"
        return "maxRuns" if self.runs >= self._settings.max_runs else None


_LIMITS: dict[Limit, str] = {
    "uplink": "the uplink is the limit",
    "downlink": "the downlink is the limit",
    "link": "the link alone misses the objective",
    "backendCpu": "the backend's CPU saturated first",
    "backendGpu": "the backend's GPU saturated first",
    "backend": "the backend is the limit, though no resource that was measured shows why",
    "accuracy": "the {accuracy} is too low",
    "emulator": "the emulator saturated first",
    "maxUsers": "the search stopped at maxUsers",
    "maxRuns": "the search stopped at maxRuns",
}


def describe(capacity: Capacity, accuracy: str = "accuracy") -> str:
    """One sentence. `accuracy` is what scores are called."""
    users, fails_at = capacity.users, capacity.fails_at
    if users is None:
        found = f"The capacity is below {fails_at:,} users" if fails_at else "The capacity is not known"
    elif users == 0:
        found = "Even one user misses the objective"
    else:
        found = f"{'At least ' if capacity.lower_bound else ''}{users:,} "
        found += "user meets the objective" if users == 1 else "users meet the objective"
        found += f" and {fails_at:,} do not" if fails_at else ""
    if not capacity.steady:
        found += ", but their round trips kept rising, so a longer duration may find fewer"
    elif users is not None and not capacity.supported:
        found += ", but the runs are too few to be sure"
    if capacity.limited_by:
        return f"{found}; {_LIMITS[capacity.limited_by].format(accuracy=accuracy)}."
    return f"{found}." if capacity.valid else f"{found}; runs that were not valid stopped the search."


_BARELY_GROWN = 1.1
_FULL_LINK = 0.8
_IDLE_LINK = 0.3


def find_limit(failing: Sequence[Verdict], lighter: Sequence[Verdict], objective: Objective) -> Limit:
    """`lighter` has the runs of fewer users, fewest first."""
    if _misses_only_accuracy(Counts.pooled(map(Counts.of, failing)), objective):
        return "accuracy"
    unloaded: dict[str, Utilization] = {}
    for verdict in reversed(lighter):
        unloaded |= {own.group: own for own in verdict.utilization if own.rtt_ms is not None}
    votes: Counter[Limit] = Counter()
    for verdict in failing:
        if verdict.utilization and not Counts.of(verdict).looks_met(objective):
            worst = max(verdict.utilization, key=lambda group: (group.badness, group.rtt_ms or 0))
            bound_ms = worst.deadline_ms or objective.flawless_bound * 1000
            limit = _network_limit(worst, unloaded.get(worst.group), bound_ms, verdict.backend_failed)
            votes[limit or _backend_limit(worst)] += 1
    return votes.most_common(1)[0][0] if votes else "backend"


def _misses_only_accuracy(counts: Counts, objective: Objective) -> bool:
    """Users whose answers are wrong may count as unserved for that alone."""
    parts = (counts, *counts.parts().values())
    broken = {name for part in parts for name in part.tallies if part.keeps(name, objective) is False}
    return broken - {"unserved"} == {"accuracy"} and not counts.backend_failed


def _backend_limit(group: Utilization) -> Limit:
    # A thread that waits for a busy GPU often spins, so a busy CPU beside it says little.
    if group.gpu_saturated:
        return "backendGpu"
    return "backendCpu" if group.cpu_saturated else "backend"


def _network_limit(
    loaded: Utilization, unloaded: Utilization | None, bound_ms: float, backend_failed: bool
) -> Limit | None:
    if loaded.link == "loopback":
        return None
    if (loaded.link_ms or 0) > bound_ms:
        return "link"
    if backend_failed or loaded.rtt_ms is None:
        return _full_link(loaded)
    if unloaded is None:
        return _limit_without_load(loaded, bound_ms)
    if loaded.rtt_ms < _BARELY_GROWN * (unloaded.rtt_ms or 0):
        return "link" if _network_alone_misses(loaded, bound_ms) else _full_link(loaded)
    # A backend that reads late makes its queue look like the uplink's. So growth there counts only where
    # users can get in each other's way.
    if loaded.link == "own" or (loaded.link == "real" and _backend_limit(loaded) != "backend"):
        return None
    return _grown_way(loaded, unloaded)


def _limit_without_load(group: Utilization, bound_ms: float) -> Limit | None:
    """Whatever takes most of the time, unless the backend refuses frames."""
    if _network_alone_misses(group, bound_ms):
        return "link"
    if group.loses_frames or _network_ms(group) <= (group.rtt_ms or 0) / 2:
        return None
    return "downlink" if (group.downlink_ms or 0) > (group.uplink_ms or 0) else "uplink"


def _network_ms(group: Utilization) -> float:
    if group.processing_ms is None:
        return group.link_ms or 0
    return (group.rtt_ms or 0) - group.processing_ms


def _network_alone_misses(group: Utilization, bound_ms: float) -> bool:
    """The tail is put down to the network only where most of the time is."""
    elsewhere = (group.rtt_ms or 0) - _network_ms(group)
    return _network_ms(group) > elsewhere and (group.rich_percentile_ms or 0) - elsewhere > bound_ms


def _grown_way(loaded: Utilization, unloaded: Utilization) -> Limit | None:
    now = (loaded.uplink_ms, loaded.processing_ms, loaded.downlink_ms)
    before = (unloaded.uplink_ms, unloaded.processing_ms, unloaded.downlink_ms)
    growth = [a - b for a, b in zip(now, before, strict=True) if a is not None and b is not None]
    if len(growth) < len(now):
        return _full_link(loaded, _IDLE_LINK if _queued_on_link(loaded, unloaded) else _FULL_LINK)
    uplink, processing, downlink = growth
    if uplink > max(processing, downlink) and not _is_idle(loaded.uplink_share):
        return "uplink"
    if downlink > max(processing, uplink) and not _is_idle(loaded.downlink_share):
        return "downlink"
    return None


def _queued_on_link(loaded: Utilization, unloaded: Utilization) -> bool:
    """Without timestamps: whether the bottleneck is busier than the backend can be, and explains the rise."""
    share = max(loaded.uplink_share or 0, loaded.downlink_share or 0)
    if not (loaded.instance_fps and loaded.link_ms and loaded.rtt_ms and unloaded.rtt_ms):
        return False
    # As if one worker had spent all of the light load's time that was not the link's.
    busiest = loaded.instance_fps * (unloaded.rtt_ms - (unloaded.link_ms or 0)) / 1000
    # The mean wait in an M/M/1 queue is its service time, at most the link's, times share / (1 - share).
    is_explained = (loaded.rtt_ms - unloaded.rtt_ms) * (1 - share) <= loaded.link_ms * share
    return busiest < share and is_explained and _backend_limit(loaded) == "backend"


def _full_link(group: Utilization, least: float = _FULL_LINK) -> Limit | None:
    uplink, downlink = group.uplink_share or 0, group.downlink_share or 0
    if max(uplink, downlink) < least:
        return None
    return "uplink" if uplink >= downlink else "downlink"


def _is_idle(share: float | None) -> bool:
    return share is not None and share < _IDLE_LINK
