import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cloudletbench.errors import InputError
from cloudletbench.plan.differences import differences
from cloudletbench.plan.emulator_cpu import cores_per_user
from cloudletbench.plan.placement import SHARD_UTILIZATION, count_shards, place
from cloudletbench.plan.points import point_with
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.trace_info import TraceInfo
from tests.plan.setups import make_setup


def placed(population, *, users_per_shard=200, **backend):
    point = point_with(make_setup(population=population, backend={"app": "lego", **backend}), {}, index=0)
    return place(point, users_per_shard=users_per_shard)


group_settings = st.fixed_dictionaries(
    {"weight": st.integers(0, 4)},
    optional={"usersPerNode": st.integers(1, 9), "nodeSelector": st.sampled_from([{"at": "a"}, {"at": "b"}])},
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(1, 60), st.lists(group_settings, max_size=4), st.integers(1, 20), st.integers(1, 5))
def test_every_user_gets_one_seat_within_the_limits(users, more_groups, users_per_shard, replicas):
    groups = {f"g{index}": group for index, group in enumerate([{"weight": 1}, *more_groups])}
    population = {"users": users, "groups": [{"name": name, **group} for name, group in groups.items()]}
    placement = placed(population, users_per_shard=users_per_shard, replicas=replicas)
    assert [seat.user for seat in placement.seats] == list(range(users))
    served = Counter(seat.instance for seat in placement.seats)
    loads = [served[instance.name] for instance in placement.instances]
    assert len(loads) == replicas and sum(loads) == users and max(loads) - min(loads) <= 1
    for shard in placement.shards:
        members = [seat.group for seat in placement.seats if seat.shard == shard.index]
        assert sorted(shard.groups) == sorted(set(members))
        assert len({str(groups[name].get("nodeSelector")) for name in members}) == 1
        for name in shard.groups:
            assert len(members) <= groups[name].get("usersPerNode", users_per_shard)
            assert "usersPerNode" not in groups[name] or shard.groups == [name]


def test_each_user_can_have_an_instance_in_their_groups_pool():
    population = {
        "users": 3,
        "groups": [{"name": "a", "weight": 2, "pool": "far"}, {"name": "b", "pool": "near"}],
    }
    placement = placed(population, instances="perUser", pools=[{"name": "near"}, {"name": "far"}])
    assert [seat.instance for seat in placement.seats] == ["far-0", "far-1", "near-0"]
    assert sorted(instance.name for instance in placement.instances) == ["far-0", "far-1", "near-0"]


def test_users_behind_one_bottleneck_are_never_split():
    population = {"users": 5, "link": {"bottleneck": {"rate": "10Mbit"}}}
    assert len(placed(population, users_per_shard=5).shards) == 1
    with pytest.raises(InputError, match="share a bottleneck"):
        placed(population, users_per_shard=4)


def trace(fps=15, frame_bytes=30_000):
    return TraceInfo(digest="sha256:0", steps=1, frames=10, fps=fps, size_bytes=10 * frame_bytes)


def sized(
    population,
    *,
    shaping="model",
    users_per_shard=None,
    backend=None,
    accuracy=None,
    is_compiled=True,
    **of_trace,
):
    point = point_with(make_setup(population=population, backend=backend or {"app": "lego"}), {}, index=0)
    scoring = accuracy and Accuracy.parse(accuracy)
    cores = cores_per_user(point, trace(**of_trace), shaping, scoring, is_compiled=is_compiled)
    return place(point, users_per_shard=users_per_shard, cores=cores)


def test_whatever_makes_users_costlier_gives_more_shards():
    def shards(link=None, sampling=None, **others):
        return len(sized({"users": 20_000, "link": link, "sampling": sampling}, **others).shards)

    clean, lossy = {"delay": "10ms"}, {"preset": "weakWifi"}
    assert shards() < shards(clean) < shards({"preset": "lte"}) < shards(lossy)
    assert shards({**clean, "schedule": [{"at": "5s", "downlink": {"loss": "1%"}}]}) == shards(lossy)
    assert shards(lossy, shaping="none") == shards() < shards(clean, shaping="netem")
    assert shards(clean, shaping="netem") == shards(lossy, shaping="netem")
    assert shards(lossy) < shards(lossy, is_compiled=False)
    assert (
        shards(accuracy={"reported": {"field": "a"}}) == shards() < shards(accuracy={"text": {"field": "a"}})
    )
    assert shards() < shards(frame_bytes=200_000)
    assert shards(fps=30, sampling={"periodic": {"interval": "100ms"}}) < shards() < shards(fps=30)
    assert shards(backend={"endpoint": "ws://127.0.0.1:1"}) < shards(
        backend={"endpoint": "grpc://127.0.0.1:1"}
    )


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(3, 3000), st.lists(st.sampled_from(["lte", "weakWifi", None]), min_size=1, max_size=3))
def test_shards_that_size_themselves_are_neither_overloaded_nor_mostly_idle(users, presets):
    groups = [{"name": f"g{n}", "link": preset and {"preset": preset}} for n, preset in enumerate(presets)]
    placement = sized({"users": users, "groups": groups})
    assert len(placement.seats) == users and max(placement.cores) <= SHARD_UTILIZATION + 1e-6
    assert len(placement.shards) <= sum(placement.cores) / SHARD_UTILIZATION * 1.02 + len(groups)


def test_users_who_send_little_are_still_limited_and_one_who_sends_too_much_gets_a_shard():
    assert len(sized({"users": 2500}, fps=0.1).shards) == 3
    assert len(sized({"users": 2}, fps=1000, frame_bytes=5_000_000).shards) == 2


def test_a_number_that_was_asked_for_holds_whatever_users_cost():
    population = {"users": 3000, "link": {"preset": "weakWifi"}}
    assert len(sized(population, users_per_shard=3000).shards) == 1
    assert len(sized({**population, "usersPerNode": 1500}).shards) == 2
    assert len(sized({"users": 4}, users_per_shard=1).shards) == 4


def test_a_costly_group_behind_a_bottleneck_gets_one_shard_to_itself():
    groups = [{"name": "cell", "weight": 2000, "link": {"bottleneck": {"rate": "1Gbit"}}}, {"name": "wired"}]
    assert [shard.groups for shard in sized({"users": 2001, "groups": groups}).shards] == [
        ["cell"],
        ["wired"],
    ]
    with pytest.raises(InputError, match="that holds 5000 at most"):
        sized({"users": 5001, "link": groups[0]["link"]})


def test_an_estimate_counts_the_shards_of_the_costlier_way_of_shaping():
    def counted(shaping):
        setup = make_setup(population={"users": 5000, "link": {"delay": "5ms"}}, shaping=shaping)
        return count_shards(point_with(setup, {}, index=0), setup.spec, {"turtle": trace()})

    assert counted("none") < counted("model") < counted("netem") == counted("auto")


def test_results_that_stored_the_former_default_are_of_the_same_experiment():
    def changes(then, now):
        return list(differences(*(make_setup(emulator={"usersPerShard": n}).resources for n in (then, now))))

    assert changes(200, None) == []
    assert changes(75, None) == ["Experiment test: spec.emulator.usersPerShard was 75, and is not set"]
    assert len(changes(None, 200)) == 1


def test_several_pools_need_each_group_to_choose():
    with pytest.raises(InputError, match="needs a pool"):
        placed({}, pools=[{"name": "near"}, {"name": "far"}])


def test_ten_times_the_users_take_ten_times_the_steps_to_place():
    def lines_run(users):
        setup = make_setup(population={"users": users, "groups": [{"name": "a"}, {"name": "b"}]})
        point = point_with(setup, {}, index=0)
        events, before = [], sys.gettrace()

        def count(_frame, event, _argument):
            events.append(event)
            return count

        sys.settrace(count)
        try:
            place(point, users_per_shard=2)
        finally:
            sys.settrace(before)
        return len(events)

    assert lines_run(1000) <= 10.5 * lines_run(100)
