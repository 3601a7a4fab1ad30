import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks._scenarios import synthetic_scenario
from cloudletbench.errors import InputError, RunError
from cloudletbench.resources.domains import Domains
from cloudletbench.resources.models import Training
from cloudletbench_vision.data import build_scenario
from cloudletbench_vision.models.base import Output
from cloudletbench_vision.models.checkpoints import weights_digest
from cloudletbench_vision.models.detector import best_boxes
from cloudletbench_vision.models.small import small_model
from cloudletbench_vision.models.training import Recipe, fine_tuning_recipe, moved, recipe_for
from cloudletbench_vision.scenario import VOID, Boxes
from cloudletbench_vision.scores import headline
from tests.models.support import TASKS, Held, MemoryCache, made, output_of, tiny

each_task = pytest.mark.parametrize("task", TASKS)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@each_task
def test_one_interface_serves_each_task(task):
    scenario = tiny(task)
    model = copy.deepcopy(made(scenario).model)
    output = output_of(model, scenario)
    rows = 2 * output.grid[0] * output.grid[1]
    assert output.logits.shape == (rows, len(scenario.classes) + (task == "detection"))
    assert torch.allclose(model.head(output.features), output.logits)
    assert model.confidence(output).shape == model.salient(output).shape == (rows,)
    sure = replace(output, logits=torch.zeros_like(output.logits).index_fill(1, torch.tensor([1]), 5))
    for threshold, expected in ((0.5, 1), (0.999, scenario.unknown_class)):
        prediction, _ = model.predictions(sure, threshold)
        assert set(np.ravel(prediction.classes if task == "detection" else prediction)) == {expected}


@each_task
@pytest.mark.parametrize("size", [(8, 8), (37, 250)])
def test_small_models_take_any_size(task, size):
    model = small_model(task, 3, size)
    image = np.zeros((*([2] if task == "action" else []), *size, 3), np.uint8)
    (prediction,) = model.predict([image])
    assert prediction.shape == size if task == "segmentation" else isinstance(prediction, int | Boxes)


def test_predicting_leaves_the_model_as_it_was():
    scenario, model = tiny(), small_model("classification", 6, (32, 32)).train()
    model.body[0].eval()
    before = weights_digest(model.state_dict()), [layer.training for layer in model.modules()]
    model.predict([scenario.train.image(0)])
    assert (weights_digest(model.state_dict()), [layer.training for layer in model.modules()]) == before


@pytest.mark.parametrize(
    ("task", "epochs", "batch", "least"),
    [("classification", 6, 16, 0.6), ("action", 6, 16, 0.6), ("segmentation", 5, 8, 0.25)],
)
def test_small_models_learn_the_synthetic_sets(task, epochs, batch, least):
    scenario = synthetic_scenario(task, images=200, target_images=20)
    record = made(scenario, training={"epochs": epochs, "batchSize": batch}).record
    assert record.cost.validation[headline(task)] > least


def test_the_detector_learns_blood_cells(real_data):
    cells = {"name": "bccd", "path": str(real_data / "vision/bccd")}
    fields = {"sources": [cells], "targets": [cells], "imageSize": {"width": 96, "height": 72}}
    scenario = build_scenario(Domains.parse({"task": "detection", **fields}))
    scenario = replace(scenario, train=Held(scenario.train, 32), validation=Held(scenario.validation, 8))
    record = made(scenario, training={"epochs": 12, "batchSize": 4}).record
    assert record.cost.validation["mAP50"] > 0.35


def test_a_small_box_weighs_as_much_as_a_large_one():
    model = small_model("detection", 2, (64, 64))
    logits = torch.zeros(256, 3, requires_grad=True)
    corners = np.array([[4, 4, 6, 6], [20, 20, 60, 60]], np.float32)
    output = Output(logits, logits, 1, (64, 64), (16, 16), torch.tensor(corners[[0] * 64 + [1] * 192]))
    model.loss(output, [Boxes(corners, np.array([0, 1]))]).backward()
    small, large = (-logits.grad[:, :2]).clamp(min=0).T
    assert (small > 0).sum() == 1 < (large > 0).sum()
    assert small.sum().item() == pytest.approx(large.sum().item())


def test_crowds_and_void_pixels_teach_nothing():
    everywhere = Boxes(np.array([[0, 0, 64, 64]], np.float32), np.array([0]), crowd=np.array([True]))
    for task, label in (("detection", everywhere), ("segmentation", np.full((64, 64), VOID, np.uint8))):
        model = small_model(task, 2, (64, 64))
        assert model.loss(model(torch.rand(2, 3, 64, 64)), [label] * 2).item() == 0


def test_overlapping_boxes_are_suppressed_only_within_a_class():
    corners = np.array([[0, 0, 10, 10], [1, 0, 10, 10], [1, 0, 10, 10], [20, 5, 99, 99], [0, 12, 5, 15]])
    scores = np.array([0.6, 0.9, 0.5, 0.3, 0.01], np.float32)
    found = best_boxes(corners.astype(np.float32), np.array([0, 0, 1, 0, 0]), scores, size=(20, 30))
    assert found.corners.tolist() == [[1, 0, 10, 10], [1, 0, 10, 10], [20, 5, 30, 20]]
    assert found.classes.tolist() == [0, 1, 0]


@pytest.mark.parametrize("seed", range(4))
def test_labels_move_with_their_image(seed):
    image = np.zeros((60, 80, 3), np.uint8)
    image[20:40, 30:60] = 255
    box = Boxes(np.array([[30, 20, 60, 40]], np.float32), np.array([0]))
    pixels, boxes = moved(image, box, np.random.default_rng(seed))
    ys, xs = np.nonzero(pixels[..., 0] > 140)
    assert boxes.corners[0] == pytest.approx([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], abs=0.7)
    pixels, mask = moved(image, image[..., 0] // 255, np.random.default_rng(seed))
    assert ((pixels[..., 0] > 127) != (mask == 1)).sum() < 8
    clip, _ = moved(np.stack([image] * 2), 0, np.random.default_rng(seed))
    assert (clip == pixels).all()


def test_a_small_source_gets_more_epochs_unless_they_are_given():
    def epochs(given, images):
        return recipe_for(given, "classification", images, pretrained=False).epochs

    assert [epochs(None, 10_000), epochs(None, 130), epochs(Training(epochs=3), 130)] == [8, 100, 3]


def test_fine_tuning_follows_the_training():
    before = Recipe(epochs=5, batch_size=4, learning_rate=0.1, augment=False)
    assert fine_tuning_recipe(None, before, "action", 9000) == replace(before, epochs=3)
    assert fine_tuning_recipe(None, replace(before, epochs=0), "action", 9000).epochs == 4
    assert fine_tuning_recipe(Training(epochs=0, batch_size=8), before, "action", 6) == Recipe(
        0, 6, 0.1, False
    )


def test_training_tells_of_each_step_and_of_what_stops_it(write_module, tmp_path):
    steps = []
    made(tiny(), training={"epochs": 3, "batchSize": 2}, on_loss=lambda *step: steps.append(step[:2]))
    assert steps == [(step, 6) for step in range(1, 7)]
    with pytest.raises(InputError, match="at least 2 images, and the source has 1"):
        made(replace(tiny(), train=Held(tiny().train, 1)))
    write_module(
        "own", "make = lambda: nn.Sequential(nn.Flatten(), nn.Threshold(2, torch.inf), nn.LazyLinear(6))"
    )
    cache = MemoryCache()
    with pytest.raises(RunError, match="diverged at step 1"):
        made(tiny(), model="own:make", folder=tmp_path, cache=cache)
    assert not cache


@pytest.mark.parametrize(("built", "message"), [(False, "needs a CUDA build"), (True, "finds no GPU")])
def test_cuda_never_falls_back(monkeypatch, built, message):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(RunError, match=message):
        made(tiny(), device="cuda")


@needs_gpu
@each_task
def test_models_train_and_are_pruned_on_a_gpu(task):
    scenario, cache = tiny(task), MemoryCache()
    settings = {"cache": cache, "compression": {"pruning": {"fineTune": {"epochs": 1}}}}
    made(scenario, **settings)
    first, second = (made(scenario, device="cuda", **settings) for _ in range(2))
    assert (first.model.device.type, first.record.trained_on) == ("cuda", "cuda")
    assert (first.record.cached, second.record.cached) == (False, True)
    on_gpu = output_of(second.model, scenario).logits.cpu()
    assert torch.allclose(on_gpu, output_of(first.model.cpu(), scenario).logits, atol=0.01)
