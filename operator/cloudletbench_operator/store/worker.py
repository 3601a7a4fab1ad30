"""Works off what a results folder still lacks: verdicts, and after the end the summary."""

import asyncio
import json
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self

from cloudletbench.errors import RunError
from cloudletbench.results.layout import AttemptPaths
from cloudletbench_operator.store.analyse import READY
from cloudletbench_operator.store.folder import ExperimentFolder
from cloudletbench_operator.store.volume import retry_until_available

COMMAND = (sys.executable, "-m", "cloudletbench_operator.store.analyse")
MAX_TRIES = 3
TIMEOUT = 3600.0
MAX_CAUSE_CHARACTERS = 500
IDLE_SECONDS = 600.0
"""After which a child that waits for more gives its memory back."""

log = logging.getLogger(__name__)


class _Child:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self._stdin, self._stdout = process, process.stdin, process.stdout
        self.errors = asyncio.create_task(process.stderr.read())
        self._idle: asyncio.TimerHandle | None = None

    @classmethod
    async def start(cls, command: Sequence[str], niceness: int) -> Self:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe)
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, niceness)
        return cls(process)

    @property
    def returncode(self) -> int | None:
        return self._process.returncode

    def hand_over(self, arguments: Sequence[str]) -> bool:
        """False unless it waits for more."""
        if self._idle is None or self._stdin.is_closing() or self.returncode is not None:
            return False
        self._idle.cancel()
        self._idle = None
        self._stdin.write(json.dumps(arguments).encode() + b"\n")
        return True

    async def output(self) -> bytes:
        """Once it has ended, or waits for more."""
        output = b""
        while block := await self._stdout.read(1 << 16):
            if (output := output + block).endswith(f"{READY}\n".encode()):
                self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._stdin.close)
                return output
        await self._process.wait()
        return output

    async def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        self._stdin.close()
        await self._process.wait()


class AnalysisWorker:
    def __init__(
        self, command: Sequence[str] = COMMAND, *, timeout: float = TIMEOUT, niceness: int = 0
    ) -> None:
        self._command = command
        self._timeout = timeout
        self._niceness = niceness
        self._lock = asyncio.Lock()  # One child at a time bounds the store's memory.
        self._child: _Child | None = None

    async def catch_up(self, folder: ExperimentFolder) -> None:
        """What to do follows from the files alone, so the same call resumes after a restart."""
        async with self._lock:
            # Read first: an attempt that the conclusion commits must be judged before the summary.
            ended = folder.provenance.ending is not None
            for paths in await asyncio.to_thread(folder.unjudged):
                if folder.notes.verdict_error is None and (cause := await self._attempt(folder, paths)):
                    await _note(folder, verdict_error=f"run {paths.run} could not be analysed: {cause}")
            if ended and not folder.settled and (cause := await self._attempt(folder, None)):
                await _note(folder, summary_error=f"the results could not be summarised: {cause}")

    async def _attempt(self, folder: ExperimentFolder, paths: AttemptPaths | None) -> str | None:
        """For a verdict, or without `paths` the summary. Returns why it failed for good."""
        arguments = [str(paths.run), str(paths.attempt)] if paths else []
        cause: str | None = "the store ended each time that it tried; raise store.resources.limits.memory"
        while cause and (tries := folder.notes.tries) < MAX_TRIES:
            await _note(folder, tries=tries + 1)
            try:
                line = await self._run(str(folder.root), *arguments)
                take = partial(folder.take_verdict, paths) if paths else partial(folder.take_summary, line)
                await retry_until_available(partial(asyncio.to_thread, take))
                cause = None
            except TimeoutError:
                cause = f"it took more than {self._timeout:g}s"
                break
            except (RunError, OSError, ValueError) as error:
                cause = str(error)[:MAX_CAUSE_CHARACTERS]
            except asyncio.CancelledError:
                with suppress(RunError, OSError):  # An orderly shutdown is not the job's fault.
                    await asyncio.to_thread(folder.note, tries=tries)
                raise
        await _note(folder, tries=0)
        return cause

    async def close(self) -> None:
        if self._child:
            await self._child.kill()

    async def _run(self, *arguments: str) -> bytes:
        if self._child is None or not self._child.hand_over(arguments):
            await self.close()
            self._child = await _Child.start([*self._command, *arguments], self._niceness)
        child = self._child
        try:
            output = await asyncio.wait_for(child.output(), self._timeout)
        except BaseException:
            await child.kill()
            raise
        if not child.returncode:
            return _last_line(output)
        errors = await child.errors
        log.error("The analysis of %s failed:\n%s", " ".join(arguments), errors.decode(errors="replace"))
        if child.returncode == -signal.SIGKILL:
            raise RunError("it was killed, probably for lack of memory; raise store.resources.limits.memory")
        raise RunError(_last_line(errors).decode(errors="replace") or f"exit status {child.returncode}")


def _last_line(output: bytes) -> bytes:
    return output.strip().rpartition(b"\n")[2]


async def _note(folder: ExperimentFolder, **changes: Any) -> None:
    try:
        await retry_until_available(partial(asyncio.to_thread, folder.note, **changes))
    except (RunError, OSError) as error:
        log.warning("Cannot note the analysis of %s: %s", folder.root, error)
