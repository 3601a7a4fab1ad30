"""The search for the most users that meet the objective: grow, narrow down, then repeat at the edge.

It assumes that more users never help. Each possible capacity is a hypothesis, which runs that meet the
objective above it and runs that miss it at or below it speak against. The answer is supported when every
other one is rejected. It can be wrong only if the true one was, so a single error covers every look and
every number of users.

A search may start from a guess, and takes its bearings by pilot runs. Both decide only which numbers are
tried, and are no evidence. Evidence begins after a full run, and a run's length is chosen before it starts.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cloudletbench.plan import knee
from cloudletbench.plan.bottleneck import explain_miss
from cloudletbench.plan.evidence import (
    is_clear_of_bound,
    is_steady,
    nears_bound,
    threshold,
)
from cloudletbench.plan.load_level import LoadLevel
from cloudletbench.resources.experiment import CapacitySearch
from cloudletbench.resources.objective import Objective
from cloudletbench.results.runs import (
    EMULATOR_PROBLEMS,
    Capacity,
    Limit,
    RunLength,
    Verdict,
    option_and_users,
)
from cloudletbench.text.display import count_of

GROWTH = 4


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
        self._tried = {users: LoadLevel(by_users[users], objective) for users in sorted(by_users)}
        self._high = next((users for users, tried in self._tried.items() if not tried.looks_met), None)
        below = (users for users in self._tried if self._high is None or users < self._high)
        self._low = max(below, default=0)

    def next_users(self, growth: int = GROWTH) -> int | None:
        """None when the search is over."""
        return self._wanted(growth) if self.runs < self._settings.max_runs else None

    def length_of(self, users: int) -> RunLength:
        """Of its next run."""
        tried = self._tried.get(users)
        if tried is None or not tried.valid:
            # Between two neighbours it is an edge, whichever way it goes.
            is_edge = (self._low, self._high) == (users - 1, users + 1)
            # Just beyond saturation, a queue builds too slowly for a pilot to see.
            is_saturation = abs(users - self._cameras_served) <= 1
            return "full" if is_edge or is_saturation or self._distrusts_pilots else "pilot"
        if not tried.confirmed or self.needs_whole_window(users):
            return "full"
        # A fault that comes now and then could hide from short runs, but may have shown at other loads.
        is_sharp = all(
            each.clearly_meets if count <= users else each.misses_steadily
            for count, each in self._tried.items()
        )
        return "short" if tried.clearly_misses or is_sharp else "full"

    def needs_whole_window(self, users: int) -> bool:
        """Where even the lightest load misses, only a whole window can tell a cold start from overload."""
        runs = self._tried[users].valid if users in self._tried and not self._low else []
        is_cold = any(run.drift and run.drift.kind == "coldStart" for run in runs)
        return bool(runs) and (is_cold or all(run.coverage < 1 for run in runs))

    @property
    def unconfirmed_edges(self) -> list[int]:
        """The ends of the bracket that rest on pilots alone."""
        edges = ((users, self._tried[users]) for users in (self._high, self._low) if users)
        return [
            users for users, tried in edges if tried.valid and not (tried.confirmed or tried.unmeasurable)
        ]

    @property
    def _missed(self) -> list[tuple[int, Verdict]]:
        """The latest run of each number above the bracket."""
        return [(n, tried.counted[-1]) for n, tried in self._tried.items() if n > self._low and tried.counted]

    @property
    def _cameras_served(self) -> float:
        return next(filter(None, (knee.cameras_served(*each) for each in self._missed)), math.inf)

    @property
    def _distrusts_pilots(self) -> bool:
        misled = [(users, tried) for users, tried in self._tried.items() if tried.was_misled]
        # One may have missed by chance, or have ended before a slow queue had built up.
        return len(misled) > 1 or any(
            not (tried.looks_met or knee.cameras_served(users, tried.confirmed[0])) for users, tried in misled
        )

    def runs_of(self, users: int) -> int:
        return len(self._tried[users].verdicts) if users in self._tried else 0

    def capacity(self) -> Capacity:
        """What is known so far."""
        fails_at = next((users for users, tried in self._tried.items() if tried.met is False), None)
        met = [n for n, tried in self._tried.items() if tried.met and (fails_at is None or n < fails_at)]
        users = max(met, default=0 if fails_at == 1 else None)
        blocked = self._blocked
        steady = not (users and nears_bound(self._tried[users].counted))
        return Capacity(
            users=users,
            fails_at=fails_at,
            supported=steady and users is not None and users == self._low and self._wanted() is None,
            **self._limit(fails_at),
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
    def _blocked(self) -> LoadLevel | None:
        """The runs that could not be measured, if it is they that bound the search."""
        return self._tried[self._high] if self._high and self._tried[self._high].unmeasurable else None

    def _wanted(self, growth: int = GROWTH) -> int | None:
        low, high = self._low, self._high
        for users, tried in self._tried.items():
            if len(tried.valid) < self._repetitions and not tried.unmeasurable:
                return users
        unconfirmed = self.unconfirmed_edges
        if unconfirmed and self._distrusts_pilots:
            return unconfirmed[0]
        if low in unconfirmed and (low > self._cameras_served or self._tried[low].pooled.drifted):
            return low
        if self._guess and (outward := self._outward(self._guess)):
            return outward
        if high is None and low < self._settings.max_users:
            met = [tried.counted[-1] for tried in self._tried.values()]
            more = knee.beyond(low, met[-1], met[0], growth) if met else 0
            return min(max(more, self._settings.min_users), self._settings.max_users)
        if high is not None and high - low > 1:
            return knee.between(low, high, self._missed, self._objective)
        if unconfirmed:
            return unconfirmed[0]
        doubtful = [low] if low and not (self._tried[low].drifts or self._surely_meets(low)) else []
        doubtful += [high] if high and not self._blocked and not self._surely_misses(high) else []
        if high in doubtful and self._tried[high].clearly_misses:  # It takes few runs, which inform low's.
            return high
        return min(doubtful, key=self.runs_of, default=None)

    def _outward(self, guess: int) -> int | None:
        """From the guess, in steps that grow. None once the runs themselves are a better guide."""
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
        return next((guess - step for step in steps if low < guess - step < high), None)

    def _surely_meets(self, users: int) -> bool:
        tried = self._tried[users]
        return (
            tried.met is True
            and self._rules_out(range(users))
            and is_steady(tried.confirmed, self._objective)
            and is_clear_of_bound(tried.confirmed, self._objective, self._settings.confidence)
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

    def _limit(self, fails_at: int | None) -> dict[str, Any]:
        """As fields of a Capacity."""
        if blocked := self._blocked:
            reasons = {problem.reason for verdict in blocked.verdicts for problem in verdict.problems}
            return {"limited_by": "emulator" if reasons.intersection(EMULATOR_PROBLEMS) else None}
        if fails_at is not None:
            lighter = [v for users, tried in self._tried.items() if users < fails_at for v in tried.valid]
            return explain_miss(self._tried[fails_at].counted, lighter, self._objective)
        if self._low == self._settings.max_users:
            return {"limited_by": "maxUsers"}
        return {"limited_by": "maxRuns" if self.runs >= self._settings.max_runs else None}


_LIMITS: dict[Limit, str] = {
    "uplink": "the uplink is the limit",
    "downlink": "the downlink is the limit",
    "link": "the link alone misses the objective",
    "backendCpu": "the backend's CPU saturated first",
    "backendGpu": "the backend's GPU saturated first",
    "backendCache": "the backend's KV cache was full",
    "backendQueue": "requests queued in the backend",
    "backend": "the backend is the limit, though no resource that was measured shows why",
    "accuracy": "the {accuracy} is too low",
    "emulator": "the emulator saturated first",
    "maxUsers": "the search stopped at maxUsers",
    "maxRuns": "the search stopped at maxRuns",
}


def describe(capacity: Capacity, accuracy: str = "accuracy") -> str:
    """`accuracy` is what scores are called."""
    users, fails_at = capacity.users, capacity.fails_at
    if users is None:
        found = f"The capacity is below {fails_at:,} users" if fails_at else "The capacity is not known"
    elif users == 0:
        found = "Even one user misses the objective"
    else:
        found = f"{'At least ' if capacity.lower_bound else ''}{users:,} "
        found += "user meets the objective" if users == 1 else "users meet the objective"
        found += f" and {fails_at:,} do not" if fails_at else ""
    if background := capacity.background_users:
        found = f"Beside {count_of(background, 'background user')}, {found[0].lower()}{found[1:]}"
    if not capacity.steady:
        found += ", but their round trips kept rising, so a longer duration may find fewer"
    elif users is not None and not capacity.supported:
        found += ", but the runs are too few to be sure"
    if capacity.limited_by:
        found += f"; {describe_limit(capacity, accuracy)}"
    elif not capacity.valid:
        found += "; runs that were not valid stopped the search"
    mix = ", ".join(f"{name} {users:,}" for name, users in capacity.groups.items())
    return f"{found}." + (f" The users of each group are then: {mix}." if len(capacity.groups) > 1 else "")


def describe_limit(capacity: Capacity, accuracy: str = "accuracy") -> str:
    """As a clause, of a capacity that has a limit."""
    assert capacity.limited_by is not None
    limit = _LIMITS[capacity.limited_by].format(accuracy=accuracy)
    if queue := capacity.queued_requests:
        limit += "" if capacity.limited_by == "backendQueue" else ", and requests queued in it"
        limit += f" ({queue:,g} on average)"
    limit += f", and it is shared with {' and '.join(capacity.shared_with)}" * bool(capacity.shared_with)
    return _who_gave_way(capacity) + limit


def _who_gave_way(capacity: Capacity) -> str:
    if capacity.limiting_application is None:
        return ""
    if capacity.also_missing:
        return f"{capacity.limiting_application} missed by more than {' and '.join(capacity.also_missing)}: "
    return f"{capacity.limiting_application} gave way first: "
