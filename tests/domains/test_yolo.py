"""A YOLO set is what its data.yaml or obj.data says that it is."""

import shutil

import pytest

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import DataSet
from cloudletbench_vision.data.locating import Locator, stamp_of
from cloudletbench_vision.data.samples import Shape
from tests.domains.sets import (
    HALVES,
    WIDE,
    assert_notes,
    by_name,
    coco,
    files,
    flat,
    listed,
    numbers,
    scenario,
    write,
)

BOX = "0.5 0.3 0.5 0.4"
CORNERS = [0.25, 0.1, 0.75, 0.5]
NAMES = "names: [helmet, vest]\n"
KEYS = "train: images/march\nval: images/april\n"
RIGHT = {"a": ("train", "helmet"), "b": ("validation", "vest")}


def site(root, train="images/march", val="images/april", after_box="", labels="labels"):
    """With an image that belongs to no split."""
    for folder, name, kind in ((train, "a", 0), (val, "b", 1), ("images/spare", "c", 0)):
        write(root / folder / f"{name}.png", WIDE)
        write(root / folder.replace("images", labels) / f"{name}.txt", f"{kind} {BOX}{after_box}\n")
    return root


def assert_right(path):
    listing = listed(path, "detection")
    assert by_name(listing) == RIGHT
    assert [sample.annotation.corners.tolist() for sample in listing.samples] == [
        [pytest.approx(CORNERS)]
    ] * 2
    return listing


@pytest.mark.parametrize(
    ("text", "others"),
    [
        (KEYS + NAMES, {}),
        (KEYS + "nc: 2\nnames:\n  1: vest\n  '0': helmet\ntest:  # optional\npath: null\n", {}),
        ("train: [images/march]\nvalidation:\n  - ./images/april/\n" + NAMES, {}),
        ("train: Images\\March\nval: images\\april\n" + NAMES, {}),
        ("path: .\n" + KEYS + NAMES, {}),
        ("path: ../datasets/renamed\n" + KEYS + NAMES, {}),
        ("path: /content/drive/site\n" + KEYS + NAMES, {}),
        ("train: /content/site/images/march\nval: C:\\site\\images\\april\n" + NAMES, {}),
        ("train: {root}/images/march\nval: {root}/images/april\n" + NAMES, {}),
        (KEYS + "test: images/may\n" + NAMES, {}),
        (KEYS + "test: images/may\n" + NAMES, {"images/may/d.png": WIDE}),
        (KEYS + "test: images/april\n" + NAMES, {}),
        ("train: [images/march, images/april]\nval: images/april\n" + NAMES, {}),
        (KEYS + "nc: 2\n", {"classes.txt": "helmet\nvest\n"}),
        (KEYS + "names: data/site.names\n", {"site.names": "helmet\nvest\n"}),
        (
            "train: one.txt\nval: [two.txt]\ntest: three.txt\n" + NAMES,
            {
                "one.txt": "./images/march/a.png\n",
                "two.txt": "/old/images/april/b.png",
                "three.txt": "./x/d.png",
            },
        ),
        (
            "train: images/autosplit_train.txt\nval: images/autosplit_val.txt\n" + NAMES,
            {"images/autosplit_train.txt": "./march/a.png\n", "images/autosplit_val.txt": "./april/b.png\n"},
        ),
    ],
)
def test_every_form_of_the_yaml_gives_the_same_set(tmp_path, text, others):
    root = files(
        site(tmp_path / "set"), {"data.yaml": text.replace("{root}", str(tmp_path / "set")), **others}
    )
    assert_right(root)
    assert_right(root / "data.yaml")


@pytest.mark.parametrize(
    ("own", "named"), [("data.yaml", ""), ("set.yml", ""), ("safety.yaml", "safety.yaml")]
)
def test_another_yaml_in_the_folder_does_not_name_the_classes(tmp_path, own, named):
    others = {
        "coco8.yaml": f"path: ../datasets/coco8\n{KEYS}names: [person, bicycle, car]\n",
        "a-model.yaml": "nc: 80\nbackbone: []\n",
        "a-chart.yaml": "{{- if }}",
        "a-manifest.yaml": "kind: TraceSet\n---\nkind: Experiment\n",
    }
    assert_right(files(site(tmp_path / "set"), {own: KEYS + NAMES, **others}) / named)


@pytest.mark.parametrize(
    ("root", "yaml", "path"),
    [
        ("datasets/site", "project/data.yaml", "../datasets/site"),
        ("project/site", "project/data.yaml", "site"),
        ("datasets/site", "project/data.yaml", "site"),
        ("project/datasets/site", "project/data.yaml", "site"),
        ("datasets/site", "yolov5/data/data.yaml", "../datasets/site"),
        ("far/away", "project/data.yaml", "{top}/far/away"),
    ],
)
def test_the_splits_start_at_path_and_a_change_there_is_noticed(tmp_path, root, yaml, path):
    site(tmp_path / root)
    yaml = write(tmp_path / yaml, f"path: {path.format(top=tmp_path)}\n{KEYS}{NAMES}")
    for named in (yaml, yaml.parent):
        assert_right(named)
        before = stamp_of(named)
        label = tmp_path / root / "labels/april/b.txt"
        write(label, label.read_text() + "\n")
        assert stamp_of(named) != before
    before = stamp_of(yaml)
    write(yaml.with_name("results.json"), "{}")
    assert stamp_of(yaml) == before


def test_a_scenario_learns_from_train_and_scores_val(tmp_path):
    for number in range(16):
        month = "march" if number < 12 else "april"
        write(tmp_path / f"datasets/site/images/{month}/{number}.png", flat(0, number))
        write(tmp_path / f"datasets/site/labels/{month}/{number}.txt", f"{number % 2} {BOX}")
    yaml = write(tmp_path / "project/data.yaml", f"path: ../datasets/site\n{KEYS}{NAMES}")
    built = scenario(yaml, yaml, "detection")
    (domain,) = built.domains
    assert built.classes == ["helmet", "vest"]
    assert sorted(numbers(domain.test)) == [12, 13, 14, 15]
    assert sorted(numbers(built.train) + numbers(built.validation) + numbers(domain.adapt)) == list(range(12))


@pytest.mark.parametrize("start", ["../", "Safety-3/", ""])
def test_roboflows_export(tmp_path, start):
    site(tmp_path, "train/images", "valid/images")
    keys = "".join(
        f"{key}: {start}{key.replace('val', 'valid')}/images\n" for key in ("train", "val", "test")
    )
    write(tmp_path / "data.yaml", f"{keys}nc: 2\n{NAMES}roboflow:\n  version: 3\n")
    assert_notes(assert_right(tmp_path), ("left out the test split", f"{start}test/images"))


def test_roboflows_copies_of_one_photo_have_one_role(tmp_path):
    for photo in range(20):
        for copy in range(3):
            stem = f"{photo}_jpg.rf.{photo * 3 + copy:032x}"
            files(tmp_path / "set/train", {f"{stem}.png": flat(copy, photo), f"{stem}.txt": f"0 {BOX}"})
    built = scenario(tmp_path / "set", tmp_path / "set", "detection")
    parts = (built.train, built.validation, built.domains[0].adapt, built.domains[0].test)
    assert sum(len(set(numbers(part))) for part in parts) == 20


@pytest.mark.parametrize(
    "others",
    [
        {"train/_darknet.labels": "helmet\nvest", "valid/_darknet.labels": "helmet\nvest"},
        {"site.names": "helmet\nvest"},
        {
            "obj.data": "classes= 2\ntrain  = data/one.txt\nvalid = data/two.txt\n"
            "names = data/x.list\nbackup = b/",
            "x.list": "helmet\nvest\n",
            "one.txt": "data/train/a.png\n",
            "two.txt": "/content/darknet/data/valid/b.png\n",
        },
        {
            **{f"{split}/_classes.txt": "helmet\nvest\n" for split in ("train", "valid")},
            "train/_annotations.txt": "a.png 10,2,30,10,0\n",
            "valid/_annotations.txt": "b.png 10,2,30,10,1 \n",
        },
    ],
)
def test_darknets_forms(tmp_path, others):
    site(tmp_path, "train", "valid")
    shutil.rmtree(tmp_path / "images")
    assert_right(files(tmp_path, others))


def test_labelimg_keeps_the_names_among_the_labels(tmp_path):
    files(tmp_path, {"images/a.png": WIDE, "labels/a.txt": f"1 {BOX}", "labels/classes.txt": "helmet\nvest"})
    assert by_name(listed(tmp_path, "detection")) == {"a": (None, "vest")}


@pytest.mark.parametrize("keys", [KEYS, ""])
@pytest.mark.parametrize(
    ("shape", "points"), [([4, 2], " 0.25 0.3 -1 -1" * 2), ([17, 3], " 0.25 0.3 2" * 17)]
)
def test_a_poses_box_is_its_first_four_numbers(tmp_path, keys, shape, points):
    write(site(tmp_path, after_box=points) / "data.yaml", f"{keys}{NAMES}kpt_shape: {shape}")
    boxes = [sample.annotation.corners.tolist() for sample in listed(tmp_path, "detection").samples]
    assert boxes == [[pytest.approx(CORNERS)]] * (2 if keys else 3)


def test_backgrounds_count_and_repeated_rows_do_not(tmp_path):
    text = f"train: [images/march, images/empty]\nval: images/april\n{NAMES}"
    files(
        site(tmp_path),
        {"data.yaml": text, "images/empty/e.png": WIDE, "labels/march/a.txt": f"0 {BOX}\n" * 2},
    )
    assert by_name(listed(tmp_path, "detection")) == RIGHT | {"e": ("train",)}


def test_a_set_that_validates_on_its_training_images_has_one_split(tmp_path):
    write(site(tmp_path) / "data.yaml", "train: images/march\nval: images/march\nnc: 2")
    assert by_name(listed(tmp_path, "detection")) == {"a": ("train", "0")}


def test_a_yaml_beside_other_labels_leaves_them_be(tmp_path):
    coco(tmp_path)
    write(tmp_path / "data.yaml", f"train: val2017\nval: val2017\n{NAMES}")
    assert listed(tmp_path, "detection").format == "coco"


def named_row(sample):
    return [sample.annotation.names.get(value) for value in sample.annotation.values(Shape(1, 4))[0]]


@pytest.mark.parametrize(
    ("folder", "more", "values", "right"),
    [
        ("masks", NAMES, HALVES, ["helmet", "vest"]),
        ("masks", "names: [crack]", HALVES * 255, ["background", "crack"]),
        (
            "ann",
            f"masks_dir: ann\n{NAMES}label_mapping: {{7: 1, 8: ignore_label}}",
            HALVES + 7,
            ["vest", None],
        ),
        ("masks", "names: [a, b, c]\nlabel_mapping: {128: 1, 255: 2}", HALVES * 127 + 128, ["b", "c"]),
    ],
)
def test_the_yaml_says_what_masks_hold(tmp_path, folder, more, values, right):
    files(
        site(tmp_path),
        {"data.yaml": KEYS + more, f"{folder}/march/a.png": values, f"{folder}/april/b.png": values},
    )
    samples = listed(tmp_path, "segmentation").samples
    assert [named_row(sample)[1:3] for sample in samples] == [right] * 2
    assert [sample.split for sample in samples] == ["train", "validation"]


def test_the_smaller_of_two_outlines_shows(tmp_path):
    rows = "0 0 0 .5 0 .5 1 0 1\n1 0 0 1 0 1 1 0 1\n"
    files(tmp_path, {"images/a.png": WIDE, "labels/a.txt": rows, "data.yaml": NAMES})
    assert named_row(listed(tmp_path, "segmentation").samples[0]) == ["helmet"] * 2 + ["vest"] * 2


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (
            {"one.yaml": KEYS + NAMES, "two.yaml": KEYS + "nc: 2"},
            "one.yaml, two.yaml each .* in path",
        ),
        (
            {"data.yaml": f"train: images/march\nval: images/aprill\n{NAMES}"},
            "found no images at images/aprill",
        ),
        (
            {"data.yaml": f"train: images/march\nval: ../valid/images\n{NAMES}"},
            "no images at ../valid/images",
        ),
        ({"data.yaml": f"train: [images/march, ../more/images/march]\n{NAMES}"}, "no images at ../more/"),
        ({"data.yaml": f"{KEYS}nc: 3\n{NAMES}"}, "it counts 3 classes, but names 2"),
        ({"data.yaml": f"{KEYS}names:\n  0: helmet\n  1:\n"}, "the class 1 has an empty name"),
        ({"data.yaml": f"{KEYS}nc: 1"}, "b.txt:1: there is no class 1"),
        ({"data.yaml": f"{KEYS}nc: two"}, "nc holds 'two', which is no whole number"),
        ({"data.yaml": f"train: {{a: b}}\n{NAMES}"}, "train must be a folder"),
        (
            {
                "data.yaml": f"train: a.txt\n{NAMES}",
                "a.txt": "./images/march/a.png\n./images/march/c.png",
                "c.png": WIDE,
            },
            r"a.txt:2: there is no image ./images/march/c.png",
        ),
        (
            {"data.yaml": f"{KEYS}{NAMES}kpt_shape: [2, 3]", "labels/march/a.txt": f"0 {BOX} .1 .1"},
            "a.txt:1: by kpt_shape, a box and 6 more numbers",
        ),
        ({"labels/march/a.txt": f"0 {BOX} .1 .1 2 .1 .1 2"}, "a pose needs kpt_shape"),
        (
            {"data.yaml": f"path: other\n{KEYS}{NAMES}", "datasets/other/images/march/x.png": WIDE},
            "path: other may be .* or .*datasets/other",
        ),
    ],
)
def test_what_the_yaml_leaves_unclear_is_refused(tmp_path, contents, message):
    with pytest.raises(InputError, match=message):
        listed(files(site(tmp_path / "set"), contents), "detection")


def test_a_yaml_in_an_archive_or_on_a_claim_reaches_nothing_outside(tmp_path):
    site(tmp_path / "private")
    write(tmp_path / "set/data.yaml", f"path: {tmp_path / 'private'}\n{KEYS}{NAMES}")
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    locator = Locator("detection", cache=tmp_path / "cache", claim_root=tmp_path / "set")
    assert by_name(locator.read(DataSet.parse({"name": "a", "path": str(tmp_path / "set")}))) == RIGHT
    for place in ({"path": archive}, {"claim": {"name": "c"}}):
        with pytest.raises(
            InputError, match=r"found no images at images/march.* within the archive or claim"
        ):
            locator.read(DataSet.parse({"name": "a", **place}))
