"""Digests of a scenario that is read from its folders."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
import PIL

from cloudletbench import text, traces
from cloudletbench_vision.data.construction import Construction
from cloudletbench_vision.data.views import View
from cloudletbench_vision.scenario import Boxes, Label


def digest_of(parts: Iterable[object]) -> str:
    content = hashlib.sha256()
    for part in parts:
        content.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return f"sha256:{content.hexdigest()}"


@cache
def code_digest() -> str:
    """Changes with the code that reads, draws and corrupts, and with the libraries that it uses."""
    folders = (Path(file).parent for file in (__file__, text.__file__, traces.__file__))
    sources = [path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))]
    return digest_of([*sources, cv2.__version__, np.__version__, PIL.__version__, version("av")])


def label_bytes(label: Label) -> bytes:
    if isinstance(label, int):
        return label.to_bytes(4)
    if isinstance(label, Boxes):
        crowd = np.zeros(len(label.classes)) if label.crowd is None else label.crowd
        return np.column_stack([label.corners, label.classes, crowd]).astype(">f4").tobytes()
    return label.tobytes()


def content_digests(construction: Construction) -> tuple[str, str]:
    """Of the source, and of everything. It reads each file once, and decodes no image."""
    hashed: dict[tuple[int, int], bytes] = {}

    def view_digest(view: View) -> str:
        keys = [(id(item.sample), id(item.numbering)) for item in view.items]
        for index in view.stored_order():
            if keys[index] not in hashed:
                sample = view.items[index].sample
                parts = (sample.name, sample.picture.content(), label_bytes(view.label(index)))
                hashed[keys[index]] = digest_of(parts).encode()
        return digest_of([view.shape, view.corruption, view.seed, *(hashed[key] for key in keys)])

    spec, views = construction.spec, list(map(view_digest, construction.views))
    source = digest_of([code_digest(), spec.task, construction.classes, *views[:2]])
    arrivals = [(a.name, a.shared, a.unknown, a.stream.order, a.stream.places) for a in construction.arrivals]
    return source, digest_of([source, spec.shift, spec.period, arrivals, *views[2:]])


def selection_digest(construction: Construction) -> str:
    views = construction.views
    return digest_of([construction.classes, *([item.sample.name for item in view.items] for view in views)])
