import pytest

from cloudletbench.plan import schedule
from cloudletbench.plan.schedule import next_run
from cloudletbench.results.runs import Conclusion, Verdict
from tests.plan.setups import make_setup

SWEEP = {"axes": [{"path": "population.users", "values": list(range(1, 9))}]}


def judged(run, outcome="completed", **details):
    return Verdict(run=run.number, attempt=run.attempt, point=run.point.index, outcome=outcome, **details)


def all_runs(setup):
    runs = []
    while not isinstance(run := next_run(setup, [judged(run) for run in runs]), Conclusion):
        runs.append(run)
    assert run.phase == "Complete"
    return runs


def test_each_round_runs_every_point_once_in_a_seeded_order():
    runs = all_runs(make_setup(sweep=SWEEP, repetitions=2))
    first, second = ([run.point.index for run in runs if run.repetition == round_] for round_ in (1, 2))
    assert sorted(first) == sorted(second) == list(range(8))
    assert first not in (second, sorted(first))
    assert [run.number for run in runs] == list(range(1, 17))
    assert all(run.point.population.users == run.point.index + 1 for run in runs)
    assert len({run.seed for run in runs}) == 2
    assert runs == all_runs(make_setup(sweep=SWEEP, repetitions=2))
    assert [run.point.index for run in all_runs(make_setup(sweep=SWEEP, seed=2))] != first


@pytest.mark.parametrize("kind", [{"sweep": SWEEP}, {"capacity": {"maxUsers": 9}}])
def test_a_disturbed_run_is_tried_again_until_the_retries_end(kind):
    setup, verdicts = make_setup(retries=2, **kind), []
    first = next_run(setup, verdicts)
    for attempt in (1, 2, 3):
        run = next_run(setup, verdicts)
        assert run == first.model_copy(update={"attempt": attempt})
        verdicts.append(judged(run, "disturbed", reason="Evicted"))
    ending = next_run(setup, verdicts)
    assert (ending.phase, ending.reason) == ("Failed", "Evicted")
    following = next_run(setup, [*verdicts[:2], judged(run)])
    assert (following.number, following.attempt) == (2, 1)


@pytest.mark.parametrize("outcome", ["failed", "cancelled"])
def test_other_failures_end_the_experiment(outcome):
    setup = make_setup(repetitions=2)
    assert next_run(setup, [judged(next_run(setup, []), outcome)]).phase == "Failed"


def test_only_the_chosen_point_of_a_large_sweep_is_built(monkeypatch):
    built, build = [], schedule.point_with
    monkeypatch.setattr(schedule, "point_with", lambda *a, **k: built.append(k["index"]) or build(*a, **k))
    run = next_run(
        make_setup(sweep={"axes": [{"path": "population.users", "values": [*range(1, 1001)]}]}), []
    )
    assert built == [run.point.index]
