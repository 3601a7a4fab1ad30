"""CSV files, whatever their separator, their decimal mark and the lines above their header."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cloudletbench.text.files import FileError, is_comment, numbered_lines, read_text

MAX_TABLE_BYTES = 2**30

Columns = Mapping[str, Sequence[str]]
"""Patterns for each column's name, the preferred first. They see its lower-case letters and digits only."""

# A header of one column shows none, and its values may have decimal commas.
_SEPARATORS = ";,\t|"
_HEADER_WITHIN_LINES, _HEADER_WITHIN_CHARACTERS = 2000, 2**18
_TOTALS = {word + colon for word in ("total", "totals", "grand total", "sum") for colon in ("", ":")}
_MAY_BE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}(?![0-9eE])")
_WITH_THOUSANDS = re.compile(
    r"(?![0-9]+[.,][0-9]+$)"  # With one mark it may be a decimal one.
    r"(?P<whole>[1-9][0-9]{0,2}(?P<gap>[.,'\s])[0-9]{3}((?P=gap)[0-9]{3})*)(?P<decimals>(?!(?P=gap))[.,][0-9]+)?"
)


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    cells: list[str]
    places: dict[str, list[int]]
    """Of the wanted columns that it has."""


class Table:
    """Its rows are read one at a time, so a large one costs no more than its text."""

    def __init__(self, path: Path, text: str, header: Header) -> None:
        self._path, self._text, self._header = path, text, header
        self.line = header.line
        """Of the row that was read last."""
        self._decimal_marks: set[str] = set()
        self._thousands_marks: set[str] = set()
        self._doubtful_marks: dict[str, tuple[int, str]] = {}
        if twice := next((name for name, places in header.places.items() if len(places) > 1), None):
            raise self.error(f"several columns are named {twice}")

    @classmethod
    def read(cls, path: Path, columns: Columns, *, required: Sequence[str]) -> Self:
        text = read_text(path, limit=MAX_TABLE_BYTES, noun="a table")
        if (table := cls.find(path, text, columns, required=required)) is None:
            raise FileError(path, None, f"it has no header with the columns {', '.join(required)}")
        if missing := [name for name in required if name not in table.columns]:
            raise table.error(f"it lacks the column {', '.join(missing)}")
        return table

    @classmethod
    def find(cls, path: Path, text: str, columns: Columns, *, required: Sequence[str]) -> Self | None:
        """The header is the line that has the most of the columns. None if no line has half of `required`."""
        lines = itertools.islice(numbered_lines(text[:_HEADER_WITHIN_CHARACTERS]), _HEADER_WITHIN_LINES)
        best: Header | None = None
        for number, line in lines:
            header = _as_header(number, line, columns)
            # numpy writes its header as a comment. Another may just mention a column.
            is_remark = is_comment(line) and header.cells[:1] != ["#"]
            if is_remark and len(header.places) <= (len(best.places) if best else 1):
                continue
            if 2 * len(header.places.keys() & required) < len(required):
                if best and any(header.cells) and best.places.keys() >= set(required):
                    break
            # A title such as "Step ends" can be a column's name as well.
            elif best is None or len(header.places) >= len(best.places):
                best = header
        return cls(path, text, best) if best else None

    @property
    def columns(self) -> list[str]:
        return list(self._header.places)

    def title(self, column: str) -> str:
        """As the file spells it."""
        return self._header.cells[self._header.places[column][0]]

    def error(self, reason: str) -> FileError:
        return FileError(self._path, self.line, reason)

    def rows(self, *, free_text: Iterable[str] = ()) -> Iterator[dict[str, str]]:
        """The wanted cells. Empty rows, comments and repeats of the header are left out.

        In the columns of `free_text`, the word "total" is a value like any other.
        """
        free = {self._header.places[column][0] for column in free_text}
        header = self._header.cells
        named = max(place for place, name in enumerate(header, start=1) if name)
        places = [(name, place) for name, [place] in self._header.places.items()]
        for cells in self._split_rows():
            if not any(cells) or cells == header:
                continue
            if len(cells) > len(header) and any(cells[named:]):
                raise self.error(
                    f"it has more cells than the header ({len(cells)} values, but {len(header)} columns); "
                    "write decimals as 12.5"
                )
            if not _TOTALS.isdisjoint(cell.lower() for place, cell in enumerate(cells) if place not in free):
                raise self.error("a row of totals would be taken for data; remove it")
            cells += [""] * (len(header) - len(cells))
            yield {name: cells[place] for name, place in places}
        self._check_decimal_marks()

    def plain_number(self, cell: str) -> str:
        """A number of the current row, with a decimal point and no separators of thousands. One that could
        have either, such as 1,250, is refused after the last row unless the others tell which it has."""
        if cell.isdigit():
            return cell
        if grouped := _WITH_THOUSANDS.fullmatch(cell):
            self._thousands_marks.add(grouped["gap"])
            cell = re.sub("[^0-9]", "", grouped["whole"]) + (grouped["decimals"] or "")
        mark = "," if "," in cell else "." if "." in cell else ""
        if mark and _MAY_BE_THOUSANDS.match(cell):
            self._doubtful_marks.setdefault(mark, (self.line, cell))
        elif mark:
            self._decimal_marks.add(mark)
        return cell.replace(",", ".")

    def _check_decimal_marks(self) -> None:
        is_mixed = len({*self._decimal_marks, *self._doubtful_marks}) > 1
        for mark, (line, number) in self._doubtful_marks.items():
            is_unsettled = mark not in self._decimal_marks and (is_mixed or mark == self._header.separator)
            if is_unsettled or mark in self._thousands_marks:
                reason = f"{number!r:.40} may have decimals or thousands; write numbers like 1234.5"
                raise FileError(self._path, line, reason)

    def _split_rows(self) -> Iterator[list[str]]:
        separator, width = self._header.separator, len(self._header.cells)
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for number, line in numbered_lines(self._text):
                if number > self._header.line and not is_comment(line):
                    self.line = self.line if taken else number
                    taken.append(line)
                    yield line

        try:
            for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
                if len(taken) > 1 and any("\n" in c and c.count(separator) >= width - 1 for c in cells):
                    raise self.error("a quotation mark here is not closed, so the rows below would be lost")
                taken.clear()
                yield [cell.strip() for cell in cells]
        except csv.Error as error:
            raise self.error(
                f"a quotation mark here is not closed, or a cell is too long ({error})"
            ) from None


def plain_class(cell: str) -> str:
    """pandas and NumPy write the class 1 as 1.0 or 1.0e+00."""
    is_number = re.fullmatch(r"-?[0-9]{1,15}([.,]0+)?|-?[0-9]([.,][0-9]+)?[eE]\+0[0-9]", cell)
    if is_number and not cell.isdecimal() and (number := float(cell.replace(",", "."))).is_integer():
        return str(int(number))
    return cell


def split_cells(line: str, separator: str) -> list[str]:
    """Empty if the line is no CSV."""
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _as_header(number: int, line: str, columns: Columns) -> Header:
    split = {separator: split_cells(line, separator) for separator in _SEPARATORS}
    headers = (Header(number, mark, cells, _places(cells, columns)) for mark, cells in split.items())
    return max(headers, key=lambda header: (len(header.places), len(header.cells)))


def _places(cells: list[str], columns: Columns) -> dict[str, list[int]]:
    names = [re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell).lower()) for cell in cells]
    found: dict[str, list[int]] = {}
    for column, patterns in columns.items():
        for pattern in patterns:
            if places := [place for place, name in enumerate(names) if re.fullmatch(pattern, name)]:
                found.setdefault(column, places)
    return found
