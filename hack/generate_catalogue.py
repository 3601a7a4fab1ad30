"""Writes the counts and the table of entries in docs/reference/catalogue.md."""

import re
from pathlib import Path

from cloudletbench import catalogue
from cloudletbench.catalogue import Entry

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/catalogue.md"

_PART = re.compile(r"(?<=by hack/generate_catalogue\.py\. Do not edit\. -->\n\n).+?(?=\n## )", re.DOTALL)


def _row(entry: Entry) -> str:
    domains = f"{entry.domain_count}" + (f", at {entry.severities} severities" if entry.severities else "")
    cells = (f"`{entry.name}`", f"[{entry.title}]({entry.url})", ", ".join(entry.tasks), len(entry.classes))
    return f"| {' | '.join(map(str, (*cells, domains, entry.licence, entry.read)))} |\n"


def with_current_table(page: str) -> str:
    entries = list(map(catalogue.entry, catalogue.names()))
    own = {entry.name: entry.domain_count - len(entry.repeats) for entry in entries}
    corrupted = sum(own[entry.name] for entry in entries if entry.corrupted)
    text = (
        f"The {len(entries)} entries have {sum(own.values())} domains, of which {corrupted} are "
        "corruptions. A severity does not count as a domain, and nor\ndoes one that repeats the images of "
        "another entry.\n\n| Name | Data set | Tasks | Classes | Domains | Licence | Real files read |\n"
        f"{'|---' * 7}|\n{''.join(map(_row, entries))}"
    )
    page, parts = _PART.subn(lambda _: text, page)
    if parts != 1:
        raise SystemExit(f"{PAGE} needs one comment that marks the place of the table")
    return page


if __name__ == "__main__":
    PAGE.write_text(with_current_table(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
