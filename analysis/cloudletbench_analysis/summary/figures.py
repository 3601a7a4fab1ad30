"""Turns a scope's sums into the figures that are published."""

from collections.abc import Sequence

from cloudletbench.results.criteria import samples_needed
from cloudletbench.results.figures import (
    PERCENTILES,
    Cluster,
    Figures,
    FrameKind,
    Interval,
    OneWaySpread,
    StepCounts,
    StreamFigures,
    Users,
)
from cloudletbench_analysis.summary.distribution import tidy
from cloudletbench_analysis.summary.intervals import rtt_intervals
from cloudletbench_analysis.summary.judging import Judged
from cloudletbench_analysis.summary.sums import KindSum, OneWaySum, ScopeSum, StreamSum

NO_TIMESTAMPS = "the backend puts no timestamps in its replies, or none that fit the round trip as seconds"
NO_CLOCK = "the backend's clock could not be read, or was off"
_NONE_CHECKED = "no step was recorded with both a key frame and positive feedback"
_NONE_PLANNED = "no frame was planned while all users ran"


def scope_figures(judged: Judged, clusters: Sequence[Cluster], confidence: float) -> Figures:
    scope = judged.scope
    intervals: dict[str, Interval] = {}
    too_few: dict[str, int] = {}
    unavailable: dict[str, str] = {}
    for name, kind, spreads in (
        ("feedbackRich", scope.rich, [c.feedback_rich for c in clusters if c.feedback_rich]),
        ("feedbackPoor", scope.poor, [c.feedback_poor for c in clusters if c.feedback_poor]),
    ):
        bounds = rtt_intervals(kind.rtt, spreads, confidence)
        intervals |= {f"{name}.rttMs.{figure}": interval for figure, interval in bounds.items()}
        for figure, percentile in PERCENTILES.items():
            if 0 < kind.rtt.count < (needed := samples_needed(percentile)):
                too_few[f"{name}.rttMs.{figure}"] = needed
        unavailable |= {f"{name}.{field}": reason for field, reason in _gaps(name, kind).items()}
    if judged.worst is None:
        reason = none_answered("feedbackRich") if scope.has_tasks else _NONE_PLANNED
        unavailable |= dict.fromkeys(("experience", "experienceShares"), reason)
    elif judged.worst.count < (needed := samples_needed(judged.objective.percentile)):
        too_few["experience"] = needed
    unavailable |= _gaps_of_people(scope)
    wrong = checked.bad if (checked := scope.tallies.get("wrong")) and checked.total else None
    if wrong is None:
        unavailable["stepCounts.wrong"] = _NONE_CHECKED if scope.tallies else "it is not counted by step"
    return Figures(
        users=Users(
            started=scope.users_started,
            finished=scope.users_finished,
            gave_up=scope.users_gave_up,
            abandoned=scope.users_abandoned,
            stopped=scope.users_started - scope.users_finished - scope.users_gave_up,
        ),
        frames=scope.outcomes.frames(),
        feedback_rich=_frame_kind(scope.rich.representative()),
        feedback_poor=_frame_kind(scope.poor.representative()),
        step_counts=StepCounts(tried=scope.steps_tried, rewound=scope.steps_rewound, wrong=wrong),
        time_to_feedback_ms=scope.time_to_feedback.spread(),
        work_seconds=scope.work_seconds.spread(),
        stream=_stream(scope.stream) if scope.stream.users else None,
        experience=judged.experience,
        experience_shares=judged.experience_shares(),
        intervals=intervals,
        too_few_samples=too_few,
        unavailable=unavailable,
    )


def none_answered(kind: str) -> str:
    return f"no {kind.replace('feedback', 'feedback-').lower()} frame was answered while all users ran"


def _gaps(name: str, kind: KindSum) -> dict[str, str]:
    if not kind.rtt.count:
        return dict.fromkeys(("rttMs", "uplinkMs", "processingMs", "downlinkMs"), none_answered(name))
    reason = NO_CLOCK if kind.processing.count else NO_TIMESTAMPS
    published = _counts(kind.representative())
    return {
        field: f"it is known for only {count:,} of the {kind.rtt.count:,} frames" if count else reason
        for field, count in _counts(kind).items()
        if not published[field]
    }


def _counts(kind: KindSum) -> dict[str, int]:
    parts = {
        "uplinkMs": kind.uplink.times,
        "processingMs": kind.processing,
        "downlinkMs": kind.downlink.times,
    }
    return {field: times.count for field, times in parts.items()}


def _frame_kind(kind: KindSum) -> FrameKind:
    return FrameKind(
        count=kind.rtt.count,
        rtt_ms=kind.rtt.spread(),
        uplink_ms=_one_way(kind.uplink),
        processing_ms=kind.processing.spread(),
        downlink_ms=_one_way(kind.downlink),
    )


def _one_way(way: OneWaySum) -> OneWaySpread | None:
    spread = way.times.spread()
    if spread is None:
        return None
    return OneWaySpread(
        **dict(spread),
        error_bound=tidy(way.error_bound),
        negative=way.negative,
        below_error_bound=way.below_error_bound,
        uncertain=2 * way.below_error_bound >= spread.count,
    )


def _stream(stream: StreamSum) -> StreamFigures:
    frames, seconds = stream.outcomes.frames(), stream.user_seconds
    planned, answered, delivered = (
        tidy(count / seconds) if seconds else None
        for count in (stream.planned, frames.answered, stream.on_time)
    )
    return StreamFigures(
        deadline_ms=round(stream.deadline_ms, 6),
        planned=stream.planned,
        on_time=stream.on_time,
        late=frames.answered - stream.on_time,
        lost=frames.lost,
        skipped=stream.planned - frames.sent,
        latency_ms=stream.latency.spread(),
        planned_fps=planned,
        answered_fps=answered,
        delivered_fps=delivered,
    )


def _gaps_of_people(scope: ScopeSum) -> dict[str, str]:
    stream, gaps = scope.stream, {}
    for field, times in (("timeToFeedbackMs", scope.time_to_feedback), ("workSeconds", scope.work_seconds)):
        if not scope.has_tasks:
            gaps[field] = "stream users have no steps"
        elif not times.count:
            gaps[field] = "no step with a key frame was finished and recognised while all users ran"
    if not stream.users:
        return gaps | {"stream": "there are no stream users"}
    if not stream.latency.count:
        gaps["stream.latencyMs"] = "no frame of a stream was answered while all users ran"
    if not stream.planned:
        gaps |= {f"stream.{rate}Fps": _NONE_PLANNED for rate in ("planned", "answered", "delivered")}
    return gaps
