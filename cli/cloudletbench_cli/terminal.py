"""Consoles on which names and a backend's words stay text."""

import contextlib
import errno
import importlib
import os
import sys
from collections.abc import Iterator
from typing import IO, Any, cast

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment

from cloudletbench.text.display import printable


class Terminal(Console):
    """Takes no string for markup, and lets no escape code through but Rich's own."""

    def __init__(self, **options: Any) -> None:
        super().__init__(markup=False, emoji=False, highlight=False, force_jupyter=False, **options)

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterator[Segment]:
        for segment in super().render(renderable, options):
            # Nothing takes their place, since Rich has laid them out without width.
            yield segment if segment.control else segment._replace(text=printable(segment.text, ""))


class Notebook(Terminal):
    """A Jupyter cell. It takes plain text, and one line of progress that is replaced in place."""

    def __init__(self) -> None:
        # The kernel sets FORCE_COLOR, and shows standard error in red.
        super().__init__(force_terminal=False, color_system=None, width=110)
        self._line: Any = None

    def show_progress(self, line: str) -> None:
        content = {"text/plain": printable(line)}
        if self._line is not None:
            self._line.update(content, raw=True)
        elif line:
            self._line = importlib.import_module("IPython.display").display(
                content, raw=True, display_id=True
            )


def tell_progress(console: Console, line: str) -> None:
    """For a line that the next one outdates."""
    if isinstance(console, Notebook):
        console.show_progress(line)
    else:
        console.print(line, soft_wrap=True)


@contextlib.contextmanager
def clearing_progress(console: Console) -> Iterator[None]:
    try:
        yield
    finally:
        if isinstance(console, Notebook):
            console.show_progress("")


def python_console(*, quiet: bool) -> Terminal:
    """For a caller in Python, whose standard output is its own unless it is a notebook."""
    if quiet:
        return Terminal(quiet=True, force_terminal=False)
    return Notebook() if Console().is_jupyter else notes_console()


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
