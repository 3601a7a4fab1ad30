"""The schema from which the page draws its forms."""

import re

from cloudletbench.manifests.objects import KINDS
from cloudletbench.resources.methods import METHODS
from cloudletbench.schema.openapi import RULES, Schema, structural_schema
from cloudletbench.units import PATTERN_NAMES


def form_schemas() -> dict[str, Schema]:
    """By kind. It is the CRDs' schema, with what a form needs of the rules in place of their CEL."""
    return {name: _for_forms(structural_schema(kind)) for name, kind in KINDS.items()}


def method_schemas() -> dict[str, Schema]:
    """Of each built-in method's parameters, which the resources' own schema leaves open."""
    return {name: _for_forms(structural_schema(facts.parameters)) for name, facts in METHODS.items()}


def _for_forms(schema: Schema) -> Schema:
    form = {key: value for key, value in schema.items() if key not in (RULES, "pattern")}
    if unit := PATTERN_NAMES.get(schema.get("pattern", "")):
        form["unit"] = unit
    for rule in schema.get(RULES, ()):
        if choice := re.fullmatch("give exactly one of (.+)", rule["message"]):
            form["variants"] = choice[1].split(", ")
        elif need := re.fullmatch(r"(\w+) needs (\w+)", rule["message"]):
            form.setdefault("needs", []).append(list(need.groups()))
    if "items" in schema:
        form["items"] = _for_forms(schema["items"])
    if "properties" in schema:
        form["properties"] = {name: _for_forms(field) for name, field in schema["properties"].items()}
    return form
