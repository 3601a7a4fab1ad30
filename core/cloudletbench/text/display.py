"""Users' text, made fit for a terminal or a page."""

import re
from collections.abc import Sequence

_NOT_PRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str, instead: str = "\N{REPLACEMENT CHARACTER}") -> str:
    """Without what XML or UTF-8 cannot hold, such as the escapes in a backend's last words."""
    return _NOT_PRINTABLE.sub(instead, text)


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(text: str, length: int) -> str:
    """Cut in the middle, since names and messages tend to differ at their ends."""
    if len(text) <= length:
        return text
    tail = (length - 1) // 2
    return f"{text[: length - 1 - tail]}…{text[len(text) - tail :]}"


def on_one_line(text: str) -> str:
    """Without control characters, and with single spaces."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Like kubectl's: no cell is cut or wrapped, so that scripts can split it."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return printable("\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def listed(items: Sequence[str], most: int, separator: str = "; ") -> str:
    return separator.join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
