"""Runs on the device in words and short figures, for the summary, the terminal and the report alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cloudletbench.results.adaptation import AdaptationFigures, Contrast, DeviceFigures, figure_at
from cloudletbench.results.summary import PointSummary
from cloudletbench.text.display import count_of, listed

METRIC_NAMES = {"osStar": "OS*", "unk": "UNK", "hScore": "H-score", "pixelAccuracy": "pixel accuracy"}
_BUSY_SHARE = 0.1


class Measured(NamedTuple):
    point: PointSummary
    device: DeviceFigures


def measured_points(points: Sequence[PointSummary]) -> list[Measured]:
    return [Measured(point, point.device) for point in points if point.device]


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric)


def other_scores(device: DeviceFigures) -> dict[str, str]:
    """By field: the headings of the metrics that do not rank, such as OS* and UNK beside the H-score."""
    return {
        f"metrics.{metric}.{model}": f"{metric_name(metric)} {model}"
        for metric in device.metrics
        for model in ("source", "after")
        if metric != device.metric
    }


def format_figure(field: str, value: float, *, change: bool = False) -> str:
    """Scores are in percent, and their changes in points, both without a unit."""
    name = field.rpartition(".")[2]
    sign = "+" if change or name == "gain" else ""
    if field.startswith("metrics.") or ".validation." in field:
        return f"{round(value * 100, 1) + 0.0:{sign}.1f}"
    if name in ("gpuUtilization", "stoppedByPeriod"):
        return f"{value:{sign}.0%}"
    if name.endswith("Bytes"):
        unit, size = next(((u, s) for u, s in (("GB", 1e9), ("MB", 1e6)) if abs(value) >= s), ("kB", 1e3))
        return f"{_short(value / size, sign)} {unit}"
    if name == "operations":
        unit, size = ("G", 1e9) if abs(value) >= 1e9 else ("M", 1e6)
        return f"{_short(value / size, sign)} {unit}"
    for suffix, unit in (("econds", "s"), ("Joules", "J"), ("Ms", "ms")):
        if name.endswith(suffix):
            return f"{_short(value, sign)} {unit}"
    return f"{value:{sign},.0f}" if value.is_integer() else _short(value, sign)


def _short(value: float, sign: str) -> str:
    if 0 < abs(value) < 0.001:
        return f"{value:{sign}.5f}"
    return f"{value:{sign},.0f}" if abs(value) >= 99.95 else f"{value:{sign}.3g}"


def format_interval(field: str, interval: tuple[float | None, float | None], *, change: bool = False) -> str:
    return " to ".join(
        "?" if side is None else format_figure(field, side, change=change) for side in interval
    )


def figure_text(figures: AdaptationFigures, field: str) -> str:
    return "-" if (value := figure_at(figures, field)) is None else format_figure(field, value)


def first_contrasts(device: DeviceFigures) -> list[Contrast]:
    """For each setting, the one against its first value; or else the one against the first point."""
    firsts = {
        contrast.varies[0]: contrast for contrast in reversed(device.contrasts) if len(contrast.varies) == 1
    }
    return sorted(firsts.values(), key=lambda contrast: contrast.baseline) or device.contrasts[:1]


def _scored(points: Sequence[PointSummary]) -> list[Measured]:
    return [one for one in measured_points(points) if one.device.scores.after is not None]


def best_point(points: Sequence[PointSummary]) -> Measured | None:
    """Of those on the first TraceSet."""
    scored = _scored(points)
    alike = (one for one in scored if one.point.trace_set == scored[0].point.trace_set)
    return max(alike, key=lambda one: one.device.scores.after or 0, default=None)


def describe_adaptation(points: Sequence[PointSummary]) -> str:
    """One sentence. Scores of different TraceSets are not ranked against each other."""
    if (best := best_point(points)) is None:
        return "Nothing was scored."
    measured, (point, device) = _scored(points), best
    alike = [one for one in measured if one.point.trace_set == point.trace_set]
    field = f"metrics.{device.metric}"
    domains = count_of(len(point.domains), "synthetic domain" if point.synthetic else "domain")
    where = f" of {point.trace_set}" if len(alike) < len(measured) else ""
    score = f"{metric_name(device.metric)}, {figure_text(device, f'{field}.after')}%"
    source = f"the source model has {figure_text(device, f'{field}.source')}%"
    if len(alike) == 1:
        score = f"{metric_name(device.metric)} is {figure_text(device, f'{field}.after')}%"
        sentence = f"Over {domains}{where}, {score} with {point.label}, where {source}"
    else:
        sentence = f"Over {domains}{where}, {point.label} has the highest {score}, where {source}"
        sentence += _lead(best, alike)
    return sentence + ("." if all(one.valid for one in points) else ", but the measurement is not valid.")


def _lead(best: Measured, alike: Sequence[Measured]) -> str:
    second = max(
        (one for one in alike if one.point is not best.point), key=lambda o: o.device.scores.after or 0
    )
    early, late = sorted((best, second), key=lambda one: one.point.index)
    contrast = next((c for c in late.device.contrasts if c.baseline == early.point.index), None)
    difference = contrast.difference(f"metrics.{best.device.metric}.after") if contrast else None
    if difference and difference.supported:
        return f"; its lead over {second.point.label} is beyond chance"
    if difference and difference.mean == 0:
        return f"; {second.point.label} has the same"
    return f"; its lead over {second.point.label} may be chance"


def remarks(points: Sequence[PointSummary]) -> Iterator[str]:
    """What a reader of the figures must know."""
    measured = measured_points(points)
    if any(point.synthetic for point in points):
        yield "The images are synthetic."
    if any(device.method.protocol == "online" for _, device in measured):
        yield "Under the online protocol, each image is scored before the model updates on it."
    domains = [domain for point in points for domain in point.domains]
    if definitions := sorted({domain.corruption.definition for domain in domains if domain.corruption}):
        yield f"The corruptions are those of {' and '.join(definitions)}."
    if any(d.method.protocol == "online" and not _streamed_whole(p) for p, d in measured):
        yield "Only the test images were streamed, in one order, since version 0.1 built the domains."
    elif any(domain.stream and domain.stream.order == "stored" for domain in domains):
        yield "A stored stream has the same order in every repetition."
    if any(domain.stream and domain.stream.transition for domain in domains):
        yield (
            "The domains are interleaved. A domain's scores are of its own images, but its cost and "
            "forgetting are of its turn: as many images of the stream, from whichever domains."
        )
    if any(d.method.protocol == "online" and not p.domains[0].stream for p, d in measured):
        yield (
            "Version 0.1 ran this: its time and energy include a second forward pass, and its forgetting "
            "shows the last batch's statistics."
        )
    if any(len(device.runs) == 1 for _, device in measured):
        yield "One repetition gives no interval. Use three or more."
    if hurt := [f"{p.label} on {d.name}" for p, device in measured for d in p.domains if _hurt(d, device)]:
        yield f"Adapting hurt: {listed(list(dict.fromkeys(hurt)), 4)}."
    yield from caveats(points)


def caveats(points: Sequence[PointSummary]) -> Iterator[str]:
    """What makes a comparison of these points less than fair."""
    measured = measured_points(points)
    for what, labels in (
        ("The period cut adaptation short", [p.label for p, d in measured if d.adaptation.stopped_by_period]),
        ("Times include waiting for a core", [p.label for p, d in measured if _was_kept_waiting(d)]),
        ("Compared on another stream or search budget", [p.label for p, d in measured if _is_uneven(d)]),
    ):
        if labels:
            yield f"{what}: {listed(labels, 4)}."


def _streamed_whole(point: PointSummary) -> bool:
    return all(domain.stream and domain.stream.images == "whole" for domain in point.domains)


def _hurt(domain: AdaptationFigures, device: DeviceFigures) -> bool:
    return round(figure_at(domain, f"metrics.{device.metric}.gain") or 0, 3) < 0


def _was_kept_waiting(device: DeviceFigures) -> bool:
    return (device.use.cpu_wait_seconds or 0) > _BUSY_SHARE * max(device.use.seconds or 0, 0.1)


def _is_uneven(device: DeviceFigures) -> bool:
    return not all(contrast.same_stream and contrast.same_search_budget for contrast in device.contrasts)
