"""Where commands put what they make, without writing over what is there or being written."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from cloudletbench.errors import InputError, RunError, writing
from cloudletbench.text.display import printable
from cloudletbench_cli.interrupts import polling

if TYPE_CHECKING:
    from cloudletbench.results.summary import Summary


@contextlib.contextmanager
def locked(path: Path, *, timeout: float, refusal: str) -> Iterator[int]:
    """Of a file or a folder. A child that inherits the descriptor holds the lock too."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    try:
        if not any(_take(descriptor) for _ in polling(timeout, interval=0.05)):
            raise InputError(refusal)
        yield descriptor
    finally:
        os.close(descriptor)


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # Some network file systems have no locks, and must still take results.
        pass
    return True


RESULTS = Path("results")
_LONGEST_NAME = 200
_LOCK_TIMEOUT = 0.5
"""For a reader that only tries the lock, to see whether a run is alive."""


def check_unused_file(path: Path, *, force: bool, option: str = "--out") -> None:
    with writing(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder; {option} names the file to write")
        if path.exists() and not (force and path.is_file()):
            raise InputError(f"{path} already exists; choose another name, or add --force")


def check_unused_folder(folder: Path, *, can_resume: bool = False) -> None:
    with writing(folder):
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            remedy = "choose another with --out" + ", or go on in it with --resume" * can_resume
            raise InputError(f"{folder} already exists and is not an empty folder; {remedy}")


@contextlib.contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Keeps other commands out. It is made if need be, and then removed again if it stays empty."""
    with writing(folder):
        made = [path for path in (folder, *folder.parents) if not path.exists()]
        if not folder.is_dir():
            check_unused_folder(folder)
            folder.mkdir(parents=True, exist_ok=True)
    refusal = f"another command is writing to {folder}; let it end, or choose another folder with --out"
    with locked(folder, timeout=_LOCK_TIMEOUT, refusal=refusal):
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                for path in made:
                    path.rmdir()


@contextlib.contextmanager
def claimed_folder(folder: Path) -> Iterator[None]:
    """A new or empty folder, for this command alone."""
    with locked_folder(folder):
        check_unused_folder(folder)
        yield


def note(text: str) -> None:
    typer.echo(printable(f"note: {text}"), err=True)


def default_folder(experiment: str, suffix: str) -> Path:
    return RESULTS / f"{experiment[:_LONGEST_NAME]}-{suffix}"


def dated_folder(experiment: str) -> Path:
    return default_folder(experiment, time.strftime("%Y%m%d-%H%M%S"))


def newest_dated_folder(experiment: str) -> Path | None:
    pattern = default_folder(experiment, f"{'[0-9]' * 8}-{'[0-9]' * 6}").name
    return max(RESULTS.glob(pattern), default=None)


def present(summary: "Summary", folder: Path, *, json: bool) -> None:
    from cloudletbench.results import layout
    from cloudletbench_cli.summary_table import show_summary
    from cloudletbench_cli.terminal import Terminal, notes_console

    notes = notes_console()
    try:
        if json:
            # By lines: unbuffered, Python drops the rest of a long write to a pipe that a signal cut short.
            for line in (folder / layout.SUMMARY).read_bytes().splitlines(keepends=True):
                typer.echo(line, nl=False)
        show_summary(summary, notes if json else Terminal())
    except OSError as error:
        raise RunError(f"cannot print the summary: {error.strerror}. The results are in {folder}") from error
    notes.print(f"Results: {folder}", soft_wrap=True)
