"""What was asked for is what runs: a setting that reaches nobody is refused, with what hides it."""

from dataclasses import replace

import pytest

from cloudletbench.plan.checks import resource_problems, setup_problems
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.traceset import TraceSet
from tests.plan.setups import _resource, make_setup

FAR, NEAR = {"delay": "500ms"}, {"delay": "1ms"}
OWN, PLAIN = {"name": "own", "link": NEAR}, {"name": "plain"}
DELAYS = "population.link.delay", ["1ms", "500ms"]
POOLS = {"app": "lego", "pools": [{"name": "a", "replicas": 2}, {"name": "b"}]}
TENT = {"name": "tent", "parameters": {"learningRate": 0.01}}
METHOD = "backend.vision.method"
RATES = f"{METHOD}.parameters.learningRate", [0.1, 0.2]
SETS = [{"name": name, "path": name} for name in "abc"]
DOMAINS = {"task": "classification", "sources": SETS[:1], "targets": SETS[1:]}


def case(*axes, backend=None, vision=None, experiment=None, **population):
    experiment = {"backend": backend or {"app": "lego"}, **(experiment or {})}
    if axes:
        experiment["sweep"] = {"axes": [{"path": path, "values": values} for path, values in axes]}
    if vision is None:
        return make_setup(population=population, **experiment)
    setup = make_setup(**experiment | {"backend": {"app": "vision", "vision": vision}})
    return replace(setup, trace_sets={"turtle": _resource(TraceSet, "turtle", {"domains": DOMAINS})})


def extra(*settings):
    return {"sweep": {"include": [{"name": "x", "set": [{"path": p, "value": v} for p, v in settings]}]}}


PRICES, SEARCH = ("backend.price.perHour", [1, 2]), {"capacity": {"maxUsers": 4}}
PRICED = {"name": "a", "price": {"perHour": 3}}

REFUSED = {
    "price without a search": (case(PRICES), "only a capacity search reads price"),
    "the pool's price": (
        case(PRICES, backend={"app": "lego", "pools": [PRICED]}, experiment=SEARCH),
        "pool a has its own price",
    ),
    "users of a search": (
        case(("population.users", [1, 2]), experiment=SEARCH),
        "sweep.axes[0].path: the capacity search chooses population.users",
    ),
    "users of a search, at one point": (
        case(experiment=SEARCH | extra(("population.users", 2))),
        "include[0].set[0].path: the capacity search chooses population.users",
    ),
    "a search's bound, at one point": (
        case(
            ("population.link", [NEAR, {"bottleneck": {"rate": "5Mbit"}}]),
            experiment={"capacity": {"maxUsers": 300}, "emulator": {"usersPerShard": 200}},
        ),
        "capacity.maxUsers: at population.link={bottleneck: {rate: 5Mbit}}",
    ),
    "link": (case(link=FAR, groups=[OWN]), "spec.link: it reaches nobody: group own has its own link"),
    "model": (
        case(model={"human": {}}, groups=[{"name": n, "model": {"stream": {}}} for n in "ab"]),
        "groups a and b have their own model",
    ),
    "swept link": (case(DELAYS, groups=[OWN]), "population.link.delay reaches nobody: group own has"),
    "heir without weight": (case(DELAYS, groups=[OWN, PLAIN | {"weight": 0}]), "no other group has users"),
    "single point": (
        case(groups=[OWN], experiment=extra(("population.link.loss", "3%"))),
        "include[0].set[0].path: population.link.loss reaches nobody",
    ),
    "hidden by the sweep": (
        case(("population.groups.plain.link.loss", ["1%"]), link=FAR, groups=[PLAIN]),
        "group plain has its own link",
    ),
    "empty group": (case(groups=[PLAIN | {"weight": 24}, OWN]), "group own gets no user when 2 are split"),
    "swept empty group": (
        case(("population.groups.1.link.delay", ["2ms"]), groups=[PLAIN, OWN | {"weight": 0}]),
        "group own gets no user",
    ),
    "pool": (case(backend=POOLS | {"replicas": 4}, pool="a"), "pool a has its own replicas"),
    "idle pool": (case(("backend.pools.b.replicas", [1, 2]), backend=POOLS, pool="a"), "served by pool b"),
    "both ways": (case(DELAYS, link={"uplink": NEAR, "downlink": FAR}), "each have their own delay"),
    "written both ways": (case(link=FAR | {"uplink": NEAR, "downlink": NEAR}), "spec.link.delay: it reaches"),
    "no shaping": (case(DELAYS, experiment={"shaping": "none"}), "shaping: none ignores links"),
    "later axis": (case(DELAYS, ("population.link", [{"preset": "lte"}])), "population.link is set after"),
    "set twice": (
        case(experiment=extra(("population.users", 3), ("population.users", 4))),
        "set[0].path: population.users reaches nobody",
    ),
    "left out of a link": (
        case(("population.link", [NEAR, FAR]), link=NEAR | {"loss": "1%"}),
        "population.link.loss reaches nobody: the sweep replaces population.link whole",
    ),
    "parameters": (
        case((METHOD, [{"name": "sourceOnly"}, {"name": "eata"}]), vision={"method": TENT}),
        f"{METHOD}.parameters reaches nobody: the sweep replaces {METHOD} whole",
    ),
    "swept parameters": (
        case(RATES, (METHOD, [{"name": "tent"}, {"name": "eata"}]), vision={}),
        f"{METHOD} is set after it",
    ),
    "searched": (
        case(RATES, vision={"method": TENT, "search": {"space": [{"name": "learningRate", "values": [1]}]}}),
        "the search chooses learningRate",
    ),
    "nothing to search": (case(vision={"search": {}}), "sourceOnly has no parameter left to search"),
}

ACCEPTED = {
    "one heir": case(DELAYS, link=FAR, groups=[OWN, PLAIN]),
    "repeated": case(link=NEAR, groups=[OWN]),
    "heir at one point": case(
        ("population.groups.plain.weight", [0, 1]), DELAYS, link=FAR, groups=[OWN, PLAIN | {"weight": 0}]
    ),
    "own link swept away": case(("population.groups.own.link", [None, NEAR]), link=FAR, groups=[OWN]),
    "filled at one point": case(("population.users", [1, 25]), groups=[PLAIN | {"weight": 24}, OWN]),
    "filled by a search": case(
        groups=[PLAIN | {"weight": 24}, OWN], experiment={"capacity": {"maxUsers": 25}}
    ),
    "price": case(PRICES, experiment=SEARCH),
    "an endpoint's price": case(PRICES, backend={"endpoint": "ws://edge.example:1"}, experiment=SEARCH),
    "an idle pool's price": case(
        PRICES, pool="a", backend={"app": "lego", "pools": [PRICED, {"name": "b"}]}, experiment=SEARCH
    ),
    "other groups": case(("population.groups", [[PLAIN]]), groups=[PLAIN, OWN]),
    "fewer users than groups": case(users=1, groups=[PLAIN, OWN]),
    "switched off": case(groups=[PLAIN, OWN | {"weight": 0}]),
    "each pool in turn": case(("population.pool", ["a", "b"]), backend=POOLS | {"replicas": 4}),
    "one way": case(DELAYS, link={"uplink": NEAR}),
    "the real network": case(link=FAR, experiment={"shaping": "none"}),
    "whole, then a field": case(("population.link", [{"preset": "lte"}]), DELAYS),
    "another model": case(("population.model", [{"human": {}}]), model={"stoic": {}}),
    "another link": case(("population.link", [NEAR, FAR]), link={"preset": "lte"}),
    "names": case((f"{METHOD}.name", ["tent", "eata"]), vision={"method": TENT}),
    "parameters repeated": case((METHOD, [TENT, {"name": "eata"}]), vision={"method": TENT}),
    "one search for all": case((f"{METHOD}.name", ["sourceOnly", "tent"]), vision={"search": {}}),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_reaches_nobody_is_refused_once_and_its_results_still_open(name):
    setup, says = REFUSED[name]
    [problem] = setup_problems(setup, None)
    assert says in str(problem)
    assert Setup.from_yaml(setup.to_yaml()).to_yaml() == setup.to_yaml()


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_reaches_somebody_runs_also_from_its_stored_manifests(name):
    setup = ACCEPTED[name]
    assert setup_problems(setup, None) == setup_problems(Setup.from_yaml(setup.to_yaml()), None) == []


@pytest.mark.parametrize(
    ("path", "values", "refused"),
    [
        ("backend.gpu.count", [1, 2], ["local"]),
        ("backend.resources", [{"limits": {"memory": "1Gi"}}], ["local"]),
        ("backend.resources", [{"limits": {"memory": "1Gi", "cpu": 1}}], []),
        ("backend.simulation.cores", [1, 2], ["local", "cluster"]),
    ],
)
def test_a_sweep_is_refused_where_its_setting_is_ignored(path, values, refused):
    setup = case((path, values))
    assert [where for where in (None, "local", "cluster") if setup_problems(setup, where)] == refused


@pytest.mark.parametrize(("count", "problems"), [(1, 1), (2, 0), (5, 0)])
def test_every_target_arrives(count, problems):
    trace_set = _resource(TraceSet, "t", {"domains": DOMAINS | {"count": count}})
    found = resource_problems(trace_set, None)
    assert len(found) == problems
    assert all("1 of the 2 targets would never arrive" in str(problem) for problem in found)
