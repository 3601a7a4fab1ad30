"""What a check found, and how it is shown."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rich.table import Table
from rich.text import Text

from cloudletbench.errors import CloudletbenchError


@dataclass(frozen=True)
class Answer:
    ok: bool | None
    """None where the check could not tell."""
    detail: str
    remedy: str | None = None


@dataclass(frozen=True)
class Finding:
    name: str
    answer: Answer
    required: bool
    """No Experiment runs without it."""

    @property
    def blocks(self) -> bool:
        return self.required and self.answer.ok is False

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "required": self.required, **asdict(self.answer)}


def examine(name: str, check: Callable[[], Answer], *, required: bool = False) -> Finding:
    """A check that breaks off has found nothing out."""
    try:
        answer = check()
    except (CloudletbenchError, OSError) as error:
        answer = Answer(None, str(error), "Mend that, and ask again.")
        if denied := re.search(r'cannot (\w+) resource "([^"]+)"', str(error)):
            answer = Answer(None, f"you may not {denied[1]} {denied[2]}", "An administrator's run can tell.")
    return Finding(name, answer, required)


def findings_table(findings: Sequence[Finding]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for finding in findings:
        answer = finding.answer
        word, style = {
            True: ("yes", "green"),
            False: ("no", "red" if finding.required else "yellow"),
            None: ("could not tell", "yellow"),
        }[answer.ok]
        table.add_row(finding.name, Text(word, style=style), Text(answer.detail))
        if answer.remedy:
            table.add_row("", "", Text(answer.remedy, style="dim"))
    return table


def conclusion(findings: Sequence[Finding]) -> str:
    if lacking := [finding.name for finding in findings if finding.blocks]:
        return f"Experiments cannot run yet: see {', '.join(lacking)}."
    if doubtful := [finding.name for finding in findings if finding.required and finding.answer.ok is None]:
        return f"Could not tell whether Experiments can run: see {', '.join(doubtful)}."
    return "Experiments can run."
