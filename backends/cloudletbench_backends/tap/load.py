"""Whether the tap keeps up. Emulators ask, so that its delays are not held against a backend."""

import asyncio
import time

from cloudletbench.cgroup import usable_cores

_TICK_SECONDS = 0.05
_STALL_SECONDS = 0.1
"""A shorter pause is a busy scheduler's, or one period of a CPU limit."""


class TapLoad:
    def __init__(self) -> None:
        self._cores = min(1.0, usable_cores())
        self.stalled_seconds = 0.0
        self._tick(time.monotonic())

    @property
    def busy_seconds(self) -> float:
        """It grows by 1 in each second in which the tap uses all the CPU that it can."""
        return time.process_time() / self._cores

    def close(self) -> None:
        self._timer.cancel()

    def _tick(self, due: float) -> None:
        now = time.monotonic()
        if now - due > _STALL_SECONDS:
            self.stalled_seconds += now - due
        self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick, now + _TICK_SECONDS)
