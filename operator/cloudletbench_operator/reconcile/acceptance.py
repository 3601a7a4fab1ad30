"""Holds a resource to the rules of `cloudletbench validate`, in its words."""

import json
from typing import TypeVar

from cloudletbench.errors import InputError
from cloudletbench.manifests.documents import parse_documents
from cloudletbench.manifests.mistakes import Mistake
from cloudletbench.manifests.objects import parse_resource
from cloudletbench.plan.checks import resource_problems
from cloudletbench.resources.base import API_VERSION, Resource, format_path
from cloudletbench_operator.settings import Object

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
