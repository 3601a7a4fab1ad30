"""Locks that the kernel lifts with their last holder, however that ends."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from cloudletbench.errors import InputError

_POLL_SECONDS = 0.05


@contextlib.contextmanager
def locked(path: Path, *, patience: float, refusal: str) -> Iterator[int]:
    """Of a file or a folder. A child that inherits the descriptor holds the lock too."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    try:
        deadline = time.monotonic() + patience
        while not _take(descriptor):
            if time.monotonic() > deadline:
                raise InputError(refusal)
            time.sleep(_POLL_SECONDS)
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
