import numpy as np
import pytest

from cloudletbench.results.samples import FrameOutcome, TaskOutcome
from tests.served.test_figures import DOMAINS
from tests.users.stage import FPS, TRACE, Site, play, study


def streaming(deadline=None, **more):
    return {"model": {"stream": {"deadline": deadline} if deadline else {}}, **more}


@pytest.mark.parametrize("delay", [0.01, 0.45, 3])
def test_the_backend_cannot_slow_the_load(delay):
    played = play(streaming(), Site(delay))
    assert len(played.frames) == 90 and set(played.frames["outcome"]) == {FrameOutcome.ANSWERED}
    assert np.diff(played.frames["sent"]) == pytest.approx(1 / FPS)
    assert played.tasks[["stepsCompleted", "outcome"]].tolist() == [(3, TaskOutcome.FINISHED)]


def test_with_a_duration_the_trace_loops_on_one_connection():
    site = Site()
    played = play(streaming(), site, duration="20s")
    assert played.frames["step"].tolist() == [n // 30 % 3 + 1 for n in range(200)]
    assert len(site.dials) == 1
    assert played.tasks[["ended", "outcome"]].tolist() == [(20, TaskOutcome.FINISHED)]


@pytest.mark.parametrize("arrangement", [{"transition": "mixed"}, {"transition": "gradual", "overlap": 1.0}])
def test_interleaved_domains_are_done_when_their_periods_are(monkeypatch, arrangement):
    info = TRACE.info().model_copy(update={"domains": DOMAINS.model_copy(update=arrangement)})
    monkeypatch.setattr(type(TRACE), "info", lambda _: info)
    played = play(streaming(), duration="5s")
    assert np.any(np.diff(played.frames["step"].astype(int)) < 0)
    assert played.tasks["stepsCompleted"].tolist() == [1]


def test_periodic_sampling_plans_fewer_frames():
    played = play(streaming(sampling={"periodic": {"interval": "300ms"}}), Site(1))
    assert np.diff(played.frames["sent"]) == pytest.approx([0.3] * 29)


def test_frames_of_an_outage_are_missed_and_not_left_out():
    played = play(streaming(), Site(outage=(5, 8.5)), duration="20s")
    assert np.diff(played.frames["captured"]) == pytest.approx([1 / FPS] * 199)
    assert np.sum(played.frames["outcome"] == FrameOutcome.SKIPPED) == 40


def test_a_skipped_frame_is_a_miss_although_every_answer_is_quick(tmp_path):
    point = study(tmp_path, streaming("500ms"), Site(0.2, tokens=1), duration="31s").point()
    assert point.feedback_poor.rtt_ms.max == 200 and point.frames.lost == 0
    assert point.stream.late == 0 and point.stream.skipped == pytest.approx(point.stream.planned / 2, abs=2)
    assert (point.stream.planned_fps, point.stream.delivered_fps) == (10, pytest.approx(5, abs=0.05))
    assert (point.objective_met, point.experience, point.objective_rtt_ms) == (False, "unusable", None)
    assert "planned frames missed their deadline" in point.objective_message


def test_the_wait_for_a_token_counts_against_the_deadline(tmp_path):
    point = study(tmp_path, streaming("110ms"), Site(0.103, tokens=1), duration="20s").point()
    assert point.feedback_poor.rtt_ms.max == 103 and point.stream.latency_ms.p95 > 190
    assert point.stream.late > 0.8 * point.stream.planned


@pytest.mark.parametrize(
    ("deadline", "objective", "deadline_ms", "met"),
    [
        ("200ms", {}, 200, True),
        ("199ms", {}, 199, False),
        ("1s", {}, 1000, True),
        (None, {"profile": "ping-pong"}, 150, False),
        ("1s", {"flawless": "100ms"}, 100, False),
    ],
)
def test_the_deadline_and_a_stated_bound_both_hold(tmp_path, deadline, objective, deadline_ms, met):
    summary = study(tmp_path, streaming(deadline), Site(0.2), objective=objective).summary()
    (point,) = summary.points
    assert (point.stream.deadline_ms, point.objective_met, summary.exit_status) == (
        deadline_ms,
        met,
        0 if met else 3,
    )
    assert (point.stream.answered_fps, point.stream.delivered_fps) == (10, 10 * met)
    assert [criterion.name for criterion in point.criteria] == ["lost", "gaveUp", "missed"] + ["unserved"] * (
        not met
    )


@pytest.mark.parametrize("slow_user", [0, 1])
def test_neither_kind_of_user_hides_the_others_misses(tmp_path, slow_user):
    groups = [{"name": "builders"}, {"name": "players", **streaming("300ms")}]
    site = Site(lambda user, now: 0.7 if user == slow_user and now < 15 else 0.05)
    point = study(tmp_path, {"groups": groups}, site, duration="100s").point()
    broken = [criterion.name for criterion in point.criteria if not criterion.met]
    assert broken == [["slow", "waited"], ["missed", "unserved"]][slow_user]
    assert [group.objective_met for group in point.groups] == [slow_user != 0, slow_user != 1]
    assert (point.objective_met, point.experience) == (False, "impaired")
    assert point.tasks.seconds.max < 10 and point.groups[0].stream is None


def test_a_search_finds_how_many_streams_keep_their_deadline(tmp_path):
    results = study(
        tmp_path,
        streaming("100ms"),
        lambda users: Site(0.04 * users),
        capacity={"maxUsers": 4},
        duration="10s",
    )
    capacity = results.summary().capacity
    assert (capacity.users, capacity.fails_at, capacity.supported) == (2, 3, True)
