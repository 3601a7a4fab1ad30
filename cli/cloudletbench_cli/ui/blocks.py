"""What a command shows on a terminal, as data for the page, so that both say the same."""

from collections.abc import Callable
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from cloudletbench.records import Record

_TONES = {"red": "bad", "green": "good", "yellow": "open", "dim": "faint", "bold": "strong"}


class Piece(Record):
    text: str
    tones: list[str]


Line = list[Piece]


class Block(Record):
    """A line alone, or a table under one."""

    line: Line
    headings: list[str] = []
    numeric: list[bool] = []
    rows: list[list[Line]] = []


def blocks_of(show: Callable[[Console], None]) -> list[Block]:
    console = _Listener()
    show(console)
    return console.blocks


class _Listener(Console):
    def __init__(self) -> None:
        super().__init__(width=200)
        self.blocks: list[Block] = []

    def print(self, *objects: Any, **_: Any) -> None:
        self.blocks += [_table(o) if isinstance(o, Table) else Block(line=_line(o)) for o in objects]


def _table(table: Table) -> Block:
    columns = table.columns
    rows = zip(*(map(_line, column.cells) for column in columns), strict=True)
    return Block(
        line=_line(table.title or ""),
        headings=_headings([str(column.header) for column in columns]) if table.show_header else [],
        numeric=[column.justify == "right" for column in columns],
        rows=list(map(list, rows)),
    )


def _headings(headers: list[str]) -> list[str]:
    """A header whose first line is empty stands under the one before it, as p95 under Rich ms."""
    above, whole = "", []
    for header in headers:
        first, _, rest = header.partition("\n")
        above = first or above
        whole.append(f"{above} {rest}".strip())
    return whole


def _line(written: object) -> Line:
    text = written if isinstance(written, Text) else Text(str(written))
    parts = text.divide(sorted({edge for span in text.spans for edge in (span.start, span.end)}))
    return [Piece(text=part.plain, tones=_tones(part)) for part in parts if part.plain]


def _tones(text: Text) -> list[str]:
    words = " ".join(map(str, (text.style, *(span.style for span in text.spans)))).split()
    return [_TONES[word] for word in words if word in _TONES]
