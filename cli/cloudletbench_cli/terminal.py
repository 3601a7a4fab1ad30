"""Consoles on which names and a backend's words stay text."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from typing import IO, Any, cast

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment

from cloudletbench.text.display import printable


class Terminal(Console):
    """Takes no string for markup, and lets no escape code through but Rich's own."""

    def __init__(self, *, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterator[Segment]:
        for segment in super().render(renderable, options):
            # Nothing takes their place, since Rich has laid them out without width.
            yield segment if segment.control else segment._replace(text=printable(segment.text, ""))


def notes_console() -> Terminal:
    """A closed terminal, a `tee` that Ctrl-C ended, or a log on a full disk costs only the notes."""
    console = Terminal(stderr=True)
    console.file = cast(IO[str], _IgnoringErrors(sys.stderr))
    return console


class _IgnoringErrors:
    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        with self._ignoring_errors():
            self._stream.write(text)

    def flush(self) -> None:
        with self._ignoring_errors():
            self._stream.flush()

    @contextlib.contextmanager
    def _ignoring_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.EPIPE, errno.EIO):  # Gone for good. Python would fail on it at exit.
                with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                    os.dup2(nowhere.fileno(), self._stream.fileno())
