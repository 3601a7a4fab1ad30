"""Which backend instance serves each user, and which emulator shard plays them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from cloudletbench.errors import InputError
from cloudletbench.plan.applications import applications, pool_of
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

    @cached_property
    def emulators(self) -> dict[int, list[Shard]]:
        """The shards of each pod or process, by the index of its first."""
        hosted: defaultdict[int, list[Shard]] = defaultdict(list)
        for shard in self.shards:
            hosted[shard.index if shard.beside is None else shard.beside].append(shard)
        return dict(hosted)

    def assignment(
        self,
        setup: Setup,
        run: Run,
        traces: Mapping[str, TraceInfo],
        shaping: Shaping,
        instances: list[RunningInstance],
    ) -> Assignment:
        """`instances` says where each of those placed runs."""
        played = {each.point.trace_set: traces[each.point.trace_set] for each in applications(run.point)}
        return Assignment(
            experiment=setup.experiment.name,
            run=run,
            objective=setup.spec.effective_objective,
            accuracy=setup.spec.accuracy,
            shaping=shaping,
            trace=next(iter(played.values())),
            traces=played if run.point.is_mixed else {},
            instances=instances,
            shards=self.shards,
            seats=self.seats,
        )


def check_placement(point: Point, *, users_per_shard: int | None) -> None:
    """Raises InputError where `place` would, without the cost of seating every user."""
    if point.on_device:
        return
    pools = [pool.name for pool in point.backend.resolved_pools()]
    for name, groups in _named_bottlenecks(point.groups).items():
        _check_bottleneck(name, groups, users_per_shard)
    for group in point.groups:
        pool_of(group, pools)
        asked = group.users_per_node or users_per_shard
        if group.link and group.link.is_shared and group.users > (asked or MAX_USERS_PER_SHARD):
            setting = "usersPerNode" if group.users_per_node else "emulator.usersPerShard"
            obstacle = f"{setting} is {asked}" if asked else f"that holds {MAX_USERS_PER_SHARD} at most"
            raise InputError(
                f"the {group.users} users of group {group.name} share a bottleneck, so they must fit in one "
                f"emulator, but {obstacle}"
            )


def _named_bottlenecks(groups: list[ResolvedGroup]) -> dict[str, list[ResolvedGroup]]:
    sharing = defaultdict(list)
    for group in groups:
        if group.link and group.link.bottleneck_name:
            sharing[group.link.bottleneck_name].append(group)
    return sharing


def _check_bottleneck(name: str, groups: list[ResolvedGroup], users_per_shard: int | None) -> None:
    first = groups[0]
    for group in groups[1:]:
        both = f"group {first.name} and group {group.name} share bottleneck {name}"
        assert first.link and group.link
        if first.link.shared_speeds() != group.link.shared_speeds():
            raise InputError(f"{both}, but give it different speeds")
        if _nodes_of(first) != _nodes_of(group):
            raise InputError(f"{both}, so they run in one emulator, but they ask for different nodes")
    asked = min(group.users_per_node or users_per_shard or MAX_USERS_PER_SHARD for group in groups)
    if len(groups) > 1 and (users := sum(group.users for group in groups)) > asked:
        raise InputError(
            f"the {users} users behind bottleneck {name} must fit in one emulator, which holds {asked}"
        )


def _cores_per_user(
    point: Point, traces: Mapping[str, TraceInfo], spec: ExperimentSpec, shaping: Shaping, is_compiled: bool
) -> dict[str, float]:
    cores: dict[str, float] = {}
    for each in applications(point):
        trace, accuracy = traces[each.point.trace_set], each.accuracy_given(spec.accuracy)
        cores |= cores_per_user(each.point, trace, shaping, accuracy, is_compiled=is_compiled)
    return cores


def place_run(setup: Setup, point: Point, provenance: Provenance, *, is_compiled: bool = True) -> Placement:
    """With shards of the size that the Experiment asks for, or else that their users' CPU allows."""
    cores = _cores_per_user(point, provenance.traces, setup.spec, provenance.shaping, is_compiled)
    return place(point, users_per_shard=setup.spec.emulator.users_per_shard, cores=cores)


def place(
    point: Point, *, users_per_shard: int | None, cores: Mapping[str, float] | None = None
) -> Placement:
    """`cores` is what one user of each group takes.

    Shared replicas exist even where no user reaches them, so that they can be kept between runs. But an
    application without users is not started, so that the others are measured without it.
    """
    if point.on_device:
        return Placement(instances=[], shards=[Shard(index=DEVICE_SHARD, groups=[])], seats=[], cores=[0.0])
    check_placement(point, users_per_shard=users_per_shard)
    groups, cores = point.groups, cores or {}
    sizes = count_instances(point)
    shards, shard_of_user = _fill_shards(point, users_per_shard, cores)
    served = dict.fromkeys(sizes, 0)
    seats: list[Seat] = []
    for group in groups:
        pool = pool_of(group, list(sizes))
        for _ in range(group.users):
            number = served[pool] % sizes[pool]
            served[pool] += 1
            user = len(seats)
            seats.append(
                Seat(user=user, group=group.name, instance=f"{pool}-{number}", shard=shard_of_user[user])
            )
    instances = [Instance(name=f"{pool}-{n}", pool=pool) for pool, size in sizes.items() for n in range(size)]
    expected = [0.0] * len(shards)
    for seat in seats:
        expected[seat.shard] += cores.get(seat.group, 0.0)
    return Placement(instances, shards, seats, expected)


def count_instances(point: Point) -> dict[str, int]:
    """By pool. Like the next, without the cost of seating every user."""
    pools = {pool.name: pool for pool in point.backend.resolved_pools()}
    counts = dict.fromkeys(pools, 0)
    for group in point.groups:
        counts[pool_of(group, list(pools))] += group.users
    for name, backend in point.backend.by_pool().items():
        load = pools[name].competing_load
        if backend.instances == "shared" and (counts[name] or not point.is_mixed or (load and load.workers)):
            counts[name] = pools[name].replicas or 1
    return counts


def count_shards(point: Point, spec: ExperimentSpec, traces: Mapping[str, TraceInfo]) -> int:
    """Their pods or processes. Before the shaping is decided, `auto` counts as whichever mode needs more."""
    modes: list[Shaping] = ["netem", "model"] if spec.shaping == "auto" else [spec.shaping]
    costs = (_cores_per_user(point, traces, spec, mode, True) for mode in modes)
    filled = (_fill_shards(point, spec.emulator.users_per_shard, cores)[0] for cores in costs)
    return max(sum(shard.beside is None for shard in shards) for shards in filled)


def _fill_shards(
    point: Point, users_per_shard: int | None, cores: Mapping[str, float]
) -> tuple[list[Shard], list[int]]:
    groups = [group for group in point.groups if group.users]
    application = {group.name: each.name for each in applications(point) for group in each.point.groups}
    shards: list[Shard] = []
    shards_of: defaultdict[str, list[int]] = defaultdict(list)
    """By group, that of each user."""

    def add(users: dict[str, int], beside: int | None = None) -> None:
        for name, count in users.items():
            shards_of[name] += [len(shards)] * count
        shards.append(Shard(index=len(shards), groups=list(users), beside=beside))

    def by_application(some: list[ResolvedGroup]) -> Iterator[list[ResolvedGroup]]:
        for name in dict.fromkeys(application[group.name] for group in some):
            yield [group for group in some if application[group.name] == name]

    for sharing in _named_bottlenecks(groups).values():
        first = len(shards)
        for own in by_application(sharing):
            add({group.name: group.users for group in own}, first if len(shards) > first else None)
    for own in by_application([group for group in groups if group.name not in shards_of]):
        for users in _packed(own, users_per_shard, cores):
            add(users)
    return shards, [shard for group in groups for shard in shards_of[group.name]]


def _packed(
    groups: list[ResolvedGroup], users_per_shard: int | None, cores: Mapping[str, float]
) -> list[dict[str, int]]:
    """For each shard, its users of each group."""
    members: list[dict[str, int]] = []
    firsts: list[ResolvedGroup] = []
    filled: list[float] = []
    """The share of each shard that is taken."""
    for group in groups:
        limit = group.users_per_node or users_per_shard or _users_that_fit(group, cores.get(group.name, 0.0))
        parts = apportion(group.users, [1] * math.ceil(group.users / limit))
        room = _FULL - min(parts) / limit
        # The parts are as few as can be, so no two of them fit in one shard.
        open_shards = [i for i, first in enumerate(firsts) if filled[i] <= room and _can_mix(first, group)]
        for size in parts:
            index = next((i for i in open_shards if filled[i] + size / limit <= _FULL), len(members))
            if index < len(members):
                open_shards.remove(index)
            else:
                members.append({})
                firsts.append(group)
                filled.append(0.0)
            members[index][group.name] = size
            filled[index] += size / limit
    return members


def _users_that_fit(group: ResolvedGroup, cores: float) -> int:
    fit = max(1, int(min(SHARD_UTILIZATION / cores if cores else math.inf, _MOST_USERS_UNASKED)))
    return max(fit, group.users) if group.link and group.link.is_shared else fit


def _can_mix(one: ResolvedGroup, other: ResolvedGroup) -> bool:
    return not (one.users_per_node or other.users_per_node) and _nodes_of(one) == _nodes_of(other)


def _nodes_of(group: ResolvedGroup) -> object:
    return group.node_selector, group.tolerations, group.affinity
