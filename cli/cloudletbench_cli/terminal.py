"""A console on which names and a backend's words stay text."""

from collections.abc import Iterator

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
