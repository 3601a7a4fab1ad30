"""Conversations as the blocks of bytes that are stored, and that their digest covers."""

import hashlib
from collections.abc import Iterator, Sequence

import msgspec

from cloudletbench.traces.conversations.turns import Audio, Conversation, Conversations, Image, Part, Turn

Block = bytes | memoryview


class _Image(msgspec.Struct, tag="image", rename="camel"):
    file: int
    media_type: str


class _Audio(msgspec.Struct, tag="audio"):
    file: int
    format: str
    seconds: float


class _Turn(msgspec.Struct, omit_defaults=True, rename="camel"):
    parts: list[str | _Image | _Audio]
    reply: str | None = None
    reply_tokens: int | None = None


class _Conversation(msgspec.Struct, omit_defaults=True):
    turns: list[_Turn]
    system: str | None = None


class _Script(msgspec.Struct, omit_defaults=True, rename="camel"):
    conversations: list[_Conversation]
    system_prompt: str | None = None


def packed(conversations: Conversations) -> list[Block]:
    """The script as JSON, and then each distinct image and audio file."""
    files: dict[Block, int] = {}

    def part(whole: Part) -> str | _Image | _Audio:
        if isinstance(whole, str):
            return whole
        file = files.setdefault(whole.data, len(files))
        if isinstance(whole, Image):
            return _Image(file, whole.media_type)
        return _Audio(file, whole.format, float(whole.seconds))

    listed = [
        _Conversation([_Turn(list(map(part, t.parts)), t.reply, t.reply_tokens) for t in c.turns], c.system)
        for c in conversations.items
    ]
    return [msgspec.json.encode(_Script(listed, conversations.system_prompt)), *files]


def framed(blocks: Sequence[Block]) -> Iterator[Block]:
    yield len(blocks).to_bytes(4)
    for block in blocks:
        yield from (len(block).to_bytes(4), block)


def digest_of(blocks: Sequence[Block], camera_digest: str, fps: float) -> str:
    content = hashlib.sha256(f"{camera_digest} {float(fps)!r} ".encode())
    for block in framed(blocks):
        content.update(block)
    return f"sha256:{content.hexdigest()}"


def unpacked(blocks: Sequence[Block], notes: Sequence[str]) -> Conversations:
    """Raises ValueError for damaged ones."""

    def part(stored: str | _Image | _Audio) -> Part:
        if isinstance(stored, str):
            return stored
        if not 0 <= stored.file < len(files):
            raise ValueError("a question names a file that is not there")
        if isinstance(stored, _Image):
            return Image(files[stored.file], stored.media_type)
        return Audio(files[stored.file], stored.format, stored.seconds)

    written, *files = blocks
    script = msgspec.json.decode(written, type=_Script)
    items = [
        Conversation([Turn(list(map(part, t.parts)), t.reply, t.reply_tokens) for t in c.turns], c.system)
        for c in script.conversations
    ]
    if not (items and all(c.turns and all(t.parts for t in c.turns) for c in items)):
        raise ValueError("a question is missing")
    return Conversations(items, script.system_prompt, notes)
