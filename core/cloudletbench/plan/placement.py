"""Which backend instance serves each user, and which emulator shard plays them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from cloudletbench.errors import InputError
from cloudletbench.plan.emulator_cpu import cores_per_user
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.experiment import MAX_USERS_PER_SHARD, ExperimentSpec
from cloudletbench.resources.population import ResolvedGroup, apportion
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import (
    DEVICE_SHARD,
    Assignment,
    Instance,
    Provenance,
    RunningInstance,
    Seat,
    Shaping,
    Shard,
)
from cloudletbench.results.runs import Point, Run

SHARD_UTILIZATION = 0.4
"""Of a core, what a shard is filled to. On a core of half the speed it is then still below saturation."""
_MOST_USERS_UNASKED = 1000
"""However little they send, each takes memory and sockets."""
_FULL = 1 + 1e-9
"""Shares of a shard are rounded as they are added up."""


@dataclass(frozen=True)
class Placement:
    instances: list[Instance]
    shards: list[Shard]
    seats: list[Seat]
    cores: list[float]
    """By shard, the CPU that its users are expected to take."""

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


def check_placement(point: Point, *, users_per_shard: int | None) -> None:
    """Raises InputError where `place` would, without the cost of seating every user."""
    if point.on_device:
        return
    pools = [pool.name for pool in point.backend.resolved_pools()]
    for group in point.groups:
        _pool_of(group, pools)
        asked = group.users_per_node or users_per_shard
        if group.link and group.link.is_shared and group.users > (asked or MAX_USERS_PER_SHARD):
            setting = "usersPerNode" if group.users_per_node else "emulator.usersPerShard"
            obstacle = f"{setting} is {asked}" if asked else f"that holds {MAX_USERS_PER_SHARD} at most"
            raise InputError(
                f"the {group.users} users of group {group.name} share a bottleneck, so they must fit in one "
                f"emulator, but {obstacle}"
            )


def place_run(setup: Setup, point: Point, provenance: Provenance, *, is_compiled: bool = True) -> Placement:
    """With shards of the size that the Experiment asks for, or else that their users' CPU allows."""
    trace = provenance.traces[point.trace_set]
    cores = cores_per_user(point, trace, provenance.shaping, setup.spec.accuracy, is_compiled=is_compiled)
    return place(point, users_per_shard=setup.spec.emulator.users_per_shard, cores=cores)


def place(
    point: Point, *, users_per_shard: int | None, cores: Mapping[str, float] | None = None
) -> Placement:
    """`cores` is what one user of each group takes.

    Shared replicas exist even where no user reaches them, so that they can be kept between runs.
    """
    if point.on_device:
        return Placement(instances=[], shards=[Shard(index=DEVICE_SHARD, groups=[])], seats=[], cores=[0.0])
    check_placement(point, users_per_shard=users_per_shard)
    groups, cores = point.groups, cores or {}
    replicas = {pool.name: pool.replicas or 1 for pool in point.backend.resolved_pools()}
    per_user = point.backend.instances == "perUser"
    shards, shard_of_user = _fill_shards(groups, users_per_shard, cores)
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
    expected = [0.0] * len(shards)
    for seat in seats:
        expected[seat.shard] += cores.get(seat.group, 0.0)
    return Placement(instances, shards, seats, expected)


def count_instances(point: Point) -> dict[str, int]:
    """By pool. Like the next, without the cost of seating every user."""
    replicas = {pool.name: pool.replicas or 1 for pool in point.backend.resolved_pools()}
    if point.backend.instances == "shared":
        return replicas
    users = dict.fromkeys(replicas, 0)
    for group in point.groups:
        users[_pool_of(group, list(replicas))] += group.users
    return users


def count_shards(point: Point, spec: ExperimentSpec, trace: TraceInfo) -> int:
    """Before the shaping is decided, `auto` counts as whichever mode needs more."""
    modes: list[Shaping] = ["netem", "model"] if spec.shaping == "auto" else [spec.shaping]
    costs = (cores_per_user(point, trace, mode, spec.accuracy) for mode in modes)
    return max(len(_fill_shards(point.groups, spec.emulator.users_per_shard, cores)[0]) for cores in costs)


def _pool_of(group: ResolvedGroup, pools: list[str]) -> str:
    if group.pool is None and len(pools) > 1:
        raise InputError(f"group {group.name} needs a pool: one of {', '.join(pools)}")
    if group.pool is not None and group.pool not in pools:
        raise InputError(
            f"group {group.name} names pool {group.pool}, but the backend has {', '.join(pools)}"
        )
    return group.pool or pools[0]


def _fill_shards(
    groups: list[ResolvedGroup], users_per_shard: int | None, cores: Mapping[str, float]
) -> tuple[list[Shard], list[int]]:
    members: list[list[ResolvedGroup]] = []
    filled: list[float] = []
    """The share of each shard that is taken."""
    shard_of_user: list[int] = []
    for group in groups:
        limit = group.users_per_node or users_per_shard or _users_that_fit(group, cores.get(group.name, 0.0))
        parts = apportion(group.users, [1] * math.ceil(group.users / limit))
        room = _FULL - min(parts, default=0) / limit
        # The parts are as few as can be, so no two of them fit in one shard.
        open_shards = [
            i for i, shard in enumerate(members) if filled[i] <= room and _can_mix(shard[0], group)
        ]
        for size in parts:
            index = next((i for i in open_shards if filled[i] + size / limit <= _FULL), len(members))
            if index < len(members):
                open_shards.remove(index)
            else:
                members.append([])
                filled.append(0.0)
            members[index].append(group)
            filled[index] += size / limit
            shard_of_user += [index] * size
    shards = [Shard(index=i, groups=[group.name for group in shard]) for i, shard in enumerate(members)]
    return shards, shard_of_user


def _users_that_fit(group: ResolvedGroup, cores: float) -> int:
    fit = max(1, int(min(SHARD_UTILIZATION / cores if cores else math.inf, _MOST_USERS_UNASKED)))
    return max(fit, group.users) if group.link and group.link.is_shared else fit


def _can_mix(one: ResolvedGroup, other: ResolvedGroup) -> bool:
    return (
        one.users_per_node is None
        and other.users_per_node is None
        and (one.node_selector, one.tolerations, one.affinity)
        == (other.node_selector, other.tolerations, other.affinity)
    )
