"""Pools that run on the same cores. Each may use half of them, and yet none is left."""

from collections import defaultdict
from dataclasses import replace

from cloudletbench.resources.quantities import parse_cpu_set
from cloudletbench_analysis.metrics.replicas import replicas_by_pool
from cloudletbench_analysis.metrics.resource_use import BUSY, LevelSum, PoolUse
from cloudletbench_analysis.samples.attempts import StoredAttempt


class SharedCores:
    def __init__(self, site: StoredAttempt) -> None:
        pools = {pool.name: pool for pool in site.point.backend.resolved_pools()}
        self._sets = {name: parse_cpu_set(pool.cpu_set) for name, pool in pools.items() if pool.cpu_set}
        self._on_node: defaultdict[str, set[str]] = defaultdict(set)
        """The pools that have a replica there."""
        self._cores_of_node: dict[str, float | None] = {}
        for pool, replicas in replicas_by_pool(site, site.resources).items():
            for replica in replicas:
                if node := replica.node:
                    self._on_node[node].add(pool)
                    self._cores_of_node[node] = replica.node_cores or self._cores_of_node.get(node)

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
        shares = [own.levels["cpuShare"].mean] if "cpuShare" in own.levels else []
        for node, pools in self._on_node.items():
            if pool in pools and (cores := len(self._sets.get(pool, ())) or self._cores_of_node.get(node)):
                used = (use[name].cores_by_node.get(node, 0) * self._part(name, on=pool) for name in pools)
                shares.append(sum(used) / cores)
        if not shares:
            return own
        share, seconds = max(shares), own.levels["cpuCores"].seconds
        levels = own.levels | {"cpuShare": LevelSum(share * seconds, seconds, share)}
        return replace(own, levels=levels, cpu_saturated=own.cpu_saturated or share >= BUSY)
