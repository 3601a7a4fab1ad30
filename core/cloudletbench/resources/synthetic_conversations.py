"""Conversations that are made up, for a TraceSet."""

from typing import Self

from pydantic import Field, model_validator

from cloudletbench.limits import MAX_FRAMES, MAX_STEPS
from cloudletbench.resources.base import Spec

FEWEST_TOKENS = 3
"""Of a question. Fewer words could not tell all conversations apart."""
_MOST_TOKENS = 1_000_000
MAX_SYNTHETIC_TOKENS = 50_000_000


class Synthetic(Spec):
    count: int = Field(default=400, ge=1, le=MAX_FRAMES)
    """How many conversations."""
    turns: int = Field(default=3, ge=1, le=MAX_STEPS)
    """How many questions each has."""
    question_tokens: int = Field(default=50, ge=FEWEST_TOKENS, le=_MOST_TOKENS)
    """The mean length of a question."""
    question_spread: int = Field(default=0, ge=0, le=_MOST_TOKENS)
    """The standard deviation of questionTokens."""
    reply_tokens: int = Field(default=100, ge=1, le=_MOST_TOKENS)
    """The mean length that a reply is asked to have."""
    reply_spread: int = Field(default=0, ge=0, le=_MOST_TOKENS)
    """The standard deviation of replyTokens."""
    system_prompt_tokens: int = Field(default=0, ge=0, le=_MOST_TOKENS)
    """The length of a system prompt that all share."""
    seed: int = Field(default=1, ge=0, lt=2**63)
    """Chooses the words and the lengths."""

    @model_validator(mode="after")
    def _is_within_the_limits(self) -> Self:
        if (turns := self.count * self.turns) > MAX_FRAMES:
            raise ValueError(f"this would be {turns:,} turns, and the limit is {MAX_FRAMES:,}")
        if (tokens := turns * self.question_tokens) > MAX_SYNTHETIC_TOKENS:
            raise ValueError(
                f"the questions would have {tokens:,} tokens, and the limit is {MAX_SYNTHETIC_TOKENS:,}; "
                "lower the count"
            )
        return self
