"""What an annotation file's rows mean: their frames, their values and their boxes."""

import io
import json
import os
import subprocess
import sys

import pytest
from PIL import ExifTags, Image, ImageDraw

from cloudletbench.errors import InputError
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces.labels import Box, check_labels, crowd_regions, frame_labels
from cloudletbench.traces.sources import read_trace
from tests.traces.recordings import edgedroid_files, picture, write_files
from tests.traces.videos import DIMMING, EVEN, film, numbers_of

PHOTOS = {f"{name}.jpg": picture(shade, size=(200, 100)) for shade, name in enumerate("abc")}
CAT = Box(0.1, 0.1, 0.5, 0.6, "cat")
CORNERS = "file,xmin,ymin,xmax,ymax,class\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_CACHE", str(tmp_path / "cache"))

    def read(annotations, source=PHOTOS, **settings):
        path = write_files(tmp_path / "photos", source) if isinstance(source, dict) else source
        is_json = isinstance(annotations, dict)
        file = tmp_path / ("truth.json" if is_json else "truth.csv")
        file.write_text(json.dumps(annotations) if is_json else annotations)
        recording = {"path": str(path), "annotations": str(file), **settings}
        return read_trace(TraceSetSpec.parse({"recording": recording}))

    return read


def coco(images, *boxes):
    """A box is its image's place in `images`, its class, its bbox and perhaps iscrowd."""
    return {
        "images": [
            {"id": n, **({"file_name": i} if isinstance(i, str) else i)} for n, i in enumerate(images)
        ],
        "categories": [{"id": 7, "name": "cat"}, {"id": 9, "name": "dog"}],
        "annotations": [
            {
                "image_id": image,
                "category_id": {"cat": 7, "dog": 9}[name],
                "bbox": bbox,
                "iscrowd": any(crowd),
            }
            for image, name, bbox, *crowd in boxes
        ],
    }


@pytest.mark.parametrize(
    "text",
    [
        "file,label\na.jpg,total\nc.jpg,\n",
        "Mine\n\nClass Name;Image_Path;who\ntotal;C:\\data\\photos\\A.JPG;me\n;C:\\data\\photos\\c.png;\n",
        "id,target\nc,\na,total\na,total\n",
        "a.jpg,total\nc.jpg,\n",
        "file,label\n" + "a.jpg,total\n" * 20 + "a.jpg,total\0\nc.jpg,\n",
        "# the shelf\n./a.jpg total\nc.jpg\n",
    ],
)
def test_a_frame_with_nothing_to_see_is_told_from_one_that_nobody_labelled(read, text):
    assert frame_labels(read(text), "label") == {(0, 0): "total", (0, 2): ""}


def test_each_kind_takes_its_own_column_or_else_another(read):
    trace = read('file;label;text;count\na;3.0;"x; 1,5";1.204,5\nb;007;y;-2,5\n')
    assert list(frame_labels(trace, "label").values()) == ["3", "007"]
    assert list(frame_labels(trace, "text").values()) == ["x; 1,5", "y"]
    assert list(frame_labels(trace, "number").values()) == ["1204.5", "-2.5"]
    assert frame_labels(read("file,label,count\na,12,\n"), "number") == {(0, 0): "12"}


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("file,number\na,3\nb,nan\n", "number", "has the label 'nan', which is no number"),
        ("file,label\na,cat\n", "boxes", "and no boxes; score it with accuracy.label"),
        (CORNERS + "a,1,1,9,9,cat\na,2,2,9,9,dog\n", "label", "not one class for each frame"),
        (CORNERS + "a,1,1,9,9,cat\n", "text", "has boxes, and no text"),
    ],
)
def test_a_kind_that_the_labels_lack_is_refused_before_and_in_a_run(read, text, kind, message):
    trace = read(text)
    with pytest.raises(InputError, match=f"^TraceSet shelf .*{message}"):
        check_labels(trace.info(), kind, "shelf")
    with pytest.raises(InputError, match=message):
        frame_labels(trace, kind)


@pytest.mark.parametrize(
    "annotations",
    [
        CORNERS + "a.jpg,20,10,100,60,cat\na.jpg,20,10,100,60,cat\nb.jpg,,,,,\n",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,400,200,cat,40,20,200,120\nb.jpg,,,,,,,\n",
        "image,x,y,width,height,name\na,20,10,80,50,cat\nb,,,,,none\n",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height\n"
        "cat,10,5,40,25,a.jpg,100,50\n,,,,,b.jpg,100,50\n",
        "file;x_center;y_center;w;h;label\na;0,3;0,35;0,4;0,5;cat\nb\n",
        coco(["a.jpg", "b.jpg", "elsewhere.jpg"], (0, "cat", [20, 10, 80, 50]), (2, "dog", [1, 1, 5, 5])),
        coco([{"file_name": "a.jpg", "width": 20, "height": 10}, "b.jpg"], (0, "cat", [2, 1, 8, 5])),
    ],
)
def test_boxes_become_fractions_of_the_frame(read, annotations):
    trace = read(annotations)
    assert frame_labels(trace, "boxes") == {(0, 0): [CAT], (0, 1): []}
    assert frame_labels(trace, "label") == {(0, 0): "cat", (0, 1): ""}


def test_crowds_are_apart_and_boxes_are_cut_to_the_image(read):
    boxes = (0, "cat", [20, 10, 80, 50], 1), (0, "dog", [150, 50, 90, 90]), (1, "cat", [5, 5, 0, 0])
    trace = read(coco(["a.jpg", "b.jpg"], *boxes))
    assert frame_labels(trace, "boxes") == {(0, 0): [Box(0.75, 0.5, 1, 1, "dog")]}
    assert crowd_regions(trace) == {(0, 0): [CAT]}
    assert "edge: 1. Boxes without area are left out: 1." in " ".join(trace.info().labels.notes)


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        (
            "file,label\na,cat\nbb,dog\n",
            r"csv:3: the recording has no image 'bb', and no row names its b\.jpg",
        ),
        ("file,label\nx,cat\n", "names none of the recording's images"),
        ("file,label\na,cat\na.jpg,dog\n", "csv:3: it gives its frame the label 'dog', but line 2 gives"),
        ("file,label\n,cat\n", "csv:2: it names no frame"),
        ("file,label\nx/a.jpg,cat\ny/a.jpg,cat\n", "could both be"),
        ("file,label\na,\n", "all empty"),
        ("file,size\na.jpg,3\n", "it has no labels"),
        ("file,count\na,1\nTotal,1\n", "a row of totals"),
        ("a.jpg,1,2,30,40,cat\n", "no header names them"),
        ("a.jpg 1 2 30 40 cat\n", "no header names them"),
        ("file,xmin,ymin,xmax,class\na,1,2,3,cat\n", "a box needs four columns"),
        (
            CORNERS + "a,220,10,300,60,cat\n",
            r"csv:2: the box from \(220, 10\) .* outside the image of 200x100",
        ),
        (CORNERS + "a,50,10,30,60,cat\n", "ends before it begins"),
        (CORNERS + "a,50,10,,60,cat\n", "xmax is '', which is no number"),
        (CORNERS + "a,1,1,9,9,cat\na,,,,,\n", "csv:3: it gives its frame no box, but line 2 does"),
        (CORNERS + "a,1,1,9,9,cat\nb,1,1,9,9,\n", "csv:3: this box has no class"),
        (coco([{"file_name": "a.jpg", "width": 90, "height": 90}], (0, "cat", [1, 1, 5, 5])), "cropped"),
        (coco(["a.jpg"], (3, "cat", [1, 1, 5, 5])), r"annotations\[0\]: there is no image 3"),
        (coco(["a.jpg"]) | {"categories": [{"id": 1, "name": ""}]}, "category 1 has no name"),
        ({"a.jpg": "cat"}, "not COCO's"),
    ],
)
def test_a_mistake_is_refused_with_its_place(read, annotations, message):
    with pytest.raises(InputError, match=message):
        read(annotations)


def test_a_name_with_accents_is_found_however_it_is_spelt_and_in_any_locale(tmp_path):
    write_files(tmp_path, {"cafe\u0301.jpg": picture(0), "labels.csv": "file,label\ncaf\xe9,x\n".encode()})
    code = (
        "import pathlib; from cloudletbench.traces.recordings import *\n"
        "print(read_recording(find_recording(pathlib.Path.cwd())).labels.info.frames)"
    )
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=ascii_only) == b"1\n"


def test_folders_tell_images_of_one_name_apart(read):
    names = [
        "s1/001.jpg",
        "s1/002.key.jpg",
        "s1/mistake/wrong/9.jpg",
        "s1/mistake/correction/8.jpg",
        "s2/001.jpg",
    ]
    files = {name: picture(shade) for shade, name in enumerate(names)}
    trace = read("file,label\nphotos/s2/001.jpg,c\ns1/1,a\n2,b\n9.jpg,x\nval/s2/001.jpg,y\n", files)
    assert frame_labels(trace, "label") == {(0, 0): "a", (0, 1): "b", (1, 0): "c"}
    with pytest.raises(InputError, match=r"001\.jpg could be s1/001\.jpg or s2/001\.jpg"):
        read("file,label\n001.jpg,a\n", files)


def dark_part(frame):
    image = Image.open(io.BytesIO(frame)).convert("L")
    corners = image.point(lambda shade: 255 * (shade < 128)).getbbox()
    return pytest.approx(
        [value / side for value, side in zip(corners, image.size * 2, strict=True)], abs=0.02
    )


def turned_photo(orientation):
    image, exif = Image.new("RGB", (200, 100), "white"), Image.Exif()
    ImageDraw.Draw(image).rectangle((120, 10, 179, 39), "black")
    exif[ExifTags.Base.Orientation] = orientation
    image.save(encoded := io.BytesIO(), "JPEG", exif=exif)
    return encoded.getvalue()


@pytest.mark.parametrize("size", [{"width": 200, "height": 100}, {}])
def test_boxes_that_ignore_the_exif_tag_are_turned_with_their_images(read, size):
    files = {f"{tag}.jpg": turned_photo(tag) for tag in range(1, 9)}
    boxes = [(n, "cat", [120, 10, 60, 30]) for n in range(8)]
    trace = read(coco([{"file_name": name, **size} for name in files], *boxes), files)
    found = frame_labels(trace, "boxes")
    assert [list(found[0, n][0][:4]) for n in range(8)] == list(map(dark_part, trace.steps[0]))


def test_boxes_that_obey_the_exif_tag_stay(read):
    trace = read(CORNERS + "a,60,120,90,180,cat\n", {"a.jpg": turned_photo(6)})
    assert list(frame_labels(trace, "boxes")[0, 0][0][:4]) == dark_part(trace.steps[0][0])


@pytest.mark.parametrize("box", ["0,0,32,16,64,32", "16,0,32,32,32,64"], ids=["as stored", "upright"])
def test_boxes_land_on_a_turned_video(read, tmp_path, box):
    video = film(tmp_path / "a.mp4", EVEN[:3], matrix=(0, 1, -1, 0))
    trace = read(f"frame,xmin,ymin,xmax,ymax,width,height\n0,{box}\n", video, stepEndFrames=[3])
    [found] = frame_labels(trace, "boxes")[0, 0]
    assert (list(found[:4]), found.label) == (dark_part(trace.steps[0][0]), None)


@pytest.mark.parametrize(
    ("column", "names"),
    [
        ("frame", range(60)),
        ("Frame No.", range(1, 61)),
        ("file", [f"cam2_{n:06}.png" for n in range(60)]),
        ("time (s)", [f"{time:.2f}" for time in DIMMING]),
        ("time_ms", [round(1000 * time) for time in DIMMING]),
    ],
)
def test_labels_follow_a_video_whose_frames_are_held_and_cut(read, tmp_path, column, names):
    text = f"{column},number\n" + "".join(f"{name},{number}\n" for number, name in enumerate(names))
    trace = read(text, film(tmp_path / "a.mp4", DIMMING), stepEnds=["0.5s", "2s"])
    shown = {(s, f): str(number) for s, step in enumerate(numbers_of(trace)) for f, number in enumerate(step)}
    assert frame_labels(trace, "number") == shown and len(shown) > len(set(shown.values()))


@pytest.mark.parametrize(
    ("numbers", "first", "expected"),
    [
        ([0, 2], None, [0, 2]),
        ([2, 6], None, [1, 5]),
        ([1, 3], 0, [1, 3]),
        ([1, 3], 1, [0, 2]),
        (
            [1, 3],
            None,
            "frames 1 to 3 of 6, which may count from 0 or from 1; say which with firstFrameNumber",
        ),
        ([0, 6], None, "csv:3: it names frame 6, but counted from 0 the last frame is 5"),
        ([0, 2], 1, "csv:2: it names frame 0, but the first frame is 1"),
        ([2, 6], 0, "the last frame is 5"),
        ([1, 7], None, "the last frame is 6"),
        ([0, 1.5], None, "'1.5' is no frame's number"),
    ],
)
def test_frames_count_from_0_or_1_only_where_that_is_certain(read, tmp_path, numbers, first, expected):
    text = "frame,label\n" + "".join(f"{number},x\n" for number in numbers)
    arguments = text, film(tmp_path / "a.mp4", EVEN[:6])
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read(*arguments, stepEndFrames=[6], firstFrameNumber=first)
    else:
        trace = read(*arguments, stepEndFrames=[6], firstFrameNumber=first)
        assert [frame for _, frame in frame_labels(trace, "label")] == expected


def test_a_video_takes_only_its_own_rows_and_coco_s_frame_id(read, tmp_path):
    video = film(tmp_path / "a.mp4", EVEN[:3])
    trace = read("filename,frame,label\nclips/a.mp4,0,x\nb.mp4,1,y\n", video, stepEndFrames=[3])
    assert frame_labels(trace, "label") == {(0, 0): "x"}
    images = [{"file_name": "7.jpg", "frame_id": 3}, {"file_name": "8.jpg", "frame_id": 1}]
    trace = read(coco(images, (0, "dog", [0, 0, 32, 16])), video, stepEndFrames=[3])
    assert frame_labels(trace, "boxes") == {(0, 0): [], (0, 2): [Box(0, 0, 0.5, 0.5, "dog")]}
    with pytest.raises(InputError, match="is the same frame as"):
        read(coco(["a_0.jpg", "b_0.jpg"], (0, "dog", [0, 0, 32, 16])), video, stepEndFrames=[3])
    with pytest.raises(InputError, match=r"lasts 0\.10s, so it has no frame at 66s"):
        read("time,label\n66,x\n", video, stepEndFrames=[3])


def test_other_recordings_are_numbered_through_their_steps(read):
    trace = read("frame,label\n3,x\n6,y\n", edgedroid_files())
    assert frame_labels(trace, "label") == {(1, 0): "x", (2, 2): "y"}


def test_coco_s_own_file_is_found_and_gives_the_boxes_that_it_lists(real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_CACHE", str(tmp_path))
    folder = real_data / "vision/coco"
    trace = read_trace(TraceSetSpec.parse({"recording": {"path": str(folder / "val2017")}}))
    listed = json.loads((folder / "annotations/instances_val2017.json").read_text())
    found, names = frame_labels(trace, "boxes"), {c["id"]: c["name"] for c in listed["categories"]}
    for frame, image in enumerate(sorted(listed["images"], key=lambda image: image["id"])):
        own = [a for a in listed["annotations"] if a["image_id"] == image["id"] and not a["iscrowd"]]
        assert [(b.x1 * image["width"], (b.y2 - b.y1) * image["height"]) for b in found[0, frame]] == [
            pytest.approx((a["bbox"][0], a["bbox"][3]), abs=0.02) for a in own
        ]
        assert [box.label for box in found[0, frame]] == [names[a["category_id"]] for a in own]
