"""Asks the tap beside a backend how it fares, so that a miss that it may have caused is known as such."""

import contextlib
from typing import NamedTuple

from cloudletbench.results.shard import TapUse
from cloudletbench.wire.tap import TAP_LOAD
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.exchange import Exchange
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports.tap_probe import TapProbe

_TIMEOUT_SECONDS = 3.0


class TapReading(NamedTuple):
    stalled_seconds: float
    busy_seconds: float | None
    """None if the tap stood still for the whole of the reading."""


async def read_tap(dialer: Dialer, timers: Timers, user: int) -> TapReading | None:
    """None if it has gone, which the runner sees for itself."""
    try:
        exchange = await Exchange.open(
            dialer, timers, user, shaped=False, timeout=_TIMEOUT_SECONDS, kind=TapProbe
        )
    except OSError:
        return None
    with contextlib.closing(exchange):
        if trip := await exchange.probe(timeout=_TIMEOUT_SECONDS):
            assert isinstance(trip.reply.content, bytes)
            return TapReading(*TAP_LOAD.unpack(trip.reply.content))
        # The kernel accepts connections for a process that is stopped.
        return None if exchange.is_closed else TapReading(_TIMEOUT_SECONDS, None)


def tap_use(instance: str, before: TapReading, after: TapReading, seconds: float) -> TapUse:
    """Over a run of so many seconds."""
    if before.busy_seconds is None or after.busy_seconds is None:
        return TapUse(instance=instance, stalled_seconds=max(after.stalled_seconds, _TIMEOUT_SECONDS))
    return TapUse(
        instance=instance,
        stalled_seconds=after.stalled_seconds - before.stalled_seconds,
        busy_share=min(1.0, (after.busy_seconds - before.busy_seconds) / max(seconds, 1.0)),
    )
