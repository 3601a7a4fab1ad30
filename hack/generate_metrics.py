"""Writes the table of metrics in docs/reference/results.md from their declarations."""

import re
from pathlib import Path

from cloudletbench.results.metric_kinds import Counter, Maximum, Metric, Rate, Ratio, Statistic, Trend
from cloudletbench.results.metrics import published

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/results.md"

_TABLE = re.compile(r"(?<=by hack/generate_metrics\.py\. Do not edit\. -->\n\n)(\|.*\n)*")
_POOLING = {Counter: "sum", Rate: "sum a second", Maximum: "largest", Ratio: "ratio of sums", Trend: "spread"}


def _row(metric: Metric) -> str:
    interval, gated = "", ""
    if isinstance(metric, Statistic):
        interval = "yes" if metric.has_interval else ""
        paths = metric.gated_paths("tail")
        figures = (path.removeprefix(metric.path).lstrip(".") or "value" for path in paths)
        gated = f"{metric.worse} {' or '.join(figures)}" if paths else ""
    cells = (f"`{metric.path}`", metric.title, metric.unit, _POOLING[type(metric)], interval, gated)
    return f"| {' | '.join(cells)} |\n"


def with_current_table(page: str) -> str:
    head = "| Path | Metric | Unit | Pooled as | Interval | `compare` fails on |\n" + "|---" * 6 + "|\n"
    page, tables = _TABLE.subn(lambda _: head + "".join(map(_row, published())), page)
    if tables != 1:
        raise SystemExit(f"{PAGE} needs one comment that marks the place of the table")
    return page


if __name__ == "__main__":
    PAGE.write_text(with_current_table(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
