"""Charts of one attempt's samples, as their chunks arrive. They are for watching; figures come later."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cloudletbench.records import Record
from cloudletbench.resources.objective import Objective
from cloudletbench.results.device import DomainScores
from cloudletbench.results.formatting import format_ms
from cloudletbench.results.samples import Feedback, FrameOutcome, category_name
from cloudletbench_analysis.summary.device_messages import metric_name

WINDOW_SECONDS = 300
"""Older samples are let go, so that a long run takes no more memory than a short one."""
_MOST_POINTS, _MOST_DOMAINS = 300, 60
_REPLY_SECONDS, _RECENT_SECONDS = 5, 30
"""What a median spans in a chart, and above the charts. One second has too few replies."""
_OF_TOKENS = {"firstToken": "First token", "betweenTokens": "Token gap"}

_MODELS = {"source": "never adapted", "before": "on arrival", "after": "adapted"}

Points = list[tuple[float, float]]


class Chart(Record):
    title: str
    unit: str
    series: dict[str, Points]
    style: Literal["lines", "bars"] = "lines"
    categories: list[str] = []
    """Of bars, whose x is an index into these. Otherwise x is seconds from the run's start."""
    dotted: list[str] = []
    """Series of single events, which no line should join."""
    note: str = ""
    run: str = ""


class FrameCharts:
    def __init__(self) -> None:
        self._columns: dict[str, NDArray[Any]] = {}
        self._scores: defaultdict[int, NDArray[np.float64]] = defaultdict(lambda: np.zeros(2))
        """By step, from the run's start: the sum and the count."""

    def add(self, frames: pa.Table) -> None:
        def has(column: str, member: FrameOutcome | Feedback) -> NDArray[np.bool_]:
            return np.asarray(pc.equal(frames[column].cast(pa.string()), category_name(member)), bool)

        def if_answered(column: str) -> NDArray[np.float64]:
            values = frames[column].to_numpy() if column in frames.column_names else np.nan
            return np.where(has("outcome", FrameOutcome.ANSWERED), values, np.nan)

        sent, steps, scores = frames["sent"].to_numpy(), frames["step"].to_numpy(), if_answered("score")
        for step in np.unique(steps[is_scored := np.isfinite(scores)]):
            own = scores[is_scored & (steps == step)]
            self._scores[int(step)] += own.sum(dtype=np.float64), len(own)
        added = {
            "sent": sent,
            "rtt": if_answered("answered") - sent,
            "rich": ~has("feedback", Feedback.NONE),
            "firstToken": 1000 * (if_answered("firstToken") - sent),
            "betweenTokens": 1000 * if_answered("tokenGap"),
        }
        was_sent = ~has("outcome", FrameOutcome.SKIPPED) & np.isfinite(sent)
        whole = {
            name: np.concatenate([self._columns.get(name, column[:0]), column[was_sent]])
            for name, column in added.items()
        }
        recent = whole["sent"] >= np.floor(whole["sent"].max(initial=0)) - WINDOW_SECONDS
        self._columns = {name: column[recent] for name, column in whole.items()}

    def recent_figures(self) -> Iterator[tuple[str, str]]:
        """Of replies in parts."""
        sent = self._columns.get("sent", np.empty(0))
        for column, title in _OF_TOKENS.items() if len(sent) else ():
            times = self._columns[column][sent >= sent.max() - _RECENT_SECONDS]
            if len(times := times[np.isfinite(times)]):
                yield f"{title}, median of {_RECENT_SECONDS} s", f"{format_ms(float(np.median(times)))} ms"

    def domain_charts(self, names: Sequence[str]) -> Iterator[Chart]:
        """Each domain is a step."""
        if steps := [step for step in sorted(self._scores) if 0 < step <= len(names)][-_MOST_DOMAINS:]:
            means = [float(total / count) for total, count in map(self._scores.__getitem__, steps)]
            yield Chart(
                title="Each domain's accuracy so far",
                unit="%",
                series={"answers, however late": [(float(i), 100 * mean) for i, mean in enumerate(means)]},
                style="bars",
                categories=[_numbered(step - 1, names[step - 1]) for step in steps],
            )

    def charts(self, objective: Objective, *, conversations: bool) -> Iterator[Chart]:
        if not len(sent := self._columns.get("sent", np.empty(0))):
            return
        order = np.argsort(sent)
        sent, rtt, rich = sent[order], self._columns["rtt"][order] * 1000, self._columns["rich"][order]
        times: dict[str, Points] = {"median": [], "p95": []}
        counts: dict[str, Points] = {"answered": [], "lost": []}
        # The last second is not over, so it would look like a fall.
        for second in range(int(sent[0]), int(sent[-1])):
            within = rtt[slice(*np.searchsorted(sent, (second, second + 1)))]
            answered = within[np.isfinite(within)]
            counts["answered"].append((second + 0.5, len(answered)))
            counts["lost"].append((second + 0.5, len(within) - len(answered)))
            if len(answered):
                times["median"].append((second + 0.5, float(np.median(answered))))
                times["p95"].append((second + 0.5, float(np.percentile(answered, 95))))
        rich &= np.isfinite(rtt)
        if rich.any():
            times["feedback-rich"] = _thinned(list(zip(sent[rich].tolist(), rtt[rich].tolist(), strict=True)))
        if any(times.values()) and not conversations:
            note = "95% of a second's replies were quicker than its p95."
            note += " A feedback-rich frame is one whose reply told the user something." * bool(rich.any())
            yield Chart(title="Round trip", unit="ms", series=times, dotted=["feedback-rich"], note=note)
        first_token = objective.first_token_bound if conversations else objective.first_token
        for column, bound in zip(_OF_TOKENS, (first_token, objective.between_tokens), strict=True):
            yield from _token_chart(_OF_TOKENS[column], sent, self._columns[column][order], bound)
        if any(counts.values()):
            yield Chart(title="Turns" if conversations else "Frames", unit="a second", series=counts)


def _token_chart(title: str, sent: NDArray[Any], times: NDArray[Any], bound: float | None) -> Iterator[Chart]:
    """None without such times. `sent` ascends, and `bound` is in seconds."""
    sent, times = sent[np.isfinite(times)], times[np.isfinite(times)]
    if not len(sent):
        return
    spans = sent // _REPLY_SECONDS
    series = {
        "each reply": _thinned(list(zip(sent.tolist(), times.tolist(), strict=True))),
        "median": [
            (float(sent[spans == span].mean()), float(np.median(times[spans == span])))
            for span in np.unique(spans)
        ],
        "bound": [(float(time), 1000 * bound) for time in sent[[0, -1]]] if bound else [],
    }
    yield Chart(title=title, unit="ms", series=series, dotted=["each reply"])


class SeriesCharts:
    """Losses, and what backends or the device consume."""

    def __init__(self) -> None:
        self._points: dict[str, dict[str, Points]] = defaultdict(lambda: defaultdict(list))

    def add_losses(self, losses: pa.Table) -> None:
        for row in losses.to_pylist():
            self._add("training" if row["domain"] is None else "adapting", row["name"], row)

    def add_readings(self, readings: pa.Table) -> None:
        for row in readings.to_pylist():
            if row["measure"] in ("cpuSeconds", "memoryBytes", "gpuUtilization"):
                self._add(row["measure"], row["instance"], row)

    def _add(self, quantity: str, name: str, row: dict[str, Any]) -> None:
        if row["value"] is not None and np.isfinite(row["value"]):
            self._points[quantity][name].append((row["time"], row["value"]))

    def charts(self) -> Iterator[Chart]:
        for quantity, title, unit, factor in (
            ("training", "Loss on the source", "", 1),
            ("adapting", "Loss while adapting", "", 1),
            ("cpuSeconds", "CPU", "cores", 1),
            ("gpuUtilization", "GPU", "%", 100),
            ("memoryBytes", "Memory", "MiB", 2**-20),
        ):
            series = {}
            for name, points in self._points[quantity].items():
                points[:] = [point for point in points if point[0] >= points[-1][0] - WINDOW_SECONDS]
                shown = _rates(points) if quantity == "cpuSeconds" else points
                series[name] = [(time, value * factor) for time, value in _thinned(shown)]
            if any(series.values()):
                events = list(series) if quantity == "adapting" else []
                yield Chart(title=title, unit=unit, series=series, dotted=events)


def score_charts(metric: str | None, domains: Sequence[DomainScores]) -> Iterator[Chart]:
    if metric and domains:
        scores = [domain.scores.model_dump() for domain in domains]
        series = {
            label: [(float(i), 100 * s[model]) for i, s in enumerate(scores) if s[model] is not None]
            for model, label in _MODELS.items()
        }
        title, names = f"Each domain's {metric_name(metric)}", [_numbered(d.index, d.name) for d in domains]
        yield Chart(title=title, unit="%", series=series, style="bars", categories=names)


def _numbered(index: int, name: str) -> str:
    return f"{index + 1}. {name}"


def _rates(totals: Points) -> Points:
    """Over a shorter time a counter's steps would show as spikes, and a restarted counter falls."""
    return [
        (later, (grown - total) / (later - time))
        for (time, total), (later, grown) in pairwise(totals)
        if later - time >= 0.5 and grown >= total
    ]


def _thinned(points: Points) -> Points:
    return points[:: -(-len(points) // _MOST_POINTS) or 1]
