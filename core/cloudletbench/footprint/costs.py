"""A footprint's costs, ready to be drawn from."""

from collections.abc import Sequence
from typing import NamedTuple

from cloudletbench.resources.footprint import KIND_OF_LETTER, Footprint

FEEDBACK = "f"
"""Stands beside the letters of the kinds of frames."""


class Demand(NamedTuple):
    """Times are in seconds. One factor from `spread` applies to both `service` and `cpu`."""

    service: float
    cpu: float
    spread: Sequence[float]
    reply_bytes: int
    network: float


def demands(footprint: Footprint) -> list[dict[str, Demand]]:
    """For each step, by letter."""
    letters = {name: letter for letter, name in KIND_OF_LETTER.items()} | {"feedback": FEEDBACK}
    kinds = {kind.name: kind for kind in footprint.kinds}
    return [
        {
            letters[cost.kind]: Demand(
                cost.service_ms / 1000,
                (cost.service_ms if cost.cpu_ms is None else cost.cpu_ms) / 1000,
                kinds[cost.kind].spread,
                cost.reply_bytes or 1,
                (kinds[cost.kind].network_ms or 0) / 1000,
            )
            for cost in step.costs
        }
        for step in footprint.steps
    ]


def mean_service_ms(footprint: Footprint) -> float:
    """Over the frames that were measured."""
    costs = [cost for step in footprint.steps for cost in step.costs]
    weights = [max(cost.samples, 1) for cost in costs]
    return sum(cost.service_ms * weight for cost, weight in zip(costs, weights, strict=True)) / sum(weights)


def cpu_share(footprint: Footprint) -> float | None:
    """A frame's own CPU time over its service time. None where CPU time was not measured."""
    costs = [cost for step in footprint.steps for cost in step.costs]
    service = sum(cost.service_ms * max(cost.samples, 1) for cost in costs)
    cpu = sum(((cost.cpu_ms or 0) - footprint.server_cpu_ms) * max(cost.samples, 1) for cost in costs)
    return cpu / service if service and any(cost.cpu_ms is not None for cost in costs) else None


def cores_at_once(footprint: Footprint) -> float:
    """How many cores one frame keeps busy: 1, unless the application has several threads work on it."""
    share = cpu_share(footprint) or 0
    # Some CPU time always lies outside the backend's timestamps.
    return share if share > 1.25 else 1.0
