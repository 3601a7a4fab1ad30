"""Starting, watching and ending the runner's children."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from cloudletbench.errors import RunError
from cloudletbench.results.samples import Measure
from cloudletbench_cli.local import supervisor

LONGEST_END_SECONDS = supervisor.GRACE_SECONDS + 5
"""A supervisor that takes longer is stuck itself."""
_POLL_SECONDS = 0.01
_LOG_TAIL_BYTES = 1500


def python_module(module: str, arguments: Sequence[str]) -> list[str]:
    # -P keeps the user's folder off the path, where a random.py or the like would be imported.
    return [sys.executable, "-P", "-m", module, *arguments]


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    """The supervisor."""
    log: Path
    log_start: int
    """What comes before is from earlier processes of that name."""
    throttled_file: Path
    alive_file: Path
    ports_file: Path
    cores: frozenset[int]
    """Empty for no restriction."""

    @property
    def has_ended(self) -> bool:
        if self.process.returncode is None and (self.process.poll() or 0) < 0:
            self._kill_session()  # The supervisor was killed, so it has ended nothing.
        return self.process.returncode is not None

    def kill(self) -> None:
        if not self.has_ended:
            self._kill_session()
            self.process.wait()

    def _kill_session(self) -> None:
        family = supervisor.descendants(self.process.pid) if self.process.returncode is None else []
        for process in psutil.process_iter():
            with contextlib.suppress(OSError, psutil.Error):
                if process in family or os.getsid(process.pid) == self.process.pid:
                    process.kill()

    def describe_end(self) -> str:
        status = self.process.wait()
        number = -status if status < 0 else status - 128
        how = f"exited with status {status}"
        if number in signal.valid_signals():
            how = f"was ended by signal {number} ({signal.strsignal(number)})"
        tail = ""
        with contextlib.suppress(OSError), self.log.open("rb") as log:
            log.seek(max(self.log_start, self.log.stat().st_size - _LOG_TAIL_BYTES))
            tail = log.read().decode(errors="replace").strip()
        return f"{self.name} {how}" + (f":\n{tail}" if tail else "")

    def describe_wrong_port(self) -> str | None:
        with contextlib.suppress(OSError):
            if ports := self.ports_file.read_text():
                return (
                    f"{self.name} listens on port {ports}, and not on the one in $PORT. Have it listen on "
                    "that, or start it yourself and give its address in place of the command"
                )
        return None

    def resource_use(self) -> dict[Measure, float]:
        processes = supervisor.descendants(self.process.pid)
        try:
            memory = sum(process.memory_info().rss for process in processes)
        except psutil.Error:
            return {}
        if not memory:  # It has not begun, or has ended.
            return {}
        use: dict[Measure, float] = {"cpuSeconds": supervisor.cpu_seconds(processes), "memoryBytes": memory}
        with contextlib.suppress(OSError):
            use["throttledSeconds"] = float(self.throttled_file.read_text())
        return use


@dataclass(frozen=True)
class Launcher:
    logs: Path
    scratch: Path
    wrap: Callable[[list[str]], list[str]]
    """Puts a command in the run's network namespace, if it has one."""
    lock: int | None = None
    """A descriptor that each supervisor holds for as long as it lives."""
    is_urgent: Callable[[], bool] = lambda: False
    """Whether children get no time to end by themselves."""

    def start(
        self,
        name: str,
        command: Sequence[str],
        *,
        cwd: Path | None = None,
        environment: Mapping[str, str] | None = None,
        cores: Collection[int] = (),
        cpu_limit: float | None = None,
        port: int | None = None,
        any_loopback: bool = False,
    ) -> Child:
        """The child is to listen at `port`: on 127.0.0.1, or with `any_loopback` also on ::1."""
        log, throttled_file = self.logs / f"{name}.log", self.scratch / f"{name}.throttled"
        alive_file, ports_file = self.scratch / f"{name}.alive", self.scratch / f"{name}.ports"
        options = [f"--alive-file={alive_file}", *(f"--core={core}" for core in cores)]
        if port is not None:
            options += [f"--port={port}", f"--ports-file={ports_file}", *["--any-loopback"] * any_loopback]
        if cpu_limit is not None:
            options += [f"--cpu-limit={cpu_limit}", f"--throttled-file={throttled_file}"]
        try:
            throttled_file.unlink(missing_ok=True)
            ports_file.unlink(missing_ok=True)
            self.logs.mkdir(parents=True, exist_ok=True)
            with log.open("ab") as output:
                log_start = output.tell()
                process = subprocess.Popen(
                    self.wrap(python_module(supervisor.__name__, [*options, "--", *command])),
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    pass_fds=() if self.lock is None else (self.lock,),
                    cwd=cwd,
                    env={**os.environ, **(environment or {})},
                    start_new_session=True,  # Ctrl-C is for the runner, which then ends things in order.
                )
        except OSError as error:
            raise RunError(f"cannot start {name}: {error}") from error
        return Child(name, process, log, log_start, throttled_file, alive_file, ports_file, frozenset(cores))

    def notice_ends(self, children: Iterable[Child]) -> None:
        """Afterwards `has_ended` holds of each child that had ended, or had begun to. Users notice a crash
        at once, and can be done before its supervisor has noticed too."""
        children = [child for child in children if not child.has_ended]
        for child in children:
            assert child.process.stdin is not None
            child.alive_file.unlink(missing_ok=True)
            with contextlib.suppress(BrokenPipeError):
                os.write(child.process.stdin.fileno(), b"?")
        deadline = time.monotonic() + LONGEST_END_SECONDS
        for child in children:
            while not (child.alive_file.exists() or child.has_ended or self.is_urgent()):
                if time.monotonic() > deadline:
                    return
                time.sleep(_POLL_SECONDS)

    def end(self, children: Collection[Child]) -> None:
        for child in children:
            assert child.process.stdin is not None
            child.process.stdin.close()
        deadline = time.monotonic() + LONGEST_END_SECONDS
        for child in children:
            while not (child.has_ended or self.is_urgent()) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            child.kill()
            with contextlib.suppress(OSError):
                if child.log.stat().st_size == 0:
                    child.log.unlink()
                    child.log.parent.rmdir()
