"""Pools and groups with applications of their own: what they inherit, where they run, and what is refused."""

import pytest
from pydantic import ValidationError

from cloudletbench.plan.applications import applications, split_assignment, split_run
from cloudletbench.plan.checks import setup_problems
from cloudletbench.plan.estimate import estimate
from cloudletbench.plan.placement import place
from cloudletbench.plan.points import point_with
from cloudletbench.plan.schedule import next_run, planned_runs
from cloudletbench.plan.setup import Setup, trace_set_names
from cloudletbench.plan.windows import start_spread, stop_time
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import RunningInstance
from cloudletbench.results.runs import Conclusion, Tally, Verdict
from cloudletbench_emulator.users.population import times_by_user
from tests.plan.setups import make_setup

GUIDE, SCANNER = {"name": "guide", "app": "lego"}, {"name": "scanner", "endpoint": "http://scanner/detect"}
BUILDERS = {"name": "builders", "pool": "guide"}
CAMERAS = {"name": "cameras", "pool": "scanner", "traceSet": "dock", "model": {"stream": {}}}
QUICK = {"objective": {"flawless": "100ms"}}
LABEL = {"label": {"field": "label"}}
TRACES = {
    "turtle": TraceInfo(digest="a", steps=4, frames=600, fps=30, size_bytes=9_000_000),
    "dock": TraceInfo(digest="b", steps=1, frames=50, fps=10, size_bytes=500_000),
}


def site(groups=(BUILDERS, CAMERAS), pools=(GUIDE, SCANNER), backend=None, population=None, **experiment):
    return make_setup(
        population={"groups": list(groups), **(population or {})},
        backend={"pools": list(pools), **(backend or {})},
        trace_sets=TRACES,
        **experiment,
    )


def point_of(setup):
    return point_with(setup, {}, index=0)


def assigned(setup):
    run = next_run(setup, [])
    placement = place(run.point, users_per_shard=None)
    instances = [RunningInstance(**dict(each), url="ws://x:1") for each in placement.instances]
    return placement.assignment(setup, run, TRACES, "model", instances)


def test_a_pool_takes_from_the_backend_only_what_can_apply_to_it():
    pools = [{"name": "same"}, {"name": "other", "command": ["b"]}, GUIDE, SCANNER]
    common = {"protocol": {"http": {}}, "tap": True, "replicas": 2, "instances": "shared", "warmup": "5s"}
    of = Backend.parse({"command": ["a"], **common, "pools": pools}).by_pool()
    assert [(b.command, bool(b.protocol), b.tap, b.resolved_pools()[0].replicas) for b in of.values()] == [
        (["a"], True, True, 2),
        (["b"], True, True, 2),
        (None, False, None, 2),
        (None, True, None, None),
    ]
    assert {backend.warmup for backend in of.values()} == {5}


@pytest.mark.parametrize(
    ("backend", "says"),
    [
        ({"pools": [GUIDE, {"name": "b"}]}, "pool b needs one of app, template, command, endpoint"),
        ({"pools": [SCANNER | {"replicas": 2}]}, "pool scanner: an endpoint already runs, so replicas"),
        ({"pools": [SCANNER | {"tap": True}]}, "pool scanner: a tap runs beside"),
        (
            {"app": "lego", "pools": [{"name": "a", "protocol": {}}]},
            "pool a: give at most one of app, protocol",
        ),
        ({"endpoint": "ws://x:1", "pools": [{"name": "a"}, {"name": "b"}]}, "it serves one pool"),
    ],
)
def test_a_pool_that_could_not_run_is_refused_by_name(backend, says):
    with pytest.raises(ValidationError, match=says):
        Backend.parse(backend)


def test_fixed_users_come_on_top_of_those_that_are_split_by_weight():
    groups = [{"name": "a", "weight": 3}, {"name": "b", "users": 5}, {"name": "c"}]
    assert PopulationSpec.parse({"users": 8, "groups": groups}).group_sizes() == [6, 5, 2]
    assert PopulationSpec.parse({"groups": groups[1:2]}).total_users == 5
    for written, says in (
        ({"users": 5, "groups": groups[1:2]}, "no group has a weight"),
        ({"users": 1, "groups": [{"name": "a", "users": 1, "weight": 2}]}, "either users or weight"),
        ({"groups": [{"name": "a", "users": 0}]}, "Field required"),
    ):
        with pytest.raises(ValidationError, match=says):
            PopulationSpec.parse(written)


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ([BUILDERS, CAMERAS, CAMERAS | {"name": "gate"}], {"guide": 1, "scanner": 2}),
        ([BUILDERS, CAMERAS, CAMERAS | {"name": "gate", **QUICK}], {"guide": 1, "cameras": 1, "gate": 1}),
        ([BUILDERS | {"weight": 0}, CAMERAS], {"scanner": 3}),
    ],
)
def test_groups_are_one_application_if_their_program_trace_and_objective_agree(groups, expected):
    found = applications(point_of(site(groups, population={"users": 3})))
    assert {each.name: each.point.users for each in found} == expected


def test_an_application_without_users_is_not_started():
    placement = place(point_of(site([BUILDERS | {"users": 0}, CAMERAS])), users_per_shard=None)
    assert [instance.name for instance in placement.instances] == ["scanner-0"]


def test_applications_share_a_process_only_behind_one_bottleneck():
    assert [
        [s.groups for s in own] for own in place(point_of(site()), users_per_shard=None).emulators.values()
    ] == [
        [["builders"]],
        [["cameras"]],
    ]
    shared = site(population={"link": {"bottleneck": {"name": "uplink", "rate": "1Mbit"}}})
    assert list(place(point_of(shared), users_per_shard=None).emulators) == [0]


def test_in_a_search_all_stop_together_and_the_window_begins_when_the_last_has_come():
    setup = site(capacity={"minUsers": 4, "maxUsers": 9}, duration="7s")
    runs = {each.name: run for each, run in split_run(next_run(setup, []), TRACES)}
    assert start_spread(runs["guide"], TRACES["turtle"]) == 20
    assert {stop_time(run, TRACES[run.point.trace_set]) for run in runs.values()} == {27}
    times = [times_by_user(own) for own in split_assignment(assigned(setup)).values()]
    assert [list(own) for own in times] == [[0, 1], [2, 3]]
    assert {each.stop for own in times for each in own.values()} == {27}


def test_a_ramp_is_of_the_whole_site():
    setup = site(population={"users": 5, "arrival": {"ramp": "8s"}})
    times = [times_by_user(own) for own in split_assignment(assigned(setup)).values()]
    assert sorted(each.start for own in times for each in own.values()) == [0, 2, 4, 6, 8]


def test_each_application_that_needs_a_reference_gets_its_own():
    reader = {"name": "reader", "command": ["ocr"], "accuracy": {"text": {"field": "text"}}}
    groups = [BUILDERS, CAMERAS, CAMERAS | {"name": "signs", "pool": "reader"}]
    setup = site(groups, [GUIDE, SCANNER, reader], population={"users": 3}, accuracy=LABEL)
    assert (setup_problems(setup, "local"), planned_runs(setup)) == ([], 3)
    done = [Verdict(run=n, attempt=1, point=-1, outcome="completed") for n in (1, 2)]
    first, second, load = (next_run(setup, done[:n]) for n in range(3))
    assert (first.point.backend.endpoint, second.point.backend.command) == (SCANNER["endpoint"], ["ocr"])
    assert applications(second.point)[0].accuracy.kind == "text"
    assert load.reference_runs == {"scanner": 1, "reader": 2}


def test_stored_manifests_can_be_run_again():
    setup = site([BUILDERS | {"traceSet": "turtle", "users": 2}, CAMERAS | QUICK], traceSet=None)
    again = Setup.from_yaml(setup.to_yaml())
    assert setup_problems(again, "local") == []
    assert point_of(again).groups == point_of(setup).groups
    assert estimate(again, TRACES).pods == 3


def test_a_sweep_can_name_a_groups_trace():
    sweep = {"axes": [{"path": "population.groups.cameras.traceSet", "values": ["yard", "gate"]}]}
    setup = site(sweep=sweep)
    assert trace_set_names(setup.spec, setup.population) == ["turtle", "dock", "yard", "gate"]


def behind(rate):
    return {"link": {"bottleneck": {"name": "uplink", "rate": rate}}}


REFUSED = {
    "no trace": (site(traceSet=None), "give the Experiment a traceSet, or one for group builders"),
    "hidden trace": (site([BUILDERS | {"traceSet": "dock"}, CAMERAS]), "spec.traceSet: it reaches nobody"),
    "hidden objective": (
        site([BUILDERS | QUICK, CAMERAS | QUICK], objective={"flawless": "1s"}),
        "spec.objective: it reaches nobody: every group has its own",
    ),
    "hidden accuracy": (
        site(pools=[GUIDE, SCANNER | {"accuracy": {"text": {"field": "t"}}}], accuracy=LABEL),
        "spec.accuracy: it reaches nobody",
    ),
    "idle pool": (site([BUILDERS]), "spec.backend.pools[1]: it reaches nobody: no group has pool: scanner"),
    "hidden command": (site(backend={"command": ["a"]}), "no pool with users takes command from the backend"),
    "swept past the pools": (
        site(
            pools=[GUIDE | {"replicas": 3}, SCANNER],
            sweep={"axes": [{"path": "backend.replicas", "values": [1, 2]}]},
        ),
        "backend.replicas reaches nobody",
    ),
    "accuracy of a guide": (
        site(objective={"minAccuracy": "90%"}, accuracy=LABEL),
        "application guide: the replies of app: lego have no answer",
    ),
    "token bound": (
        site([BUILDERS, CAMERAS | {"objective": {"firstToken": "1s"}}]),
        "application scanner: objective.firstToken: it reaches nobody",
    ),
    "template": (
        site(pools=[GUIDE, {"name": "scanner", "template": {"spec": {"containers": [{}]}}, "port": 80}]),
        "spec.backend.pools[1].template: a template runs only on a cluster",
    ),
    "two speeds": (
        site([BUILDERS | behind("1Mbit"), CAMERAS | behind("2Mbit")]),
        "share bottleneck uplink, but give it different speeds",
    ),
    "nobody to search": (
        site(
            [BUILDERS | {"users": 1}, CAMERAS | {"users": 1}],
            population={"users": 0},
            capacity={"maxUsers": 3},
        ),
        "no group has a weight",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_not_run_as_written_is_refused(name):
    setup, says = REFUSED[name]
    assert says in "\n".join(map(str, setup_problems(setup, "local")))


def test_a_search_keeps_the_mix_and_ends_where_the_first_application_misses_its_own_objective():
    # The cameras miss from 5 on, by a share that the builders' objective would allow.
    groups = [BUILDERS | {"weight": 2, "objective": {"maxLost": "20%"}}, CAMERAS]
    setup, verdicts = site(groups, capacity={"maxUsers": 40}), []
    while not isinstance(run := next_run(setup, verdicts), Conclusion):
        which, own = {"run": run.number, "attempt": 1, "point": run.point.index, "outcome": "completed"}, {}
        for each in applications(run.point):
            users = each.point.users
            share = 0.04 if each.name == "guide" else 0.1 * (users >= 5)
            tallies = {name: Tally(total=400) for name in ("slow", "rewound", "gaveUp")}
            tallies["lost"] = Tally(bad=round(share * 4000), total=4000)
            own[each.name] = Verdict(**which, tallies=tallies, objective=each.objective or Objective())
        verdicts.append(Verdict.from_json(Verdict(**which, applications=own).to_json()))
    found = run.capacity
    assert (found.users, found.fails_at, found.supported) == (13, 14, True)
    assert (found.groups, found.limiting_application) == ({"builders": 9, "cameras": 4}, "scanner")
