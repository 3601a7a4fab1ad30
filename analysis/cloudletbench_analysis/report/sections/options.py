"""The table of a capacity search's options."""

from cloudletbench.results.accuracy import accuracy_name
from cloudletbench.results.formatting import format_price
from cloudletbench.results.summary import OptionCapacity, Summary
from cloudletbench.text.display import count_of
from cloudletbench_analysis.report.capacity_cells import (
    describe_groups,
    describe_limit,
    describe_range,
    describe_standing,
    describe_user_hour,
    describe_users,
    shown_options,
)
from cloudletbench_analysis.report.cells import Cell, Row, Table, Value, badge, detailed, missing, percent
from cloudletbench_analysis.sources.entries import left_out
from cloudletbench_analysis.summary.decision import tradeoff_of

_MAX_OPTIONS = 60


def table(summary: Summary) -> Table:
    options, score = shown_options(summary.capacities, _MAX_OPTIONS), accuracy_name(summary.scoring)
    is_scored = any(option.accuracy for option in options)
    is_priced = any(option.price_per_hour is not None for option in options)
    has_frontier = tradeoff_of(summary.capacities) is not None

    def row(option: OptionCapacity) -> Row:
        standing = describe_standing(option, has_frontier=has_frontier)
        fails = f"fails at {option.fails_at:,}" if option.fails_at else None
        return [
            Cell(option.label, style="supported" if option.best else ""),
            detailed(describe_users(option), describe_range(option) or fails, describe_groups(option)),
            *(_scores(option) if is_scored else ()),
            *(_prices(option) if is_priced else ()),
            describe_limit(option, summary) or missing("no limit was found"),
            _certainty(option),
            badge(standing, True) if option.best else standing,
        ]

    headings = ["Option", "#Capacity (users)", *[f"#Timely {score}", f"#Mean {score}"] * is_scored]
    headings += [*["#Price per hour", "#Per user-hour"] * is_priced, "Limited by", "Search", ""]
    return Table(headings, map(row, options), left_out(len(options), len(summary.capacities), "options"))


def _scores(option: OptionCapacity) -> list[Value]:
    if option.accuracy is None:
        return [missing(option.unavailable.get("accuracy"))] * 2
    sides = " to ".join("?" if side is None else str(percent(side)) for side in option.timely_interval or ())
    alone = "with 1 user" if option.users == 0 else None
    return [detailed(percent(option.timely), sides, alone), percent(option.accuracy.mean)]


def _prices(option: OptionCapacity) -> list[Value]:
    hourly, why = option.price_per_hour, option.unavailable.get
    return [
        missing(why("pricePerHour")) if hourly is None else format_price(hourly),
        describe_user_hour(option) or missing(why("pricePerUserHour")),
    ]


def _certainty(option: OptionCapacity) -> Value:
    if not option.runs:
        return "not begun"
    state: Value = (
        "supported" if option.supported else badge("too few runs" if option.steady else "not steady", None)
    )
    return detailed(state if option.valid else badge("not valid", False), count_of(option.runs, "run"))
