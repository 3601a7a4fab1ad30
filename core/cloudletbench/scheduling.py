"""How long Linux kept threads from a core. Elsewhere nothing is known."""

import contextlib
from pathlib import Path
from typing import NamedTuple


class ThreadTimes(NamedTuple):
    running: float
    waiting: float
    """Seconds for which it was ready to run, and did not."""


def thread_times(pid: int) -> dict[int, ThreadTimes]:
    """By the id of each thread that still exists."""
    times = {}
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError, ValueError):
                running, waiting, *_ = (thread / "schedstat").read_bytes().split()
                times[int(thread.name)] = ThreadTimes(int(running) / 1e9, int(waiting) / 1e9)
    return times
