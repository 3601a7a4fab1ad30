"""Accuracy in the summary and the verdict, from samples whose right figures are known."""

import random

import numpy as np
import pytest

from cloudletbench.accuracy.scores import boxes_text
from cloudletbench.plan.counts import Counts
from cloudletbench.plan.evidence import threshold, weigh
from cloudletbench.resources.objective import Objective
from cloudletbench.results.runs import Tally
from cloudletbench.results.samples import CAPTURES, FrameOutcome
from tests.analysis.folders import Results, lose, play, set_rtt

OWN = {"command": ["x"], "protocol": {"http": {}}}
LABELS = {"label": {"field": "name"}, "against": "labels"}


def results(folder, users=2, accuracy=LABELS, backend=(), population=(), **experiment):
    population = {"users": users, "arrival": {"window": "0s"}, "model": {"stream": {}}, **dict(population)}
    return Results(
        folder, population=population, backend=OWN | dict(backend), accuracy=accuracy, **experiment
    )


def wrong_in(*frames):
    return lambda row: ("dog" if row["traceFrame"] in frames else "cat", "cat")


def test_late_lost_and_skipped_frames_score_nothing_in_timely(tmp_path):
    frames, tasks = play(0)
    set_rtt(frames, frames["traceFrame"] == 2, 0.7)
    lose(frames, frames["traceFrame"] == 3)
    lose(frames, frames["traceFrame"] == 4, FrameOutcome.SKIPPED)
    summary = results(tmp_path, 1).add_run([(frames, tasks)], texts=wrong_in(1)).summary()
    figures = summary.points[0].accuracy
    assert (figures.scored, figures.mean, figures.timely) == (240, 7 / 8, 0.6)
    assert figures.streaming is None and "boxes" in summary.points[0].unavailable["accuracy.streaming"]
    assert "Timely accuracy is 60.0%" in summary.answer


def test_a_frame_without_a_label_counts_neither_answered_nor_lost(tmp_path):
    frames, tasks = play(0)
    lose(frames, frames["traceFrame"] > 5)
    labelled = results(tmp_path, 1).add_run(
        [(frames, tasks)], texts=lambda row: ("cat", "cat" if row["traceFrame"] in (1, 2, 3, 6) else None)
    )
    figures = labelled.point().accuracy
    assert (figures.scored, figures.mean, figures.timely) == (90, 1, 0.75)


def test_without_accuracy_it_is_null_with_a_reason_and_no_criterion(tmp_path):
    point = Results(tmp_path).add_run().point()
    assert point.accuracy is None and "spec.accuracy" in point.unavailable["accuracy"]
    assert "accuracy" not in {criterion.name for criterion in point.criteria}


@pytest.mark.parametrize(
    ("least", "met", "words"), [("80%", True, "not below 80%"), ("81%", False, "below 81%")]
)
def test_min_accuracy_bounds_timely(tmp_path, least, met, words):
    summary = results(tmp_path, objective={"minAccuracy": least}).add_run(texts=wrong_in(1, 2)).summary()
    assert summary.objective_met is met
    assert f"timely accuracy is 80.0%, {words}" in summary.points[0].objective_message
    assert summary.exit_status == (0 if met else 3)


def test_a_bound_on_frames_that_were_never_scored_is_not_met(tmp_path):
    point = results(tmp_path, objective={"minAccuracy": "50%"}).add_run(texts=lambda _: ("a", None)).point()
    assert point.objective_met is None and "no frame was scored" in point.objective_message


def test_one_instance_that_answers_wrongly_leaves_its_users_unserved(tmp_path):
    site = results(tmp_path, 10, backend={"replicas": 10}, objective={"minAccuracy": "85%"})
    point = site.add_run(texts=lambda row: ("dog" if row["user"] == 3 else "cat", "cat")).point()
    assert (point.accuracy.timely, point.objective_met, point.unserved_users) == (0.9, False, 1)
    assert [instance.accuracy.mean for instance in point.instances] == [float(n != 3) for n in range(10)]
    assert "default-3" in point.objective_message


def test_groups_and_pools_have_their_own_figures_and_intervals(tmp_path):
    groups = [{"name": name, "pool": name} for name in ("near", "far")]
    pools = {"pools": [{"name": "near"}, {"name": "far"}]}
    site = results(tmp_path, backend=pools, population={"groups": groups}, repetitions=3)
    for wrong in ((1, 2, 3), (1, 2, 3, 4), (1, 2, 3, 4, 5)):
        site.add_run(texts=lambda row, wrong=wrong: wrong_in(*wrong[: 1 + 4 * row["user"]])(row))
    point = site.point()
    for parts in (point.groups, point.pools, point.instances):
        assert [part.accuracy.timely for part in parts] == [0.9, 0.6]
        # Student's, of 0.7, 0.6 and 0.5.
        assert parts[1].intervals["accuracy.timely"] == pytest.approx((0.6 - 0.2484, 0.6 + 0.2484), abs=1e-4)


def test_wrong_answers_are_not_put_down_to_a_late_emulator(tmp_path):
    def point(name, texts):
        frames, tasks = play(0)
        late = frames["traceFrame"] < 4
        frames["sent"][late] += 0.08
        set_rtt(frames, late, 0.55)
        site = results(tmp_path / name, 1, objective={"minAccuracy": "90%"})
        return site.add_run([(frames, tasks)], texts=texts).point()

    assert point("right", wrong_in()).objective_met is None
    assert point("wrong", wrong_in(8, 9)).objective_met is False


def test_against_a_reference_it_is_agreement_and_says_how_far_that_holds(tmp_path):
    site = results(tmp_path, accuracy={"label": {"field": "name"}}, objective={"minAccuracy": "95%"})
    site.add_reference(["cat", "cat", None], [("cat", "cat")] * 3 + [("cat", "dog")])
    summary = site.add_run(texts=wrong_in(1)).summary()
    assert [reference.self_agreement for reference in summary.scoring.references] == [0.75]
    assert "timely agreement is 90.0%" in summary.answer and "accuracy" not in summary.answer
    assert "agrees with itself only 75.0%" in summary.answer and "1 of 3 frames" in summary.answer
    assert (len(summary.points), summary.points[0].accuracy.against) == (1, "reference")


def test_labels_that_are_spelt_otherwise_show_in_the_answer(tmp_path):
    answer = results(tmp_path).add_run(texts=lambda _: ("n02123045", "tabby")).summary().answer
    assert "'n02123045'" in answer and "'tabby'" in answer


def test_reported_percentages_cannot_meet_a_bound(tmp_path):
    frames, tasks = play(0)
    frames["score"] = np.where(frames["traceFrame"] == 1, 1, 40)
    site = results(tmp_path, 1, {"reported": {"field": "s"}}, objective={"minAccuracy": "90%"})
    point = site.add_run([(frames, tasks)]).point()
    assert point.accuracy.timely is None and point.objective_met is None
    assert [problem.reason for problem in point.problems] == ["ScoresOutOfRange"]


def moving_box(row):
    """Its IoU is 0.67 with the box of the frame before, 0.43 with the one before that, and 0 at the start."""
    left = 0.02 * ((row["step"] - 1) * 10 + row["traceFrame"] - 1)
    return boxes_text([(float(left), 0, float(left) + 0.1, 1, None)])


def streaming(folder, frames, tasks, captures=(), **options):
    site = results(folder, 1, {"boxes": {}, "against": "labels"})
    report = {"capture_rows": len(captures)}
    site.add_run([(frames, tasks)], texts=lambda row: (moving_box(row),) * 2, report=report, **options)
    if len(captures):
        truths = {"truth": np.array([*map(moving_box, captures)], object)}
        site.files.put(site.paths.captures(0, 0), CAPTURES.to_parquet(captures, texts=truths))
    return site


@pytest.mark.parametrize(("rtt", "expected"), [(0.04, 29 / 30), (0.14, 0)])
def test_streaming_accuracy_scores_each_frame_against_the_newest_answer(tmp_path, rtt, expected):
    figures = streaming(tmp_path, *play(0, rtt=rtt), chunk_rows=7).point().accuracy
    assert (figures.mean, figures.timely, figures.streaming) == (1, 1, pytest.approx(expected))


def test_an_answer_that_was_overtaken_is_never_shown(tmp_path):
    frames, tasks = play(0)
    set_rtt(frames, frames["traceFrame"] == 3, 0.35)
    assert streaming(tmp_path, frames, tasks).point().accuracy.streaming == pytest.approx(26 / 30)


def test_streaming_accuracy_covers_the_frames_that_were_not_sent(tmp_path):
    frames, tasks = play(0)
    is_sent = frames["traceFrame"] % 5 == 1
    captures = CAPTURES.blank(np.count_nonzero(~is_sent))
    for name in captures.dtype.names:
        captures[name] = frames[name][~is_sent]
    site = streaming(tmp_path, frames[is_sent], tasks, captures)
    assert (site.point().valid, site.point().accuracy.streaming) == (True, pytest.approx(1 / 5))
    (site.folder / site.paths.captures(0, 0)).unlink()
    assert [problem.reason for problem in site.point().problems] == ["SamplesMissing"]


def runs_until_supported(accuracy, least, claim, draw):
    """Of 20 at most. A fifth of the runs answer 5% of their frames late, which the others make up for."""
    objective, runs = Objective.parse({"minAccuracy": least}), []
    while len(runs) < 20:
        share = 1 - accuracy + (0.04 if draw.random() < 0.2 else -0.01)
        runs.append(
            Counts({"accuracy": Tally(bad=sum(draw.random() < share for _ in range(900)), total=900)})
        )
        if getattr(weigh(runs, objective, scouted=False), claim) >= threshold(0.95):
            return len(runs)
    return None


@pytest.mark.parametrize(
    ("accuracy", "least", "claim"), [(0.95, "90%", "met"), (0.7, "60%", "met"), (0.5, "60%", "missed")]
)
def test_a_few_runs_support_a_clear_margin(accuracy, least, claim):
    draw = random.Random(1)
    assert np.median([runs_until_supported(accuracy, least, claim, draw) or 99 for _ in range(15)]) <= 5


@pytest.mark.parametrize("claim", ["met", "missed"])
def test_accuracy_at_its_very_bound_is_rarely_supported_either_way(claim):
    draw = random.Random(2)
    assert sum(runs_until_supported(0.8, "80%", claim, draw) is not None for _ in range(60)) <= 3


@pytest.mark.parametrize("claim", ["met", "missed"])
def test_runs_that_see_easy_and_hard_parts_of_a_trace_rarely_support_a_wrong_claim(claim):
    draw, objective, wrong = random.Random(3), Objective.parse({"minAccuracy": "80%"}), 0
    for _ in range(200):
        runs = [
            Counts({"accuracy": Tally(bad=max(0, round(draw.gauss(180, 60))), total=900)}) for _ in range(8)
        ]
        evidence = (getattr(weigh(runs[:n], objective, scouted=True), claim) for n in range(1, 9))
        wrong += max(evidence) >= threshold(0.95)
    assert wrong <= 10, wrong
