"""Every mistake of one resource, each with its line."""

from collections.abc import Iterator

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cloudletbench.manifests.documents import Document
from cloudletbench.manifests.mistakes import MAX_MISTAKES, Mistake
from cloudletbench.resources.base import FieldPath, Spec
from cloudletbench.resources.wording import closest, describe, fields_at, model_at, unknown_field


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
