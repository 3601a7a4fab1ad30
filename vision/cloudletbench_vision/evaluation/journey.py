"""A learner's way from one domain to the next."""

from cloudletbench.results.device import Adaptation
from cloudletbench.seeds import derive_seed
from cloudletbench_vision.evaluation.learner import Learner
from cloudletbench_vision.evaluation.protocols import OnLosses, Visit
from cloudletbench_vision.evaluation.rehearsal import Rehearsal
from cloudletbench_vision.evaluation.scoring import Tally
from cloudletbench_vision.scenario import Domain, LabelledImages


class Journey:
    def __init__(
        self, learner: Learner, *, online: bool, reset: bool, period: float | None, seed: int
    ) -> None:
        self.learner, self.online, self._period, self._seed = learner, online, period, seed
        self._fresh = learner.saved() if reset else None

    def arrive(self) -> None:
        if self._fresh is not None:
            self.learner.method = self._fresh
            self._fresh = self.learner.saved()

    def scored(self, domain: Domain | Rehearsal) -> LabelledImages:
        return domain.stream if self.online else domain.test

    def adapt(
        self, index: int, domain: Domain | Rehearsal, on_losses: OnLosses | None = None
    ) -> tuple[Adaptation, Tally | None]:
        """Online, the predictions come back too."""
        visit = Visit(self.learner, self._period, derive_seed(self._seed, "domain", index), on_losses)
        if not self.online:
            visit.held_out(domain.adapt)
            return visit.record(), None
        tally = Tally(self.learner, domain.stream)
        visit.online(domain.stream, tally.add)
        return visit.record(), tally
