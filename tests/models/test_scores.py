import subprocess
import sys

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from cloudletbench_vision.scenario import VOID, Boxes
from cloudletbench_vision.scores import BoxScorer, frame_score, headline, scorer_for
from tests.models import reference

A, B, FAR = (0, 0, 10, 10), (20, 0, 30, 10), (50, 50, 60, 60)


def boxes(corners=(), classes=None, scores=None, crowd=None):
    return Boxes(
        np.array(corners, np.float32).reshape(-1, 4),
        np.array([0] * len(corners) if classes is None else classes, np.int64),
        None if scores is None else np.array(scores, np.float32),
        None if crowd is None else np.array(crowd, bool),
    )


def scored(scorer, predictions, labels):
    for prediction, label in zip(predictions, labels, strict=True):
        scorer.add(prediction, label)
    return scorer.result()


def random_detections(seed, images):
    """With crowds, doubles, wrong classes, tied scores, empty images, and a class that is never labelled."""
    random, predictions, labels = np.random.default_rng(seed), [], []
    for _ in range(images):
        count = random.integers(6)
        corner = random.uniform(0, 60, (count, 2))
        corners = np.hstack([corner, corner + random.uniform(5, 40, (count, 2))])
        labels.append(boxes(corners, random.integers(3, size=count), crowd=random.random(count) < 0.15))
        seen = random.integers(count or 1, size=random.integers(8) if count else 0)
        classes = np.where(random.random(len(seen)) < 0.2, random.integers(4), labels[-1].classes[seen])
        moved = corners[seen] + random.uniform(-2.4, 2.4, (len(seen), 4))
        predictions.append(boxes(moved, classes, random.random(len(seen)).round(2)))
    return predictions, labels


def random_masks(seed):
    random = np.random.default_rng(seed)
    labels = random.choice(np.array([0, 1, 3, VOID], np.uint8), (5, 12, 9), p=[0.6, 0.25, 0.05, 0.1])
    wrong = (random.random(labels.shape) < 0.3) | (labels == VOID)
    return np.where(wrong, random.integers(4, size=labels.shape, dtype=np.uint8), labels), labels


def test_open_set_scores_average_over_the_shared_classes_only():
    labels = [0, 0, 0, 0, 1, 1, 3, 3, 3, 3]
    predictions = [0, 0, 0, 2, 1, 3, 3, 0, 1, 2]
    scores = scored(scorer_for("classification", 3, "universal"), predictions, labels)
    assert scores.values == pytest.approx({"accuracy": 0.5, "osStar": 0.625, "unk": 0.25, "hScore": 5 / 14})
    assert not scores.unavailable
    assert scored(scorer_for("action", 3), predictions[:4], labels[:4]).values == {"accuracy": 0.75}


def test_all_wrong_is_zero_but_unmeasurable_is_a_reason():
    assert scored(scorer_for("classification", 2, "openSet"), [2, 0], [0, 2]).values["hScore"] == 0
    scores = scored(scorer_for("classification", 2, "openSet"), [0], [0])
    assert scores.values == {"accuracy": 1, "osStar": 1}
    assert scores.unavailable == dict.fromkeys(("unk", "hScore"), "no label is of an unknown class")


@pytest.mark.parametrize("task", ["classification", "detection", "segmentation", "action"])
@pytest.mark.parametrize("shift", ["closeSet", "openSet"])
def test_nothing_scored_gives_no_figure(task, shift):
    scores = scorer_for(task, 3, shift).result()
    assert not scores.values
    assert headline(task, shift) in scores.unavailable


@pytest.mark.parametrize("seed", range(2))
def test_map_agrees_with_its_definition(seed):
    predictions, labels = random_detections(seed, 150)
    scores = scored(scorer_for("detection", 4), predictions, labels).values
    assert 0.05 < scores["mAP"] < scores["mAP50"] < 0.9
    assert scores["mAP"] == pytest.approx(reference.mean_average_precision(predictions, labels), abs=1e-9)
    assert scores["mAP50"] == pytest.approx(reference.mean_average_precision(predictions, labels, [0.5]))


def test_map_of_simple_cases():
    def value(prediction, label):
        return scored(scorer_for("detection", 2), [prediction], [label]).values.get("mAP")

    assert value(boxes([A], scores=[1]), boxes([A])) == 1
    assert value(boxes(scores=[]), boxes([A])) == 0
    assert value(boxes([FAR, A], scores=[0.9, 0.8]), boxes([A])) == pytest.approx(0.5)
    assert value(boxes([A], scores=[1]), boxes([A], crowd=[True])) is None


def test_a_result_halfway_changes_nothing():
    predictions, labels = random_detections(3, 30)
    scorer = scorer_for("detection", 4)
    scored(scorer, predictions[:11], labels[:11])
    assert scored(scorer, predictions[11:], labels[11:]) == scored(BoxScorer(4), predictions, labels)


def test_map_stays_close_when_its_memory_is_full():
    predictions, labels = random_detections(4, 600)
    bounded = BoxScorer(4, most_ranks=200)
    close, exact = (scored(scorer, predictions, labels).values for scorer in (bounded, BoxScorer(4)))
    assert close != exact
    assert close == pytest.approx(exact, abs=0.01)
    assert max(sum(map(len, ranking._scores)) for ranking in bounded._rankings.values()) <= 200


def test_miou_agrees_with_its_definition():
    predictions, labels = random_masks(1)
    scores = scored(scorer_for("segmentation", 4), predictions, labels).values
    assert scores["mIoU"] == pytest.approx(reference.mean_iou(predictions, labels))
    assert scores["pixelAccuracy"] == pytest.approx((predictions == labels).sum() / (labels != VOID).sum())
    one = frame_score("segmentation", predictions[0], labels[0])
    assert one == pytest.approx(reference.mean_iou(predictions[:1], labels[:1]))


def test_map_agrees_with_pycocotools_over_all_images_at_once():
    """The scorer has it match a few images at a time, and ranks and averages by itself."""

    def as_coco(images):
        found = COCO()
        annotations = [
            {
                "image_id": image,
                "category_id": int(each.classes[row]),
                "bbox": [left, top, right - left, bottom - top],
                "area": (right - left) * (bottom - top),
                "iscrowd": int(each.crowd is not None and each.crowd[row]),
                "score": None if each.scores is None else float(each.scores[row]),
            }
            for image, each in enumerate(images)
            for row, (left, top, right, bottom) in enumerate(each.corners.tolist())
        ]
        found.dataset = {
            "images": [{"id": image} for image in range(len(images))],
            "categories": [{"id": index} for index in range(4)],
            "annotations": [{"id": number, **each} for number, each in enumerate(annotations, 1)],
        }
        found.createIndex()
        return found

    predictions, labels = random_detections(5, 150)
    evaluation = COCOeval(as_coco(labels), as_coco(predictions), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    scores = scored(scorer_for("detection", 4), predictions, labels).values
    assert [scores["mAP"], scores["mAP50"]] == pytest.approx(evaluation.stats[:2], abs=1e-9)


@pytest.mark.parametrize(
    ("prediction", "label", "expected"),
    [
        (boxes([A, B], scores=[0.9, 0.5]), boxes([A, B]), 1),
        (boxes([A, B], scores=[0.9, 0.4]), boxes([A, B]), 2 / 3),
        (boxes([A, A], scores=[0.9, 0.8]), boxes([A]), 2 / 3),
        (boxes([A], [1], [0.9]), boxes([A]), 0),
        (boxes([(0, 0, 10, 5)], scores=[0.9]), boxes([A]), 1),
        (boxes([(0, 0, 10, 4.9)], scores=[0.9]), boxes([A]), 0),
        (boxes([A, (21, 1, 23, 3)], scores=[0.9, 0.9]), boxes([A, B], crowd=[False, True]), 1),
        (boxes([A], scores=[0.9]), boxes(), 0),
        (boxes(scores=[]), boxes([A]), 0),
        (boxes(scores=[]), boxes(), 1),
    ],
)
def test_a_frame_of_boxes_gets_its_f1(prediction, label, expected):
    assert frame_score("detection", prediction, label) == pytest.approx(expected)


def test_a_frame_is_right_or_wrong_unless_nothing_is_labelled():
    assert [frame_score("classification", 2, 2), frame_score("action", np.int64(1), 2)] == [1, 0]
    assert frame_score("segmentation", np.zeros((2, 2), np.uint8), np.full((2, 2), VOID, np.uint8)) is None


@pytest.mark.parametrize(
    ("task", "prediction", "label", "message"),
    [
        ("classification", 4, 0, "prediction is outside the classes 0 to 3"),
        ("classification", -1, 0, "prediction is outside"),
        ("segmentation", np.zeros((2, 3), np.uint8), np.zeros((3, 2), np.uint8), "predicted mask is"),
        ("detection", boxes([A]), boxes([A]), "need scores"),
        ("detection", boxes([A], scores=[np.nan]), boxes([A]), "not a number"),
        ("detection", boxes([A], [4], [1]), boxes([A]), "outside the classes"),
    ],
)
def test_a_malformed_prediction_is_refused(task, prediction, label, message):
    with pytest.raises(ValueError, match=message):
        scorer_for(task, 3).add(prediction, label)


def test_scores_need_no_torch():
    code = "import sys, cloudletbench_vision.scores; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
