"""How well the human model predicts people that it was not fitted to, and what sampling policies cost.

python -m benchmarks.human_model
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from benchmarks._data import DATA
from cloudletbench.resources.user_models import Timing
from cloudletbench.results.samples import FrameOutcome
from cloudletbench.users.fitting import (
    Observations,
    Participant,
    fit_ex_gaussian,
    fit_timing,
    log_density,
    read_participants,
)
from cloudletbench.users.timing import shipped_timing, step_time
from tests.users.stage import Site, make_trace, play

MEMORY, DECAY, LEVELS = 12, 0.7, 7
Numbers = NDArray[np.float64]


def predicted(timing: Timing, steps: Observations) -> Numbers:
    """mu, sigma and tau for each step."""
    times = (step_time(timing, d, is_high=h) for d, h in zip(steps.rolling_delay, steps.is_high, strict=True))
    return np.array([(time.mu, time.sigma, time.tau) for time in times]).T


def held_out(people: Sequence[Participant]) -> None:
    """Each participant is predicted by a fit to all the others."""
    rows = []
    for number, person in enumerate(people):
        others = [*people[:number], *people[number + 1 :]]
        own, theirs = (Observations.of(group, memory=MEMORY, decay=DECAY) for group in ([person], others))
        model = predicted(fit_timing(others, levels=LEVELS, memory=MEMORY, decay=DECAY), own)
        pooled = np.outer(fit_ex_gaussian(theirs.work), np.ones(len(own.work)))
        rows.append((own, model, pooled))
    work, delays = (
        np.concatenate([getattr(own, name) for own, *_ in rows]) for name in ("work", "rolling_delay")
    )
    print(f"\n{len(work):,} held-out steps of {len(people)} people: mean {work.mean():.2f} s\n")
    print("| Model | Log-likelihood a step | In the central 50% | 90% | KS distance | Mean (s) |")
    for name, column in (("human", 1), ("One exGaussian", 2)):
        mu, sigma, tau = np.hstack([row[column] for row in rows])
        ranks = stats.exponnorm.cdf(work, tau / sigma, mu, sigma)
        inside = " | ".join(f"{np.mean(np.abs(ranks - 0.5) < share / 2):.1%}" for share in (0.5, 0.9))
        print(
            f"| {name} | {log_density(work, mu, sigma, tau).mean():.3f} | {inside} | "
            f"{stats.kstest(ranks, 'uniform').statistic:.3f} | {np.mean(mu + tau):.2f} |"
        )
    gains = [(log_density(own.work, *a) - log_density(own.work, *b)).mean() for own, a, b in rows]
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    print(
        f"\nGain {np.mean(gains):.3f} (95%: {low:.3f} to {high:.3f}); better for {sum(g > 0 for g in gains)}"
    )
    means = np.array([(own.work.mean(), (model[0] + model[2]).mean()) for own, model, _ in rows])
    print("Standard deviation of people's means: {:.2f} s, predicted {:.2f} s".format(*means.std(axis=0)))
    mu, _, tau = np.hstack([row[1] for row in rows])
    slowdown(work, delays, mu + tau)


def slowdown(work: Numbers, delays: Numbers, held_out_means: Numbers) -> None:
    """Beside the data, emulated users who meet each level's median delay at every step."""
    print("\n| Time-to-feedback (s) | People (s) | Held-out fit (s) | Emulated users (s) |")
    level_of = np.searchsorted(shipped_timing().edges, delays)
    population = {"users": 400, "model": {"human": {}}, "sampling": {"ideal": {}}}
    quickest = None
    for level in range(LEVELS):
        chosen = level_of == level
        delay = float(np.median(delays[chosen]))
        # Half of a frame's period passes before the camera sees the finished step.
        played = play(population, Site(delay - 0.05), make_trace(11), seed=1)
        means = np.array(
            [work[chosen].mean(), held_out_means[chosen].mean(), played.work[played.steps["step"] > 1].mean()]
        )
        quickest = means if quickest is None else quickest
        cells = (f"{mean:.2f} ({mean / first - 1:+.0%})" for mean, first in zip(means, quickest, strict=True))
        print(f"| {delay:.1f} | {' | '.join(cells)} |")


def policies() -> None:
    print("\n| Sampling | Frames a step | Time-to-feedback (ms) | Energy against greedy |")
    choices: list[dict[str, Any]] = [
        {"greedy": {}},
        {"hold": {"time": "3s"}},
        {"periodic": {"interval": "500ms"}},
        {"aperiodic": {"meanWait": "250ms"}},
        {"aperiodic": {}},
        {"ideal": {}},
    ]
    greedy = None
    for sampling in choices:
        played = play({"users": 100, "model": {"human": {}}, "sampling": sampling}, Site(0.2), make_trace(10))
        sent = np.sum(played.frames["outcome"] != FrameOutcome.SKIPPED)
        seconds = np.sum(played.tasks["ended"] - played.tasks["started"])
        joules = 0.015 * seconds + 0.030 * sent * 0.3 * 0.2
        greedy = greedy or joules
        wait = 1000 * np.mean(played.steps["ended"] - played.steps["finished"])
        print(f"| {sampling} | {sent / len(played.steps):.1f} | {wait:.0f} | {joules / greedy - 1:+.0%} |")


if __name__ == "__main__":
    held_out(read_participants(DATA / "timing" / "model_exec_times.csv"))
    policies()
