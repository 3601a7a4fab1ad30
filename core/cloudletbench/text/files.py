"""From a path to text, within a limit of size, and to its lines."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

import chardet

from cloudletbench.errors import InputError

# One code page only: a list of class names is too short to tell several apart.
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "cp1252",
    *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "-le", "-be")),
)
# Not what a spreadsheet writes for a value that it could not compute.
_COMMENT = re.compile(r'[ \t]*("# |#(?!N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!))')


class FileError(InputError):
    def __init__(self, file: Path | str, line: int | None, reason: str) -> None:
        super().__init__(file, line, reason)
        self.file, self.line, self.reason = str(file), line, reason

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}" if self.line else f"{self.file}: {self.reason}"


def read_text(path: Path, *, limit: int, noun: str) -> str:
    return decode(read_bytes(path, limit=limit, noun=noun), path)


def read_bytes(path: Path, *, limit: int, noun: str) -> bytes:
    """`noun` says what the file should be, such as "a manifest"."""
    try:
        with path.open("rb") as file:
            check_size(path, os.fstat(file.fileno()).st_size, limit=limit, noun=noun)
            content = file.read(limit + 1)  # A pipe does not tell its size.
    except IsADirectoryError:
        raise FileError(path, None, f"this is a folder, but {noun} is a file") from None
    except OSError as error:
        raise FileError(path, None, error.strerror or str(error)) from None
    except ValueError:
        raise FileError(repr(str(path)), None, "no file can have this name") from None
    check_size(path, len(content), limit=limit, noun=noun)
    return content


def check_size(file: Path | str, size: int, *, limit: int, noun: str) -> None:
    if size > limit:
        raise FileError(file, None, f"it is too large: the limit of {noun} is {limit >> 20:,} MiB")


def decode(content: bytes, file: Path | str) -> str:
    """Lines end in a line feed, and byte-order marks are gone, also those that `cat` left inside."""
    written = content.removesuffix(b"\x1a")  # DOS's end of file
    encoding = chardet.detect(written, max_bytes=len(written) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise FileError(file, None, "this is not text; if it is a workbook, save it as CSV")
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        name = encoding.upper().removesuffix("-SIG")
        raise FileError(file, line, f"this is not {name} text; save the file as UTF-8") from None
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with its line feed. Unlike `splitlines`, it makes no copy of the whole text."""
    return enumerate((match[0] for match in re.finditer(".*\n|.+", text)), start=1)


def is_comment(line: str) -> bool:
    return "#" in line and _COMMENT.match(line) is not None


_MOST_TITLES = 100
_PADDING = ' \t\n\xa0";'
_TITLE = re.compile(r"(?!(nan?|inf(inity)?|null|none|tbd|todo|unknown)$)[^\W\d]{2}", re.IGNORECASE)
_ENDS_IN_A_NUMBER = re.compile(r"[\s:=~][0-9][0-9.,:]*(\s?[a-z]{1,3})?$")
_ROW_NUMBERS = re.compile(r"(steps?|rows?)?[ _]?(no|nr|numbers?|index|id)?[.:]?", re.IGNORECASE)


def listed_values(text: str, *, foreign_words: str) -> Iterator[tuple[int, str]]:
    """Each with its line. Comments, blank lines, empty cells and titles above the values are left out.

    A title counts as a value, so that the caller refuses it, if it may be a mistyped first value, or if it
    says that the numbers mean something else: by a word that matches `foreign_words`, or by naming a count.
    """
    filled = ((number, cell) for number, line in numbered_lines(text) if (cell := _cell(line)))
    titles: list[tuple[int, str]] = []
    for number, cell in filled:
        if _TITLE.match(cell) and len(titles) < _MOST_TITLES:
            titles.append((number, cell))
            continue
        foreign = re.compile(rf"(?<![^\W_])(?<!['\u2019])({foreign_words})(?![^\W_])", re.IGNORECASE)
        doubtful = [
            (line, title)
            for line, title in titles
            if foreign.search(title) or (line == number - 1 and may_be_mistyped_value(title))
        ]
        first_two = [(number, cell), *itertools.islice(filled, 1)]
        if [value for _, value in first_two] in (["0", "1"], ["1", "2"]):
            doubtful += [(line, title) for line, title in titles[-1:] if _ROW_NUMBERS.fullmatch(title)]
        return itertools.chain(doubtful, first_two, filled)
    return iter(titles)


def may_be_mistyped_value(title: str) -> bool:
    """Of the line right above the values."""
    return not _TITLE.match(title) or _ENDS_IN_A_NUMBER.search(title[-40:]) is not None


def _cell(line: str) -> str:
    if "#" in line:
        line = "" if is_comment(line) else line.partition("#")[0].strip() or line
    return line.rstrip(_PADDING + ",").lstrip(_PADDING)
