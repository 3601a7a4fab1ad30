"""Turns a pydantic model into a structural schema, the subset of OpenAPI that a CRD takes."""

import ast
import functools
import inspect
import itertools
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from cloudletbench.resources.base import Spec

Schema = dict[str, Any]

RULES = "x-kubernetes-validations"
OPAQUE = "x-kubernetes-preserve-unknown-fields"
_RESERVED_IN_CEL = {
    *("true", "false", "null", "in", "as", "break", "const", "continue", "else", "for", "function", "if"),
    *("import", "let", "loop", "package", "namespace", "return", "var", "void", "while"),
}
_FIRST_KEYS = ("description", "type", "format", "default", "enum", "required")
_LAST_KEYS = ("properties", "items", "additionalProperties")


def cel_name(field: str) -> str:
    return f"__{field}__" if field in _RESERVED_IN_CEL else field


def structural_schema(model: type[BaseModel], *, defaults: bool = True) -> Schema:
    generated = model.model_json_schema(schema_generator=_Generator)
    return _flatten(generated, generated.get("$defs", {}), defaults)


class DescribingGenerator(GenerateJsonSchema):
    """Describes fields by their docstrings.

    pydantic's `use_attribute_docstrings` would parse every model's source at the start of every process.
    """

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        generated, model = super().model_schema(schema), schema["cls"]
        for name, field in model.model_fields.items():
            owner = next(base for base in model.__mro__ if name in inspect.get_annotations(base))
            if docstring := _docstrings(inspect.getfile(owner)).get((owner.__name__, name)):
                generated["properties"].get(field.alias or name, {}).setdefault("description", docstring)
        return generated


@functools.cache
def _docstrings(file: str) -> dict[tuple[str, str], str]:
    """By class and field."""
    classes = (
        node for node in ast.walk(ast.parse(Path(file).read_bytes())) if isinstance(node, ast.ClassDef)
    )
    found = {}
    for owner in classes:
        for pair in itertools.pairwise(owner.body):
            match pair:
                case ast.AnnAssign(ast.Name(field)), ast.Expr(ast.Constant(str(text))):
                    found[owner.name, field] = inspect.cleandoc(text)
    return found


class _Generator(DescribingGenerator):
    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        generated = super().model_schema(schema)
        model = schema["cls"]
        for name, field in model.model_fields.items():
            described = generated["properties"].get(field.alias or name, {})
            # A default object would leak into other variants, and override what a field inherits.
            if isinstance(described.pop("default", None), str | int | float):
                # As a manifest writes it: 5s, not 5.0.
                adapter: TypeAdapter[Any] = TypeAdapter(field.rebuild_annotation())
                described["default"] = adapter.dump_python(field.default, mode="json")
        # CEL cannot see such fields. The operator still holds their rules, by Accepted=False.
        hidden = {name for name, field in generated.get("properties", {}).items() if _is_untyped(field)}
        rules = model.all_rules() if issubclass(model, Spec) else []
        if rules := [rule for rule in rules if hidden.isdisjoint(rule.fields)]:
            generated[RULES] = [
                {
                    "rule": re.sub(r"(?<=self\.)\w+", lambda name: cel_name(name[0]), rule.cel),
                    "message": rule.message,
                }
                for rule in rules
            ]
        return generated


def _is_untyped(field: Schema) -> bool:
    """Whether it takes any value, or is a list or a map of such."""
    if "anyOf" in field:
        return any(map(_is_untyped, field["anyOf"]))
    inner = field.get("items") or field.get("additionalProperties")
    return _is_untyped(inner) if isinstance(inner, dict) else OPAQUE in field and "type" not in field


def _flatten(source: Schema, definitions: dict[str, Schema], defaults: bool) -> Schema:
    schema = dict(source)
    if variants := schema.pop("anyOf", None):
        # The API server drops a null, which then means "not given".
        others = [variant for variant in variants if variant != {"type": "null"}]
        if len(others) != 1:
            raise TypeError(f"a structural schema has no unions: {variants}")
        return _flatten({**others[0], **schema}, definitions, defaults)
    if reference := schema.pop("$ref", None):
        return _flatten({**definitions[reference.rpartition("/")[2]], **schema}, definitions, defaults)
    for key in ("title", "$defs", *(() if defaults else ("default",))):
        schema.pop(key, None)
    # A structural schema cannot constrain a map's keys, so `validate` and the operator do.
    schema.pop("propertyNames", None)
    if by_pattern := schema.pop("patternProperties", None):
        [schema["additionalProperties"]] = by_pattern.values()
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if exclusive in schema:
            schema[bound], schema[exclusive] = schema[exclusive], True
    if schema.get("maximum", 0) >= 2**63:
        # The API server's integers end there anyway, and its bounds are floats.
        del schema["maximum"], schema["exclusiveMaximum"]
        schema["format"] = "int64"
    if "description" in schema:
        schema["description"] = " ".join(schema["description"].split())
    if isinstance(schema.get("additionalProperties"), bool) and schema.pop("additionalProperties"):
        schema[OPAQUE] = True
    for key in ("items", "additionalProperties"):
        if key in schema:
            schema[key] = _flatten(schema[key], definitions, defaults)
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {name: _flatten(field, definitions, defaults) for name, field in fields}
    items = schema.get("items", {})
    if "name" in items.get("required", ()):
        # Resources of different kinds often share a name.
        keys = [key for key in ("kind", "name") if key in items["required"]]
        schema |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys}
    if items == {OPAQUE: True}:
        items["nullable"] = True  # In a sweep, null unsets a field.
    order = [*_FIRST_KEYS, *(key for key in schema if key not in _LAST_KEYS), *_LAST_KEYS]
    return {key: schema[key] for key in order if key in schema}
