"""Frames and replies as messages on one stream, matched in order or by an id, whatever carries them."""

import asyncio
from abc import abstractmethod
from collections import deque
from functools import partial
from typing import NamedTuple

from cloudletbench.errors import RunError
from cloudletbench.redaction import redacted_text
from cloudletbench.wire.content import Unreadable, text_of
from cloudletbench.wire.feedback import ErrorReply
from cloudletbench.wire.replies import ReplyFilter, ReplyRules, frame_number
from cloudletbench_emulator.transports.base import ERROR_REPLY, Message, Route, Transport
from cloudletbench_emulator.transports.in_order import NO_FRAME, InOrder

QUIET_SECONDS = 0.3
"""A service that has said nothing for so long is taken to have nothing more to say."""
_MOST_GREETINGS = 16
_REMEMBERED_REPLIES = 256


class Received(NamedTuple):
    message: bytes
    """As rules read it."""
    size: int
    at: float
    tap_times: tuple[float, float] | None
    fault: ErrorReply | Unreadable | None = None
    """What makes it no answer, whatever the rules say."""


class MatchingTransport(Transport):
    """A subclass calls `_wait_for_greetings` as it starts, and `_match` with each message."""

    def __init__(self, route: Route) -> None:
        super().__init__(route)
        self._setting = f"protocol.{route.protocol.name}"
        self._filter = ReplyFilter(ReplyRules.of(route.protocol))
        self._order = (
            None if self._filter.rules.id_field else InOrder(self, route.timers, route.frame_timeout)
        )
        self._encoded: deque[tuple[int, float]] = deque()
        """The frames that are on a modelled link, and since when."""
        self._unanswered: set[int] = set()
        self._answered: dict[int, int] = {}
        """The hash of each recent reply. This and the last are for matching by id."""
        self._greetings: asyncio.Queue[None] | None = asyncio.Queue()
        """None from the first frame on."""
        self._passed_over = b""

    @abstractmethod
    def _message(self, frame_id: int, jpeg: bytes | memoryview) -> Message: ...

    @abstractmethod
    def _write(self, frame_id: int, message: Message) -> None: ...

    async def _wait_for_greetings(self) -> None:
        """Or one that is still on its way would be taken for the first frame's reply.

        The first connection to an instance counts them.
        """
        known, greetings = self.route.learnt, self._greetings
        assert greetings is not None
        self.matches_in_order = self._order is not None
        if not self.matches_in_order:
            return
        if "greetings" in known:
            for _ in range(known["greetings"]):
                await greetings.get()
            return
        for count in range(_MOST_GREETINGS + 1):
            try:
                await asyncio.wait_for(greetings.get(), QUIET_SECONDS)
            except TimeoutError:
                known["greetings"] = count
                return
        raise self._unasked_error(self._passed_over)

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        self._encoded.append((frame_id, self._now()))
        return self._message(frame_id, jpeg)

    def send(self, message: Message) -> None:
        frame_id, began = self._encoded.popleft()
        self._greetings = None
        if self._order is None:
            self._unanswered.add(frame_id)
            self._write(frame_id, message)
        else:
            self._order.send(frame_id, began, partial(self._write, frame_id, message))

    def write_probe(self) -> None:
        self._write(NO_FRAME, self._message(NO_FRAME, self.route.probe_image))

    def close(self) -> None:
        super().close()
        if self._order is not None:
            self._order.close()

    @property
    def why_unanswered(self) -> str | None:
        """What it knows of a frame that has had no reply."""
        ended = self._ended.result() if self._ended.done() else None
        if not self._passed_over:
            return ended
        said = self._quoted(text_of(self._passed_over), ", such as ")
        if ended:
            return f"{ended}, after messages that answer no frame{said}"
        rules = {"idField": self._filter.rules.id_field, "replyWhen": self._filter.rules.reply_when}
        given = " and ".join(name for name, rule in rules.items() if rule)
        return f"no message answers it by {self._setting}.{given}; it sends others{said}" if given else None

    def _match(self, received: Received) -> None:
        message = received.message
        if not (received.fault or self._filter.is_reply(message)):
            self.deliver(NO_FRAME, received)
        elif self._greetings is not None:
            self._greetings.put_nowait(None)
            self.deliver(NO_FRAME, received)
        elif self._order is None:
            self._take_by_id(received)
        elif self._order.awaits_reply:
            self._order.take(received)
        elif self._filter.is_error(message):  # As a service sends before it closes.
            self.hang_up("it sent an error that answers no frame" + self._quoted(text_of(message), ": "))
        else:
            self._fail(self._unasked_error(message))

    def _take_by_id(self, received: Received) -> None:
        message, answered = received.message, self._answered
        if (frame_id := frame_number(self._filter.id_in(message))) in self._unanswered:
            self._unanswered.remove(frame_id)
            answered[frame_id] = hash(message)
            if len(answered) > _REMEMBERED_REPLIES:
                del answered[next(iter(answered))]
            self.deliver(frame_id, received)
        elif frame_id in answered and answered[frame_id] != hash(message):
            # The first may only have acknowledged the frame, and would make the service seem quick.
            said = self._quoted(text_of(message), ", the second being ")
            self._fail(
                self._error(
                    f"sent two messages for one frame{said}; "
                    f"say in {self._setting}.replyWhen which answers it"
                )
            )
        else:
            self.deliver(NO_FRAME, received)

    def deliver(self, frame_id: int, reply: Received) -> None:
        message, size, self._arrived, tap_times, fault = reply
        if frame_id == NO_FRAME:  # No user waits for it, but it takes its share of the link.
            self._passed_over = message
            self.lose(NO_FRAME, "", size)
            return
        if tap_times is not None:
            self._tap_times[frame_id] = tap_times
        if fault is None:
            self.answer(frame_id, message, size)
        elif isinstance(fault, Unreadable):
            self._lose_unreadable(frame_id, fault, size)
        else:
            self.lose(frame_id, ERROR_REPLY + self._quoted(str(fault), ": "), size)

    def on_mismatched(self) -> None:
        what = "skipped a frame while several were in flight, so replies were matched to the wrong frames"
        self._fail(self._error(f"{what}; set {self._setting}.idField, or give users tokens: 1"))

    def _unasked_error(self, message: bytes) -> RunError:
        said = self._quoted(text_of(message), ": ")
        return self._error(
            f"sent more messages than it got frames, so replies cannot be matched in order{said}; "
            f"say in {self._setting}.replyWhen which messages answer a frame, or set idField"
        )

    def _error(self, what: str) -> RunError:
        return RunError(redacted_text(f"the backend at {self.route.address.authority} {what}"))

    def _fail(self, error: RunError) -> None:
        """Frames may have been given the wrong replies already, so the run must not stand."""
        if not self._ended.done():
            self.route.crash(error)
            self.hang_up(str(error))
