"""What the resources' own models cannot check: how they fit together, and where they can run."""

import json
import sys
from collections.abc import Iterator, Mapping
from typing import Literal

from cloudletbench.errors import InputError
from cloudletbench.footprint.files import footprint_findings
from cloudletbench.plan.accuracy_checks import accuracy_problems
from cloudletbench.plan.applications import applications
from cloudletbench.plan.conversation_checks import conversation_findings
from cloudletbench.plan.grpc_checks import grpc_findings
from cloudletbench.plan.link_traces import link_trace_fields
from cloudletbench.plan.placement import place
from cloudletbench.plan.points import (
    PointError,
    application_points,
    bad_points,
    bad_search_bounds,
    each_point,
    format_parameters,
    sweep_settings,
    written_points,
)
from cloudletbench.plan.reach import Reach
from cloudletbench.plan.setup import SWEEP, Findings, Problem, Setup
from cloudletbench.plan.user_checks import arrival_findings, user_findings
from cloudletbench.plan.vision_checks import (
    cluster_weights_findings,
    device_backend_findings,
    device_findings,
    served_findings,
    stream_findings,
    vision_findings,
)
from cloudletbench.resources.backend import Backend, Pool
from cloudletbench.resources.base import FieldPath, Resource, format_path
from cloudletbench.resources.domains import too_few_arrivals
from cloudletbench.resources.experiment import CapacitySearch, Experiment
from cloudletbench.resources.lego_tasks import most_steps
from cloudletbench.resources.observe import Observe
from cloudletbench.resources.population import PopulationSpec, UserPopulation
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.resources.vision import Vision
from cloudletbench.results.runs import Point

Where = Literal["local", "cluster"] | None
"""None checks only what holds in both places."""
RUN_CLUSTER = "`cloudletbench run --cluster`"
"""The remedy for a path, since it uploads what the path names."""


def check_setup(setup: Setup, *, where: Where) -> None:
    if problems := setup_problems(setup, where):
        raise InputError("\n".join(map(str, problems)))


def setup_problems(setup: Setup, where: Where) -> list[Problem]:
    problems = [p for resource in setup.resources for p in resource_problems(resource, where)]
    if where == "cluster":
        problems += _in_other_namespaces(setup.experiment, setup.references)
    if too_much := list(excesses(setup)):
        return problems + too_much
    try:
        at_points = list(_point_problems(setup, where, said={problem.message for problem in problems}))
        at_points += accuracy_problems(setup)
    except PointError:
        return problems + bad_points(setup)
    return [*problems, *at_points, *bad_search_bounds(setup)]


def step_mismatches(setup: Setup, traces: Mapping[str, TraceInfo]) -> list[str]:
    """Warnings only, since a recording may show just the first steps of the task."""
    messages = []
    for point in application_points(setup) if traces else ():
        trace, lego = traces.get(point.trace_set), point.backend.lego
        if trace and lego and trace.steps not in (len(lego.bitmaps), most_steps(lego.bitmaps, lego.forks)):
            messages.append(
                f"TraceSet {point.trace_set} has {trace.steps} steps, but the backend guides a task of "
                f"{len(lego.bitmaps)}; if it shows another task, describe that under lego"
            )
    return list(dict.fromkeys(messages))


def resource_problems(resource: Resource, where: Where) -> list[Problem]:
    """What keeps one resource from running there, whatever it is used with."""
    findings: Findings = iter(())
    if isinstance(resource, TraceSet):
        findings = _trace_set_findings(resource, where)
    elif isinstance(resource, UserPopulation):
        findings = _population_findings(resource.spec, where)
    elif isinstance(resource, Experiment):
        findings = _experiment_findings(resource, where)
    return [Problem(resource, ("spec", *field), message) for field, message in findings]


def _trace_set_findings(trace_set: TraceSet, where: Where) -> Findings:
    spec = trace_set.spec
    for field in spec.local_fields if where == "cluster" else ():
        advice = f"use {RUN_CLUSTER}, or `cloudletbench trace push` and the digest that it prints"
        yield field, f"a cluster cannot read a {field[-1]} on your machine; {advice}"
    for field in spec.claim_fields if where == "local" else ():
        yield field, "a volume claim can be read only on a cluster; give a path or a url"
    if (domains := spec.domains) and domains.count:
        targets = domains.pairs.count if domains.pairs else len(domains.targets or ())
        if domains.count < targets:
            yield ("domains", "count"), too_few_arrivals(domains.count, targets)


def _population_findings(population: PopulationSpec, where: Where) -> Findings:
    if where == "cluster":
        for field, _ in link_trace_fields(population.written()):
            yield field, f"a cluster cannot read a link trace's path; use {RUN_CLUSTER}"


def _experiment_findings(experiment: Experiment, where: Where) -> Findings:
    yield from _backend_findings(experiment.spec.backend, where)
    yield from device_findings(experiment.spec)
    if where == "local" and experiment.spec.shaping == "netem" and sys.platform != "linux":
        yield ("shaping",), "netem needs Linux; use shaping: auto or model"


def _backend_findings(backend: Backend, where: Where) -> Findings:
    holders: list[tuple[FieldPath, Backend | Pool]] = [(("backend",), backend)]
    holders += [(("backend", "pools", index), pool) for index, pool in enumerate(backend.pools or ())]
    for at, settings in holders:
        yield from (((*at, *field), message) for field, message in _settings_findings(settings, where))


def _settings_findings(settings: Backend | Pool, where: Where) -> Findings:
    if where == "cluster" and settings.command:
        yield ("command",), "a command runs only locally; on a cluster, give a template and a port"
    if where == "local" and settings.template:
        yield ("template",), "a template runs only on a cluster; use --cluster, or give a command"
    if where != "local" and settings.template and settings.template["spec"].get("hostNetwork"):
        message = "hostNetwork is not supported, since instances on one node would compete for the port"
        yield ("template", "spec", "hostNetwork"), message
    yield from footprint_findings(settings.footprint)
    if settings.cpu_set and where == "cluster":
        yield ("cpuSet",), "cpuSet is for local runs; on a cluster, set resources"
    if settings.cpu_set and where == "local" and sys.platform != "linux":
        yield ("cpuSet",), "cpuSet needs Linux; leave it out"
    if settings.observe:
        yield from ((("observe", *field), why) for field, why in _observe_findings(settings.observe, where))


def _observe_findings(observe: Observe, where: Where) -> Findings:
    (given,) = observe.written()
    if where == "local" and observe.selector:
        yield (
            (given,),
            "a selector names pods of a cluster; use --cluster, or give a pid, a pidFile or a port",
        )
    if where == "cluster" and not observe.selector:
        yield (given,), "a process is observed only in a local run; on a cluster, give its pods' selector"


def _in_other_namespaces(experiment: Experiment, references: list[Resource]) -> Iterator[Problem]:
    home = experiment.metadata.namespace
    for resource in references:
        if home and resource.metadata.namespace not in (None, home):
            message = f"it must be in {home}, the namespace of Experiment {experiment.name}"
            yield Problem(resource, ("metadata", "namespace"), message)


def _point_findings(setup: Setup, point: Point, where: Where) -> Findings:
    yield from _backend_findings(point.backend, where)
    if point.population:
        for field, message in _population_findings(point.population, where):
            yield ("population", *field), message
        yield from arrival_findings(setup.spec, point.population)
    found = applications(point, with_idle=True)
    # The Experiment's bounds on tokens need reach only one of those that take its objective.
    reach = any(not each.objective and each.point.backend.effective_protocol.generates for each in found)
    for each in found:
        for field, message in _application_findings(each.setup(setup), each.point, where):
            if not (field[0] == "objective" and reach and not each.objective):
                yield each.finding(setup, field, message)
    for pool, backend in point.backend.by_pool().items() if len(found) > 1 else ():
        served = (each.point for each in found if each.is_served_by(pool))
        if backend.app == "vision" and len({own.trace_set for own in served}) > 1:
            message = f"app: vision learns from one TraceSet, but pool {pool} is sent several; add a pool"
            yield ("population",), message


def _application_findings(setup: Setup, point: Point, where: Where) -> Findings:
    if point.on_device and setup.spec.backend.app == "vision":
        yield from device_backend_findings(point.backend)
    yield from _domain_findings(setup, point)
    if where == "cluster":
        yield from cluster_weights_findings(point.backend.vision)
    yield from protocol_findings(point, setup.spec.capacity)
    yield from grpc_findings(point.backend.effective_protocol, setup.spec.accuracy)
    yield from conversation_findings(setup.spec, point, setup.trace_sets[point.trace_set].spec)
    if point.population:
        yield from user_findings(point.population, setup.trace_sets[point.trace_set].spec)
    rendered, lego = setup.trace_sets[point.trace_set].spec.rendered, point.backend.lego
    if rendered and lego and (rendered.bitmaps != lego.bitmaps or set(rendered.forks) - set(lego.forks)):
        message = (
            f"the backend guides another task than TraceSet {point.trace_set} shows, so nobody could finish; "
            "leave lego out, and it takes the TraceSet's"
        )
        yield ("backend", "lego"), message


def _domain_findings(setup: Setup, point: Point) -> Findings:
    domains, app = setup.trace_sets[point.trace_set].spec.domains, point.backend.app
    if app == "vision" and domains is None:
        message = f"app: vision needs labelled images, but TraceSet {point.trace_set} has no domains"
        yield ("traceSet",), message
    elif app == "lego" and domains:
        yield ("backend", "app"), f"TraceSet {point.trace_set} has domains, not a LEGO task; use app: vision"
    elif app == "vision" and domains:
        vision, served = point.backend.vision or Vision(), not point.on_device
        task, shift, has_source = domains.task, domains.shift, domains.has_source_images is not False
        found = list(vision_findings(vision, task=task, shift=shift, served=served, has_source=has_source))
        found += () if served else stream_findings(vision, domains.stream_orders, domains.interleaving)
        for field, message in found:
            yield ("backend", "vision", *field), message
    if domains and not point.on_device:
        yield from served_findings(point, domains.task)


def _point_problems(setup: Setup, where: Where, *, said: set[str]) -> Iterator[Problem]:
    """Each message once, at the first point that it is true of."""
    reach = Reach(setup, where)
    for point, settings in zip(each_point(setup), written_points(setup), strict=True):
        reach.note(point, settings)
        for field, message in _point_findings(setup, point, where):
            if message in said:
                continue
            said.add(message)
            if point.parameters:
                place = f"at {format_parameters(point.parameters)}: {format_path(field)}"
                yield Problem(setup.experiment, SWEEP, f"{place}: {message}")
            else:
                yield Problem(setup.experiment, ("spec", *field), message)
    yield from reach.problems()


def protocol_findings(point: Point, search: CapacitySearch | None) -> Findings:
    if point.backend.app or point.on_device:
        return
    backend, protocol = point.backend, point.backend.effective_protocol
    if protocol.legacy_gabriel and backend.instances != "perUser":
        seats = place(point, users_per_shard=point.users).seats
        if (search and search.max_users > 1) or len({seat.instance for seat in seats}) < len(seats):
            remedy = "it can have one user" if backend.endpoint else "set instances: perUser"
            message = f"a legacy Gabriel server gives its results to any one of its clients; {remedy}"
            yield ("backend", "protocol", "legacyGabriel"), message
    if protocol.http:
        for group in point.groups:
            if group.fewest_tokens > protocol.connections:
                message = (
                    f"group {group.name} asks for {group.fewest_tokens} tokens, and each takes a connection; "
                    f"raise protocol.http.maxConnections from {protocol.connections}"
                )
                yield ("backend",), message


MAX_RUNS = 1_000_000
MAX_SWEEP_BYTES = 128 * 2**20
"""Of all points' populations and backends as JSON. The time to check a sweep grows with it."""


def excesses(setup: Setup) -> Iterator[Problem]:
    if (sweep := setup.spec.sweep) is None:
        return
    try:
        points = len(sweep_settings(setup))
    except InputError as error:
        yield Problem(setup.experiment, SWEEP, str(error))
        return
    if (runs := points * setup.spec.repetitions) > MAX_RUNS:
        message = f"at {points:,} points that is {runs:,} runs, and the limit is {MAX_RUNS:,}"
        yield Problem(setup.experiment, ("spec", "repetitions"), message)
    swept = sum(_size(axis.values) * points // len(axis.values) for axis in sweep.axes or ())
    if (size := points * _point_size(setup) + swept) > MAX_SWEEP_BYTES:
        message = (
            f"written out, its {points:,} points are {size >> 20:,} MiB, and the limit is "
            f"{MAX_SWEEP_BYTES >> 20} MiB; split it into several Experiments"
        )
        yield Problem(setup.experiment, SWEEP, message)


def _point_size(setup: Setup) -> int:
    population = setup.population.spec.written() if setup.population else {}
    groups = population.pop("groups", [{}])
    # Each group has a copy of what it inherits.
    return _size(setup.spec.backend.written()) + _size(groups) + len(groups) * _size(population)


def _size(written: object) -> int:
    return len(json.dumps(written))
