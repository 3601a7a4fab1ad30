"""A footprint in words and rows, for the terminal and the report alike."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from cloudletbench.resources.footprint import Concurrency, Cost, Footprint
from cloudletbench.results.formatting import format_ms
from cloudletbench.text.display import count_of

COST_HEADINGS = ("Frames", "Service ms", "CPU ms", "Request bytes", "Reply bytes")
KIND_HEADINGS = (*COST_HEADINGS, "Held out", "KS", "p50 error", "p95 error")
_MISSING = "\N{EM DASH}"


def describe_origin(footprint: Footprint) -> str:
    known = footprint.calibration
    where = " on a GPU" if known.device == "gpu" else ""
    if known.cores and not where:
        where = f" on {known.cores:g} {'core' if known.cores == 1 else 'cores'}"
    processor = f" ({known.processor})" if known.processor else ""
    memory = "The memory of an instance was not measured."
    if footprint.memory_bytes is not None:
        memory = f"An instance held up to {footprint.memory_bytes / 2**20:,.0f} MiB."
    users = ("up to " if footprint.concurrency else "") + count_of(known.users, "user")
    origin = f"{known.application}, as measured in {known.experiment} with {users}{where}{processor}."
    paces = [f"{pace.cost_factor:.0%} when {pace.utilization:.0%} busy" for pace in footprint.paces or ()]
    sentences = [origin, memory]
    if footprint.concurrency:
        sentences.append(_describe_concurrency(footprint.concurrency))
    if known.disturbed:
        sentences.append("The runs were disturbed, so predictions have wider ranges.")
    if footprint.error_rate:
        sentences.append(f"It failed to answer {footprint.error_rate:.1%} of the frames.")
    if paces:
        sentences.append(f"Frames cost {', and '.join(paces)}.")
    if drift := footprint.drift:
        sentences.append(f"Speed drifts by about {drift.deviation:.0%}, in spells of {drift.seconds:g} s.")
        sentences += [
            f"It drifts by {drift.deviation * pace.drift_factor:.0%} when {pace.utilization:.0%} busy."
            for pace in footprint.paces or ()
            if pace.drift_factor != 1
        ]
    return " ".join(sentences)


def _describe_concurrency(concurrency: Concurrency) -> str:
    frames = count_of(concurrency.workers, "frame")
    if not concurrency.saturated:
        return f"It works on at least {frames} at once; no load saturated it."
    further = "slow all of them down" if concurrency.scheduling == "sharing" else "wait"
    if concurrency.max_queue is not None:
        further = f"{further}, up to {concurrency.max_queue:,}" if concurrency.max_queue else "get an error"
    unfair = (
        f" Of those, {concurrency.overtake_rate:.0%} jump the queue." if concurrency.overtake_rate else ""
    )
    return f"It works on {frames} at once, and further ones {further}.{unfair}"


def describe_fit(footprint: Footprint) -> str:
    if (explained := footprint.explained) is None:
        return "The frames are too few, or too alike, to tell how much the kinds explain."
    return (
        f"On held-out frames, kind and step explain {explained.by_kind:.0%} of the variance of log service "
        f"time; whether feedback was given explains {explained.by_feedback:.0%}."
    )


def kind_rows(footprint: Footprint) -> Iterator[list[str]]:
    for kind in footprint.kinds:
        if costs := [cost for step in footprint.steps for cost in step.costs if cost.kind == kind.name]:
            fit = [_MISSING] * 4
            if f := kind.fit:
                errors = (f"{error:+.0%}" for error in (f.median_error, f.p95_error))
                fit = [f"{f.samples:,}", f"{f.ks_distance:.2f}", *errors]
            yield [kind.name, *cost_cells(costs), *fit]


def cost_cells(costs: Sequence[Cost]) -> list[str]:
    """Their means, under COST_HEADINGS."""
    samples = [cost.samples for cost in costs]

    def mean(field: str, written: Callable[[float], str]) -> str:
        values = np.array([getattr(cost, field) for cost in costs], float)
        value = float(np.average(values, weights=samples if any(samples) else None))
        return _MISSING if np.isnan(value) else written(value)

    return [
        f"{sum(samples):,}",
        *(mean(field, format_ms) for field in ("service_ms", "cpu_ms")),
        *(mean(field, "{:,.0f}".format) for field in ("request_bytes", "reply_bytes")),
    ]
