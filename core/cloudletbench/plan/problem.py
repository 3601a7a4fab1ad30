"""A mistake that shows only once a resource is read, with the field that holds it."""

from dataclasses import dataclass

from cloudletbench.redaction import redacted_text
from cloudletbench.resources.base import FieldPath, Resource, format_path

SWEEP: FieldPath = ("spec", "sweep")


@dataclass(frozen=True)
class Problem:
    resource: Resource
    field: FieldPath
    message: str

    def __str__(self) -> str:
        kind, name = type(self.resource).__name__, self.resource.name
        return f"{kind} {name}: {format_path(self.field)}: {redacted_text(self.message)}"
