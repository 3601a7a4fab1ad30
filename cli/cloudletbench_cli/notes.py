"""Standard error, for a command whose work must outlast it."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from typing import IO, Any, cast

from cloudletbench_cli.terminal import Terminal


def notes_console() -> Terminal:
    """A closed terminal, a `tee` that Ctrl-C ended, or a log on a full disk costs only the notes."""
    console = Terminal(stderr=True)
    console.file = cast(IO[str], _Forgiving(sys.stderr))
    return console


class _Forgiving:
    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        with self._forgiven():
            self._stream.write(text)

    def flush(self) -> None:
        with self._forgiven():
            self._stream.flush()

    @contextlib.contextmanager
    def _forgiven(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.EPIPE, errno.EIO):  # Gone for good. Python would fail on it at exit.
                with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                    os.dup2(nowhere.fileno(), self._stream.fileno())
