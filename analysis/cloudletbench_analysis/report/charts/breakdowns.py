"""The figures that break round trips down: into uplink, processing and downlink, and by step or turn."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from cloudletbench.results.figures import FrameKind, spread_at
from cloudletbench.results.formatting import format_ms
from cloudletbench.results.summary import PointSummary
from cloudletbench_analysis.report.cells import KINDS, frames_of
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import (
    BLUE,
    COLOURS,
    INK,
    MARKERS,
    MUTED,
    NOT_VALID,
    ORANGE,
    Chart,
    Keys,
    Style,
    TimePanels,
    key,
)
from cloudletbench_analysis.report.charts.marks import Mark, draw_marks
from cloudletbench_analysis.report.timings import (
    TRANSITION,
    Timing,
    TimingSet,
    frame_kinds,
    mean_ms,
    token_times,
)
from cloudletbench_analysis.sources.entries import Entry, left_out, most_relevant
from cloudletbench_analysis.summary.summarise import Source

_MAX_ROWS = 16
_PARTS: dict[str, Style] = {
    "uplink": {"facecolor": ORANGE},
    "processing": {"facecolor": BLUE},
    "downlink": {"facecolor": "#8fd6bf", "hatch": "/////"},
    "not split": {"facecolor": "#c9cfd6", "hatch": "..."},
}


def components(entries: Sequence[Entry]) -> Chart:
    shown = most_relevant(entries, _MAX_ROWS)
    kinds = [(entry.point, kind, frames_of(entry.point, kind)) for entry in shown for kind in KINDS]
    caption = ["Means, which add up to the mean round trip. Processing includes the wait at the backend."]
    if ways := [way for *_, frames in kinds for way in (frames.uplink_ms, frames.downlink_ms) if way]:
        error = max(way.error_bound for way in ways)
        caption.append(f"Clock error may have moved up to {error:.3g} ms between uplink and downlink.")
    if any(_is_uncertain(frames) for *_, frames in kinds):
        caption.append("≈ marks a bar whose uplink or downlink time is below that error.")
    reasons = {p.unavailable.get(f"{kind}.uplinkMs") for p, kind, frames in kinds if frames.rtt_ms} - {None}
    caption += [f"A bar is not split where {reason}." for reason in sorted(map(str, reasons))]
    caption.append(left_out(len(shown), len(entries)))
    return Chart(
        "components", "Uplink, processing and downlink", " ".join(caption), lambda: _draw_components(shown)
    )


def split(frames: FrameKind) -> dict[str, float]:
    """Mean milliseconds by part. Parts that were measured on only some frames would not add up."""
    whole, up, processing, down = frames.rtt_ms, frames.uplink_ms, frames.processing_ms, frames.downlink_ms
    if whole is None:
        return {}
    if processing is None or processing.count != whole.count:
        return {"not split": whole.mean}
    if up and down and up.count == whole.count:
        return {"uplink": up.mean, "processing": processing.mean, "downlink": down.mean}
    return {"processing": processing.mean, "not split": whole.mean - processing.mean}


def _split_of(point: PointSummary, kinds: Sequence[str]) -> dict[str, float]:
    """Of the frames of those kinds together."""
    own = [frames_of(point, kind) for kind in kinds]
    total, means = sum(frames.rtt_ms.count for frames in own if frames.rtt_ms), dict[str, float]()
    for frames in own:
        for name, mean in split(frames).items():
            means[name] = means.get(name, 0) + mean * (frames.rtt_ms.count / total if frames.rtt_ms else 0)
    return means


def _is_uncertain(frames: FrameKind) -> bool:
    return any(way and way.uncertain for way in (frames.uplink_ms, frames.downlink_ms))


def _draw_components(entries: Sequence[Entry]) -> Figure:
    kinds = frame_kinds(entries)
    figure, panels = canvas.panels(0.85 + 0.23 * len(entries), columns=len(kinds), sharey=True)
    canvas.name_rows(panels[0], [canvas.flagged(entry) for entry in entries])
    splits = [_split_of(entry.point, own) for entry in entries for own in kinds.values()]
    longest = max(sum(max(mean, 0) for mean in parts.values()) for parts in splits) or 1
    least = min(sum(min(mean, 0) for mean in parts.values()) for parts in splits)
    for (title, own), panel in zip(kinds.items(), panels, strict=True):
        panel.set(title=title, xlabel="Mean time (ms)", xlim=(least, longest * 1.22))
        panel.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        panel.grid(True, axis="x")
        for row, entry in enumerate(entries):
            _draw_bar(panel, row, entry.point, own)
    used = {name for parts in splits for name in parts}
    canvas.add_legend(figure, [(Patch(**_PARTS[n], edgecolor="white", lw=0), n) for n in _PARTS if n in used])
    return figure


def _draw_bar(panel: Axes, row: int, point: PointSummary, kinds: Sequence[str]) -> None:
    left = right = 0.0
    for name, mean in _split_of(point, kinds).items():
        # A negative mean, which clock error can cause, goes left of zero.
        bar = Rectangle((right if mean >= 0 else left, row - 0.33), mean, 0.66, **_PARTS[name])
        bar.set(edgecolor="white", lw=0, alpha=1 if point.valid else 0.4, in_layout=False)
        panel.add_artist(bar)
        left, right = left + min(mean, 0), right + max(mean, 0)
    whole = mean_ms(point, kinds, "rttMs")
    is_uncertain = any(_is_uncertain(frames_of(point, kind)) for kind in kinds)
    label = "none answered" if whole is None else format_ms(whole) + " ≈" * is_uncertain
    place: Style = {"xytext": (3, 0), "textcoords": "offset points", "va": "center", "size": 7}
    panel.annotate(label, (right, row), color=INK if whole else MUTED, in_layout=False, **place)


_MAX_STEPS_WITH_RANGES = 24


def transitions(sources: Sequence[Source], entries: Sequence[Entry]) -> Chart | None:
    caption = (
        "The median round trip of the frames whose feedback completed each step. "
        "A step that nobody completed while all users ran has no mark."
    )
    shown = TimingSet((TRANSITION,), "Each transition")
    return _by_step("transitions", caption, sources, entries, shown, "Step completed")


def turns(sources: Sequence[Source], entries: Sequence[Entry]) -> Chart | None:
    if not any(len(entry.point.steps) > 1 for entry in entries):
        return None
    caption = "The median at each turn of a conversation. Later turns carry a longer history."
    shown = token_times(entries)
    return _by_step(
        "turns", caption, sources, entries, replace(shown, title=f"{shown.title} by turn"), "Turn"
    )


def _by_step(
    name: str, caption: str, sources: Sequence[Source], entries: Sequence[Entry], shown: TimingSet, axis: str
) -> Chart | None:
    path = shown.timings[0].path
    measured = [entry for entry in entries if any(spread_at(step, path) for step in entry.point.steps)]
    if not (chosen := most_relevant(measured, len(COLOURS))):
        return None
    steps = max(step.step for entry in chosen for step in entry.point.steps)
    caption += " Whiskers reach the fastest and the slowest. " if steps <= _MAX_STEPS_WITH_RANGES else " "
    caption += left_out(len(chosen), len(entries))
    return Chart(name, shown.title, caption, lambda: _draw_steps(sources, chosen, shown, steps, axis))


def _marks(entry: Entry, timing: Timing, steps: int) -> list[Mark]:
    spreads = {step.step: spread_at(step, timing.path) for step in entry.point.steps}
    return [
        Mark(step, spread.p50, spread.min, spread.max, valid=entry.point.valid)
        if (spread := spreads.get(step))
        else Mark(step, math.nan)
        for step in range(1, steps + 1)
    ]


def _draw_steps(
    sources: Sequence[Source], entries: Sequence[Entry], shown: TimingSet, steps: int, axis: str
) -> Figure:
    series = {timing: [_marks(entry, timing, steps) for entry in entries] for timing in shown.timings}
    has_ranges, columns = steps <= _MAX_STEPS_WITH_RANGES, len(shown.timings)

    def ends(mark: Mark) -> Iterable[float]:
        return filter(None, (mark.low, mark.high) if has_ranges else (mark.value,)) if mark.measured else ()

    values = {t: [end for marks in own for mark in marks for end in ends(mark)] for t, own in series.items()}
    drawn = TimePanels(2.3, "y", sources, shown, values)
    spacing = min(8, 300 / columns / steps / len(entries)) if has_ranges else 0
    styles = list(zip(entries, COLOURS, MARKERS, strict=False))
    for timing, panel in drawn.panels.items():
        panel.set(xlabel=axis, xlim=(0.5, steps + 0.5))
        canvas.whole_numbers(panel, "x", (_MAX_STEPS_WITH_RANGES if has_ranges else 10) // columns)
        for index, (_, colour, marker) in enumerate(styles):
            marks, shift = series[timing][index], (index - (len(entries) - 1) / 2) * spacing
            draw_marks(
                panel, marks, along="x", colour=colour, marker=marker, shift=shift, intervals=has_ranges
            )
    samples: Keys = [(key(color=colour, marker=marker, ls=""), e.label) for e, colour, marker in styles]
    samples += drawn.draw_bounds()
    if not all(entry.point.valid for entry in entries):
        samples.append((key(**NOT_VALID | {"ms": 6}), "not valid"))
    canvas.add_legend(drawn.figure, samples)
    return drawn.figure
