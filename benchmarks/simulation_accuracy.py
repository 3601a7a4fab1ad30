"""Predicts real backends under load, then measures them: the errors, and how often the ranges hold.

For each site, `simulate` calibrates itself. The loads follow from that by a fixed rule: shares of the knee,
where the users' frames just keep the workers busy. They are predicted twice, from the whole calibration and
from its one-user run alone, and only then measured.

The sites `lego` (ten minutes) and `computing` (four) need two idle cores. `sleeping` takes twenty minutes.
"""

import argparse
import math
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks._commands import Json, summary_of, write_manifests
from benchmarks._data import DATA
from benchmarks._simulation import service
from cloudletbench.footprint.costs import mean_service_ms
from cloudletbench.footprint.files import footprint_json
from cloudletbench.resources.footprint import Footprint
from cloudletbench.traces.stored import write_trace
from cloudletbench.traces.trace import Step, Trace
from cloudletbench_analysis.footprint.derive import derive_footprint
from cloudletbench_analysis.footprint.messages import describe_origin

TOLERANCE, CAPACITY_TOLERANCE, SHARE_HELD = 0.15, 0.1, 0.9
LOADS = (0.5, 0.8, 2.0)
"""As shares of the knee."""
USERS_WITHOUT_A_KNEE = (4, 16, 48)
SOURCES = ("self-calibrated", "one user")


@dataclass(frozen=True)
class Site:
    name: str
    trace: Json
    fps: float
    backend: Json
    bound: str
    seconds: int = 15
    repetitions: int = 2
    streams: bool = False

    def write(self, path: Path, **experiment: object) -> Path:
        model = {"model": {"stream": {}}} if self.streams else {}
        return write_manifests(
            path,
            trace=self.trace,
            population={"users": 1, "arrival": {"window": "3s"}, **model},
            backend={**self.backend, "warmup": "1s"},
            objective={"flawless": self.bound},
            duration=f"{self.seconds}s",
            **experiment,
        )


@dataclass(frozen=True)
class Outcome:
    source: str
    error: float
    is_held: bool
    width: float
    """The range's high end over its low one."""


def lego_sites() -> list[Site]:
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        sys.exit("the lego sites need Linux and two cores")
    rendered = {"rendered": {"task": "turtle", "stepDuration": "1.5s", "fps": 15}}
    papers = {"recording": {"path": str(DATA.resolve() / "lego" / "HeadTrace2")}}
    one_core = {"app": "lego", "cpuSet": str(max(os.sched_getaffinity(0)))}
    return [
        Site("lego-one-core", rendered, 15, one_core, "150ms"),
        Site("lego-papers", papers, 15, {"app": "lego"}, "150ms", seconds=70, repetitions=1),
    ]


def service_sites(folder: Path, *, computing: bool) -> list[Site]:
    """Each step has cheap frames of work, and then costly ones that show it finished."""

    def frame(cost: float, finished: int) -> bytes:
        return b"\xff\xd8" + service.comment(cost, finished) + bytes(20_000) + b"\xff\xd9"

    steps = [Step([frame(0.7, 0)] * 6 + [frame(1.4, 0)] * 3 + [frame(1.6, n)] * 15, 9) for n in (1, 2, 3, 4)]
    write_trace(Trace.of(steps, fps=10), folder / "task.trace")

    def site(name: str, *options: str, streams: bool = False) -> Site:
        backend = {"command": [sys.executable, service.__file__, *options], "protocol": {"http": {}}}
        trace = {"recording": {"path": str(folder / "task.trace")}}
        return Site(name, trace, 10, backend, "150ms", streams=streams)

    if computing:
        return [site("python-threads", "--compute", "--ms=20")]
    return [
        site("2-workers", "--workers=2", "--deviation=0.2"),
        site("1-worker", "--workers=1", "--ms=20"),
        site("4-workers", "--workers=4", "--ms=50", "--deviation=0.1"),
        site("unlimited", "--deviation=0.2"),
        site("1-worker-streams", "--workers=1", "--ms=10", "--deviation=0.1", streams=True),
        site("4-workers-streams", "--workers=4", "--ms=30", "--deviation=0.2", streams=True),
    ]


def loads_of(site: Site, footprint: Footprint) -> list[int]:
    if not (footprint.saturation and footprint.paces):
        return list(USERS_WITHOUT_A_KNEE)
    seconds = mean_service_ms(footprint) / 1000 * footprint.paces[-1].cost_factor
    knee = footprint.saturation.workers / site.fps / seconds
    return sorted({max(least, round(share * knee)) for least, share in enumerate(LOADS, 2)})


def try_site(site: Site, folder: Path, *, quick: bool) -> tuple[list[Outcome], int]:
    """Also returns how many verdicts the measurements contradicted."""
    folder.mkdir()
    summary_of("simulate", site.write(folder / "alone.yaml"), out=folder / "alone")
    calibration, one_user = folder / "alone" / "calibration", folder / "one-user.json"
    footprint = derive_footprint(calibration)
    one_user.write_bytes(footprint_json(derive_footprint(calibration, point=0)))
    print(f"\n{site.name}: {describe_origin(footprint)}", *footprint.calibration.doubts, sep="\n  ")
    if footprint.calibration.disturbed and "app" in site.backend:
        print("  OTHER WORK DISTURBED THE CALIBRATION. These figures say little; use an idle machine.")
    sweep = {"axes": [{"path": "population.users", "values": loads_of(site, footprint)}]}
    loads = site.write(folder / "loads.yaml", sweep=sweep, repetitions=1 if quick else site.repetitions)
    predictions = {
        name: summary_of("simulate", loads, "--from", source, out=folder / name)["points"]
        for name, source in zip(SOURCES, (calibration, one_user), strict=True)
    }
    measured = summary_of("run", loads, out=folder / "measured")["points"]
    print(f"  users      measured{''.join(f'{name:>40}' for name in SOURCES)}")
    outcomes, contradicted = [], 0
    for index, real in enumerate(measured):
        predicted = {name: points[index] for name, points in predictions.items()}
        outcomes += compared(site, real, predicted)
        verdicts = [real["objectiveMet"], *(point["objectiveMet"] for point in predicted.values())]
        contradicted += sum({verdicts[0], verdict} == {True, False} for verdict in verdicts[1:])
        problems = ", ".join(problem["reason"] for problem in real["problems"])
        print(
            f"{'met':>11}{verdicts[0]!s:>10}{''.join(f'{v!s:>40}' for v in verdicts[1:])}  {problems}",
            flush=True,
        )
    return outcomes, contradicted


def try_capacity(site: Site, folder: Path) -> bool:
    """After `try_site`. One short run a number leaves the answer to chance, so each gets several."""
    calibration = folder / "alone" / "calibration"
    loads = loads_of(site, derive_footprint(calibration))
    search = {"minUsers": loads[1], "maxUsers": 2 * loads[-1], "maxRuns": 14}
    file = site.write(folder / "capacity.yaml", capacity=search, repetitions=2)
    predicted = summary_of("simulate", file, "--from", calibration, out=folder / "capacity-predicted")
    measured = summary_of("run", file, out=folder / "capacity-measured")
    guess, truth = predicted["capacity"]["users"], measured["capacity"]["users"]
    holds = bool(guess and truth and abs(guess - truth) <= max(1, CAPACITY_TOLERANCE * truth))
    print(f"  {predicted['answer']}\n  Measured: {measured['answer']}")
    print(f"  The capacity {'holds' if holds else 'MISSED'}.")
    return holds


def compared(site: Site, real: Json, predicted: dict[str, Json]) -> Iterator[Outcome]:
    kind, times = ("stream", "latencyMs") if site.streams else ("feedbackRich", "rttMs")
    for figure in ("p50", "p95"):
        truth = real[kind][times][figure]
        line = f"{real['populationUsers']:>7} {figure}{truth:>10.1f}"
        for source, point in predicted.items():
            guess = (point[kind][times] or {}).get(figure, math.inf)
            low, high = point["intervals"].get(f"{kind}.{times}.{figure}", (None, None))
            # A range that is open on a side would let anything pass.
            is_held = low is not None and high is not None and low <= truth <= high
            reach = " to ".join("?" if side is None else f"{side:.1f}" for side in (low, high))
            line += f"{guess:>11.1f}{guess / truth - 1:>+7.0%}{reach:>20}{' ' if is_held else '!':>2}"
            yield Outcome(source, guess / truth - 1, is_held, high / low if low and high else math.inf)
        print(line)


def judge(outcomes: Sequence[Outcome], contradicted: int) -> bool:
    print("\nA ! marks a range that does not hold the measured value.")
    holds = not contradicted
    for source in SOURCES:
        own = [outcome for outcome in outcomes if outcome.source == source]
        close, held = sum(abs(o.error) <= TOLERANCE for o in own), sum(o.is_held for o in own)
        print(
            f"{source}: {close} of {len(own)} within {TOLERANCE:.0%}, the worst "
            f"{max((o.error for o in own), key=abs):+.0%}; {held} of {len(own)} ranges hold, and their "
            f"median width is a factor of {sorted(o.width for o in own)[len(own) // 2]:.1f}."
        )
        holds &= held >= SHARE_HELD * len(own) and (close == len(own) or source != SOURCES[0])
    print(f"Verdicts contradicted: {contradicted}. Targets: {'met' if holds else 'MISSED'}.")
    return holds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", choices=("all", "lego", "computing", "sleeping"), default="all")
    parser.add_argument(
        "--quick", action="store_true", help="the first site of each kind, and one run a load"
    )
    parser.add_argument("--capacity", action="store_true", help="also search the first site of each kind")
    parser.add_argument("--out", type=Path, help="a new folder in which to keep all results")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.out or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        kinds: dict[str, Callable[[], list[Site]]] = {
            "lego": lego_sites,
            "computing": partial(service_sites, folder, computing=True),
            "sleeping": partial(service_sites, folder, computing=False),
        }
        outcomes, contradicted, capacities_hold = [], 0, True
        for sites in (make() for kind, make in kinds.items() if options.sites in ("all", kind)):
            for site in sites[:1] if options.quick else sites:
                found, wrong = try_site(site, folder / site.name, quick=options.quick)
                outcomes, contradicted = outcomes + found, contradicted + wrong
            if options.capacity:
                capacities_hold &= try_capacity(sites[0], folder / sites[0].name)
    sys.exit(not (judge(outcomes, contradicted) and capacities_hold))


if __name__ == "__main__":
    main()
