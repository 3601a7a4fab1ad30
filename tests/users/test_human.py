import numpy as np
import pytest

from cloudletbench.errors import InputError
from cloudletbench.plan.estimate import estimate
from cloudletbench.plan.policy import run_deadline
from cloudletbench.plan.windows import stop_time
from cloudletbench.results.samples import ClipKind, Feedback, TaskOutcome
from cloudletbench.traces.trace import Branch, Trace
from cloudletbench.users.lengths import session_limit
from cloudletbench.users.timing import shipped_timing
from tests.plan.setups import make_setup
from tests.users.stage import (
    TRACE,
    Site,
    constant_timing,
    first_run,
    make_step,
    make_trace,
    play,
    play_run,
    study,
)

IDEAL = {"sampling": {"ideal": {}}}
BRANCHING = make_trace(branches=[Branch(1, 2, [make_step(8), make_step(9)])])


def human(seconds=None, **settings):
    return {"model": {"human": {**({"timing": constant_timing(seconds)} if seconds else {}), **settings}}}


def test_frames_follow_the_steps_progress():
    played = play(human(4))
    first = played.frames[played.frames["step"] == 1]
    assert first["traceFrame"].tolist() == [min(21, int(time * 5) + 1) for time in first["captured"]]
    assert played.work == pytest.approx([4] * 3)
    assert played.tasks["outcome"].tolist() == [TaskOutcome.FINISHED]


@pytest.mark.parametrize(("delay", "level", "neuroticism"), [(0.05, 0, 0.2), (4.5, -1, 0.2), (4.5, -1, 0.5)])
def test_step_times_are_drawn_from_the_level_of_the_delay(delay, level, neuroticism):
    played = play({"users": 40, **human(neuroticism=neuroticism), **IDEAL}, Site(delay), make_trace(31))
    times = shipped_timing().levels[level]
    time, work = times.high if neuroticism >= 0.5 else times.low, played.work[played.steps["step"] > 1]
    assert work.mean() == pytest.approx(time.mean, rel=0.04)
    assert work.std() == pytest.approx(np.hypot(time.sigma, time.tau), rel=0.1)


def test_a_delay_lingers_and_fades():
    quick, slow = (constant_timing(seconds)["levels"][0] for seconds in (1, 2))
    site = Site(lambda _, now: 4 if 1.5 < now < 3 else 0.01)
    played = play(human(timing={"levels": [{"upTo": "400ms", **quick}, slow]}) | IDEAL, site, make_trace(7))
    assert played.work == pytest.approx([1, 1, 2, 2, 2, 1, 1])


def test_without_feedback_the_user_shows_the_work_and_then_gives_up():
    played = play(human(1, patience="2s", maxReplays=1), Site(lambda *_: None))
    assert set(played.frames["traceFrame"][played.frames["captured"] > 1]) == set(range(21, 31))
    assert played.steps[["replays", "feedback"]].tolist() == [(1, Feedback.NONE)]
    assert played.tasks["outcome"].tolist() == [TaskOutcome.GAVE_UP]


def test_a_mistake_is_built_told_and_corrected():
    played = play(human(1, mistakes={"probability": "100%"}))
    assert played.steps[["step", "kind", "feedback"]].tolist() == [
        (step, *rest)
        for step in (1, 2, 3)
        for rest in ((ClipKind.MISTAKE, Feedback.NEGATIVE), (ClipKind.CORRECTION, Feedback.POSITIVE))
    ]
    assert played.steps["clip"].tolist() == sorted(set(played.frames["clip"])) == [4, 5, 6, 7, 8, 9]
    assert played.steps["started"][1:].tolist() == played.steps["ended"][:-1].tolist()


def test_mistakes_come_as_often_as_asked_and_move_no_other_draw():
    careful, careless = (
        play({"users": 30, **human(mistakes={"probability": chance}), **IDEAL}, trace=make_trace(20))
        for chance in ("0%", "25%")
    )
    assert np.mean(careless.steps["kind"] == ClipKind.MISTAKE) == pytest.approx(0.2, abs=0.03)
    assert careless.work[careless.steps["kind"] != ClipKind.CORRECTION] == pytest.approx(careful.work)


@pytest.mark.parametrize(
    ("settings", "trace", "message"),
    [
        ({"mistakes": {"probability": "1%"}}, Trace(TRACE.steps), "no error branches"),
        ({"fatigue": {"after": "1m", "mistakes": "1%"}}, Trace(TRACE.steps), "no error branches"),
        ({}, Trace([[b"right 1"]]), "finished in its first frame"),
    ],
)
def test_a_trace_that_cannot_show_it_is_refused(settings, trace, message):
    with pytest.raises(InputError, match=message):
        play(human(**settings), trace=trace)


def test_fatigue_grows_from_task_to_task_until_it_is_full():
    played = play(human(2, fatigue={"after": "20s", "slowdown": "50%"}) | IDEAL, duration="40s")
    done = played.steps["feedback"] == Feedback.POSITIVE
    assert played.work[done] == pytest.approx(2 + np.minimum(1, played.steps["started"][done] / 20))


@pytest.mark.parametrize(("pattern", "steps"), [("SSS", 3), ("SSqSSqSS", 8), ("qSSqSSS", 7), ("qqqqqSSS", 8)])
def test_only_sustained_bad_latency_is_abandoned(pattern, steps):
    delays = iter(pattern)
    site = Site(lambda *_: 2 if next(delays) == "S" else 0.1)
    played = play(human(1, abandon={"above": "1s", "times": 3}) | IDEAL, site, make_trace(8))
    outcome = TaskOutcome.FINISHED if steps == 8 else TaskOutcome.ABANDONED
    assert played.tasks[["stepsCompleted", "outcome"]].tolist() == [(steps, outcome)]


def test_the_summary_has_what_the_users_went_through(tmp_path):
    people = human(1, mistakes={"probability": "100%"}, patience="300ms") | IDEAL
    point = study(tmp_path, {"users": 1, **people}, Site(0.35)).point()
    assert (point.tasks.mistakes, point.tasks.rewinds, point.groups[0].tasks.mistakes) == (3, 6, 3)
    assert 350 <= point.time_to_feedback_ms.min <= point.time_to_feedback_ms.max <= 450
    assert (point.time_to_feedback_ms.count, point.steps[0].time_to_feedback_ms.count) == (6, 2)
    assert point.work_seconds.mean == 1 and point.tasks.frames_sent.mean == 6
    assert point.tasks.seconds.mean == pytest.approx(6 + 6 * point.time_to_feedback_ms.mean / 1000, abs=0.002)


def test_abandoning_counts_as_giving_up_and_the_seat_is_taken_again(tmp_path):
    people = human(1, abandon={"above": "200ms", "times": 2})
    point = study(tmp_path, people, Site(0.3), duration="10s").point()
    assert (point.users.gave_up, point.users.abandoned, point.objective_met) == (2, 2, False)
    assert point.tasks.abandoned == point.tasks.gave_up == point.tasks.started - point.tasks.stopped > 2
    assert [step.users.abandoned for step in point.steps] == [0, 0, 2]


def test_without_key_frames_time_to_feedback_is_not_guessed(tmp_path):
    point = study(tmp_path, {}, trace=make_trace(marked=False)).point()
    assert point.tasks.finished == 2 and point.time_to_feedback_ms is None
    assert "key frame" in point.unavailable["timeToFeedbackMs"]


def test_users_take_both_ways_of_a_fork_and_finish_either(tmp_path):
    point = study(tmp_path, {"users": 12}, trace=BRANCHING).point()
    assert point.users.finished == 12 and 0 < point.steps[3].users.started < 12
    assert [step.users.stopped for step in point.steps] == [0] * 4


@pytest.mark.parametrize(
    "arrival", [{"window": "3s"}, {"ramp": "3s"}, {"poisson": {"interval": "2s", "session": "4s"}}]
)
def test_the_same_seed_gives_the_same_decisions_however_users_are_split(arrival):
    groups = [
        {"name": "stoic"},
        {"name": "stream", "model": {"stream": {}}},
        {"name": "custom", "model": {"custom": {"import": "tests.users.models:Dawdler"}}},
        {"name": "human", "weight": 2, **human(mistakes={"probability": "40%"}, stepTimeScale=0.3)},
    ]
    run = first_run({"users": 10, "groups": groups, "arrival": arrival})
    together, *split = (play_run(run, Site(), BRANCHING, users_per_shard=size) for size in (10, 3, 1))
    for played in split:
        assert [table.tobytes() for table in played] == [table.tobytes() for table in together]
    reseeded = play_run(run.model_copy(update={"seed": run.seed + 1}), Site(), BRANCHING)
    assert reseeded.steps["clip"].tolist() != together.steps["clip"].tolist()


@pytest.mark.parametrize("delay", [0.01, 4.9, 9.9, None])
@pytest.mark.parametrize(
    "model",
    [
        {"stoic": {}},
        {"stream": {}},
        {"human": {"mistakes": {"probability": "100%"}, "timing": constant_timing(9)}},
        {"custom": {"import": "tests.users.models:Sleeper", "stepTimeout": "20s"}},
    ],
    ids=lambda model: next(iter(model)),
)
def test_every_model_ends_within_the_runs_deadline(model, delay):
    run = first_run({"model": model})
    played = play_run(run, Site(lambda *_: delay), BRANCHING)
    limit = session_limit(run.point.population, run.point.groups, BRANCHING.info())
    assert played.tasks["ended"].max() <= limit < run_deadline(run, {run.point.trace_set: BRANCHING.info()})


def test_a_search_and_an_estimate_go_by_the_humans_task_and_not_the_traces():
    run = first_run(human(10), capacity={"maxUsers": 8, "minUsers": 8}).model_copy(update={"length": "full"})
    starts = np.sort(play_run(run, Site()).tasks["started"])[:8]
    assert (starts // (30.3 / 8)).tolist() == list(range(8))
    assert stop_time(run, TRACE.info()) == pytest.approx(60.6)
    stoic, slow = (estimate(make_setup(population=p), {"turtle": TRACE.info()}) for p in ({}, human(10)))
    assert slow.seconds[0] - stoic.seconds[0] == pytest.approx(30.3 - 9)
