"""What people do to YAML, JSON and TOML that a parser's own message does not reveal."""

import re

_LINES_ABOVE = 2
"""A parser may notice a typo only this much later."""
_TITLE = re.compile(r"[^\W\d][^:=#{\[]*")
_TYPOS = (
    (re.compile("^```"), "this is a Markdown code fence; remove the line"),
    (re.compile(r"^\s*//"), "neither YAML nor JSON has // comments, nor has TOML"),
    (re.compile("\xa0"), "there are no-break spaces here, so replace them with plain ones"),
    (
        re.compile("[\u2018\u2019\u201c\u201d]"),
        "there are curly quotes here, so replace them with plain ones",
    ),
    (re.compile(r"=\s*-?[0-9]+,[0-9]"), "write a decimal point instead of the comma"),
    (
        re.compile(r'"[A-Za-z]:\\'),
        "a backslash starts an escape in double quotes, so put the path in single ones",
    ),
)


def likely_typo(text: str, line: int) -> str | None:
    """For a syntax error at that line, counted from 1."""
    lines = text.split("\n", line)[:line]
    for near in reversed(lines[-1 - _LINES_ABOVE :]):
        if advice := next((advice for typo, advice in _TYPOS if typo.search(near)), None):
            return advice
    written = [each for each in lines if each.strip() and not each.startswith(("#", "---"))]
    if 0 < len(written) <= 1 + _LINES_ABOVE and _TITLE.fullmatch(written[0]):
        return f"if {written[0][:40]!r} is a title, put # before it"
    return None
