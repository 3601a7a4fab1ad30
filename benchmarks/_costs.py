"""The CPU time and the memory that processes take. Linux only."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks._commands import COMMAND, FINISHED


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float


def peak_megabytes(pid: int) -> float:
    """Resident, since the program began. getrusage would remember the parent's peak."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def cost_of(*arguments: str | Path) -> Cost:
    """Of a command of cloudletbench and all that it starts. The peaks of its processes are added up."""
    before, peaks = cpu_of_children(), {}
    with tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=errors)
        while process.poll() is None:
            for member in (process, *process.children(recursive=True)):
                with suppress(OSError, IndexError):  # It has just ended.
                    peaks[member.pid] = peak_megabytes(member.pid)
            time.sleep(0.2)
        if process.returncode not in FINISHED:
            errors.seek(0)
            sys.exit(errors.read())
    return Cost(cpu_of_children() - before, sum(peaks.values()))


def cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
