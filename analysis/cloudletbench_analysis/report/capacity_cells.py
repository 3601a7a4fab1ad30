"""How a capacity is written in a table or a figure, in the report and on the terminal alike."""

from collections.abc import Sequence

from cloudletbench.results.accuracy import accuracy_name
from cloudletbench.results.formatting import format_price
from cloudletbench.results.runs import Capacity
from cloudletbench.results.summary import OptionCapacity, Summary
from cloudletbench_analysis.summary.decision import ranked


def shown_options(options: Sequence[OptionCapacity], most: int) -> list[OptionCapacity]:
    """The best first. Where they are too many, those on the frontier are kept."""
    return ranked(sorted(ranked(options), key=lambda option: not (option.best or option.frontier))[:most])


def describe_users(capacity: Capacity) -> str:
    if capacity.users is None:
        return f"<{capacity.fails_at:,}" if capacity.fails_at else "not known"
    return f"{'≥' if capacity.lower_bound else ''}{capacity.users:,}"


def describe_range(capacity: Capacity) -> str | None:
    """Of a prediction."""
    if capacity.interval is None:
        return None
    fewest, most = capacity.interval
    return f"{fewest:,} or more" if most is None else f"{fewest:,} to {most:,}"


def describe_user_hour(capacity: Capacity) -> str | None:
    if (price := capacity.price_per_user_hour) is None:
        return None
    return f"{'≤' if capacity.lower_bound and capacity.instances == 'shared' else ''}{format_price(price)}"


def describe_limit(capacity: Capacity, summary: Summary) -> str | None:
    name = capacity.limiting_application
    limit = (
        accuracy_name(summary.scoring_of(name)) if capacity.limited_by == "accuracy" else capacity.limited_by
    )
    return f"{name}: {limit}" if name else limit


def describe_groups(capacity: Capacity) -> str | None:
    """Of a mix."""
    return ", ".join(f"{name} {users:,}" for name, users in capacity.groups.items() if users) or None


def describe_standing(option: OptionCapacity, *, has_frontier: bool) -> str:
    return "best" if option.best else "frontier" if option.frontier and has_frontier else ""
