"""A comparison, for a terminal. Everything is printed as Text, so that no name is taken for markup."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.summary import VERDICTS
from cloudletbench.text.display import listed, printable
from cloudletbench_analysis.comparison.messages import (
    capacity_value,
    describe_scope,
    figure_name,
    figure_value,
    is_verdict,
)
from cloudletbench_analysis.comparison.records import (
    CapacityComparison,
    Comparison,
    Difference,
    PointComparison,
)

_MAX_POINTS = 12
_CHANGES = {
    "worse": ("worse", "bold red"),
    "better": ("better", "green"),
    "withinTolerance": ("within", "dim"),
    "inconclusive": ("unclear", "yellow"),
}


def show_comparison(comparison: Comparison, console: Console) -> None:
    console.print(Text(printable(comparison.answer), style="bold"))
    if comparison.capacity:
        console.print(_capacity_line("Capacity", comparison.capacity))
    for option in comparison.capacities:
        console.print(_capacity_line(f"Capacity at {printable(option.label)}", option))
    for application in dict.fromkeys(difference.application for difference in comparison.overall):
        title = describe_scope(application).capitalize()
        console.print(Text.assemble("\n", (title, "bold"), " (geometric means)"))
        console.print(_table([each for each in comparison.overall if each.application == application]))
    ranked = sorted(
        comparison.points, key=lambda p: not (p.gated and any(d.verdict == "worse" for d in p.differences))
    )
    shown = ranked[:_MAX_POINTS]
    for point in shown:
        console.print(_heading(point))
        console.print(_table(point.differences))
    for line in _notes(comparison, shown):
        console.print(Text(printable(line)))


def _capacity_line(title: str, capacity: CapacityComparison) -> Text:
    before, after = (
        capacity_value(side) + ("" if side.supported else " (not supported)")
        for side in (capacity.baseline, capacity.candidate)
    )
    return Text.assemble(f"{title}: {before}, then {after}: ", _CHANGES[capacity.verdict])


def _heading(point: PointComparison) -> Text:
    before, after = VERDICTS[point.baseline_objective_met], VERDICTS[point.candidate_objective_met]
    remark = f"objective {before} on both sides" if before == after else f"objective {before}, then {after}"
    if any(difference.figure.startswith("metrics.") for difference in point.differences):
        remark = "on the device"
    if not point.gated:
        remark = f"{remark}; beyond a capacity, so not gated" if point.valid else "not valid"
    return Text.assemble("\n", (printable(point.label), "bold"), f" ({remark})")


def _table(differences: Sequence[Difference]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True, header_style="dim")
    table.add_column("Figure", min_width=15)
    for heading, width in (("Baseline", 9), ("Candidate", 9), ("Change", 8), ("Interval", 18)):
        table.add_column(heading, justify="right", min_width=width)
    table.add_column("Verdict")
    for d in differences:
        if d.figure in CRITERIA and d.baseline == d.candidate == 0:
            continue
        low, high = d.interval
        table.add_row(
            Text(printable(figure_name(d))),
            figure_value(d, d.baseline),
            figure_value(d, d.candidate),
            "-" if d.change is None or is_verdict(d) else _change(d, d.change) + _unit(d),
            "-" if low is None or high is None else f"{_change(d, low)} to {_change(d, high)}{_unit(d)}",
            Text(*_CHANGES[d.verdict]),
        )
    return table


def _change(difference: Difference, change: float) -> str:
    if difference.figure == "backendFailures":
        return f"{change:+.0f}"
    if change >= 100:
        return ">+10,000"
    decimals = 0 if abs(change) >= 0.1 else 1 if difference.scale == "relative" else 2
    return f"{change * 100:+,.{decimals}f}" if change else "0"


def _unit(difference: Difference) -> str:
    return "%" if difference.scale == "relative" else "" if difference.figure == "backendFailures" else " pt"


def _notes(comparison: Comparison, shown: Sequence[PointComparison]) -> Iterator[str]:
    if shown:
        yield (
            f"\nThe intervals hold together with {comparison.confidence:.0%} confidence. Worse and "
            f"better: beyond the tolerance of {comparison.tolerance * 100:g}%, and not by chance. "
            "pt: percentage points."
        )
    reasons = (
        f"{figure_name(d).capitalize()}: {d.reason}."
        for point in shown
        for d in point.differences
        if d.reason and point.valid
    )
    yield from dict.fromkeys(reasons)
    if hidden := len(comparison.points) - len(shown):
        yield f"--json has {hidden:,} more points."
    for role, side in (("baseline", comparison.baseline), ("candidate", comparison.candidate)):
        if side.unmatched:
            yield f"Only in the {role}, so not compared: {listed(side.unmatched, _MAX_POINTS)}."
    yield from comparison.notes
