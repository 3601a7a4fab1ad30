"""The one place that calls a method: it sets the modes and seeds, and checks what comes back."""

import copy
import dataclasses
import math
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from cloudletbench.errors import CloudletbenchError, InputError, RunError
from cloudletbench.seeds import derive_seed
from cloudletbench_vision.methods.base import Batch, Method, Setting
from cloudletbench_vision.methods.baselines import SourceOnly
from cloudletbench_vision.methods.learning import UnfitModelError, dropout
from cloudletbench_vision.methods.statistics import batch_statistics, blended_statistics
from cloudletbench_vision.models.base import Model, Output
from cloudletbench_vision.models.training import seeded
from cloudletbench_vision.scenario import Image, Label


class DivergedError(RunError):
    """Scores of a model whose weights are no numbers would look like those of a poor one."""


class Learner:
    def __init__(self, name: str, kind: type[Method], source: Model, setting: Setting, seed: int) -> None:
        self.name, self.setting, self.device = name, setting, source.device
        self.learns = kind is not SourceOnly
        self.surveys = kind.survey is not Method.survey
        self._has_forward_pass = kind.forward_pass is not Method.forward_pass
        # A method's own way to predict must hold online too, though it costs a pass.
        self._has_own_predict = kind.predict is not Method.predict
        self.shares_pass = self._has_forward_pass and not self._has_own_predict
        self.predicts_apart = not self._has_own_predict and kind.predict_together is Method.predict_together
        with self._naming_method(), seeded(seed):
            self.method = kind(copy.deepcopy(source).eval(), setting)

    def saved(self) -> Method:
        """To go back to, by assigning it to `method`."""
        with self._naming_method():
            return copy.deepcopy(self.method)

    def batch(self, images: Sequence[Image], indices: Iterable[int], progress: float = 0.0) -> Batch:
        places = torch.tensor(list(indices), device=self.device)
        return Batch(self.method.model.inputs(images), places, progress)

    def survey(self, batches: Iterable[Batch], seed: int) -> None:
        with self._naming_method(), seeded(seed):
            self.method.survey(batches)

    def forward_pass(self, batch: Batch, momentum: float, seed: int) -> Batch:
        """The first half of an update, for a method that has one. `update` must follow."""
        with self._learning(momentum, derive_seed(seed, "pass")):
            output = self.method.forward_pass(batch.inputs)
        if not isinstance(output, Output) or output.images != len(batch.inputs):
            raise RunError(f"the forward_pass of {self.name} must return a model's output for its inputs")
        return dataclasses.replace(batch, _output=output)

    def predictions(self, output: Output) -> list[Label]:
        self._check_logits(self.method.model.head, (), output.logits)
        with self._naming_method(), torch.no_grad():
            return list(self.method.predict_together(output))

    def update(self, batch: Batch, momentum: float, seed: int) -> dict[str, float]:
        if not self.method.remembers:
            return {}
        if self._has_forward_pass and not hasattr(batch, "output"):
            batch = self.forward_pass(batch, momentum, seed)
        with self._learning(momentum, seed):
            given = self.method.update(batch) or {}
            losses = {str(name): float(torch.as_tensor(loss).detach()) for name, loss in given.items()}
        for name, loss in losses.items():
            if not math.isfinite(loss):
                raise self._diverged(f"its loss {name} is {loss}")
        return losses

    def predict(
        self, images: Sequence[Image], own_statistics: float = 0.0, *, alone: bool = False
    ) -> list[Label]:
        """Unless their `own_statistics` count, no image's prediction depends on the others.

        With `alone`, each image has only its own, as in a batch of one.
        """
        model = self.method.model
        blends = own_statistics > 0 and self.method.follows_statistics
        hook = model.head.register_forward_hook(self._check_logits)
        blending = blended_statistics(model, own_statistics, alone=alone) if blends else nullcontext()
        with hook, self._naming_method(), model.evaluating(), blending:
            if own_statistics > 0 and not self._has_own_predict:
                predictions = list(self.method.predict_together(model(model.inputs(images))))
            else:
                predictions = list(self.method.predict(model.inputs(images)))
        if len(predictions) != len(images):
            raise RunError(f"{self.name} gave {len(predictions)} predictions for {len(images)} images")
        return predictions

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """A method that learnt while it was scored would be scored on what it has adapted on."""
        before = [tensor.clone() for tensor in self._tensors()]
        yield
        after = self._tensors()
        if len(before) != len(after) or not all(map(_same, before, after)):
            raise RunError(f"{self.name} changed while it was scored; only survey and update may learn")

    def _tensors(self) -> list[Tensor]:
        held = vars(self.method).values()
        states = (each.state_dict().values() for each in held if isinstance(each, nn.Module))
        everything = [*held, *(tensor for state in states for tensor in state)]
        return [each.detach() for each in everything if isinstance(each, Tensor)]

    @contextmanager
    def _learning(self, momentum: float, seed: int) -> Iterator[None]:
        method = self.method
        with (
            self._naming_method(),
            seeded(seed),
            torch.enable_grad(),
            batch_statistics(method.model, momentum) if method.follows_statistics else nullcontext(),
            dropout(method.model) if method.uses_dropout else nullcontext(),
        ):
            yield

    def _check_logits(self, head: nn.Module, arguments: object, logits: object) -> None:
        if isinstance(logits, Tensor) and logits.isnan().any():
            raise self._diverged("the model's outputs are no numbers")

    def _diverged(self, sign: str) -> DivergedError:
        return DivergedError(f"{self.name} diverged: {sign}; give it a lower learningRate")

    @contextmanager
    def _naming_method(self) -> Iterator[None]:
        try:
            yield
        except UnfitModelError as error:
            raise InputError(f"{self.name} cannot adapt this model: {error}") from None
        except CloudletbenchError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = next(each for each in reversed(frames) if "torch" not in Path(each.filename).parts)
            place = f"{Path(last.filename).name}, line {last.lineno}"
            raise RunError(f"{self.name} raised {type(error).__name__} in {place}: {error}") from error


def _same(one: Tensor, other: Tensor) -> bool:
    return one.shape == other.shape and bool(((one == other) | (one.isnan() & other.isnan())).all())


def even_batches(order: Sequence[int], most: int) -> list[list[int]]:
    """Of nearly one size, since a few left-over images would make poor statistics.

    One is never alone, unless `most` is 1.
    """
    count = max(min(math.ceil(len(order) / most), len(order) // min(most, 2)), 1)
    return [batch.tolist() for batch in np.array_split(np.array(order), count) if len(batch)]
