import re

import numpy as np
import pytest
from scipy import stats

from cloudletbench.plan.checks import setup_problems
from cloudletbench.users.lengths import session_limit
from cloudletbench_emulator.users.population import session_times
from tests.plan.setups import make_setup
from tests.users.stage import TRACE, Site, first_run, play, study


def poisson(users, **settings):
    return {"users": users, "arrival": {"poisson": settings}}


def test_a_ramp_is_even_and_mixes_the_groups():
    starts = [
        stay.start
        for stay in session_times(first_run({"users": 11, "arrival": {"ramp": "20s"}}), TRACE.info())
    ]
    assert sorted(starts) == list(range(0, 21, 2)) != starts


def test_poisson_gaps_and_sessions_are_exponential():
    run = first_run(poisson(1000, interval="2s", session="30s"))
    starts, _, stops, *_ = np.array(session_times(run, TRACE.info())).T
    assert stats.kstest(np.diff(np.sort(starts)), "expon", (0, 2)).pvalue > 0.01
    assert stats.kstest(stops - starts, "expon", (0, 30)).pvalue > 0.01
    assert stops.max() < session_limit(run.point.population, run.point.groups, TRACE.info()) < 2 * stops.max()


def test_users_connect_as_they_come_and_repeat_the_task_for_their_session():
    site = Site()
    played = play(poisson(8, interval="3s", session="10s", sessionLengths="fixed"), site)
    for user in range(8):
        tasks = played.of(user).tasks
        assert len(tasks) == 2 and tasks["ended"][-1] - tasks["started"][0] == pytest.approx(10)
        assert [at for who, at in site.dials if who == user] == tasks["started"].tolist()


def test_the_window_is_the_steady_part_of_poisson_arrivals(tmp_path):
    population = poisson(300, interval="500ms", session="4s") | {"sampling": {"ideal": {}}}
    point = study(tmp_path, population).point()
    assert point.valid and point.users.started == 300
    assert point.runs[0].window == (12, pytest.approx(150, rel=0.15))
    assert point.window.mean_users == pytest.approx(8, rel=0.2)


def test_arrivals_that_end_before_the_load_is_steady_are_not_valid(tmp_path):
    (problem,) = study(tmp_path, poisson(3, interval="100ms")).point().problems
    assert problem.reason == "NoSamples" and "between 9.0 s" in problem.message


@pytest.mark.parametrize(
    ("population", "experiment", "message"),
    [
        (
            poisson(99, interval="1s"),
            {"capacity": {"maxUsers": 9}},
            "spec.capacity: .*sweep population.arrival",
        ),
        (poisson(99, interval="1s"), {"duration": "5m"}, "spec.duration: .*arrival.poisson.session"),
        (poisson(10, interval="1s", session="5s"), {}, "after about 9s, before the load is steady at 15s"),
        ({"arrival": {"ramp": "1m"}}, {"duration": "1m"}, "must exceed the arrival window"),
        ({"model": {"human": {"mistakes": {"probability": "5%"}}}}, {}, "rendered.mistakes"),
    ],
)
def test_what_has_no_sound_meaning_is_refused(population, experiment, message):
    (problem,) = setup_problems(make_setup(population=population, **experiment), None)
    assert re.search(message, str(problem))
