"""The runs of one point, added up one at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from cloudletbench.plan.capacity import is_unmeasurable
from cloudletbench.results.figures import Cluster
from cloudletbench.results.layout import AttemptPaths
from cloudletbench_analysis.summary.cache import recall, remember
from cloudletbench_analysis.summary.digest import Digest, RunFacts, RunSum, cluster_of, digest_of
from cloudletbench_analysis.summary.scan import parts_of
from cloudletbench_analysis.summary.sums import BlockSum

_FEWEST_WORTH_KEEPING = 10


@dataclass
class Pooled:
    """Their sum, and a few figures of each."""

    sums: RunSum = field(default_factory=RunSum)
    runs: list[RunFacts] = field(default_factory=list)
    blocks: dict[str, list[Cluster]] = field(default_factory=dict)
    """Of the latest run. Like the next, by scope."""
    run_clusters: dict[str, list[Cluster]] = field(default_factory=dict)

    def add(self, digest: Digest) -> None:
        self.sums += digest.sums
        self.runs.append(digest.facts)
        self.blocks = digest.blocks
        for name, scope in digest.sums.scopes.items():
            rtts = BlockSum(scope.outcomes, scope.rich.rtt, scope.poor.rtt, scope.stream.latency)
            self.run_clusters.setdefault(name, []).append(cluster_of(digest.facts.verdict.run, None, rtts))

    def clusters(self, scope: str) -> list[Cluster]:
        return (self.run_clusters if len(self.runs) > 1 else self.blocks).get(scope, [])

    def names(self, kind: str) -> list[str]:
        return list(parts_of(self.sums.scopes, kind))

    def worst(self, figure: Callable[[RunFacts], float | None]) -> float | None:
        known = [value for run in self.runs if (value := figure(run)) is not None]
        return round(max(known), 4) if known else None


@dataclass
class PointRuns:
    fingerprints: list[str] = field(default_factory=list)
    everything: Pooled = field(default_factory=Pooled)
    valid: Pooled = field(default_factory=Pooled)
    """Only in a search."""

    @property
    def counted(self) -> Pooled:
        valid, runs = len(self.valid.runs), len(self.everything.runs)
        return self.valid if valid and not is_unmeasurable(valid=valid, runs=runs) else self.everything


_POINT_RUNS = TypeAdapter(PointRuns)


def pool_runs(
    folder: Path, index: int, attempts: Mapping[AttemptPaths, str], *, is_search: bool
) -> PointRuns:
    """`attempts` has each one's fingerprint. Earlier sums are carried on, if their files are the same."""
    name, key, fingerprints = f"pooled-{index}", str(is_search), list(attempts.values())
    runs = recall(folder, name, key, _POINT_RUNS)
    if runs is None or runs.fingerprints != fingerprints[: len(runs.fingerprints)]:
        runs = PointRuns()
    for paths in list(attempts)[len(runs.fingerprints) :]:
        digest = digest_of(folder, paths)
        runs.everything.add(digest)
        if is_search and not digest.facts.verdict.problems:
            runs.valid.add(digest)
    runs.fingerprints = fingerprints
    if len(attempts) >= _FEWEST_WORTH_KEEPING:
        remember(folder, name, key, _POINT_RUNS, runs)
    return runs
