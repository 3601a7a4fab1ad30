"""The criteria of an objective. Each is declared once: counting, verdicts, evidence and messages follow."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from cloudletbench.resources.objective import Objective

Rows = Literal["frames", "steps", "visits", "users"]
"""The tables that `analysis.rows` prepares."""
Column = Callable[[Mapping[str, Any]], Any]
"""Makes one array from a table's."""

FALSE_ALARM = 0.001
"""The chance, for each criterion, that a run of a site at that criterion's very limit singles anyone out."""
KEY_FRAME_TOLERANCE = 0.5
"""Seconds. Key frames are marked by eye, or by another backend."""
LONGEST_STUCK = 5.0
"""Seconds. One unlucky frame may take half of a short window."""
SHORTEST_SILENCE = 2.0
"""Seconds. A lossy link alone can be silent for less."""

_STALLED_ALLOWANCE = 3


@dataclass(frozen=True)
class Criterion:
    """At most a share `limit` of some events may be bad. Each user's events weigh the same."""

    name: str
    title: str
    events: str
    fault: str
    """With `events` it makes a sentence: 3 of 100 frames were lost."""
    limit: Callable[[Objective], float]
    rows: Rows
    among: Column
    """Which rows are its events."""
    bad: Column | None = None
    time: Column | None = None
    """In place of `bad`: milliseconds that must keep the user's bound. NaN never does."""
    share: tuple[Column, Column] | None = None
    """Where a user's share is not one of events: what to add up above and below the line."""
    users: Literal["task", "stream", "all"] = "all"
    """Who has such events."""
    required: bool = True
    """Whether the objective is undecided without enough events. Some traces cannot give them."""
    is_percentile: bool = False

    def samples_needed(self, objective: Objective) -> int:
        return samples_needed(objective.percentile) if self.is_percentile else 1


def beyond_percentile(objective: Objective) -> float:
    return round(1 - objective.percentile / 100, 12)


_DECLARED = (
    Criterion(
        "slow", "slow feedback", "feedback-rich frames", "were slow",
        limit=beyond_percentile, is_percentile=True, users="task",
        rows="frames", among=lambda f: f["rich"] & ~f["streams"], time=lambda f: f["rttMs"],
    ),
    Criterion(
        "lost", "lost frames", "frames", "were lost",
        limit=lambda objective: objective.max_lost,
        rows="frames", among=lambda f: ~f["skipped"], bad=lambda f: f["lost"],
    ),
    Criterion(
        "rewound", "rewound steps", "steps", "were rewound",
        limit=lambda objective: objective.max_rewound, users="task",
        rows="visits", among=lambda v: v["tried"], bad=lambda v: v["rewound"],
    ),
    Criterion(
        "gaveUp", "users giving up", "users", "gave up",
        limit=lambda objective: objective.max_gave_up,
        rows="users", among=lambda u: u["started"], bad=lambda u: u["gaveUp"],
    ),
    # Counted apart from `slow`, or a stream's many frames would drown the few that end a step.
    Criterion(
        "missed", "missed deadlines", "planned frames", "missed their deadline",
        limit=beyond_percentile, is_percentile=True, users="stream",
        rows="frames", among=lambda f: f["streams"], time=lambda f: f["latencyMs"],
    ),
    Criterion(
        "waited", "long waits", "steps", "waited too long for feedback",
        limit=beyond_percentile, is_percentile=True, users="task", required=False,
        rows="steps", among=lambda s: s["hasWait"], time=lambda s: s["waitMs"],
    ),
    # A step is one event however long it waits, so one long stall would beat many short ones.
    Criterion(
        "stalled", "time stalled", "users' time", "went on waits beyond the unusable bound",
        limit=lambda objective: min(1.0, round(_STALLED_ALLOWANCE * beyond_percentile(objective), 12)),
        is_percentile=True, users="task", required=False,
        rows="steps", among=lambda s: s["hasWait"], bad=lambda s: s["stalledMs"] > 0,
        share=(lambda s: s["stalledMs"], lambda s: s["stepMs"]),
    ),
    Criterion(
        "wrong", "wrong steps", "steps", "got positive feedback before they were finished",
        limit=lambda objective: objective.max_wrong, users="task", required=False,
        rows="steps", among=lambda s: s["isChecked"], bad=lambda s: s["isWrong"],
    ),
    Criterion(
        "unserved", "unserved users", "users", "were unserved",
        limit=lambda objective: objective.max_unserved, required=False,
        rows="users", among=lambda u: u["started"], bad=lambda u: u["unserved"],
    ),
)  # fmt: skip
CRITERIA = {criterion.name: criterion for criterion in _DECLARED}


def limits(objective: Objective) -> dict[str, float]:
    """The share of bad events that each criterion allows."""
    return {name: criterion.limit(objective) for name, criterion in CRITERIA.items()}


def samples_needed(percentile: float) -> int:
    """With fewer, the percentile is simply the largest sample."""
    return math.ceil(round(100 / (100 - percentile), 6))


def exceeds(share: float | None, limit: float) -> bool:
    return share is not None and round(share - limit, 9) > 0
