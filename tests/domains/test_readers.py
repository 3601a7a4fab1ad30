import io
import json
import os
import sys

import numpy as np
import pytest
from PIL import Image

from cloudletbench.errors import InputError
from cloudletbench_vision.data.samples import Shape
from tests.domains.sets import (
    HALVES,
    WIDE,
    assert_notes,
    cells,
    class_folders,
    coco,
    flat,
    idx,
    listed,
    masks,
    parquet,
    png,
    scenario,
    video,
    voc,
    write,
    yolo,
)

SMALL = Shape(8, 8)
BOX = [0.25, 0.1, 0.75, 0.5]  # 10, 2 to 30, 10 in WIDE


def table(listing):
    return sorted((s.split or "", s.domain or "", *s.classes) for s in listing.samples)


def hub_boxes(folder, bbox=(10.0, 2.0, 20.0, 8.0)):
    features = {"objects": {"feature": {"category": {"names": ["car", "cat"]}}, "_type": "Sequence"}}
    columns = {"image": cells([WIDE]), "objects": [{"bbox": [list(bbox)], "category": [1]}]}
    parquet(folder / "data/train-00000-of-00001.parquet", columns, features)


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        ("voc", voc),
        ("coco", coco),
        ("coco", lambda folder: coco(folder, {"file_name": "C:\\photos\\a.png", "width": 0})),
        ("coco", lambda folder: coco(folder, {"width": 80, "height": 40}, bbox=[20, 4, 40, 16])),
        ("yolo", yolo),
        ("yolo", lambda folder: yolo(folder, "\ufeff1\t.25 .1 .75 .1 .5 .5\r\n\r\n")),
        ("parquet", hub_boxes),
    ],
)
def test_every_format_gives_the_same_box(tmp_path, kind, make):
    make(tmp_path / "wrapper" / "set")
    listing = listed(tmp_path, "detection")
    (sample,) = listing.samples
    assert (listing.format, sample.classes, sample.annotation.crowd) == (kind, ("cat",), (False,))
    assert sample.annotation.corners[0] == pytest.approx(BOX)


def test_parquet_boxes_that_can_only_be_corners_are_read_so(tmp_path):
    hub_boxes(tmp_path, (20.0, 2.0, 30.0, 10.0))
    listing = listed(tmp_path, "detection")
    assert listing.samples[0].annotation.corners[0] == pytest.approx([0.5, 0.1, 0.75, 0.5])
    assert "left, top, right and bottom" in listing.notes[0]


def test_voc_has_its_splits_in_lists_and_ignores_difficult_objects(tmp_path):
    for name in "abcd":
        voc(tmp_path, name, more="<difficult>1</difficult>" * (name == "a"))
    for split, names in {"trainval": "a\r\nb\r\n", "val": "b", "test": "c.jpg"}.items():
        write(tmp_path / f"ImageSets/Main/{split}.txt", names)
    listing = listed(tmp_path, "detection")
    found = [(sample.split, *sample.annotation.crowd) for sample in listing.samples]
    assert found == [("train", True), ("validation", False), ("test", False)]
    assert_notes(listing, ("1 file", "no split"))


@pytest.mark.parametrize("folders", [("train", "valid"), ("monday", "friday")])
def test_yolo_takes_its_splits_and_names_from_above(tmp_path, folders):
    write(tmp_path / "data.yaml", "train: ../{}/images\nval: ../{}/images\nnames: [007]".format(*folders))
    for name in folders:
        write(tmp_path / name / "images/a.png", WIDE)
        write(tmp_path / name / "images/empty.png", WIDE)
        write(tmp_path / name / "labels/a.txt", "0 .5 .5 .1 .1")
    expected = [("train", ""), ("train", "", "007"), ("validation", ""), ("validation", "", "007")]
    assert table(listed(tmp_path, "detection")) == expected


def palette(values):
    image, encoded = Image.fromarray(values).convert("P"), io.BytesIO()
    image.putpalette([0, 0, 0, 128, 0, 0])
    image.save(encoded, "PNG")
    return encoded.getvalue()


@pytest.mark.parametrize(
    ("make", "split", "names"),
    [
        (masks, None, ("0", "1")),
        (lambda f: masks(f, values=HALVES * 255), None, ("0", "1")),
        (lambda f: masks(f, values=np.dstack([HALVES] * 3)), None, ("0", "1")),
        (lambda f: masks(f, values=HALVES.astype(np.uint16) * 300), None, ("0", "300")),
        (lambda f: (masks(f), write(f / "classes.txt", "sky\r\nroad\r\n")), None, ("sky", "road")),
        (lambda f: masks(f, "test/a.png", "testannot/a.png"), "test", ("0", "1")),
        (lambda f: masks(f, "images/training/a.png", "annotations/training/a.png"), "train", ("0", "1")),
        (
            lambda f: masks(
                f, "leftImg8bit/val/ulm/a_leftImg8bit.png", "gtFine/val/ulm/a_gtFine_labelIds.png", HALVES + 7
            ),
            "validation",
            ("road", "sidewalk"),
        ),
        (
            lambda f: masks(f / "VOC2012", "JPEGImages/a.png", "SegmentationClass/a.png", palette(HALVES)),
            None,
            ("background", "aeroplane"),
        ),
        (
            lambda f: coco(f, segmentation=[[20, 0, 40, 0, 40, 20, 20, 20]]),
            "validation",
            ("background", "cat"),
        ),
        (
            lambda f: coco(f, segmentation={"counts": [400, 400], "size": [20, 40]}),
            "validation",
            ("background", "cat"),
        ),
        (lambda f: yolo(f, "1 .5 0 1 0 1 1 .5 1"), "validation", ("background", "cat")),
        (
            lambda f: parquet(f / "test.parquet", {"image": cells([WIDE]), "annotation": cells([HALVES])}),
            "test",
            ("0", "1"),
        ),
    ],
)
def test_every_format_gives_the_same_mask(tmp_path, make, split, names):
    make(tmp_path)
    (sample,) = listed(tmp_path, "segmentation").samples
    values = sample.annotation.values(Shape(10, 20))
    assert sample.split == split
    assert [[sample.annotation.names[v] for v in row] for row in values] == [
        [names[0]] * 10 + [names[1]] * 10
    ] * 10


def test_a_folder_of_classes_may_have_a_train_and_leavings(tmp_path):
    class_folders(tmp_path / "train", ["bus", "train"], each=1)
    class_folders(tmp_path / "Val", ["bus", "train"], each=1)
    for leaving in (
        "train/bus/._0.png",
        "train/bus/Thumbs.db",
        "train/.ipynb_checkpoints/0.png",
        "test/0.png",
    ):
        write(tmp_path / leaving, b"")
    (tmp_path / "train/bus/loop").symlink_to(tmp_path)
    listing = listed(tmp_path)
    assert table(listing) == [
        (split, "", name) for split in ("train", "validation") for name in ("bus", "train")
    ]
    assert_notes(listing, ("test/", "no labels"))


def test_images_come_out_upright_and_in_rgb(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "a").mkdir()
    Image.fromarray(HALVES * 255).save(tmp_path / "a/turned.JPG", exif=exif)
    Image.new("CMYK", (8, 8), (0, 255, 255, 0)).save(tmp_path / "a/cmyk.jpg")
    write(tmp_path / "b/deep.png", np.full((8, 8), 128 * 257, np.uint16))
    write(tmp_path / "b/clear.png", np.zeros((8, 8, 4), np.uint8))
    cmyk, turned, clear, deep = (sample.picture.pixels(SMALL) for sample in listed(tmp_path).samples)
    found = [cmyk[0, 0], turned[0, 7], turned[7, 0], clear[0, 0], deep[0, 0]]
    assert np.allclose(found, [(255, 0, 0), (0,) * 3, (255,) * 3, (255,) * 3, (128,) * 3], atol=4)


@pytest.mark.parametrize(("prefix", "turned"), [("", False), ("emnist-digits-", True)])
def test_idx_files_are_splits_whether_gzipped_or_not(tmp_path, prefix, turned):
    images = np.arange(128).reshape(2, 8, 8)
    for name, suffix in (("train", ".gz"), ("t10k", "")):
        idx(tmp_path / f"{prefix}{name}-images-idx3-ubyte{suffix}", images)
        idx(tmp_path / f"{prefix}{name}-labels.idx1-ubyte{suffix}", np.array([7, 3]))
    listing = listed(tmp_path)
    assert table(listing) == [("test", "", "3"), ("test", "", "7"), ("train", "", "3"), ("train", "", "7")]
    assert np.array_equal(
        listing.samples[1].picture.pixels(SMALL)[..., 2], images[1].T if turned else images[1]
    )
    assert len(listed(tmp_path / f"{prefix}t10k-images-idx3-ubyte").samples) == 2


def test_hub_parquet_has_names_domains_and_withheld_labels(tmp_path):
    features = {"label": {"names": ["cat", "dog"], "_type": "ClassLabel"}}
    columns = {"img": cells([flat(1), flat(2)]), "domain": ["art", "photo"]}
    parquet(tmp_path / "plain_text/train-00000-of-00001.parquet", {**columns, "label": [1, 0]}, features)
    parquet(tmp_path / "plain_text/test-00000-of-00001.parquet", {**columns, "label": [-1, -1]}, features)
    listing = listed(tmp_path)
    assert table(listing) == [("train", "art", "dog"), ("train", "photo", "cat")]
    assert_notes(listing, ("2 rows", "without a label"))


def test_parquet_is_read_a_few_row_groups_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr("cloudletbench_vision.data.readers.parquet.KEPT_BYTES", 1)
    parquet(
        tmp_path / "a.parquet", {"image": cells(map(flat, range(40))), "label": [0] * 40}, row_group_size=3
    )
    pictures = [sample.picture for sample in listed(tmp_path).samples]
    order = np.random.default_rng(1).permutation(40).tolist()
    assert [pictures[row].pixels(SMALL)[0, 0, 0] for row in order] == order
    assert len(pictures[0].table._groups._kept) == 2


def test_a_clip_is_frames_spread_over_a_video_or_a_folder(tmp_path):
    video(tmp_path / "run/a.avi")
    video(tmp_path / "run/short.avi", frames=2)
    for number in range(16):
        write(tmp_path / f"walk/b/{number}.png", flat(number * 15))
    clips = [
        sample.picture.pixels(Shape(8, 8, 4))[:, 0, 0, 0] / 15
        for sample in listed(tmp_path, "action").samples
    ]
    assert np.round(clips).tolist() == [[2, 6, 10, 14], [0, 0, 1, 1], [2, 6, 10, 14]]


def test_clips_of_one_recording_are_never_divided(tmp_path):
    for action in ("Run", "Walk"):
        for number in range(15):
            name = f"{action}/v_{action}_g{number // 3:02}_c{number % 3:02}/0.png"
            write(tmp_path / "set" / name, flat(ord(action[0]), number // 3))
    built = scenario(tmp_path / "set", tmp_path / "set", "action")
    parts = (built.train, built.validation, built.domains[0].adapt, built.domains[0].test)
    groups = [{part.image(i).tobytes() for i in range(len(part))} for part in parts]
    assert sum(map(len, groups)) == len(set().union(*groups)) == 10


def cut(path, share=0.5):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])


def digits(folder, labels=(0, 1), suffix=""):
    idx(folder / "train-labels-idx1-ubyte", np.array(labels))
    return idx(folder / f"train-images-idx3-ubyte{suffix}", np.zeros((2, 8, 8)))


@pytest.mark.parametrize(
    ("task", "make", "message"),
    [
        (
            "classification",
            lambda f: write(f / "notes.md", ""),
            "no data set for classification among: notes.md",
        ),
        ("classification", lambda f: class_folders(f, ["train", "test"], 1), "found no data set"),
        (
            "classification",
            lambda f: class_folders(f, "a", 1),
            "is a class, .* only a",
        ),
        ("classification", masks, "laid out for detection or segmentation"),
        ("classification", lambda f: cut(digits(f)), r"announces \(2, 8, 8\), which does not fit"),
        ("classification", lambda f: cut(digits(f, suffix=".gz")), "damaged or cut short"),
        ("classification", lambda f: digits(f, (0, 1, 2)), "3 labels for 2 images"),
        ("classification", lambda f: write(f / "a.parquet", "version https://git-lfs"), "Git LFS pointer"),
        ("classification", lambda f: write(f / "a.parquet", "PAR1"), "no readable Parquet file"),
        (
            "classification",
            lambda f: parquet(f / "a.parquet", {"image": cells([WIDE])}),
            "no column holds the classes",
        ),
        (
            "classification",
            lambda f: (class_folders(f, "ab", 1), cut(f / "a/0.png", 0.6)),
            "0.png: the image cannot",
        ),
        ("detection", lambda f: cut(voc(f)), "a.xml: it is not well-formed XML"),
        (
            "detection",
            lambda f: voc(f, box="<xmin>1,5</xmin>"),
            "object 1: xmin: '1,5' is not a number; write a decimal",
        ),
        ("detection", lambda f: cut(coco(f)), "it is not COCO's instance annotations"),
        ("detection", lambda f: coco(f, category_id=4), r"annotations\[0\]: there is no category 4"),
        (
            "detection",
            lambda f: coco(f, {"file_name": "b.png"}),
            "the images that its JSON names are neither",
        ),
        ("detection", lambda f: coco(f, {"width": 20}), "is 40x20, .* labels .* 20x20"),
        (
            "detection",
            lambda f: yolo(f, "2 .5 .5 .1 .1"),
            "a.txt:1: .* no class 2.* names 2",
        ),
        ("detection", lambda f: yolo(f, "1 20 6 20 8"), "20 is no fraction of the image"),
        ("detection", lambda f: yolo(f, "1 .5 .5 .1 .1 .9"), "after the class come x, y, width and height"),
        ("detection", lambda f: hub_boxes(f, BOX), "its boxes are fractions"),
        ("segmentation", coco, "it has no segmentation"),
        ("segmentation", yolo, "this is a box, and segmentation needs outlines"),
        ("segmentation", lambda f: masks(f, values=flat(9, size=(20, 40))), "this mask has colours"),
        ("segmentation", lambda f: masks(f, values=HALVES[:10]), "the mask is 40x10, and its image is 40x20"),
        ("segmentation", lambda f: masks(f, mask="masks/b.png"), "no mask is named as an image"),
        (
            "segmentation",
            lambda f: (masks(f), write(f / "classes.txt", "sky")),
            "the value 1 has no class name",
        ),
        (
            "action",
            lambda f: (video(f / "a/a.avi"), write(f / "b/b.mp4", png(WIDE))),
            "b.mp4: it is no readable video",
        ),
        (
            "action",
            lambda f: (video(f / "a/a.avi"), cut(video(f / "b/b.avi"), 0.8)),
            "b.avi: only .* of its 16 frames",
        ),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path, task, make, message):
    make(tmp_path)
    with pytest.raises(InputError, match=message):
        for sample in listed(tmp_path, task).samples:
            sample.picture.pixels(Shape(8, 8, 2 if task == "action" else None))


def test_the_real_sets_have_their_published_sizes(real_data):
    def counts(name, task, **options):
        splits = [sample.split for sample in listed(real_data / "vision" / name, task, **options).samples]
        return {split: splits.count(split) for split in set(splits)}

    assert counts("mnist", "classification") == {"test": 10_000}
    assert counts("usps", "classification") == {"train": 7291, "test": 2007}
    assert counts("bccd", "detection") == {"train": 205, "validation": 87, "test": 72}
    assert counts("camvid", "segmentation", void=[11]) == {"train": 19, "test": 17}
    bccd = listed(real_data / "vision/bccd", "detection")
    assert sum(len(sample.classes) for sample in bccd.samples) == 4888 - 2
    assert_notes(bccd, ("2 boxes", "without area"))


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_coco_masks_agree_with_cocos_own_library(real_data, tmp_path):
    from pycocotools import mask as rle
    from pycocotools.coco import COCO

    reference = COCO(real_data / "vision/coco/annotations/instances_val2017.json")
    shapes = [found for found in reference.anns.values() if not found["iscrowd"] and found["area"] > 3000][
        :25
    ]
    for found in shapes:
        expected = reference.annToMask(found)
        runs = rle.encode(expected)
        size = {"height": expected.shape[0], "width": expected.shape[1]}
        for segmentation, least in (
            (found["segmentation"], 0.96),
            ({**runs, "counts": runs["counts"].decode()}, 1),
        ):
            coco(tmp_path, size, segmentation=json.loads(json.dumps(segmentation)))
            mask = listed(tmp_path, "segmentation").samples[0].annotation.values(Shape(*expected.shape)) > 0
            assert (mask & expected).sum() / (mask | expected).sum() >= least
    assert len(shapes) == 25


def test_lists_beside_a_domain_give_its_splits_although_names_repeat(tmp_path):
    for domain in ("art", "photo"):
        for name in ("cat/1.png", "hot dog/1.png"):
            write(tmp_path / domain / name, WIDE)
        write(tmp_path / f"{domain}_train.txt", f"{domain}/cat/1.png 0\n")
        write(tmp_path / f"{domain}_test.txt", f"{domain}/hot dog/1.png 1\n")
    expected = [
        (split, d, name) for split, name in (("test", "hot dog"), ("train", "cat")) for d in ("art", "photo")
    ]
    assert table(listed(tmp_path)) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse such a name")
def test_a_name_that_is_not_utf_8_is_read(tmp_path):
    folder = class_folders(tmp_path / "set", ["tea", os.fsdecode(b"caf\xe9")])
    assert scenario(folder, folder).classes == ["caf\\xe9", "tea"]
