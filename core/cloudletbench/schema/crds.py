"""The CustomResourceDefinitions."""

from dataclasses import dataclass
from typing import Any

from cloudletbench.resources.base import GROUP, VERSION, Resource
from cloudletbench.resources.experiment import MUTABLE_FIELDS, Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.status import PRINTER_COLUMNS, STATUS_MODELS
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.schema.openapi import RULES, Schema, cel_name, structural_schema
from cloudletbench.text.scalars import dump_yaml

CATEGORY = "cloudletbench"
_IMMUTABLE = f"cannot change: only {' and '.join(MUTABLE_FIELDS)} may; create another Experiment"
_NOTICE = "# Generated from core/cloudletbench/resources by hack/generate_crds.py. Do not edit.\n"


@dataclass(frozen=True)
class Kind:
    model: type[Resource]
    short_name: str

    @property
    def name(self) -> str:
        return self.model.__name__

    @property
    def plural(self) -> str:
        return f"{self.name.lower()}s"


KINDS = (Kind(TraceSet, "tset"), Kind(UserPopulation, "upop"), Kind(Experiment, "exp"))


def resource_schema(kind: Kind) -> Schema:
    whole = structural_schema(kind.model)
    spec = whole["properties"]["spec"]
    if kind.model is Experiment:
        spec[RULES] = [*spec.get(RULES, ()), *_immutability_rules(spec)]
        _keep_order(spec)
    status = structural_schema(STATUS_MODELS[kind.name], defaults=False)
    return {
        "description": whole["description"],
        "type": "object",
        "required": ["spec"],
        "properties": {
            "apiVersion": {"description": f"{GROUP}/{VERSION}", "type": "string"},
            "kind": {"description": kind.name, "type": "string"},
            "metadata": {"type": "object"},
            "spec": spec,
            "status": {**status, "description": "What the operator has observed."},
        },
    }


def _make_apply_idempotent(schema: Schema, in_list: bool = False) -> None:
    """kubectl compares a list as a whole, so the API server must neither add to one nor take from it."""
    if in_list:
        schema.pop("default", None)
    if schema.get("properties") == {}:  # The schema itself lies in a list, of versions.
        del schema["properties"]
    for field in schema.get("properties", {}).values():
        _make_apply_idempotent(field, in_list)
    for key in ("items", "additionalProperties"):
        if key in schema:
            _make_apply_idempotent(schema[key], in_list or key == "items")


def _immutability_rules(spec: Schema) -> list[dict[str, str]]:
    """CEL cannot name what a template or a sweep value holds, but == on an object around it compares it."""
    rules = []
    for name, field in spec["properties"].items():
        if name not in MUTABLE_FIELDS:
            new, old = f"self.{cel_name(name)}", f"oldSelf.{cel_name(name)}"
            rule = f"{new} == {old}"
            if name not in spec["required"] and "default" not in field:
                rule = f"has({new}) == has({old}) && (!has({new}) || {rule})"
            rules.append({"rule": rule, "message": _IMMUTABLE, "fieldPath": f".{name}"})
    return rules


def _keep_order(schema: Schema) -> None:
    """To CEL, lists that are keyed by name are equal in any order."""
    if schema.get("x-kubernetes-list-type") == "map":
        rule = "self.map(item, item.name) == oldSelf.map(item, item.name)"
        schema[RULES] = [{"rule": rule, "message": _IMMUTABLE}]
    for field in schema.get("properties", {}).values():
        _keep_order(field)


def definition(kind: Kind) -> dict[str, Any]:
    names = {
        "kind": kind.name,
        "listKind": f"{kind.name}List",
        "singular": kind.name.lower(),
        "plural": kind.plural,
        "shortNames": [kind.short_name],
        "categories": [CATEGORY],
    }
    schema = resource_schema(kind)
    _make_apply_idempotent(schema)
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": PRINTER_COLUMNS[kind.name],
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{GROUP}"},
        "spec": {"group": GROUP, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def crd_files() -> dict[str, str]:
    """The text of each file, by its name."""
    return {f"{kind.plural}.yaml": _NOTICE + dump_yaml([definition(kind)]) for kind in KINDS}
