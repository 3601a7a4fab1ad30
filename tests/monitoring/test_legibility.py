"""What makes a panel misleading or hard to read, as far as its JSON shows. tests/peers draws them."""

import re
from typing import get_args

import pytest

from cloudletbench.resources.status import ExperimentPhase
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.runs import AttemptOutcome
from cloudletbench.results.samples import FrameOutcome, TaskOutcome, category_name
from tests.monitoring.grafana import DASHBOARDS, folded_titles, panel_named, panels

GRAPHS = {
    p["title"]: p for board in DASHBOARDS.values() for _, p in panels(board) if p["type"] == "timeseries"
}
WARM = re.compile("red|orange|yellow")


def defaults(title):
    return GRAPHS[title]["fieldConfig"]["defaults"]


def colour_of(title, legend, letter="A"):
    """The last override that matches wins. None leaves it to the order of the series."""
    colour = None
    for override in GRAPHS[title]["fieldConfig"].get("overrides", ()):
        kind, given = override["matcher"]["id"], override["matcher"]["options"]
        if re.search(given[1:-1], legend) if kind == "byRegexp" else given == letter:
            colour = next(
                (p["value"]["fixedColor"] for p in override["properties"] if p["id"] == "color"), colour
            )
    return colour


def test_an_axis_over_nothing_but_zeros_has_a_range_of_its_own():
    for title in GRAPHS:
        custom = defaults(title)["custom"]
        if custom["scaleDistribution"]["type"] == "linear":
            assert custom["axisSoftMax"] > 0, title
            assert defaults(title)["unit"] != "percentunit" or custom["axisSoftMax"] <= 1, title


def test_a_stack_has_no_outline_and_no_series_of_zeros():
    stacks = [title for title in GRAPHS if "stacking" in defaults(title)["custom"]]
    assert {"Frames", "Tasks ended", "Replies", "Experiments", "Attempts ended"} <= set(stacks)
    for title in stacks:
        assert defaults(title)["custom"]["lineWidth"] == 0, title
        assert all(target["expr"].endswith(") > 0") for target in GRAPHS[title]["targets"]), title


@pytest.mark.parametrize(
    ("title", "values", "good", "neither"),
    [
        ("Frames", [*map(category_name, FrameOutcome)], "answered", {"skipped"}),
        ("Tasks ended", [*map(category_name, TaskOutcome)], "finished", {"stopped"}),
        (
            "Replies",
            ["success", "engine_error", "wrong_input_format", "no_engine_for_input", "no_tokens"],
            "success",
            set(),
        ),
        ("Attempts ended", get_args(AttemptOutcome), "completed", {"cancelled"}),
        ("Experiments", get_args(ExperimentPhase), "Complete", {"Pending", "Queued", "Running", "Suspended"}),
    ],
)
def test_success_is_green_and_only_failures_are_warm(title, values, good, neither):
    colours = {value: colour_of(title, f"e · {value}") for value in values}
    assert None not in colours.values() and len(set(colours.values())) == len(colours)
    assert [value for value, colour in colours.items() if "green" in colour] == [good]
    assert {value for value, colour in colours.items() if not WARM.search(colour)} == {good, *neither}


def test_every_criterion_has_a_colour_and_none_is_green():
    for criterion in CRITERIA.values():
        assert "green" not in colour_of("Bad events", f"e · {criterion.title}")


def test_no_line_is_coloured_by_its_place_in_the_order():
    example = {
        "pod": "e-r1-backend-default-12-0123abcd",
        "number": "1",
        "group": "lte",
        "run": "2",
        "gpu": "1",
        "GPU_I_ID": "",
        "bound": "flawless",
        "title": "lost frames",
        "resource": "GPU",
        "component": "processing",
        "direction": "uplink",
        "status": "success",
        "outcome": "disconnected",
        "kind": "TraceSet",
        "part": "cpu",
        "phase": "adapt",
    }
    # A method names its own losses. The other two are tested above.
    for title in GRAPHS.keys() - {"Losses", "Experiments", "Attempts ended"}:
        for target in GRAPHS[title]["targets"]:
            legend = re.sub(r"{{(\w+)}}", lambda label: example.get(label[1], "e"), target["legendFormat"])
            assert colour_of(title, legend, target["refId"]), (title, legend)


def test_a_group_has_one_colour_everywhere_which_says_nothing_of_how_it_fares():
    titles = [title for title, p in GRAPHS.items() if "{{number}}" in p["targets"][0]["legendFormat"]]
    assert len(titles) > 3
    [colours] = {tuple(colour_of(title, f"e · {number}:g") for number in range(5)) for title in titles}
    assert len(set(colours)) == 5 and not re.search("green|red|orange|yellow", " ".join(colours))


@pytest.mark.parametrize("title", ["Users", "Connections", "Experiments", "Attempts ended", "Work queue"])
def test_what_is_counted_has_whole_ticks(title):
    """Grafana keeps to whole ticks only with both."""
    assert (defaults(title)["decimals"], defaults(title)["custom"]["scaleDistribution"]["type"]) == (
        0,
        "linear",
    )


def test_frames_are_called_frames():
    assert defaults("Frames")["unit"] == defaults("Replies")["unit"] == "suffix:frames/s"


def test_a_bound_far_above_the_response_time_does_not_flatten_it():
    assert defaults("Response time, p95")["custom"]["scaleDistribution"] == {"type": "log", "log": 10}


def test_the_first_row_asks_the_four_questions_and_leaves_the_verdict_to_the_summary():
    first = [panel["title"] for _, panel in panels(DASHBOARDS["experiment"]) if panel["gridPos"]["y"] == 1]
    assert first == ["Objective", "Users now", "Worst off", "Busiest resource"]
    assert "summary decides" in panel_named("Objective")["description"]


def test_what_needs_a_cluster_or_a_gpu_is_folded_away_and_says_why_it_is_empty():
    folded = folded_titles(DASHBOARDS["resources"]) | folded_titles(DASHBOARDS["device"])
    assert {"Pod CPU", "Pod network", "GPU utilisation", "Device GPU", "Device power"} <= folded
    assert all(defaults(title)["noValue"] for title in folded)
