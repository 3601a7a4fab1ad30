"""Photos side by side in one folder, which stream users play."""

import io
from pathlib import Path

import pytest
from PIL import Image

from cloudletbench.errors import InputError
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces.sources import materialise
from cloudletbench.traces.stored import open_trace
from tests.manifests.study import RENDERED, STUDY
from tests.traces.recordings import frames_of, image_files, picture, read, write_files, zipped
from tests.users.stage import play

PHOTOS = [picture(20 * n, size=(32 + 16 * n, 16)) for n in range(10)]
STRAY = dict.fromkeys(
    (".DS_Store", "._IMG_1.JPG", ".thumbnails/1.jpg", "Thumbs.db", "IMG_1.AAE", "notes.txt", "labels/1.txt"),
    b"x",
)


def named(*names):
    return dict(zip(names, PHOTOS, strict=False))


def test_stream_users_send_each_photo_once(tmp_path):
    folder = write_files(tmp_path / "photos", named(*(f"IMG_{n:04}.jpg" for n in range(10))))
    spec = TraceSetSpec.parse({"recording": {"path": str(folder), "fps": 10}})
    path, info = materialise(spec, cache=tmp_path / "cache")
    assert (info.frames, info.fps, open_trace(path).uncut) == (10, 10, True)
    sent = play({"model": {"stream": {}}}, trace=open_trace(path)).frames["requestBytes"]
    assert (sent - sent[0]).tolist() == [len(photo) - len(PHOTOS[0]) for photo in PHOTOS]


def test_users_who_follow_steps_are_refused_before_anything_runs(cli):
    write_files(Path("photos"), named("1.jpg", "2.jpg"))
    study = STUDY.replace(RENDERED, "recording: {path: photos}")
    Path("steps.yaml").write_text(study)
    Path("stream.yaml").write_text(study.replace("users: 5", "users: 5\n  model: {stream: {}}"))
    assert cli("validate", "stream.yaml").status == 0
    for command in ("validate", "run"):
        done = cli(command, "steps.yaml")
        assert done.status == 2 and "but the recording has none" in " ".join(done.err.split())
    with pytest.raises(InputError, match="but the recording has none"):
        play({}, trace=read(Path("photos")))


@pytest.mark.parametrize(
    "names",
    [
        ("IMG_1.JPG", "img_2.jpeg", "IMG_10.Jpg"),
        ("photo.jpg", "photo (2).jpg", "photo (10).jpg"),
        ("photo.jpg", "photo 2.jpg", "photo 10.jpg"),
        ("20240101_120000.jpg", "20240101_120000_1.jpg", "20240101_120001.jpg"),
        ("20240101_120000.jpg", "20240101_120000(0).jpg", "20240101_120000(1).jpg"),
        ("PXL_20240101_095959999.MP.jpg", "PXL_20240101_100000123.jpg", "PXL_20240102_000000000.NIGHT.jpg"),
    ],
    ids=lambda names: names[1],
)
def test_photos_come_in_a_file_managers_order(names, tmp_path):
    write_files(tmp_path, {"a.zip": zipped(named(*names) | STRAY)})
    folder = write_files(tmp_path / "a", named(*names) | STRAY)
    assert frames_of(read(folder)) == frames_of(read(tmp_path / "a.zip")) == [PHOTOS[:3]]


def test_the_videos_of_live_photos_are_passed_over(tmp_path):
    files = named("IMG_1.JPG", "IMG_2.JPG") | dict.fromkeys(("IMG_1.MOV", "IMG_2.MOV", "IMG_3.MP4"), b"x")
    assert frames_of(read(write_files(tmp_path, files))) == [PHOTOS[:2]]


def test_a_turned_photo_is_put_upright_among_the_others(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    files = {"1.jpg": picture(9), "2.jpg": picture(9, exif=exif), "3.PNG": picture(9, "PNG", size=(48, 48))}
    images = [Image.open(io.BytesIO(frame)) for frame in read(write_files(tmp_path, files)).steps[0]]
    assert [(image.format, *image.size) for image in images] == [
        ("JPEG", 32, 16),
        ("JPEG", 16, 32),
        ("JPEG", 48, 48),
    ]


def test_a_folder_made_into_a_step_is_another_trace(tmp_path):
    write_files(tmp_path, named("step/1.jpg", "step/2.jpg"))
    flat, cut = read(tmp_path / "step"), read(tmp_path)
    assert frames_of(flat) == frames_of(cut) and flat.digest != cut.digest
    assert (flat.first_steps(1).uncut, flat.converted(bytes).uncut, cut.uncut) == (True, True, False)


@pytest.mark.parametrize(
    ("beside", "message"),
    [
        ({"shelf.mov": b"x"}, "holds both shelf.jpg and shelf.mov"),
        ({"takes/shelf.trace": b"x"}, "holds both shelf.jpg and takes/shelf.trace"),
        (
            {f"v2/{name}": content for name, content in image_files().items()},
            "shelf.jpg: it belongs to no step",
        ),
    ],
)
def test_a_cover_is_not_taken_for_the_recording(beside, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write_files(tmp_path, named("shelf.jpg") | beside))
