"""Which backend instance serves each user, and which emulator shard plays them."""

import math
from dataclasses import dataclass

from cloudletbench.errors import InputError
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.population import ResolvedGroup, apportion
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import (
    DEVICE_SHARD,
    Assignment,
    Instance,
    RunningInstance,
    Seat,
    Shaping,
    Shard,
)
from cloudletbench.results.runs import Point, Run


@dataclass(frozen=True)
class Placement:
    instances: list[Instance]
    shards: list[Shard]
    seats: list[Seat]

    def assignment(
        self, setup: Setup, run: Run, trace: TraceInfo, shaping: Shaping, instances: list[RunningInstance]
    ) -> Assignment:
        """`instances` says where each of those placed runs."""
        return Assignment(
            experiment=setup.experiment.name,
            run=run,
            objective=setup.spec.effective_objective,
            accuracy=setup.spec.accuracy,
            shaping=shaping,
            trace=trace,
            instances=instances,
            shards=self.shards,
            seats=self.seats,
        )


def check_placement(point: Point, *, users_per_shard: int) -> None:
    """Raises InputError where `place` would, without the cost of seating every user."""
    if point.on_device:
        return
    pools = [pool.name for pool in point.backend.resolved_pools()]
    for group in point.groups:
        _pool_of(group, pools)
        limit = group.users_per_node or users_per_shard
        if group.link and group.link.is_shared and group.users > limit:
            setting = "usersPerNode" if group.users_per_node else "emulator.usersPerShard"
            raise InputError(
                f"the {group.users} users of group {group.name} share a bottleneck, so they must fit in one "
                f"emulator, but {setting} is {limit}"
            )


def place(point: Point, *, users_per_shard: int) -> Placement:
    """Shared replicas exist even where no user reaches them, so that they can be kept between runs."""
    if point.on_device:
        return Placement(instances=[], shards=[Shard(index=DEVICE_SHARD, groups=[])], seats=[])
    check_placement(point, users_per_shard=users_per_shard)
    groups = point.groups
    replicas = {pool.name: pool.replicas or 1 for pool in point.backend.resolved_pools()}
    per_user = point.backend.instances == "perUser"
    shards, shard_of_user = _fill_shards(groups, users_per_shard)
    served = dict.fromkeys(replicas, 0)
    seats: list[Seat] = []
    for group in groups:
        pool = _pool_of(group, list(replicas))
        for _ in range(group.users):
            number = served[pool] if per_user else served[pool] % replicas[pool]
            served[pool] += 1
            user = len(seats)
            seats.append(
                Seat(user=user, group=group.name, instance=f"{pool}-{number}", shard=shard_of_user[user])
            )
    sizes = count_instances(point)
    instances = [Instance(name=f"{pool}-{n}", pool=pool) for pool, size in sizes.items() for n in range(size)]
    return Placement(instances, shards, seats)


def count_instances(point: Point) -> dict[str, int]:
    """By pool. Like the next, without the cost of seating every user."""
    replicas = {pool.name: pool.replicas or 1 for pool in point.backend.resolved_pools()}
    if point.backend.instances == "shared":
        return replicas
    users = dict.fromkeys(replicas, 0)
    for group in point.groups:
        users[_pool_of(group, list(replicas))] += group.users
    return users


def count_shards(point: Point, *, users_per_shard: int) -> int:
    return len(_fill_shards(point.groups, users_per_shard)[0])


def _pool_of(group: ResolvedGroup, pools: list[str]) -> str:
    if group.pool is None and len(pools) > 1:
        raise InputError(f"group {group.name} needs a pool: one of {', '.join(pools)}")
    if group.pool is not None and group.pool not in pools:
        raise InputError(
            f"group {group.name} names pool {group.pool}, but the backend has {', '.join(pools)}"
        )
    return group.pool or pools[0]


def _fill_shards(groups: list[ResolvedGroup], users_per_shard: int) -> tuple[list[Shard], list[int]]:
    members: list[list[ResolvedGroup]] = []
    sizes: list[int] = []
    shard_of_user: list[int] = []
    for group in groups:
        limit = group.users_per_node or users_per_shard
        parts = apportion(group.users, [1] * math.ceil(group.users / limit))
        room = limit - min(parts, default=0)
        # The parts are as few as can be, so no two of them fit in one shard.
        open_shards = [i for i, shard in enumerate(members) if sizes[i] <= room and _can_mix(shard[0], group)]
        for size in parts:
            index = next((i for i in open_shards if sizes[i] + size <= limit), len(members))
            if index < len(members):
                open_shards.remove(index)
            else:
                members.append([])
                sizes.append(0)
            members[index].append(group)
            sizes[index] += size
            shard_of_user += [index] * size
    shards = [Shard(index=i, groups=[group.name for group in shard]) for i, shard in enumerate(members)]
    return shards, shard_of_user


def _can_mix(one: ResolvedGroup, other: ResolvedGroup) -> bool:
    return (
        one.users_per_node is None
        and other.users_per_node is None
        and (one.node_selector, one.tolerations, one.affinity)
        == (other.node_selector, other.tolerations, other.affinity)
    )
