"""What the figures hold, read back from matplotlib."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudletbench.results.figures import FrameKind
from cloudletbench.results.labels import short_paths
from cloudletbench.results.samples import Reading
from cloudletbench_analysis.report.charts.breakdowns import split
from cloudletbench_analysis.report.charts.catalogue import list_charts
from cloudletbench_analysis.report.charts.marks import arrange
from cloudletbench_analysis.report.charts.timeline import read_series
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.sources.entries import list_entries, most_relevant
from cloudletbench_analysis.sources.source import read_sources
from tests.analysis.folders import Results, lose, play, set_rtt
from tests.report.studies import with_points


def figure_of(name, source):
    sources = read_sources([source])
    return list_charts(sources)[name].draw()


def marked(panel, marker):
    return {
        tuple(place) for line in panel.lines if line.get_marker() == marker for place in line.get_xydata()
    }


def test_round_trips_are_drawn_at_the_summarys_values(source):
    one, two, four, weak = source.summary.points
    for panel, kind in zip(
        figure_of("round-trips", source).axes, ("feedback_rich", "feedback_poor"), strict=True
    ):

        def places(*points, kind=kind):
            spreads = [(point.population_users, getattr(point, kind).rtt_ms) for point in points]
            return {(users, value) for users, spread in spreads for value in (spread.p50, spread.p95)}

        assert places(one, two, four) <= marked(panel, "o")
        assert marked(panel, "s") == places(weak)
        assert marked(panel, "x") == places(two)
    low, high = four.intervals["feedbackPoor.rttMs.p50"]
    assert {(4, low), (4, high)} <= marked(panel, "_")


def test_a_point_without_answers_leaves_a_gap_in_the_line(source):
    nothing = FrameKind(count=0, rtt_ms=None, uplink_ms=None, processing_ms=None, downlink_ms=None)
    changes = [{"parameters": {"population.users": n}, "population_users": n} for n in (1, 2, 3)]
    changes[1]["feedback_rich"] = nothing
    rich, _ = figure_of("round-trips", with_points(source, changes)).axes
    at_two = [y for line in rich.lines for x, y in line.get_xydata() if x == 2]
    assert at_two and all(map(math.isnan, at_two))
    assert [text.get_text() for text in rich.texts] == ["none answered"]


def test_the_split_adds_up_to_the_round_trip(source):
    rich, _ = figure_of("components", source).axes
    mean = source.summary.points[0].feedback_rich.rtt_ms.mean
    bars = [(bar.get_x() / mean, bar.get_width() / mean) for bar in rich.patches[:3]]
    assert np.allclose(bars, [(0, 0.2), (0.2, 0.7), (0.9, 0.1)], atol=0.001)


def test_parts_that_cover_only_some_frames_are_not_stacked(source):
    frames = source.summary.points[0].feedback_rich
    fewer = frames.model_copy(update={"uplink_ms": frames.uplink_ms.model_copy(update={"count": 1})})
    assert list(split(fewer)) == ["processing", "not split"]
    assert sum(split(fewer).values()) == pytest.approx(frames.rtt_ms.mean)


def test_transitions_are_drawn_for_each_step(source):
    (panel,) = figure_of("transitions", source).axes
    assert marked(panel, "o") == {(s.step, s.transition_ms.p50) for s in source.summary.points[0].steps}


def test_other_axes_make_slots_and_series(source):
    changes = [
        {"parameters": {"population.link.loss": loss, "backend.replicas": replicas}}
        for loss in ("0%", "1%", "3%")
        for replicas in (1, 2)
    ]
    arrangement = arrange(list_entries([with_points(source, [*changes, {"name": "far", "parameters": {}}])]))
    assert (arrangement.axis, arrangement.slots) == ("loss", ["0%", "1%", "3%", "far"])
    positions = {label: [at for at, _ in members] for label, members in arrangement.series.items()}
    assert positions == {"replicas=1": [0, 1, 2], "replicas=2": [0, 1, 2], "far": [3]}


def test_shortened_paths_stay_distinct():
    paths = ["population.groups.a.link.loss", "population.groups.b.link.loss", "backend.replicas", "traceSet"]
    assert list(short_paths(paths).values()) == ["a.link.loss", "b.link.loss", "replicas", "traceSet"]


@given(st.lists(st.floats(1, 1000), min_size=1, max_size=30, unique=True), st.integers(1, 12))
def test_a_choice_of_points_keeps_the_worst_and_the_order(source, times, limit):
    entries = list_entries([with_points(source, [{"objective_rtt_ms": time} for time in times])])
    chosen = [entry.point.index for entry in most_relevant(entries, limit)]
    assert chosen == sorted(set(chosen)) and len(chosen) == min(limit, len(times))
    assert times.index(max(times)) in chosen


def test_a_long_run_is_thinned_without_losing_its_outliers(tmp_path):
    users = [play(0, tasks=1000), play(1, start=5, tasks=1000)]
    set_rtt(users[0][0], [12_345], 3.0)
    lose(users[1][0], [20_000])
    readings = [Reading(time, "default-0", "cpuSeconds", time / 2) for time in range(0, 1500, 5)]
    results = Results(tmp_path).add_run(users, readings=readings, chunk_rows=20_000, judge=False)
    series = read_series(StoredAttempt(tmp_path, results.paths))
    assert len(series.frames["poor"][0]) < 1000
    assert series.frames["poor"][1].max() == pytest.approx(3000)
    assert series.frames["lost"][0] == pytest.approx([2005], abs=0.01)
    assert np.transpose(series.users).tolist() == [[0, 1], [5, 2], [3000, 1], [3005, 0]]
    times, cores = series.resources["cpuSeconds"]["default"]
    assert np.allclose(cores[times < 1480], 0.5) and np.isnan(cores[times > 1510]).all()
