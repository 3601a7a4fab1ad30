"""How often the verdict is green for a site that is clearly bad, and red for one that is clearly good.

Each trial draws a site and its faults, plays one run in virtual time, and summarises the samples as usual.
"""

import argparse
import math
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from benchmarks._verdicts import faults
from benchmarks._verdicts.site import FPS, Fault, Site
from benchmarks._verdicts.truth import Truth, truth_of

MOST_RED = 0.02


def between(random: Random, low: float, high: float) -> float:
    """Each order of magnitude is as likely."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def some_users(random: Random, site: Site) -> list[int]:
    return random.sample(range(site.population["users"]), random.randint(1, 2))


def bad_link(random: Random, site: Site) -> None:
    link = {"delay": f"{between(random, 5, 800):.0f}ms", "loss": random.choice(["0%", "1%", "5%", "15%"])}
    groups = site.population["groups"]
    groups.append({**groups[0], "name": "far", "weight": between(random, 0.04, 0.5), "link": link})


FAULTS: dict[str, Callable[[Random, Site], Fault | None]] = {
    "Slow instance": lambda r, s: faults.slow_instance(
        r.randrange(s.replicas), between(r, 0.2, 8), chance=r.choice([1, 1, 0.3, 0.05])
    ),
    "Starved users": lambda r, s: faults.starved(
        some_users(r, s),
        after=r.choice([0, r.uniform(0, s.duration)]),
        seconds=r.choice([math.inf, 4, 9, 25]),
    ),
    "Stalls": lambda r, s: faults.stalls(between(r, 6, 120), between(r, 0.3, 9), first=r.uniform(0, 20)),
    "Hiccups": lambda r, s: faults.hiccups(between(r, 1e-4, 0.1), between(r, 0.5, 5)),
    "Drift": lambda r, s: faults.drift(r.uniform(0, 0.85) * s.duration, s.duration, between(r, 0.05, 4)),
    "Cold start": lambda r, s: faults.cold(r.uniform(2, 8), between(r, 0.1, 2)),
    "Shedding": lambda r, s: faults.shedding(
        between(r, 3e-4, 0.5), seconds=r.choice([0.001, 0.001, 5]), users=r.choice([None, some_users(r, s)])
    ),
    "False feedback": lambda r, s: faults.false_praise(between(r, 3e-4, 1)),
    "Bad link": bad_link,
}


@dataclass(frozen=True)
class Trial:
    seed: int
    faults: list[str]
    truth: Truth
    why: str
    met: bool | None
    answer: str

    @property
    def is_wrong(self) -> bool:
        return self.met is {"bad": True, "good": False}.get(self.truth, "neither")


def run_trial(seed: int) -> Trial:
    random = Random(seed)
    sampling = random.choice([None, None, None, 1.0, 2.0])
    task: dict[str, Any] = {"model": random.choice([{"stoic": {}}, {"human": {"stepTimeScale": 0.4}}])}
    task |= {"sampling": {"periodic": {"interval": f"{sampling}s"}}} if sampling else {}
    task |= {"tokens": random.choice([1, 1, 1, 2])}
    kinds = {"task": task, "stream": {"model": {"stream": {}}}}
    names = random.choice([["task"], ["task"], ["task"], ["stream"], ["task", "stream"]])
    users = round(between(random, 4, 48))
    site = Site(
        {"users": users, "groups": [{"name": name, **kinds[name]} for name in names]},
        seconds=between(random, 0.02, 0.45),
        spread=random.uniform(0, 0.25),
        replicas=min(users, random.choice([1, 2, 4, 8, 24])),
        working=random.choice([10, 20, 40]),
        duration=random.choice([20, 30, 60]),
        experiment={"seed": seed},
    )
    drawn = random.sample(list(FAULTS), random.choice([0, 1, 1, 1, 1, 2]))
    site.faults = [fault for name in drawn if (fault := FAULTS[name](random, site))]
    # Without key frames nothing can tell feedback that comes too early.
    site.is_marked = random.random() < 0.8 or "False feedback" in drawn
    streams = {group["name"] for group in site.population["groups"] if "stream" in group["model"]}
    with tempfile.TemporaryDirectory() as folder:
        summary, (played,) = site.judge(Path(folder))
    truth, why = truth_of(played, site.duration, streams, sampling or 1 / FPS)
    return Trial(seed, drawn, truth, why, summary.objective_met, summary.answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    trials = []
    for seed in range(options.first_seed, options.first_seed + options.trials):
        trials.append(trial := run_trial(seed))
        if trial.is_wrong:
            print(f"Seed {seed}, {trial.faults}, is {trial.truth} ({trial.why}). {trial.answer}", flush=True)
    print(
        "\n| Fault | Clearly bad | Of them green | Clearly good | Of them red | Undecided of both | Unclear |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    rows = {"None": [t for t in trials if not t.faults]}
    rows |= {name: [t for t in trials if name in t.faults] for name in FAULTS} | {"All sites": trials}
    for name, own in rows.items():
        truths, outcomes = Counter(t.truth for t in own), Counter((t.truth, t.met) for t in own)
        cells = [truths["bad"], outcomes["bad", True], truths["good"], outcomes["good", False]]
        cells += [outcomes["bad", None] + outcomes["good", None], truths["unclear"]]
        print(f"| {name} | {' | '.join(map(str, cells))} |")
    if outcomes["bad", True] or outcomes["good", False] > MOST_RED * truths["good"]:
        sys.exit(f"Missed: no bad site may be green, and at most {MOST_RED:.0%} of the good ones red.")


if __name__ == "__main__":
    main()
