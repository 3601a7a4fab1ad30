"""Picks this project's resources out of documents that may hold other Kubernetes objects too."""

import bisect
from collections.abc import Iterator
from itertools import islice

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cloudletbench.manifests.documents import MAX_MISTAKES, Document, Mistake
from cloudletbench.resources.base import API_VERSION, GROUP, FieldPath, Resource, Spec
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.messages import closest, describe, fields_at, model_at, unknown_field
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.traceset import TraceSet

KINDS: dict[str, type[Resource]] = {kind.__name__: kind for kind in (TraceSet, UserPopulation, Experiment)}
_METADATA_FIELDS = (
    *("name", "namespace", "labels", "annotations", "generateName", "uid", "resourceVersion", "generation"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences"),
    *("finalizers", "managedFields", "selfLink"),
)


def objects_in(document: Document) -> Iterator[Document]:
    """The items of a List, or else the document itself."""
    value = document.root.value
    if looks_like_an_object(document) and "spec" not in value and isinstance(value.get("items"), list):
        for item in document.root.children["items"].children.values():
            yield from objects_in(Document(document.file, item))
    else:
        yield document


def looks_like_an_object(document: Document) -> bool:
    value = document.root.value
    return isinstance(value, dict) and not value.keys().isdisjoint(("apiVersion", "kind", "spec"))


def relevant_mistakes(found: list[Mistake], objects: list[Document], used: list[Document]) -> list[Mistake]:
    """Of those in one file's YAML. Another project's object may have duplicate keys or tags, as the output
    of charts often has. A second kind is a missing --- though, which may hide one of ours."""
    if len(found) >= MAX_MISTAKES:
        return found  # The search stopped, so objects may be missing.
    starts = sorted([0, *(document.root.line for document in objects)])
    matter = {0, *(document.root.line for document in used)}
    return [
        mistake
        for mistake in found
        if mistake.field[-1:] in ((), ("kind",), ("items",))
        or starts[bisect.bisect_right(starts, mistake.line or 0) - 1] in matter
    ]


def kind_of(document: Document, mistakes: list[Mistake]) -> type[Resource] | None:
    """None for another project's object, or with a mistake added."""
    value = document.root.value
    if not looks_like_an_object(document):
        message = "this is not a Kubernetes object, which is a mapping with apiVersion, kind and metadata"
        advice = "; if it is a title, put # before it" if isinstance(value, str) else ""
        mistakes.append(document.mistake((), message + advice))
        return None
    version, kind = value.get("apiVersion"), value.get("kind")
    group = str(version).rpartition("/")[0]
    is_our_group = closest(group, [GROUP]) is not None
    if isinstance(kind, str) and kind in KINDS and (is_our_group or "." not in group):
        return KINDS[kind]  # Kubeflow and Argo have Experiments too, in groups of their own.
    match = closest(str(kind), KINDS)
    if kind is None:
        mistakes.append(document.mistake(("kind",), "this field is required"))
    elif str(kind).endswith("List") and version is not None:
        pass
    elif is_our_group or (match and version is None):
        advice = f"did you mean {match}?" if match else f"the kinds are {', '.join(KINDS)}"
        mistakes.append(document.mistake(("kind",), f"{API_VERSION} has no kind {kind}; {advice}"))
        return KINDS.get(match or "")
    elif version is None:
        mistakes.append(document.mistake(("apiVersion",), "this field is required"))
    return None


def parse_resource(kind: type[Resource], document: Document, mistakes: list[Mistake]) -> Resource | None:
    metadata = document.node_at(("metadata",))
    for name in islice(metadata.value if metadata and isinstance(metadata.value, dict) else (), MAX_MISTAKES):
        if name not in _METADATA_FIELDS:
            advice = f"; did you mean {match}?" if (match := closest(name, _METADATA_FIELDS)) else ""
            mistakes.append(document.mistake(("metadata", name), f"no such field{advice}"))
    mistakes.extend(islice(empty_unknown_fields(kind, document), MAX_MISTAKES))
    try:
        return kind.parse({**document.root.value, "kind": kind.__name__})
    except ValidationError as invalid:
        mistakes.extend(explain(invalid, kind, document))
        return None


def explain(invalid: ValidationError, model: type[Spec], document: Document) -> Iterator[Mistake]:
    errors = invalid.errors(include_url=False)[:MAX_MISTAKES]
    unknown = [error["loc"] for error in errors if error["type"] == "extra_forbidden"]
    meant = {(*path[:-1], closest(str(path[-1]), fields_at(model, path[:-1]))) for path in unknown}
    for error in errors:
        if not (error["type"] == "missing" and error["loc"] in meant):
            yield document.mistake(error["loc"], _describe(error, model, document))
    # pydantic checks an object's rules only once all its fields are right.
    around = {error["loc"][:length] for error in errors for length in range(len(error["loc"]))}
    for path in sorted(around - {path[:-1] for path in unknown}, key=str):
        part, node = model_at(model, path), document.node_at(path)
        if part and node and isinstance(node.value, dict):
            yield from (document.mistake(path, broken) for broken in part.broken_rules(set(node.value)))


def empty_unknown_fields(model: type[Spec], document: Document, path: FieldPath = ()) -> Iterator[Mistake]:
    """The model never sees them, since null means not given."""
    node = document.node_at(path)
    if node and model_at(model, path) and path[:1] != ("metadata",):
        for key, child in node.children.items():
            if child.value is None and isinstance(key, str) and key not in fields_at(model, path):
                yield document.mistake((*path, key), unknown_field(model, (*path, key)))
            yield from empty_unknown_fields(model, document, (*path, key))


def _describe(error: ErrorDetails, model: type[Spec], document: Document) -> str:
    path, message = error["loc"], describe(error, model)
    node = document.node_at(path)
    if node and error["type"] == "missing":
        return "it needs a value"
    for name, child in node.children.items() if node and error["type"] == "value_error" else ():
        if child.value is None and model_at(model, (*path, name)) and str(name) in message:
            message += f"; an empty `{name}:` counts as not given, so write `{name}: {{}}`"
    return message
