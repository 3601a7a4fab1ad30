"""Notices a full disk, and keeps enough of it back to end in order."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cloudletbench.plan.reasons import Cause, Reason

RECORDS_BYTES = 64 << 10
"""Room for an attempt's records."""
CHUNK_BYTES = 1 << 20
"""Room for the largest chunk of samples."""
_RESERVE = ".reserve"
_RESERVE_BYTES = 8 << 20


def write_fault(folder: Path, size: int) -> Cause | None:
    """Found by writing, since free space says nothing of quotas, inodes or a disk that has gone."""
    try:
        with tempfile.TemporaryFile(dir=folder, prefix=".") as probe:
            probe.write(os.urandom(size))  # Zeros take no room on a file system that compresses.
    except OSError as error:
        reason = Reason.DISK_FULL if error.errno in (errno.ENOSPC, errno.EDQUOT) else Reason.WRITE_FAILED
        return Cause(reason, f"cannot write to {folder}: {error.strerror}")
    return None


@contextlib.contextmanager
def reserving(folder: Path) -> Iterator[None]:
    """Holds room for the conclusion, the summary and the report."""
    try:
        with contextlib.suppress(OSError):
            size = min(_RESERVE_BYTES, shutil.disk_usage(folder).free // 3)
            (folder / _RESERVE).write_bytes(os.urandom(size))
        yield
    finally:
        release_reserve(folder)


def release_reserve(folder: Path) -> None:
    with contextlib.suppress(OSError):
        (folder / _RESERVE).unlink()
