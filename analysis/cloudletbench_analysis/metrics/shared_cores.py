"""Pools that run on the same cores. Each may use half of them, and yet none is left."""

from collections import Counter, defaultdict
from dataclasses import replace

from cloudletbench.resources.quantities import parse_cpu_set
from cloudletbench_analysis.metrics.resource_use import BUSY, LevelSum, PoolUse
from cloudletbench_analysis.samples.attempts import StoredAttempt


class SharedCores:
    def __init__(self, site: StoredAttempt) -> None:
        pools = {pool.name: pool for pool in site.point.backend.resolved_pools()}
        instances = [instance for instance in site.assignment.instances if instance.node]
        self._sets = {name: parse_cpu_set(pool.cpu_set) for name, pool in pools.items() if pool.cpu_set}
        self._on_node: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        """How many instances of each pool."""
        self._instances = Counter(instance.pool for instance in instances)
        self._cores_of_node = {instance.node: instance.node_cores for instance in instances}
        for instance in instances:
            self._on_node[instance.node][instance.pool] += 1

    def neighbours(self, pool: str) -> set[str]:
        """The other pools whose instances run on its cores."""
        beside = {other for pools in self._on_node.values() if pool in pools for other in pools}
        return {other for other in beside - {pool} if self._part(other, on=pool)}

    def added_up(self, use: dict[str, PoolUse]) -> dict[str, PoolUse]:
        """With what its neighbours use in each pool's share of its cores."""
        return {pool: self._with_neighbours(pool, use) for pool in use}

    def _part(self, pool: str, *, on: str) -> float:
        """Of a pool's CPU time. One that may run anywhere is taken to avoid cores that others are tied to."""
        if on not in self._sets:
            return 1.0
        own = self._sets.get(pool)
        return len(own & self._sets[on]) / len(own) if own else 0.0

    def _with_neighbours(self, pool: str, use: dict[str, PoolUse]) -> PoolUse:
        own = use[pool]
        if "cpuCores" not in own.levels or not self.neighbours(pool):
            return own
        used = {
            name: each.levels["cpuCores"].mean / self._instances[name] * self._part(name, on=pool)
            for name, each in use.items()
            if "cpuCores" in each.levels and self._instances[name]
        }
        shares = [own.levels["cpuShare"].mean] if "cpuShare" in own.levels else []
        for node, pools in self._on_node.items():
            if pool in pools and (cores := len(self._sets.get(pool, ())) or self._cores_of_node.get(node)):
                shares.append(sum(used.get(name, 0) * count for name, count in pools.items()) / cores)
        if not shares:
            return own
        share, seconds = max(shares), own.levels["cpuCores"].seconds
        levels = own.levels | {"cpuShare": LevelSum(share * seconds, seconds, share)}
        return replace(own, levels=levels, cpu_saturated=own.cpu_saturated or share >= BUSY)
