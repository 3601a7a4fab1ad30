"""Work off the server's loop: in threads, and in commands that cannot outlive even a killed server."""

import asyncio
import contextlib
import os
import threading
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from cloudletbench.cpu import give_way
from cloudletbench.errors import RunError
from cloudletbench_cli.local import supervisor
from cloudletbench_cli.local.processes import python_module

_LONGEST_LINE = 64 * 2**20


def cloudletbench(*arguments: str) -> list[str]:
    return python_module("cloudletbench_cli", arguments)


@contextlib.asynccontextmanager
async def started(
    command: Sequence[str], *, cwd: Path, errors: int
) -> AsyncIterator[asyncio.subprocess.Process]:
    """The supervisor. Leaving the block ends the command, and waits for that."""
    plain = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", "TTY_COMPATIBLE": "0", "COLUMNS": "200"}
    process = await asyncio.create_subprocess_exec(
        *python_module(supervisor.__name__, ["--", *command]),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=errors,
        cwd=cwd,
        env=os.environ | plain,
        start_new_session=True,  # Ctrl-C is for the server, which then ends things in order.
        limit=_LONGEST_LINE,
    )
    try:
        yield process
    finally:
        assert process.stdin is not None
        process.stdin.close()
        await process.communicate()


async def output_of(command: Sequence[str], *, cwd: Path, statuses: Collection[int] = (0,)) -> bytes:
    """Raises RunError with the command's own message."""
    async with started(command, cwd=cwd, errors=asyncio.subprocess.PIPE) as process:
        assert process.stdout is not None and process.stderr is not None
        output, errors = await asyncio.gather(process.stdout.read(), process.stderr.read())
        status = await process.wait()
    if status not in statuses or (status and not output):
        said = errors.decode(errors="replace").strip()
        raise RunError(said.rpartition("error: ")[2] or f"the command ended with status {status}")
    return output


T = TypeVar("T")


async def in_thread(work: Callable[..., T], *arguments: object) -> T:
    """Unlike asyncio.to_thread, it lets the server end while a large data set is still being read."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def carry_out() -> None:
        give_way()
        try:
            outcome.set_result(work(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=carry_out, daemon=True).start()
    return await asyncio.wrap_future(outcome)
