"""Writes a file so that a reader sees all of it or none."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cloudletbench.errors import writing


@contextmanager
def replacing(target: Path, *, urgent: bool = False) -> Iterator[BinaryIO]:
    """What is written takes the place of `target` once the block has ended well. Raises RunError.

    What is `urgent` shows before it is safely on the disk, for which a busy one can take a second.
    """
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                if not urgent:
                    os.fsync(file.fileno())
                partial.replace(target)
                if urgent:
                    os.fsync(file.fileno())
        finally:
            partial.unlink(missing_ok=True)


def is_partial(path: Path) -> bool:
    """Whether it is what `replacing` leaves when its process is killed."""
    return re.fullmatch(r"\..+\.[0-9a-f]{8}", path.name) is not None
