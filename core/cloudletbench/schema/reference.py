"""The reference page: every field of every resource, from the schemas of the CRDs."""

import json
from collections.abc import Iterator

from cloudletbench import catalogue
from cloudletbench.resources.base import API_VERSION
from cloudletbench.schema.crds import CATEGORY, KINDS, resource_schema
from cloudletbench.schema.openapi import OPAQUE, RULES, Schema
from cloudletbench.units import PATTERN_NAMES

_INTRODUCTION = f"""\
<!-- Generated from core/cloudletbench/resources by hack/generate_reference.py. Do not edit. -->
# Resource reference

Every field of `{API_VERSION}`. `kubectl explain experiment.spec.backend` shows the same text, and
`kubectl get {CATEGORY}` lists all three kinds.

[Files](files.md) says how manifests are read and how durations, rates and percentages are written, and
[limits](limits.md) how large things may be."""

_TYPE_NAMES = {"string": "text", "boolean": "true or false"}


def reference_page() -> str:
    blocks = [_INTRODUCTION]
    for kind in KINDS:
        schema = resource_schema(kind)
        blocks += [f"## {kind.name}", f"{schema['description']} Short name: `{kind.short_name}`."]
        described: dict[str, str] = {}
        for part in ("spec", "status"):
            blocks += _sections(f"{kind.name}.{part}", schema["properties"][part], described)
    return "\n\n".join(blocks) + "\n"


def _sections(path: str, schema: Schema, described: dict[str, str]) -> Iterator[str]:
    """`described` has the path of each shape that has a section, so that no shape gets two."""
    rows, parts = [], []
    for name, field in schema["properties"].items():
        inner, target = field.get("items", field), None
        if inner.get("properties"):
            shape = json.dumps([inner["properties"], inner.get(RULES)])
            target = described.setdefault(shape, f"{path}.{name}")
            if target == f"{path}.{name}":
                parts.append((target, inner))
        default = f"`{_plain(field['default'])}`" if "default" in field else ""
        default = "required" if name in schema.get("required", ()) else default
        description = field["description"].replace("|", r"\|")
        rows.append(f"| `{name}` | {_type(field, target)} | {default} | {description} |")
    yield f"### {path}"
    yield "\n".join(["| Field | Type | Default | Meaning |", "|---|---|---|---|", *rows])
    if rules := [rule["message"] for rule in schema.get(RULES, ()) if "oldSelf" not in rule["rule"]]:
        yield f"Rules: {'; '.join(rules)}."
    for part_path, part in parts:
        yield from _sections(part_path, part, described)


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _type(field: Schema, target: str | None) -> str:
    if "items" in field:
        limit = f" (at most {field['maxItems']})" if "maxItems" in field else ""
        return f"list{limit} of {_type(field['items'], target)}"
    if target:
        return f"[object](#{target.lower().replace('.', '')})"
    if "additionalProperties" in field:
        return f"map of {_type(field['additionalProperties'], None)}"
    if field.get("enum") == list(catalogue.names()):
        return "a name in the [catalogue](catalogue.md)"
    if "enum" in field:
        return ", ".join(f"`{choice}`" for choice in field["enum"])
    if field.get("x-kubernetes-int-or-string"):
        return "quantity"
    if field.get(OPAQUE):
        return "Kubernetes object" if "type" in field else "any value"
    if field["type"] == "object":
        return "`{}`"
    return PATTERN_NAMES.get(field.get("pattern", "")) or _TYPE_NAMES.get(field["type"]) or _number(field)


def _number(field: Schema) -> str:
    text = str(field["type"])
    if "minimum" in field:
        text += f" {'above' if field.get('exclusiveMinimum') else 'from'} {_plain(field['minimum'])}"
    if "maximum" in field:
        text += f" {'below' if field.get('exclusiveMaximum') else 'to'} {_plain(field['maximum'])}"
    return text
