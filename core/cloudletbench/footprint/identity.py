"""Short names by which a prediction's application and links are compared with the calibrated ones."""

import hashlib
import json
from pathlib import PurePath

from cloudletbench.redaction import redacted
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.batching import Batching
from cloudletbench.results.runs import Point


def application_of(backend: Backend) -> str:
    """Arguments and settings may be private, so only their fingerprint is given."""
    if backend.footprint and backend.footprint.inline:
        return backend.footprint.inline.calibration.application
    if backend.template:
        return str(backend.template["spec"]["containers"][0].get("image") or "a template")[:500]
    if backend.command:
        return f"{PurePath(backend.command[0]).name[:200]} ({_fingerprint(backend.command)})"
    if backend.vision:
        return f"vision ({_fingerprint(backend.vision.resolved() | {'batching': None})})"
    return backend.app or f"endpoint ({_fingerprint(backend.endpoint)})"


def batching_of(backend: Backend) -> Batching | None:
    """For an application that is known to work on one batch at a time."""
    return (backend.vision.batching or Batching()) if backend.vision else None


def has_a_worker_a_core(backend: Backend) -> bool:
    """Known only of the applications that are ours."""
    return backend.app in ("lego", "footprint")


def keeps_order(backend: Backend) -> bool:
    """Whether a user's frames are known to be worked on one after another, and not as separate requests."""
    protocol = backend.effective_protocol
    if (grpc := protocol.grpc) is None:
        return protocol.name != "http"
    if grpc.descriptor_set is None or grpc.id_field:
        return False
    from cloudletbench.wire.grpc import described_method  # Late, since few Experiments need protobuf.

    return described_method(protocol, None).is_one_call


def may_keep_order(backend: Backend) -> bool:
    """Only the server's reflection tells whether the method is a stream."""
    grpc = backend.effective_protocol.grpc
    return bool(grpc and not (grpc.kserve or grpc.descriptor_set or grpc.id_field))


def links_of(point: Point) -> list[str]:
    groups = point.groups
    return sorted({_fingerprint(group.link.resolved()) for group in groups if group.link})


def _fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(redacted(value), sort_keys=True).encode()).hexdigest()[:8]
