"""Adapts a learner to domain after domain, online or with the test images held out.

Batches and their order follow from the seed, never from the method.
"""

import dataclasses
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from cloudletbench.results.device import Adaptation
from cloudletbench.seeds import derive_seed
from cloudletbench_vision.evaluation.learner import Learner, even_batches
from cloudletbench_vision.evaluation.scoring import Tally
from cloudletbench_vision.methods.base import Batch
from cloudletbench_vision.models.base import Output
from cloudletbench_vision.models.devices import wait_for
from cloudletbench_vision.scenario import Domain, Image, Images, Label, LabelledImages, Stream

_Result = TypeVar("_Result")
_SAFE_STEPS = 10
"""With time left for this many of the slowest step, the next is not worth a copy of the method."""


class _OutOfTime(BaseException):
    """Passes through a method's own handlers."""


class Budget:
    """Bounds a domain's adaptation: a step that would end after the period is undone, and none follows."""

    def __init__(self, learner: Learner, period: float | None) -> None:
        self._learner, self._period = learner, period or math.inf
        self._slowest: dict[str, float] = defaultdict(float)
        self._deadline = math.inf
        self.spent, self.stopped = 0.0, False

    def run(self, kind: str, step: Callable[[], _Result]) -> _Result | None:
        if self.stopped:
            return None
        left, slowest = self._period - self.spent, self._slowest[kind]
        at_risk = left < math.inf and (not slowest or left < _SAFE_STEPS * slowest)
        saved = self._learner.saved() if at_risk else None
        wait_for(self._learner.device)
        start = time.perf_counter()
        self._deadline = start + left if at_risk else math.inf
        try:
            result = step()
            wait_for(self._learner.device)
            self.check()
        except _OutOfTime:
            assert saved is not None
            self._learner.method, self.stopped = saved, True
            return None
        took = time.perf_counter() - start
        self.spent += took
        self._slowest[kind] = max(slowest, took)
        self.stopped = self.spent > self._period
        return result

    def check(self) -> None:
        """Lets a long step end as soon as it is too late."""
        if time.perf_counter() > self._deadline:
            raise _OutOfTime


@dataclass(frozen=True)
class ValidationDomain:
    """What a search is judged on: the source's validation images, corrupted."""

    name: str
    adapt: LabelledImages
    test: LabelledImages
    stream: Stream


OnLosses = Callable[[int, Mapping[str, float]], None]
_LEAST_MOMENTUM = 0.1


class DomainAdaptation:
    """One domain's adaptation."""

    def __init__(
        self, learner: Learner, period: float | None, seed: int, on_losses: OnLosses | None = None
    ) -> None:
        self._learner, self._seed, self._on_losses = learner, seed, on_losses
        self._budget = Budget(learner, period)
        self._planned = self._updates = 0
        self._seen: set[int] = set()
        self._aliases: list[int] = []
        self._losses: dict[str, list[float]] = defaultdict(list)

    def held_out(self, images: Images) -> None:
        learner, size = self._learner, self._learner.setting.batch_size
        if not learner.learns:
            return
        epochs = learner.setting.parameters["epochs"]
        self._planned = epochs * len(even_batches(range(len(images)), size))
        random = np.random.default_rng(self._seed)
        self._draw_aliases(len(images))
        for _ in range(epochs):
            batches = even_batches(random.permutation(len(images)).tolist(), size)
            if learner.surveys:
                self._budget.run("survey", partial(self._survey, images, batches))
            for indices in batches:
                if self._budget.stopped:
                    return
                self._update(partial(self._read, images, indices), indices)

    def online(self, stream: Stream, on_prediction: Callable[[int, Label], None]) -> None:
        learner = self._learner
        batches = even_batches(stream.drawn(self._seed), learner.setting.batch_size)
        self._planned = len(batches) if learner.learns else 0
        self._draw_aliases(len(stream))
        for indices in batches:
            pixels = [stream.image(index) for index in indices]
            if self._budget.stopped or not learner.learns:
                predictions = learner.predict(pixels)
            elif learner.shares_pass:
                predictions = self._update_and_predict(pixels, indices)
            else:
                predictions = learner.predict(pixels, own_statistics=1.0)
                self._update(partial(self._batch, pixels, indices), indices)
            for index, prediction in zip(indices, predictions, strict=True):
                on_prediction(index, prediction)

    def record(self) -> Adaptation:
        return Adaptation(
            seconds=self._budget.spent,
            updates=self._updates,
            planned_updates=self._planned,
            samples=len(self._seen),
            stopped_by_period=self._budget.stopped,
            losses={name: sum(values) / len(values) for name, values in self._losses.items()},
        )

    def _update_and_predict(self, pixels: list[Image], indices: list[int]) -> list[Label]:
        """From the update's own pass, which precedes its step. They stand even if the period undoes it."""
        outputs: list[Output] = []

        def read() -> Batch:
            batch = self._learner.forward_pass(self._batch(pixels, indices), *self._next_update())
            # A copy, since the update may work on the logits in place.
            outputs.append(dataclasses.replace(batch.output, logits=batch.output.logits.detach().clone()))
            return batch

        self._update(read, indices)
        return self._learner.predictions(outputs.pop())

    def _read(self, images: Images, indices: list[int]) -> Batch:
        return self._batch([images.image(index) for index in indices], indices, self._updates / self._planned)

    def _batch(self, pixels: list[Image], indices: list[int], progress: float = 0.0) -> Batch:
        return self._learner.batch(pixels, (self._aliases[index] for index in indices), progress)

    def _draw_aliases(self, count: int) -> None:
        """What a method gets as indices. The true ones follow the classes where a set is sorted."""
        self._aliases = np.random.default_rng(derive_seed(self._seed, "indices")).permutation(count).tolist()

    def _survey(self, images: Images, batches: list[list[int]]) -> None:
        def read() -> Iterator[Batch]:
            for indices in batches:
                self._budget.check()
                yield self._read(images, indices)

        self._learner.survey(read(), derive_seed(self._seed, "survey", self._updates))

    def _next_update(self) -> tuple[float, int]:
        """Its momentum for stored statistics, and its seed."""
        # A plain mean of the batches' statistics at first, so that nothing of the last domain stays.
        momentum = max(1 / (self._updates + 1), _LEAST_MOMENTUM)
        return momentum, derive_seed(self._seed, "update", self._updates)

    def _update(self, read: Callable[[], Batch], indices: list[int]) -> None:
        losses = self._budget.run("update", lambda: self._learner.update(read(), *self._next_update()))
        if losses is None:
            return
        for name, loss in losses.items():
            self._losses[name].append(loss)
        if self._on_losses:
            self._on_losses(self._updates, losses)
        self._seen.update(indices)
        self._updates += 1


class DomainSequence:
    """A learner that keeps its state from one domain to the next, or is reset."""

    def __init__(
        self, learner: Learner, *, online: bool, reset: bool, period: float | None, seed: int
    ) -> None:
        self.learner, self.online, self._period, self._seed = learner, online, period, seed
        self._fresh = learner.saved() if reset else None

    def arrive(self) -> None:
        if self._fresh is not None:
            self.learner.method = self._fresh
            self._fresh = self.learner.saved()

    def scored(self, domain: Domain | ValidationDomain) -> LabelledImages:
        return domain.stream if self.online else domain.test

    def adaptation(self, index: int, on_losses: OnLosses | None = None) -> DomainAdaptation:
        return DomainAdaptation(
            self.learner, self._period, derive_seed(self._seed, "domain", index), on_losses
        )

    def adapt(self, index: int, domain: ValidationDomain) -> tuple[Adaptation, Tally | None]:
        """Online, the predictions come back too."""
        adaptation = self.adaptation(index)
        if not self.online:
            adaptation.held_out(domain.adapt)
            return adaptation.record(), None
        tally = Tally(self.learner, domain.stream)
        adaptation.online(domain.stream, tally.add)
        return adaptation.record(), tally
