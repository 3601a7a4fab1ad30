"""From one row for each frame to a footprint.

The rows have `step` and `frame` (from 0), `effect` (a sign), `serviceMs`, `cpuMs` (or NaN), `requestBytes`,
`replyBytes`, `networkMs` (or NaN), `task` (which try at the task) and `awaited` (whether the step's positive
feedback was still to come).
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench.footprint.costs import cores_at_once
from cloudletbench.resources.footprint import (
    KIND_OF_LETTER,
    MAX_REPLY_BYTES,
    NEGATIVE,
    NOTHING,
    POSITIVE,
    Calibration,
    Cost,
    Explained,
    Fit,
    Footprint,
    FootprintStep,
    Kind,
    KindName,
)
from cloudletbench.results.samples import Floats

_LETTERS = {1: "l", 2: "lh", 3: "lmh"}
_DISTINCT_COST = 1.5
"""Kinds differ by at least this factor."""
_SPREAD_VALUES = 50
_FEWEST_HELD_OUT = 3
_POOR_MEDIAN = 0.15
_SHORTEST_MS = 0.001


def fit_footprint(
    rows: pd.DataFrame, calibration: Calibration, *, memory_bytes: int | None = None, server_cpu_ms: float = 0
) -> Footprint:
    # CPU time is the steadier of the two on a busy machine, but says little of work done elsewhere.
    is_cpu_work = rows["cpuMs"].sum() > 0.5 * rows["serviceMs"].sum()
    rows = rows.assign(
        serviceMs=rows["serviceMs"].clip(lower=_SHORTEST_MS),
        level=np.log(rows["cpuMs" if is_cpu_work else "serviceMs"].clip(lower=_SHORTEST_MS)),
    )
    plain = rows[rows["effect"] == NOTHING]
    edges = _edges(plain.groupby(["step", "frame"])["level"].median().to_numpy())
    steps, kinds = _describe(rows, edges)
    fits, explained = _held_out(rows, edges)
    footprint = Footprint(
        calibration=calibration,
        memory_bytes=memory_bytes,
        server_cpu_ms=_rounded(server_cpu_ms),
        kinds=[kind.model_copy(update={"fit": fits.get(kind.name)}) for kind in kinds],
        steps=steps,
        explained=explained,
    )
    doubts = [*calibration.doubts, *_poor_fits(fits)]
    if (cores := cores_at_once(footprint)) > 1:
        doubts.append(
            f"CPU time is {cores:.1f} times the service time. That is taken for threads that work on one "
            "frame; if it is work between frames, as when a model adapts, predictions are too good."
        )
    return recalibrated(footprint, doubts=doubts)


def recalibrated(footprint: Footprint, **changes: object) -> Footprint:
    return footprint.model_copy(update={"calibration": footprint.calibration.model_copy(update=changes)})


def expected_ms(footprint: Footprint, rows: pd.DataFrame) -> "pd.Series[float]":
    """For how long a simulated worker would hold each row's frame, on average. NaN where nothing says."""
    width = cores_at_once(footprint)
    means = {
        (number, cost.kind): max(cost.service_ms, (cost.cpu_ms or 0) / width)
        for number, step in enumerate(footprint.steps)
        for cost in step.costs
    }
    rows = rows[rows["step"] < len(footprint.steps)]
    kinds = _kinds_of(rows, [step.frames for step in footprint.steps])
    return pd.Series(
        [means.get(key, np.nan) for key in zip(rows["step"], kinds, strict=True)], rows.index, float
    )


def _poor_fits(fits: dict[KindName, Fit]) -> list[str]:
    # The KS test's bound at 1%, for two halves of that size.
    poor = [
        name
        for name, fit in fits.items()
        if abs(fit.median_error) > _POOR_MEDIAN and fit.ks_distance > 1.63 * (2 / fit.samples) ** 0.5
    ]
    cause = "One half of the frames predicts the other badly ({}), as when other work disturbs the machine."
    return [cause.format(", ".join(poor))] if poor else []


def _edges(levels: Floats) -> list[float]:
    """Where the best split into three kinds, or else two, parts the frames' log costs."""
    levels = np.sort(levels)
    count, sums = len(levels), np.concatenate([[0], np.cumsum(levels)])
    even = np.linspace(1, count - 1, 60 if count > 1 else 0).astype(int)
    places = sorted({*even, *(np.argsort(np.diff(levels))[-8:] + 1)})
    for cuts in (2, 1):
        splits = [np.array([0, *inner, count]) for inner in itertools.combinations(places, cuts)]
        best = max(splits, key=lambda at: (np.diff(sums[at]) ** 2 / np.diff(at)).sum(), default=None)
        if best is not None and np.diff(np.diff(sums[best]) / np.diff(best)).min() >= np.log(_DISTINCT_COST):
            return [float(levels[place - 1] + levels[place]) / 2 for place in best[1:-1]]
    return []


def _describe(rows: pd.DataFrame, edges: Sequence[float]) -> tuple[list[FootprintStep], list[Kind]]:
    by_step = dict(iter(rows.groupby("step")))
    count = int(rows["step"].max()) + 1
    known = np.unique(rows["step"])
    maps = [_map_of(by_step[known[np.abs(known - step).argmin()]], edges) for step in range(count)]
    maps = [(f if step in by_step else f.lower(), signs) for step, (f, signs) in enumerate(maps)]
    rows = rows.assign(kind=_kinds_of(rows, [frames for frames, _ in maps]))
    own = dict(iter(rows.groupby(["step", "kind"])))
    pooled = dict(iter(rows.groupby("kind")))
    steps = []
    for step, (frames, signs) in enumerate(maps):
        names = [name for letter, name in KIND_OF_LETTER.items() if letter in frames.lower()]
        names += ["feedback"] if set(signs) != {NOTHING} else []
        costs = [_cost(n, own.get((step, n)), pooled.get(n, rows)) for n in names]
        steps.append(FootprintStep(frames=frames, feedback=signs, costs=costs))
    used = {cost.kind for step in steps for cost in step.costs}
    order: list[KindName] = [*KIND_OF_LETTER.values(), "feedback"]
    return steps, [_kind(name, pooled.get(name, rows)) for name in order if name in used]


def _map_of(rows: pd.DataFrame, edges: Sequence[float]) -> tuple[str, str]:
    """A step's letters and signs. A frame that was never answered is like the nearest that was."""
    plain = rows[rows["effect"] == NOTHING].groupby("frame")["level"].median()
    levels = plain.combine_first(rows.groupby("frame")["level"].median())
    seen = levels.index.to_numpy()
    frames = np.arange(seen.max() + 1)
    letters = np.array(list(_LETTERS[len(edges) + 1]))[np.searchsorted(edges, levels.to_numpy())]
    letters = letters[_nearest(seen, frames)]
    letters[seen] = np.char.upper(letters[seen])
    # Once feedback has been given, a frame without any says nothing about what it shows.
    awaited = rows[rows["awaited"]]
    positive = (awaited["effect"] == POSITIVE).groupby(awaited["frame"]).mean()
    signs = np.full(len(frames), NOTHING)
    if len(positive):
        signs[(positive.to_numpy() >= 0.5)[_nearest(positive.index.to_numpy(), frames)]] = POSITIVE
        signs[: positive.index.min()] = NOTHING  # Sparse sampling may have sent the finished state alone.
    if POSITIVE not in signs and positive.any():
        signs[positive.index.to_numpy()[positive.to_numpy().argmax()]] = POSITIVE
    mistakes = rows.loc[rows["effect"] == NEGATIVE, "frame"].to_numpy()
    signs[mistakes[signs[mistakes] == NOTHING]] = NEGATIVE
    return "".join(letters), "".join(signs)


def _nearest(known: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.intp]:
    return np.searchsorted((known[1:] + known[:-1]) / 2, wanted)


def _kinds_of(rows: pd.DataFrame, maps: Sequence[str]) -> list[KindName]:
    return [
        "feedback"
        if effect != NOTHING
        else KIND_OF_LETTER[maps[step][min(frame, len(maps[step]) - 1)].lower()]
        for step, frame, effect in zip(rows["step"], rows["frame"], rows["effect"], strict=True)
    ]


def _cost(kind: KindName, own: pd.DataFrame | None, others: pd.DataFrame) -> Cost:
    rows = others if own is None else own
    cpu, request, reply = (rows[column].mean() for column in ("cpuMs", "requestBytes", "replyBytes"))
    return Cost(
        kind=kind,
        samples=0 if own is None else len(own),
        service_ms=_rounded(rows["serviceMs"].mean()),
        cpu_ms=None if np.isnan(cpu) else _rounded(cpu),
        request_bytes=None if np.isnan(request) else round(request),
        reply_bytes=None if np.isnan(reply) else min(round(reply), MAX_REPLY_BYTES),
    )


def _kind(name: KindName, rows: pd.DataFrame) -> Kind:
    factors = np.sort((rows["serviceMs"] / rows.groupby("step")["serviceMs"].transform("mean")).to_numpy())
    # The means of equal slices keep the mean, which decides where a machine saturates. Quantiles would not.
    slices = np.linspace(0, len(factors), min(len(factors), _SPREAD_VALUES) + 1)
    totals = np.interp(slices, np.arange(len(factors) + 1), np.concatenate([[0], np.cumsum(factors)]))
    network = rows["networkMs"].dropna()
    return Kind(
        name=name,
        spread=[_rounded(factor) for factor in np.diff(totals) / np.diff(slices)],
        network_ms=_rounded(max(network.median(), 0)) if len(network) else None,
    )


def _held_out(rows: pd.DataFrame, edges: Sequence[float]) -> tuple[dict[KindName, Fit], Explained | None]:
    """Fits every other try at the task, or every other frame of a single try, and predicts the rest."""
    tasks = pd.factorize(rows["task"])[0]
    is_held = (tasks if tasks.max() else np.arange(len(rows))) % 2 == 1
    fitted = rows[~is_held]
    steps, kinds = _describe(fitted, edges)
    held = rows[is_held & (rows["step"] < len(steps))]
    means = {(n, cost.kind): cost.service_ms for n, step in enumerate(steps) for cost in step.costs}
    names = _kinds_of(held, [step.frames for step in steps])
    held = held.assign(
        kind=names, mean=[means.get(key, np.nan) for key in zip(held["step"], names, strict=True)]
    )
    held = held.dropna(subset="mean")
    fits = {
        kind.name: _fit(own["mean"].to_numpy(), kind.spread, own["serviceMs"].to_numpy())
        for kind in kinds
        if len(own := held[held["kind"] == kind.name]) >= _FEWEST_HELD_OUT
    }
    actual = np.log(held["serviceMs"].to_numpy())
    if len(held) < _FEWEST_HELD_OUT or actual.var() < 1e-12:
        return fits, None
    offsets = {kind.name: np.log(np.maximum(kind.spread, 1e-6)).mean() for kind in kinds}
    by_kind = np.log(held["mean"]) + held["kind"].map(offsets)
    alike = np.log(fitted["serviceMs"]).groupby(fitted["effect"] != NOTHING).mean()
    by_feedback = (held["effect"] != NOTHING).map(alike)
    shares = [_rounded(1 - ((actual - guess) ** 2).mean() / actual.var()) for guess in (by_kind, by_feedback)]
    return fits, Explained(by_kind=shares[0], by_feedback=shares[1])


def _fit(means: Floats, spread: Sequence[float], actual: Floats) -> Fit:
    predicted, actual = np.sort(np.outer(means, spread), axis=None), np.sort(actual)
    # The stored figures are rounded, so a time must not count as missed for its last digits.
    gaps = (
        np.searchsorted(one, one, "right") / len(one)
        - np.searchsorted(other, one * 1.001, "right") / len(other)
        for one, other in ((predicted, actual), (actual, predicted))
    )
    median, p95 = np.percentile(predicted, (50, 95)) / np.percentile(actual, (50, 95)) - 1
    return Fit(
        samples=len(actual),
        ks_distance=round(max(0.0, *(float(gap.max()) for gap in gaps)), 4),
        median_error=round(float(median), 4),
        p95_error=round(float(p95), 4),
    )


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
