"""The kinds of metric, which differ in how samples are pooled. `metrics` has the declarations."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

Rows = Literal["frames", "captures", "steps", "tries", "work", "tasks", "users"]
"""The tables that `cloudletbench_analysis.metrics.rows` prepares. Tasks and users are of whole runs."""
PERCENT_UNITS = ("share", "rate")
Expression = Callable[[Mapping[str, Any]], Any]
"""Makes one array from a table's columns."""
UserKind = Literal["task", "stream", "generation", "scored", "all"]
"""Users with `generation` get replies in parts, or hold conversations."""
SampleCounts = Callable[[str], int]
"""How many samples the metric at a path has, in the point or the part in question."""


@dataclass(frozen=True)
class Metric:
    """Each row that is `among` its rows, and whose `value` is not null, is a sample. Subclasses pool them."""

    path: str
    """In each point of summary.json, and in its steps, groups, pools, instances and nodes."""
    title: str
    unit: str = ""
    """Such as ms. A `share` runs from 0 to 1. A `rate` is shown as one, and may exceed 1."""
    _: KW_ONLY
    rows: Rows
    among: Expression = lambda rows: True
    value: Expression | None = None
    """Without it, each sample is 1."""
    users: UserKind = "all"
    """Who has it. Without such users it is null."""
    missing: str = "it has no samples from the time when all users ran"
    """Why it is null without samples."""
    unless: Callable[[SampleCounts], str | None] | None = None
    """Gives a reason why it is null, whatever its samples."""
    scopes: Literal["all", "steps", "notSteps", "none"] = "all"
    """Where summary.json has it: in the point and all its parts, only in its steps, elsewhere, or nowhere."""
    decimals: int = 3
    """Of a Maximum or a Ratio. A share or a rate keeps nine significant digits."""
    cluster_key: str = ""
    """Its key in `clusters`, where that is not its path."""


@dataclass(frozen=True, kw_only=True)
class Counter(Metric):
    """The sum of the samples."""

    empty: Literal["zero", "null", "absent"] = "zero"
    """What it is without samples."""


@dataclass(frozen=True)
class Rate(Metric):
    """The sum of the samples over the window's seconds."""


@dataclass(frozen=True)
class Maximum(Metric):
    """The largest sample."""


@dataclass(frozen=True, kw_only=True)
class Statistic(Metric):
    """A metric that does not grow with the number of runs, so that points can be compared by it."""

    worse: Literal["higher", "lower"] | None = None
    """With it, the metric gets an interval, and `compare` gates it."""
    interval: bool = True
    short_title: str = ""

    @property
    def has_interval(self) -> bool:
        return self.worse is not None and self.interval

    def gated_paths(self, tail: str) -> list[str]:
        """What `compare` looks at. `tail` is the percentile that is nearest to the objective's."""
        return [self.path] if self.worse else []


@dataclass(frozen=True, kw_only=True)
class Ratio(Statistic):
    """The sum of the samples over the sum of their `per`, which without that is their mean."""

    per: Expression | None = None


@dataclass(frozen=True, kw_only=True)
class Trend(Statistic):
    """The samples' count, mean, percentiles and extremes."""

    gated: tuple[Literal["median", "tail"], ...] = ("median", "tail")

    def gated_paths(self, tail: str) -> list[str]:
        # A spread has only the high tail.
        figures = {"median": "p50"} | ({"tail": tail} if self.worse == "higher" else {})
        return [f"{self.path}.{figures[name]}" for name in self.gated if self.worse and name in figures]
