"""The options of a capacity search under a sweep, for a terminal."""

from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from cloudletbench.results.accuracy import accuracy_name
from cloudletbench.results.formatting import format_price
from cloudletbench.results.summary import OptionCapacity, Summary
from cloudletbench_analysis.report import capacity_cells as words
from cloudletbench_analysis.summary.decision import tradeoff_of
from cloudletbench_cli.figure_tables import figure_table, format_score

_MAX_ROWS = 30
_UNSURE = "?"


def options_table(summary: Summary) -> Table:
    options, score = words.shown_options(summary.capacities, _MAX_ROWS), accuracy_name(summary.scoring)
    is_scored = any(option.accuracy for option in options)
    is_priced = any(option.price_per_hour is not None for option in options)
    has_frontier = tradeoff_of(summary.capacities) is not None
    headings = [
        "Users",
        *["Range"] * summary.ranged,
        *[f"{score.capitalize()}\ntimely", "\nmean"] * is_scored,
    ]
    table = figure_table(["Option"], [*headings, *["Price per\nhour", "\nuser-hour"] * is_priced])
    table.add_column("Limited by", no_wrap=True)
    if is_mix := any(option.groups for option in options):
        table.add_column("Users by group", overflow="fold")
    table.add_column("", no_wrap=True)
    for option in options:
        mean, hourly = option.accuracy.mean if option.accuracy else None, option.price_per_hour
        prices = ["-" if hourly is None else format_price(hourly), words.describe_user_hour(option) or "-"]
        table.add_row(
            Text(option.label, style="bold" if option.best else ""),
            words.describe_users(option) + _UNSURE * _is_unsure(option),
            *[words.describe_range(option) or "-"] * summary.ranged,
            *[format_score(option.timely), format_score(mean)] * is_scored,
            *prices * is_priced,
            words.describe_limit(option, summary) or "-",
            *[Text(words.describe_groups(option) or "-")] * is_mix,
            _remark(option, has_frontier=has_frontier),
        )
    return table


def _is_unsure(option: OptionCapacity) -> bool:
    return option.users is not None and not option.supported


def _remark(option: OptionCapacity, *, has_frontier: bool) -> Text:
    if not option.valid:
        return Text("not valid", style="red") if option.runs else Text("not begun", style="dim")
    return Text(
        words.describe_standing(option, has_frontier=has_frontier), style="green" if option.best else ""
    )


def options_notes(summary: Summary) -> Iterator[str]:
    options, score = summary.capacities, accuracy_name(summary.scoring)
    if len(options) > _MAX_ROWS:
        yield f"{len(options) - _MAX_ROWS:,} more options are in summary.json."
    if any(map(_is_unsure, options)):
        yield f"{_UNSURE} Not supported at {summary.confidence * 100:g}% confidence."
    highest = max((option.timely or 0 for option in options if option.users), default=0)
    if summary.objective.min_accuracy is None and summary.best and (summary.best.timely or 0) < highest:
        yield f"Other options reach {highest:.1%} {score}. To insist on it, set objective.minAccuracy."
    if any(option.users == 0 and option.accuracy for option in options):
        yield f"Where even one user misses, the {score} is that user's."
