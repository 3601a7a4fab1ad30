"""What goes to a cluster: resources as kubectl takes them, and by digest the files that they name here."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from rich.console import Console

from cloudletbench.cache import default_cache
from cloudletbench.errors import InputError
from cloudletbench.limits import format_size
from cloudletbench.manifests import Manifests
from cloudletbench.plan.checks import resource_problems
from cloudletbench.resources.base import API_VERSION, Resource
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSet, TraceSetSpec
from cloudletbench.store.client import stored_trace_info, upload_trace
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.protocol import link_trace_route
from cloudletbench.traces.cache import find_in_cache
from cloudletbench_cli.inputs import materialise, pin_links


@dataclass
class Uploads:
    """Pinning changes nothing in the cluster, so that every check can come before `send`."""

    traces: dict[str, tuple[Path, TraceInfo]] = field(default_factory=dict)
    link_traces: dict[str, bytes] = field(default_factory=dict)

    def pin(self, trace_set: TraceSet) -> TraceSet:
        path, info = materialise(trace_set.spec, cache=default_cache(), whole=True)
        self.traces[info.digest] = path, info
        # The rate is stated, since the store may have had the same frames at another rate first.
        pinned = {"digest": info.digest, "fps": info.fps}
        if domains := info.domains:
            spec = TraceSetSpec.parse({"domains": {"task": domains.task, "shift": domains.shift, **pinned}})
        elif info.conversations:  # Their digest covers the camera's rate.
            spec = TraceSetSpec.parse({"conversations": {"digest": info.digest}})
        else:
            spec = TraceSetSpec.parse({"recording": pinned})
        return trace_set.model_copy(update={"spec": spec})

    def pin_if_local(self, trace_set: TraceSet) -> TraceSet:
        return self.pin(trace_set) if trace_set.spec.local_fields else trace_set

    def require(self, store: StoreConnection, namespace: str, trace_set: TraceSet) -> None:
        """A digest that the store lacks may be in this machine's cache, as after a local run."""
        digest = trace_set.spec.digest
        if digest and digest not in self.traces and stored_trace_info(store, namespace, digest) is None:
            if (found := find_in_cache(digest, default_cache())) is None:
                raise InputError(
                    f"TraceSet {trace_set.name} names {digest}, which is neither in namespace {namespace} "
                    "nor in this machine's cache; give its path, or use `cloudletbench trace push`"
                )
            if found[1].domains and found[1].domains.in_place:
                raise InputError(
                    f"{digest} only points to folders on this machine; give the TraceSet's paths"
                )
            self.traces[digest] = found

    def send(self, store: StoreConnection, namespace: str, console: Console) -> None:
        for digest, (path, info) in self.traces.items():
            what = f"{digest} ({info.steps} steps, {info.frames} frames, {format_size(info.size_bytes)})"
            if info.domains:
                what = f"{digest} ({info.steps} domains, {format_size(path.stat().st_size)})"
            elif info.conversations:
                what = f"{digest} ({info.in_brief}, {format_size(path.stat().st_size)})"
            for note in info.conversation_notes:
                console.print(f"note: {note}", soft_wrap=True)
            with console.status(f"Pushing {what}"):
                is_new = upload_trace(store, namespace, path, digest)
            console.print(f"Pushed {what}" if is_new else f"Already stored: {what}", soft_wrap=True)
        for digest, content in self.link_traces.items():
            store.request("PUT", link_trace_route(namespace, digest), content)
            console.print(f"Pushed the link trace {digest}", soft_wrap=True)


_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def document_of(resource: Resource, manifests: Manifests | None = None) -> dict[str, Any]:
    """Only what the user wrote, as `manifests` spell it, so that applying those changes nothing."""
    written = manifests.as_spelt(resource) if manifests else resource.written()
    document = {"apiVersion": resource.api_version, "kind": type(resource).__name__, **written}
    document["metadata"].get("annotations", {}).pop(_LAST_APPLIED, None)
    return document


def as_list(resources: Iterable[Resource], manifests: Manifests) -> str:
    """JSON, in which no text can be taken for a number."""
    items = [document_of(resource, manifests) for resource in resources]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


def pin_manifests(manifests: Manifests, uploads: Uploads) -> list[Resource]:
    """The resources that pinning changed."""
    pinned: dict[tuple[type, str], Resource] = {}
    for resource in manifests.resources:
        if isinstance(resource, TraceSet):
            pinned[TraceSet, resource.name] = uploads.pin_if_local(resource)
        elif isinstance(resource, Experiment) and (setup := manifests.unchecked_setup(resource)):
            setup = pin_links(setup, manifests, uploads.link_traces)
            pinned |= {(type(r), r.name): r for r in setup.resources if not isinstance(r, TraceSet)}
    changed = []
    for resource in manifests.resources:
        after = pinned.get((type(resource), resource.name), resource)
        if isinstance(after, UserPopulation) and resource_problems(after, "cluster"):
            raise InputError(
                f"the link traces of UserPopulation {after.name} can be pushed only together with an "
                "Experiment that uses it, and its TraceSets; or use `cloudletbench run --cluster`"
            )
        if after != resource:
            changed.append(after)
    return changed


def trace_set_of(source: Path, name: str | None, spec: TraceSetSpec) -> TraceSet:
    written = {"metadata": {"name": name or _name_from(source)}, "spec": spec.written()}
    try:
        return TraceSet.parse({"apiVersion": API_VERSION, "kind": "TraceSet", **written})
    except ValidationError:
        raise InputError("--name: use lower-case letters, digits and hyphens") from None


def _name_from(source: Path) -> str:
    plain = unicodedata.normalize("NFKD", source.resolve().stem).encode("ascii", "ignore").decode()
    return re.sub("[^a-z0-9]+", "-", plain.lower())[:63].strip("-") or "trace"
