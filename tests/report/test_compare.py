import json
import re
import shutil

import pytest

from benchmarks.compare_trials import Case, Design, alarm_rates
from cloudletbench.results.attempt import BackendFailure
from cloudletbench.results.runs import Capacity, Tally
from cloudletbench.results.samples import TaskOutcome
from cloudletbench_analysis.comparison.intervals import Events, share_interval
from cloudletbench_analysis.comparison.judging import Judge
from cloudletbench_analysis.summary.summarise import summarise
from tests.analysis.folders import TRACE, Results, lose
from tests.report.studies import HOSTILE, study, users_sweep


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    return study(tmp_path_factory.mktemp("baseline"), repetitions=3)


@pytest.fixture
def compare(command):
    def run(*arguments):
        done = command("compare", *arguments, "--json")
        done.json = json.loads(done.out)
        assert done.json["exitStatus"] == done.status
        done.figures = {d["figure"]: d for point in done.json["points"] for d in point["differences"]}
        done.worse = {figure for figure, d in done.figures.items() if d["verdict"] == "worse"}
        return done

    return run


def test_another_seed_is_no_regression(compare, baseline, tmp_path):
    done = compare(baseline, study(tmp_path, seed=2, repetitions=3))
    assert done.status == 0 and "No regression beyond 10%" in done.json["answer"]
    assert "but" not in done.json["answer"]
    assert {d["verdict"] for d in done.figures.values()} == {"withinTolerance"}
    assert done.json["notes"] == []
    assert compare(baseline, baseline, "--tolerance", "0%").status == 0


def test_a_slowdown_is_measured_and_judged_by_the_tolerance(compare, command, baseline, tmp_path):
    slower = study(tmp_path, 0.06, seed=2, repetitions=3)
    done = compare(baseline, slower)
    assert done.status == 3 and done.json["answer"].startswith("Regression: at 2 users, rich p50 rose from")
    low, high = done.figures["feedbackPoor.rttMs.p50"]["interval"]
    assert 0.4 < low < 0.5 < high < 0.6
    assert compare(baseline, slower, "--tolerance", "60%").status == 0
    reverse = command("compare", slower, baseline)
    assert reverse.status == 0 and "better" in reverse.out


def test_noisy_points_that_all_slowed_down_add_up_to_a_regression(compare, tmp_path):
    def noisy(folder, rtt):
        def alter(run, users):
            for frames, _ in users:
                frames["answered"] += (frames["answered"] - frames["sent"]) * 0.3 * (run.repetition - 1)

        return study(folder, rtt, alter=alter, repetitions=2, sweep=users_sweep(1, 2, 3))

    done = compare(noisy(tmp_path / "old", 0.02), noisy(tmp_path / "new", 0.05))
    assert not any(d["verdict"] == "worse" for point in done.json["points"] for d in point["differences"])
    assert done.status == 3 and done.json["answer"].startswith("Regression: over all points")
    assert done.json["overall"][0]["change"] == pytest.approx(1.5, abs=0.1)


def test_two_runs_show_a_collapse_of_recognition():
    clean = Events(Tally(total=230), [Tally(total=76), Tally(total=77), Tally(total=77)], 3)
    broken = Events(Tally(bad=119, total=141), [Tally(bad=57, total=76), Tally(bad=62, total=65)], 2)
    assert Judge(0.1, 4).events("rewound", clean, broken, limit=0.05).verdict == "worse"


def lose_frames(run, users):
    lose(users[0][0], slice(1, None, 10))


def one_outage(run, users):
    if run.number == 1:
        lose(users[0][0], slice(50, 120))


def lose_a_user(run, users):
    if run.number == 1:
        users[0][1]["outcome"][-1] = TaskOutcome.GAVE_UP


def crash(run, users):
    return {"backend_failures": [BackendFailure(instance="default-0", reason="Oom", message="killed")]}


@pytest.mark.parametrize(
    ("alter", "figure"),
    [(lose_frames, "lost"), (one_outage, "lost"), (lose_a_user, "gaveUp"), (crash, "backendFailures")],
)
def test_losses_are_a_regression_though_the_rest_is_faster(compare, baseline, tmp_path, alter, figure):
    done = compare(baseline, study(tmp_path, 0.02, alter=alter, repetitions=3))
    assert (done.status, done.worse - {"unserved"}) == (3, {figure, "objectiveMet"})
    assert done.figures["feedbackRich.rttMs.p50"]["verdict"] == "better"


def test_failure_and_invalidity_come_before_a_regression(compare, baseline, tmp_path):
    asleep = study(tmp_path / "asleep", 0.2, alter=lambda *_: {"report": {"slept_seconds": 9.0}})
    done = compare(baseline, asleep)
    assert (done.status, done.worse, done.json["regression"]) == (4, set(), False)
    failed = study(tmp_path / "failed", alter=lambda *_: {"outcome": "failed", "reason": "X", "message": "y"})
    done = compare(asleep, failed)
    assert done.status == 1 and "candidate failed" in done.json["answer"]
    running = Results(tmp_path / "running", repetitions=2).add_run().folder
    assert compare(baseline, running).status == 1


def test_points_match_by_parameters_and_the_rest_are_named(compare, command, baseline, tmp_path):
    odd = [{"name": "odd", "set": [{"path": "backend.nodeSelector.zone", "value": "a"}]}]
    old = study(
        tmp_path / "old", lambda p: 0.02 * p.population.users, sweep=users_sweep(1, 2, 3, include=odd)
    )
    new = study(tmp_path / "new", lambda p: 0.02 * p.population.users, seed=2, sweep=users_sweep(4, 3, 1))
    done = compare(old, new)
    assert done.status == 0
    assert [point["parameters"] for point in done.json["points"]] == [{"population.users": n} for n in (1, 3)]
    assert done.json["baseline"]["unmatched"] == ["2 users", "odd (2 users)"]
    assert re.search("Only in the candidate.* 4 users", done.err)
    assert "each side has one run" in done.err
    done = command("compare", baseline, new)
    assert done.status == 2 and "no point has the same parameters" in done.err


def test_shaping_modes_do_not_mix_silently(compare, command, baseline, tmp_path):
    other = study(
        tmp_path, shaping="netem", trace=TRACE.model_copy(update={"fps": 30}), objective={"percentile": 90}
    )
    done = command("compare", baseline, other)
    assert done.status == 2 and "--allow-mixed-shaping" in done.err
    notes = compare(baseline, other, "--allow-mixed-shaping").json["notes"]
    assert [note.split()[1] for note in notes] == ["shaping", "trace", "objective"]


@pytest.mark.parametrize("tolerance", ["10", "0.1", "-5%", "nan%", HOSTILE])
def test_a_tolerance_must_be_a_percentage(command, baseline, tolerance):
    done = command("compare", baseline, baseline, f"--tolerance={tolerance}")
    assert done.status == 2 and "such as 10%" in done.err


def test_a_baseline_needs_only_its_summary_and_provenance(compare, baseline, tmp_path):
    (baseline / "summary.json").write_bytes(summarise(baseline).summary.to_json())
    for name in ("summary.json", "provenance.json"):
        shutil.copy(baseline / name, tmp_path)
    assert compare(tmp_path, study(tmp_path / "slower", 0.06, repetitions=3)).status == 3


def test_searches_compare_their_capacities(compare, search, tmp_path):
    def rtt(point):
        return 0.16 if point.population.users == 1 else 0.9

    done = compare(search, study(tmp_path, rtt, capacity={"maxUsers": 8}))
    assert done.status == 3 and "the capacity fell from 3 users to 1 user" in done.json["answer"]
    assert [point["gated"] for point in done.json["points"]] == [True, False]


@pytest.mark.parametrize(
    ("before", "after", "supported", "verdict"),
    [
        ((20, 21), (18, 19), True, "withinTolerance"),
        ((20, 21), (17, 18), True, "worse"),
        ((20, 21), (17, 18), False, "inconclusive"),
        ((20, 21), (23, 24), True, "better"),
        ((20, 21), (10, None), True, "inconclusive"),
        ((20, None), (10, 11), True, "worse"),
        ((20, 21), (None, 8), False, "worse"),
        ((1, 2), (0, 1), True, "worse"),
        ((None, None), (5, 6), False, "inconclusive"),
    ],
)
def test_capacities_are_judged_by_their_brackets(before, after, supported, verdict):
    sides = [
        Capacity(users=users, fails_at=fails, supported=supported, limited_by=None, lower_bound=fails is None)
        for users, fails in (before, after)
    ]
    assert Judge(0.1, 1).capacities(*sides).verdict == verdict


def test_runs_that_agree_give_newcombes_interval():
    # Example (a) of Newcombe, Statistics in Medicine 17 (1998): 56/70 - 48/80.
    before, after = (
        Events(Tally(bad=2 * b, total=2 * n), [Tally(bad=b, total=n)] * 2, 2) for b, n in ((24, 40), (28, 35))
    )
    assert share_interval(before, after, 0.95) == pytest.approx((0.0524, 0.3339), abs=0.0001)


@pytest.mark.parametrize("design", [Design(1, 1, 1, 0), Design(2, 2, 1, 0.25), Design(3, 3, 3, 0.1)], ids=str)
def test_false_alarms_are_rare_even_without_a_tolerance(design):
    assert alarm_rates(design, [Case(1, tolerance=0)], trials=120)[0] <= 0.05


@pytest.mark.parametrize(
    ("design", "factor"), [(Design(3, 3, 4, 0.05), 2), (Design(2, 2, 1, 0.15), 4)], ids=str
)
def test_a_slowdown_of_one_point_is_found(design, factor):
    assert alarm_rates(design, [Case(factor)], trials=40)[0] >= 0.9
