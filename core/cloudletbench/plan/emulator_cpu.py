"""How much of a core a user takes in the emulator. docs/reference/placement.md has the basis."""

from typing import NamedTuple

from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.link import Link
from cloudletbench.resources.link_conditions import SEGMENT_BYTES, WAYS
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import Shaping
from cloudletbench.results.runs import Point
from cloudletbench.users.lengths import turn_seconds


class _Cost(NamedTuple):
    """Microseconds of CPU."""

    frame: float
    packet: float = 0.0


_WIRES = {
    "gabrielWebsocket": _Cost(45, 0.8),
    "websocket": _Cost(45, 0.8),
    "legacyGabriel": _Cost(45, 0.8),
    "http": _Cost(45, 0.8),
    "gabrielZeromq": _Cost(60, 0.8),
    "gabrielGrpc": _Cost(90, 1.2),
    "grpc": _Cost(260, 1.5),  # With a call for each frame. A stream costs less, but only its server may know.
}
_OTHER_WIRE = _Cost(150, 1.2)
_TOKENS_A_SECOND = 50
"""On average, for someone who also reads and thinks."""
_TLS = _Cost(30, 1.5)
_BASE64 = _Cost(5, 2.5)
_SCORING = {"label": _Cost(15), "number": _Cost(15), "text": _Cost(60), "boxes": _Cost(120)}
_NETEM = _Cost(10, 6)
"""The kernel handles each packet and its acknowledgement by itself, partly on the sender's time."""
_COMPILED_MODEL = {
    "clean": _Cost(12),
    "jitter": _Cost(12, 0.2),
    "trace": _Cost(12, 0.4),
    "loss": _Cost(12, 1.2),
    "shared": _Cost(12, 1.8),
}
_PLAIN_MODEL = {
    "clean": _Cost(30),
    "jitter": _Cost(30, 0.6),
    "trace": _Cost(30, 1),
    "loss": _Cost(30, 13),
    "shared": _Cost(30, 20),
}


def frame_rate(group: ResolvedGroup, trace: TraceInfo) -> float:
    """The most that one user keeps up."""
    if group.model.conversation and trace.conversations:
        return 1 / turn_seconds(group, trace)
    periodic = group.sampling.periodic
    return min(trace.fps, 1 / periodic.interval) if periodic else trace.fps


def cores_per_user(
    point: Point, trace: TraceInfo, shaping: Shaping, accuracy: Accuracy | None, *, is_compiled: bool = True
) -> dict[str, float]:
    """By group, while the user sends every frame that they may. In the images, the link model is compiled."""
    if point.on_device:
        return {}
    packets = trace.size_bytes / max(1, trace.frames) / SEGMENT_BYTES
    protocol = point.backend.effective_protocol
    common = [_WIRES.get(protocol.wire, _OTHER_WIRE)]
    if protocol.websocket and protocol.websocket.template:
        common.append(_BASE64)
    if protocol.tls:
        common.append(_TLS)
    if accuracy and not accuracy.reported:
        common.append(_SCORING[accuracy.kind])
    model = _COMPILED_MODEL if is_compiled else _PLAIN_MODEL
    cores = {}
    for group in point.groups:
        costs = list(common)
        if group.link and shaping != "none":
            costs.append(_NETEM if shaping == "netem" else model[_link_kind(group.link)])
        microseconds = sum(cost.frame + cost.packet * packets for cost in costs)
        cores[group.name] = frame_rate(group, trace) * microseconds / 1e6
        if protocol.generates:  # Each part is a small message of its own.
            parts = 1 if group.model.conversation else frame_rate(group, trace)
            cores[group.name] += parts * _TOKENS_A_SECOND * sum(cost.frame for cost in costs) / 1e6
    return cores


def _link_kind(link: Link) -> str:
    """By the costliest state of its schedule."""
    states = [state for way in WAYS for _, state in link.timeline(way)]
    if link.is_shared:
        return "shared"
    # Each of these makes the model follow single packets, as loss does.
    if any(state.mean_loss or state.reorder or state.queue_limit for state in states):
        return "loss"
    if any(state.own.trace or state.slot_gaps[1] for state in states):
        return "loss" if len(states) > len(WAYS) else "trace"
    return "jitter" if any(state.jitter for state in states) else "clean"
