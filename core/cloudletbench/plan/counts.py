"""Whether counts of bad events keep an objective."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from cloudletbench.resources.objective import Objective
from cloudletbench.results.criteria import CRITERIA, exceeds
from cloudletbench.results.metric_kinds import UserKind
from cloudletbench.results.runs import Tally, Verdict

Tallies = dict[str, Tally]
"""By criterion."""

END = "end"
"""The part of `Counts` that is the end of a drifting window. The others are named like group/wifi."""

_SUSPECT = 0.5
"""Where this share is bad, samples that are too few to miss the objective still keep it from being met."""


def applicable(tallies: Tallies, users: Collection[UserKind]) -> Tallies:
    """Without those of users who are not there or that the objective leaves out, in the declared order."""
    return {
        name: tallies.get(name) or Tally()
        for name, criterion in CRITERIA.items()
        if criterion.users in ("all", *users) and (name in tallies or criterion.applies is None)
    }


@dataclass(frozen=True)
class Counts:
    """All that the objective asks about, for one run or several."""

    tallies: Tallies = field(default_factory=dict)
    backend_failed: bool = False
    groups: dict[str, Tallies] = field(default_factory=dict)
    """Where there are several."""
    end: Tallies = field(default_factory=dict)
    """Of the window's last block."""
    drifted: bool = False
    is_part: bool = False
    """Of only some of the users or of the time, where one bad event among few must not decide."""
    applications: dict[str, "Counts"] = field(default_factory=dict)
    """Of a mixed point, which has no tallies of its own."""
    objective: Objective | None = None
    """That of such an application."""

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        if verdict.applications:
            own: dict[str, Counts] = {name: cls.of(each) for name, each in verdict.applications.items()}
            return cls._of_applications(own)
        users: list[UserKind] = ["task"] if verdict.has_tasks else []
        users += (CRITERIA[name].users for name in verdict.tallies if CRITERIA[name].users != "task")
        tallies = applicable(verdict.tallies, users)
        drifted = verdict.drift is not None and verdict.drift.kind == "rising"
        return cls(
            tallies, verdict.backend_failed, verdict.groups, verdict.end, drifted, objective=verdict.objective
        )

    @classmethod
    def _of_applications(cls, own: dict[str, "Counts"]) -> Self:
        failed, drifted = any(c.backend_failed for c in own.values()), any(c.drifted for c in own.values())
        return cls(backend_failed=failed, drifted=drifted, applications=own)

    def by_application(self, objective: Objective) -> dict[str, tuple["Counts", Objective]]:
        """As a verdict's."""
        own = {name: (each, each.objective or objective) for name, each in self.applications.items()}
        return own or {"": (self, objective)}

    @classmethod
    def pooled(cls, runs: Iterable["Counts"]) -> Self:
        """Of one point."""
        runs = list(runs)
        if runs and (mixed := runs[0].applications):
            return cls._of_applications({n: cls.pooled(run.applications[n] for run in runs) for n in mixed})
        names = dict.fromkeys(name for run in runs for name in run.groups)
        return cls(
            _added(run.tallies for run in runs),
            any(run.backend_failed for run in runs),
            {name: _added(run.groups.get(name, {}) for run in runs) for name in names},
            _added(run.end for run in runs),
            any(run.drifted for run in runs),
            objective=runs[0].objective if runs else None,
        )

    def diluted(self, coverage: float) -> Self:
        """The least that a whole window would have had, of which these saw only that share."""

        def least(tallies: Tallies) -> Tallies:
            return {
                name: tally.model_copy(update={"bad_weight": tally.bad_weight * coverage})
                if CRITERIA[name].rows != "users"
                else tally
                for name, tally in tallies.items()
            }

        groups = {name: least(tallies) for name, tallies in self.groups.items()}
        own = {name: each.diluted(coverage) for name, each in self.applications.items()}
        return replace(
            self, tallies=least(self.tallies), groups=groups, end={}, drifted=False, applications=own
        )

    def times_limit(self, objective: Objective) -> float:
        """Of the worst criterion and group. Unserved users add nothing to the events that made them so."""
        if self.applications:
            return max(each.times_limit(own) for each, own in self.by_application(objective).values())
        worst = math.inf if self.backend_failed else 0.0
        for tallies in (self.tallies, *self.groups.values()):
            for name, tally in tallies.items():
                limit = CRITERIA[name].limit(objective)
                if tally.share and name != "unserved":
                    worst = max(worst, tally.share / limit if limit else math.inf)
        return worst

    def parts(self) -> dict[str, "Counts"]:
        """What must meet the objective too."""
        parts = {f"group/{name}": tallies for name, tallies in self.groups.items()}
        parts |= {END: self.end} if self.drifted else {}
        return {name: Counts(tallies, is_part=True) for name, tallies in parts.items()}

    def keeps(self, name: str, objective: Objective) -> bool | None:
        criterion, tally = CRITERIA[name], self.tallies[name]
        limit, needed = criterion.limit(objective), criterion.samples_needed(objective)
        decisive = needed
        if self.is_part and limit and criterion.rows != "users":
            decisive = max(needed, math.ceil(round(1 / limit, 6)))
        # Too few samples still miss if the missing ones could not save them.
        if exceeds((tally.share or 0) * min(1, tally.total / decisive), limit):
            return False
        if not criterion.required:
            return None if self._is_suspect(name, objective) else True
        return True if tally.total >= needed and not exceeds(tally.share, limit) else None

    def meets(self, objective: Objective) -> bool | None:
        if self.applications:
            # As with a group, one that has too few samples and nothing against it does not stand in the way.
            # But no other speaks for its objective, so it must have some.
            met = {each.meets(own) for each, own in self.by_application(objective).values()}
            if False in met:
                return False
            tallies = (tally for each in self.applications.values() for tally in each.tallies.items())
            were_seen = all(tally.total for name, tally in tallies if CRITERIA[name].required)
            return True if True in met and were_seen and self.looks_met(objective) else None
        kept = {self.keeps(name, objective) for name in self.tallies} or {None}
        kept |= {part.as_part(objective) for part in self.parts().values()}
        if self.backend_failed or False in kept:
            return False
        return None if None in kept else True

    def as_part(self, objective: Objective) -> bool | None:
        """A part with too few samples to tell, and nothing against it, does not stand in the way."""
        if any(self.keeps(name, objective) is False for name in self.tallies):
            return False
        return None if any(self._is_suspect(name, objective) for name in self.tallies) else True

    def end_misses(self, objective: Objective) -> bool:
        ends = (
            (Counts(each.end, is_part=True), own) for each, own in self.by_application(objective).values()
        )
        return any(end.as_part(own) is not True for end, own in ends)

    def looks_met(self, objective: Objective) -> bool:
        """The best guess, however few the samples."""
        if self.applications:
            return all(each.looks_met(own) for each, own in self.by_application(objective).values())
        return (
            not self.backend_failed
            and not any(exceeds(t.share, CRITERIA[n].limit(objective)) for n, t in self.tallies.items())
            and all(part.as_part(objective) for part in self.parts().values())
        )

    def _is_suspect(self, name: str, objective: Objective) -> bool:
        share = self.tallies[name].share or 0
        return share >= _SUSPECT and exceeds(share, CRITERIA[name].limit(objective))


def _added(several: Iterable[Tallies]) -> Tallies:
    by_name = defaultdict(list)
    for tallies in several:
        for name, tally in tallies.items():
            by_name[name].append(tally)
    return {name: Tally.sum(each) for name, each in by_name.items()}
