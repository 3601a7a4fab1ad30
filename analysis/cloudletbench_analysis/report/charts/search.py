"""The path of a capacity search, and its bracket."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from cloudletbench.results.runs import Capacity
from cloudletbench.results.summary import PointSummary, count_of
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import BLUE, MUTED, NOT_VALID, VERMILION, Chart, key

_VERDICTS: dict[str, dict[str, Any]] = {
    "met": {"marker": "o", "color": BLUE, "ms": 5.5, "ls": ""},
    "missed": {"marker": "v", "color": VERMILION, "ms": 6, "ls": ""},
    "undecided": {"marker": "o", "color": MUTED, "mfc": "white", "ms": 5, "ls": ""},
    "not valid": NOT_VALID | {"ms": 6},
}


def search(name: str, title: str, capacity: Capacity, points: Sequence[PointSummary]) -> Chart:
    caption = (
        "The search doubles the users until the objective is missed, bisects, and then repeats at the edge. "
        "Each run shows the verdict of all runs with as many users, taken together."
    )
    return Chart(name, title, caption, lambda: _draw(capacity, points))


def _draw(capacity: Capacity, points: Sequence[PointSummary]) -> Figure:
    figure, (panel,) = canvas.panels(2.2)
    verdicts = {True: "met", False: "missed", None: "undecided"}
    runs = sorted(
        (run.run, point.population_users, verdicts[point.objective_met] if run.valid else "not valid")
        for point in points
        for run in point.runs
    )
    panel.plot([run for run, *_ in runs], [users for _, users, _ in runs], color=MUTED, lw=0.6)
    samples: list[tuple[Artist, str]] = []
    for verdict, style in _VERDICTS.items():
        if chosen := [(run, users) for run, users, given in runs if given == verdict]:
            panel.plot(
                *zip(*chosen, strict=True), **style | {"ms": style["ms"] * (1 if len(runs) < 80 else 0.5)}
            )
            samples.append((key(**style), verdict))
    edges = (
        (capacity.users, "capacity: at least" if capacity.lower_bound else "capacity:", BLUE, "-"),
        (capacity.fails_at, "fails at", VERMILION, "--"),
    )
    for users, label, colour, dashes in edges:
        if users:
            line = panel.axhline(users, color=colour, ls=dashes, lw=0.8, zorder=1)
            samples.append((line, f"{label} {count_of(users, 'user')}"))
    if capacity.users and capacity.fails_at:
        panel.axhspan(capacity.users, capacity.fails_at, color="#eef3f8", lw=0, zorder=0)
    most = max(users for _, users, _ in runs)
    panel.set(xlabel="Run", ylabel="Users", ylim=(0, most * 1.1), xlim=(runs[0][0] - 0.6, runs[-1][0] + 0.6))
    panel.grid(True, axis="y")
    canvas.whole_numbers(panel, "x", 20)
    canvas.whole_numbers(panel, "y", 9)
    canvas.add_legend(figure, samples)
    return figure
