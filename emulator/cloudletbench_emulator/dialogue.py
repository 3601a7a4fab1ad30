"""One conversation as its user holds it: each question with the history before it, ready to be sent."""

import base64
import secrets
from typing import Any

import msgspec

from cloudletbench.resources.protocol import Protocol
from cloudletbench.traces.conversations.turns import Audio, Conversations, Image
from cloudletbench.traces.trace import Frame, Trace
from cloudletbench_emulator.transports.base import Question

_encode = msgspec.json.Encoder().encode


class Script:
    """What the users of a run share of a trace's conversations."""

    def __init__(self, trace: Trace, protocol: Protocol) -> None:
        assert trace.conversations is not None
        self.conversations: Conversations = trace.conversations
        self.camera = trace.main_frames()
        self.fps = trace.fps
        info = trace.info().conversations
        self.transcribes = protocol.transcribes(only_speech=bool(info and info.only_speech))
        self.shares_system = len({each.system for each in self.conversations.items}) == 1

    def first_question(self) -> Question:
        """For the work around a run."""
        return Dialogue(self, 0, cache_bust=True).ask(0, self.camera[0] if self.camera else None)


class Dialogue:
    def __init__(self, script: Script, index: int, *, cache_bust: bool) -> None:
        conversation = script.conversations.items[index]
        self.turns, self._transcribes = conversation.turns, script.transcribes
        # Not from the seed: a server that outlives the run would know the tag in the next.
        self._tag = f"[{secrets.token_hex(3)}] " if cache_bust else ""
        own = conversation.system
        if own and not script.shares_system:
            own, self._tag = self._tag + own, ""
        system = "\n\n".join(filter(None, (script.conversations.system_prompt, own)))
        self._history = [_message("system", system)] if system else []
        self._asked = b""

    def ask(self, number: int, frame: Frame | None) -> Question:
        turn = self.turns[number]
        if self._transcribes:
            return Question(audio=next(part for part in turn.parts if isinstance(part, Audio)))
        parts = [*([] if frame is None else [Image(frame, "image/jpeg")]), *turn.parts]
        if self._tag:
            parts[:1] = [self._tag + parts[0]] if isinstance(parts[0], str) else [self._tag, parts[0]]
        text = "\n".join(part for part in parts if isinstance(part, str))
        is_text = all(isinstance(part, str) for part in parts)
        self._asked = _message("user", text if is_text else list(map(_content_part, parts)))
        return Question(self._history.copy(), self._asked, text, reply_tokens=turn.reply_tokens)

    def hear(self, reply: str) -> None:
        """A question that got no reply stays out of the history, whose roles must alternate."""
        if not self._transcribes:
            self._history += self._asked, _message("assistant", reply)
            self._tag = ""


def _message(role: str, content: Any) -> bytes:
    return _encode({"role": role, "content": content})


def _content_part(part: str | Image | Audio) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    data = base64.b64encode(part.data).decode()
    if isinstance(part, Image):
        return {"type": "image_url", "image_url": {"url": f"data:{part.media_type};base64,{data}"}}
    return {"type": "input_audio", "input_audio": {"data": data, "format": part.format}}
