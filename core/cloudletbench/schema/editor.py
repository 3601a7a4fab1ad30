"""The JSON Schema with which editors complete and check manifests."""

from pydantic.json_schema import JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from cloudletbench.resources.base import API_VERSION, PATTERN_HINTS, Rule, Spec
from cloudletbench.schema.crds import KINDS
from cloudletbench.schema.openapi import DescribingGenerator, Schema
from cloudletbench.units import PATTERN_NAMES


def editor_schema() -> Schema:
    """For one document. Other Kubernetes objects pass, since they may share a file with ours."""
    models = [kind.model for kind in KINDS]
    _, generated = models_json_schema(
        [(model, "validation") for model in models],
        ref_template="#/definitions/{model}",
        schema_generator=_Generator,
    )
    ours = {
        "required": ["apiVersion", "kind"],
        "properties": {"apiVersion": {"const": API_VERSION}, "kind": {"enum": [kind.name for kind in KINDS]}},
        "allOf": [
            {
                "if": {"required": ["kind"], "properties": {"kind": {"const": kind.name}}},
                "then": {"$ref": f"#/definitions/{kind.name}"},
            }
            for kind in KINDS
        ],
    }
    return {
        # The newest draft that all editors know.
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "cloudletbench",
        "if": {"required": ["apiVersion"], "properties": {"apiVersion": {"pattern": "^(?!cloudlet).+"}}},
        "else": ours,
        "definitions": generated["$defs"],
    }


class _Generator(DescribingGenerator):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        """Editors would offer null for every optional field, where leaving it out is meant."""
        return self.generate_inner(schema["schema"])

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        generated = super().model_schema(schema)
        for field in generated["properties"].values():
            # Pydantic gives 5.0 for 5s, and editors would fill that in.
            field.pop("default", None)
            _adapt(field)
        model = schema["cls"]
        if issubclass(model, Spec) and (rules := model.all_rules()):
            generated["allOf"] = [_rule_schema(rule, rule.fields, set()) for rule in rules]
        return generated


def _adapt(schema: Schema) -> None:
    """Spells out what Kubernetes' extensions mean, and puts patterns into words."""
    if schema.pop("x-kubernetes-int-or-string", False):
        schema["type"] = ["string", "integer"]
    if (pattern := schema.get("pattern")) in PATTERN_NAMES:
        schema["patternErrorMessage"] = f"must be a {PATTERN_NAMES[pattern]} with its unit"
    elif pattern in PATTERN_HINTS:
        schema["patternErrorMessage"] = f"must {PATTERN_HINTS[pattern]}"
    maps = (schema.get("additionalProperties"), *schema.get("patternProperties", {}).values())
    for inner in (*schema.get("anyOf", ()), schema.get("items"), *maps):
        if isinstance(inner, dict):
            _adapt(inner)


def _rule_schema(rule: Rule, undecided: list[str], given: set[str]) -> Schema:
    """Asks of one field after another whether it is given."""
    if not undecided:
        # No object is null, and for a wrong type editors show the schema's own message.
        return {} if rule.holds(given) else {"type": "null", "errorMessage": rule.message}
    field, *rest = undecided
    without, with_it = _rule_schema(rule, rest, given), _rule_schema(rule, rest, given | {field})
    if without == with_it:
        return without
    return {"if": {"required": [field]}, "then": with_it, "else": without}
