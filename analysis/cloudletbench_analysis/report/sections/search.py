"""What a capacity search found."""

from cloudletbench.results.accuracy import accuracy_name
from cloudletbench.results.runs import Capacity
from cloudletbench.results.summary import Summary
from cloudletbench.text.display import count_of
from cloudletbench_analysis.report.capacity_cells import describe_groups, describe_limit, describe_user_hour
from cloudletbench_analysis.summary.messages import all_converse, worded
from cloudletbench_analysis.summary.ranges import describe_capacity


def result(summary: Summary, capacity: Capacity) -> tuple[str, list[tuple[str, str | None]]]:
    """In a sentence, and as facts."""
    users = "not known" if capacity.users is None else count_of(capacity.users, "user")
    confidence = f"{summary.confidence * 100:g}% confidence"
    own = (point for point in summary.points if summary.capacity_at(point) is capacity)
    sentence = describe_capacity(capacity, accuracy_name(summary.scoring_of(capacity.limiting_application)))
    return worded(sentence, conversations=all_converse(summary.points)), [
        ("Option", summary.best.label if summary.best else None),
        ("Capacity", f"at least {users}" if capacity.lower_bound else users),
        ("Users by group", describe_groups(capacity)),
        ("Fails at", count_of(capacity.fails_at, "user") if capacity.fails_at else "not found"),
        ("Range", _range(*capacity.interval) if capacity.interval else None),
        ("Supported", f"yes, at {confidence}" if capacity.supported else f"not at {confidence}"),
        ("Limited by", describe_limit(capacity, summary)),
        ("Price per user-hour", describe_user_hour(capacity)),
        ("Runs", f"{sum(len(point.runs) for point in own):,}"),
    ]


def _range(fewest: int, most: int | None) -> str:
    return f"{fewest:,} or more users" if most is None else f"{fewest:,} to {count_of(most, 'user')}"
