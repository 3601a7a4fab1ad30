import numpy as np
import pytest

from cloudletbench.resources.trace_info import DomainsInfo
from cloudletbench.results.samples import FrameOutcome
from cloudletbench_analysis.comparison.compare import compare_folders
from tests.analysis.folders import TRACE, Results, lose, play, set_rtt

NAMES = ["day", "<b>dusk</b>", "night"]
DOMAINS = DomainsInfo(
    task="classification", shift="closeSet", classes=4, width=8, height=8, sources=["day"], arrivals=NAMES
)


def results_in(folder, **experiment):
    population = {"users": 1, "arrival": {"window": "0s"}, "model": {"stream": {"deadline": "100ms"}}}
    trace = TRACE.model_copy(update={"domains": DOMAINS})
    return Results(folder, population=population, trace=trace, **experiment)


def user_who_gets(scores):
    frames, tasks = play(0, tasks=1)
    frames["score"], frames["feedback"] = scores, 0
    return frames, tasks


def test_timely_accuracy_counts_late_lost_and_skipped_frames_as_wrong(tmp_path):
    frames, tasks = user_who_gets([1] * 10 + [1, 0] * 5 + [1] * 10)
    set_rtt(frames, slice(20, 23), 0.2)
    lose(frames, slice(23, 25))
    lose(frames, slice(25, 26), FrameOutcome.SKIPPED)
    # Its round trip keeps the deadline, but it had waited for a token.
    frames["planned"][26] = frames["sent"][26] = frames["captured"][26] + 0.08
    set_rtt(frames, slice(26, 27), 0.04)

    summary = results_in(tmp_path).add_run([(frames, tasks)]).finish()

    served = summary.points[0].served
    assert (served.planned, served.scored) == (30, 27)
    assert (served.accuracy, served.timely_accuracy) == pytest.approx((22 / 27, 18 / 30), abs=1e-4)
    figures = [(d.name, d.accuracy, d.timely_accuracy) for d in served.domains]
    assert figures == list(zip(NAMES, [1, 0.5, 1], [1, 0.5, 0.3], strict=True))
    assert served.timely_accuracy <= summary.points[0].stream.on_time / 30
    assert [(m.start, m.domain, m.timely_accuracy) for m in served.timeline] == [
        (0, 0, 1), (0.5, 0, 1), (1, 1, 0.6), (1.5, 1, 0.4), (2, 2, 0), (2.5, 2, 0.6),
    ]  # fmt: skip
    assert summary.answer.endswith("Timely accuracy is 60.0%.")
    assert served.intervals == {}
    report = (tmp_path / "report.html").read_text()
    assert 'id="figure-served"' in report and "&lt;b&gt;dusk" in report and "<b>dusk" not in report


def test_runs_are_pooled_and_give_the_intervals(tmp_path):
    results = results_in(tmp_path, repetitions=3)
    for right in (15, 18, 21):
        results.add_run([user_who_gets(np.arange(30) < right)])
    served = results.point().served
    assert (served.planned, served.accuracy) == (90, 0.6)
    # Student's t for two degrees of freedom, and a deviation of 0.1.
    assert served.intervals["accuracy"] == pytest.approx((0.6 - 0.2484, 0.6 + 0.2484), abs=1e-3)


def test_a_backend_that_gives_no_scores_has_no_accuracy_rather_than_zero(tmp_path):
    frames, tasks = user_who_gets(np.nan)
    lose(frames, slice(0, 3))
    served = results_in(tmp_path).add_run([(frames, tasks)]).point().served
    assert served.accuracy is served.timely_accuracy is None
    assert served.unavailable["timelyAccuracy"].startswith("no reply had a score")
    assert served.latency_ms.count == 27


def test_scores_in_percent_give_no_accuracy(tmp_path):
    served = results_in(tmp_path).add_run([user_who_gets([0] * 10 + [87] * 20)]).point().served
    assert {(part.accuracy, part.timely_accuracy) for part in (served, *served.domains)} == {(None, None)}
    assert "between 0 and 1" in served.unavailable["accuracy"]


@pytest.mark.parametrize(
    ("factor", "frames_off", "processing"), [(1000, 20, None), (-1, 30, None), (1000, 1, 28)]
)
def test_timestamps_that_cannot_be_seconds_split_no_round_trip(tmp_path, factor, frames_off, processing):
    frames, tasks = user_who_gets(1)
    for column in ("backendReceived", "backendSent"):
        frames[column][:frames_off] *= factor
    point = results_in(tmp_path).add_run([(frames, tasks)]).point()
    times = point.feedback_poor.processing_ms
    assert (times and round(times.mean)) == processing
    assert processing or "fit the round trip as seconds" in point.unavailable["feedbackPoor.processingMs"]


def test_a_trace_that_is_not_of_domains_has_no_served_figures(tmp_path):
    assert Results(tmp_path).add_run().point().served is None


@pytest.mark.parametrize("runs", [1, 3])
@pytest.mark.parametrize(
    ("after", "worse"), [(0.05, ["served.accuracy", "served.timelyAccuracy"]), (0.9, [])]
)
def test_compare_gates_accuracy(tmp_path, runs, after, worse):
    for name, score in (("old", 0.95), ("new", after)):
        results = results_in(tmp_path / name, repetitions=runs)
        for _ in range(runs):
            results.add_run([user_who_gets(score)])
        results.summary()
    comparison = compare_folders(tmp_path / "old", tmp_path / "new", tolerance=0.1, mixed_shaping=False)
    assert [d.figure for d in comparison.points[0].differences if d.verdict == "worse"] == worse
    assert comparison.exit_status == (3 if worse else 0)
