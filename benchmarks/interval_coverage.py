"""How often the 95% intervals hold the true figure, with correlated samples and runs that differ."""

import argparse
import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from benchmarks.capacity_trials import hidden_series
from cloudletbench_analysis.metrics.collection import BLOCKS
from cloudletbench_analysis.stats.distribution import Distribution
from cloudletbench_analysis.stats.intervals import spread_intervals

MEDIAN_MS, SIGMA = 40.0, 0.5
TRUTH = {
    "mean": MEDIAN_MS * math.exp(SIGMA**2 / 2),
    "p50": MEDIAN_MS,
    "p95": MEDIAN_MS * math.exp(SIGMA * special.ndtri(0.95)),
    "p99": MEDIAN_MS * math.exp(SIGMA * special.ndtri(0.99)),
}


@dataclass(frozen=True)
class Design:
    """Round trips are log-normal."""

    runs: int
    samples: int
    """In each run."""
    correlation: float
    """Of their logarithms, from one sample to the next."""
    run_share: float
    """How much of that variance is common to a whole run."""

    def clusters(self, random: np.random.Generator) -> list[np.ndarray]:
        runs = [
            hidden_series(self.samples, self.correlation, self.run_share, random) for _ in range(self.runs)
        ]
        hidden = runs if self.runs > 1 else np.array_split(runs[0], BLOCKS)
        return [MEDIAN_MS * np.exp(SIGMA * series) for series in hidden]


DESIGNS = [
    Design(1, 3000, 0, 0),
    Design(1, 3000, 0.9, 0),
    Design(1, 100, 0.5, 0),
    Design(2, 1000, 0.9, 0.2),
    Design(3, 35, 0.5, 0.2),
    Design(3, 1000, 0.9, 0.2),
    Design(5, 1000, 0.9, 0.5),
    Design(10, 1000, 0.9, 0.2),
    Design(30, 70, 0.5, 0.5),
    Design(1, 3000, 0.9, 0.2),
]


def coverage(design: Design, trials: int, seed: int = 1) -> dict[str, float]:
    """By figure. `naive` is the mean's textbook interval, which takes the samples to be independent."""
    random = np.random.default_rng(seed)
    held = dict.fromkeys([*TRUTH, "naive"], 0)
    for _ in range(trials):
        clusters = design.clusters(random)
        samples = np.concatenate(clusters)
        spreads = [spread for cluster in clusters if (spread := Distribution.of(cluster).spread())]
        intervals = spread_intervals(Distribution.of(samples), spreads, 0.95)
        for figure, truth in TRUTH.items():
            low, high = intervals[figure]
            held[figure] += (low or 0) <= truth <= (high or math.inf)
        held["naive"] += abs(samples.mean() - TRUTH["mean"]) <= 1.96 * samples.std() / len(samples) ** 0.5
    return {figure: count / trials for figure, count in held.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials = parser.parse_args().trials
    print(f"{trials} trials a row.\n")
    print("| Runs | Samples a run | Correlation | Run's share | Mean | p50 | p95 | p99 | Textbook mean |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
    for design in DESIGNS:
        shares = " | ".join(f"{share:.0%}" for share in coverage(design, trials).values())
        print(
            f"| {design.runs} | {design.samples} | {design.correlation:g} | {design.run_share:g} | {shares} |"
        )


if __name__ == "__main__":
    main()
