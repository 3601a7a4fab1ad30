"""Holds a resource to the rules of `cloudletbench validate`. That is all that a UserPopulation needs."""

import json
from typing import TypeVar

from cloudletbench.errors import InputError
from cloudletbench.manifests.documents import Mistake, parse_documents
from cloudletbench.manifests.objects import parse_resource
from cloudletbench.plan.checks import resource_problems
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.resources.base import API_VERSION, Resource, format_path
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.status import UserPopulationStatus
from cloudletbench_operator.reconcile import conditions
from cloudletbench_operator.reconcile.conditions import condition_events, status_of, with_condition
from cloudletbench_operator.reconcile.decision import Decision, Observed
from cloudletbench_operator.settings import Object, Settings

R = TypeVar("R", bound=Resource)


def accept(kind: type[R], resource: Object) -> R:
    """Raises InputError. Annotations are left out, since kubectl keeps a copy of the object in one."""
    metadata = {key: resource["metadata"][key] for key in ("name", "namespace")}
    written = {"apiVersion": API_VERSION, "metadata": metadata, "spec": resource.get("spec")}
    mistakes: list[Mistake] = []
    documents = parse_documents(kind.__name__, json.dumps(written).encode(), mistakes)
    parsed = parse_resource(kind, documents[0], mistakes) if documents else None
    if mistakes or not isinstance(parsed, kind):
        found = [(mistake.field, mistake.message) for mistake in mistakes]
    elif not (
        found := [(problem.field, problem.message) for problem in resource_problems(parsed, "cluster")]
    ):
        return parsed
    prefix = f"{kind.__name__} {metadata['name']}"
    lines = (": ".join(filter(None, (prefix, format_path(field), message))) for field, message in found)
    raise InputError("\n".join(lines))


def reconcile_population(observed: Observed, settings: Settings, now: float) -> Decision:
    before = status_of(observed.resource, UserPopulationStatus)
    try:
        accept(UserPopulation, observed.resource)
        cause = Cause(Reason.ACCEPTED, "The UserPopulation is valid")
    except InputError as mistake:
        cause = Cause(Reason.INVALID_SPEC, str(mistake))
    status = with_condition(before, conditions.ACCEPTED, cause.reason == Reason.ACCEPTED, cause, now)
    return Decision(status, events=condition_events(before, status, conditions.ACCEPTED))
