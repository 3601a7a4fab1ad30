"""A model that adapts while it serves: it predicts what users send, and then learns from it."""

from collections.abc import Sequence
from pathlib import Path

from cloudletbench.resources.vision import Vision
from cloudletbench.results.device import MethodInfo
from cloudletbench.seeds import derive_seed
from cloudletbench_vision.evaluation.learner import Learner
from cloudletbench_vision.evaluation.preparation import prepared
from cloudletbench_vision.methods.base import Batch
from cloudletbench_vision.models.checkpoints import Cache
from cloudletbench_vision.observer import Observer
from cloudletbench_vision.scenario import Image, Label, Scenario


class Adapter:
    """For one thread at a time."""

    def __init__(self, learner: Learner, info: MethodInfo, seed: int) -> None:
        self._learner, self.info, self._seed = learner, info, seed
        self._waiting: list[Image] = []
        self._begun: Batch | None = None
        self.updates = 0

    def predict(self, images: Sequence[Image], *, will_learn: bool = False) -> list[Label]:
        """The fewer the images, the less their own statistics count.

        It changes nothing unless `will_learn` promises that `update` follows with the same images. If they
        are just that update's batch, one pass serves both.
        """
        learner, size = self._learner, self.info.batch_size
        if will_learn and learner.shares_pass and len(images) == size and not self._waiting:
            self._begun = learner.forward_pass(self._batch(images), 1.0, self._next_seed())
            return learner.predictions(self._begun.output)
        return learner.predict(images, min(len(images) / size, 1.0))

    def update(self, images: Sequence[Image]) -> dict[str, float] | None:
        """Learns once for each `batchSize` images, whatever the load. Gives the last losses, if it learnt."""
        if not self._learner.learns:
            return None
        self._waiting += images
        size, losses = self.info.batch_size, None
        while len(self._waiting) >= size:
            pixels, self._waiting = self._waiting[:size], self._waiting[size:]
            batch, self._begun = self._begun or self._batch(pixels), None
            losses = self._learner.update(batch, 1.0, self._next_seed())
            self.updates += 1
        return losses

    def _batch(self, images: Sequence[Image]) -> Batch:
        first = self.updates * len(images)
        return self._learner.batch(images, range(first, first + len(images)))

    def _next_seed(self) -> int:
        return derive_seed(self._seed, "update", self.updates)


def prepare(
    scenario: Scenario,
    vision: Vision,
    seed: int,
    observer: Observer | None = None,
    *,
    cache: Cache | None = None,
    folder: Path = Path(),
) -> Adapter:
    ready = prepared(scenario, vision, seed, observer or Observer(), served=True, cache=cache, folder=folder)
    return Adapter(ready.journey.learner, ready.info, seed)
