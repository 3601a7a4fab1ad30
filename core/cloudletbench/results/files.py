"""Reading and writing the files of one Experiment's results, wherever they are kept."""

import os
import re
import secrets
import time
from pathlib import Path
from typing import Protocol

from cloudletbench.errors import RunError


class ResultFiles(Protocol):
    """Calls block, and raise RunError when they have failed for good."""

    def put(self, path: str, content: bytes) -> None:
        """A reader sees all of the file or none of it."""

    def get(self, path: str) -> bytes | None: ...

    def time(self) -> float:
        """Unix time by the clock that start times refer to."""


def is_partial(path: Path) -> bool:
    """Whether it is what `ResultsFolder.put` leaves when its process is killed."""
    return re.fullmatch(r"\..+\.[0-9a-f]{8}", path.name) is not None


class ResultsFolder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def put(self, path: str, content: bytes) -> None:
        target = self.root / path
        partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise RunError(f"cannot write {target}: {error.strerror}") from error

    def get(self, path: str) -> bytes | None:
        try:
            return (self.root / path).read_bytes()
        except FileNotFoundError:
            return None

    def time(self) -> float:
        return time.time()
