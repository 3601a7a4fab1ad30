"""The look of the tables that end a run."""

from collections.abc import Sequence

from rich import box
from rich.table import Table


def figure_table(names: Sequence[str], numbers: Sequence[str], title: str | None = None) -> Table:
    """Names fold to fit the terminal, and numbers never do."""
    table = Table(
        title=title,
        title_justify="left",
        title_style="dim",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
        header_style="dim",
        min_width=len(title or "") + 2,
    )
    for heading in names:
        table.add_column(heading, overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", no_wrap=True)
    return table
