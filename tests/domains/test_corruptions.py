from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from benchmarks._scenarios import synthetic_scenario
from cloudletbench.resources.data_sets import CorruptionName, Look
from cloudletbench_vision.data import corrupt
from cloudletbench_vision.data.corruptions import definition, is_grey
from tests.domains.sets import labels, scenario

NAMES = get_args(CorruptionName)
SEVERITIES = range(1, 6)
# The `change` of `scene` with seed 1, under imagecorruptions-imaug 1.1.5.
IMAGENET_C = {
    "gaussianNoise": (20.32, 30.18, 44.03, 59.93, 77.9),
    "shotNoise": (22.76, 34.7, 47.72, 69.21, 84.36),
    "impulseNoise": (23.76, 33.87, 41.21, 55.55, 70.77),
    "speckleNoise": (19.63, 25.85, 43.31, 53.61, 66.15),
    "gaussianBlur": (15.45, 22.51, 27.88, 32.78, 39.6),
    "defocusBlur": (21.25, 24.5, 30.64, 36.16, 41.19),
    "glassBlur": (25.23, 23.58, 34.7, 33.04, 35.88),
    "motionBlur": (25.12, 34.71, 42.67, 46.51, 47.38),
    "zoomBlur": (24.77, 28.4, 30.31, 32.83, 34.55),
    "snow": (46.4, 75.02, 66.65, 79.14, 98.7),
    "fog": (34.84, 38.5, 40.48, 40.38, 42.6),
    "spatter": (13.22, 24.64, 23.69, 33.95, 41.23),
    "brightness": (20.62, 40.96, 57.54, 71.19, 81.26),
    "contrast": (28.12, 32.8, 37.48, 42.17, 44.51),
    "saturate": (28.27, 36.44, 36.42, 67.34, 69.95),
    "elastic": (25.33, 29.29, 33.96, 36.82, 40.22),
    "pixelate": (15.94, 18.03, 21.99, 24.1, 25.71),
    "jpeg": (15.3, 16.71, 17.94, 20.69, 23.96),
}
# The same with the constants, the elastic and the pixelate of make_cifar_c.py in hendrycks/robustness.
CIFAR_10_C = {
    "gaussianNoise": (10.15, 15.2, 20.21, 22.7, 25.17),
    "shotNoise": (7.81, 11.0, 17.81, 20.19, 24.87),
    "impulseNoise": (13.75, 20.53, 24.06, 31.37, 35.33),
    "speckleNoise": (7.82, 13.0, 15.55, 20.61, 25.56),
    "gaussianBlur": (2.32, 8.6, 10.67, 12.19, 14.37),
    "defocusBlur": (2.35, 5.77, 8.61, 11.64, 15.45),
    "glassBlur": (20.38, 20.05, 18.19, 28.33, 26.26),
    "motionBlur": (9.66, 13.83, 17.18, 17.18, 20.15),
    "zoomBlur": (13.55, 15.35, 17.55, 19.68, 21.68),
    "snow": (13.11, 25.96, 32.54, 49.41, 60.08),
    "fog": (10.8, 21.32, 26.87, 30.8, 36.67),
    "spatter": (9.49, 14.6, 19.85, 12.38, 18.62),
    "brightness": (9.99, 20.66, 31.13, 40.86, 57.26),
    "contrast": (11.97, 23.92, 28.69, 33.48, 40.65),
    "saturate": (27.6, 35.58, 19.46, 43.7, 60.0),
    "elastic": (28.62, 26.45, 23.73, 21.68, 18.28),
    "pixelate": (3.42, 4.65, 10.28, 13.72, 11.72),
    "jpeg": (9.4, 10.52, 11.1, 11.67, 12.42),
}


def scene(height, width):
    """Waves of colour under a chequer board, with grain."""
    ys, xs, channels = np.indices((height, width, 3))
    waves = 60 * np.sin(xs / 5 + channels) * np.cos(ys / 7 - 2 * channels)
    grain = np.random.RandomState(0).uniform(-15, 15, waves.shape)
    return (90 + waves + 70 * ((xs // 11 + ys // 9) % 2) + grain).astype(np.uint8)


def change(before, after):
    return float(np.sqrt(np.mean((after - before.astype(float)) ** 2)))


@pytest.mark.parametrize("name", IMAGENET_C)
def test_an_image_changes_as_under_the_published_corruption(name):
    for image, published in ((scene(66, 80), IMAGENET_C), (scene(32, 32), CIFAR_10_C)):
        changes = [change(image, corrupt(image, name, severity, 1)) for severity in SEVERITIES]
        assert changes == pytest.approx(published[name], abs=0.05)


@pytest.mark.parametrize(
    ("size", "light", "grain"),
    [
        ((66, 80), (183.0, 190.7, 186.6), (24.3, 19.1, 17.9)),
        ((32, 32), (155.6, 175.4, 165.7), (23.2, 22.7, 21.0)),
    ],
)
def test_drawn_frost_has_the_light_and_the_grain_of_the_photographs(size, light, grain):
    image = scene(*size)
    frosted = [np.array([corrupt(image, "frost", level, i) for i in range(60)], float) for level in (1, 3, 5)]
    assert [each.mean() for each in frosted] == pytest.approx(light, rel=0.02)
    assert [np.diff(each, axis=2).std() for each in frosted] == pytest.approx(grain, rel=0.03)


def test_the_shorter_side_chooses_the_definition():
    assert {definition(*size) for size in [(16, 16), (32, 32), (64, 640)]} == {"CIFAR-10-C"}
    assert {definition(*size) for size in [(65, 65), (224, 224), (720, 1280)]} == {"ImageNet-C"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_digits_strips_and_blank_images_are_corrupted_too(name):
    digits = [scene(side, side)[..., :1].repeat(3, axis=2) for side in (16, 28)]
    for image in [*digits, scene(8, 12), scene(130, 9)]:
        for severity in (1, 5):
            result = corrupt(image, name, severity, 7)
            assert (result.shape, result.dtype) == (image.shape, np.uint8)
        assert change(image, result) > 3
        assert is_grey(result) == (is_grey(image) and name != "saturate")
    for image in (np.zeros((8, 8, 3), np.uint8), scene(1, 1)):
        assert {corrupt(image, name, severity, 7).shape for severity in SEVERITIES} == {image.shape}


def test_frost_covers_an_image_that_is_larger_than_its_pane():
    assert corrupt(np.zeros((70, 1100, 3), np.uint8), "frost", 5, 1).max(axis=(0, 2)).min() > 0


def test_a_digit_gets_the_whole_strength_of_a_noise():
    assert corrupt(np.full((28, 28, 3), 128, np.uint8), "gaussianNoise", 5, 1).std() == pytest.approx(
        25.5, abs=1.5
    )


def test_only_the_seed_decides_whatever_other_threads_draw():
    def each(_):
        return np.stack([corrupt(scene(20, 20), name, 3, 2**47 + 5) for name in NAMES])

    before = np.random.get_state()[1:3]
    with ThreadPoolExecutor(3) as pool:
        assert all(np.array_equal(result, each(0)) for result in pool.map(each, range(3)))
    np.testing.assert_equal(np.random.get_state()[1:3], before)


def square():
    image = np.zeros((80, 80, 3), np.uint8)
    image[15:31, 45:61] = 255
    return image


@pytest.mark.parametrize("name", ["gaussianBlur", "defocusBlur", "pixelate", "elastic"])
def test_an_object_stays_where_its_label_is(name):
    weights = corrupt(square(), name, 5, 1)[..., 0].astype(float)
    middle = [np.average(axis, weights=weights) for axis in np.indices(weights.shape)]
    assert middle == pytest.approx([22.5, 52.5], abs=1.5)


def test_glass_drifts_by_less_than_its_reach():
    weights = corrupt(square(), "glassBlur", 5, 1)[..., 0].astype(float)
    assert [np.average(axis, weights=weights) for axis in np.indices((80, 80))] == pytest.approx(
        [22.5, 52.5], abs=4
    )


@pytest.mark.parametrize("name", ["motionBlur", "zoomBlur"])
def test_a_trail_starts_where_the_label_is(name):
    smeared = corrupt(square(), name, 5, 1)[..., 0]
    assert smeared[15:31, 45:61].min() > 0
    assert smeared[15:31, 45:61].max() == smeared.max()


def test_boxes_and_masks_follow_the_objects_that_elastic_moves_in_a_small_image():
    def scenes(task):
        drawn = {"synthetic": {"images": 20}}
        target = {**drawn, "corruption": {"name": "elastic", "severity": 1}}
        return scenario(drawn, target, task=task).domains[0].test

    def painted(images, index):
        return np.ptp(images.image(index), axis=2) > 80

    images = scenes("segmentation")
    for index, mask in enumerate(labels(images)):
        assert (painted(images, index) == (mask != np.bincount(mask.ravel()).argmax())).mean() > 0.97
    images, inside, everywhere = scenes("detection"), 0, 0
    for index, boxes in enumerate(labels(images)):
        paint = painted(images, index)
        everywhere += paint.sum()
        for left, top, right, bottom in boxes.corners.round().astype(int):
            inside += paint[top:bottom, left:right].sum()
    assert inside / everywhere > 0.96


def test_in_a_clip_noise_moves_and_weather_stays():
    clip = np.full((2, 16, 16, 3), 100, np.uint8)
    assert not np.array_equal(*corrupt(clip, "shotNoise", 3, 1))
    assert np.array_equal(*corrupt(clip, "fog", 3, 1))


def test_a_corrupted_view_keeps_the_labels_and_gives_each_image_its_own_noise():
    clean = synthetic_scenario("classification", images=20, target_images=20).train
    noisy = replace(clean, corruption=("gaussianNoise", 1), seed=3)
    noise = [(noisy.image(i).astype(float) - clean.image(i)).ravel() for i in (0, 0, 1)]
    assert labels(noisy) == labels(clean)
    assert np.array_equal(noise[0], noise[1]) and abs(np.corrcoef(noise[0], noise[2])[0, 1]) < 0.1


def test_synthetic_boxes_and_masks_lie_on_what_is_drawn():
    def painted(image):
        return np.ptp(image, axis=2) > 80  # The ground is nearly grey.

    scenes = synthetic_scenario("detection", images=20, target_images=20).train
    for index, boxes in enumerate(labels(scenes)):
        rest = painted(scenes.image(index))
        for left, top, right, bottom in boxes.corners.round().astype(int):
            rows, columns = np.nonzero(rest[top:bottom, left:right])
            assert (np.ptp(rows) + 1, np.ptp(columns) + 1) == pytest.approx(
                (bottom - top, right - left), abs=3
            )
            rest[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1] = False
        assert not rest.any()
    built = synthetic_scenario("segmentation", images=20, target_images=20)
    for index, mask in enumerate(labels(built.train)):
        assert (
            painted(built.train.image(index)) == (mask != built.classes.index("background"))
        ).mean() > 0.98


def test_a_synthetic_clip_shows_its_action():
    built = synthetic_scenario("action", images=24, target_images=24)
    for index, label in enumerate(labels(built.train)):
        first, *_, last = (np.argwhere(np.ptp(frame, axis=2) > 80) for frame in built.train.image(index))
        down, right = last.mean(axis=0) - first.mean(axis=0)
        growth = np.log(len(last) / len(first)) * 5
        signs = {"down": down, "up": -down, "right": right, "left": -right, "grow": growth, "shrink": -growth}
        assert max(signs, key=signs.get) == built.classes[label]


def test_the_looks_are_different_domains():
    built = synthetic_scenario("classification", images=20, target_images=20, looks=get_args(Look))
    stacks = [np.stack([domain.test.image(i) for i in range(6)]) for domain in built.domains]
    traits = [np.array([*stack.mean(axis=(0, 1, 2)), stack[:, :4].std()]) for stack in stacks]
    assert min(abs(a - b).max() for i, a in enumerate(traits) for b in traits[:i]) > 15
    assert built.synthetic
