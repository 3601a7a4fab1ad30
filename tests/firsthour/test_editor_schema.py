import pytest
import yaml
from jsonschema import Draft7Validator
from pydantic import ValidationError

from cloudletbench.resources.base import API_VERSION
from cloudletbench.schema.crds import KINDS
from cloudletbench.schema.editor import editor_schema
from tests.support import REPOSITORY

MODELS = {kind.name: kind.model for kind in KINDS}
MANIFESTS = [
    *REPOSITORY.glob("examples/*.yaml"),
    *REPOSITORY.glob("tests/formats/*/results/*/manifests.yaml"),
]
BACKEND = "traceSet: a, backend: {app: lego}"


@pytest.fixture(scope="module")
def validator():
    return Draft7Validator(editor_schema())


def resource(kind, spec):
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": "a"}, "spec": yaml.safe_load(spec)}


def test_it_is_a_schema(validator):
    validator.check_schema(validator.schema)


def test_it_accepts_every_example_and_released_manifest(validator):
    documents = [document for path in MANIFESTS for document in yaml.safe_load_all(path.read_text())]

    assert len(documents) > 30
    assert [error.message for document in documents for error in validator.iter_errors(document)] == []


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [
        ("UserPopulation", "{users: 2}", "{user: 2}"),
        ("UserPopulation", "{users: 2}", "{users: two}"),
        ("UserPopulation", "{users: 1}", "{users: -1}"),
        ("UserPopulation", "{users: 1, link: {delay: 20 ms}}", "{users: 1, link: {delay: 20}}"),
        ("UserPopulation", "{users: 1, link: {rate: 50Mbps}}", "{users: 1, link: {rate: 50MB}}"),
        ("UserPopulation", "{users: 1, link: {preset: lte}}", "{users: 1, link: {preset: LTE}}"),
        ("UserPopulation", "{users: 1, groups: [{name: a}]}", "{users: 1, groups: [{name: A b}]}"),
        (
            "UserPopulation",
            "{users: 1, model: {stoic: {}}}",
            "{users: 1, model: {stoic: {}, human: {}}}",
        ),
        ("TraceSet", "{rendered: {task: turtle}}", "{}"),
        ("Experiment", f"{{{BACKEND}}}", "{backend: {app: lego}}"),
        (
            "Experiment",
            f"{{{BACKEND}, objective: {{flawless: 1s, unusable: 2s}}}}",
            f"{{{BACKEND}, objective: {{unusable: 2s}}}}",
        ),
        (
            "Experiment",
            "{traceSet: a, backend: {app: lego, resources: {limits: {cpu: 2, memory: 1Gi}}}}",
            "{traceSet: a, backend: {app: lego, resources: {limits: {cpu: 0.5}}}}",
        ),
    ],
)
def test_it_agrees_with_the_models(validator, kind, right, wrong):
    MODELS[kind].parse(resource(kind, right))
    with pytest.raises(ValidationError):
        MODELS[kind].parse(resource(kind, wrong))

    assert (validator.is_valid(resource(kind, right)), validator.is_valid(resource(kind, wrong))) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    ("change", "is_valid"),
    [
        ({"apiVersion": "v1", "kind": "ConfigMap"}, True),
        ({"apiVersion": "kubeflow.org/v1beta1", "kind": "Experiment"}, True),
        ({"apiVersion": "cloudletbench.dev/v1"}, False),
        ({"kind": "Population"}, False),
    ],
)
def test_only_our_own_objects_are_judged(validator, change, is_valid):
    assert validator.is_valid(resource("UserPopulation", "{users: 1}") | change) is is_valid
