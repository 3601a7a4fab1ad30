import pytest

from cloudletbench.errors import InputError
from cloudletbench.plan.points import point_with, sweep_points
from cloudletbench.plan.setup import Setup
from tests.plan.setups import make_setup

GROUPS = {"groups": [{"name": "wifi", "link": {"delay": "2ms"}}, {"name": "lte"}]}


def test_axes_multiply_and_included_points_follow():
    sweep = {
        "axes": [
            {"path": "population.users", "values": [1, 5]},
            {"path": "traceSet", "values": ["turtle", "b"]},
        ],
        "include": [{"name": "weak", "set": [{"path": "population.groups.wifi.link.loss", "value": "3%"}]}],
    }
    setup = make_setup(population=GROUPS, sweep=sweep, trace_sets=("turtle", "b"))
    points = sweep_points(setup)
    assert [(p.index, p.name, p.population.users, p.trace_set) for p in points] == [
        (0, None, 1, "turtle"),
        (1, None, 1, "b"),
        (2, None, 5, "turtle"),
        (3, None, 5, "b"),
        (4, "weak", 2, "turtle"),
    ]
    links = [point.population.groups[0].link for point in points]
    assert [(link.delay, link.loss) for link in links[3:]] == [(0.002, None), (0.002, 0.03)]
    assert [p.model_dump() for p in sweep_points(Setup.from_yaml(setup.to_yaml()))] == [
        p.model_dump() for p in points
    ]


def test_a_key_may_have_dots_of_its_own():
    parameters = {"backend.nodeSelector.nvidia.com/gpu.product": "T4", "backend.resources.limits.cpu": 2}
    backend = point_with(make_setup(), parameters, index=0).backend
    assert (backend.node_selector, backend.resources.cpu_limit) == ({"nvidia.com/gpu.product": "T4"}, 2)


def test_a_group_may_be_numbered():
    point = point_with(make_setup(population=GROUPS), {"population.groups.1.tokens": 2}, index=0)
    assert [group.tokens for group in point.population.resolved_groups()] == [1, 2]


def test_sweeping_a_whole_value_does_not_leak_into_later_points():
    axes = [
        {"path": "population.link", "values": [{"delay": "1ms"}]},
        {"path": "population.link.loss", "values": ["1%", "2%"]},
    ]
    points = sweep_points(make_setup(sweep={"axes": axes}))
    assert [point.population.link.loss for point in points] == [0.01, 0.02]
    assert points[1].parameters["population.link"] == {"delay": "1ms"}


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        ("population.user", 3, "no such field"),
        ("population.users", 0, "population.users"),
        ("population.users.many", 1, "has no field many"),
        ("population.groups.wlan.weight", 1, "among wifi, lte"),
        ("population.groups.².weight", 1, "among wifi, lte"),
        ("backend.pools.far.replicas", 1, "there are no pools"),
        ("population.link.delay", 5, "needs a unit"),
        ("population.pool", "far", "names pool far"),
        ("population.arrival.window", "1m", "must exceed the arrival window"),
        ("traceSet", "other", "no TraceSet other"),
    ],
)
def test_a_point_that_cannot_run_is_refused(path, value, complaint):
    setup = make_setup(population=GROUPS, duration="30s", sweep={"axes": [{"path": path, "values": [value]}]})
    with pytest.raises(InputError, match=complaint) as refusal:
        sweep_points(setup)
    assert str(refusal.value).startswith(f"at {path}=")


def test_a_huge_sweep_is_refused_before_it_is_built():
    axes = [{"path": f"population.{name}", "values": [*range(1, 1001)]} for name in ("users", "a", "b")]
    with pytest.raises(InputError, match="the limit is"):
        sweep_points(make_setup(sweep={"axes": axes}))


def test_a_point_does_not_inherit_what_an_earlier_one_set():
    container = {"name": "app", "image": "one", "args": ["--slow"]}
    backend = {"port": 80, "template": {"spec": {"containers": [container]}}}
    change = {"path": "backend.template.spec.containers.app.args.0", "value": "--fast"}
    sweep = {"include": [{"name": "fast", "set": [change]}, {"name": "plain", "set": []}]}
    points = sweep_points(make_setup(backend=backend, sweep=sweep))
    assert [p.backend.template["spec"]["containers"][0]["args"] for p in points] == [["--fast"], ["--slow"]]
