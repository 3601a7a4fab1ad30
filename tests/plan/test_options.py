"""A capacity search at every point of a sweep."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cloudletbench.plan import options
from cloudletbench.plan.bottleneck import find_limit
from cloudletbench.plan.capacity import describe
from cloudletbench.plan.options import with_price
from cloudletbench.plan.points import sweep_settings
from cloudletbench.plan.schedule import next_run
from cloudletbench.resources.objective import Objective
from cloudletbench.results.runs import Capacity, Conclusion, Problem, Tally, Utilization, option_and_users
from cloudletbench.seeds import derive_seed
from tests.plan.setups import make_setup
from tests.plan.test_capacity import beyond, drive, verdict

LATE = [Problem(reason="EmulatorLate", message="", remedy="")]


def replicas(count):
    return {"axes": [{"path": "backend.replicas", "values": list(range(1, count + 1))}]}


def drive_all(sites, *, sweep=None, experiment=None, **capacity):
    """Each site is as `drive` takes it. Gives the ending, the capacities, and the users tried by option."""
    search = {"maxUsers": 100, **capacity}
    setup = make_setup(capacity=search, sweep=sweep or replicas(len(sites)), **experiment or {})
    verdicts, seeds, tried = [], set(), [[] for _ in sites]
    while not isinstance(run := next_run(setup, verdicts), Conclusion):
        assert run.number == len(verdicts) + 1
        if run.takes_reference:
            verdicts.append(verdict(1, run.number).model_copy(update={"point": run.point.index}))
            continue
        option, users = option_and_users(run.point.index)
        assert run.steady and run.seed not in seeds and run.reference_run == (1 if experiment else None)
        assert run.point.parameters == sweep_settings(setup)[option][1] | {"population.users": users}
        seeds.add(run.seed)
        tried[option].append(users)
        judged = verdict(users, run.number, **sites[option](users, run.repetition))
        verdicts.append(judged.model_copy(update={"point": run.point.index}))
    searches = options.Searches(setup, reversed(verdicts))
    return run, [searches.of(option).capacity() for option in range(len(sites))], tried


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 70), st.integers(0, 70), st.sampled_from([1, 1, 5]))
def test_an_option_gets_the_answer_that_it_would_alone(neighbour, own, fewest):
    bounds = {"minUsers": fewest, "maxUsers": 60}
    _, found, tried = drive_all([beyond(neighbour), beyond(own)], **bounds)
    alone, tried_alone = drive(beyond(own), **bounds)
    assert found[1] == alone.capacity
    assert tried[1][0] == min(max(neighbour, fewest), 60)
    assert len(set(tried[1])) <= len(set(tried_alone)) + 5


def test_a_good_guess_saves_runs_and_is_no_evidence():
    ending, found, (first, second) = drive_all([beyond(30), beyond(30)])
    assert (ending.phase, ending.reason, ending.capacity) == ("Complete", "CapacityFound", None)
    assert second[:3] == [30, 31, 1] and set(second) == {1, 30, 31}
    assert found[1].supported and second.count(30) >= first.count(30) > 1


def test_where_one_user_misses_a_high_guess_costs_one_run():
    _, found, tried = drive_all([beyond(50), beyond(0)])
    assert (found[1].users, tried[1]) == (0, [50, *drive(beyond(0))[1]])


def test_a_guess_that_cannot_be_measured_does_not_spoil_the_search():
    def site(users, _):
        return {"slow": users > 5, "problems": LATE if users > 20 else []}

    ending, found, _ = drive_all([beyond(50), site])
    assert (found[1], ending.reason) == (drive(site)[0].capacity, "CapacityFound")


def test_the_limit_is_told_from_a_light_load_wherever_the_search_began():
    def site(users, _):
        uplink = min(users, 20) * 25.0
        times = {"uplink_ms": uplink, "processing_ms": 20, "downlink_ms": 5, "rtt_ms": uplink + 25}
        return {
            "slow": users > 20,
            "utilization": [Utilization(group="a", badness=1, link="shared", **times)],
        }

    assert [found.limited_by for found in drive_all([site, site])[1]] == ["uplink", "uplink"]


def test_each_option_has_the_whole_budget():
    ending, found, tried = drive_all([beyond(12), beyond(0), beyond(40)], maxRuns=5)
    assert (ending.reason, list(map(len, tried))) == ("MaxRunsReached", [5, 4, 5])
    assert [(each.users, each.supported) for each in found] == [(12, False), (0, True), (32, False)]


def test_the_neighbour_differs_in_the_fewest_settings():
    grid = {"axes": [*replicas(2)["axes"], {"path": "population.tokens", "values": [1, 2]}]}
    _, _, tried = drive_all([beyond(9), beyond(4), beyond(18), beyond(8)], sweep=grid)
    assert [own[0] for own in tried] == [1, 9, 9, 18]


def test_the_reference_comes_first_and_is_no_option():
    own = {
        "backend": {"command": ["serve"]},
        "accuracy": {"label": {"field": "name"}, "against": "reference"},
    }
    assert [found.users for found in drive_all([beyond(3), beyond(6)], experiment=own)[1]] == [3, 6]


def test_without_a_sweep_the_index_is_the_users_and_the_seed_follows_it():
    run = next_run(make_setup(capacity={"minUsers": 4, "maxUsers": 9}), [])
    assert (run.point.index, run.seed) == (4, derive_seed(1, "repetition", 1, 4))


def test_the_next_run_weighs_no_finished_option_again(monkeypatch):
    made, search = [], options.Search
    monkeypatch.setattr(options, "Search", lambda *given: made.append(given) or search(*given))
    tried = drive_all([beyond(0)] * 30, maxUsers=1, maxRuns=2)[2]
    assert sum(map(len, tried)) == 60 and len(made) < 4 * 60


POOLS = [{"name": "near", "replicas": 2}, {"name": "far", "price": {"perHour": 3}}]
GROUPS = {"groups": [{"name": "a", "pool": "near", "weight": 3}, {"name": "b", "pool": "far"}]}
PRICE = {"price": {"perHour": 0.9}}


@pytest.mark.parametrize(
    ("backend", "users", "hourly", "each", "reason"),
    [
        (PRICE | {"replicas": 2}, 8, 1.8, 0.225, None),
        (PRICE | {"pools": POOLS}, 8, 4.8, 0.6, None),
        (PRICE | {"instances": "perUser"}, 7, 6.3, 0.9, None),
        (PRICE | {"instances": "perUser", "pools": [{"name": "near"}, POOLS[1]]}, 8, 11.4, 1.425, None),
        (PRICE | {"app": None, "endpoint": "ws://edge.example:1"}, 3, 0.9, 0.3, None),
        (PRICE, 0, 0.9, None, "even one user misses the objective"),
        (PRICE, None, 0.9, None, "the capacity is not known"),
        ({"pools": POOLS}, 8, None, None, "pool near has no price"),
        ({}, 8, None, None, "the backend has no price"),
    ],
)
def test_prices(backend, users, hourly, each, reason):
    population = GROUPS if "pools" in backend else None
    setup = make_setup(backend={"app": "lego"} | backend, population=population, capacity={"maxUsers": 9})
    found = Capacity(users=users, fails_at=None, supported=True, limited_by=None)
    priced = with_price(found, setup, sweep_settings(setup), 0)
    assert (priced.price_per_hour, priced.price_per_user_hour) == (hourly, each)
    assert priced.unavailable.get("pricePerUserHour") == reason


WRONG = Tally(bad=500, total=1000)


@pytest.mark.parametrize(
    ("tallies", "changes", "limit"),
    [
        ({"accuracy": WRONG}, {}, "accuracy"),
        ({"accuracy": WRONG, "unserved": Tally(bad=2, total=2)}, {}, "accuracy"),
        ({"accuracy": Tally(total=1000)}, {"groups": {"far": {"accuracy": WRONG}}}, "accuracy"),
        ({"accuracy": WRONG, "lost": WRONG}, {}, "backend"),
        ({"accuracy": WRONG}, {"groups": {"far": {"lost": WRONG}}}, "backend"),
        ({"accuracy": WRONG}, {"backend_failed": True}, "backend"),
        ({"accuracy": Tally(total=1000), "unserved": Tally(bad=2, total=2)}, {}, "backend"),
    ],
)
def test_accuracy_is_the_limit_where_nothing_else_is_broken(tallies, changes, limit):
    clean = verdict(2)
    failing = clean.model_copy(update={"tallies": clean.tallies | tallies, **changes})
    assert find_limit([failing], [], Objective.parse({"minAccuracy": "90%"})) == limit


def test_the_limit_is_called_what_the_scores_are():
    found = Capacity(users=0, fails_at=1, supported=True, limited_by="accuracy")
    assert describe(found, "agreement") == "Even one user misses the objective; the agreement is too low."
