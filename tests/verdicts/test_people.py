"""Sites whose right verdict is known, played in virtual time."""

import math

import pytest

from benchmarks._verdicts import faults
from benchmarks._verdicts.site import Site
from benchmarks.verdict_trials import run_trial
from cloudletbench.results.samples import FrameOutcome
from cloudletbench_analysis.report.html import write_report

STREAM = {"model": {"stream": {}}}
SPARSE = {"sampling": {"periodic": {"interval": "2s"}}}


@pytest.fixture
def point(tmp_path):
    def judge(users, *given, population=None, **settings):
        summary, _ = Site({"users": users, **(population or {})}, given, **settings).judge(tmp_path)
        (point,) = summary.points
        assert point.valid and summary.objective_met is point.objective_met
        return point

    return judge


def broken(point):
    return [criterion.name for criterion in point.criteria if criterion.met is False]


def once(user, after, seconds):
    done = []

    def fault(request):
        if request.user == user and request.at >= after and not done:
            done.append(True)
            request.seconds = seconds

    return fault


@pytest.mark.parametrize(
    ("users", "given", "settings"),
    [
        pytest.param(8, [], {"replicas": 4}, id="healthy"),
        pytest.param(8, [], {"seconds": 0.45}, id="steady within the bound"),
        pytest.param(8, [], {"seconds": 0.6}, id="steady at the bound"),
        pytest.param(8, [], {"seconds": 0.45, "is_marked": False}, id="steady, without key frames"),
        pytest.param(8, [], {"seconds": 0.3, "population": SPARSE}, id="sparse sampling"),
        pytest.param(8, [faults.stalls(100, 1.5, first=20)], {"duration": 45}, id="a rare hiccup"),
        pytest.param(4, [once(1, 4, 3)], {"duration": 11}, id="one unlucky frame among a user's seven"),
        pytest.param(
            8, [once(1, 9.9, math.inf)], {"duration": 10, "population": STREAM}, id="a last frame lost"
        ),
    ],
)
def test_a_healthy_site_stays_green(point, users, given, settings):
    found = point(users, *given, **settings)
    assert (found.objective_met, found.experience, found.unserved_users) == (True, "flawless", 0)
    assert found.objective_rtt_ms <= 600 and found.steady


def test_a_slow_replica_misses_however_few_frames_its_users_send(point, tmp_path):
    found = point(8, faults.slow_instance(3, 3), replicas=4, working=2)
    slow = found.criteria[0]
    assert slow.bad / slow.total < 0.05 and slow.share == 0.25
    assert (found.objective_met, found.experience) == (False, "unusable")
    assert found.objective_rtt_ms >= 3000
    assert "2 of 8 users, both on instance default-3, went unserved" in found.objective_message
    assert [(i.name, i.objective_met, i.unserved_users) for i in found.instances] == [
        (f"default-{number}", number != 3, 2 * (number == 3)) for number in range(4)
    ]
    spread = found.over_users
    assert (spread.time_ms.count, spread.time_ms.p50, spread.late_percent.max) == (8, 50, 100)
    assert [(user.instance, user.unserved) for user in spread.worst[:3]][:2] == [("default-3", True)] * 2
    write_report([tmp_path], tmp_path / "report.html")
    assert f"user {spread.worst[0].user} on instance default-3" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("is_marked", [True, False])
@pytest.mark.parametrize("seconds", [math.inf, 9], ids=["never", "just in time"])
def test_two_starved_users_of_forty_miss_the_objective(point, seconds, is_marked):
    found = point(40, faults.starved([20, 21], seconds=seconds), duration=15, is_marked=is_marked)
    assert (found.objective_met, found.unserved_users, found.experience) == (False, 2, "unusable")
    assert {user.user for user in found.over_users.worst[:2]} == {20, 21}
    assert not found.backend_failures


@pytest.mark.parametrize(("allowed", "met"), [("2.5%", True), ("2%", False)])
def test_max_unserved_bounds_their_share(point, allowed, met):
    objective = {"flawless": "600ms", "maxUnserved": allowed}
    found = point(40, faults.starved([7], seconds=2), duration=12, experiment={"objective": objective})
    assert (found.objective_met, found.experience) == (met, "flawless" if met else "unusable")
    assert "1 of 40 users went unserved" in found.objective_message


def test_users_too_few_to_tell_alone_are_found_by_their_instance(point):
    found = point(80, faults.slow_instance(2, 0.65, chance=0.2), replicas=8, duration=40, working=20)
    assert broken(found) == ["unserved"]
    assert "all on instance default-2" in found.objective_message


@pytest.mark.parametrize("model", [STREAM, {}], ids=["streams", "tasks"])
def test_a_group_that_misses_makes_the_point_miss(point, model):
    groups = [{"name": "near", "weight": 24}, {"name": "far", "weight": 1, "link": {"delay": "400ms"}}]
    lenient = {"objective": {"flawless": "600ms", "maxUnserved": "100%"}}
    found = point(25, population={**model, "groups": groups}, duration=12, experiment=lenient)
    assert (found.objective_met, broken(found)) == (False, [])
    assert [group.objective_met for group in found.groups] == [True, False]
    assert found.objective_message.startswith("in group far, ")
    assert found.objective_rtt_ms > 800 and found.experience == "unusable"


def test_a_group_with_few_samples_and_one_unlucky_frame_blocks_nothing(point):
    groups = [{"name": "many", "weight": 7}, {"name": "one", "weight": 1}]
    found = point(8, once(7, 4, 2), population={"groups": groups}, duration=11)
    assert (found.objective_met, [group.objective_met for group in found.groups]) == (True, [True, None])


@pytest.mark.parametrize("is_marked", [True, False])
def test_a_stall_counts_though_it_lands_on_frames_without_feedback(point, is_marked):
    found = point(10, faults.stalls(10, 3, first=7), working=20, duration=40, is_marked=is_marked)
    assert found.feedback_rich.rtt_ms.p95 == 50
    assert "waited" in broken(found) and "slow" not in broken(found)
    assert found.objective_rtt_ms > 1000 and found.experience == "unusable"
    if is_marked:
        assert found.objective_rtt_ms == pytest.approx(found.time_to_feedback_ms.p95, rel=0.1)


def test_one_long_stall_is_no_better_than_several_short_ones(point):
    assert broken(point(8, faults.stalls(100, 9, first=15), duration=36, working=8)) == ["stalled"]


def test_the_wait_for_an_error_counts(point):
    found = point(8, faults.shedding(0.008, seconds=5), duration=60)
    assert "waited" in broken(found) and "lost" not in broken(found)


def test_errors_count_against_each_user_alike(point):
    found = point(8, faults.shedding(0.5), population=STREAM, duration=8)
    assert broken(found) == ["lost", "missed", "unserved"]


@pytest.mark.parametrize("working", [2, 10])
def test_yes_to_every_frame_makes_wrong_steps(point, working):
    found = point(4, faults.false_praise(1), working=working, duration=8)
    assert "wrong" in broken(found)
    assert found.step_counts.wrong >= found.step_counts.tried > 100


@pytest.mark.parametrize(
    ("frames_early", "tolerance", "met"),
    [(5, None, True), (6, None, False), (6, "1s", True), (1, "0s", False)],
)
def test_a_key_frame_may_be_marked_a_little_late(point, frames_early, tolerance, met):
    def sees_it_early(request):
        request.is_praised = request.frames_left <= frames_early

    objective = {"flawless": "600ms"} | ({"keyFrameTolerance": tolerance} if tolerance else {})
    found = point(4, sees_it_early, working=20, duration=15, experiment={"objective": objective})
    assert (found.objective_met, bool(found.step_counts.wrong)) == (met, not met)


@pytest.mark.parametrize(("seconds", "failures"), [(12, []), (math.inf, ["StoppedAnswering"])])
def test_an_overloaded_backend_has_not_stopped_answering(point, seconds, failures):
    found = point(6, faults.starved(range(6), after=5, seconds=seconds))
    assert (found.objective_met, [failure.reason for failure in found.backend_failures]) == (False, failures)


@pytest.mark.parametrize("longest", [10, 18])
def test_a_queue_that_outgrows_the_time_out_is_no_hang_though_late_replies_go_unheard(point, longest):
    def queue(request):
        request.seconds = request.at if request.at < longest else math.inf

    found = point(2, queue, population=STREAM, duration=60)
    assert (found.objective_met, found.backend_failures) == (False, [])


def test_a_backend_that_refuses_frames_has_not_stopped_answering(point):
    def refuses_or_drops(request):
        if request.at > 5:
            request.outcome, request.seconds = FrameOutcome.ERROR, math.inf if request.user else 0.01

    assert point(3, refuses_or_drops, duration=20).backend_failures == []


def test_no_drawn_site_gets_the_wrong_verdict():
    trials = [run_trial(seed) for seed in range(12)]
    assert [trial for trial in trials if trial.is_wrong] == []
    assert {(trial.truth, trial.met) for trial in trials} >= {("good", True), ("bad", False)}
