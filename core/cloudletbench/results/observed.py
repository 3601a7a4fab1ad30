"""What is stored of a backend that already runs, and that `backend.observe` names."""

from typing import NamedTuple, Self

from cloudletbench.records import Record
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.observe import Observe


def observed_pools(backend: Backend) -> dict[str, Observe]:
    return {pool: own.observe for pool, own in backend.by_pool().items() if own.observe}


def pod_selectors(backend: Backend) -> dict[str, str]:
    """By pool, as kubectl's -l takes them."""
    return {pool: own.label_selector for pool, own in observed_pools(backend).items() if own.selector}


class ObservedPod(NamedTuple):
    """One of the pods behind an endpoint. As text, it is the `instance` of that pod's readings."""

    instance: str
    node: str
    pod: str

    def __str__(self) -> str:
        return "/".join(self)

    @classmethod
    def parse(cls, name: str) -> Self | None:
        """None for the name of an instance itself."""
        parts = name.split("/")
        return cls(*parts) if len(parts) == len(cls._fields) else None


class Replicas(Record):
    """How many observed pods were ready. An observed process is one replica while it runs."""

    mean: float | None
    """While all users ran."""
    min: int
    """Like the next two, over whole runs, since a ramp comes before the window."""
    max: int
    restarts: int
    """Of the pods' containers, or of the process."""
