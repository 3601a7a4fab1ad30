"""The Hugging Face hub's metadata files, and the names that its columns have."""

import json

import pytest

from cloudletbench.errors import InputError
from tests.domains.sets import HALVES, WIDE, by_name, cells, class_folders, files, listed, parquet, write

BOX = [10.0, 2.0, 20.0, 8.0]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("form", ["metadata.jsonl", "metadata.parquet", "data.parquet"])
@pytest.mark.parametrize(
    "objects",
    [
        {"bbox": [BOX], "categories": [1]},
        {"id": [7], "bbox": [BOX], "category": [1], "segmentation": []},
        [{"bbox": BOX, "category_id": 1}],
    ],
)
def test_boxes_by_any_name(tmp_path, form, objects):
    for split in ("train", "test"):
        if form == "metadata.jsonl":
            write(tmp_path / split / form, lines({"file_name": "a.png", "objects": objects}))
        else:
            image = {"image": cells([WIDE])} if form == "data.parquet" else {"file_name": ["a.png"]}
            parquet(tmp_path / split / form, {**image, "objects": [objects]})
        write(tmp_path / split / "a.png", WIDE)
    samples = listed(tmp_path, "detection").samples
    assert sorted((sample.split, *sample.classes) for sample in samples) == [("test", "1"), ("train", "1")]
    assert [s.annotation.corners.tolist() for s in samples] == [[pytest.approx([0.25, 0.1, 0.75, 0.5])]] * 2


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_corners_in_one_split_are_corners_in_all(tmp_path, form):
    for split, box in {"train": [20, 2, 30, 10], "test": [10, 2, 20, 8]}.items():
        objects = {"bbox": [box], "categories": [0]}
        if form == "jsonl":
            files(
                tmp_path / split,
                {"a.png": WIDE, "metadata.jsonl": lines({"file_name": "a.png", "objects": objects})},
            )
        else:
            parquet(tmp_path / f"{split}.parquet", {"image": cells([WIDE]), "objects": [objects]})
    (test,) = (sample for sample in listed(tmp_path, "detection").samples if sample.split == "test")
    assert test.annotation.corners[0] == pytest.approx([0.25, 0.1, 0.5, 0.4])


def test_classes_and_masks(tmp_path):
    table = "file_name;label;mask_file_name\ntrain/a.png;cat;m.png\ntest/b.png;dog;m.png\ntest/c.png;-1;\n"
    files(tmp_path, {"metadata.csv": table, "m.png": HALVES})
    files(tmp_path, dict.fromkeys(("train/a.png", "test/b.png", "test/c.png"), WIDE))
    assert by_name(listed(tmp_path)) == {"a": ("train", "cat"), "b": ("test", "dog")}
    assert by_name(listed(tmp_path, "segmentation")) == {"a": ("train", "0", "1"), "b": ("test", "0", "1")}


def test_a_table_may_write_class_numbers_with_a_point(tmp_path):
    files(tmp_path, dict.fromkeys(("a.png", "b.png", "c.png"), WIDE))
    table = "file_name,label\na.png,1.0\nb.png,1.5\nc.png,-1.0\n"
    write(tmp_path / "metadata.csv", table)
    assert by_name(listed(tmp_path)) == {"a": (None, "1"), "b": (None, "1.5")}
    write(tmp_path / "metadata.csv", table + ",2\n")
    with pytest.raises(InputError, match=r"metadata\.csv:5: there is no image named in this row"):
        listed(tmp_path)


def test_captions_leave_the_classes_to_the_folders(tmp_path):
    class_folders(tmp_path, ["bus", "car"], each=1)
    write(tmp_path / "metadata.jsonl", lines({"file_name": "bus/0.png", "text": "A bus"}))
    assert by_name(listed(tmp_path)) == {"0": (None, "bus"), "1": (None, "car")}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            lines({"file_name": "b.png", "objects": {"bbox": [BOX, BOX], "categories": [0]}}),
            "2 bbox and 1 categories",
        ),
        (
            lines({"file_name": "b.png", "objects": {"bbox": [BOX]}}),
            "needs a bbox of four numbers, and a category",
        ),
        (
            lines({"file_name": "b.png", "objects": {"bbox": BOX, "category": 1}}),
            "needs a bbox of four numbers",
        ),
        (
            lines({"file_name": "b.png", "objects": {"bbox": [[float("nan"), 1, 2, 2]], "category": [1]}}),
            "needs a bbox of four numbers",
        ),
        (lines({"file_name": "c.png", "objects": []}), "there is no image c.png"),
        (lines({"file_name": "a.png", "objects": []}), "a.png has an earlier row too"),
        ('{"file_name": ', "each line must be one JSON object"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, row, message):
    first = lines({"file_name": "a.png", "objects": {"bbox": [BOX], "categories": [0]}})
    with pytest.raises(InputError, match=f"metadata.jsonl:2: .*{message}"):
        listed(files(tmp_path, {"a.png": WIDE, "b.png": WIDE, "metadata.jsonl": first + row}), "detection")
