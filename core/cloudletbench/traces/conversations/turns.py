"""Conversations in memory. An emulator reads them, so this needs no image or audio library."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

WORDS_PER_TOKEN = 0.75


@dataclass(frozen=True)
class Image:
    data: bytes | memoryview = field(repr=False)
    media_type: str


@dataclass(frozen=True)
class Audio:
    data: bytes | memoryview = field(repr=False)
    """The file as it was given."""
    format: str
    """Such as wav, mp3 or flac."""
    seconds: float


Part = str | Image | Audio


@dataclass(frozen=True)
class Turn:
    parts: Sequence[Part]
    """The question."""
    reply: str | None = None
    """The assistant's recorded message. It is never sent: it is the truth for `against: labels`."""
    reply_tokens: int | None = None
    """How long a synthetic reply is asked to be."""

    @property
    def size_bytes(self) -> int:
        return sum(len(part.encode() if isinstance(part, str) else part.data) for part in self.parts)

    @property
    def speech_seconds(self) -> float:
        return sum(part.seconds for part in self.parts if isinstance(part, Audio))

    @property
    def reply_words(self) -> float | None:
        if self.reply_tokens is not None:
            return self.reply_tokens * WORDS_PER_TOKEN
        return None if self.reply is None else len(self.reply.split())

    def has(self, kind: type[Part]) -> bool:
        return any(isinstance(part, kind) for part in self.parts)


@dataclass(frozen=True)
class Conversation:
    turns: Sequence[Turn]
    system: str | None = None


@dataclass(frozen=True)
class Conversations:
    items: Sequence[Conversation] = field(repr=False)
    system_prompt: str | None = None
    """Shared by all."""
    notes: Sequence[str] = ()
    """What was assumed and left out when they were read."""

    def turns(self) -> Iterator[Turn]:
        return (turn for conversation in self.items for turn in conversation.turns)

    def replies(self) -> dict[tuple[int, int], str]:
        """The recorded ones, by conversation and turn, both from 0."""
        return {
            (index, number): turn.reply
            for index, conversation in enumerate(self.items)
            for number, turn in enumerate(conversation.turns)
            if turn.reply is not None
        }
