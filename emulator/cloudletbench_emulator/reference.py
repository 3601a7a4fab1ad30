"""Sends original frames one at a time, past any link: to check `spec.accuracy`, and to take a reference."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cloudletbench.accuracy.answers import AnswerReader, WrongForm, fields_of
from cloudletbench.accuracy.scores import NOTHING
from cloudletbench.errors import RunError
from cloudletbench.redaction import redacted_text
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.protocol import Protocol
from cloudletbench.results.accuracy import Reference
from cloudletbench.results.samples import FrameOutcome
from cloudletbench.results.summary import listed
from cloudletbench.traces.trace import Frame, Trace
from cloudletbench.wire.content import text_of
from cloudletbench_emulator.answers import Truths, size_of
from cloudletbench_emulator.exchange import Exchange
from cloudletbench_emulator.transports.base import Reply, quoted

_CHECKED_FRAMES = 30
_REPEATED_FRAMES = 100
_REFERENCE_TIMEOUT = 60.0
"""Seconds, unless the users' frameTimeout is longer. A reference may be a far larger model than theirs."""
_PAUSES = (0.2, 2.0)
"""Seconds before each further try of a frame, for a backend that limits its clients' rate."""
_MOST_LOST = 0.1
_LOST_IN_A_ROW = 20

T = TypeVar("T")


class AnswerNotFound(RunError):
    pass


def _spread(items: Sequence[T], most: int) -> list[T]:
    """Evenly, from the first on."""
    count = min(most, len(items))
    return [items[place * len(items) // count] for place in range(count)]


@dataclass(eq=False, repr=False)
class OriginalFrames:
    accuracy: Accuracy
    protocol: Protocol
    trace: Trace
    connect: Callable[[], Awaitable[Exchange]]
    timeout: float

    def __post_init__(self) -> None:
        self._reader = AnswerReader(self.accuracy)
        self._clips = [clip.frames for clip in self.trace.clips()]
        self._places = [(c, f) for c, clip in enumerate(self._clips) for f in range(len(clip))]
        self._exchange: Exchange | None = None
        self._last: bytes | str = b""
        """What the backend last said or, for a lost frame, what went wrong."""

    def close(self) -> None:
        if self._exchange is not None:
            self._exchange.close()

    async def check_field(self, truths: Truths) -> None:
        """Raises AnswerNotFound. It ends with the first answer, so it usually sends one frame."""
        lacking = None
        places = [place for place, truth in truths.items() if truth != NOTHING] or self._places
        for clip, frame in _spread(places, _CHECKED_FRAMES):
            if (reply := await self._send(self._clips[clip][frame], self.timeout)) is None:
                return  # The run itself will show that.
            if reply.outcome is FrameOutcome.ANSWERED:
                if answer := self._read(self._clips[clip][frame], reply):
                    return
                lacking = reply.content if answer is None else lacking
        if lacking is not None:
            raise self._not_found(f"{self._field} matches no reply", lacking)

    async def take_reference(self, tell: Callable[[int, int], Awaitable[None]]) -> Reference:
        """`tell` is given the frames that are done, and those of the whole work."""
        keys = [[hashlib.sha256(frame).digest() for frame in clip] for clip in self._clips]
        distinct = {keys[c][f]: self._clips[c][f] for c, f in self._places}
        planned = len(distinct) + min(len(distinct), _REPEATED_FRAMES)
        answers: dict[bytes, str] = {}
        lost = lost_in_a_row = 0
        for key, frame in distinct.items():
            if (answer := await self._answer(frame)) is None:
                lost, lost_in_a_row = lost + 1, lost_in_a_row + 1
                if lost > _MOST_LOST * len(distinct) or lost_in_a_row == _LOST_IN_A_ROW:
                    raise RunError(
                        f"the reference has no answer to {lost:,} of its first {lost + len(answers):,} "
                        f"frames, though each was sent alone and tried again; the last: {self._last!s}"
                    )
            else:
                answers[key], lost_in_a_row = answer, 0
            await tell(len(answers) + lost, planned)
        if not any(answers.values()):  # A backend that sees nothing would agree with it throughout.
            raise self._not_found(f"{self._field} finds nothing in any reply of the reference", self._last)
        repeats = []
        for done, key in enumerate(_spread(list(answers), _REPEATED_FRAMES), len(distinct) + 1):
            if (answer := await self._answer(distinct[key])) is not None:
                repeats.append((answers[key], answer))
            await tell(done, planned)
        return Reference(answers=[[answers.get(key) for key in clip] for clip in keys], repeats=repeats)

    async def _answer(self, frame: Frame) -> str | None:
        for pause in (0.0, *_PAUSES):
            await asyncio.sleep(pause)
            reply = await self._send(frame, max(self.timeout, _REFERENCE_TIMEOUT))
            self._last = reply.content if reply else "no reply came"
            if reply and reply.outcome is FrameOutcome.ANSWERED:
                return self._read(frame, reply) or NOTHING
        return None

    async def _send(self, frame: Frame, timeout: float) -> Reply | None:
        if self._exchange is None or self._exchange.is_closed:
            self._exchange = await self.connect()
        if (trip := await self._exchange.send_frame(frame, timeout=timeout)) is None:
            self._exchange.close()  # Or the frame would keep its token.
        return trip and trip.reply

    def _read(self, frame: Frame, reply: Reply) -> str | None:
        try:
            return self._reader.read(reply.content, size_of(frame, self.accuracy))
        except WrongForm as wrong:
            raise self._not_found(str(wrong), reply.content) from None

    @property
    def _field(self) -> str:
        return f"{self._reader.setting} ({self.accuracy.field or 'the whole reply'})"

    def _not_found(self, why: str, reply: bytes | str) -> AnswerNotFound:
        fields = fields_of(reply)
        message = why + quoted(text_of(reply), self.protocol, ". A reply was: ")
        if fields:
            message += ". Its fields are " + "".join(filter(str.isprintable, listed(fields, 12, ", ")[:500]))
        return AnswerNotFound(redacted_text(message))
