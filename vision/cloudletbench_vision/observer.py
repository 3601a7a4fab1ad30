"""What an evaluation tells of its progress."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Literal

from cloudletbench.results.device import DomainResult, MethodInfo, ModelRecord
from cloudletbench_vision.scenario import Domain

Phase = Literal["source", "search", "prepare", "adapt", "score"]
"""Getting the source model; searching; setting the method up; and for each domain, adapting and scoring."""


class Observer:
    """Does nothing. Override what you need."""

    def phase(self, name: Phase, domain: Domain | None = None) -> AbstractContextManager[object]:
        """Phases never nest. A domain has one `adapt`, between two `score`s. Online, it also predicts."""
        return nullcontext()

    def training_loss(self, step: int, steps: int, loss: float) -> None:
        """After each step of training the source model, from 1. Never for one from the cache."""

    def source_model(self, record: ModelRecord) -> None:
        """Once, after `source`."""

    def method(self, info: MethodInfo) -> None:
        """Once, after `prepare`."""

    def loss(self, domain: Domain, update: int, losses: Mapping[str, float]) -> None:
        """After each update, which counts from 0 in each domain."""

    def domain(self, result: DomainResult) -> None:
        """After each domain's last `score`."""
