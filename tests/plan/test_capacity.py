import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.capacity_trials import Site, barely_meeting, barely_missing, cliff, run_trials, search
from cloudletbench.plan.counts import Counts
from cloudletbench.plan.evidence import BURSTINESS, RUN_VARIATION, is_supported, weigh
from cloudletbench.plan.schedule import next_run
from cloudletbench.resources.objective import Objective
from cloudletbench.results.runs import Conclusion, Problem, Tally, Verdict
from tests.plan.setups import make_setup


def verdict(users, number=1, **changes):
    totals = {"slow": 14 * users, "lost": 800 * users, "rewound": 14 * users, "gaveUp": users}
    tallies = {name: Tally(bad=round(changes.pop(name, 0) * n), total=n) for name, n in totals.items()}
    return Verdict(run=number, attempt=1, point=users, outcome="completed", **tallies, **changes)


def drive(site, *, repetitions=1, **capacity):
    """`site` gives the changes to a clean verdict, from the users and the repetition."""
    setup = make_setup(capacity={"maxUsers": 100, **capacity}, repetitions=repetitions)
    verdicts, seeds = [], set()
    while not isinstance(run := next_run(setup, verdicts), Conclusion):
        assert run.steady and run.point.population.users == run.point.index
        assert run.seed not in seeds
        seeds.add(run.seed)
        verdicts.append(verdict(run.point.index, run.number, **site(run.point.index, run.repetition)))
    return run, [verdict.point for verdict in verdicts]


def beyond(capacity, **changes):
    return lambda users, _: dict(changes or {"slow": 1}) if users > capacity else {}


def bracket(ending):
    return ending.capacity.users, ending.capacity.fails_at, ending.capacity.supported


def test_it_grows_bisects_and_repeats_the_edge():
    ending, tried = drive(beyond(12))
    assert tried[:7] == [1, 4, 16, 8, 12, 14, 13]
    assert sorted(tried[7:]) == [12] * 5 + [13] * 2
    assert (ending.phase, ending.reason, bracket(ending)) == ("Complete", "CapacityFound", (12, 13, True))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 70), st.integers(1, 60), st.integers(1, 3))
def test_any_clear_capacity_is_found(capacity, min_users, repetitions):
    ending, tried = drive(beyond(capacity), minUsers=min_users, maxUsers=60, repetitions=repetitions)
    assert bracket(ending) == ((capacity, capacity + 1, True) if capacity < 60 else (60, None, True))
    assert (ending.capacity.limited_by == "maxUsers") == ending.capacity.lower_bound == (capacity >= 60)
    assert tried[0] == min_users and max(tried) <= 60
    assert min(map(tried.count, tried)) >= repetitions


@pytest.mark.parametrize("miss", [{"lost": 0.1}, {"rewound": 0.5}, {"gaveUp": 0.2}, {"backend_failed": True}])
def test_every_criterion_can_set_the_capacity(miss):
    assert bracket(drive(beyond(9, **miss))[0]) == (9, 10, True)


@pytest.mark.parametrize(("users", "first", "later"), [(4, 0.1, 0), (12, 0, 0.6)])
def test_a_fluke_is_overturned(users, first, later):
    def site(count, repetition):
        return {"slow": (first if repetition == 1 else later) if count == users else count > 11}

    assert bracket(drive(site)[0]) == (11, 12, True)


def test_the_budget_ends_it_with_the_bracket_that_it_has():
    ending, tried = drive(beyond(12), maxRuns=4)
    assert (len(tried), ending.reason, bracket(ending)) == (4, "MaxRunsReached", (8, 16, False))
    assert "At least 8 users" in ending.message and "16 do not" in ending.message


def test_too_few_samples_claim_no_capacity():
    ending, _ = drive(beyond(12), maxRuns=1)
    assert (bracket(ending), ending.capacity.limited_by) == ((None, None, False), "maxRuns")


@pytest.mark.parametrize(("reason", "limit"), [("EmulatorLate", "emulator"), ("LinkNotAsAsked", None)])
def test_runs_that_are_not_valid_never_count_as_a_miss(reason, limit):
    ending, _ = drive(beyond(20, slow=1, problems=[Problem(reason=reason, message="", remedy="")]))
    capacity = ending.capacity
    assert (bracket(ending), ending.reason) == ((20, None, True), "RunsNotValid")
    assert (capacity.limited_by, capacity.lower_bound, capacity.valid) == (limit, True, False)


def test_it_ends_soon_when_no_run_is_valid():
    ending, tried = drive(beyond(0, problems=[Problem(reason="MachineSlept", message="", remedy="")]))
    assert (tried, bracket(ending)) == ([1, 1], (None, None, False))


@pytest.mark.parametrize("seed", range(3))
def test_a_run_of_only_seven_rich_frames_a_user_is_enough(seed):
    capacity, verdicts = search(Site("", 12, cliff, 0.5, 0.1), np.random.default_rng(seed))
    assert (capacity.users, capacity.supported) == (12, True)
    assert len(verdicts) <= 22


@pytest.mark.parametrize(
    "site", [Site("", 12, barely_missing, 0.9, 0.3), Site("", 12, barely_meeting, 0.5, 0.1)]
)
def test_a_supported_capacity_is_seldom_wrong_in_the_hardest_cases(site):
    outcome = run_trials(site, trials=40)
    assert outcome.right < 0.8  # So support that was given freely would show.
    assert outcome.supported_and_wrong <= 0.05


@pytest.mark.parametrize("users", [1, 10, 100])
def test_the_bets_are_fair_against_the_worst_runs_that_are_assumed(users):
    """Runs are clean or bad, with a mean share at the limit and all the variance that is allowed."""
    objective = Objective.parse({"maxLost": "100%", "maxRewound": "100%", "maxGaveUp": "100%"})
    variance = RUN_VARIATION + BURSTINESS * 0.95 / (0.05 * 14 * users)
    bad = verdict(users, slow=0.05 * (1 + variance))
    chance_of_bad = 0.05 / bad.tallies["slow"].share
    mean_met = mean_missed = 0
    for history in range(2**6):
        is_bad = [history >> run & 1 for run in range(6)]
        chance = math.prod(chance_of_bad if run else 1 - chance_of_bad for run in is_bad)
        evidence = weigh(
            [Counts.of(bad if run else verdict(users)) for run in is_bad], objective, scouted=False
        )
        mean_met += chance * math.exp(evidence.met)
        mean_missed += chance * math.exp(evidence.missed)
    assert 0.6 < mean_met < 1.15  # 1, but for rounding the bad run to whole frames.
    assert mean_missed <= 1


@pytest.mark.parametrize(("tails", "supported"), [((560, 570) * 4, True), ((200, 570) * 4, False)])
def test_clean_runs_whose_round_trips_swing_near_the_bound_support_nothing(tails, supported):
    runs = [verdict(20, rich_median_ms=tail / 1.2, rich_percentile_ms=tail) for tail in tails]
    assert is_supported(runs, Objective(), 0.95) is supported
