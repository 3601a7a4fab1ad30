"""What the values of masks mean, and where masks lie."""

import cv2
import numpy as np
import pytest

from cloudletbench.errors import InputError
from cloudletbench_vision.data.samples import Shape
from tests.domains.sets import HALVES, WIDE, by_name, files, flat, labels, listed, scenario, write

SIDE = 64
LARGE = cv2.circle(np.zeros((8 * SIDE, 8 * SIDE), np.uint8), (4 * SIDE, 4 * SIDE), 150, 255, cv2.FILLED)
SMOOTH = cv2.resize(LARGE, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
DISC = SMOOTH > 127
HARD = DISC.astype(np.uint8) * 255
SHADES = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (SIDE, 1))
THREE = np.where(DISC, 255, np.where(SHADES < 128, 0, 128)).astype(np.uint8)
SQUARE = flat(0, size=(SIDE, SIDE))


def jpeg(values, quality=75):
    return cv2.imencode(".jpg", values, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def once_jpeg(values, quality):
    return cv2.imdecode(np.frombuffer(jpeg(values, quality), np.uint8), cv2.IMREAD_UNCHANGED)


def named_pixels(folder, mask, **settings):
    files(folder, {"images/a.png": SQUARE, "masks/a.png": mask})
    (sample,) = listed(folder, "segmentation", **settings).samples
    return np.vectorize(lambda v: sample.annotation.names.get(v, "void"))(
        sample.annotation.values(Shape(SIDE, SIDE))
    )


BLACK_AND_WHITE = {
    "anti-aliased": SMOOTH,
    "halved": cv2.resize(cv2.resize(HARD, (128, 128), interpolation=0)[1:, 1:], (64, 64), interpolation=3),
    "feathered": cv2.GaussianBlur(HARD, (0, 0), 1.5),
    **{f"JPEG {quality}": jpeg(HARD, quality) for quality in (30, 75, 100)},
    **{f"once JPEG {quality}": once_jpeg(HARD, quality) for quality in (30, 75, 95, 100)},
    "tinted JPEG": jpeg(np.dstack([HARD, HARD, HARD - DISC.astype(np.uint8) * 2])),
    "a transparent layer": np.dstack([flat(200, size=(SIDE, SIDE)), SMOOTH]),
}


@pytest.mark.parametrize("form", BLACK_AND_WHITE)
def test_black_and_white_with_grey_at_the_edges_is_two_classes(tmp_path, form):
    found = named_pixels(tmp_path, BLACK_AND_WHITE[form])
    assert set(found.flat) == {"0", "1"}
    assert np.mean((found == "1") != DISC) < 0.01


def test_soft_masks_keep_their_edge_in_a_scenario(tmp_path):
    for number in range(12):
        files(
            tmp_path / "set",
            {f"images/{number}.png": flat(0, number, (SIDE, SIDE)), f"masks/{number}.png": SMOOTH},
        )
    data_set = {"path": str(tmp_path / "set"), "classNames": ["skin", "spot"]}
    built = scenario(data_set, data_set, "segmentation")
    assert built.classes == ["skin", "spot"]
    assert all(np.array_equal(mask, DISC) for mask in labels(built.domains[0].test))


def test_a_threshold_in_the_manifest_reaches_the_scenario(tmp_path):
    for number in range(12):
        files(
            tmp_path, {f"images/{number}.png": flat(0, number, (SIDE, SIDE)), f"masks/{number}.png": SHADES}
        )
    data_set = {"path": str(tmp_path), "maskThreshold": 100}
    masks = labels(scenario(data_set, data_set, "segmentation").domains[0].test)
    assert [np.array_equal(mask, SHADES >= 100) for mask in masks] == [True] * 2
    with pytest.raises(ValueError, match="maskThreshold is for the task segmentation"):
        scenario(data_set, data_set, "detection")


def with_outline(value):
    return np.where((SMOOTH > 0) & (SMOOTH < 255), value, DISC).astype(np.uint8)


@pytest.mark.parametrize(
    ("mask", "settings", "meanings"),
    [
        (with_outline(255), {}, {0: "0", 1: "1", 255: "void"}),
        (with_outline(254), {}, {0: "0", 1: "1", 254: "254"}),
        (THREE, {}, {0: "0", 128: "128", 255: "255"}),
        (THREE, {"void": [255]}, {0: "0", 128: "128", 255: "void"}),
        (THREE, {"void": [128]}, {0: "0", 128: "void", 255: "1"}),
        (THREE, {"mask_threshold": 100}, {0: "0", 128: "1", 255: "1"}),
        (SHADES, {"mask_threshold": 100}, {96: "0", 100: "1"}),
        (SHADES, {"class_names": list(map(str, range(253)))}, {96: "96", 252: "252"}),
        (with_outline(2), {"class_names": ["a", "b", "Unlabelled"]}, {0: "0", 1: "1", 2: "void"}),
    ],
)
def test_other_values_are_classes_or_void(tmp_path, mask, settings, meanings):
    found = named_pixels(tmp_path, mask, **settings)
    assert {value: set(found[mask == value]) for value in meanings} == {v: {n} for v, n in meanings.items()}


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (SHADES, "look like shades .* set maskThreshold"),
        (cv2.GaussianBlur(THREE, (0, 0), 1), "look like shades .* set maskThreshold"),
        (jpeg(THREE), "JPEG blurs a mask's class numbers"),
        (jpeg(DISC.astype(np.uint8)), "JPEG blurs a mask's class numbers"),
        (np.dstack([DISC * 5, DISC * 9, DISC * 0]).astype(np.uint8), "this mask has colours"),
    ],
    ids=["shades", "three blurred classes", "three in JPEG", "numbers in JPEG", "dark colours"],
)
def test_blurred_classes_are_refused(tmp_path, mask, message):
    with pytest.raises(InputError, match=message):
        named_pixels(tmp_path, mask)


@pytest.mark.parametrize(
    ("image", "mask"),
    [("{}.jpg", "{}_mask.png"), ("{}_sat.jpg", "{}_mask.png"), ("{}.png", "{}_gt.png"), ("{}.jpg", "{}.png")],
)
def test_a_mask_beside_its_image_is_no_image(tmp_path, image, mask):
    for split, name in {"train": "a", "valid": "b"}.items():
        table = "Pixel Value, Class\n0, background\n1, crack\n"
        files(tmp_path / split, {image.format(name): WIDE, mask.format(name): HALVES, "_classes.csv": table})
    samples = listed(tmp_path, "segmentation").samples
    assert [(s.name, s.split, *s.classes) for s in samples] == [
        (f"train/{image.format('a')}", "train", "background", "crack"),
        (f"valid/{image.format('b')}", "validation", "background", "crack"),
    ]
    assert np.array_equal(samples[0].annotation.values(Shape(20, 40)), HALVES)


def test_nor_is_it_one_to_classify(tmp_path):
    files(tmp_path, dict.fromkeys(("x/a.png", "x/a_mask.png", "x/a_mask_1.png", "y/face_mask.png"), HALVES))
    assert by_name(listed(tmp_path)) == {"a": (None, "x"), "face_mask": (None, "y")}
    with pytest.raises(InputError, match=r"a_mask_1\.png: its image has several masks"):
        listed(tmp_path, "segmentation")


def stripes(values):
    return np.tile(np.resize(np.array(values, np.uint8), 40), (20, 1))


def camvid(folder, name):
    return files(folder, {f"train/{name}.png": WIDE, f"trainannot/{name}.png": stripes(range(12))})


@pytest.mark.parametrize(("folder", "name"), [("CamVid", "drive_1"), ("roads", "0001TP_006690")])
def test_camvids_void_is_not_scored(tmp_path, folder, name):
    (sample,) = listed(camvid(tmp_path / folder, name), "segmentation").samples
    assert sample.classes == tuple(map(str, range(11)))


def test_a_set_that_only_looks_like_camvid_must_say(tmp_path):
    folder = camvid(tmp_path / "roads", "drive_1")
    with pytest.raises(InputError, match=r"set void: \[11\], or void: \[\]"):
        listed(folder, "segmentation")
    assert len(listed(folder, "segmentation", void=[]).samples[0].classes) == 12
    assert len(listed(folder, "segmentation", void=[11]).samples[0].classes) == 11


def test_the_real_camvid_has_eleven_classes(real_data):
    samples = listed(real_data / "vision/camvid", "segmentation").samples
    assert {name for sample in samples for name in sample.classes} == set(map(str, range(11)))


@pytest.mark.parametrize("wrapped", [False, True])
def test_cityscapes_scores_its_own_classes_and_has_no_test_labels(tmp_path, wrapped):
    mask = stripes([7, 11, 26, 0, 1, 3, 9, 30])
    for number, split in enumerate(["train"] * 12 + ["val"] * 2 + ["test"]):
        stem = f"{split}/ulm/ulm_{number:06}_000019"
        images, masks = (f"{name}_trainvaltest/" * wrapped + name for name in ("leftImg8bit", "gtFine"))
        write(tmp_path / f"set/{images}/{stem}_leftImg8bit.png", flat(0, number, (20, 40)))
        write(
            tmp_path / f"set/{masks}/{stem}_gtFine_labelIds.png", stripes([0, 1]) if split == "test" else mask
        )
        write(tmp_path / f"set/{masks}/{stem}_gtFine_color.png", flat(9, size=(20, 40)))
    write(tmp_path / f"set/{masks}/train/ulm/ulm_000000_000019_gtFine_labelTrainIds.png", stripes([0, 2, 13]))
    built = scenario(tmp_path / "set", tmp_path / "set", "segmentation")
    assert built.classes == ["building", "car", "road"]
    assert [found[0, :8].tolist() for found in labels(built.domains[0].test)] == [[2, 0, 1] + [255] * 5] * 2
    numbered = listed(tmp_path / "set", "segmentation", void=[0, 1, 3, 9]).samples[0]
    assert numbered.classes == ("7", "11", "26", "30")
