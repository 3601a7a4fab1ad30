"""The application under test, and where it runs."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.backend_metrics import Metrics
from cloudletbench.resources.base import (
    KubernetesObject,
    Label,
    NodeChoice,
    ObjectName,
    Rule,
    Spec,
    Text,
    at_most_one,
    check_unique,
    checked_by,
    matching,
    needs,
)
from cloudletbench.resources.footprint import FootprintSource
from cloudletbench.resources.lego import LegoTask
from cloudletbench.resources.observe import Observe
from cloudletbench.resources.protocol import Protocol, check_endpoint, check_tap
from cloudletbench.resources.quantities import ComputeResources, parse_cpu_set
from cloudletbench.resources.simulation import Simulation
from cloudletbench.resources.vision import Vision
from cloudletbench.units import Duration, Percent, PositiveDuration

DEFAULT_POOL = "default"

_ResourceName = Annotated[
    str,
    matching(r"^[a-z0-9.-]+/[A-Za-z0-9._-]+$", "be a domain and a name, like nvidia.com/gpu", max_length=317),
]


class Gpu(Spec):
    count: int = Field(default=1, ge=1, le=64)
    """Devices, slices or MIG instances for each pod."""
    resource: _ResourceName = "nvidia.com/gpu"
    """The resource name, such as nvidia.com/gpu.shared or nvidia.com/mig-1g.5gb."""


class CompetingLoad(Spec):
    workers: int = Field(default=1, ge=0, le=256)
    """Busy processes. 0 turns the load off, for sweeps."""
    utilization: Percent = 1.0
    """The share of the time for which each is busy."""


class Price(Spec):
    per_hour: float = Field(ge=0, le=1e12)
    """Of one instance, in any currency. Use the same one throughout."""


class PoolSettings(NodeChoice):
    """What a pool may set, and otherwise takes from the backend."""

    replicas: int | None = Field(default=None, ge=1, le=1000)
    """Shared instances, over which users are spread evenly. The default is 1."""
    gpu: Gpu | None = None
    """GPUs for each pod. Local runs ignore it."""
    resources: ComputeResources | None = None
    """Requests and limits, as in a container. Local runs apply the CPU limit alone."""
    runtime_class_name: ObjectName | None = None
    """The pods' RuntimeClass. Local runs ignore it."""
    cpu_set: Annotated[Text | None, checked_by(parse_cpu_set)] = None
    """The cores that the instances share, such as "0-3,6". Only in local runs on Linux."""
    competing_load: CompetingLoad | None = None
    """Best-effort CPU load on each of the pool's nodes or, in local runs, on its cores."""
    simulation: Simulation | None = None
    """The hardware that `cloudletbench simulate` assumes. Live runs ignore it."""
    price: Price | None = None
    """What an instance costs. A capacity search divides the price of all instances by the users."""


def _has_a_container(template: dict[str, Any]) -> None:
    containers = pod.get("containers") if isinstance(pod := template.get("spec"), dict) else None
    if not (isinstance(containers, list) and containers and isinstance(containers[0], dict)):
        raise ValueError("needs at least one container under spec.containers")


KINDS = ("app", "template", "command", "endpoint")
"""The ways to give an application."""


class ApplicationSettings(Spec):
    """What runs, and how it is spoken to."""

    rules: ClassVar[tuple[Rule, ...]] = (
        at_most_one(*KINDS),
        needs("template", "port"),
        needs("port", "template"),
        needs("lego", "app"),
        needs("vision", "app"),
        needs("footprint", "app"),
        needs("observe", "endpoint"),
        at_most_one("app", "protocol"),
        at_most_one("app", "metrics"),
    )

    app: Literal["lego", "vision", "footprint"] | None = None
    """A built-in application."""
    lego: LegoTask | None = None
    """The task that the lego application guides. The default is a rendered TraceSet's task, or turtle."""
    vision: Vision | None = None
    """The vision application's model, and how it adapts."""
    footprint: FootprintSource | None = None
    """What the footprint application stands in for: it spends that CPU time, and sends those reply sizes."""
    template: Annotated[KubernetesObject | None, checked_by(_has_a_container)] = None
    """A pod template for your own image. The first container is the application. Only on a cluster."""
    port: int | None = Field(default=None, ge=1, le=65535)
    """The port on which the template's application listens."""
    command: list[str] | None = Field(default=None, min_length=1, max_length=256)
    """A program, started in the manifest's folder. It must listen on 127.0.0.1 at $(PORT), which is
    replaced in the arguments and set in the environment. Only in local runs."""
    endpoint: Annotated[Text | None, checked_by(check_endpoint)] = None
    """A backend that already runs, such as ws://cloudlet.example:9099 or https://cloudlet.example/detect."""
    observe: Observe | None = None
    """The pods or the process behind the endpoint, whose CPU, memory, GPU and restarts are then recorded."""
    protocol: Protocol | None = None
    """What a template, command or endpoint speaks. The default is Gabriel over WebSocket."""
    tap: bool | None = None
    """Puts a proxy beside a template or a command. It timestamps frames, and reaches an application that
    listens only on localhost."""
    metrics: Metrics | None = None
    """Records the Prometheus metrics of a template, a command or an endpoint, such as its queue."""

    @property
    def kind(self) -> str | None:
        return next((kind for kind in KINDS if getattr(self, kind)), None)


class Pool(PoolSettings, ApplicationSettings):
    name: Label
    """Names the pool in results, in groups and in sweep paths."""
    accuracy: Accuracy | None = None
    """Where the answer is in this pool's replies, in place of the Experiment's accuracy."""
    instances: Literal["shared", "perUser"] | None = None
    """As in the backend."""
    warmup: Duration | None = None
    """As in the backend."""

    @property
    def is_own_application(self) -> bool:
        """Rather than one more cloudlet of the backend's."""
        return any(getattr(self, name) is not None for name in (*_OF_THE_APPLICATION, "accuracy"))


_OF_THE_APPLICATION = (*ApplicationSettings.model_fields, "instances", "warmup")
_OF_THE_KIND = (*KINDS, "port", "lego", "vision", "footprint", "observe")
"""A pool that gives its own application takes none of these from the backend."""
NOT_TAKEN = {
    "app": ("protocol", "tap", "metrics"),
    "endpoint": ("tap", "instances", *(PoolSettings.model_fields.keys() - {"simulation", "price"})),
}
"""Nor these, which could not apply to one of that kind."""

_HAS_AN_APPLICATION = Rule(
    " || ".join(f"has(self.{field})" for field in (*KINDS, "pools")),
    f"give exactly one of {', '.join(KINDS)} (here, or in every pool)",
    lambda given: not given.isdisjoint((*KINDS, "pools")),
)


class Backend(PoolSettings, ApplicationSettings):
    rules = (_HAS_AN_APPLICATION,)

    instances: Literal["shared", "perUser"] = "shared"
    """Whether users share the replicas, or each has an instance of their own."""
    pools: list[Pool] | None = Field(default=None, min_length=1, max_length=32)
    """Several cloudlets, or several applications. A field that a pool leaves out is taken whole from the
    backend, where it can apply."""
    image_pull_secrets: list[KubernetesObject] | None = Field(default=None, max_length=16)
    """Secrets for pulling the backend's image, as in a pod."""
    warmup: Duration = 2.0
    """How long each instance is sent frames before users start. They are left out of the results."""
    restart: Literal["perRun", "onChange"] = "perRun"
    """Whether instances start afresh for each run, or only when their settings change."""
    startup_timeout: PositiveDuration = 600.0
    """How long instances may take to become ready, a node pool's scaling from zero included."""

    @model_validator(mode="after")
    def _each_application_can_run(self) -> Self:
        check_unique((pool.name for pool in self.pools or ()), "pools")
        if lacking := [pool.name for pool in self.pools or () if not (pool.kind or self.kind)]:
            raise ValueError(f"pool {lacking[0]} needs one of {', '.join(KINDS)}, since the backend has none")
        if self.endpoint and sum(not pool.kind for pool in self.pools or ()) > 1:
            raise ValueError("an endpoint is one instance, so it serves one pool; give each its own endpoint")
        if not self.has_own_applications:
            self._check()
            return self
        for pool in self.pools or ():
            try:
                alone = self.of(pool.name)
                if broken := Backend.broken_rules(set(alone.written())):
                    raise ValueError("; ".join(broken))
                alone._check()
            except ValueError as mistake:
                raise ValueError(f"pool {pool.name}: {mistake}") from None
        return self

    def _check(self) -> None:
        self._settings_are_the_applications()
        self._instances_make_sense()
        self._can_be_spoken_to()
        self._metrics_have_one_port()

    def _settings_are_the_applications(self) -> None:
        for name, settings in (("lego", self.lego), ("vision", self.vision), ("footprint", self.footprint)):
            if settings is not None and self.app not in (None, name):
                raise ValueError(f"{name} is for app: {name}, not app: {self.app}")
        if self.app == "footprint" and self.footprint is None:
            raise ValueError("app: footprint needs footprint, with a path or inline")

    def _instances_make_sense(self) -> None:
        if self.instances == "perUser" and any((p.replicas or 1) > 1 for p in self.resolved_pools()):
            raise ValueError("with instances: perUser there is one instance a user; leave out replicas")
        if self.endpoint is not None:
            settings = [field.alias or name for name, field in PoolSettings.model_fields.items()]
            given = self.resolved_pools()[0].resolved().keys() - {"simulation", "price"}
            unusable = [name for name in settings if name in given]
            if self.instances == "perUser":
                unusable.append("instances: perUser")
            if unusable:
                raise ValueError(f"an endpoint already runs, so {', '.join(unusable)} cannot apply")

    def _can_be_spoken_to(self) -> None:
        protocol = self.effective_protocol
        if self.tap:
            check_tap(protocol, is_own=bool(self.template or self.command))
        if protocol.legacy_gabriel and protocol.legacy_gabriel.results_port == self.port:
            raise ValueError("port is for frames, and must differ from protocol.legacyGabriel.resultsPort")

    def _metrics_have_one_port(self) -> None:
        if self.takes_metrics_port and not (self.metrics and self.metrics.port is None):
            raise ValueError("$(METRICS_PORT) in the command needs metrics, without a port")
        is_fixed = self.command and self.metrics and self.metrics.port
        if is_fixed and (
            self.instances == "perUser" or sum(p.replicas or 1 for p in self.resolved_pools()) > 1
        ):
            raise ValueError("instances cannot share metrics.port; give the command $(METRICS_PORT)")

    @property
    def takes_metrics_port(self) -> bool:
        return any("$(METRICS_PORT)" in argument for argument in self.command or ())

    def server_name(self, host: str) -> str:
        """That the certificate of an instance at this host must have."""
        tls = self.protocol and self.protocol.tls
        return (tls and tls.server_name) or (host if self.endpoint else "localhost")

    @property
    def effective_protocol(self) -> Protocol:
        return (self.protocol or Protocol()).at(self.endpoint)

    @property
    def has_own_applications(self) -> bool:
        """Then the backend's own fields say nothing of what a pool runs: ask `of`."""
        return any(pool.is_own_application for pool in self.pools or ())

    def of(self, *names: str) -> "Backend":
        """The backend of only these pools, which run one application, with that as its own."""
        if not self.has_own_applications:
            return self
        pools = [pool for pool in self.pools or () if pool.name in names]
        pool = pools[0]
        left_out = (*_OF_THE_KIND, *NOT_TAKEN.get(pool.kind, ())) if pool.kind else ()
        fields = {name: getattr(self, name) for name in self.model_fields_set.difference(left_out)}
        fields |= {name: own for name in _OF_THE_APPLICATION if (own := getattr(pool, name)) is not None}
        kept = {"name", *PoolSettings.model_fields}
        fields["pools"] = [
            Pool.model_construct(**{name: getattr(each, name) for name in each.model_fields_set & kept})
            for each in pools
        ]
        return Backend.model_construct(**fields)

    def by_pool(self) -> dict[str, "Backend"]:
        return {name: self.of(name) for name in [pool.name for pool in self.pools or ()] or [DEFAULT_POOL]}

    def resolved_pools(self) -> list[Pool]:
        """With where each runs, and on what."""
        if self.has_own_applications:
            return [backend.resolved_pools()[0] for backend in self.by_pool().values()]
        inherited = self.model_dump(mode="json", exclude_none=True, include=set(PoolSettings.model_fields))
        pools = self.pools or [Pool(name=DEFAULT_POOL)]
        return [Pool.parse({**inherited, **pool.resolved()}) for pool in pools]

    def pools_with_gpus(self) -> set[str]:
        if self.has_own_applications:
            return {name for name, backend in self.by_pool().items() if backend.pools_with_gpus()}
        containers = self.template["spec"]["containers"] if self.template else []
        limits = [name for c in containers for name in (c.get("resources") or {}).get("limits") or ()]
        in_template = any(name.startswith("nvidia.com/") for name in limits)
        return {pool.name for pool in self.resolved_pools() if pool.gpu or in_template}
