"""The times that figures and tables show side by side: round trips, or those of a reply's tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cloudletbench.results.figures import value_at
from cloudletbench.results.summary import Bounds
from cloudletbench_analysis.sources.entries import Entry


@dataclass(frozen=True)
class Timing:
    key: str
    """In a point's `curves`."""
    path: str
    title: str
    label: str = "Round trip (ms)"
    bound_name: str = "flawless"
    bound: Callable[[Bounds], float | None] = lambda bounds: bounds.flawless_ms


RICH = Timing("feedbackRich", "feedbackRich.rttMs", "Feedback-rich frames")
POOR = Timing("feedbackPoor", "feedbackPoor.rttMs", "Feedback-poor frames")
TRANSITION = Timing("transition", "transitionMs", "")
FIRST_TOKEN = Timing(
    "firstToken", "generation.firstTokenMs", "First token", "Time to the first token (ms)",
    "firstToken", lambda bounds: bounds.first_token_ms,
)  # fmt: skip
TOKEN_GAP = Timing(
    "betweenTokens", "generation.betweenTokensMs", "Token gap", "Time between tokens (ms)",
    "betweenTokens", lambda bounds: bounds.between_tokens_ms,
)  # fmt: skip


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


ROUND_TRIPS = TimingSet((RICH, POOR), "Round trips", shares_axis=True)
_TOKENS = TimingSet((FIRST_TOKEN, TOKEN_GAP), "First token and token gap", "token-", "replies")


def knows_tokens(entries: Sequence[Entry]) -> bool:
    """Of a reply that came all at once, only the server can tell how many tokens it had."""
    counted = (entry.point.generation for entry in entries if entry.point.generation)
    return any(each.between_tokens_ms or each.tokens_counted_by == "usage" for each in counted)


def token_times(entries: Sequence[Entry]) -> TimingSet:
    """Without the gap where every reply came at once, as a transcription does."""
    if any(value_at(entry.point, TOKEN_GAP.path) for entry in entries):
        return _TOKENS
    return replace(_TOKENS, timings=(FIRST_TOKEN,), title=FIRST_TOKEN.title)
