"""Which domain served users are in. It goes by the run's clock, so the world changes for all at once."""

import math
from dataclasses import dataclass
from typing import Self

from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.runs import Run


@dataclass(frozen=True)
class DomainClock:
    domains: int
    period: float
    lead: float
    """The first domain lasts this much longer, so that all users see a whole period of it."""

    @classmethod
    def of(cls, run: Run, trace: TraceInfo) -> Self:
        population = run.point.require_population()
        all_come_first = not (run.steady or population.arrival.poisson)
        return cls(trace.steps, trace.seconds / trace.steps, population.arrival_window * all_come_first)

    def periods_before(self, seconds: float) -> int:
        """How many have ended by then. After the last domain, the first comes again."""
        return max(0, math.floor((seconds - self.lead) / self.period))
