"""What `validate` says of a method, and what the manual says."""

import re
from typing import get_args

import pytest
from pydantic import ValidationError

from cloudletbench.plan.vision_checks import vision_findings
from cloudletbench.resources.methods import METHODS, MethodName
from cloudletbench.resources.vision import MethodChoice, Vision
from cloudletbench_vision.methods import BUILT_IN, Method
from tests.methods import toy
from tests.support import REPOSITORY

MANUAL = REPOSITORY / "docs/reference/methods.md"
USUAL = {("epochs", 1), ("optimiser", "sgd"), ("momentum", 0.9), ("weightDecay", 0)}
"""The manual gives these once, for all methods."""


def tent(**parameters):
    return {"method": {"name": "tent", "parameters": parameters}}


def searching(*space, **fields):
    return tent() | {"search": {"space": list(space), **fields}}


def test_the_table_the_names_and_the_classes_agree():
    assert list(METHODS) == list(get_args(MethodName)) == list(BUILT_IN)
    for name, facts in METHODS.items():
        assert not facts.online or BUILT_IN[name].survey is Method.survey
        space = Vision.parse({"method": {"name": name}, "search": {}}).search_space()
        assert [dimension.name for dimension in space] == list(facts.space)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (tent(learningrate=1), "tent has no parameter learningrate; did you mean learningRate?"),
        (tent(learning_rate=1), "did you mean learningRate?"),
        (tent(radius=1), "tent has no parameter radius; it has epochs, optimiser, learningRate"),
        (tent(optimizer="sgd"), "did you mean optimiser?"),
        (tent(optimiser="lion"), "optimiser must be 'adam' or 'sgd', not 'lion'"),
        (tent(learningRate=0), "learningRate must be greater than 0, not 0"),
        (tent(epochs="2"), "epochs must be a valid integer, not '2'"),
        ({"method": {"name": "tent", "import": "a:B"}}, "give exactly one of name, import"),
        ({"method": {"import": "a:B"}, "search": {}}, "a search for your own method needs a space"),
        (searching({"name": "rate", "values": [1]}), "in the search's space: tent has no parameter rate"),
        (searching({"name": "learningRate", "min": 0, "max": 1}), "learningRate must be greater than 0"),
        (searching({"name": "epochs", "min": 1, "max": 3}), "use scale: integer"),
        (searching({"name": "epochs", "min": 3, "max": 1}), "min must be less than max"),
        (searching({"name": "learningRate", "min": 0, "max": 1, "scale": "log"}), "needs a min above 0"),
        (searching({"name": "learningRate", "min": 1, "max": 2}, sampler="grid"), "a grid needs values"),
    ],
)
def test_a_wrong_setting_is_refused(written, message):
    with pytest.raises(ValidationError, match=re.escape(message)):
        Vision.parse(written)


@pytest.mark.parametrize(
    ("written", "place", "message"),
    [
        ({"method": {"name": "shot"}}, {"task": "detection"}, "not detection; use one of sourceOnly, bn"),
        ({"method": {"name": "osbp"}}, {}, "osbp is for the openSet and universal shifts, not closeSet"),
        ({"method": {"name": "dann"}, "protocol": "online"}, {}, "so it cannot run online"),
        ({"protocol": "heldOut"}, {"served": True}, "the protocol is online"),
        ({"state": "reset"}, {"served": True}, "try periodicReset"),
        ({"method": {"name": "lame"}}, {}, "never the model, so it needs protocol: online"),
        ({"method": {"name": "lame"}, "batching": {"maxSize": 1}}, {"served": True}, "maxSize of 2 or more"),
        ({"method": {"name": "shot"}, "batchSize": 1}, {}, "so it needs a batchSize of 2 or more"),
        ({"method": {"name": "roid"}, "batchSize": 1}, {"served": True}, "periodicReset, rotta, deyo"),
        (
            {"method": {"name": "roid", "parameters": {"priorCorrection": True}}},
            {},
            "leave priorCorrection out",
        ),
        ({"batching": {}}, {}, "needs a population"),
        (tent(epochs=2), {"served": True}, "each image is seen once"),
        (searching({"name": "epochs", "values": [2]}), {"served": True}, "leave epochs out of the space"),
    ],
)
def test_a_method_that_does_not_fit_is_refused(written, place, message):
    place = {"task": "classification", "shift": "closeSet", "served": False} | place
    ((_, said),) = vision_findings(Vision.parse(written), **place)
    assert message in said


def test_a_search_leaves_alone_what_is_set_and_what_has_nothing_to_tune():
    space = toy.vision("eata", {"learningRate": 0.1}, search={}).search_space()
    assert [dimension.name for dimension in space] == ["entropyMargin"]
    assert not toy.vision(
        "bnStatistics", search={"space": [{"name": "learningRate", "values": [1]}]}
    ).search_space()


@pytest.mark.parametrize("name", METHODS)
def test_the_manual_gives_every_default(name):
    rows = " ".join(line for line in MANUAL.read_text().splitlines() if line.startswith(f"| `{name}` |"))
    defaults = MethodChoice(name=name).resolved_parameters()
    assert rows
    for field in METHODS[name].parameters.model_fields.values():
        if field.alias not in defaults:
            assert f"`{field.alias}` by class count" in rows
        elif (field.alias, value := defaults[field.alias]) not in USUAL:
            assert (
                f"`{field.alias}` {f'{value:g}' if isinstance(value, float) else str(value).lower()}" in rows
            )


def test_the_manuals_own_method_adapts(evaluate, own_code):
    own_code(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    (result,) = evaluate(toy.scenario(), toy.vision("mine:PseudoLabels", {"sure": 0.5}), 1)
    assert result.metrics["accuracy"].after > result.metrics["accuracy"].before + 0.1
    assert result.adaptation.losses["pseudoLabel"] > 0
