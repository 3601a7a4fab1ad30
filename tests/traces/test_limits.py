"""Recordings that are cut short, damaged or too large, and archives that reach beyond their folder."""

import io
import math
import re
import struct
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cloudletbench.errors import InputError
from cloudletbench.traces import archives
from cloudletbench.traces.blocks import jpeg_size
from cloudletbench.traces.stored import write_trace
from cloudletbench.traces.trace import Trace
from cloudletbench_backends.application import BadFrame
from cloudletbench_backends.lego.session import decode
from tests.traces.recordings import (
    STEPS,
    edgedroid_files,
    frames_of,
    image_files,
    picture,
    read,
    tarred,
    write_files,
    write_video,
    zipped,
)


def npz():
    names = ["initial", *(f"step00_{tag}" for tag in ("success", "blank", "low_confidence"))]
    np.savez(content := io.BytesIO(), **{name: np.full((8, 8), n, np.uint8) for n, name in enumerate(names)})
    return content.getvalue()


def vast(jpeg):
    size = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:size] + struct.pack("!HH", 30_000, 30_000) + jpeg[size + 4 :]


def cut_in(content, part):
    return content[: content.index(part) + len(part) // 2]


def cut_file(files, name):
    return files | {name: files[name][:-5]}


def test_a_truncated_recording_of_each_kind_names_the_file_and_the_place(tmp_path):
    write_trace(Trace(STEPS), tmp_path / "a.trace")
    frame, video = STEPS[2][1], write_video(tmp_path / "a.avi").read_bytes()
    write_files(tmp_path / "steps", cut_file(edgedroid_files(), "step_3.trace"))
    write_files(tmp_path / "images", cut_file(image_files(), "step11/9.jpg"))
    files = {
        "a.trace": cut_in((tmp_path / "a.trace").read_bytes(), frame),
        "a.tar": cut_in(tarred(image_files()), frame),
        "a.zip": zipped(image_files()).partition(b"step11/10.jpg")[0][:-40],
        "a.npz": cut_in(npz(), bytes([2]) * 64),
        "a.avi": video[: len(video) * 3 // 4],
    }
    write_files(tmp_path, files)
    for name, step_ends, message in [
        ("a.trace", None, "a.trace: the file is cut short in frame 2 of step 3"),
        ("steps", None, "step_3.trace: the file is cut short in frame 3 of 3"),
        ("images", None, "step11/9.jpg: the image cannot be read: image file is truncated"),
        ("a.tar", None, "a.tar: .* cut short in or after step11/9.jpg"),
        ("a.zip", None, "a.zip: .* cut short in or after step11/9.jpg"),
        ("a.npz", None, "a.npz: .* cut short in or after step00_blank"),
        ("a.avi", [2], r"a.avi: the video ends after frame 1\d"),
        ("a.avi", [math.inf], r"a.avi: only 1\d of its 20 frames can be read"),
    ]:
        with pytest.raises(InputError, match=message):
            read(tmp_path / name, step_ends)


@pytest.mark.parametrize(
    ("name", "content", "is_checked"),
    [
        ("a.npz", npz(), True),
        ("a.tar", tarred(edgedroid_files()), False),
        ("step_1.trace", edgedroid_files()["step_1.trace"], False),
        ("1/a.png", picture(9, "PNG"), False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@given(place=st.floats(0, 1), cut=st.sampled_from([0, 1, 4, 2**20]), noise=st.binary(max_size=4))
def test_damage_is_named_or_leaves_a_trace(tmp_path_factory, name, content, is_checked, place, cut, noise):
    folder, at = tmp_path_factory.getbasetemp() / f"damaged{name[-4:]}", int(place**2 * len(content))
    source = folder / name if name.startswith("a.") else folder
    write_files(folder, {name: content[:at] + noise + content[at + cut :]})
    try:
        frames = frames_of(read(source))
    except InputError as error:
        assert str(source) in str(error)
    else:
        assert frames and all(frame.startswith(b"\xff\xd8\xff") for step in frames for frame in step)
        assert not is_checked or frames == frames_of(read(write_files(folder, {name: content}) / name))


@given(
    size=st.tuples(st.integers(1, 70), st.integers(1, 70)),
    comment=st.binary(max_size=40),
    progressive=st.booleans(),
    cut=st.integers(0, 250),
)
def test_a_jpegs_size_is_right_or_unknown(size, comment, progressive, cut):
    jpeg = picture(1, size=size, comment=comment, progressive=progressive)
    assert jpeg_size(jpeg) == size
    assert jpeg_size(jpeg[:cut]) in (size, None)


def test_a_frame_of_too_many_pixels_is_refused_before_it_is_decoded(tmp_path):
    frame, message = vast(picture(1)), "30000x30000 is over the limit of 64,000,000 pixels"
    with pytest.raises(InputError, match=f"step_1.trace: frame 1 of 1: {message}"):
        read(write_files(tmp_path / "steps", edgedroid_files([[frame]])))
    with pytest.raises(InputError, match=r"8\.jpg: .*limit"):
        read(write_files(tmp_path / "images", image_files([[frame]])))
    with pytest.raises(BadFrame, match="limit"):
        decode(frame)


def test_palette_and_print_colours_become_rgb(tmp_path):
    palette = io.BytesIO()
    Image.new("RGB", (16, 16), "red").quantize().save(palette, "PNG")
    files = {"1/1.png": palette.getvalue(), "1/2.JPG": picture((0, 255, 255, 0), mode="CMYK")}
    images = [Image.open(io.BytesIO(frame)) for frame in read(write_files(tmp_path, files)).steps[0]]
    assert np.allclose([image.getpixel((8, 8)) for image in images], [(255, 0, 0)] * 2, atol=4)


def tar_entry(name, kind=tarfile.REGTYPE, **fields):
    entry = tarfile.TarInfo(name)
    entry.type = kind
    for field, value in fields.items():
        setattr(entry, field, value)
    return entry.tobuf(tarfile.GNU_FORMAT) + bytes(1024)


def zip_link():
    entry = zipfile.ZipInfo("a")
    entry.external_attr = 0o120777 << 16
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(entry, "..")
    return content.getvalue()


def zip64_end(entries, index_bytes):
    record = struct.pack("<4sQ12x4Q", b"PK\6\6", 44, entries, entries, index_bytes, 0)
    return record + struct.pack("<4s12xI", b"PK\6\7", 1) + b"PK\5\6" + b"\xff" * 16 + b"\0\0"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (tar_entry("a", tarfile.LNKTYPE, linkname="../archive"), "not a plain file"),
        (tar_entry("a", tarfile.CHRTYPE), "not a plain file"),
        (tar_entry("a", tarfile.FIFOTYPE), "not a plain file"),
        (zip_link(), "not a plain file"),
        (zipped({"a/" * 1500 + "a": b""}), "over 64 folders deep"),
        (tar_entry("a", size=-512), "damaged"),
        (tar_entry("a", tarfile.GNUTYPE_LONGNAME)[:512] * 2000, "damaged"),
        (tar_entry("a", size=2**35), "unpacks to over 16 GiB"),
        (zip64_end(2_000_000, 0), "or 1,100,000 files"),
        (zip64_end(1, 2**32), "index is over the limit of 256 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_is_refused_before_anything_is_written(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        archives.unpack(write_files(tmp_path, {"archive": content}) / "archive", tmp_path / "inside")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["archive", "inside"]


@pytest.mark.parametrize("pack", [zipped, tarred])
@given(
    parts=st.lists(st.sampled_from(["..", ".", "", "a", "\\", "C:", "..\\", " .."]), min_size=1, max_size=4)
)
def test_no_name_leaves_the_folder(tmp_path_factory, pack, parts):
    top = tmp_path_factory.mktemp("names")
    (middle := top / "1/2/3").mkdir(parents=True)
    name = "/".join(parts)
    archive = write_files(top, {"archive": pack({f"{top}/a" if name == "/" else name: b"x"})}) / "archive"
    try:
        archives.unpack(archive, middle / "inside")
    except InputError as error:
        assert re.search("would leave the folder|cannot unpack", str(error))
    assert all(middle / "inside" in p.parents for p in top.rglob("*") if p.is_file() and p != archive)


def test_a_zip_is_judged_whole_by_its_index(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_TRACE_BYTES", 15)
    write_files(tmp_path, {"a.zip": zipped({"1": bytes(10), "2": bytes(10)})})
    with pytest.raises(InputError, match="unpacks to over 15 bytes"):
        archives.unpack(tmp_path / "a.zip", tmp_path / "inside")
    assert not any((tmp_path / "inside").iterdir())


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_other_compressions_are_unpacked_in_small_steps(tmp_path, method):
    content = np.random.default_rng(1).bytes(20_000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as archive:
        archive.writestr("a", content)
    archives.unpack(tmp_path / "a.zip", tmp_path / "inside")
    assert (tmp_path / "inside/a").read_bytes() == content


def test_a_tars_headers_are_not_kept(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for _ in range(100):
            entry = tarfile.TarInfo("a")
            entry.pax_headers = {"comment": "x" * 100_000}
            archive.addfile(entry)
    tracemalloc.start()
    archives.unpack(tmp_path / "a.tar", tmp_path / "inside")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["import", "images", "--out", "a" * 300], "File name too long"),
        (["render", "--out", "images/step9/8.jpg/a.trace"], "8.jpg is no folder"),
        (["inspect", "images", "--sheet", "a" * 300 + ".png"], "File name too long"),
        (["inspect", "images", "--backend", "a" * 300], "is no file"),
        (["inspect", "odd.zip"], "\N{REPLACEMENT CHARACTER}[2J.jpg: it is empty"),
    ],
)
def test_a_slip_on_the_command_line_gets_a_plain_message(cli, tmp_path, arguments, message):
    write_files(tmp_path / "images", image_files())
    write_files(tmp_path, {"odd.zip": zipped({"1/\x1b[2J.jpg": b""})})
    done = cli("trace", *arguments)
    assert done.status in (1, 2) and message in done.err
