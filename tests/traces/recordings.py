"""Small recordings, made without the product's writers."""

import io
import json
import struct
import tarfile
import zipfile

import cv2
import numpy as np
from PIL import Image

from cloudletbench.traces.recordings import find_recording, read_recording


def picture(shade, format="JPEG", *, size=(32, 16), mode="RGB", **options):
    encoded = io.BytesIO()
    Image.new(mode, size, (shade,) * len(mode) if mode in ("RGB", "RGBA") else shade).save(
        encoded, format, **options
    )
    return encoded.getvalue()


def shade_of(frame):
    return Image.open(io.BytesIO(frame)).convert("L").getpixel((8, 8))


STEPS = [[picture(10), picture(20)], [picture(30)], [picture(40), picture(50), picture(60)]]


def block(content):
    return struct.pack(">I", len(content)) + content


def step_file(number, frames, **header):
    fields = {"name": "step", "index": number, "num_frames": len(frames), "key_frame": -1, **header}
    return b"".join(map(block, [json.dumps(fields).encode(), *frames]))


def edgedroid_files(steps=STEPS):
    return {f"step_{number}.trace": step_file(number, frames) for number, frames in enumerate(steps, start=1)}


def image_files(steps=STEPS):
    return {
        f"step{s}/{f}.jpg": frame for s, frames in enumerate(steps, 9) for f, frame in enumerate(frames, 8)
    }


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def frames_of(trace):
    return [[bytes(frame) for frame in step] for step in trace.steps]


def read(path, step_ends=None):
    return read_recording(find_recording(path), step_ends)


def wrapped(files):
    return {f"Mes données/v2/{name}": content for name, content in files.items()} | {"README.txt": b"x"}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def tarred(files, compression=""):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=f"w:{compression}") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(data, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, data
                archive.addfile(entry)
            else:
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


def write_video(path, fps=10):
    codec = "MJPG" if path.suffix == ".avi" else "mp4v"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, (64, 48))
    for index in range(20):
        writer.write(np.full((48, 64, 3), 20 + 10 * index, np.uint8))
    writer.release()
    return path
