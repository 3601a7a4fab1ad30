"""How often `compare` raises a false alarm, and how often it finds a slowdown, in seeded trials."""

import argparse
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import signal

from cloudletbench.results.figures import Spread
from cloudletbench.results.runs import Tally
from cloudletbench_analysis.comparison.intervals import Events, Times
from cloudletbench_analysis.comparison.judging import Judge
from cloudletbench_analysis.comparison.records import Difference
from cloudletbench_analysis.metrics.collection import BLOCKS
from cloudletbench_analysis.stats.distribution import Distribution

RICH_FRAMES, POOR_FRAMES = 100, 1000
SIGMA, CORRELATION = 0.3, 0.8
LOSS_BURSTS, BURST_FRAMES, REWOUND = 1.0, 3, 0.03
TIMES = {"feedbackRich.rttMs.p50": 0, "feedbackRich.rttMs.p95": 0, "feedbackPoor.rttMs.p50": 1}

Side = tuple[Times, Times, Events, Events]
"""Rich and poor round trips, lost frames and rewound steps."""


@dataclass(frozen=True)
class Case:
    factor: float
    """By which the first point is slowed down."""
    everywhere: bool = False
    tolerance: float = 0.1


@dataclass(frozen=True)
class Design:
    """Round trips are log-normal, and correlated from one frame to the next. Frames are lost in bursts."""

    baseline_runs: int
    candidate_runs: int
    points: int
    run_spread: float
    """The standard deviation of the logarithm of a factor that is common to a whole run."""

    def times(self, levels: np.ndarray, frames: int, random: np.random.Generator) -> Times:
        shocks = random.normal(size=(len(levels), frames))
        shocks[:, 1:] *= math.sqrt(1 - CORRELATION**2)
        runs = levels[:, None] * np.exp(SIGMA * signal.lfilter([1], [1, -CORRELATION], shocks))
        clusters = runs if len(runs) > 1 else np.array_split(runs[0], BLOCKS)
        pooled, *spreads = (s for part in (runs.ravel(), *clusters) if (s := Distribution.of(part).spread()))
        return Times(pooled, spreads, len(runs))

    def side(self, runs: int, random: np.random.Generator) -> Side:
        levels = 100 * np.exp(random.normal(0, self.run_spread, runs))
        parts = runs if runs > 1 else BLOCKS
        bursts = random.poisson(LOSS_BURSTS * runs / parts, parts)
        lost = [Tally(bad=int(n) * BURST_FRAMES, total=POOR_FRAMES * runs // parts) for n in bursts]
        rewound = [Tally(bad=int(n), total=RICH_FRAMES) for n in random.binomial(RICH_FRAMES, REWOUND, runs)]
        return (
            self.times(levels, RICH_FRAMES, random),
            self.times(levels, POOR_FRAMES, random),
            Events(sum(lost, Tally()), lost, runs),
            Events(sum(rewound, Tally()), rewound, runs),
        )


def slowed(times: Times, factor: float) -> Times:
    def scaled(spread: Spread) -> Spread:
        return spread.model_copy(update={"p50": spread.p50 * factor, "p95": spread.p95 * factor})

    return Times(scaled(times.pooled), [scaled(cluster) for cluster in times.clusters], times.runs)


def differences(points: list[tuple[Side, Side]], case: Case) -> Iterator[Difference]:
    judge = Judge(case.tolerance, len(points))
    factors = [case.factor if case.everywhere or index == 0 else 1 for index in range(len(points))]
    for path, kind in TIMES.items():
        pairs = [(old[kind], slowed(new[kind], f)) for (old, new), f in zip(points, factors, strict=True)]
        yield from (judge.times(path, *pair, too_few=False) for pair in pairs)
        if len(pairs) > 1:
            yield judge.overall(path, pairs)
    for old, new in points:
        yield judge.events("lost", old[2], new[2], limit=0.01)
        yield judge.events("rewound", old[3], new[3], limit=0.05)


DESIGNS = [
    Design(1, 1, 1, 0),
    Design(1, 1, 1, 0.1),
    Design(2, 2, 1, 0.05),
    Design(2, 2, 1, 0.25),
    Design(2, 2, 1, 0.5),
    Design(2, 2, 4, 0.25),
    Design(3, 3, 1, 0.05),
    Design(3, 3, 8, 0.05),
    Design(3, 3, 4, 0.25),
    Design(5, 1, 1, 0.05),
    Design(5, 5, 4, 0.05),
    Design(10, 3, 2, 0.05),
]
CASES = {
    "Same, tolerance 0": Case(1, tolerance=0),
    "Same": Case(1),
    "One point +30%": Case(1.3),
    "One twice": Case(2),
    "One four times": Case(4),
    "All +30%": Case(1.3, everywhere=True),
    "All twice": Case(2, everywhere=True),
}


def alarm_rates(design: Design, cases: Sequence[Case], trials: int, seed: int = 1) -> list[float]:
    random, alarms = np.random.default_rng(seed), np.zeros(len(cases))
    for _ in range(trials):
        points = [
            (design.side(design.baseline_runs, random), design.side(design.candidate_runs, random))
            for _ in range(design.points)
        ]
        alarms += [any(d.verdict == "worse" for d in differences(points, case)) for case in cases]
    return [float(count / trials) for count in alarms]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials = parser.parse_args().trials
    print(f"The share of {trials} trials that end in a regression.\n")
    print(f"| Runs | Points | Spread | {' | '.join(CASES)} |")
    print("|--:" * (3 + len(CASES)) + "|")
    for design in DESIGNS:
        rates = " | ".join(f"{rate:.1%}" for rate in alarm_rates(design, list(CASES.values()), trials))
        runs = f"{design.baseline_runs} and {design.candidate_runs}"
        print(f"| {runs} | {design.points} | {design.run_spread:.0%} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
