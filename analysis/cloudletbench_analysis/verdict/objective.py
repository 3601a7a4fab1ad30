"""A scope's sums against the objective: its criteria, the time that decides, and the class of experience."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

from cloudletbench.plan.counts import Counts, applicable
from cloudletbench.resources.objective import Objective
from cloudletbench.results.criteria import CRITERIA, beyond_percentile, exceeds, samples_needed
from cloudletbench.results.figures import CriterionFigures, Experience
from cloudletbench_analysis.metrics.aggregates import ScopeSum, TimedSum


@dataclass(frozen=True)
class Evaluation:
    scope: ScopeSum
    objective: Objective
    groups: Mapping[str, ScopeSum] = field(default_factory=dict)
    """Those that must meet the objective too."""
    backend_failed: bool = False
    drifted: bool = False
    is_part: bool = False

    @cached_property
    def counts(self) -> Counts:
        scope = self.scope
        return Counts(
            applicable(scope.tallies, scope.user_kinds),
            self.backend_failed,
            {name: group.counts.tallies for name, group in self.of_groups.items()},
            scope.tallies_at_end,
            self.drifted,
            self.is_part,
        )

    @cached_property
    def of_groups(self) -> dict[str, "Evaluation"]:
        groups = self.groups if len(self.groups) > 1 else {}
        return {name: Evaluation(group, self.objective, is_part=True) for name, group in groups.items()}

    @property
    def met(self) -> bool | None:
        return self.counts.meets(self.objective)

    def criteria(self, *, valid: bool) -> list[CriterionFigures]:
        """One that can only stand in the objective's way is listed once it has a bad event."""
        return [
            CriterionFigures(
                name=name,
                bad=tally.bad,
                total=tally.total,
                share=None if tally.share is None else round(tally.share, 9),
                limit=CRITERIA[name].limit(self.objective),
                met=self.counts.keeps(name, self.objective) if valid else None,
            )
            for name, tally in self.counts.tallies.items()
            if tally.bad or CRITERIA[name].required
        ]

    def time_ms(self, percentile: float | None = None) -> float | None:
        """Of whoever fared worst. Of streams, or first tokens, only where nobody has a task.

        None if they got no answer.
        """
        users = "task" if self.scope.has_tasks else "stream" if self.scope.has_streams else "generation"
        times = [
            timed.percentile(percentile or self.objective.percentile)
            for name, timed in self._deciding
            if CRITERIA[name].users == users and CRITERIA[name].is_response
        ]
        known = [time for time in times if time is not None]
        return max(known) if times and len(known) == len(times) else None

    @cached_property
    def worst(self) -> TimedSum | None:
        """The events that decide the class of experience."""
        ranks = get_args(Experience)
        return max(
            (timed for _, timed in self._deciding),
            key=lambda timed: (ranks.index(self._class_of(timed)), timed.bad_weight / timed.weight),
            default=None,
        )

    @property
    def experience(self) -> Experience | None:
        return self._class_of(self.worst) if self.worst else None

    def experience_shares(self) -> dict[Experience, float] | None:
        """Of all the scope's users, also where only some of them decide the class."""
        timed = max(self._own(), key=lambda pair: pair[1].bad_weight / pair[1].weight, default=None)
        if timed is None:
            return None
        slow, unusable = (part / timed[1].weight for part in (timed[1].bad_weight, timed[1].unusable_weight))
        shares = (1 - slow, slow - unusable, unusable)
        return {name: round(share, 9) + 0.0 for name, share in zip(get_args(Experience), shares, strict=True)}

    @cached_property
    def _deciding(self) -> list[tuple[str, TimedSum]]:
        deciding = self._own()
        for group in self.of_groups.values():
            deciding += [(name, timed) for name, timed in group._own() if group._tells(name, timed)]
        for evaluation in (self, *self.of_groups.values()):
            if evaluation.counts.keeps("unserved", self.objective) is False:
                deciding += evaluation.scope.timed_of_unserved.items()
        return deciding

    def _own(self) -> list[tuple[str, TimedSum]]:
        timed = self.scope.timed.items()
        return [(name, times) for name, times in timed if CRITERIA[name].required or self._tells(name, times)]

    def _tells(self, name: str, timed: TimedSum) -> bool:
        """With too few samples a percentile is just the largest, which may be one unlucky frame."""
        is_enough = timed.count >= samples_needed(self.objective.percentile)
        # A step has no users of its own, and so no tally of what applies to only some kinds of user.
        return is_enough or (name in self.counts.tallies and self.counts.keeps(name, self.objective) is False)

    def _class_of(self, timed: TimedSum) -> Experience:
        limit = beyond_percentile(self.objective)
        if exceeds(timed.unusable_weight / timed.weight, limit):
            return "unusable"
        return "impaired" if exceeds(timed.bad_weight / timed.weight, limit) else "flawless"
