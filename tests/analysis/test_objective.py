import numpy as np
import pytest

from cloudletbench.results.attempt import BackendFailure
from cloudletbench.results.runs import Conclusion
from cloudletbench.results.samples import FrameOutcome, TaskOutcome
from tests.analysis.folders import Results, lose, play, set_rtt

STATED = {"profile": "assembly"}


def one_user(folder, *, rich, slow, rtt=0.7, objective=STATED):
    frames, tasks = play(0, tasks=rich, steps=1)
    set_rtt(frames, slice(9, 10 * slow, 10), rtt)
    return Results(folder, population={"users": 1}, objective=objective).add_run([(frames, tasks)]).summary()


@pytest.mark.parametrize(
    ("rich", "slow", "met", "status"),
    [
        (19, 0, None, 0),
        (19, 1, None, 0),
        (7, 2, False, 3),  # Thirteen more quick frames would not save it.
        (20, 1, True, 0),
        (20, 2, False, 3),
        (60, 3, True, 0),
        (60, 4, False, 3),
    ],
)
def test_the_percentile_decides_once_it_has_enough_samples(tmp_path, rich, slow, met, status):
    summary = one_user(tmp_path, rich=rich, slow=slow)
    (point,) = summary.points
    assert (point.valid, point.objective_met, summary.objective_met, summary.exit_status) == (
        True,
        met,
        met,
        status,
    )
    assert ("feedbackRich.rttMs.p95" in point.too_few_samples) == (rich < 20)
    assert point.intervals["feedbackRich.rttMs.p95"][1] is None
    assert not point.objective_supported
    if met is None:
        assert "needs 20" in point.unavailable["objectiveMet"]
    else:
        assert (point.feedback_rich.rtt_ms.p95 <= 600) == met


@pytest.mark.parametrize(("rtt", "met"), [(0.6, True), (0.60001, False)])
def test_the_bound_is_exact_although_percentiles_are_rounded(tmp_path, rtt, met):
    (point,) = one_user(tmp_path, rich=40, slow=40, rtt=rtt).points
    assert (point.objective_met, point.experience) == (met, "flawless" if met else "impaired")


def test_a_miss_of_an_unstated_objective_leaves_the_exit_status_alone(tmp_path):
    summary = one_user(tmp_path, rich=20, slow=20, objective=None)
    assert (summary.objective_met, summary.exit_status) == (False, 0)


@pytest.mark.parametrize(("rewound", "met"), [(3, True), (4, False)])
def test_rewound_steps_count_although_round_trips_are_quick(tmp_path, rewound, met):
    users = [play(0), play(1)]
    users[0][0]["replay"][9 : 10 * rewound : 10] = 1
    point = Results(tmp_path).add_run(users).point()
    assert (point.step_counts.rewound, point.step_counts.tried, point.objective_met) == (rewound, 60, met)


@pytest.mark.parametrize(("rtt", "runs", "met"), [(0.04, 5, True), (0.9, 2, False)])
def test_a_clear_case_is_supported_in_a_handful_of_runs(tmp_path, rtt, runs, met):
    results = Results(tmp_path, repetitions=runs, population={"users": 4})
    supported = []
    for _ in range(runs):
        point = results.add_run([play(user, rtt=rtt) for user in range(4)]).point()
        supported.append(point.objective_supported)
        assert point.objective_met is met
    assert supported == [False] * (runs - 1) + [True]


def given_up(user, *, start, outcome, lost_as, after):
    frames, tasks = play(user, start=start, tasks=1)
    lose(frames, slice(after, None), lost_as)
    tasks["outcome"], tasks["stepsCompleted"] = outcome, after // 10
    return frames, tasks


@pytest.mark.parametrize("after", [0, 15])
@pytest.mark.parametrize(
    ("outcome", "lost_as"),
    [(TaskOutcome.GAVE_UP, FrameOutcome.TIMEOUT), (TaskOutcome.DISCONNECTED, FrameOutcome.DISCONNECTED)],
)
def test_a_backend_that_keeps_users_from_overlapping_is_a_valid_miss(tmp_path, outcome, lost_as, after):
    users = [
        given_up(user, start=5.0 * user, outcome=outcome, lost_as=lost_as, after=after) for user in (0, 1)
    ]
    summary = Results(tmp_path, objective=STATED).add_run(users).summary()
    (point,) = summary.points
    assert (point.valid, point.objective_met, summary.exit_status) == (True, False, 3)
    assert (point.users.gave_up, point.frames.lost, point.window.overlapped) == (2, 60 - 2 * after, False)


def test_a_crash_that_leaves_no_samples_is_a_valid_miss(tmp_path):
    crash = BackendFailure(instance="default-0", reason="OOMKilled", message="default-0 ran out of memory")
    summary = Results(tmp_path, objective=STATED).add_run([], backend_failures=[crash]).summary()
    assert (summary.valid, summary.objective_met, summary.exit_status) == (True, False, 3)
    assert "ran out of memory" in summary.answer


def test_a_hang_misses_although_few_frames_are_lost(tmp_path):
    frames, tasks = play(0, tasks=20)
    lose(frames, slice(591, 592))
    lose(frames, slice(592, None), FrameOutcome.SKIPPED)
    tasks["outcome"][-1], tasks["stepsCompleted"][-1] = TaskOutcome.STOPPED, 2
    point = Results(tmp_path, population={"users": 1}).add_run([(frames, tasks)]).point()
    assert [criterion.name for criterion in point.criteria if not criterion.met] == ["waited", "unserved"]
    assert (point.valid, point.objective_met, point.groups[0].objective_met) == (True, False, False)
    assert [failure.reason for failure in point.backend_failures] == ["StoppedAnswering"]


@pytest.mark.parametrize(("lost", "timeout"), [(slice(100, 101), "10s"), (slice(-2, None), "200ms")])
def test_a_stray_time_out_is_no_hang(tmp_path, lost, timeout):
    frames, tasks = play(0)
    lose(frames, lost)
    results = Results(
        tmp_path, population={"users": 1, "frameTimeout": timeout}, objective={"profile": "pool"}
    )
    assert results.add_run([(frames, tasks)]).point().objective_met is True


def test_a_user_who_gives_up_after_the_window_still_counts(tmp_path):
    late = play(1, start=6.0)
    late[1]["outcome"][-1], late[1]["stepsCompleted"][-1] = TaskOutcome.GAVE_UP, 2
    point = Results(tmp_path).add_run([play(0), late]).point()
    assert (point.step_counts.rewound, point.users.gave_up, point.objective_met) == (0, 1, False)


def test_the_lighter_load_after_a_user_gave_up_does_not_flatter_the_rest(tmp_path):
    quitter, survivor = play(0, tasks=4, rtt=0.9), play(1, tasks=200)
    quitter[1]["outcome"][-1], quitter[1]["stepsCompleted"][-1] = TaskOutcome.GAVE_UP, 2
    set_rtt(survivor[0], slice(0, 120), 0.9)
    point = Results(tmp_path, objective={"maxGaveUp": "50%"}).add_run([quitter, survivor]).point()
    assert (point.feedback_rich.rtt_ms.p50, point.objective_met) == (900, False)


def run_search(folder, rtt_of, report_of=lambda users, number: {}, **settings):
    results = Results(folder, capacity={"maxUsers": 4, **settings}, duration="87s", objective=STATED)
    while not isinstance(run := results.next, Conclusion):
        users = [play(user, tasks=30, rtt=rtt_of(run.point.index)) for user in range(run.point.index)]
        results.add_run(users, report=report_of(run.point.index, run.number), chunk_rows=9999)
    summary = results.summary()
    assert summary.capacity.model_copy(update={"instances": None, "unavailable": {}}) == run.capacity
    return summary


def test_a_search_that_finds_its_bracket_exits_0_and_sets_a_spoilt_run_aside(tmp_path):
    summary = run_search(
        tmp_path, lambda users: 0.25 * users, lambda _, number: {"slept_seconds": 9 * (number == 3)}
    )
    capacity = summary.capacity
    assert (capacity.users, capacity.fails_at, capacity.supported) == (2, 3, True)
    assert (summary.valid, summary.objective_met, summary.exit_status) == (True, True, 0)
    assert [point.parameters["population.users"] for point in summary.points] == [1, 2, 3, 4]
    edge = summary.points[1]
    assert [run.counted for run in edge.runs[:2]] == [False, True]
    assert edge.valid and edge.users.started == 2 * (len(edge.runs) - 1)
    headline = summary.headline()
    assert (headline.users, headline.rich_p95_ms) == (2, 500)
    assert headline.sentence.startswith("2 users meet the objective and 3 do not")


def test_a_saturated_emulator_leaves_a_lower_bound(tmp_path):
    summary = run_search(tmp_path, lambda _: 0.04, lambda users, _: {"cpu_seconds": 60.0 * users})
    capacity = summary.capacity
    assert (capacity.users, capacity.fails_at, capacity.limited_by) == (1, None, "emulator")
    assert (capacity.lower_bound, summary.exit_status) == (True, 4)
    assert summary.answer.startswith("At least 1 user")
    assert summary.headline().problem.reason == "EmulatorCpuSaturated"


def test_a_search_in_which_one_user_misses_exits_3(tmp_path):
    summary = run_search(tmp_path, lambda _: np.float64(0.8))
    assert (summary.capacity.users, summary.capacity.fails_at, summary.exit_status) == (0, 1, 3)
