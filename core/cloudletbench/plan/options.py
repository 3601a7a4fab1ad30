"""A capacity search at each point of a sweep, which is then called an option. Without a sweep there is one.

They are searched in turn. Each has runs, evidence and a budget of its own, and takes from the others only
the number of users that it starts with.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cloudletbench.plan.applications import applications
from cloudletbench.plan.capacity import Search, describe
from cloudletbench.plan.placement import count_instances
from cloudletbench.plan.points import USERS, point_with, sweep_settings
from cloudletbench.plan.setup import Setup
from cloudletbench.results.accuracy import accuracy_name
from cloudletbench.results.runs import (
    REFERENCE_POINT,
    Capacity,
    Conclusion,
    Point,
    RunLength,
    Verdict,
    option_and_users,
    search_index,
)

Settings = Sequence[tuple[str | None, Mapping[str, Any]]]
"""What `sweep_settings` gives."""

_REASONS = ("RunsNotValid", "MaxRunsReached", "CapacityFound", "MaxUsersReached")
"""The first that ended any search is that of them all."""


class Choice(NamedTuple):
    """What to run next."""

    point: Point
    repetition: int
    length: RunLength | None = None
    may_stop_early: bool = False


def may_shorten(setup: Setup, point: Point) -> bool:
    """Not a window whose length was asked for, nor one whose conditions are set to change with time."""
    changes = any(
        (group.link and (group.link.schedule or group.link.traces()))
        or (group.model.human and group.model.human.fatigue)
        for group in point.groups
    )
    traces = (setup.trace_sets[each.point.trace_set].spec for each in applications(point, with_idle=True))
    return not (setup.spec.duration or changes or any(trace.domains for trace in traces))


def _kinds(point: Point) -> set[str]:
    return {backend.instances for backend in point.backend.by_pool().values()}


def search_point(setup: Setup, settings: Settings, option: int, users: int) -> Point:
    name, parameters = settings[option]
    return point_with(setup, {**parameters, USERS: users}, index=search_index(option, users), name=name)


class Searches:
    """Weighs an option's runs only when asked about it, so the next run costs what it does in one search."""

    def __init__(self, setup: Setup, verdicts: Iterable[Verdict]) -> None:
        self._setup, self.settings = setup, sweep_settings(setup)
        self._completed: defaultdict[int, list[Verdict]] = defaultdict(list)
        for verdict in sorted(verdicts, key=lambda verdict: verdict.run):
            if verdict.outcome == "completed" and verdict.point != REFERENCE_POINT:
                self._completed[option_and_users(verdict.point)[0]].append(verdict)

    def of(self, option: int, guess: int | None = None) -> Search:
        spec = self._setup.spec
        assert spec.capacity is not None
        completed = self._completed.get(option, [])
        return Search(spec.capacity, spec.effective_objective, spec.repetitions, completed, guess)

    def next_point(self) -> Choice | None:
        """None when all are over."""
        options = range(max(self._completed, default=0), len(self.settings))
        return next(filter(None, map(self.next_point_of, options)), None)

    def next_point_of(self, option: int) -> Choice | None:
        search = self.of(option, None if option in self._completed else self._guess(option))
        if (users := search.next_users()) is None:
            return None
        point = search_point(self._setup, self.settings, option, users)
        if "perUser" in _kinds(point):  # Overshooting costs a pod for each user.
            users = search.next_users(growth=2) or users
            point = search_point(self._setup, self.settings, option, users)
        length = search.length_of(users) if may_shorten(self._setup, point) else "full"
        may_stop_early = length == "full" and not search.needs_whole_window(users)
        return Choice(point, search.runs_of(users) + 1, length, may_stop_early)

    def only_capacity(self) -> Capacity | None:
        """None under a sweep."""
        return None if self._setup.spec.sweep else self.capacity(0)

    def capacity(self, option: int) -> Capacity:
        found = self.of(option).capacity()
        population = self._setup.population
        if not (self._setup.spec.sweep or (population and population.spec.groups)):
            return found
        point = search_point(self._setup, self.settings, option, found.users or 1)
        if not (point.is_mixed or point.background_users):
            return found
        groups = {group.name: group.users for group in point.groups} if found.users else {}
        return found.model_copy(update={"groups": groups, "background_users": point.background_users})

    def conclusion(self) -> Conclusion:
        reason = min((self.of(option).reason() for option in range(len(self.settings))), key=_REASONS.index)
        accuracy, capacity = self._setup.spec.accuracy, self.only_capacity()
        if capacity and capacity.limiting_application:
            point = search_point(self._setup, self.settings, 0, capacity.fails_at or 1)
            own = (each for each in applications(point) if each.name == capacity.limiting_application)
            accuracy = next(own).accuracy_given(accuracy)
        score = accuracy_name(accuracy.scored_against if accuracy else None)
        message = describe(capacity, score) if capacity else f"Options searched: {len(self.settings)}"
        return Conclusion(phase="Complete", reason=reason, message=message, capacity=capacity)

    def _guess(self, option: int) -> int | None:
        """What its neighbour found: the latest of the options that differ from it in the fewest settings."""
        own = self.settings[option][1]

        def distance(other: int) -> tuple[int, int]:
            theirs = self.settings[other][1]
            return sum(own.get(path) != theirs.get(path) for path in {*own, *theirs}), -other

        neighbour = min(self._completed, key=distance, default=None)
        return None if neighbour is None else self.of(neighbour).capacity().users


def with_price(capacity: Capacity, setup: Setup, settings: Settings, option: int) -> Capacity:
    """Where nobody was served, the hourly price is that of trying one user."""
    point = search_point(setup, settings, option, capacity.users or 1)
    instances = count_instances(point)
    prices = {pool.name: pool.price for pool in point.backend.resolved_pools()}
    changes: dict[str, Any] = {"instances": "shared" if "shared" in _kinds(point) else "perUser"}
    if unpriced := [pool for pool, count in instances.items() if count and prices[pool] is None]:
        reason = f"pool {unpriced[0]} has no price" if any(prices.values()) else "the backend has no price"
        changes["unavailable"] = dict.fromkeys(("pricePerHour", "pricePerUserHour"), reason)
        return capacity.model_copy(update=changes)
    hourly = sum(price.per_hour * instances[pool] for pool, price in prices.items() if price)
    changes["price_per_hour"] = _rounded(hourly)
    if capacity.users:
        changes["price_per_user_hour"] = _rounded(hourly / capacity.users)
    else:
        reason = "even one user misses the objective" if capacity.users == 0 else "the capacity is not known"
        changes["unavailable"] = {"pricePerUserHour": reason}
    return capacity.model_copy(update=changes)


def _rounded(price: float) -> float:
    """So that prices which are equal on paper tie."""
    return float(f"{price:.12g}")
