"""How often a capacity search is supported, how often it is then wrong, and how many runs it takes.

Each trial runs the real search against a simulated site whose true capacity is known.
"""

import argparse
import functools
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import signal, special

from cloudletbench.plan.capacity import Search
from cloudletbench.plan.windows import planned_coverage, window_seconds
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.experiment import CapacitySearch
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.criteria import limits
from cloudletbench.results.runs import Capacity, Point, Run, RunLength, Tally, Verdict
from cloudletbench_analysis.metrics.collection import BLOCKS
from cloudletbench_analysis.metrics.user_counts import binomial_outliers

RICH_FRAMES_A_USER = 7
FRAMES_A_USER, FPS = 400, 10
TRACE = TraceInfo(digest="", steps=RICH_FRAMES_A_USER, frames=FRAMES_A_USER, fps=FPS, size_bytes=0)
_NEVER = 1e-9
SETTINGS = CapacitySearch(max_users=200)


@dataclass(frozen=True)
class Site:
    """Frames are slow where a hidden Gaussian series is high, so their long-run share is exact."""

    name: str
    capacity: int
    shares: Callable[[int], float]
    """The share of bad events, by how many users there are beyond the capacity."""
    correlation: float = 0.0
    """Of the hidden series, from one frame to the next."""
    run_share: float = 0.0
    """How much of its variance is common to a whole run."""
    criterion: str = "slow"
    sets_in_at: float = 0.0
    """Before this share of a full window, nothing is bad."""
    outages: bool = False
    """Beyond the capacity, all that is bad comes in outages of a tenth of a window, at random times."""

    def run(
        self, users: int, number: int, random: np.random.Generator, length: RunLength = "full"
    ) -> Verdict:
        seen, coverage = _shares_of_window(users, length)
        rich, seconds = math.ceil(seen * RICH_FRAMES_A_USER), math.ceil(seen * TRACE.seconds)
        totals = {
            "slow": rich * users,
            "rewound": rich * users,
            "lost": seconds * FPS * users,
            "gaveUp": users,
        }
        hidden = hidden_series(totals[self.criterion], self.correlation, self.run_share, random)
        excess = hidden + special.ndtri(self._shares_at(np.linspace(0, seen, len(hidden)), users, random))
        tallies = {name: Tally(total=total) for name, total in totals.items()}
        bad = (excess > 0).reshape(-1, users)  # A row for each moment, and a column for each user.
        end = bad.ravel()[-bad.size // BLOCKS :]
        tallies[self.criterion] = Tally(bad=int(bad.sum()), total=bad.size)
        bad_seconds = bad.reshape(-1, FPS if self.criterion == "lost" else 1, users).any(axis=1).sum(axis=0)
        limit = limits(Objective())[self.criterion]
        unserved = binomial_outliers(bad.sum(axis=0), np.full(users, len(bad)), bad_seconds, limit)
        tallies["unserved"] = Tally(bad=int(unserved.sum()), total=users)
        rtt_ms = 600 * np.exp(0.5 * excess) if self.criterion == "slow" else np.array([40.0])
        median, p95 = np.percentile(rtt_ms, [50, 95], method="inverted_cdf")
        return Verdict(
            run=number,
            attempt=1,
            point=users,
            outcome="completed",
            rich_median_ms=median,
            rich_percentile_ms=p95,
            tallies=tallies,
            end={self.criterion: Tally(bad=int(end.sum()), total=len(end))},
            length=length if coverage < 1 else "full",
            coverage=coverage,
        )

    def _shares_at(self, times: np.ndarray, users: int, random: np.random.Generator) -> np.ndarray:
        """Times are shares of a full window, over which the mean is as `shares` says."""
        share = self.shares(users - self.capacity)
        if self.outages and users > self.capacity:
            tenths = random.random(12) < share
            return np.where(tenths[(10 * times + random.random()).astype(int)], 1 - _NEVER, _NEVER)
        return np.where(times >= self.sets_in_at, min(share / (1 - self.sets_in_at), 1 - _NEVER), _NEVER)


@functools.cache
def _shares_of_window(users: int, length: RunLength) -> tuple[float, float]:
    """How much of a full window's time the run has, and how much of it counts as that."""
    population, backend = PopulationSpec(users=users), Backend(app="lego")
    point = Point(index=users, parameters={}, trace_set="task", population=population, backend=backend)
    run = Run(number=1, point=point, repetition=1, seed=0, steady=True, length=length)
    return window_seconds(run, TRACE) / TRACE.seconds, planned_coverage(run, TRACE)


def hidden_series(
    count: int, correlation: float, run_share: float, random: np.random.Generator
) -> np.ndarray:
    """One run: an effect of its own plus a first-order autoregression. Over many runs, a standard normal."""
    shocks = random.normal(size=count)
    shocks[1:] *= math.sqrt(1 - correlation**2)
    within = signal.lfilter([1], [1, -correlation], shocks)
    return np.asarray(math.sqrt(run_share) * random.normal() + math.sqrt(1 - run_share) * within)


def cliff(beyond: int) -> float:
    return 0.6 if beyond > 0 else 0.001


def slope(beyond: int) -> float:
    """Each user multiplies the odds of a slow frame by six."""
    return float(special.expit(special.logit(0.02) + beyond * math.log(6)))


def barely_missing(beyond: int) -> float:
    """The worst case for claiming too many users."""
    return 0.0501 if beyond == 1 else cliff(beyond)


def barely_meeting(beyond: int) -> float:
    """The worst case for claiming too few."""
    return 0.0499 if beyond == 0 else cliff(beyond)


def barely_missing_for_long(beyond: int) -> float:
    """Twenty numbers of users, each a chance to be wrong."""
    return 0.0501 if 0 < beyond <= 20 else cliff(beyond)


def barely_losing(beyond: int) -> float:
    return 0.0101 if beyond == 1 else cliff(beyond) / 5


SITES = [
    Site("Cliff at 3 users", 3, cliff),
    Site("Cliff at 12", 12, cliff),
    Site("Cliff at 70", 70, cliff),
    Site("Slope, 2% then 11%", 12, slope),
    Site("Slope, 2% then 11%", 12, slope, 0.5, 0.1),
    Site("5.01% at 13", 12, barely_missing),
    Site("5.01% at 13", 12, barely_missing, 0.5, 0.1),
    Site("5.01% at 4", 3, barely_missing, 0.5, 0.1),
    Site("5.01% at 13", 12, barely_missing, 0.9, 0.1),
    Site("5.01% from 13 to 32", 12, barely_missing_for_long, 0.5, 0.1),
    Site("4.99% at 12", 12, barely_meeting, 0.5, 0.1),
    Site("4.99% at 12", 12, barely_meeting, 0.9, 0.5),
    Site("1.01% lost at 13", 12, barely_losing, 0.9, 0.1, "lost"),
    Site("5.01% at 13", 12, barely_missing, 0.9, 0.3),
    Site("5.01% at 13", 12, barely_missing, 0.9, 0.7),
    Site("5.01% at 41", 40, barely_missing, 0.9, 0.3),
    Site("5.01% at 41, all in the last quarter", 40, barely_missing, 0.9, 0.1, sets_in_at=0.75),
    Site("Cliff at 40, in the last quarter", 40, cliff, 0.5, 0.1, sets_in_at=0.75),
    Site("5.01% at 41, in outages", 40, barely_missing, outages=True),
    Site("The same, and 100% from 42", 40, lambda n: 1.0 if n > 1 else barely_missing(n), outages=True),
    Site("10% at 41, in outages", 40, lambda beyond: 0.1 if beyond == 1 else cliff(beyond), outages=True),
]


def search(
    site: Site, random: np.random.Generator, guess: int | None = None, *, all_full: bool = False
) -> tuple[Capacity, list[Verdict]]:
    verdicts: list[Verdict] = []
    while (users := (state := Search(SETTINGS, Objective(), 1, verdicts, guess)).next_users()) is not None:
        verdicts.append(
            site.run(users, len(verdicts) + 1, random, "full" if all_full else state.length_of(users))
        )
    return state.capacity(), verdicts


@dataclass(frozen=True)
class Outcome:
    right: float
    """Like the next two, a share of all trials."""
    supported: float
    supported_and_wrong: float
    median_runs: float


def run_trials(
    site: Site, trials: int, seed: int = 1, guess: int | None = None, *, all_full: bool = False
) -> Outcome:
    random = np.random.default_rng(seed)
    found = [search(site, random, guess, all_full=all_full) for _ in range(trials)]
    return Outcome(
        right=sum(capacity.users == site.capacity for capacity, _ in found) / trials,
        supported=sum(capacity.supported for capacity, _ in found) / trials,
        supported_and_wrong=sum(c.supported and c.users != site.capacity for c, _ in found) / trials,
        median_runs=statistics.median(len(verdicts) for _, verdicts in found),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=150)
    parser.add_argument("--guess", type=int, help="the users to start with, as a neighbour's capacity")
    parser.add_argument("--all-full", action="store_true", help="no pilots or short runs, as with a duration")
    arguments = parser.parse_args()
    trials = arguments.trials
    print(f"{trials} searches a row, at {SETTINGS.confidence:.0%} confidence, of at most 40 runs.\n")
    print("| Site | Correlation | Run's share | Right | Supported | Supported and wrong | Median runs |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for site in SITES:
        outcome = run_trials(site, trials, guess=arguments.guess, all_full=arguments.all_full)
        print(
            f"| {site.name} | {site.correlation:g} | {site.run_share:g} | {outcome.right:.0%} "
            f"| {outcome.supported:.0%} | {outcome.supported_and_wrong:.1%} | {outcome.median_runs:g} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
