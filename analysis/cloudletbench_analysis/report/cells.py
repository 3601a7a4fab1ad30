"""How numbers and verdicts are written. What was not measured is a dash, never a zero."""

from cloudletbench.results.figures import Figures, FrameKind, Interval
from cloudletbench.results.summary import format_ms
from cloudletbench_analysis.report.entries import Entry
from cloudletbench_analysis.report.markup import Content, Html, tag

KINDS = {"feedbackRich": "Feedback-rich", "feedbackPoor": "Feedback-poor"}
LEGEND = (
    "Small figures are confidence intervals; ? is a side that the samples cannot bound. † Too few samples."
)


def frames_of(figures: Figures, kind: str) -> FrameKind:
    return figures.feedback_rich if kind == "feedbackRich" else figures.feedback_poor


def point_name(entry: Entry) -> Content:
    return [entry.label, None if entry.point.valid else tag("small", "not valid")]


def missing(reason: str = "") -> Html:
    return tag("span", "\N{EM DASH}", class_="missing", title=reason or "not measured")


def milliseconds(value: float | None, reason: str = "") -> Content:
    if value is None:
        return missing(reason)
    return f"{value:.2g}" if 0 < abs(value) < 1 else format_ms(value)


def percent(share: float | None, reason: str = "") -> Content:
    if share is None:
        return missing(reason)
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.0%}" if share in (0, 1) else f"{share:.1%}"


def share_of(bad: int | None, total: int | None) -> Content:
    if bad is None or total is None:
        return missing("it was not recorded")
    return [percent(bad / total if total else None, "there were none"), tag("small", f"{bad:,} of {total:,}")]


def interval_of(figures: Figures, field: str, value: float, *, reach: float) -> Interval:
    """A side that is more than `reach` times off is as good as open."""
    low, high = (
        side if side is not None and value / reach <= side <= value * reach else None
        for side in figures.intervals.get(field, (None, None))
    )
    return low, high


def round_trip(figures: Figures, kind: str, figure: str) -> Content:
    spread, field = frames_of(figures, kind).rtt_ms, f"{kind}.rttMs.{figure}"
    if spread is None:
        return missing(figures.unavailable.get(f"{kind}.rttMs", ""))
    sides = interval_of(figures, field, getattr(spread, figure), reach=100)
    low, high = ("?" if side is None else format_ms(side) for side in sides)
    mark = "†" if field in figures.too_few_samples else ""
    return [
        milliseconds(getattr(spread, figure)),
        mark,
        tag("small", "too wide to tell" if low == high == "?" else f"{low} to {high}"),
    ]


def verdict(met: bool | None, *, valid: bool) -> Html:
    if not valid:
        return badge("not valid", False)
    return badge({True: "met", False: "missed", None: "undecided"}[met], met)


def badge(text: str, good: bool | None) -> Html:
    """With a sign, for readers and printers without colour."""
    sign, mood = {True: ("✓", "good"), False: ("✗", "bad"), None: ("?", "open")}[good]
    return tag("span", f"{sign} {text}", class_=f"badge {mood}")


def figure_headings(tail: str) -> list[str]:
    return [
        "#Rich frames",
        "#Rich p50 (ms)",
        f"#Rich {tail} (ms)",
        "#Poor p50 (ms)",
        "#Lost",
        "#Rewound",
        "#Gave up",
    ]


def figure_cells(figures: Figures, tail: str) -> list[Content]:
    return [
        f"{figures.feedback_rich.count:,}",
        round_trip(figures, "feedbackRich", "p50"),
        round_trip(figures, "feedbackRich", tail),
        round_trip(figures, "feedbackPoor", "p50"),
        share_of(figures.frames.lost, figures.frames.sent),
        share_of(figures.step_counts.rewound, figures.step_counts.tried),
        share_of(figures.users.gave_up, figures.users.started),
    ]
