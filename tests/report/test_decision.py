"""The choice among options: their labels, the frontier, the sentence and the figure."""

import itertools

import pytest

from cloudletbench.results.labels import option_labels
from cloudletbench_analysis.report.charts.options import options_chart
from cloudletbench_analysis.summary.decision import describe_decision
from tests.report.options import CAMERAS, cameras, chosen_among, option, with_options
from tests.report.studies import HOSTILE

MOST = "The option that serves the most users within the objective is"
CHEAPEST = "The cheapest option that meets the objective is"
OPEN = {"lower_bound": True, "fails_at": None, "limited_by": "maxUsers"}
SENTENCES = {
    f"{CHEAPEST} b: 8 users at 0.225 per user-hour, with 90.0% timely agreement.": [
        option("a", 3, 0.99, 0.9),
        option("b", 8, 0.9, 1.8),
        option("c", 10, 0.95, 2.7),
        option("d", 0, 0.1, 0.1),
    ],
    f"{MOST[:-3]}, and so the cheapest, is b: 4 users at 0.25 per user-hour.": [
        option("a", 3, None, 1),
        option("b", 4, None, 1),
    ],
    f"{MOST} b: 4 users, with 90.0% timely agreement; a serves as many, with lower agreement.": [
        option("a", 4, 0.8),
        option("b", 4, 0.9),
    ],
    f"{MOST} a: at least 4 users; b does as well, and may do better.": [option(n, 4, **OPEN) for n in "ab"],
    f"{MOST} a: 4 users; b and c do as well.": [option(name, 4) for name in "abc"],
    f"{CHEAPEST} b: 8 users at 0.25 per user-hour; a is as cheap, for fewer users.": [
        option("a", 4, None, 1),
        option("b", 8, None, 2),
    ],
    f"{CHEAPEST} a: 4 users at 0.25 per user-hour; b has no price.": [
        option("a", 4, None, 1),
        option("b", 9),
    ],
    f"{CHEAPEST} a: 8 users at 0.125 per user-hour; b may be cheaper, since its capacity is not settled.": [
        option("a", 8, None, 1),
        option("b", 10, None, 2, **OPEN),
    ],
    f"{CHEAPEST} a: 8 users at 0.125 per user-hour.": [
        option("a", 8, None, 1),
        option("b", 10, None, 2, instances="perUser", **OPEN),
    ],
    f"{MOST} a: at least 9 users.": [option("a", 9, **OPEN), option("b", 5, supported=False)],
    f"{MOST} a: 9 users, but the runs are too few to be sure.": [option("a", 9, supported=False)],
    f"{MOST} a: about 9 users, in a range of 6 to 11 users; b may serve more, since its capacity is not "
    "settled.": [option("a", 9, interval=(6, 11), supported=False), option("b", 5, interval=(4, 7))],
    f"{MOST} a: 9 users; b may serve more, since its capacity is not settled; runs that were not valid "
    "stopped the search of b; 1 option had no run.": [
        option("a", 9),
        option("b", 2, valid=False, **OPEN),
        option("c", None, runs=0, valid=False),
    ],
    "No option meets the objective, even for one user; the highest timely agreement is 70.0%, with b.": [
        option("a", 0, 0.3),
        option("b", 0, 0.7),
    ],
    "No option is known to meet the objective; even one user misses it with a.": [
        option("a", 0),
        option("b", None),
    ],
}


@pytest.mark.parametrize("sentence", SENTENCES, ids=range(len(SENTENCES)))
def test_the_sentence(sentence):
    assert describe_decision(chosen_among(*SENTENCES[sentence]), "agreement") == sentence


@pytest.mark.parametrize(
    ("figures", "frontier"),
    [
        (CAMERAS.values(), [0, 1, 2, 3]),
        ([(4, 0.9), (4, 0.9), (4, 0.8), (3, 0.9), (0, 0.99)], [0, 1]),
        ([(2, None, 1), (5, None, 2), (4, None, 3), (9, None, None), (0, None, 0.1)], [0, 1]),
        ([(2, None, 1), (5, None, 1)], [1]),
    ],
)
def test_the_frontier(figures, frontier):
    options = chosen_among(*(option("", *own) for own in figures))
    assert [each.index for each in options if each.frontier] == frontier


def cpu(cores):
    return {"requests": {"cpu": cores, "memory": "1Gi"}, "limits": {"cpu": cores, "memory": f"{cores}Gi"}}


@pytest.mark.parametrize(
    ("axes", "labels"),
    [
        (
            {"population.camera.resolution": ["64x36", "32x18"], "population.camera.jpegQuality": [80, 30]},
            ["64x36 q80", "64x36 q30", "32x18 q80", "32x18 q30"],
        ),
        (
            {"population.camera": [{"resolution": "64x36", "jpegQuality": 80}, {"jpegQuality": 30}, None]},
            ["64x36 q80", "q30", "no camera"],
        ),
        ({"backend.replicas": [1, 2], "population.tokens": [1]}, ["replicas=1", "replicas=2"]),
        ({"backend.replicas": [2]}, ["replicas=2"]),
        ({"backend.replicas": [2, 2]}, ["replicas=2 #1", "replicas=2 #2"]),
        ({"population.link": [{"preset": "lte"}, {"preset": "5g", "loss": "1%"}]}, ["lte", "5g loss=1%"]),
        ({"population.model": [{"stream": {}}, {"stoic": {}}]}, ["stream", "stoic"]),
        ({"backend.command": [["serve", "--model", name] for name in ("s", "xl")]}, ["s", "xl"]),
        ({"backend.resources": [cpu(1), cpu(2)]}, [f"requests.cpu={n} limits.cpu={n}" for n in (1, 2)]),
        ({"backend.price": [{"perHour": 1}, {"perHour": 2}]}, ["price=1", "price=2"]),
        ({"backend.endpoint": ["ws://u:secret@a", "ws://b"]}, ["ws://u:REDACTED@a", "ws://b"]),
    ],
)
def test_labels(axes, labels):
    settings = [(None, dict(zip(axes, values, strict=True))) for values in itertools.product(*axes.values())]
    assert option_labels([*settings, ("gpu", {"backend.gpu.count": 1})]) == [*labels, "gpu"]


def drawn(source):
    """The chart, its axes, and its labels' boxes."""
    chart, figures = options_chart("options", source, is_alone=True), []
    type(chart)(chart.name, "", "", lambda: figures.append(chart.draw()) or figures[0]).render("pdf")
    (axes,) = figures[0].axes
    return chart, axes, {text.get_text(): text.get_window_extent() for text in axes.texts if text.get_text()}


@pytest.mark.parametrize("is_heap", [False, True])
def test_every_option_is_named_and_no_label_covers_another(source, is_heap):
    heap = [option(label, 0, 0.0) for label in list(CAMERAS)[2:]]
    heap += [option(label, 4, 0.9) for label in list(CAMERAS)[:2]]
    chart, axes, boxes = drawn(with_options(source, *heap) if is_heap else cameras(source))
    assert chart.title == "Capacity against agreement" and boxes.keys() == CAMERAS.keys()
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes.values(), 2))
    assert all(axes.bbox.padded(2).contains(*corner) for box in boxes.values() for corner in box.corners())
    assert axes.get_xlabel() == "Timely agreement" + ("" if is_heap else " (compressed below 80%)")


@pytest.mark.parametrize(("prices", "title"), [((1, 2), "against price"), ((1, 1), "by option")])
def test_without_accuracy_the_figure_shows_what_there_is(source, prices, title):
    options = [
        option(HOSTILE, 3, None, prices[0]),
        option("b", 9, None, prices[1], **OPEN),
        option("c", None),
    ]
    chart, *_ = drawn(with_options(source, *options))
    assert chart.title == f"Capacity {title}" and "not known: 1 option" in chart.caption
