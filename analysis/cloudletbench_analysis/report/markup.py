"""HTML in which every string is text, unless it was built here."""

import html
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from cloudletbench.text.display import printable


class Html(str):
    """Markup that needs no escaping."""


Content: TypeAlias = "str | Iterable[Content] | None"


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
