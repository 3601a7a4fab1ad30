"""How close the modelled link comes to real netem, which runs under the kernel of hack/netem-guest.sh.

python -m benchmarks.link_fidelity [grid] [others] [--keep FOLDER]
"""

import argparse
import json
import math
import os
import statistics
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks._links.guest import over_netem
from benchmarks._links.workload import Exchanges, Workload, over_model, round_trips
from cloudletbench.links.mahimahi import digest_of
from cloudletbench.resources.link import Link
from cloudletbench.resources.link_conditions import SEGMENT_BYTES

_FRAMES_WITH_LOSS, _FRAMES_WITHOUT = 1200, 150
_MODEL_SEEDS = 4
_SECONDS_A_BATCH = 30.0
# What the guest's one slow CPU carries without delaying packets, a second.
_PACKETS_BUDGET, _FRAMES_BUDGET = 7000, 250


def setting(delay_ms: float, mbit: float, loss: float, kilobytes: int, **workload: Any) -> Workload:
    link = {"delay": f"{delay_ms}ms", "rate": f"{mbit}Mbit", "loss": f"{loss}%"}
    return Workload(link, frame_bytes=kilobytes * 1000, **workload)


def one_and_two(*workloads: Workload) -> list[Workload]:
    return [replace(workload, in_flight=count) for workload in workloads for count in (1, 2)]


GRID = one_and_two(
    setting(5, 100, 0, 15),
    setting(5, 100, 0, 100),
    setting(5, 2, 0, 15),
    setting(20, 20, 0, 100),
    setting(50, 10, 0, 15),
    setting(100, 2, 0, 100),
    setting(100, 100, 0, 100),
    setting(5, 100, 3, 15),
    setting(5, 20, 1, 100),
    setting(20, 20, 1, 15),
    setting(20, 100, 0.5, 100),
    setting(20, 2, 3, 15),
    setting(50, 10, 2, 100),
    setting(100, 20, 0.1, 100),
    setting(100, 100, 3, 15),
)

# Two seconds at 12 Mbit/s, two at 3 Mbit/s, and an outage of half a second.
_TRACE = "\n".join(map(str, [*range(1, 2000), *range(2000, 4000, 4), 4500]))
_TRACE_DIGEST = digest_of(_TRACE.encode())
_BASE: dict[str, Any] = {"delay": "15ms", "rate": "20Mbit"}

OTHERS = [
    *one_and_two(setting(10, 50, 2, 30), setting(35, 5, 0.5, 15), setting(70, 30, 1.5, 60)),
    setting(10, 10, 3, 100),
    setting(30, 50, 1, 30, interval=1 / 15, in_flight=2),
    setting(30, 50, 0, 60, interval=1.0),
    replace(setting(25, 10, 1, 1), reply_bytes=40_000),
    *(Workload({"preset": name}, interval=1 / 15) for name in ("goodWifi", "weakWifi", "lte", "5g")),
    Workload({**_BASE, "burstLoss": {"start": "0.5%", "end": "70%"}}),
    Workload({**_BASE, "slots": {"minGap": "5ms", "maxGap": "15ms"}}),
    Workload({**_BASE, "jitter": "10ms", "reorder": True}),
    Workload({**_BASE, "queueLimit": 10}, frame_bytes=100_000),
    Workload({**_BASE, "bottleneck": {"rate": "10Mbit"}}, users=4),
    Workload(
        {"delay": "15ms", "uplink": {"trace": {"digest": _TRACE_DIGEST}}}, traces={_TRACE_DIGEST: _TRACE}
    ),
    setting(15, 20, 10, 15),
]


class Figures(NamedTuple):
    """In milliseconds."""

    p50: float
    mean: float
    p95: float
    p99: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Figures":
        p50, p95, p99 = np.percentile(seconds, [50, 95, 99]) * 1e3
        return cls(p50, statistics.fmean(seconds) * 1e3, p95, p99)


def has_loss(workload: Workload) -> bool:
    up = Link.parse(workload.link).up
    return bool(up.mean_loss or up.queue_limit)


def meets_target(workload: Workload, netem: Figures, model: Figures) -> bool:
    if has_loss(workload):
        return abs(model.mean / netem.mean - 1) <= 0.15 and abs(model.p95 / netem.p95 - 1) <= 0.25
    return abs(model.p50 - netem.p50) <= max(3.0, 0.05 * netem.p50)


def modelled(workload: Workload, seeds: int = _MODEL_SEEDS) -> Figures:
    return Figures.of([each for seed in range(seeds) for each in round_trips(over_model(workload, seed))])


def sized(workload: Workload, seconds: float = _SECONDS_A_BATCH) -> tuple[Workload, float]:
    """With enough users and frames, and the share of the guest that it takes. The model only estimates."""
    last_sent, round_trip = over_model(replace(workload, frames=100))[0][-1]
    frames_a_second = 100 / (last_sent + round_trip)
    wanted = _FRAMES_WITH_LOSS if has_loss(workload) else _FRAMES_WITHOUT
    frames = min(wanted, math.ceil(frames_a_second * seconds))
    users = max(workload.users, math.ceil(wanted / frames))
    packets = (workload.frame_bytes + workload.reply_bytes) / SEGMENT_BYTES
    share = users * frames_a_second * max(packets / _PACKETS_BUDGET, 1 / _FRAMES_BUDGET)
    return replace(workload, users=users, frames=frames, spread=min(3.0, users / 10)), share


def in_batches(workloads: Sequence[Workload]) -> list[list[tuple[int, Workload]]]:
    """Links without loss have the tighter target, so they get a guest that is less busy."""
    batches: list[tuple[bool, list[float], list[tuple[int, Workload]]]] = []
    for index, (workload, share) in sorted(enumerate(map(sized, workloads)), key=lambda item: -item[1][1]):
        lossy = has_loss(workload)
        room = (1.0 if lossy else 0.6) - share
        batch = next((b for b in batches if b[0] == lossy and sum(b[1]) <= room), None)
        if batch is None:
            batches.append(batch := (lossy, [], []))
        batch[1].append(share)
        batch[2].append((index, workload))
    return [members for _, _, members in batches]


def measure(workloads: Sequence[Workload]) -> dict[str, Any]:
    rows: list[Any] = [None] * len(workloads)
    control, loads = [], []
    batches = in_batches(workloads)
    for number, batch in enumerate(batches, 1):
        print(f"batch {number} of {len(batches)}", file=sys.stderr, flush=True)
        (found,) = over_netem([[workload for _, workload in batch]], limit=8 * _SECONDS_A_BATCH)
        for (index, workload), exchanges in zip(batch, found["exchanges"], strict=True):
            rows[index] = {"workload": vars(workload), "exchanges": exchanges}
        control += found["control"]
        loads.append(os.getloadavg()[0])
    return {"rows": rows, "control": control, "load": statistics.fmean(loads)}


def describe(workload: Workload) -> str:
    link = Link.parse(workload.link)
    notes = [link.preset or link.up.describe()]
    if link.up.reorder:
        notes.append("reordering")
    if link.up.queue_limit:
        notes.append(f"queue of {link.up.queue_limit}")
    if link.is_shared:
        notes.append(f"{workload.users} users")
    if workload.interval:
        notes.append(f"{1 / workload.interval:.0f} fps")
    if workload.reply_bytes > SEGMENT_BYTES:
        notes.append(f"{workload.reply_bytes // 1000} KB replies")
    return ", ".join(notes)


def print_table(measured: dict[str, Any]) -> bool:
    print("| Link, each way | KB | In flight | Frames | p50 | Mean | p95 | p99 | Target |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|---|")
    verdicts = []
    for row in measured["rows"]:
        workload = Workload(**row["workload"])
        exchanges: Exchanges = row["exchanges"]
        netem, model = Figures.of(round_trips(exchanges)), modelled(workload)
        verdicts.append(meets_target(workload, netem, model))
        cells = [
            describe(workload),
            f"{workload.frame_bytes // 1000}",
            f"{workload.in_flight}",
            f"{workload.users * workload.frames}",
            *(
                f"{real:.{int(real < 100)}f} ({ours / real - 1:+.0%})"
                for real, ours in zip(netem, model, strict=True)
            ),
            "met" if verdicts[-1] else "**missed**",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    control = Figures.of(measured["control"])
    print(
        f"\nnetem's round trips in ms, and the model's difference. {sum(verdicts)} of {len(verdicts)} met. "
        f"An unshaped exchange beside them took {control.p50:.1f} ms (p99 {control.p99:.1f}); "
        f"the host's load average was {measured['load']:.1f} on {os.cpu_count()} cores.\n"
    )
    return all(verdicts)


def main() -> None:
    tables = {"grid": GRID, "others": OTHERS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="grid, others or, by default, both")
    parser.add_argument("--keep", type=Path, help="keep netem's samples here, and reuse those that are")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - tables.keys():
        parser.error(f"there is no table {min(unknown)}")
    is_met = {}
    for name in arguments.tables or tables:
        kept = arguments.keep and arguments.keep / f"{name}.json"
        measured = json.loads(kept.read_text()) if kept and kept.exists() else measure(tables[name])
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(measured))
        is_met[name] = print_table(measured)
    # The other settings show where the model stops being good, so only the grid has to meet the targets.
    sys.exit(0 if is_met.get("grid", True) else 1)


if __name__ == "__main__":
    main()
