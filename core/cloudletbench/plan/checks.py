"""What the resources' own models cannot check: how they fit together, and where they can run."""

import sys
from collections.abc import Iterator, Mapping
from typing import Literal

from cloudletbench.errors import InputError
from cloudletbench.footprint.files import footprint_findings
from cloudletbench.lego.graph import most_steps
from cloudletbench.plan import on_device
from cloudletbench.plan.accuracy_checks import accuracy_problems
from cloudletbench.plan.bad_points import bad_points, bad_search_bounds
from cloudletbench.plan.limits import excesses
from cloudletbench.plan.link_traces import link_trace_fields
from cloudletbench.plan.points import PointError, each_point, format_parameters
from cloudletbench.plan.problem import SWEEP, Problem
from cloudletbench.plan.protocol_checks import protocol_findings
from cloudletbench.plan.reach import Reach
from cloudletbench.plan.runs import Point
from cloudletbench.plan.served import served_findings
from cloudletbench.plan.setup import Setup
from cloudletbench.plan.vision_checks import vision_findings
from cloudletbench.plan.weight_checks import cluster_weights_findings
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.base import FieldPath, Resource, format_path
from cloudletbench.resources.domains import too_few_arrivals
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import PopulationSpec, UserPopulation
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.resources.vision import Vision
from cloudletbench.results.attempt import TraceInfo
from cloudletbench.users.checks import user_findings

Where = Literal["local", "cluster"] | None
"""None checks only what holds in both places."""

RUN_CLUSTER = "`cloudletbench run --cluster`"
"""The remedy for a path, since it uploads what the path names."""

_Findings = Iterator[tuple[FieldPath, str]]


def check_setup(setup: Setup, *, where: Where) -> None:
    if problems := setup_problems(setup, where):
        raise InputError("\n".join(map(str, problems)))


def setup_problems(setup: Setup, where: Where) -> list[Problem]:
    references = setup.references
    problems = [p for resource in (*references, setup.experiment) for p in resource_problems(resource, where)]
    if where == "cluster":
        problems += _in_other_namespaces(setup.experiment, references)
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
    for point in each_point(setup) if traces else ():
        trace, lego = traces.get(point.trace_set), point.backend.lego
        if trace and lego and trace.steps not in (len(lego.bitmaps), most_steps(lego.bitmaps, lego.forks)):
            messages.append(
                f"TraceSet {point.trace_set} has {trace.steps} steps, but the backend guides a task of "
                f"{len(lego.bitmaps)}; if it shows another task, describe that under lego"
            )
    return list(dict.fromkeys(messages))


def resource_problems(resource: Resource, where: Where) -> list[Problem]:
    """What keeps one resource from running there, whatever it is used with."""
    findings: _Findings = iter(())
    if isinstance(resource, TraceSet):
        findings = _trace_set_findings(resource, where)
    elif isinstance(resource, UserPopulation):
        findings = _population_findings(resource.spec, where)
    elif isinstance(resource, Experiment):
        findings = _experiment_findings(resource, where)
    return [Problem(resource, ("spec", *field), message) for field, message in findings]


def _trace_set_findings(trace_set: TraceSet, where: Where) -> _Findings:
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


def _population_findings(population: PopulationSpec, where: Where) -> _Findings:
    if where == "cluster":
        for field, _ in link_trace_fields(population.written()):
            yield field, f"a cluster cannot read a link trace's path; use {RUN_CLUSTER}"


def _experiment_findings(experiment: Experiment, where: Where) -> _Findings:
    yield from _backend_findings(experiment.spec.backend, where)
    yield from on_device.experiment_findings(experiment.spec)
    if where == "local" and experiment.spec.shaping == "netem" and sys.platform != "linux":
        yield ("shaping",), "netem needs Linux; use shaping: auto or model"


def _backend_findings(backend: Backend, where: Where) -> _Findings:
    if where == "cluster" and backend.command:
        yield ("backend", "command"), "a command runs only locally; on a cluster, give a template and a port"
    if where == "local" and backend.template:
        yield ("backend", "template"), "a template runs only on a cluster; use --cluster, or give a command"
    if where != "local" and backend.template and backend.template["spec"].get("hostNetwork"):
        message = "hostNetwork is not supported, since instances on one node would compete for the port"
        yield ("backend", "template", "spec", "hostNetwork"), message
    yield from footprint_findings(backend)
    pools = [(("pools", index), pool) for index, pool in enumerate(backend.pools or ())]
    for field, settings in [((), backend), *pools]:
        if settings.cpu_set and where == "cluster":
            yield ("backend", *field, "cpuSet"), "cpuSet is for local runs; on a cluster, set resources"
        if settings.cpu_set and where == "local" and sys.platform != "linux":
            yield ("backend", *field, "cpuSet"), "cpuSet needs Linux; leave it out"


def _in_other_namespaces(experiment: Experiment, references: list[Resource]) -> Iterator[Problem]:
    home = experiment.metadata.namespace
    for resource in references:
        if home and resource.metadata.namespace not in (None, home):
            message = f"it must be in {home}, the namespace of Experiment {experiment.name}"
            yield Problem(resource, ("metadata", "namespace"), message)


def _point_findings(setup: Setup, point: Point, where: Where) -> _Findings:
    yield from _backend_findings(point.backend, where)
    if point.on_device and setup.spec.backend.app == "vision":
        yield from on_device.backend_findings(point.backend)
    yield from _domain_findings(setup, point)
    if where == "cluster":
        yield from cluster_weights_findings(point.backend.vision)
    yield from protocol_findings(point, setup.spec.capacity)
    for field, message in _population_findings(point.population, where):
        yield ("population", *field), message
    if not point.on_device:
        yield from user_findings(setup.spec, point.population, setup.trace_sets[point.trace_set].spec)
    rendered, lego = setup.trace_sets[point.trace_set].spec.rendered, point.backend.lego
    if rendered and lego and (rendered.bitmaps != lego.bitmaps or set(rendered.forks) - set(lego.forks)):
        message = (
            f"the backend guides another task than TraceSet {point.trace_set} shows, so nobody could finish; "
            "leave lego out, and it takes the TraceSet's"
        )
        yield ("backend", "lego"), message


def _domain_findings(setup: Setup, point: Point) -> _Findings:
    domains, app = setup.trace_sets[point.trace_set].spec.domains, point.backend.app
    if app == "vision" and domains is None:
        yield (
            ("traceSet",),
            f"app: vision needs labelled images, but TraceSet {point.trace_set} has no domains",
        )
    elif app == "lego" and domains:
        yield ("backend", "app"), f"TraceSet {point.trace_set} has domains, not a LEGO task; use app: vision"
    elif app == "vision" and domains:
        vision, served = point.backend.vision or Vision(), not point.on_device
        for field, message in vision_findings(vision, task=domains.task, shift=domains.shift, served=served):
            yield ("backend", "vision", *field), message
    if domains and not point.on_device:
        yield from served_findings(point, domains.task)


def _point_problems(setup: Setup, where: Where, *, said: set[str]) -> Iterator[Problem]:
    """Each message once, at the first point that it is true of."""
    reach = Reach(setup, is_live=where is not None, is_local=where == "local")
    for point in each_point(setup):
        reach.note(point)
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
