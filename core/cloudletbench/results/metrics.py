"""The metrics of a run with users. Each is declared once, here.

summary.json with its intervals and breakdowns, `compare`, the report, the CSV tables and the docs' table
all follow from the declarations, also for results that were stored before a metric was declared.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from cloudletbench.results.criteria import generation_excess_ms, is_whole_reply
from cloudletbench.results.metric_kinds import (
    Counter,
    Expression,
    Maximum,
    Metric,
    Rate,
    Ratio,
    Rows,
    SampleCounts,
    Statistic,
    Trend,
)
from cloudletbench.results.samples import LOST, Feedback, FrameOutcome, category_name, output_tokens

NO_TIMESTAMPS = "the backend puts no timestamps in its replies, or none that fit the round trip as seconds"
NO_CLOCK = "the backend's clock could not be read, or was off"
NONE_PLANNED = "no frame was planned while all users ran"
LEAST_TIMED = 0.5
"""The share of the frames that must have a part of the round trip, for it to stand for them all."""


def none_answered(kind: str) -> str:
    return f"no {kind.replace('feedback', 'feedback-').lower()} frame was answered while all users ran"


def of_all_frames(key: str) -> tuple[str, str]:
    """The paths of a time such as rttMs, for feedback-rich frames and for the others."""
    return f"feedbackRich.{key}", f"feedbackPoor.{key}"


def _round_trips(kind: str, among: Expression, *gated: Literal["median", "tail"]) -> Iterator[Metric]:
    """Of feedback-rich or feedback-poor frames."""
    short = kind.removeprefix("feedback").lower()
    name = f"feedback-{short}"

    def part(key: str, title: str) -> Trend:
        def unless(count: SampleCounts) -> str | None:
            frames, timed = count(f"{kind}.rttMs"), count(f"{kind}.{key}")
            if not frames:
                return none_answered(kind)
            if not timed:
                return NO_CLOCK if count(f"{kind}.processingMs") else NO_TIMESTAMPS
            is_few = timed < LEAST_TIMED * frames
            return f"it is known for only {timed:,} of the {frames:,} frames" if is_few else None

        path, title = f"{kind}.{key}", f"{name} {title}"
        return Trend(path, title, "ms", rows="frames", among=among, value=lambda f: f[key], unless=unless)

    def one_way(key: str, title: str) -> Iterator[Metric]:
        path = f"{kind}.{key}"
        yield part(key, title)
        yield Maximum(
            f"{path}.errorBound", "the clocks' error", "ms",
            rows="frames", among=lambda f: among(f) & ~np.isnan(f[key]), value=lambda f: f["clockErrorMs"],
        )  # fmt: skip
        yield Counter(
            f"{path}.negative", "below zero", rows="frames", among=lambda f: among(f) & (f[key] < 0)
        )
        yield Counter(
            f"{path}.belowErrorBound", "below the clocks' error",
            rows="frames", among=lambda f: among(f) & (f[key] < f["clockErrorMs"]),
        )  # fmt: skip

    yield Counter(f"{kind}.count", f"{name} frames", rows="frames", among=among)
    yield Trend(
        f"{kind}.rttMs", f"{name} round trip", "ms", rows="frames", among=among, value=lambda f: f["rttMs"],
        worse="higher", gated=gated, missing=none_answered(kind), short_title=short, cluster_key=kind,
    )  # fmt: skip
    yield from one_way("uplinkMs", "uplink")
    yield part("processingMs", "processing")
    yield from one_way("downlinkMs", "downlink")


def _outcomes(rows: Literal["users", "tasks"]) -> Iterator[Metric]:
    def counter(column: str, title: str) -> Counter:
        return Counter(f"{rows}.{column}", f"{rows} {title}", rows=rows, among=lambda r: r[column])

    yield counter("finished", "finished")
    yield counter("gaveUp", "that gave up")
    yield counter("abandoned", "that gave up after bad latency")
    yield counter("stopped", "stopped by the run's end")


def _lost_by(outcome: FrameOutcome) -> Counter:
    name = category_name(outcome)
    return Counter(
        f"frames.lostBy.{name}", f"frames lost as {name}",
        rows="frames", among=lambda f: f["outcome"] == outcome, empty="absent",
    )  # fmt: skip


def _of_streams(key: str, title: str, among: Expression) -> Counter:
    return Counter(
        f"stream.{key}", title, rows="frames", among=lambda f: f["streams"] & among(f), users="stream"
    )


def _frame_rate(key: str, value: Expression | None) -> Ratio:
    return Ratio(
        f"stream.{key}Fps", f"a stream's {key} frames", "fps", users="stream", missing=NONE_PLANNED,
        rows="frames", among=lambda f: f["streams"], value=value, per=lambda f: f["plannedPeriod"],
    )  # fmt: skip


def _of_finished_tasks(column: str, title: str, unit: str = "", **more: Any) -> Trend:
    return Trend(
        f"tasks.{column}", title, unit, users="task", missing="no task was finished",
        rows="tasks", among=lambda t: t["finished"] & ~t["streams"], value=lambda t: t[column], **more,
    )  # fmt: skip


_NO_NETWORK_TIME = "the backend does not say how long it took, so the time spent communicating is not known"
_NO_WORK = "no step with a key frame was finished and recognised while all users ran"


def _why_no_energy(count: SampleCounts) -> str | None:
    return _NO_NETWORK_TIME if count("tasks.seconds") and not count("tasks.energyMillijoules") else None


def _why_no_power(count: SampleCounts) -> str | None:
    """Tasks that sent nothing have a known energy, but must not stand for those that sent frames."""
    if not count("frames.answered"):
        return "no frame was answered while all users ran"
    is_timed = any(map(count, of_all_frames("processingMs")))
    return None if is_timed else _NO_NETWORK_TIME


OUT_OF_RANGE = "scoresOutOfRange"
_NO_SCORE = "no reply had a score; for a backend of your own, say where its answer is under spec.accuracy"
_NO_ANSWER = "no frame was answered"


def _why_no_score(count: SampleCounts) -> str | None:
    if count(OUT_OF_RANGE):
        return "the backend's scores do not lie between 0 and 1"
    if count("answersWithoutScore") and count("answersWithoutScore") == count("answersToScore"):
        return _NO_SCORE
    return None if count("framesWithTruth") else NONE_PLANNED


def _why_no_word_errors(count: SampleCounts) -> str | None:
    if count("accuracy.wordErrorRate"):
        return None
    return "it is only for accuracy.text" if count("accuracy.scored") else _why_no_score(count) or _NO_ANSWER


def _score(key: str, title: str, rows: Rows, column: str, missing: str = _NO_ANSWER) -> Ratio:
    return Ratio(
        f"accuracy.{key}", title, "share", users="scored", worse="lower", unless=_why_no_score,
        rows=rows, value=lambda r: r[column], missing=missing,
    )  # fmt: skip


NO_REPLY = "no reply came while all users ran"
_NO_GAPS = "no reply came in more than one part while all users ran"


def _generation() -> Iterator[Metric]:
    def trend(key: str, title: str, unit: str, among: Expression = lambda f: True, **more: Any) -> Trend:
        given: dict[str, Any] = {"missing": NO_REPLY, "value": lambda f: f[key]} | more
        return Trend(
            f"generation.{key}", title, unit, users="generation",
            rows="frames", among=lambda f: replied(f) & among(f), **given,
        )  # fmt: skip

    def of_replies(kind: type[Metric], key: str, title: str, unit: str = "", **more: Any) -> Metric:
        given: dict[str, Any] = {"among": replied, "missing": NO_REPLY} | more
        return kind(f"generation.{key}", title, unit, users="generation", rows="frames", **given)

    def replied(f: Mapping[str, Any]) -> Any:
        return f["generates"] & f["isAnswered"]

    def is_good(f: Mapping[str, Any]) -> Any:
        return f["isAnswered"] & (generation_excess_ms(f) <= 0)

    yield of_replies(Counter, "replies", "replies")
    yield of_replies(Counter, "interrupted", "replies interrupted", value=lambda f: f["interrupted"])
    yield of_replies(
        Counter, "countedByChunks", "whole replies whose tokens the server did not count",
        among=lambda f: is_whole_reply(f) & np.isnan(f["outputTokens"]),
    )  # fmt: skip
    yield trend("firstTokenMs", "time to the first token", "ms", worse="higher", short_title="first token")
    yield trend(
        "betweenTokensMs",
        "time between tokens",
        "ms",
        worse="higher",
        short_title="token gap",
        missing=_NO_GAPS,
    )
    yield trend(
        "tokensPerSecond", "tokens a second for a user", "tokens/s", lambda f: f["betweenTokensMs"] > 0,
        value=lambda f: 1000 / np.fmax(f["betweenTokensMs"], 1e-9), worse="lower", missing=_NO_GAPS,
        short_title="tokens/s",
    )  # fmt: skip
    yield trend("replyMs", "time to the whole reply", "ms", is_whole_reply, missing="no reply was heard out")
    yield trend("longestStallMs", "a reply's longest stall", "ms")
    yield trend("inputTokens", "a request's tokens", "", missing="the server did not count them")
    yield trend(
        "outputTokens",
        "a reply's tokens",
        "",
        is_whole_reply,
        value=output_tokens,
        missing="no reply was heard out",
    )
    yield of_replies(Rate, "repliesPerSecond", "replies a second", "1/s")
    yield of_replies(
        Rate, "outputTokensPerSecond", "tokens a second for all users", "tokens/s", value=output_tokens
    )
    yield of_replies(Rate, "goodput", "goodput", "1/s", among=lambda f: replied(f) & is_good(f))
    yield of_replies(
        Ratio, "goodShare", "replies within every bound", "share",
        among=lambda f: f["generates"] & ~f["skipped"], value=is_good, worse="lower",
    )  # fmt: skip


def by_path(*metrics: Metric) -> dict[str, Metric]:
    return {metric.path: metric for metric in metrics}


METRICS = by_path(
    Counter("users.started", "users started", rows="users", among=lambda u: u["started"]),
    *_outcomes("users"),
    Counter("frames.sent", "frames sent", rows="frames", among=lambda f: ~f["skipped"], cluster_key="sent"),
    Counter("frames.answered", "frames answered", rows="frames", among=lambda f: f["isAnswered"]),
    Counter("frames.lost", "frames lost", rows="frames", among=lambda f: f["lost"], cluster_key="lost"),
    Counter("frames.skipped", "frames skipped", rows="frames", among=lambda f: f["skipped"]),
    *map(_lost_by, LOST),
    *_round_trips("feedbackRich", lambda f: f["rich"], "median", "tail"),
    *_round_trips("feedbackPoor", lambda f: f["isAnswered"] & ~f["rich"], "median"),
    Trend(
        "transitionMs", "round trip that ended the step", "ms", scopes="steps",
        rows="frames", among=lambda f: (f["feedback"] == Feedback.POSITIVE) & f["hasTask"],
        value=lambda f: f["rttMs"], missing="the step was not completed while all users ran",
    ),
    Counter("stepCounts.tried", "steps tried", rows="tries", among=lambda v: v["tried"]),
    Counter("stepCounts.rewound", "steps rewound", rows="tries", among=lambda v: v["rewound"]),
    Counter(
        "stepCounts.wrong", "steps that ended wrong", scopes="notSteps", empty="null",
        rows="steps", among=lambda s: s["isChecked"], value=lambda s: s["isWrong"],
        missing="no step was recorded with both a key frame and positive feedback",
    ),
    Trend(
        "timeToFeedbackMs", "time-to-feedback", "ms", users="task", worse="higher", interval=False, gated=(),
        rows="work", value=lambda w: w["timeToFeedbackMs"], missing=_NO_WORK,
    ),
    Trend(
        "workSeconds", "work on a step", "s", users="task",
        rows="work", value=lambda w: w["workSeconds"], missing=_NO_WORK,
    ),
    Maximum(
        "stream.deadlineMs", "longest deadline", "ms", users="stream", decimals=6,
        rows="users", among=lambda u: u["started"], value=lambda u: u["deadlineMs"],
    ),
    _of_streams("planned", "planned frames", lambda f: True),
    _of_streams("onTime", "planned frames on time", lambda f: f["onTime"]),
    _of_streams("late", "planned frames late", lambda f: f["isAnswered"] & ~f["onTime"]),
    _of_streams("lost", "planned frames lost", lambda f: f["lost"]),
    _of_streams("skipped", "planned frames skipped", lambda f: f["skipped"]),
    Trend(
        "stream.latencyMs", "time from capture to answer", "ms", users="stream",
        rows="frames", among=lambda f: f["streams"], value=lambda f: f["latencyMs"].round(6),
        worse="higher", short_title="stream", cluster_key="streamLatency",
        missing="no frame of a stream was answered while all users ran",
    ),
    _frame_rate("planned", None),
    _frame_rate("answered", lambda f: f["isAnswered"]),
    _frame_rate("delivered", lambda f: f["onTime"]),
    *_generation(),
    Counter(
        "accuracy.scored", "answers with a score", users="scored",
        rows="frames", among=lambda f: np.isfinite(f["score"]),
    ),
    _score("mean", "accuracy", "frames", "score"),
    _score("timely", "timely accuracy", "frames", "timelyScore"),
    _score("streaming", "streaming accuracy", "captures", "score", "it is only for boxes in a recording"),
    Ratio(
        "accuracy.wordErrorRate", "word error rate", "rate", users="scored", worse="higher",
        rows="frames", value=lambda f: f["wordErrors"], per=lambda f: f["trueWords"],
        unless=_why_no_word_errors, missing="the truths of the answered frames have no words",
    ),
    Counter("tasks.started", "tasks started", rows="tasks"),
    *_outcomes("tasks"),
    Counter("tasks.rewinds", "rewinds", rows="tasks", value=lambda t: t["rewinds"]),
    Counter("tasks.mistakes", "mistakes", rows="tasks", value=lambda t: t["mistakes"]),
    _of_finished_tasks("seconds", "a task's time", "s"),
    _of_finished_tasks("framesSent", "a task's frames"),
    _of_finished_tasks("energyMillijoules", "a task's modelled energy", "mJ", unless=_why_no_energy),
    Ratio(
        "tasks.meanMilliwatts", "a device's modelled power", "mW",
        rows="tasks", value=lambda t: t["energyMillijoules"], per=lambda t: t["seconds"],
        unless=_why_no_power, missing=_NO_NETWORK_TIME,
    ),
    # Only verdicts, and the reasons for a null, use these.
    Counter("framesWithTruth", "to be scored", scopes="none", rows="frames", among=lambda f: f["hasTruth"]),
    Counter(
        "answersToScore", "answers to those", scopes="none",
        rows="frames", among=lambda f: f["hasTruth"] & f["isAnswered"],
    ),
    Counter(
        "answersWithoutScore", "those that have no score", scopes="none",
        rows="frames", among=lambda f: f["hasTruth"] & f["isAnswered"] & np.isnan(f["score"]),
    ),
    Counter(
        OUT_OF_RANGE, "scores beyond 0 to 1, such as percentages", scopes="none",
        rows="frames", among=lambda f: np.abs(f["score"] - 0.5) > 0.5 + 1e-6,
    ),
    Counter(
        "streamUsers", "users who stream", scopes="none",
        rows="users", among=lambda u: u["started"] & u["streams"],
    ),
    Counter(
        "conversationUsers", "users who hold conversations", scopes="none",
        rows="users", among=lambda u: u["started"] & u["converses"],
    ),
    Counter(
        "generationUsers", "users whose replies are text", scopes="none",
        rows="users", among=lambda u: u["started"] & u["generates"],
    ),
    Counter(
        "requestBytes", "bytes sent", scopes="none",
        rows="frames", among=lambda f: ~f["skipped"], value=lambda f: f["requestBytes"],
    ),
    Counter(
        "replyBytes", "bytes received", scopes="none",
        rows="frames", among=lambda f: f["isAnswered"], value=lambda f: f["replyBytes"],
    ),
)  # fmt: skip


def _served(path: str, declared: str) -> Metric:
    return replace(METRICS[declared], path=path, users="all")


SERVED_METRICS = by_path(
    Counter("planned", "planned frames", rows="frames"),
    _served("scored", "accuracy.scored"),
    _served("accuracy", "accuracy.mean"),
    _served("timelyAccuracy", "accuracy.timely"),
    Trend(
        "latencyMs", "time from capture to answer", "ms", missing=_NO_ANSWER,
        rows="frames", value=lambda f: f["latencyMs"],
        unless=lambda count: None if count("planned") else NONE_PLANNED,
    ),
    *(METRICS[path] for path in ("framesWithTruth", "answersToScore", "answersWithoutScore", OUT_OF_RANGE)),
)  # fmt: skip
"""Those of a point's `served`, which is broken down by domain and over time."""


def metrics_of(*, step: bool) -> list[Metric]:
    """Those that summary.json has for a step, or else for a point and its other parts."""
    if step:  # A task has many steps.
        return [m for m in METRICS.values() if m.scopes in ("all", "steps") and m.rows != "tasks"]
    return [m for m in METRICS.values() if m.scopes in ("all", "notSteps")]


def published() -> list[Metric]:
    """Without those that only qualify another, as its clocks' error does a one-way time."""
    return [m for m in METRICS.values() if m.scopes != "none" and m.path.rpartition(".")[0] not in METRICS]


def applies_to_conversations(path: str) -> bool:
    """The others are of feedback, steps, a camera or its energy, and are not shown for conversations."""
    of_frames = ("feedback", "stepCounts.", "frames.skipped", "tasks.rewinds", "tasks.mistakes")
    return not path.startswith((*of_frames, "tasks.energyMillijoules", "tasks.meanMilliwatts"))


def key_metrics() -> list[Statistic]:
    """The published metrics that have a worse way."""
    return [metric for metric in published() if isinstance(metric, Statistic) and metric.worse]


def metric_of(figure: str) -> Statistic | None:
    """Whose figure this is, such as feedbackRich.rttMs.p95 or served.accuracy."""
    declared = SERVED_METRICS if figure.startswith("served.") else METRICS
    path = figure.removeprefix("served.")
    metric = declared.get(path) or declared.get(path.rpartition(".")[0])
    return metric if isinstance(metric, Statistic) else None
