"""The table of a method's losses, update by update."""

from collections.abc import Sequence
from typing import NamedTuple

from cloudletbench.results.samples import Column, Table


class Loss(NamedTuple):
    time: float
    """Seconds from the attempt's start."""
    domain: int | None
    """None while the source model is trained."""
    update: int
    """From 0 in each domain."""
    name: str
    value: float


LOSSES = Table(
    "losses",
    Column("time", "f8"),
    Column("domain", "i4"),
    Column("update", "i8"),
    Column("name", str),
    Column("value", "f8"),
)


def losses_to_parquet(losses: Sequence[Loss]) -> bytes:
    return LOSSES.tuples_to_parquet(losses)
