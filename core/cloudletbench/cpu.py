"""This machine's processor, and how threads are scheduled on it."""

import contextlib
import ctypes
import math
import os
import platform
import socket
import struct
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


def node_name() -> str:
    return os.environ.get("NODE_NAME") or socket.gethostname()


def cpu_model() -> str | None:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or None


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


def give_way() -> None:
    """Keeps the calling thread from taking the core from one that has frames to time.

    Only a little, since it may hold the GIL, and would then keep the other waiting on a busy machine.
    """
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            os.nice(5)  # On Linux, niceness belongs to the thread.


_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}
"""The system call's number, since most C libraries have no function for it."""
_SCHED_ATTR = struct.Struct("=IIQiIQQQ")
_RESET_ON_FORK = 1
_SLICE_NANOSECONDS = 100_000


def request_short_slice() -> None:
    """Lets the calling thread take the core as it wakes, not at the next tick. Its share stays the same.

    Threads that it starts keep the usual slice. A kernel that has no slices by thread ignores the request.
    """
    number = _SCHED_SETATTR.get(platform.machine())
    if (
        sys.platform == "linux"
        and number
        and sys.maxsize > 2**32
        and os.sched_getscheduler(0) == os.SCHED_OTHER
    ):
        nice = os.getpriority(os.PRIO_PROCESS, 0)
        wanted = _SCHED_ATTR.pack(
            _SCHED_ATTR.size, os.SCHED_OTHER, _RESET_ON_FORK, nice, 0, _SLICE_NANOSECONDS, 0, 0
        )
        ctypes.CDLL(None).syscall(ctypes.c_long(number), ctypes.c_long(0), wanted, ctypes.c_long(0))


def steady_waits(period: float) -> Iterator[float]:
    """The seconds until each next tick. One that drifted would now and then miss a scrape."""
    tick = time.monotonic()
    while True:
        tick += period * max(1, math.ceil((time.monotonic() - tick) / period))
        yield max(0.0, tick - time.monotonic())
