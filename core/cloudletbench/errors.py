"""Errors that are shown to the user as a message, without a traceback."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class CloudletbenchError(Exception):
    """Its message names the cause and, where there is one, the remedy."""

    exit_status = 1


class InputError(CloudletbenchError):
    """A manifest, trace, results folder or option is wrong."""

    exit_status = 2


class RunError(CloudletbenchError):
    """The input was fine, but the work could not be done."""


@contextmanager
def reading(path: object) -> Iterator[None]:
    """An OSError becomes an InputError that names the path."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """An OSError becomes a RunError that names the path, so it is not retried as a broken transfer is."""
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def naming_paths() -> Iterator[None]:
    """For a whole command, since any may be given a path that cannot even be looked at."""
    try:
        yield
    except OSError as error:
        if error.filename is None:
            raise
        kind = RunError if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO) else InputError
        raise kind(f"{error.filename}: {error.strerror}") from error
