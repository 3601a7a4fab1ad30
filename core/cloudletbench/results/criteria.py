"""The criteria of an objective. Each is declared once: counting, verdicts, evidence and messages follow."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cloudletbench.resources.objective import Objective
from cloudletbench.results.metric_kinds import Expression, Metric

FALSE_ALARM = 0.001
"""The chance, for each criterion, that a run of a site at that criterion's very limit singles anyone out."""
LONGEST_STUCK = 5.0
"""Seconds. One unlucky frame may take half of a short window."""
SHORTEST_SILENCE = 2.0
"""Seconds. A lossy link alone can be silent for less."""

_STALLED_ALLOWANCE = 3


@dataclass(frozen=True, kw_only=True)
class Criterion(Metric):
    """A metric and a bound: the share of some events that are bad, which may be at most `limit`.

    The events are the rows that are `among` its rows. They are pooled so that each user weighs the same.
    """

    limit: Callable[[Objective], float]
    events: str
    fault: str
    """With `events` it makes a sentence: 3 of 100 frames were lost."""
    bad: Expression | None = None
    time: Expression | None = None
    """In place of `bad`: milliseconds that must keep the user's bound. NaN never does."""
    bound: str = "boundMs"
    """The column that has that bound."""
    is_response: bool = True
    """Whether `time` is how long the user waited for a response, which headline figures are about."""
    score: Expression | None = None
    """In place of `bad`: from 0 to 1. An event is bad by as much as it lacks."""
    share: tuple[Expression, Expression] | None = None
    """Where a user's share is not one of events: what to add up above and below the line."""
    required: bool = True
    """Whether the objective is undecided without enough events. Some traces cannot give them."""
    applies: Callable[[Objective], bool] | None = None
    """For one that an objective may leave out. It is then not counted at all."""
    variation: Callable[[Objective], float] | None = None
    """Where most of the share is the same in every run: the most that may come of chance."""
    is_percentile: bool = False
    is_outage: bool = False
    """A sound system does not have such bad events now and then."""

    @property
    def name(self) -> str:
        return self.path

    def samples_needed(self, objective: Objective) -> int:
        return samples_needed(objective.percentile) if self.is_percentile else 1

    def judge(self, rows: Mapping[str, Any], chosen: Any) -> Any:
        """Whether each of the `chosen` rows is a bad event."""
        if self.time:
            # To the nanosecond, so that a subtraction's float error cannot break a bound that is just kept.
            return ~(self.time(rows)[chosen].round(6) <= rows[self.bound][chosen])
        if self.score:
            return self.score(rows)[chosen] < 1
        assert self.bad is not None
        return self.bad(rows)[chosen]

    def parts(self, rows: Mapping[str, Any], chosen: Any, bad: Any) -> tuple[Any, Any]:
        """What each of those rows adds above and below the line of its user's share. None is 1."""
        if self.share:
            return self.share[0](rows)[chosen], self.share[1](rows)[chosen]
        return (1 - self.score(rows)[chosen].clip(0, 1) if self.score else bad), None


def beyond_percentile(objective: Objective) -> float:
    return round(1 - objective.percentile / 100, 12)


def is_whole_reply(frames: Mapping[str, Any]) -> Any:
    return frames["isAnswered"] & (frames["interrupted"] == 0)


_DECLARED = (
    Criterion(
        "slow", "slow feedback", events="feedback-rich frames", fault="were slow",
        limit=beyond_percentile, is_percentile=True, users="task",
        rows="frames", among=lambda f: f["rich"] & f["hasTask"], time=lambda f: f["rttMs"],
    ),
    Criterion(
        "lost", "lost frames", events="frames", fault="were lost",
        limit=lambda objective: objective.max_lost, is_outage=True,
        rows="frames", among=lambda f: ~f["skipped"], bad=lambda f: f["lost"],
    ),
    Criterion(
        "rewound", "rewound steps", events="steps", fault="were rewound",
        limit=lambda objective: objective.max_rewound, users="task",
        rows="tries", among=lambda v: v["tried"], bad=lambda v: v["rewound"],
    ),
    Criterion(
        "gaveUp", "users giving up", events="users", fault="gave up",
        limit=lambda objective: objective.max_gave_up, is_outage=True,
        rows="users", among=lambda u: u["started"], bad=lambda u: u["gaveUp"],
    ),
    # Counted apart from `slow`, or a stream's many frames would drown the few that end a step.
    Criterion(
        "missed", "missed deadlines", events="planned frames", fault="missed their deadline",
        limit=beyond_percentile, is_percentile=True, users="stream", is_outage=True,
        rows="frames", among=lambda f: f["streams"], time=lambda f: f["latencyMs"],
    ),
    Criterion(
        "waited", "long waits", events="steps", fault="waited too long for feedback",
        limit=beyond_percentile, is_percentile=True, users="task", required=False,
        rows="steps", among=lambda s: s["hasWait"], time=lambda s: s["waitMs"],
    ),
    # A step is one event however long it waits, so one long stall would beat many short ones.
    Criterion(
        "stalled", "time stalled", events="users' time", fault="went on waits beyond the unusable bound",
        limit=lambda objective: min(1.0, round(_STALLED_ALLOWANCE * beyond_percentile(objective), 12)),
        is_percentile=True, users="task", required=False,
        rows="steps", among=lambda s: s["hasWait"], bad=lambda s: s["stalledMs"] > 0,
        share=(lambda s: s["stalledMs"], lambda s: s["stepMs"]),
    ),
    Criterion(
        "wrong", "wrong steps", events="steps", fault="got positive feedback before they were finished",
        limit=lambda objective: objective.max_wrong, users="task", required=False,
        rows="steps", among=lambda s: s["isChecked"], bad=lambda s: s["isWrong"],
    ),
    Criterion(
        "firstToken", "late first tokens", events="replies", fault="began late or were lost",
        limit=beyond_percentile, is_percentile=True, users="generation", bound="firstTokenBoundMs",
        rows="frames", among=lambda f: f["generates"] & ~f["skipped"], time=lambda f: f["firstTokenMs"],
    ),
    # A reply that came all at once kept nobody waiting between its tokens.
    Criterion(
        "betweenTokens", "slow tokens", events="replies", fault="had too long between their tokens",
        limit=beyond_percentile, is_percentile=True, users="generation", bound="betweenTokensBoundMs",
        applies=lambda objective: objective.between_tokens is not None, is_response=False,
        rows="frames", among=lambda f: f["generates"] & f["isAnswered"],
        time=lambda f: np.nan_to_num(f["betweenTokensMs"]).round(3),
    ),
    # Or a server could send one token at once, and hide its queue in the mean of a long reply.
    Criterion(
        "listenerStall", "stalled replies", events="replies", fault="left their reader waiting too long",
        limit=beyond_percentile, is_percentile=True, users="generation", bound="firstTokenBoundMs",
        required=False, is_response=False,
        rows="frames", among=lambda f: f["generates"] & f["isAnswered"], time=lambda f: f["longestStallMs"],
    ),
    # One that was interrupted tells only if it is too long already.
    Criterion(
        "wholeReply", "slow replies", events="replies", fault="took too long as a whole",
        limit=beyond_percentile, is_percentile=True, users="generation", bound="replyBoundMs",
        applies=lambda objective: objective.stated_flawless is not None, required=False, is_response=False,
        rows="frames", time=lambda f: f["replyMs"],
        among=lambda f: (f["replyMs"] > f["replyBoundMs"]) | (f["converses"] & is_whole_reply(f)),
    ),
    # A model is wrong about the same frames in every run. Only those that come late or never differ.
    Criterion(
        "accuracy", "shortfall in accuracy", events="frames", fault="did not score in time",
        limit=lambda objective: round(1 - (objective.min_accuracy or 0), 12),
        applies=lambda objective: objective.min_accuracy is not None, variation=beyond_percentile,
        rows="frames", among=lambda f: ~np.isnan(f["timelyScore"]), score=lambda f: f["timelyScore"],
    ),
    Criterion(
        "unserved", "unserved users", events="users", fault="were unserved",
        limit=lambda objective: objective.max_unserved, required=False, is_outage=True,
        rows="users", among=lambda u: u["started"], bad=lambda u: u["unserved"],
    ),
)  # fmt: skip
CRITERIA = {criterion.name: criterion for criterion in _DECLARED}


def generation_excess_ms(frames: Mapping[str, Any]) -> Any:
    """By how much each answered reply in parts broke the bound that it broke most. It is 0 for a good one."""
    timed = [(c.time, c.bound) for c in _DECLARED if c.users == "generation" and c.time]
    excesses = [time(frames).round(6) - frames[bound] for time, bound in timed]
    return np.fmax.reduce(excesses, initial=0.0)


def criteria_of(objective: Objective) -> dict[str, Criterion]:
    return {name: c for name, c in CRITERIA.items() if c.applies is None or c.applies(objective)}


def limits(objective: Objective) -> dict[str, float]:
    """The share of bad events that each criterion allows."""
    return {name: criterion.limit(objective) for name, criterion in CRITERIA.items()}


def samples_needed(percentile: float) -> int:
    """With fewer, the percentile is simply the largest sample."""
    return math.ceil(round(100 / (100 - percentile), 6))


def exceeds(share: float | None, limit: float) -> bool:
    return share is not None and round(share - limit, 9) > 0
