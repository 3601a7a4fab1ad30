"""What adapting has cost on the source, and on the domains before."""

import statistics

from cloudletbench_vision.evaluation.journey import Journey
from cloudletbench_vision.evaluation.learner import Learner
from cloudletbench_vision.evaluation.scoring import Subset, score
from cloudletbench_vision.scenario import Domain, Scenario
from cloudletbench_vision.scores import Scores

SOURCE_IMAGES, EARLIER_IMAGES = 2000, 500
"""Each is scored again after every domain, so a long stream would spend most of its time here."""


class Forgetting:
    """Each score is taken as the protocol predicts: online, with each batch's own statistics.

    The stored ones are then those of the latest domain, which a returning one would never meet.
    """

    def __init__(self, scenario: Scenario, journey: Journey, source: Learner, *, reset: bool) -> None:
        self._validation = Subset.of(scenario.validation, SOURCE_IMAGES)
        self._journey, self._reset, self._last = journey, reset, len(scenario.domains) - 1
        self._unadapted = journey.learner if journey.online else source
        self._at_first: Scores | None = None
        self._earlier: dict[str, tuple[Subset, Scores]] = {}

    def arrive(self) -> None:
        """Call it before each domain is adapted to."""
        self._at_first = self._at_first or self._score(self._validation, self._unadapted)

    def of_source(self, learner: Learner, metrics: list[str]) -> Scores:
        assert self._at_first is not None
        now = self._score(self._validation, learner) if learner.learns else self._at_first
        drops = _mean_drops([(self._at_first, now)], metrics, "")
        reasons = {name: f"on the source, {now.unavailable.get(name)}" for name in drops.unavailable}
        return Scores(drops.values, reasons)

    def of_earlier(self, learner: Learner, domain: Domain, metrics: list[str]) -> Scores:
        """Call it as each domain leaves. A target that came more than once counts by its last visit."""
        if self._reset:
            return _mean_drops([], metrics, "each domain starts from the source model")
        pairs = [
            (then, self._score(images, learner) if learner.learns else then)
            for name, (images, then) in self._earlier.items()
            if name != domain.name
        ]
        if domain.index < self._last:
            images = Subset.of(self._journey.scored(domain), EARLIER_IMAGES)
            self._earlier[domain.name] = images, self._score(images, learner)
        return _mean_drops(
            pairs, metrics, "no earlier domain has it" if pairs else "no other domain came before"
        )

    def _score(self, images: Subset, learner: Learner) -> Scores:
        return score(images, learner, own_statistics=float(self._journey.online))[0]


def _mean_drops(pairs: list[tuple[Scores, Scores]], metrics: list[str], otherwise: str) -> Scores:
    result = Scores()
    for name in metrics:
        if drops := [then.values[name] - now.values[name] for then, now in pairs if name in then.values]:
            result.values[name] = statistics.fmean(drops)
        else:
            result.unavailable[name] = otherwise
    return result
