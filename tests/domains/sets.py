"""Writes small data sets whose images say who they are: red is the class, and green and blue the number."""

import gzip
import io
import json
from pathlib import PurePosixPath

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from cloudletbench.resources.base import API_VERSION
from cloudletbench.resources.data_sets import DataSet
from cloudletbench.resources.domains import Domains
from cloudletbench_vision.data import build_scenario
from cloudletbench_vision.data.locating import Locator
from cloudletbench_vision.data.readers import read_data_set
from cloudletbench_vision.data.readers.base import Request
from cloudletbench_vision.data.selection import members_of


def flat(red, number=0, size=(8, 8)):
    return np.full((*size, 3), (red, number // 256, number % 256), np.uint8)


WIDE = flat(0, size=(20, 40))
HALVES = np.array([[0] * 20 + [1] * 20] * 20, np.uint8)
USUAL_ORDER = [
    *("gaussian_noise", "shot_noise", "impulse_noise", "defocus_blur", "glass_blur", "motion_blur"),
    *("zoom_blur", "snow", "frost", "fog", "brightness", "contrast", "elastic_transform", "pixelate"),
    "jpeg_compression",
]


def png(pixels):
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "PNG")
    return encoded.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = png(content)
    elif isinstance(content, dict):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def class_folders(folder, classes, each=10, first=0):
    """Red is the code of a class's first letter."""
    for place, name in enumerate(classes):
        for number in range(first + place * each, first + (place + 1) * each):
            write(folder / name / f"{number}.png", flat(ord(name[0].lower()) % 256, number))
    return str(folder)


def imagenet_c(folder, corruptions, severities=range(1, 6), each=1):
    for name in corruptions:
        for severity in severities:
            for wordnet_id in ("n01440764", "n02012849"):
                for number in range(1, each + 1):
                    file = f"{name}/{severity}/{wordnet_id}/{wordnet_id}_{number}.JPEG"
                    write(folder / file, flat(severity * number))
    return folder


def cifar_c(folder, corruptions):
    folder.mkdir(parents=True)
    np.save(folder / "labels.npy", np.array([0, 1] * 5, np.uint8))
    for name in corruptions:
        np.save(folder / f"{name}.npy", np.stack([flat(row // 2 + 1) for row in range(10)]))
    return folder


def idx(path, array):
    content = bytes([0, 0, 8, array.ndim]) + b"".join(n.to_bytes(4) for n in array.shape)
    content += array.astype(np.uint8).tobytes()
    return write(path, gzip.compress(content) if path.suffix == ".gz" else content)


def parquet(path, columns, features=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if features else None
    pq.write_table(pa.table(columns, metadata=metadata), path, **options)


def cells(images):
    return [{"bytes": png(image), "path": None} for image in images]


def listed(path, task="classification", chosen=None, **settings):
    return read_data_set(path, Request(task, **settings), chosen)


def listing_of(dataset, path, task="classification", **fields):
    data_set = DataSet.parse({"dataset": dataset, "name": "c", "path": path and str(path), **fields})
    return data_set, Locator(task, cache=None, claim_root=None).read(data_set)


def members(*arguments, **fields):
    """Of a catalogue's data set, by name."""
    return {member.name: member for member in members_of(*listing_of(*arguments, **fields))}


def files(folder, contents):
    for name, content in contents.items():
        write(folder / name, content)
    return folder


def by_name(listing):
    """Each image's split and classes, by the stem of its file."""
    found = {PurePosixPath(s.name).stem: (s.split, *s.classes) for s in listing.samples}
    assert len(found) == len(listing.samples)
    return found


def named(prefix, sets):
    sets = sets if isinstance(sets, list) else [sets]
    entries = [entry if isinstance(entry, dict) else {"path": str(entry)} for entry in sets]
    return [{"name": f"{prefix}{index}", **entry} for index, entry in enumerate(entries)]


def written(sources, targets, task="classification", **fields):
    return {"task": task, "sources": named("s", sources), "targets": named("t", targets), **fields}


def scenario(*arguments, **fields):
    return build_scenario(Domains.parse(written(*arguments, **fields)))


def manifest(path, domains, name="mine"):
    document = {"apiVersion": API_VERSION, "kind": "TraceSet", "metadata": {"name": name}}
    return write(path, json.dumps({**document, "spec": {"domains": domains}}, indent=1))


def numbers(images):
    return [
        int(pixel[1]) * 256 + int(pixel[2]) for pixel in (images.image(i)[0, 0] for i in range(len(images)))
    ]


def labels(images):
    return [images.label(index) for index in range(len(images))]


def voc(folder, name="a", box="<xmin>11</xmin><ymin>3</ymin><xmax>30</xmax><ymax>10</ymax>", more=""):
    write(folder / f"JPEGImages/{name}.png", WIDE)
    size = "<size><width>40</width><height>20</height></size>"
    body = f"{size}<object><name>cat</name>{more}<bndbox>{box}</bndbox>"
    return write(folder / f"Annotations/{name}.xml", f"<annotation>{body}</object></annotation>")


def coco(folder, image=None, **annotation):
    write(folder / "val2017/a.png", WIDE)
    content = {
        "images": [{"id": 9, "file_name": "a.png", "width": 40, "height": 20, **(image or {})}],
        "annotations": [{"image_id": 9, "category_id": 17, "bbox": [10, 2, 20, 8], **annotation}],
        "categories": [{"id": 3, "name": "car"}, {"id": 17, "name": "cat"}],
    }
    return write(folder / "annotations/instances_val2017.json", content)


def yolo(folder, line="1 0.5 0.3 0.5 0.4"):
    write(folder / "data.yaml", "names: {0: no, 1: cat}")
    write(folder / "images/val/a.png", WIDE)
    return write(folder / "labels/val/a.txt", line)


def masks(folder, image="images/a.png", mask="masks/a.png", values=HALVES):
    write(folder / image, WIDE)
    return write(folder / mask, values)


def video(path, frames=16):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, (16, 16))
    for number in range(frames):
        writer.write(flat(number * 15, size=(16, 16))[..., ::-1].copy())
    writer.release()
    return path


def assert_notes(listing, *notes):
    """Each of `notes` is what one note must mention, in their order."""
    assert len(listing.notes) == len(notes), listing.notes
    for note, facts in zip(listing.notes, notes, strict=True):
        assert all(fact in note for fact in facts), note
