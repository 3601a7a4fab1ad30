"""HTML in which every string is text, unless it was built here."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import TypeAlias

_NOT_PRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Html(str):
    """Markup that needs no escaping."""


Content: TypeAlias = "str | Iterable[Content] | None"


def printable(text: str, instead: str = "\N{REPLACEMENT CHARACTER}") -> str:
    """Without what XML or UTF-8 cannot hold, such as the escapes in a backend's last words."""
    return _NOT_PRINTABLE.sub(instead, text)


def shortened(text: str, length: int) -> str:
    """Cut in the middle, since names and messages tend to differ at their ends."""
    if len(text) <= length:
        return text
    tail = (length - 1) // 2
    return f"{text[: length - 1 - tail]}…{text[len(text) - tail :]}"


def joined(content: Content) -> Html:
    if isinstance(content, str):
        return content if isinstance(content, Html) else Html(html.escape(printable(content)))
    return Html("".join(map(joined, content or ())))


def tag(element: str, *content: Content, **attributes: str) -> Html:
    """`class_` gives class, and `aria_label` aria-label."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{joined(value)}"'
        for name, value in attributes.items()
        if value
    )
    return Html(f"<{element}{written}>{joined(content)}</{element}>")


def table(headings: Sequence[str], rows: Iterable[Sequence[Content]]) -> Html | None:
    """A heading that starts with # is that of a column of numbers. None without rows."""
    kinds = ["number" if heading.startswith("#") else "" for heading in headings]
    body = [
        tag("tr", (tag("td", cell, class_=kind) for cell, kind in zip(row, kinds, strict=True)))
        for row in rows
    ]
    head = (tag("th", h.removeprefix("#"), class_=kind) for h, kind in zip(headings, kinds, strict=True))
    whole = tag("table", tag("thead", tag("tr", head)), tag("tbody", body))
    return tag("div", whole, class_="scroll") if body else None


def facts(pairs: Iterable[tuple[str, Content]]) -> Html:
    return tag("dl", ((tag("dt", name), tag("dd", value)) for name, value in pairs if value))


def note(*content: Content) -> Html:
    return tag("p", content, class_="note")


def folded(title: str, *content: Content) -> Html:
    return tag("details", tag("summary", title), content)


def titled(title: str, content: Content, *notes: Content) -> Html | None:
    """A subsection, or None if it would be empty."""
    return joined([tag("h3", title), body, notes]) if (body := joined(content)) else None
