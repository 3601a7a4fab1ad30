"""Emulator pods, their link shaper, and the pod that finds out whether the shaper can work."""

import copy
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cloudletbench.errors import InputError
from cloudletbench.plan.applications import point_of_shard
from cloudletbench.plan.commands import shard_arguments
from cloudletbench.plan.placement import SHARD_UTILIZATION
from cloudletbench.plan.policy import FLUSH_SECONDS
from cloudletbench.resources.base import NodeChoice
from cloudletbench.resources.located import Claim
from cloudletbench.resources.quantities import ComputeResources
from cloudletbench.results.attempt import Shard
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Run
from cloudletbench.store.protocol import trace_route
from cloudletbench_operator import names
from cloudletbench_operator.names import Owner
from cloudletbench_operator.pods import common
from cloudletbench_operator.settings import Object, Settings

SHAPER = "shaper"

_SHAPER_MODULE = "cloudletbench_emulator.shaper"
_SHAPER_RESOURCES = {"requests": {"cpu": "10m", "memory": "64Mi"}}


class Source(NamedTuple):
    digest: str
    in_place: Claim | None = None
    """Where the trace lies, if it is not in the store."""


@dataclass(frozen=True)
class Replay:
    """What all shards of a run have in common."""

    run: Run
    sources: Mapping[str, Source]
    """By TraceSet."""
    netem: bool
    resources: ComputeResources | None


def emulator_pod(
    owner: Owner, replay: Replay, shards: list[Shard], cores: float, settings: Settings
) -> Object:
    """`cores` is what the shards' users are expected to take."""
    run, shard = replay.run, shards[0]
    points = [point_of_shard(run.point, each) for each in shards]
    sources = [replay.sources[point.trace_set] for point in points]
    claims = {source.in_place.name: source.in_place for source in sources if source.in_place}
    if len(claims) > 1:
        raise InputError(f"traces behind one bottleneck must lie on one claim, not on {' and '.join(claims)}")
    shared = shard_arguments(
        results=common.results_url(owner, settings),
        paths=AttemptPaths(run.number, run.attempt),
        shards=[each.index for each in shards],
        token_file=common.TOKEN_FILE,
    )
    volumes = common.store_volumes(*claims.values())
    arguments = ["-m", "cloudletbench_emulator", *shared]
    for digest, claim in sources:
        trace = settings.store_url + trace_route(owner.namespace, digest)
        if claim:
            trace = posixpath.join(common.CLAIM_ROOT, claim.path.lstrip("/")).replace("$", "$$")
        arguments += ["--trace", trace]
    arguments += ["--metrics-port", str(common.METRICS_PORT)]
    protocols = [point.backend.effective_protocol for point in points]
    own = (protocol.custom.image for protocol in protocols if protocol.custom and protocol.custom.image)
    image = next(own, run.point.require_population().emulator_image or settings.images.emulator)
    main = common.container("emulator", image, arguments, settings, volumes)
    # The kubelet reads the Secrets. The operator never does.
    secrets = {secret.variable: secret for protocol in protocols for secret in protocol.secrets}
    main["env"] += [{"name": name, "valueFrom": secret.written()} for name, secret in secrets.items()]
    main["env"] += common.run_environment(run)
    main["ports"] = [{"name": "metrics", "containerPort": common.METRICS_PORT}]
    main["resources"] = replay.resources.written() if replay.resources else _default_resources(cores)

    # A shard's groups all ask for the same kind of node.
    group = next(g for g in run.point.groups if g.name in shard.groups)
    spec = {**common.pod_spec(main, settings, volumes), **copy.deepcopy(common.node_choice(group))}
    spec["terminationGracePeriodSeconds"] = FLUSH_SECONDS
    _keep_apart(spec, owner, alone=group.users_per_node is not None)
    if replay.netem:
        shaper = _shaper(["run", *shared], settings, common.store_volumes())
        spec["initContainers"] = [{**shaper, "restartPolicy": "Always"}]
    template = common.pod_template(spec, {names.SHARD: str(shard.index)})
    return common.run_pod(owner, run, "emulator", shard.index, template)


def shaping_check_pod(owner: Owner, choice: NodeChoice, settings: Settings) -> Object:
    spec = common.pod_spec(_shaper(["check"], settings, [common.SCRATCH]), settings, [common.SCRATCH])
    where = common.node_choice(choice)
    template = common.pod_template({**spec, **where}, owner.labels("shaping-check"))
    return common.owned_pod(owner, f"netem-check-{names.short_hash(where)[:4]}", template)


def _default_resources(cores: float) -> Object:
    """A shard has one busy thread. There is no limit, since throttling would make it late."""
    millicores = 200 + round(800 * min(1.0, cores / SHARD_UTILIZATION))
    return {"requests": {"cpu": f"{millicores}m", "memory": "256Mi"}}


def _shaper(arguments: list[str], settings: Settings, volumes: list[common.Volume]) -> Object:
    arguments = ["-m", _SHAPER_MODULE, *arguments]
    shaper = common.container(SHAPER, settings.images.emulator, arguments, settings, volumes)
    # Only root keeps an added capability.
    shaper["securityContext"] |= {
        "runAsUser": 0,
        "runAsNonRoot": False,
        "capabilities": {"drop": ["ALL"], "add": ["NET_ADMIN"]},
    }
    shaper["resources"] = _SHAPER_RESOURCES
    return shaper


def _keep_apart(spec: Object, owner: Owner, *, alone: bool) -> None:
    def beside(component: str) -> Object:
        labels = {names.OWNER_UID: owner.uid, names.COMPONENT: component}
        return {"labelSelector": {"matchLabels": labels}, "topologyKey": common.HOSTNAME}

    # The scheduler adds up weights, so one backend repels as much as twenty emulators.
    rules: dict[str, list[Object]] = {
        "preferredDuringSchedulingIgnoredDuringExecution": [
            {"weight": 100, "podAffinityTerm": beside("backend")},
            {"weight": 5, "podAffinityTerm": beside("emulator")},
        ]
    }
    if alone:
        rules["requiredDuringSchedulingIgnoredDuringExecution"] = [beside("emulator")]
    affinity = spec.setdefault("affinity", {})
    try:
        theirs = {**(affinity.get("podAntiAffinity") or {})}
        affinity["podAntiAffinity"] = theirs | {k: [*(theirs.get(k) or ()), *rules[k]] for k in rules}
    except TypeError:
        raise InputError("a group's affinity.podAntiAffinity is not written as in a pod") from None
