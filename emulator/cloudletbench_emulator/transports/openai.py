"""OpenAI's API: streamed chat completions, and audio transcriptions."""

from typing import Any

from cloudletbench.resources.http import Http
from cloudletbench.resources.openai import ROUTES
from cloudletbench.wire.events import OpenAiStream, TextStream
from cloudletbench.wire.feedback import as_text
from cloudletbench.wire.http import HttpMessage
from cloudletbench_emulator.transports.base import Message, Question, Route
from cloudletbench_emulator.transports.http import HttpTransport
from cloudletbench_emulator.transports.requests import Requests

_LENGTHS = {"max_tokens", "max_completion_tokens"}
_TEXT_FORMATS = ("text", "srt", "vtt")


class OpenAiTransport(HttpTransport):
    def __init__(self, route: Route) -> None:
        super().__init__(route)
        assert route.protocol.openai is not None
        self._openai = openai = route.protocol.openai
        self._http, self._extra = Http(headers=openai.headers), openai.extra_body or {}

    def _new_requests(self) -> Requests:
        path, mark, query = (self._openai.path or self.route.address.target).partition("?")
        base = path.rstrip("/") if path != "/" or self._openai.path else "/v1"
        route = ROUTES["transcriptions" if self.route.transcribes else "chat"]
        return Requests(self.route, self._http, target=f"{base}{route}{mark}{query}")

    def encode_question(self, frame_id: int, question: Question) -> Message:
        if question.audio is not None:
            fields = [("model", self._openai.model), *_form_fields(self._extra)]
            return self._requests.with_audio_form(frame_id, fields, "file", question.audio)
        body: dict[str, Any] = {"model": self._openai.model, "stream": True}
        if question.reply_tokens and not _LENGTHS & self._extra.keys():
            body["max_tokens"] = question.reply_tokens
        body |= self._extra
        if body["stream"]:
            body.setdefault("stream_options", {"include_usage": True})
        return self._requests.with_messages(frame_id, body, question)

    def _text_stream(self, head: HttpMessage) -> TextStream:
        transcribes = self.route.transcribes
        return OpenAiStream(
            raises_errors=self.route.protocol.error_when is None,
            transcribes=transcribes,
            is_text=transcribes and not head.is_json and self._extra.get("response_format") in _TEXT_FORMATS,
        )


def _form_fields(fields: dict[str, Any]) -> list[tuple[str, str]]:
    """A list is a field that is repeated, with [] after its name."""
    return [
        (f"{name.removesuffix('[]')}[]" if isinstance(value, list) else name, as_text(item))
        for name, value in fields.items()
        for item in (value if isinstance(value, list) else [value])
    ]
