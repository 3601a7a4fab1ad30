"""What the capacity searches found, with prices, ranges and the figures at each capacity."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from cloudletbench.plan.options import Searches, with_price
from cloudletbench.plan.points import sweep_settings
from cloudletbench.plan.setup import Setup
from cloudletbench.results.labels import option_labels
from cloudletbench.results.runs import Capacity, Verdict, option_and_users
from cloudletbench.results.summary import OptionCapacity, PointSummary
from cloudletbench_analysis.summary.decision import decided
from cloudletbench_analysis.summary.ranges import Variants, ranged_capacity


def find_capacities(
    setup: Setup, verdicts: Sequence[Verdict], points: Sequence[PointSummary], variants: Variants
) -> list[Capacity]:
    """By option. `points` have their ranges."""
    searches, own, found = Searches(setup, verdicts), _by_option(points), []
    for option in range(len(searches.settings)):
        capacity = with_price(searches.capacity(option), setup, searches.settings, option)
        found.append(ranged_capacity(capacity, option, own[option], variants) if variants else capacity)
    return found


def as_options(
    setup: Setup, capacities: Sequence[Capacity], points: Sequence[PointSummary]
) -> tuple[list[OptionCapacity], list[PointSummary]]:
    """Of a sweep. Also gives the points, with their options' labels."""
    settings, own = sweep_settings(setup), _by_option(points)
    labels, options = option_labels(settings), []
    for index, (name, parameters) in enumerate(settings):
        runs = sum(len(point.runs) for point in own[index])
        option = OptionCapacity(
            **dict(capacities[index]),
            index=index,
            name=name,
            label=labels[index],
            parameters=parameters,
            runs=runs,
        )
        options.append(with_figures(option, own[index]))
    labelled = [p.model_copy(update={"option": labels[option_and_users(p.index)[0]]}) for p in points]
    return decided(options), labelled


def with_figures(option: OptionCapacity, points: Sequence[PointSummary]) -> OptionCapacity:
    """`points` are its own."""
    users = None if option.users is None else max(option.users, 1)
    point = next((point for point in points if point.population_users == users), None)
    changes: dict[str, Any] = {}
    reason = "the capacity is not known"
    if point:
        changes = {"point": point.index, "accuracy": point.accuracy}
        changes["timely_interval"] = point.intervals.get("accuracy.timely")
        reason = point.unavailable.get("accuracy", "nothing was scored")
    if not (point and point.accuracy):
        changes["unavailable"] = option.unavailable | {"accuracy": reason}
    return option.model_copy(update=changes)


def _by_option(points: Sequence[PointSummary]) -> Mapping[int, list[PointSummary]]:
    own = defaultdict(list)
    for point in points:
        own[option_and_users(point.index)[0]].append(point)
    return own
