"""What the terminal, the report, `compare` and `load` say of conversations and of replies in parts."""

import csv
import io
import math
import re

import pytest
from rich.console import Console

import cloudletbench
from cloudletbench_analysis.comparison.compare import compare_folders
from cloudletbench_analysis.comparison.table import show_comparison
from cloudletbench_analysis.report.charts.catalogue import list_charts
from cloudletbench_analysis.report.export import write_tables
from cloudletbench_analysis.report.html import write_report
from cloudletbench_analysis.sources.source import read_source, read_sources
from cloudletbench_cli.summary_table import show_summary
from tests.analysis.folders import Results, play
from tests.report import studies
from tests.report.conversations import in_parts, study
from tests.report.studies import Page, users_sweep
from tests.report.test_browser import browser as browser
from tests.report.test_browser import check

OF_FRAMES = re.compile(
    r"\b(frames?|steps?|tasks?|fps|rewound|rewinds?|feedback|rich|footprint|600 ms)\b(?!\.\w)", re.I
)
BY_CHUNKS = "The server did not count the tokens, so each chunk of text counts as one."


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """First tokens take 400 ms with 2 users, and 800 ms with 4, which misses the objective."""
    folder = tmp_path_factory.mktemp("talks")
    study(folder, lambda users: 0.2 * users, usage=False, groups=("near", "far"), sweep=users_sweep(2, 4))
    write_report([folder], folder / "report.html")
    return folder


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    return study(tmp_path_factory.mktemp("baseline"))


def terminal(folder):
    console = Console(file=io.StringIO(), width=80)
    show_summary(read_source(folder).summary, console)
    return console.file.getvalue()


def numbers_of(text, label):
    rows = (line.strip().removeprefix(label) for line in text.splitlines() if line.strip().startswith(label))
    return [[float(cell) for cell in re.findall(r"[\d.]+", row.replace(",", ""))] for row in rows]


def charts_of(*folders):
    sources = read_sources(folders)
    return list_charts(sources)


def test_the_terminal_has_tokens_and_goodput(sweep):
    text = terminal(sweep)
    *times, rates = numbers_of(text, "4 users")
    assert [n for row in times for n in row] == pytest.approx(
        [1, 240, 800, 827, 700, 100, 0, 20, 20.7, 90], rel=0.01
    )
    assert rates == pytest.approx([0, 0, 50, 44, 1000, 0], rel=0.02)
    assert numbers_of(text, "2 users")[-1][:2] == pytest.approx([2, 100], rel=0.02)
    assert BY_CHUNKS in " ".join(text.split()) and "…" not in text
    assert OF_FRAMES.findall(text) == []


def test_the_report_has_only_what_applies(sweep, browser):
    page = Page(sweep / "report.html")
    assert page.figures == ["tokens", "token-distributions", "goodput", "turns", "timeline", "token-groups"]
    assert "first tokens and of readers' stalls within 700 ms" in page.text and BY_CHUNKS in page.text
    prose = page.text.partition("The manifests, with their defaults")[0]
    assert OF_FRAMES.findall(f"{prose} {' '.join(page.drawn)}") == []
    assert {"firstToken bound, 700 ms", "betweenTokens bound, 90 ms"} <= set(page.drawn)
    assert "missed at 4 users" in check(browser, sweep / "report.html", figures=6)


def test_each_panel_has_its_own_times_and_bound(sweep):
    def heights(panel):
        return [y for line in panel.lines for y in line.get_ydata() if not math.isnan(y)]

    first, gap = map(heights, charts_of(sweep)["tokens"].draw().axes)
    assert 700 in first and 380 < min(first) < 400 and 820 < max(first) < 900
    assert max(gap) == 90 and all(19 < y < 23 for y in gap if y != 90)


def test_replies_that_came_at_once_have_no_gap_and_no_tokens(tmp_path):
    folder = study(tmp_path, gap=math.nan, usage=False, objective=None)
    assert len(charts_of(folder)["tokens"].draw().axes) == 1
    assert not re.search("Gap|Tokens/s|chunk", terminal(folder))


def test_frames_with_replies_in_parts_have_both(tmp_path, sweep):
    results = Results(tmp_path, backend={"command": ["serve"], "protocol": {"http": {"stream": {}}}})
    users = [play(user) for user in range(2)]
    for frames, _ in users:
        in_parts(frames, 0.03, 0.002)
    results.add_run(users).summary()
    trips, tokens, _ = numbers_of(terminal(tmp_path), "2 users")
    assert trips[2:] == [50, 50, 600, 0, 0] and tokens[2:] == [30, 30, 0, 0, 2, 2]
    own = set(charts_of(tmp_path))
    assert own >= {"round-trips", "transitions", "tokens", "token-distributions"} and "turns" not in own
    merged = charts_of(tmp_path, sweep)
    assert [len(merged[name].draw().axes[0].get_xticks()) for name in ("round-trips", "tokens")] == [1, 2]


def test_tables_and_samples(baseline, tmp_path):
    write_tables(read_sources([baseline]), tmp_path)
    with (tmp_path / "steps.csv").open() as turns, (tmp_path / "distributions.csv").open() as curves:
        assert [float(row["generation.inputTokens.p50"]) for row in csv.DictReader(turns)] == [100, 200, 300]
        assert {row["kind"] for row in csv.DictReader(curves)} == {"firstToken", "betweenTokens"}
    results = cloudletbench.load(baseline)
    turns = results.frames.query("counted and inWindow")
    for column, value in (
        ("firstTokenMs", 200),
        ("betweenTokensMs", 20),
        ("replyMs", 400),
        ("outputTokens", 11),
    ):
        assert turns[column].mean() == pytest.approx(value, rel=0.01)
        assert results.points[f"generation.{column}.mean"][0] == pytest.approx(
            turns[column].mean(), rel=0.001
        )


GAP = {"generation.betweenTokensMs.p50", "generation.betweenTokensMs.p95", "generation.tokensPerSecond.p50"}


@pytest.mark.parametrize(
    ("change", "worse", "open_"),
    [
        ({}, set(), set()),
        ({"first": 0.4}, {"generation.firstTokenMs.p50", "generation.firstTokenMs.p95"}, set()),
        ({"gap": 0.04}, GAP, set()),
        ({"gap": 0.04, "usage": False}, set(), {*GAP, "betweenTokens"}),
        (
            {"objective": {"firstToken": "700ms", "betweenTokens": "10ms"}},
            set(),
            {"firstToken", "betweenTokens", "unserved", "generation.goodShare", "objectiveMet"},
        ),
    ],
)
def test_compare(baseline, tmp_path, change, worse, open_):
    comparison = compare_folders(baseline, study(tmp_path, **change), tolerance=0.1, mixed_shaping=False)
    differences = comparison.points[0].differences
    assert {d.figure for d in differences if d.verdict == "worse"} == worse
    assert {d.figure for d in differences if d.verdict == "inconclusive"} == open_
    assert comparison.exit_status == (3 if worse else 0)
    console = Console(file=io.StringIO(), width=80)
    show_comparison(comparison, console)
    assert re.search(r"tokens/s p50 +[\d.]+ .* (within|worse|unclear) *\n", console.file.getvalue())


def test_what_needs_frames_refuses_conversations(baseline, tmp_path, command):
    frames = studies.study(tmp_path / "frames")
    for arguments, message in (
        (("footprint", baseline), "has conversations, and a footprint describes only what frames cost"),
        (("edgedroid", "export", baseline, "--out", tmp_path / "out"), "EdgeDroid's tables hold only frames"),
        (("compare", baseline, frames), "one side held conversations and the other sent frames"),
    ):
        ended = command(*arguments)
        assert ended.status == 2 and message in " ".join(ended.err.split())
    assert not (tmp_path / "out").exists()
