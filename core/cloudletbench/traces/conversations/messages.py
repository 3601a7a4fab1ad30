"""One conversation as OpenAI's chat API or ShareGPT writes it, taken apart into turns."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_STEPS
from cloudletbench.traces.conversations.media import Kind, Media
from cloudletbench.traces.conversations.turns import Conversation, Part, Turn

_Role = Literal["user", "assistant", "system", "tool"]
_ALIASES: dict[_Role, tuple[str, ...]] = {
    "user": ("user", "human", "prompter"),
    "assistant": ("assistant", "gpt", "chatgpt", "bing", "bard", "bot", "model"),
    "system": ("system", "developer"),
    "tool": ("tool", "function", "function_call", "function_response", "observation", "ipython"),
}
_ROLES = {alias: role for role, aliases in _ALIASES.items() for alias in aliases}
_LISTS = ("messages", "conversations", "conversation")
_CONTENTS = ("content", "value", "text")
_TEXT_TYPES = ("text", "input_text", "output_text", "refusal")
_MEDIA_TYPES: dict[str, Kind] = {
    **dict.fromkeys(("image_url", "image", "input_image"), "image"),
    **dict.fromkeys(("input_audio", "audio_url", "audio"), "audio"),
}
_KINDS: tuple[Kind, ...] = ("image", "audio")
_SOURCES = ("url", "path", "data")
_SURROGATE = re.compile("[\ud800-\udfff]")

Note = Callable[[str], None]
"""Takes what was left out or changed, worded so that a count can follow."""


def conversation_of(record: object, media: Media, note: Note) -> Conversation | None:
    """None where it holds no question."""
    record, messages = _messages_of(record)
    reader = _Reader(record, media, note)
    for number, message in enumerate(messages, start=1):
        try:
            reader.add(message)
        except InputError as error:
            raise InputError(f"message {number}: {error}") from None
    return reader.finish()


def _messages_of(record: object) -> tuple[Mapping[str, object], list[object]]:
    if isinstance(record, dict):
        if isinstance(record.get("body"), dict):  # A line of OpenAI's batch files.
            record = record["body"]
        for name in _LISTS:
            if isinstance(messages := record.get(name), list):
                return record, messages
            if messages is not None:
                raise InputError(f'"{name}" must be a list of messages')
    has = ", ".join(map(repr, list(record)[:8])) if isinstance(record, dict) else ""
    raise InputError(
        'a conversation is {"messages": [...]} as in OpenAI\'s chat API, or {"conversations": [...]} as in '
        f"ShareGPT, but this {f'has only {has:.200}' if has else f'is {record!r:.40}'}"
    )


class _Reader:
    def __init__(self, record: Mapping[str, object], media: Media, note: Note) -> None:
        self._media, self._note = media, note
        self._turns: list[Turn] = []
        self._awaits_reply = False
        self._system = [self._text(record["system"])] if record.get("system") else []
        self._listed = {kind: _listed(record, kind) for kind in _KINDS}
        """LLaVA names the files at the top, and marks their places in the text."""
        self._marked = [kind for kind in _KINDS if self._listed[kind]]
        self._counts = {kind: len(self._listed[kind]) for kind in _KINDS}
        if record.get("video") or record.get("videos"):
            raise InputError("a question cannot carry a video; give its frames as images, or use a camera")
        if record.get("tools") or record.get("functions"):
            note("Lists of tools are left out")

    def add(self, message: object) -> None:
        if not isinstance(message, dict):
            raise InputError(f'it must be like {{"role": "user", "content": "..."}}, but is {message!r:.40}')
        name = message.get("role", message.get("from"))
        if (role := _ROLES.get(str(name).strip().lower())) is None:
            has = f"has the role {name!r:.40}" if name else 'has no "role" or "from"'
            raise InputError(f"it {has}; the roles are user, assistant, system and tool")
        content = next((message[key] for key in _CONTENTS if message.get(key) is not None), None)
        if role == "tool" or message.get("tool_calls") or message.get("function_call"):
            self._note("Tool calls and their results are left out")
        elif message.keys().isdisjoint(_CONTENTS):
            raise InputError('it has no "content" or "value"')
        elif role == "system":
            if self._turns:
                self._note("System messages after the first question are moved before it")
            self._system.append(self._text(content))
        elif role == "assistant":
            self._reply(content)
        else:
            self._question(content, message)

    def finish(self) -> Conversation | None:
        if not self._turns:
            self._note("Conversations without a question are left out")
            return None
        if len(self._turns) > MAX_STEPS:
            raise InputError(f"it has {len(self._turns):,} turns, and the limit is {MAX_STEPS:,}")
        unmarked: list[Part] = []
        for kind in _KINDS:
            if 0 < (left := len(self._listed[kind])) < (count := self._counts[kind]):
                raise InputError(
                    f"it lists {count} {kind} files, but marks only {count - left} with <{kind}>"
                )
            unmarked += [self._media.get(kind, source) for source in self._listed[kind]]
        first, *others = self._turns
        turns = [replace(first, parts=[*unmarked, *first.parts]), *others]
        return Conversation(turns, "\n\n".join(filter(str.strip, self._system)) or None)

    def _question(self, content: object, message: Mapping[str, object]) -> None:
        # Ollama lists a message's images beside its text.
        parts: list[Part] = [self._media.get(k, source) for k in _KINDS for source in _listed(message, k)]
        for kind, value in _parts(content):
            if kind == "text":
                parts += self._around_marks(self._clean(value))
            else:
                parts.append(self._media.get(kind, value) if value else self._next_listed(kind))
        parts = [part for part in parts if not isinstance(part, str) or part.strip()]
        self._awaits_reply = bool(parts)
        if parts:
            self._turns.append(Turn(parts))
        else:
            self._note("Empty questions are left out")

    def _reply(self, content: object) -> None:
        if not self._awaits_reply:
            self._note("Replies to no question are left out")
        elif content is not None:
            turn, text = self._turns[-1], self._text(content)
            self._turns[-1] = replace(turn, reply=f"{turn.reply}\n\n{text}" if turn.reply else text)

    def _around_marks(self, text: str) -> Iterator[Part]:
        """Where no file is listed, <image> is only text, as in a question about SVG."""
        if not self._marked:
            yield text
            return
        for index, piece in enumerate(re.split(rf"\s*<({'|'.join(self._marked)})>\s*", text)):
            yield self._next_listed("image" if piece == "image" else "audio") if index % 2 else piece

    def _next_listed(self, kind: Kind) -> Part:
        if not self._listed[kind]:
            count = self._counts[kind]
            raise InputError(
                f"it has more places for an {kind} than the {count} that the conversation lists"
                if count
                else f'its {kind} has no "url", "path" or "data"'
            )
        return self._media.get(kind, self._listed[kind].pop(0))

    def _text(self, content: object) -> str:
        parts = list(_parts(content))
        if any(kind != "text" for kind, _ in parts):
            self._note("Images and audio outside questions are left out")
        return "\n".join(self._clean(value) for kind, value in parts if kind == "text")

    def _clean(self, text: str) -> str:
        """An emoji that was cut in two cannot be sent as UTF-8."""
        text, broken = _SURROGATE.subn("\N{REPLACEMENT CHARACTER}", text)
        if broken:
            self._note("Texts with half of a Unicode character have U+FFFD in its place")
        return text


def _listed(holder: Mapping[str, object], kind: Kind) -> list[str]:
    given = holder.get(f"{kind}s") or holder.get(kind) or []
    sources = [_source(one) for one in (given if isinstance(given, list) else [given])]
    if not all(sources):
        raise InputError(f'"{kind}" must be a path or a list of paths, but is {given!r:.60}')
    return sources


def _source(value: object) -> str:
    if isinstance(value, dict):
        value = next((value[key] for key in _SOURCES if value.get(key)), None)
    return value if isinstance(value, str) else ""


def _parts(content: object) -> Iterator[tuple[Kind | Literal["text"], str]]:
    """Each with its text, or with where its file is. That is empty for a mere mark."""
    for part in content if isinstance(content, list) else [] if content is None else [content]:
        if isinstance(part, str) or type(part) is int:  # A table's export leaves a whole number unquoted.
            yield "text", str(part)
            continue
        if not isinstance(part, dict):
            raise InputError(f"its content must be text or a list of parts, but has {part!r:.40}")
        name = str(part.get("type") or next((k for k in ("text", *_MEDIA_TYPES) if part.get(k)), None))
        if name in _TEXT_TYPES:
            if not isinstance(text := part.get("text", part.get(name)), str):
                raise InputError('a part of the type text has no "text"')
            yield "text", text
        elif kind := _MEDIA_TYPES.get(name):
            keys = (key for key in _MEDIA_TYPES if _MEDIA_TYPES[key] == kind)
            yield kind, next(filter(None, (_source(part.get(key)) for key in keys)), _source(part))
        else:
            has = f"the type {name!r:.40}" if part.get("type") else 'no "type"'
            raise InputError(f"a part has {has}; the types are text, image_url and input_audio")
