"""Sends original frames one at a time, past any link: to check `spec.accuracy`, and to take a reference."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Hashable, Sequence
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
from cloudletbench.text.display import listed
from cloudletbench.traces.stored_labels import Place
from cloudletbench.traces.trace import Trace
from cloudletbench.wire.content import text_of
from cloudletbench_emulator.answers import Truths, size_of
from cloudletbench_emulator.dialogue import Dialogue, Script
from cloudletbench_emulator.exchange import Exchange, Request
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
    cache_bust: bool = True

    def __post_init__(self) -> None:
        self._reader = AnswerReader(self.accuracy, self.protocol)
        self._script = script = Script(self.trace, self.protocol) if self.trace.conversations else None
        self._clips = [clip.frames for clip in self.trace.clips()]
        self._lengths = (
            [len(c.turns) for c in script.conversations.items] if script else list(map(len, self._clips))
        )
        self._places = [(c, f) for c, length in enumerate(self._lengths) for f in range(length)]
        self._said: dict[Place, str] = {}
        """The replies to turns, which later turns carry."""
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
        for place in _spread(places, _CHECKED_FRAMES):
            if (reply := await self._send(place, self.timeout)) is None:
                return  # The run itself will show that.
            if reply.outcome is FrameOutcome.ANSWERED:
                if answer := self._read(place, reply):
                    return
                lacking = reply.content if answer is None else lacking
        if lacking is not None:
            raise self._not_found(f"{self._field} matches no reply", lacking)

    async def take_reference(self, tell: Callable[[int, int], Awaitable[None]]) -> Reference:
        """`tell` is given the frames that are done, and those of the whole work."""
        keys = [[self._key((c, f)) for f in range(length)] for c, length in enumerate(self._lengths)]
        distinct = {keys[c][f]: (c, f) for c, f in self._places}
        planned = len(distinct) + min(len(distinct), _REPEATED_FRAMES)
        answers: dict[Hashable, str] = {}
        lost = lost_in_a_row = 0
        for key, place in distinct.items():
            if (answer := await self._answer(place)) is None:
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

    def _key(self, place: Place) -> Hashable:
        """A frame that is repeated is sent once."""
        return place if self._script else hashlib.sha256(self._clips[place[0]][place[1]]).digest()

    def _request(self, place: Place) -> Request:
        clip, number = place
        if self._script is None:
            return self._clips[clip][number]
        # Tagged as users' are, so that the repeats show what a tag alone does to the answers.
        dialogue, frame = (
            Dialogue(self._script, clip, cache_bust=self.cache_bust),
            next(iter(self._script.camera), None),
        )
        for earlier in range(number):
            if (clip, earlier) in self._said:
                dialogue.ask(earlier, frame)
                dialogue.hear(self._said[clip, earlier])
        return dialogue.ask(number, frame)

    async def _answer(self, place: Place) -> str | None:
        for pause in (0.0, *_PAUSES):
            await asyncio.sleep(pause)
            reply = await self._send(place, max(self.timeout, _REFERENCE_TIMEOUT))
            self._last = reply.content if reply else "no reply came"
            if reply and reply.outcome is FrameOutcome.ANSWERED:
                return self._read(place, reply) or NOTHING
        return None

    async def _send(self, place: Place, timeout: float) -> Reply | None:
        if self._exchange is None or self._exchange.is_closed:
            self._exchange = await self.connect()
        if (trip := await self._exchange.send_frame(self._request(place), timeout=timeout)) is None:
            self._exchange.close()  # Or the frame would keep its token.
        elif trip.reply.generated:
            self._said[place] = trip.reply.generated.text
        return trip and trip.reply

    def _read(self, place: Place, reply: Reply) -> str | None:
        size = (1, 1) if self._script else size_of(self._clips[place[0]][place[1]], self.accuracy)
        try:
            return self._reader.read(reply.content, size)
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
