"""Predicts the EdgeDroid authors' 5, 10 and 15 clients from their one-client row and their four cores.

The original application's cost on each recorded frame gives the footprint its shape. Two factors, one for
the frames with a model in view and one for the rest, make one simulated client match the one-client row.
Nothing else is fitted. The authors' means are from KTH-EXPECA/EdgeDroidResults (CC BY 4.0).
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks._original_lego import add_data_option, load_trace, original_footprint
from cloudletbench.resources.footprint import Footprint
from cloudletbench.traces.trace import Trace
from tests.simulation.support import simulate

# Uplink, processing and downlink in ms: with feedback, then without.
AUTHORS = {
    1: ((1.8, 307.9, 47.9), (1.7, 31.5, 1.7)),
    5: ((3.8, 330.3, 65.8), (2.8, 37.1, 3.7)),
    10: ((3.5, 416.4, 74.9), (3.1, 54.4, 3.0)),
    15: ((5.8, 685.8, 69.8), (4.2, 83.2, 9.0)),
}
CORES = 4
THREADS = 8
"""Of their i7-6700. Counting each as a whole core bounds what they can add."""
_ROUNDS = 4


def scaled(footprint: Footprint, *, in_view: float, others: float) -> Footprint:
    written = footprint.resolved()
    for cost in (cost for step in written["steps"] for cost in step["costs"]):
        factor = in_view if cost["kind"] in ("heavy", "feedback") else others
        cost["serviceMs"] = cost["cpuMs"] = cost["serviceMs"] * factor
    for kind in written["kinds"]:
        uplink, _, downlink = AUTHORS[1][kind["name"] != "feedback"]
        kind["networkMs"] = uplink + downlink
    return Footprint.parse(written)


def means(
    footprint: Footprint, trace: Trace, clients: int, cores: int, runs: int
) -> list[tuple[float, float]]:
    """Processing and round trip: with feedback, then without."""
    with tempfile.TemporaryDirectory() as scratch:
        summary = simulate(
            Path(scratch),
            footprint,
            trace,
            population={"users": clients, "arrival": {"window": "10s"}},
            backend={"instances": "perUser", "simulation": {"cores": cores}},
            repetitions=runs,
        )
    point = summary.points[0]
    return [
        (kind.processing_ms.mean, kind.rtt_ms.mean) for kind in (point.feedback_rich, point.feedback_poor)
    ]


def calibrate(shape: Footprint, trace: Trace, runs: int) -> Footprint:
    """In rounds, since the mix of frames that get sent depends on how long they take."""
    in_view = others = 1.0
    for _ in range(_ROUNDS):
        (rich, _), (poor, _) = means(scaled(shape, in_view=in_view, others=others), trace, 1, CORES, runs)
        in_view *= AUTHORS[1][0][1] / rich
        others *= (AUTHORS[1][1][1] / poor) ** 1.5  # They are only a part of the feedback-poor mean.
    print(f"Factors on the recorded costs: {in_view:.2f} with a model in view, {others:.2f} otherwise.")
    return scaled(shape, in_view=in_view, others=others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    trace = load_trace(options.data)
    footprint = calibrate(original_footprint(options.data, trace), trace, options.runs)
    for cores in (CORES, THREADS):
        print(f"\n{cores} cores. Mean ms: the authors', predicted, error.")
        headings = (f"{kind} {part}" for kind in ("rich", "poor") for part in ("processing", "round trip"))
        print("clients" + "".join(f"{heading:>22}" for heading in headings))
        for clients, row in AUTHORS.items():
            predicted = [
                mean for kind in means(footprint, trace, clients, cores, options.runs) for mean in kind
            ]
            theirs = [mean for kind in row for mean in (kind[1], sum(kind))]
            cells = (f"{a:9.1f}{b:7.1f}{b / a - 1:+6.0%}" for a, b in zip(theirs, predicted, strict=True))
            print(f"{clients:>7}{''.join(cells)}")


if __name__ == "__main__":
    main()
