"""Whether a site was clearly good or clearly bad, from what each person went through.

It shares no code with the analysis, and leaves a wide margin on both sides of the default objective.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import numpy as np

from benchmarks._verdicts.site import FPS, Played, Sent

Truth = Literal["good", "bad", "unclear"]

BOUND, TIMEOUT = 0.6, 10.0


@dataclass
class Person:
    """An event is a step, or a frame of a stream."""

    group: str
    events: list[tuple[float, bool, bool]]
    """When; whether it was surely bad; whether it was surely fine."""
    sent: int
    lost: int
    waiting: float
    """The share of their time spent waiting for feedback, beyond twice the bound."""
    is_abandoned: bool
    """For the last 5 s or more, nothing was answered."""

    def share_bad(self, since: float = 0) -> float:
        return fmean([is_bad for at, is_bad, _ in self.events if at >= since] or [0])

    @property
    def doubtful(self) -> int:
        return sum(not is_fine for _, _, is_fine in self.events)


def truth_of(played: Played, duration: float, streams: set[str], sampling: float) -> tuple[Truth, str]:
    """`streams` names the groups that stream, and `sampling` is the time between two frames of the others."""
    start = max(
        float(played.rows.tasks["started"][played.rows.tasks["user"] == u].min()) for u in played.groups
    )
    people = [_person(played, user, start, duration, streams, sampling) for user in played.groups]
    groups = defaultdict(list)
    for person in people:
        groups[person.group].append(person)
    end = duration - (duration - start) / 6
    enough = [own for own in groups.values() if sum(len(person.events) for person in own) >= 20]
    ending = [person for person in people if any(at >= end for at, _, _ in person.events)]
    faults = {
        "a tenth of a group's events were bad": any(
            fmean(p.share_bad() for p in own) >= 0.1 for own in enough
        ),
        "somebody's events were mostly bad": any(
            len(p.events) >= 8 and p.share_bad() >= 0.75 for p in people
        ),
        "somebody mostly waited": any(person.waiting >= 0.6 for person in people),
        "somebody was left without answers": any(person.is_abandoned for person in people),
        "people waited for a quarter of their time": fmean(person.waiting for person in people) >= 0.25,
        "2% of people's frames were lost": fmean(p.lost / max(1, p.sent) for p in people) >= 0.02,
        "somebody lost a fifth of their frames": any(p.sent >= 50 and p.lost >= p.sent / 5 for p in people),
        "it ended mostly bad": sum(at >= end for p in people for at, _, _ in p.events) >= 20
        and fmean(person.share_bad(end) for person in ending) >= 0.75,
    }
    if reason := next((reason for reason, holds in faults.items() if holds), None):
        return "bad", reason
    is_good = (
        all(person.events and person.doubtful <= max(1, 0.05 * len(person.events)) for person in people)
        and all(person.lost <= max(1, 0.01 * person.sent) and person.waiting < 0.25 for person in people)
        and all(fmean(p.doubtful / len(p.events) for p in own) <= 0.025 for own in groups.values())
        and all(fmean(p.lost / p.sent for p in own) <= 0.005 for own in groups.values())
    )
    return "good" if is_good else "unclear", ""


def _person(
    played: Played, user: int, start: float, end: float, streams: set[str], sampling: float
) -> Person:
    frames = [frame for frame in played.frames[user] if start <= frame.at <= end]
    lost = [frame for frame in frames if not frame.is_answered or frame.back - frame.at > TIMEOUT]
    answered = [frame.at for frame in played.frames[user] if frame.is_answered]
    if played.groups[user] in streams:
        events = [(f.at, is_late := _took(f) > BOUND or not f.is_answered, not is_late) for f in frames]
        waiting = 0.0
    else:
        events, waiting = _steps(played, user, start, end, sampling)
    unanswered = [frame.at for frame in played.frames[user] if frame.at > max(answered, default=-1)]
    is_abandoned = bool(unanswered) and unanswered[0] <= end - 5
    return Person(played.groups[user], events, len(frames), len(lost), waiting, is_abandoned)


def _steps(
    played: Played, user: int, start: float, end: float, sampling: float
) -> tuple[list[tuple[float, bool, bool]], float]:
    steps = played.rows.steps[played.rows.steps["user"] == user]
    events, waiting = [], 0.0
    for step in steps[~np.isnan(steps["finished"])]:
        finished, ended = float(step["finished"]), float(step["ended"])
        # Not even the user's sampling and two round trips within the bound explain a longer wait.
        longest = sampling + 2 * BOUND
        waiting += max(0.0, min(ended, end) - max(finished + longest, start))
        during = [f for f in played.frames[user] if f.at <= ended and f.at + _took(f) > finished]
        is_over = step["feedback"] or ended - finished > longest or any(_took(f) > BOUND for f in during)
        if start <= finished <= end and is_over:
            is_wrong = any(0 <= ended - at < 2 * BOUND + sampling for at in played.undeserved[user])
            is_fine = all(_took(frame) <= BOUND for frame in during) and ended - finished <= longest
            is_bad = ended - finished > longest or any(f.back == ended and _took(f) > BOUND for f in during)
            is_bad |= is_wrong and ended - float(step["started"]) < 2 * BOUND + sampling + 1 / FPS
            events.append((finished, is_bad, is_fine and not is_wrong))
    return events, waiting / (end - start)


def _took(frame: Sent) -> float:
    return min(frame.back - frame.at, TIMEOUT) if frame.back < math.inf else TIMEOUT
