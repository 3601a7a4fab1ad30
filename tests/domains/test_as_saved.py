"""Data sets as cameras, editors, labelling tools and archivers save them give the clean set's result."""

import gzip
import io
import json
import shutil
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from cloudletbench.errors import InputError
from cloudletbench_vision.data.samples import Objects, Shape
from tests.domains.sets import (
    assert_notes,
    class_folders,
    coco,
    flat,
    listed,
    masks,
    numbers,
    scenario,
    video,
    voc,
    write,
    yolo,
)

SHAPE = Shape(20, 40)
MASK = np.zeros(SHAPE[:2], np.uint8)
MASK[2:10, 4:16] = 1
PHOTO = np.dstack([MASK * 255] * 3)
NAME, CLASS = "été 1", "café crème"
CLUTTER = (".DS_Store", "Thumbs.db", f"._{NAME}.png", f"._{NAME}.xml", "._a.json", "__MACOSX/a.png")


def as_stored(pixels, orientation):
    """What a camera stores for this upright picture. Pillow is the reference for what the tags mean."""
    image = Image.fromarray(pixels)
    image.getexif()[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)
    return np.asarray(ImageOps.exif_transpose(image))


def tagged(pixels, orientation, format="PNG"):
    exif, encoded = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(as_stored(pixels, orientation)).save(encoded, format, exif=exif)
    return encoded.getvalue()


def labelled(kind, seen):
    """The files of a set, given the mask of each image as the labelling tool showed it."""
    files = {"classes.txt": f"sky\n{CLASS}\n"}
    whole = {"images": [], "annotations": [], "categories": [{"id": 1, "name": CLASS}]}
    for name, mask in seen.items():
        (height, width), (rows, columns) = mask.shape, np.nonzero(mask)
        x0, y0, x1, y1 = map(int, (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))
        if kind == "masks":
            files[f"masks/{name}.png"] = mask
        elif kind == "yolo":
            box = (x0 + x1) / 2 / width, (y0 + y1) / 2 / height, (x1 - x0) / width, (y1 - y0) / height
            files[f"labels/{name}.txt"] = "1 {} {} {} {}\n".format(*box)
        elif kind == "voc":
            files[f"Annotations/{name}.xml"] = (
                f'<?xml version="1.0" encoding="utf-8"?>\n<annotation><size><width>{width}</width>'
                f"<height>{height}</height></size>\n<object><name>{CLASS}</name><bndbox><xmin>{x0 + 1}</xmin>"
                f"<ymin>{y0 + 1}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object></annotation>\n"
            )
        else:
            whole["images"].append({"id": name, "file_name": f"{name}.png", "width": width, "height": height})
            shapes = {"bbox": [x0, y0, x1 - x0, y1 - y0], "segmentation": [[x0, y0, x1, y0, x1, y1, x0, y1]]}
            whole["annotations"].append({"image_id": name, "category_id": 1, **shapes})
            files["annotations/instances.json"] = json.dumps(whole, indent=1, ensure_ascii=False)
    return files


def saved(folder, kind, files):
    for name, content in files.items():
        write(folder / name, content)
    return listed(folder, "segmentation" if kind in ("masks", "outlines") else "detection")


def assert_clean(listing, count=1):
    assert len(listing.samples) == count
    for sample in listing.samples:
        assert sample.picture.size() == SHAPE[:2]
        assert np.array_equal(sample.picture.pixels(SHAPE)[..., 0] > 127, MASK)
        if isinstance(labels := sample.annotation, Objects):
            assert labels.names == (CLASS,)
            assert labels.corners[0] == pytest.approx([0.1, 0.1, 0.4, 0.5])
        else:
            assert labels.names[1] == CLASS
            assert np.array_equal(labels.values(SHAPE), MASK)


@pytest.mark.parametrize("tool_obeys_the_tag", [True, False])
@pytest.mark.parametrize("kind", ["voc", "coco", "outlines", "masks"])
def test_labels_follow_every_exif_turn(tmp_path, kind, tool_obeys_the_tag):
    turns = range(1, 9)
    seen = {str(turn): MASK if tool_obeys_the_tag else as_stored(MASK, turn) for turn in turns}
    images = {f"images/{turn}.png": tagged(PHOTO, turn) for turn in turns}
    listing = saved(tmp_path, kind, labelled(kind, seen) | images)
    assert_clean(listing, 8)
    assert_notes(listing, *[] if tool_obeys_the_tag else [("turned the labels", "7 images", "EXIF")])


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "WEBP"])
def test_a_mask_may_have_a_tag_of_its_own(tmp_path, format):
    files = {"images/a.JPG": tagged(PHOTO, 6, format), "masks/a.png": tagged(MASK, 8)}
    assert_clean(saved(tmp_path, "masks", labelled("masks", {}) | files))


@pytest.mark.parametrize(("kind", "turn"), [("yolo", 6), ("voc", 3), ("masks", 2)])
def test_it_is_said_where_nothing_tells_how_a_turned_image_was_labelled(tmp_path, kind, turn):
    listing = saved(tmp_path, kind, labelled(kind, {"a": MASK}) | {"images/a.png": tagged(PHOTO, turn)})
    assert_clean(listing)
    assert_notes(listing, ("EXIF tag", "1 image", "images/a.png"))


def test_a_half_turn_is_refused_among_labels_of_both_kinds(tmp_path):
    files = labelled("voc", {"a": MASK, "b": as_stored(MASK, 6), "c": MASK})
    files |= {f"images/{name}.png": tagged(PHOTO, turn) for name, turn in {"a": 6, "b": 6, "c": 3}.items()}
    with pytest.raises(InputError, match=r"c\.png is turned .* images/a\.png are, .* images/b\.png are not"):
        saved(tmp_path, "voc", files)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("kind", ["voc", "coco", "yolo", "masks"])
def test_label_files_in_any_encoding_among_leavings(tmp_path, kind, encoding):
    files = labelled(kind, {NAME: MASK}) | {f"images/{NAME}.png": PHOTO}
    texts = {name: content for name, content in files.items() if isinstance(content, str)}
    files |= {name: f"{text}\n".replace("\n", "\r\n").encode(encoding) for name, text in texts.items()}
    files |= {f"{name.rpartition('/')[0] or '.'}/{leaving}": b"\0\5" for name in files for leaving in CLUTTER}
    assert_clean(saved(tmp_path, kind, files))


@pytest.mark.parametrize(
    ("kind", "name"), [("voc", NAME), *((k, f"à/{NAME}") for k in ("coco", "yolo", "masks"))]
)
def test_images_from_a_mac_meet_their_labels(tmp_path, kind, name):
    image = unicodedata.normalize("NFD", f"images/{name}.PNG")
    assert_clean(saved(tmp_path, kind, labelled(kind, {name: MASK}) | {image: PHOTO}))


def test_split_lists_are_found_whatever_the_accents(tmp_path):
    domain = unicodedata.normalize("NFD", "été")
    class_folders(tmp_path / domain, "ab", each=1)
    write(tmp_path / f"{domain}_train.txt", "été/a/0.png 0")
    write(tmp_path / f"{domain}_test.txt", "été/b/1.png 1")
    assert [sample.split for sample in listed(tmp_path).samples] == ["train", "test"]


def test_a_video_with_any_name_among_leavings(tmp_path):
    for name in ("run/été 100%d.AVI", "walk/caf\udce9.avi"):
        write(tmp_path / name, video(tmp_path / ".clip.avi", frames=4).read_bytes())
        write(tmp_path / name.replace("/", "/._"), b"\0\5")
    clips = [
        sample.picture.pixels(Shape(8, 8, 4))[:, 0, 0, 0] for sample in listed(tmp_path, "action").samples
    ]
    assert np.round(np.array(clips) / 15).tolist() == [[0, 1, 2, 3]] * 2


@pytest.mark.parametrize("packing", ["zip", "gztar"])
def test_a_wrapping_folder_changes_no_split(tmp_path, packing):
    def roles(path, **fields):
        data_set = {"path": path, **fields}
        built = scenario(data_set, data_set)
        return [numbers(part) for part in (built.train, built.validation, built.domains[0].test)]

    folder = class_folders(tmp_path / "all/My set", "ab")
    write(tmp_path / "all/__MACOSX/My set/a/._0.png", b"\0\5")
    archive = shutil.make_archive(tmp_path / "set", packing, tmp_path / "all")
    assert roles(archive) == roles(archive, include=["My set/*"]) == roles(folder)


def test_a_mistake_in_an_archive_names_the_archive(tmp_path):
    yolo(tmp_path / "all/set", "1 .5")
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path / "all")
    with pytest.raises(InputError, match=r"set\.zip/set/labels/val/a\.txt:1: after the class"):
        scenario(archive, archive, "detection")


def test_labels_that_go_unread_are_mentioned(tmp_path):
    class_folders(tmp_path / "ham", ["part 1", "part 2"], each=1)
    write(tmp_path / "ham/metadata.csv", "image,class\n")
    assert_notes(listed(tmp_path / "ham"), ("metadata.csv", "name it in path", "filename and label"))
    shutil.copy(yolo(tmp_path / "yolo"), tmp_path / "yolo/labels/val/a.png.txt")
    assert_notes(listed(tmp_path / "yolo", "detection"), ("1 label file", "without an image"))
    write(coco(tmp_path / "coco").with_name("instances_train.json"), "")
    assert_notes(listed(tmp_path / "coco", "detection"), ("left out 1 file", "instances_train.json"))


def tiff(pixels):
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "TIFF")
    return encoded.getvalue()


@pytest.mark.parametrize(
    ("task", "make", "message"),
    [
        (
            "classification",
            lambda f: (write(f / "img/a.png", PHOTO), write(f / "y.csv", "")),
            "from y.csv, name it in path",
        ),
        (
            "classification",
            lambda f: (class_folders(f, "ab", 1), write(f / ("a/" * 70) / "a.png", PHOTO)),
            "over 64 deep",
        ),
        (
            "classification",
            lambda f: (class_folders(f, "ab", 1), write(f / "a/f.tif", tiff(np.ones((8, 8), np.float32)))),
            "f.tif: .* floating-point",
        ),
        (
            "classification",
            lambda f: [
                write(f / f"train-{part}-ubyte.gz", gzip.compress(b"\0\0\x08\x03" + b"\0\1\0\0" * 3))
                for part in ("images-idx3", "labels-idx1")
            ],
            "unpacks to over 16 GiB",
        ),
        (
            "detection",
            lambda f: write(yolo(f), "1 .5 .5".encode("utf-16")[:-1]),
            "a.txt:1: this is not UTF-16",
        ),
        (
            "detection",
            lambda f: write(voc(f), "<!DOCTYPE a [<!ENTITY b SYSTEM 'b'>]><a>&b;</a>"),
            "not well-formed",
        ),
        ("detection", lambda f: (yolo(f), write(f / "data.yaml", "[" * 600)), "it is not YAML"),
        (
            "segmentation",
            lambda f: coco(f, {"width": 10**6, "height": 10**6}, segmentation=[[0] * 6]),
            "over the limit",
        ),
        ("segmentation", lambda f: masks(f, values=tiff(MASK.astype(np.int32) - 1)), "whole numbers from 0"),
    ],
)
def test_what_is_unclear_or_too_large_is_refused(tmp_path, task, make, message):
    make(tmp_path)
    with pytest.raises(InputError, match=message):
        for sample in listed(tmp_path, task).samples:
            sample.picture.pixels(SHAPE)


@pytest.mark.parametrize("kind", ["voc", "coco", "outlines", "yolo"])
@given(place=st.floats(0, 1), cut=st.integers(0, 6), text=st.text('019-e.,"[]<> \0é', max_size=6))
def test_an_edited_label_file_is_read_or_named(tmp_path_factory, kind, place, cut, text):
    folder, files = tmp_path_factory.getbasetemp() / f"edited-{kind}", labelled(kind, {"a": MASK})
    name, clean = files.popitem()
    at = int(place * len(clean))
    files |= {name: clean[:at] + text + clean[at + cut :], "images/a.png": flat(0, size=SHAPE[:2])}
    try:
        for sample in saved(folder, kind, files).samples:
            if isinstance(labels := sample.annotation, Objects):
                assert ((labels.corners >= 0) & (labels.corners <= 1)).all()
            else:
                assert set(labels.values(SHAPE).flat) <= set(labels.names)
    except InputError as error:
        assert str(folder) in str(error)
