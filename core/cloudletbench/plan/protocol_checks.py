"""Whether a backend's protocol can carry a point's users."""

from collections.abc import Iterator

from cloudletbench.plan.placement import place
from cloudletbench.plan.runs import Point
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.experiment import CapacitySearch


def protocol_findings(point: Point, search: CapacitySearch | None) -> Iterator[tuple[FieldPath, str]]:
    if point.backend.app or point.on_device:
        return
    backend, protocol = point.backend, point.backend.effective_protocol
    if protocol.legacy_gabriel and backend.instances != "perUser":
        seats = place(point, users_per_shard=point.population.users).seats
        if (search and search.max_users > 1) or len({seat.instance for seat in seats}) < len(seats):
            remedy = "it can have one user" if backend.endpoint else "set instances: perUser"
            message = f"a legacy Gabriel server gives its results to any one of its clients; {remedy}"
            yield ("backend", "protocol", "legacyGabriel"), message
    if protocol.http:
        for group in point.population.resolved_groups():
            if group.fewest_tokens > protocol.connections:
                message = (
                    f"group {group.name} asks for {group.fewest_tokens} tokens, and each takes a connection; "
                    f"raise protocol.http.maxConnections from {protocol.connections}"
                )
                yield ("backend",), message
