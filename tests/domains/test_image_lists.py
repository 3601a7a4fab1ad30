"""An image's class is what the list says, whichever folder it lies in."""

import pytest

from cloudletbench.errors import InputError
from cloudletbench_vision.data.locating import stamp_of
from tests.domains.sets import (
    WIDE,
    by_name,
    class_folders,
    files,
    flat,
    labels,
    listed,
    numbers,
    scenario,
    write,
)

IMAGES = dict.fromkeys(("trunk00/a.png", "trunk00/b c.png", "trunk01/d.png"), WIDE)
LIST = "trunk00/a.png 0\ntrunk00/b c.png 1\ntrunk01/d.png 0\n"
RIGHT = {"a": (None, "0"), "b c": (None, "1"), "d": (None, "0")}


@pytest.mark.parametrize(
    "text",
    [
        LIST,
        "Images of the study\n\npath\tlabel\n" + LIST.replace("g ", "g\t"),
        LIST.replace("g ", "g,").replace("/", "\\"),
        LIST.replace("trunk", "./trunk").replace("\n", ".0 \n"),
        LIST.replace("trunk", "/home/someone/visda/trunk"),
        LIST.replace("trunk", '"trunk').replace("g ", 'g"; '),
        LIST + "trunk01/d.png -1\n",
    ],
)
def test_every_form_of_list_gives_the_same_classes(tmp_path, text):
    files(tmp_path, IMAGES | {"image_list.txt": text, "readme.txt": "See a.png\n", "junk.txt": b"\0\1\2"})
    assert by_name(listed(tmp_path)) == by_name(listed(tmp_path / "image_list.txt")) == RIGHT


@pytest.mark.parametrize(
    "text",
    [
        "label,note,filename\n0,x,trunk00/a.png\n1.0,,trunk00/b c.png\n0E+00,,trunk01/d.png\n,,\n",
        "Study 1\nImage Path;Class\ntrunk00/a.png;0,0\ntrunk00/b c.png;1\ntrunk01/d.png;0\n",
        LIST.replace("g ", "g,").replace(",1", ",1.000e+00") + ",\n",
    ],
)
def test_a_named_table_is_read_by_its_header_if_it_has_one(tmp_path, text):
    assert by_name(listed(files(tmp_path, IMAGES | {"labels.csv": text}) / "labels.csv")) == RIGHT


def test_a_named_list_may_lie_apart_and_a_change_to_its_images_is_noticed(tmp_path):
    named = files(tmp_path, IMAGES | {"txt/mine.txt": LIST}) / "txt/mine.txt"
    assert by_name(listed(named)) == RIGHT
    before = stamp_of(named)
    write(tmp_path / "trunk01/d.png", flat(9))
    assert stamp_of(named) != before


def test_tiny_imagenets_val_is_scored_by_its_annotations(tmp_path):
    ids, root = ["n00000001", "n00000002"], tmp_path / "set"
    for n in range(12):
        write(root / f"train/{ids[n % 2]}/images/{n}.JPEG", flat(0, n))
        write(root / f"train/{ids[n % 2]}/{ids[n % 2]}_boxes.txt", f"{n}.JPEG\t0\t1\t5\t6\n")
    for n in range(12, 16):
        files(root, {f"val/images/val_{n}.JPEG": flat(0, n), f"test/images/test_{n}.JPEG": flat(0, n + 4)})
    rows = "".join(f"val_{n}.JPEG\t{ids[n % 2]}\t4\t8\t20\t16\n" for n in range(12, 16))
    files(root, {"val/val_annotations.txt": rows, "wnids.txt": "\n".join(ids), "words.txt": "n00000001\tcat"})

    def scored():
        built = scenario(root, root)
        assert built.classes == ids
        return dict(zip(numbers(built.domains[0].test), labels(built.domains[0].test), strict=True))

    assert scored() == {12: 0, 13: 1, 14: 0, 15: 1}
    for n in range(12, 16):  # As the usual script sorts them, leaving the list behind
        (root / "val" / ids[n % 2]).mkdir(exist_ok=True)
        (root / f"val/images/val_{n}.JPEG").rename(root / "val" / ids[n % 2] / f"val_{n}.JPEG")
    assert scored() == {12: 0, 13: 1, 14: 0, 15: 1}


@pytest.mark.parametrize(
    ("train", "val", "split"),
    [
        ("train/image_list.txt", "test/image_list.txt", "test"),  # VisDA
        ("train.txt", "val.txt", "validation"),  # Caffe
        ("meta/train.txt", "meta/val.txt", "validation"),
    ],
)
def test_class_folders_name_the_numbers_of_a_split_that_has_none(tmp_path, train, val, split):
    class_folders(tmp_path / "train", ["bus", "car"], each=1)
    files(tmp_path / split, {"x.png": WIDE, "y.png": WIDE})
    files(tmp_path, {train: "bus/0.png 1\ncar/1.png 0\n", val: "x.png 0\ny.png 1\n"})
    right = {"0": ("train", "bus"), "1": ("train", "car"), "x": (split, "car"), "y": (split, "bus")}
    assert by_name(listed(tmp_path)) == right


def test_a_list_that_corrects_the_folders_outranks_them(tmp_path):
    class_folders(tmp_path, ["bus", "car"], each=2)
    write(tmp_path / "labels.txt", "bus/0.png bus\nbus/1.png hot dog\ncar/2.png car\ncar/3.png car\n")
    assert [sample.annotation for sample in listed(tmp_path).samples] == ["bus", "hot dog", "car", "car"]


def test_lists_are_domains_by_their_names(tmp_path):
    lists = {"art_train.txt": "a.png 0", "art_test.txt": "b.png 1", "photo_list.txt": "c.png 1"}
    files(tmp_path, lists | {f"images/{name}.png": WIDE for name in "abc"})
    found = {(s.domain, s.split, s.annotation) for s in listed(tmp_path).samples}
    assert found == {("art", "train", "0"), ("art", "test", "1"), ("photo", None, "1")}


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"list.txt": LIST + "trunk01/e.png 1"}, "list.txt:4: there is no image trunk01/e.png"),
        ({"list.txt": LIST + "trunk01/d.png 1"}, "list.txt:4: trunk01/d.png also has the class 0"),
        ({"list.txt": LIST + "trunk01/d.png 1 0 1"}, "list.txt:4: .* path and one class"),
        ({"list.txt": "trunk01/d.png\n" + LIST}, "list.txt:1: .* path and one class"),
        ({"list.txt": LIST, "noisy.txt": LIST}, "list.txt, noisy.txt each .* in path"),
        ({"clean.txt": LIST, "noisy.txt": LIST}, "clean.txt, noisy.txt each .* in path"),
        ({"bad.txt": "trunk01/d.png blurred"}, "labels only 1 of the 3 images .* format: imageFolder"),
    ],
)
def test_an_unclear_list_is_refused(tmp_path, lists, message):
    with pytest.raises(InputError, match=message):
        listed(files(tmp_path, IMAGES | lists))


def test_the_real_list_of_imagenet(real_data):
    samples = listed(real_data / "vision/imagenet500").samples
    assert [sample.annotation for sample in samples] == [str(number) for number in range(0, 1000, 2)]
