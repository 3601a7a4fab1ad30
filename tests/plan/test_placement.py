import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cloudletbench.errors import InputError
from cloudletbench.plan.placement import place
from cloudletbench.plan.points import point_with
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
