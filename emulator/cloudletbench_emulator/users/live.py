"""Visits on real connections."""

import asyncio
from collections.abc import Callable

from cloudletbench.errors import RunError
from cloudletbench.results.attempt import Seat
from cloudletbench_emulator.channel import Channel
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.recorder import Recorder
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports.base import Listener
from cloudletbench_emulator.users.cast import Cast


class LiveVisit:
    def __init__(self, cast: Cast, seat: Seat, *, dialer: Dialer, timers: Timers, recorder: Recorder) -> None:
        self._user = seat.user
        self._group = cast.groups[seat.group]
        self._dialer = dialer
        self._dialing: set[asyncio.Task[None]] = set()
        self._visit = cast.visit(seat, timers=timers, recorder=recorder, dial=self._dial)

    async def connect(self, timeout: float) -> None:
        """Before the start."""
        if self._visit.connects_ahead:
            self._visit.task.attach(await self._open(self._visit.task, timeout))

    async def play(self, zero: float) -> None:
        self._ended: asyncio.Future[None] = asyncio.Future()
        try:
            self._visit.start(zero, lambda: None if self._ended.done() else self._ended.set_result(None))
            await self._ended
        finally:
            self._visit.abort()
            for dialing in self._dialing:
                dialing.cancel()

    async def _open(self, listener: Listener, timeout: float) -> Channel:
        channel = await self._dialer.dial(self._user, listener, shaped=True, timeout=timeout)
        group, granted = self._group, channel.connection.tokens
        if granted is not None and granted < group.fewest_tokens:
            channel.close()
            raise RunError(f"group {group.name} asks for {group.tokens} tokens; the backend grants {granted}")
        return channel

    def _dial(self, _: int, listener: Listener, then: Callable[[Channel | None], None]) -> None:
        async def reconnect() -> None:
            try:
                channel = await self._open(listener, self._group.frame_timeout)
            except OSError:
                channel = None
            then(channel)

        dialing = asyncio.create_task(reconnect())
        self._dialing.add(dialing)
        dialing.add_done_callback(self._dialed)

    def _dialed(self, dialing: asyncio.Task[None]) -> None:
        self._dialing.discard(dialing)
        if not dialing.cancelled() and (error := dialing.exception()) and not self._ended.done():
            self._ended.set_exception(error)
