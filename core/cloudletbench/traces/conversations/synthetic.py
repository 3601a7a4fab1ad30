"""Conversations of given lengths, drawn from a seed."""

import random

from cloudletbench.resources.synthetic_conversations import FEWEST_TOKENS, Synthetic
from cloudletbench.traces.conversations.turns import Conversation, Conversations, Turn
from cloudletbench.traces.conversations.words import WORDS

# A chat model answers a bare list of words with a line or two. These come last, so that no prefix is shared.
# Each has its length in tokens, and the first that fits is used.
_REQUESTS = ((". Write a long story with these words.", 9), (". Tell a story.", 5))
_ROLES = ((". You are a helpful assistant.", 7),)
_TELLING_WORDS = 3
"""So many words tell any two conversations apart."""


def synthesise(spec: Synthetic) -> Conversations:
    # Each has its own stream, so that a sweep of one length leaves the others as they were.
    words, questions, replies, system = (
        random.Random(f"{spec.seed} {use}") for use in ("words", "questions", "replies", "system")
    )
    digits = words.sample(WORDS, len(WORDS))

    def turn(opening: list[str]) -> Turn:
        length = _length(questions, spec.question_tokens, spec.question_spread, FEWEST_TOKENS)
        question = _text(words, length, _REQUESTS, opening)
        return Turn([question], reply_tokens=_length(replies, spec.reply_tokens, spec.reply_spread, 1))

    items = [
        Conversation([turn([] if number else _opening(index, digits)) for number in range(spec.turns)])
        for index in range(spec.count)
    ]
    prompt = _text(system, spec.system_prompt_tokens, _ROLES, []) if spec.system_prompt_tokens else None
    return Conversations(items, prompt)


def _opening(index: int, digits: list[str]) -> list[str]:
    """The number, spelt in words from its lowest digit, so that two differ as early as they can."""
    base = len(digits)
    # With the lower digits added in, the second and third words vary too.
    places = [index // base**place % base for place in range(_TELLING_WORDS)]
    return [digits[(sum(places[: n + 1]) * (n + 1) + n) % base] for n in range(_TELLING_WORDS)]


def _length(draws: random.Random, mean: int, spread: int, least: int) -> int:
    """Normal, and cut alike on both sides, so that the mean is the one that was asked for."""
    room = mean - least
    return mean + max(-room, min(room, round(draws.gauss(0, spread))))


def _text(draws: random.Random, tokens: int, endings: tuple[tuple[str, int], ...], opening: list[str]) -> str:
    ending, taken = next(((text, n) for text, n in endings if n + _TELLING_WORDS <= tokens), ("", 0))
    return " ".join([*opening, *draws.choices(WORDS, k=tokens - taken - len(opening))]) + ending
