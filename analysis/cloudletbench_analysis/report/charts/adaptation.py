"""Scores through the domains, and paired differences, of points on the device."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from cloudletbench.results.adaptation import PairedDifference, figure_at
from cloudletbench_analysis.adaptation.wording import first_contrasts, metric_name
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import BLUE, COLOURS, MARKERS, MUTED, Chart, key
from cloudletbench_analysis.report.charts.device_course import course_charts
from cloudletbench_analysis.report.entries import DeviceEntry, Entry, by_domains, device_entries, left_out

MAX_STREAMS = 4
_MAX_SERIES, _MAX_ROWS, _MAX_NAMED_DOMAINS = len(COLOURS), 24, 24


def device_charts(entries: Sequence[Entry]) -> list[Chart | None]:
    measured = device_entries(entries)
    charts: list[Chart | None] = []
    for number, alike in enumerate(by_domains(measured)[:MAX_STREAMS]):
        charts.append(_scores(scores_name(number), alike))
    return [*charts, _differences(measured), *course_charts(measured)]


def scores_name(number: int) -> str:
    return f"scores-{number + 1}" if number else "scores"


def _scores(name: str, alike: Sequence[DeviceEntry]) -> Chart:
    first = alike[0]
    ranked = sorted(alike, key=lambda one: one.device.scores.after or 0, reverse=True)
    # The worst is shown too, since adapting can hurt.
    chosen = [*ranked[: _MAX_SERIES - 1], ranked[-1]]
    shown = [one for one in alike if any(one is other for other in chosen)]
    kind = "synthetic domains" if first.point.synthetic else "domains"
    caption = (
        "After adapting to each domain, in order of arrival. A dash is the source model's score. "
        f"Bars are {first.entry.source.summary.confidence:.0%} intervals over the repetitions. "
        f"{left_out(len(shown), len(alike))}"
    )
    metric = metric_name(first.device.metric)
    title = f"{metric[0].upper()}{metric[1:]} on the {kind} of {first.point.trace_set}"
    return Chart(
        name, title.replace("MAP", "mAP").replace("MIoU", "mIoU"), caption, lambda: _draw_scores(shown)
    )


def _draw_scores(shown: Sequence[DeviceEntry]) -> Figure:
    figure, (axes,) = canvas.panels(2.5)
    domains, metric = shown[0].point.domains, shown[0].device.metric
    samples: list[tuple[Artist, str]] = []
    for number, one in enumerate(shown):
        colour, marker = COLOURS[number], MARKERS[number]
        shift = (number - (len(shown) - 1) / 2) * min(0.12, 0.7 / len(shown))
        for domain in one.point.domains:
            x, field = domain.index + shift, f"metrics.{metric}.after"
            if (source := figure_at(domain, f"metrics.{metric}.source")) is not None:
                axes.plot(x, source * 100, marker="_", ms=10, mew=1.3, color=MUTED)
            if (after := figure_at(domain, field)) is None:
                continue
            if bounds := domain.intervals.get(field):
                axes.vlines(x, (bounds[0] or 0) * 100, (bounds[1] or 0) * 100, color=colour, lw=0.9)
            axes.plot(x, after * 100, marker=marker, color=colour, ms=5.5, clip_on=False, zorder=4)
        samples.append(
            (key(color=colour, marker=marker, ls=""), canvas.flagged(one.label, valid=one.point.valid))
        )
    axes.set(xlim=(-0.5, len(domains) - 0.5), ylim=(0, 100), ylabel=f"{metric_name(metric)} (%)")
    axes.yaxis.grid(True)
    if len(domains) <= _MAX_NAMED_DOMAINS:
        tilt: dict[str, Any] = {"rotation": 35, "ha": "right"} if len(domains) > 7 else {}
        axes.set_xticks([d.index for d in domains], [canvas.plain(d.name, 70) for d in domains], **tilt)
    else:
        axes.set_xlabel("Domain")
        canvas.whole_numbers(axes, "x")
    canvas.add_legend(figure, [*samples, (key(color=MUTED, marker="_", ms=10, ls=""), "source model")])
    return figure


def _differences(measured: Sequence[DeviceEntry]) -> Chart | None:
    rows = [
        (f"{one.label} against {one.baseline_label(contrast)}", difference)
        for one in measured
        for contrast in first_contrasts(one.device)
        if (difference := contrast.difference(f"metrics.{one.device.metric}.after"))
    ]
    if not rows:
        return None
    metrics = " or ".join(dict.fromkeys(metric_name(one.device.metric) for one in measured))
    caption = (
        "Both sides of a pair have the same seed. A filled mark's interval leaves out zero. "
        f"{left_out(_MAX_ROWS, len(rows), 'rows')}"
    )
    return Chart(
        "differences", "Paired differences", caption, lambda: _draw_differences(rows[:_MAX_ROWS], metrics)
    )


def _draw_differences(rows: Sequence[tuple[str, PairedDifference]], metrics: str) -> Figure:
    figure, (axes,) = canvas.panels(0.6 + 0.25 * len(rows))
    canvas.name_rows(axes, [label for label, _ in rows])
    axes.axvline(0, color=MUTED, lw=0.8)
    for row, (_, difference) in enumerate(rows):
        if bounds := difference.interval:
            axes.hlines(row, (bounds[0] or 0) * 100, (bounds[1] or 0) * 100, color=BLUE, lw=1.1)
        axes.plot(difference.mean * 100, row, "o", color=BLUE, mfc=BLUE if difference.supported else "white")
    axes.set_xlabel(f"Difference in mean {metrics} (points)")
    axes.tick_params(axis="y", length=0)
    axes.xaxis.grid(True)
    return figure
