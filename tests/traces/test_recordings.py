import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cloudletbench.errors import InputError
from cloudletbench.traces import archives
from tests.traces.recordings import (
    STEPS,
    edgedroid_files,
    frames_of,
    image_files,
    picture,
    read,
    shade_of,
    tarred,
    wrapped,
    write_files,
    zipped,
)

CLUTTER = {".DS_Store": b"x", "__MACOSX/step9/._8.jpg": b"x", "step9/._8.jpg": b"x", "step9/Thumbs.db": b"x"}


@pytest.mark.parametrize(
    "files",
    [
        image_files(),
        image_files() | CLUTTER | {"notes.txt": b"x", "step9/times.csv": b"x"},
        {name.replace("8.jpg", "8.JPG").replace("9.jpg", "09.jpeg"): v for name, v in image_files().items()},
        {
            name.replace("step9", unicodedata.normalize("NFD", "Étape 9"))
            .replace("step10", "étape_10")
            .replace("step11", "ETAPE11"): content
            for name, content in image_files().items()
        },
        wrapped(image_files()),
        wrapped(edgedroid_files()),
        edgedroid_files() | image_files([[picture(99)]]),
    ],
    ids=["clean", "clutter", "suffixes", "accents", "wrapped", "wrapped steps", "steps beside images"],
)
@pytest.mark.parametrize("pack", [None, zipped, tarred, lambda files: tarred(files, "gz")])
def test_every_form_gives_the_cameras_bytes(files, pack, tmp_path):
    path = write_files(tmp_path, {"a": pack(files)}) / "a" if pack else write_files(tmp_path, files)
    assert frames_of(read(path)) == STEPS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.png", picture(100, "PNG")),
        ("a.PNG", picture(100, "PNG", mode="L")),
        ("a.png", picture(100, "PNG", mode="RGBA")),
        ("a.png", picture(100 * 257, "PNG", mode="I;16")),
        ("a.jpg", picture(100, "PNG")),
        ("a.jpg", picture(100, mode="L")),
        ("a.bmp", picture(100, "BMP")),
    ],
    ids=["png", "grey png", "alpha", "16 bits", "misnamed", "grey jpeg", "bmp"],
)
def test_other_images_become_jpegs_that_look_the_same(name, content, tmp_path):
    [[frame]] = frames_of(read(write_files(tmp_path, {f"1/{name}": content})))
    assert frame.startswith(b"\xff\xd8\xff")
    assert shade_of(frame) == pytest.approx(100, abs=2)


def test_a_turned_photo_is_put_upright(tmp_path):
    image, exif, encoded = Image.new("L", (64, 32)), Image.Exif(), io.BytesIO()
    image.paste(255, (0, 0, 32, 32))
    exif[0x0112] = 6  # The stored image's left side is the top.
    image.save(encoded, "JPEG", exif=exif)
    [[frame]] = frames_of(read(write_files(tmp_path, {"1/a.jpg": encoded.getvalue()})))
    upright = Image.open(io.BytesIO(frame))
    assert (upright.size, upright.getexif().get(0x0112)) == ((32, 64), None)
    assert [upright.convert("L").getpixel((8, y)) > 128 for y in (8, 56)] == [True, False]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"step9/7.jpg": picture(1, size=(640, 360))[:-900]}, "7.jpg: the image cannot be read"),
        ({"step9/7.HEIC": b"ftypheic"}, "7.HEIC: it is no image of a known format.*export it as JPEG"),
        ({"step9/8.png": picture(1, "PNG")}, "8.jpg and 8.png look like one frame twice"),
        ({"step12/notes.txt": b""}, "step12: .* holds no images"),
        ({"cover.jpg": picture(1)}, "cover.jpg: it belongs to no step"),
        ({"step9/7.png": picture(0, "PNG", size=(9000, 9000), mode="1")}, "9000x9000 is over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_image_folder_is_refused(extra, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write_files(tmp_path, image_files() | extra))


def test_a_folder_of_several_recordings_is_refused(tmp_path):
    for name in ("a", "b"):
        write_files(tmp_path / name, edgedroid_files())
    with pytest.raises(InputError, match=r"not one recording.*\(a, b\)"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"../outside": b"x"}), "would leave the folder"),
        (zipped({"a\\..\\..\\outside": b"x"}), "would leave the folder"),
        (tarred({"../outside": b"x"}), "would leave the folder"),
        (tarred({"a": "..", "a/outside": b"x"}), "'a' is not a plain file"),
        (zipped(image_files())[:-30], "damaged or cut short"),
        (tarred(image_files(), "gz")[:-30], "damaged or cut short"),
        (tarred({"1/1.jpg": b"x", "1/2.jpg": b"x"})[:1024], "damaged or cut short"),
        (tarred({"a" * 5_000_000: b"x"}, "gz"), "a header over the limit"),
        (zipped({"1/1.jpg": bytes(2**20 + 1)}), "unpacks to over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_archives_stay_in_their_folder_and_within_limits(content, message, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_TRACE_BYTES", 2**20)
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=message):
        archives.unpack(tmp_path / "a", tmp_path / "inside")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "inside"]


def test_a_mistake_inside_an_archive_names_the_archive(tmp_path):
    files = edgedroid_files()
    write_files(tmp_path, {"a.zip": zipped(files | {"step_3.trace": files["step_3.trace"][:-5]})})
    with pytest.raises(InputError, match=r"a\.zip/step_3\.trace: the file is cut short in frame 3 of 3"):
        read(tmp_path / "a.zip")


@pytest.mark.parametrize(
    "content", [zipped(image_files()), tarred(image_files(), "xz")], ids=["zip", "tar.xz"]
)
@given(place=st.floats(0, 1, exclude_max=True), flipped=st.integers(1, 255))
def test_a_damaged_archive_never_gives_other_frames(content, tmp_path_factory, place, flipped):
    damaged, path = bytearray(content), tmp_path_factory.getbasetemp() / "damaged"
    damaged[int(place * len(content))] ^= flipped
    path.write_bytes(damaged)
    try:
        assert frames_of(read(path)) == STEPS
    except InputError as error:
        assert str(path) in str(error)


def test_a_damaged_zip_index_cannot_hide_frames(tmp_path):
    content = bytearray(zipped(image_files()))
    content[content.index(b"PK\x01\x02") + 33] = 1  # The first entry's comment swallows those after it.
    (tmp_path / "a.zip").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "a.zip")


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_a_zip_need_not_say_how_its_names_are_written(encoding, tmp_path):
    name = "Mülleimer/Étape 1.txt".encode(encoding)
    (tmp_path / "a.zip").write_bytes(zipped({"x" * len(name): b"1"}).replace(b"x" * len(name), name))
    archives.unpack(tmp_path / "a.zip", tmp_path / "out")
    assert (tmp_path / "out/Mülleimer/Étape 1.txt").read_bytes() == b"1"
