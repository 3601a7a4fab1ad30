"""Where a round trip's time goes: uplink, processing and downlink."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from cloudletbench.results.figures import FrameKind
from cloudletbench.results.summary import format_ms
from cloudletbench_analysis.report.cells import KINDS, frames_of
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import BLUE, INK, MUTED, ORANGE, Chart
from cloudletbench_analysis.report.entries import Entry, left_out, telling

_MAX_ROWS = 16
_PARTS: dict[str, dict[str, Any]] = {
    "uplink": {"facecolor": ORANGE},
    "processing": {"facecolor": BLUE},
    "downlink": {"facecolor": "#8fd6bf", "hatch": "/////"},
    "not split": {"facecolor": "#c9cfd6", "hatch": "..."},
}


def components(entries: Sequence[Entry]) -> Chart:
    shown = telling(entries, _MAX_ROWS)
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
    return Chart("components", "Uplink, processing and downlink", " ".join(caption), lambda: _draw(shown))


def split(frames: FrameKind) -> dict[str, float]:
    """Mean milliseconds by part. Parts that were measured on only some frames would not add up."""
    whole, processing = frames.rtt_ms, frames.processing_ms
    if whole is None:
        return {}
    if processing is None or processing.count != whole.count:
        return {"not split": whole.mean}
    if frames.uplink_ms and frames.downlink_ms and frames.uplink_ms.count == whole.count:
        return {
            "uplink": frames.uplink_ms.mean,
            "processing": processing.mean,
            "downlink": frames.downlink_ms.mean,
        }
    return {"processing": processing.mean, "not split": whole.mean - processing.mean}


def _is_uncertain(frames: FrameKind) -> bool:
    return any(way and way.uncertain for way in (frames.uplink_ms, frames.downlink_ms))


def _draw(entries: Sequence[Entry]) -> Figure:
    figure, axes = canvas.panels(0.85 + 0.23 * len(entries), columns=2, sharey=True)
    canvas.name_rows(axes[0], [canvas.flagged(entry.label, valid=entry.point.valid) for entry in entries])
    splits = [split(frames_of(entry.point, kind)) for entry in entries for kind in KINDS]
    longest = max(sum(max(mean, 0) for mean in parts.values()) for parts in splits) or 1
    least = min(sum(min(mean, 0) for mean in parts.values()) for parts in splits)
    for panel, (kind, title) in zip(axes, KINDS.items(), strict=True):
        panel.set_title(f"{title} frames")
        panel.set(xlabel="Mean time (ms)", xlim=(least, longest * 1.22))
        panel.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        panel.grid(True, axis="x")
        panel.tick_params(axis="y", length=0)
        for row, entry in enumerate(entries):
            _draw_bar(panel, row, frames_of(entry.point, kind), valid=entry.point.valid)
    used = {name for parts in splits for name in parts}
    samples: list[tuple[Artist, str]] = [
        (Patch(**style, edgecolor="white", lw=0), name) for name, style in _PARTS.items() if name in used
    ]
    canvas.add_legend(figure, samples)
    return figure


def _draw_bar(panel: Axes, row: int, frames: FrameKind, *, valid: bool) -> None:
    left = right = 0.0
    for name, mean in split(frames).items():
        # A negative mean, which clock error can cause, goes left of zero.
        bar = Rectangle((right if mean >= 0 else left, row - 0.33), mean, 0.66, **_PARTS[name])
        bar.set(edgecolor="white", lw=0, alpha=1 if valid else 0.4, in_layout=False)
        panel.add_artist(bar)
        left, right = left + min(mean, 0), right + max(mean, 0)
    whole = frames.rtt_ms
    label = format_ms(whole.mean) + (" ≈" if _is_uncertain(frames) else "") if whole else "none answered"
    place: dict[str, Any] = {"xytext": (3, 0), "textcoords": "offset points", "va": "center", "size": 7}
    panel.annotate(label, (right, row), color=INK if whole else MUTED, in_layout=False, **place)
