"""What the completed runs of one number of users say, in a capacity search."""

from dataclasses import dataclass
from functools import cached_property

from cloudletbench.plan.counts import Counts
from cloudletbench.plan.evidence import (
    Evidence,
    has_room,
    nears_bound,
    only_guides,
    weigh_runs,
)
from cloudletbench.resources.objective import Objective
from cloudletbench.results.criteria import CRITERIA, exceeds
from cloudletbench.results.runs import (
    Verdict,
)

_FEWEST_TO_SHOW_DRIFT = 3
_FIRST_SECONDS = 0.25
"""Of a full window."""
_STILL_BAD, _NEARLY_ALL = 0.7, 0.8
_CLEARLY_KEPT, _CLEARLY_BROKEN = 0.05, 2.0
"""Times a criterion's limit."""


@dataclass(frozen=True)
class LoadLevel:
    verdicts: list[Verdict]
    objective: Objective

    @cached_property
    def valid(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.problems]

    @cached_property
    def confirmed(self) -> list[Verdict]:
        """Those that speak of a full window."""
        return [verdict for verdict in self.valid if not only_guides(verdict, self.objective)]

    @property
    def counted(self) -> list[Verdict]:
        return self.confirmed or self.valid

    @cached_property
    def pooled(self) -> Counts:
        return Counts.pooled(map(Counts.of, self.counted))

    @cached_property
    def evidence(self) -> Evidence:
        return weigh_runs(self.confirmed, self.objective, scouted=True)

    @property
    def unmeasurable(self) -> bool:
        return is_unmeasurable(valid=len(self.valid), runs=len(self.verdicts))

    @property
    def looks_met(self) -> bool:
        return not self.unmeasurable and self.pooled.looks_met(self.objective)

    @property
    def met(self) -> bool | None:
        return None if self.unmeasurable else self.pooled.meets(self.objective)

    @property
    def drifts(self) -> bool:
        """So regularly that more runs of this length would support nothing."""
        return len(self.confirmed) >= _FEWEST_TO_SHOW_DRIFT and nears_bound(self.confirmed)

    @property
    def was_misled(self) -> bool:
        """By its pilot."""
        has_both = 0 < len(self.confirmed) < len(self.valid)
        return has_both and Counts.of(self.valid[0]).looks_met(self.objective) != self.looks_met

    @property
    def clearly_meets(self) -> bool:
        return all(
            not run.drift
            and Counts.of(run).times_limit(self.objective) <= _CLEARLY_KEPT
            and has_room(run, self.objective)
            for run in self.valid
        )

    @property
    def clearly_misses(self) -> bool:
        """From its first seconds on."""
        from_the_start = any(run.length != "full" or run.coverage <= _FIRST_SECONDS for run in self.valid)
        return from_the_start and all(
            Counts.of(run).times_limit(self.objective) >= _CLEARLY_BROKEN for run in self.valid
        )

    @property
    def misses_steadily(self) -> bool:
        """No run has recovered by its end."""
        broken = {
            (application, name): min(tally.share or 0, _NEARLY_ALL)
            for application, (counts, own) in self.pooled.by_application(self.objective).items()
            for name, tally in counts.tallies.items()
            if exceeds(tally.share, CRITERIA[name].limit(own))
        }
        return all(
            end.share is None or end.share >= _STILL_BAD * broken.get((application, name), 0)
            for run in self.valid
            for application, (own, _) in run.by_application(self.objective).items()
            for name, end in own.end.items()
        )


def is_unmeasurable(*, valid: int, runs: int) -> bool:
    """One run that is not valid may be bad luck, so it takes two, and most of the runs."""
    return runs - valid > max(valid, 1)
