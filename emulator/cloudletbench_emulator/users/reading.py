"""A reply in parts as its user meets it: when its text came, and for how long they had nothing to read."""

import math
from dataclasses import dataclass

from cloudletbench.wire.events import Generated
from cloudletbench_emulator.recorder import pack_generation
from cloudletbench_emulator.transports.base import Part

CHARACTERS_A_WORD = 5.6
"""Taken for English prose, with its space."""


@dataclass
class ChunkSize:
    """What whole replies have shown of the server. It stands in for the usage that an interruption loses."""

    tokens: float = 0.0
    chunks: int = 0

    @property
    def tokens_a_chunk(self) -> float:
        return self.tokens / self.chunks if self.chunks else 1.0


class Reading:
    __slots__ = (
        "_characters", "_chunks", "_first_characters", "_first_chunks", "_longest_stall", "_pace", "first",
        "last", "pieces", "read_until", "size",
    )  # fmt: skip

    def __init__(self, words_per_minute: float) -> None:
        self._pace = 60 / words_per_minute / CHARACTERS_A_WORD
        self.first = self.last = self.read_until = math.nan
        """When the first and the latest content came, and when the user will have read it all."""
        self._chunks = self._first_chunks = self._characters = self._first_characters = self.size = 0
        self._longest_stall = 0.0
        self.pieces: list[str] = []

    def add(self, part: Part, at: float) -> None:
        self.size += part.size
        if not (text := part.text):
            return
        self._chunks += part.chunks
        self._characters += len(text)
        self.pieces.append(text)
        if not self._first_chunks:
            if text.isspace():  # Nobody can see that a reply has begun.
                return
            self.first = self.read_until = at
            self._first_chunks, self._first_characters = self._chunks, self._characters
        elif at > self.read_until:
            self._longest_stall = max(self._longest_stall, at - self.read_until)
            self.read_until = at
        self.last = at
        self.read_until += len(text) * self._pace

    @property
    def has_begun(self) -> bool:
        return self._first_chunks > 0

    def whole(self, generated: Generated | None, at: float, sizes: ChunkSize) -> bytes:
        """Its columns. A reply that had no content, or no parts, begins as it ends."""
        if not self.has_begun:
            self.first = self.last = self.read_until = at
        counted, tokens = (generated.input_tokens, generated.output_tokens) if generated else (None, None)
        # The token that ends a reply is counted, and has no chunk.
        shown = self._chunks if tokens is None or tokens == self._chunks + 1 else tokens
        if tokens is not None:
            sizes.tokens, sizes.chunks = sizes.tokens + shown, sizes.chunks + self._chunks
        return self._columns(self._gap(shown), counted, tokens, 0)

    def interrupted(self, at: float, sizes: ChunkSize) -> bytes:
        """Its columns. The wait that the user broke off counts as far as it had come."""
        self._longest_stall = max(self._longest_stall, at - self.read_until)
        tokens = self._chunks * sizes.tokens_a_chunk
        gap = self._gap(tokens)
        # The next chunk would have come no sooner than now.
        at_least = (at - self.first) / ((self._chunks - self._first_chunks + 1) * sizes.tokens_a_chunk)
        return self._columns(gap if gap > at_least else at_least, None, None, 1)

    def lost(self) -> bytes:
        return self._columns(math.nan, None, None, math.nan)

    def _gap(self, tokens: float) -> float:
        """The tokens that came with the first content took none of this time."""
        if self._chunks == self._first_chunks or not self.has_begun:
            return math.nan
        if tokens == self._chunks:
            return (self.last - self.first) / (self._chunks - self._first_chunks)
        first_tokens = max(1, round(tokens * self._first_characters / self._characters))
        return (self.last - self.first) / max(1, tokens - first_tokens)

    def _columns(
        self, gap: float, input_tokens: float | None, output_tokens: float | None, interrupted: float
    ) -> bytes:
        tokens = (math.nan if count is None else count for count in (input_tokens, output_tokens))
        return pack_generation(
            self.first, self.last, gap, self._longest_stall, self._chunks, *tokens, interrupted
        )
