"""The times that figures and tables show, and which kind of user has which.

Users with a task wait for feedback, streams for each frame's answer, and conversations for tokens. Whatever
shows a time asks `applies` first, so that nobody is shown another kind's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.figures import value_at
from cloudletbench.results.metric_kinds import UserKind
from cloudletbench.results.summary import Bounds, PointSummary, Scope
from cloudletbench_analysis.sources.entries import Entry


@dataclass(frozen=True)
class Timing:
    key: str
    """In a point's `curves`."""
    path: str
    title: str
    label: str = "Round trip (ms)"
    bound_name: str = "flawless bound"
    bounds: Callable[[Bounds], Sequence[float | None]] = lambda bounds: [bounds.flawless_ms]
    criterion: str = "slow"
    """The one that bounds it, or a time of the same users."""
    name: str = "time for feedback"
    """In a sentence."""

    @property
    def users(self) -> UserKind:
        return CRITERIA[self.criterion].users

    def applies(self, scope: Scope) -> bool:
        if self.users == "task":  # The first format kept no criteria for parts.
            return any(c.name == self.criterion for c in scope.criteria) or not (
                scope.stream or scope.generation or scope.criteria
            )
        return (scope.stream if self.users == "stream" else scope.generation) is not None

    def bound_of(self, scope: Scope, objective: Bounds) -> float | None:
        """None where there is none, or its users have different ones."""
        if self.users == "stream":
            parts: Sequence[Scope] = scope.groups if isinstance(scope, PointSummary) else [scope]
            bounds = {part.stream.deadline_ms for part in parts if part.stream}
            return bounds.pop() if len(bounds) == 1 else None
        return self.bounds(objective)[0]


RICH = Timing("feedbackRich", "feedbackRich.rttMs", "Feedback-rich frames")
POOR = Timing("feedbackPoor", "feedbackPoor.rttMs", "Feedback-poor frames")
TRANSITION = Timing("transition", "transitionMs", "")
LATENCY = Timing(
    "streamLatency", "stream.latencyMs", "Latency", "Latency from capture (ms)",
    "deadline", lambda bounds: bounds.deadlines_ms, "missed", "latency",
)  # fmt: skip
FIRST_TOKEN = Timing(
    "firstToken", "generation.firstTokenMs", "First token", "Time to the first token (ms)",
    "firstToken bound", lambda bounds: [bounds.first_token_ms], "firstToken", "time to the first token",
)  # fmt: skip
TOKEN_GAP = Timing(
    "betweenTokens", "generation.betweenTokensMs", "Token gap", "Time between tokens (ms)",
    "betweenTokens bound", lambda bounds: [bounds.between_tokens_ms], "betweenTokens", "token gap",
)  # fmt: skip
RESPONSES = (RICH, LATENCY, FIRST_TOKEN)
"""What each kind of user waits for. A scope's `objective_rtt_ms` is of the first that applies to it."""


def response_of(scope: Scope) -> Timing:
    return next((timing for timing in RESPONSES if timing.applies(scope)), RICH)


def judged_scopes(point: PointSummary, objective: Bounds) -> list[tuple[str, Scope]]:
    """Those that each have one time and one bound: the point, which has no name here, or else its groups."""
    kinds = {(timing := response_of(group), timing.bound_of(group, objective)) for group in point.groups}
    return [(group.name, group) for group in point.groups] if len(kinds) > 1 else [("", point)]


def with_timing(entries: Sequence[Entry], timing: Timing) -> list[Entry]:
    """Those that have such users."""
    return [e for e in entries if not e.source.summary.on_device and timing.applies(e.point)]


@dataclass(frozen=True)
class TimingSet:
    """A figure has a panel for each. The objective is mostly about the first."""

    timings: tuple[Timing, ...]
    title: str
    prefix: str = ""
    """Of the figures' names."""
    samples: str = "frames"
    shares_axis: bool = False
    """Then only the first has its bounds drawn."""
    name: str = ""
    """Of the figure by point."""
    subject: str = ""
    """Whose times they are, for a caption."""
    other_misses: str = ""
    """What else than these times may miss the objective."""


ROUND_TRIPS = TimingSet(
    (RICH, POOR), "Round trips", shares_axis=True, name="round-trips",
    subject="frames that brought feedback, and of those that did not",
    other_misses="Long waits, lost frames, rewound or wrong steps",
)  # fmt: skip
LATENCIES = TimingSet(
    (LATENCY,), "Latency", "latency-", name="latency", subject="frames that were answered",
    other_misses="Lost or skipped frames",
)  # fmt: skip
_TOKENS = TimingSet(
    (FIRST_TOKEN, TOKEN_GAP), "First token and token gap", "token-", "replies", name="tokens",
    subject="replies", other_misses="Stalls, slow or lost replies",
)  # fmt: skip


def frame_kinds(entries: Sequence[Entry]) -> dict[str, list[str]]:
    """By title: the keys of the frames that are shown together. Only users with a task tell them apart."""
    if with_timing(entries, RICH):
        return {timing.title: [timing.key] for timing in ROUND_TRIPS.timings}
    return {"Frames": [timing.key for timing in ROUND_TRIPS.timings]}


def mean_ms(figures: Scope, kinds: Sequence[str], time: str) -> float | None:
    """Of a time such as uplinkMs, over the answered frames of those kinds. None if one kind lacks it."""
    spreads = [value_at(figures, f"{kind}.{time}") for kind in kinds if value_at(figures, f"{kind}.rttMs")]
    if not (spreads and all(spreads)):
        return None
    return float(sum(each.mean * each.count for each in spreads) / sum(each.count for each in spreads))


def knows_tokens(entries: Sequence[Entry]) -> bool:
    """Of a reply that came all at once, only the server can tell how many tokens it had."""
    counted = (entry.point.generation for entry in entries if entry.point.generation)
    return any(each.between_tokens_ms or each.tokens_counted_by == "usage" for each in counted)


def token_times(entries: Sequence[Entry]) -> TimingSet:
    """Without the gap where every reply came at once, as a transcription does."""
    if any(value_at(entry.point, TOKEN_GAP.path) for entry in entries):
        return _TOKENS
    return replace(_TOKENS, timings=(FIRST_TOKEN,), title=FIRST_TOKEN.title)
