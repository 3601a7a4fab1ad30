import itertools
import json
import re

import pytest

from cloudletbench.resources.base import Spec, at_most_one, exactly_one, needs
from cloudletbench.schema.crds import KINDS, crd_files, definition, resource_schema
from cloudletbench.schema.openapi import OPAQUE, RULES, structural_schema
from cloudletbench.schema.reference import reference_page
from tests.support import REPOSITORY

STALE = "is out of date: run `make generate`"
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)


def nodes(schema, path=""):
    yield path, schema
    for name, field in schema.get("properties", {}).items():
        yield from nodes(field, f"{path}.{name}")
    for key in ("items", "additionalProperties"):
        if key in schema:
            yield from nodes(schema[key], f"{path}[]")


@pytest.mark.parametrize("folder", ["crds", "charts/cloudletbench/files/crds"])
def test_the_crds_are_current(folder):
    is_current = {
        p.name: p.read_text(encoding="utf-8") for p in (REPOSITORY / folder).glob("*.yaml")
    } == crd_files()
    assert is_current, f"{folder} {STALE}"


def test_the_reference_is_current_and_its_links_lead_somewhere():
    page = reference_page()
    is_current = (REPOSITORY / "docs/reference/resources.md").read_text(encoding="utf-8") == page
    assert is_current, f"docs/reference/resources.md {STALE}"
    anchors = {heading.lower().replace(".", "") for heading in re.findall(r"^### (.*)", page, re.MULTILINE)}
    assert set(re.findall(r"\]\(#(\w+)\)", page)) <= anchors


@each_kind
def test_schemas_are_structural_and_described(kind):
    for path, node in nodes(resource_schema(kind)):
        assert not node.keys() & {"$ref", "anyOf", "allOf", "oneOf", "title", "const"}, path
        assert "type" in node or node.get(OPAQUE) or node.get("x-kubernetes-int-or-string"), path
        assert node.get("description") or path.endswith("[]") or path == ".metadata", path
        assert isinstance(node.get("default", 0), str | int | float), path


@each_kind
def test_no_default_makes_a_field_of_a_rule_count_as_given(kind):
    for path, node in nodes(resource_schema(kind)):
        for rule in node.get(RULES, ()):
            for name in re.findall(r"has\(self\.(\w+)\)", rule["rule"]):
                assert "default" not in node["properties"][name.strip("_")], (path, name)


@each_kind
def test_a_crd_fits_in_the_annotation_of_client_side_apply(kind):
    assert len(json.dumps(definition(kind))) < 256 * 1024


def test_rules_are_inherited_and_reserved_words_escaped():
    class Base(Spec):
        rules = (exactly_one("namespace", "other"),)
        namespace: str | None = None
        other: str | None = None

    class Derived(Base):
        rules = (needs("extra", "other"),)
        extra: str | None = None

    assert [rule["rule"] for rule in structural_schema(Derived)[RULES]] == [
        "(has(self.__namespace__) ? 1 : 0) + (has(self.other) ? 1 : 0) == 1",
        "!has(self.extra) || has(self.other)",
    ]
    with pytest.raises(ValueError, match="exactly one of namespace, other; extra needs other"):
        Derived.parse({"extra": "x"})


@pytest.mark.parametrize(
    ("rule", "holds_for"),
    [
        (exactly_one("a", "b"), {"a", "b"}),
        (at_most_one("a", "b"), {"", "a", "b"}),
        (needs("a", "b"), {"", "b", "ab"}),
    ],
)
def test_rules_hold_for_the_right_fields(rule, holds_for):
    choices = ("".join(pair) for pair in itertools.product(("", "a"), ("", "b")))
    assert {given for given in choices if rule.holds(set(given))} == holds_for


def test_a_trace_set_and_a_population_may_share_a_name_in_a_status():
    """The API server refuses a list in which two items have the same keys."""
    (experiment,) = (kind for kind in KINDS if kind.name == "Experiment")
    references = dict(nodes(resource_schema(experiment)))[".status.references"]
    assert references["x-kubernetes-list-map-keys"] == ["kind", "name"]
