import io
import json

import numpy as np
import PIL.Image
import pytest
from prometheus_client import CollectorRegistry

from benchmarks._scenarios import synthetic_scenario
from cloudletbench_backends.application import BadFrame
from cloudletbench_vision.scenario import Boxes
from cloudletbench_vision.served.application import VisionApplication


class Scripted:
    def __init__(self, *predictions):
        self.predictions, self.seen, self.learnt = list(predictions), [], []

    def predict(self, images, will_learn=False):
        self.seen += images
        return self.predictions[: len(images)]

    def update(self, images):
        self.learnt += images


def frame_of(image, comment, *, scale=1):
    picture = PIL.Image.fromarray(image.reshape(-1, *image.shape[-2:]))
    picture = picture.resize((picture.width * scale, picture.height * scale))
    picture.save(content := io.BytesIO(), "JPEG", quality=95, subsampling=0, comment=comment)
    return content.getvalue()


@pytest.mark.parametrize("task", ["classification", "action", "detection", "segmentation"])
def test_the_right_prediction_scores_one_against_its_own_label_only(task):
    scenario = synthetic_scenario(task, images=40, target_images=40)
    test = scenario.domains[1].test
    label = test.label(3)
    perfect = label._replace(scores=np.ones(len(label.classes))) if isinstance(label, Boxes) else label
    other = next(i for i in range(len(test)) if str(test.label(i)) != str(label) or task == "segmentation")
    model = Scripted(perfect, perfect)
    application = VisionApplication(scenario, model, CollectorRegistry())

    right, wrong = application.answer([frame_of(test.image(3), f"1:{index}") for index in (3, other)])

    assert right.score == 1 > wrong.score
    assert np.abs(model.seen[0].astype(int) - test.image(3)).mean() < 4
    if task == "detection":
        assert [box["class"] for box in json.loads(right.text)] == [
            scenario.classes[c] for c in label.classes
        ]
    elif task == "segmentation":
        assert (np.array(PIL.Image.open(io.BytesIO(right.image))) == label).all()
    else:
        assert right.text == scenario.classes[label]


def test_frames_of_no_known_origin_are_answered_without_a_score_and_bad_ones_are_refused():
    scenario = synthetic_scenario("classification", images=40, target_images=40)
    image, model = scenario.domains[0].test.image(0), Scripted(0, 1, len(scenario.classes))
    application = VisionApplication(scenario, model, CollectorRegistry())
    whole = frame_of(image, "", scale=3)

    first, junk, beyond, cut, last = application.answer(
        [whole, b"junk", frame_of(image, "0:40000"), whole[: len(whole) // 2], frame_of(image, "9:0")]
    )

    assert [reply.text for reply in (first, beyond, last)] == [*scenario.classes[:2], "unknown"]
    assert first.score is beyond.score is last.score is None
    assert isinstance(junk, BadFrame) and isinstance(cut, BadFrame)
    assert model.seen[0].shape == image.shape
    assert not model.learnt
    application.learn()
    assert len(model.learnt) == 3


def test_warming_up_teaches_the_model_nothing():
    scenario, model = synthetic_scenario("classification", images=40, target_images=40), Scripted()
    application = VisionApplication(scenario, model, CollectorRegistry())
    application.warm_up(0.2, max_batch=4)
    application.learn()
    assert model.seen and not model.learnt


def test_every_frame_of_the_stream_is_scored_against_its_own_label():
    scenario = synthetic_scenario("classification", images=40, target_images=30)
    stream = scenario.domains[0].stream
    model = Scripted(*map(stream.label, range(30)))
    frames = [frame_of(stream.image(index), f"0:{place}") for index, place in enumerate(stream.places)]
    replies = VisionApplication(scenario, model, CollectorRegistry()).answer(frames)
    assert [reply.score for reply in replies] == [1] * 30
