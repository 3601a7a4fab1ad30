"""Files with one number on each line."""

import itertools
import re
from collections.abc import Iterator

from cloudletbench.text.files import is_comment, numbered_lines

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
