"""Replies as real services write them, and the scores of their answers."""

import json
import random

import numpy as np
import pytest
from pycocotools import mask

from cloudletbench.accuracy.answers import AnswerReader, WrongForm, fields_of
from cloudletbench.accuracy.scores import Scorer, box_f1, boxes_text
from cloudletbench.resources.accuracy import Accuracy

SIZE = (200, 100)


def read(reply, size=SIZE, **accuracy):
    content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
    return AnswerReader(Accuracy.parse(accuracy)).read(content, size)


def score(answer, truth, **accuracy):
    return Scorer(Accuracy.parse(accuracy)).score(answer, truth)


@pytest.mark.parametrize(
    ("field", "reply", "answer"),
    [
        ("top[0].name", {"top": [{"name": "cat"}, {"name": "dog"}]}, "cat"),
        ("outputs[0].data", {"outputs": [{"shape": [1], "data": [281]}]}, "281"),
        ("class", {"class": 0}, "0"),
        ("defect", {"defect": False}, "false"),
        ("codes[*].text", {"codes": [{"text": "b"}, {"text": "A"}, {"text": "b"}]}, "A, b"),
        ("result.label", {"result": '{"label": "cat"}'}, "cat"),
        ("label", b'data: {"label": "ca"}\n\ndata: {"label": "cat"}\n\ndata: [DONE]\n\n', "cat"),
        ("label", '\ufeff{"label": "кот"}'.encode("utf-16-le"), "кот"),
        ("label", b'{"label": "a\\ud800"}', "a?"),
        (None, b"cat\r\n", "cat"),
        (None, b"1.10", "1.10"),
        (None, b"", ""),
        ("top[0].name", {"top": []}, ""),
        ("code", {"code": None}, ""),
        ("[0].label", [], ""),
        ("top[0].name", {"top": [{"label": "cat"}]}, None),
        ("label", {}, None),
        ("label", b"OK", None),
    ],
)
def test_a_label_is_found_or_empty_or_missing(field, reply, answer):
    assert read(reply, label={"field": field} if field else {}) == answer


def test_text_is_joined_and_a_number_may_be_quoted():
    assert read({"lines": [{"t": "to be"}, {"t": "or not"}]}, text={"field": "lines[*].t"}) == "to be or not"
    numbers = [read({"n": given}, number={"field": "n"}) for given in (0, "3.5", [7], "n/a")]
    assert numbers == ["0.0", "3.5", "7.0", ""]


BOX = [0.1, 0.2, 0.5, 0.8]
XYWH = {"x": 20, "y": 20, "width": 80, "height": 60}


@pytest.mark.parametrize(
    ("settings", "reply"),
    [
        ({"field": "d[*].box"}, {"d": [{"box": [20, 20, 100, 80]}]}),
        ({"field": "boxes"}, {"boxes": [[20, 20, 100, 80]]}),
        ({"field": "boxes"}, {"boxes": [[[20, 20, 100, 80, 0.9, 3]]]}),
        ({"field": "[*]"}, [[20, 20, 100, 80, 0.9, 3, 0, 0]]),
        ({"field": "box"}, {"box": ["20", "20", "100", "80"]}),
        ({"field": "[*].box"}, [{"box": {"xmin": 20, "ymin": 20, "xmax": 100, "ymax": 80}}]),
        ({"field": "[*].box", "format": "xywh"}, [{"box": {"x1": 20, "y1": 20, "x2": 100, "y2": 80}}]),
        ({"format": "xywh"}, [XYWH]),
        ({"field": "predictions", "format": "cxcywh"}, {"predictions": [XYWH | {"x": 60, "y": 50}]}),
        ({"field": "b", "format": "cxcywh", "units": "fractions"}, {"b": [[0.3, 0.5, 0.4, 0.6]]}),
        ({"units": "fractions"}, [{"Left": 0.1, "Top": 0.2, "Width": 0.4, "Height": 0.6}]),
    ],
)
def test_every_form_of_a_box_gives_the_same_fractions(settings, reply):
    assert json.loads(read(reply, boxes=settings)) == [[*BOX, None]]


def test_boxes_are_sorted_and_cut_by_confidence_and_keep_their_classes():
    reply = {"b": [0, 0, 2, 2, 0, 0, 4, 4, 0, 0, 8, 8], "c": ["a", "b", 3], "p": [0.6, 0.4, 0.9]}
    settings = {"field": "b", "label": "c", "confidence": "p[*]"}
    assert json.loads(read(reply, (8, 8), boxes=settings)) == [[0, 0, 1, 1, "3"], [0, 0, 0.25, 0.25, "a"]]
    assert read(reply, boxes=settings | {"minConfidence": 0.95}) == ""
    assert len(json.loads(read(reply, boxes=settings | {"minConfidence": 0.0}))) == 3


@pytest.mark.parametrize(
    ("accuracy", "reply", "names"),
    [
        ({"label": {"field": "top"}}, {"top": [{"name": "cat"}]}, "label.field leads to an object"),
        ({"number": {"field": "n"}}, {"n": [1, 2]}, "2 values"),
        ({"reported": {"field": "s"}}, {"s": 97}, "from 0 to 1"),
        ({"boxes": {}}, [[50, 50, 10, 10]], "boxes.format"),
        ({"boxes": {}}, [XYWH], "boxes.format to xywh"),
        ({"boxes": {}}, [BOX], "units to fractions"),
        ({"boxes": {"units": "fractions"}}, [[20, 20, 100, 80]], "boxes.units"),
        ({"boxes": {}}, [{"box": [20, 20, 100, 80]}], "four numbers"),
        ({"boxes": {"field": "b", "label": "c"}}, {"b": [[2, 2, 9, 9]]}, "boxes.label"),
        ({"boxes": {"field": "b", "confidence": "c"}}, {"b": [[2, 2, 9, 9]], "c": ["high"]}, "numbers"),
    ],
)
def test_a_wrong_form_names_the_setting_and_is_stored_as_null(accuracy, reply, names):
    with pytest.raises(WrongForm, match=names):
        read(reply, **accuracy)
    assert AnswerReader(Accuracy.parse(accuracy)).answer(json.dumps(reply), SIZE) is None


def test_the_fields_of_a_reply_are_listed_as_paths():
    assert fields_of(b'{"top": [{"name": "a", "p": 1}], "ms": 3}') == ["top[*].name", "top[*].p", "ms"]


@pytest.mark.parametrize(
    ("accuracy", "answer", "truth", "expected"),
    [
        ({"label": {}}, "Great_Dane", "great  dane", 1),
        ({"label": {}}, "3.0", "3", 1),
        ({"label": {}}, "0123", "123", 0),
        ({"label": {}}, "", "", 1),
        ({"label": {}}, None, "", 0),
        ({"text": {}}, "The cat sat, on a mat.", "the cat sat on the mat", 5 / 6),
        ({"text": {}}, "it is 5 degrees", "it is -5 degrees", 3 / 4),
        ({"text": {}}, "35", "3.5", 0),
        ({"text": {}}, "a b c d", "x", 0),
        ({"text": {}}, "", "a b", 0),
        ({"text": {}}, "a", "", 0),
        ({"text": {}}, "...", "", 1),
        ({"number": {}}, "3.0", "3", 1),
        ({"number": {"tolerance": 0.1}}, "1.1", "1", 1),
        ({"number": {"tolerance": 0.1}}, "1.11", "1", 0),
        ({"number": {"tolerance": 1, "relativeTolerance": "10%"}}, "-109", "-100", 1),
        ({"number": {"tolerance": 1}}, "", "0", 0),
    ],
)
def test_scores(accuracy, answer, truth, expected):
    assert score(answer, truth, **accuracy) == pytest.approx(expected)


def test_boxes_score_their_f1():
    cat, dog, half = (0, 0, 0.4, 0.4, "cat"), (0.5, 0.5, 1, 1, "dog"), (0, 0, 0.4, 0.2, "Cat")

    def f1(found, true, **settings):
        return score(boxes_text(found), boxes_text(true), boxes=settings)

    assert f1([half], [cat, dog], label="c") == pytest.approx(2 / 3)
    assert f1([half], [cat, dog], label="c", iou=0.51) == 0
    assert f1([cat, half], [cat], label="c") == pytest.approx(2 / 3)
    assert (f1([(*cat[:4], "dog")], [cat], label="c"), f1([(*cat[:4], None)], [cat])) == (0, 1)
    assert f1([cat, (0.6, 0.6, 0.7, 0.7, "dog")], [cat, (*dog, True)], label="c") == 1
    assert (f1([], []), f1([], [cat]), f1([cat], [])) == (1, 0, 0)
    assert np.isnan(score("", None, boxes={}))


def test_two_boxes_match_exactly_where_cocos_overlap_says_so():
    draw, matches = random.Random(1), 0
    for _ in range(500):
        one, other = ([draw.random() / 4, draw.random() / 4, draw.random(), draw.random()] for _ in range(2))
        overlap = mask.iou([one], [other], [0])[0, 0]
        found, true = ((x, y, x + w, y + h, None) for x, y, w, h in (one, other))
        assert box_f1([found], [true], 0.3) == (overlap >= 0.3)
        matches += overlap >= 0.3
    assert 50 < matches < 450
