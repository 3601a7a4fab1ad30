"""YOLO's text files: a line for each object, with its class and a box or an outline in fractions."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import Split
from cloudletbench.traces.folders import plain_name
from cloudletbench_vision.data.pictures import ImageFile
from cloudletbench_vision.data.readers.base import BoxMaker, Request, number_in
from cloudletbench_vision.data.readers.class_lists import listed_class_names, yolo_description
from cloudletbench_vision.data.readers.files import Folder, left_out, read_lines
from cloudletbench_vision.data.readers.named_splits import split_in, with_listed_splits
from cloudletbench_vision.data.readers.regions import painted
from cloudletbench_vision.data.samples import BACKGROUND, Annotation, Listing, Regions, Sample, Shape

_Outline = tuple[NDArray[np.float64], int]
"""Points, and a class. A box is two points."""
_LARGEST_FRACTION = 1.5
_DRAWING_SIDE = 1024


def read_yolo(folder: Folder, request: Request) -> Listing | None:
    images, labels = folder.folder("images"), folder.folder("labels")
    places = list(images.walk()) if images and labels else [folder]
    label_places = list(labels.walk()) if images and labels else [folder]
    texts = {label_places[0].key_of(path): path for place in label_places for path in place.ending({".txt"})}
    paired = [[(path, texts.get(places[0].key_of(path))) for path in place.images] for place in places]
    labelled = [pair for pairs in paired if any(text for _, text in pairs) for pair in pairs]
    if not labelled:
        return None
    names, maker, samples = listed_class_names(folder), BoxMaker(), []
    declared = _declared_splits(folder)
    for image, text in labelled:
        outlines = _outlines(text, names, request) if text else []
        split = next(filter(None, (declared.get(plain_name(str(above))) for above in image.parents)), None)
        split = split or split_in(*image.relative_to(folder.path).parts[1:-1][:1])
        annotation = _annotation(outlines, names, request, maker)
        samples.append(Sample(folder.name_of(image), ImageFile(image), annotation, split))
    notes = maker.notes + left_out(
        sum(map(len, paired)) - len(labelled), "image", "in folders without labels"
    )
    if images and labels:
        unused = set(texts.values()) - {text for _, text in labelled}
        notes += left_out(
            sum(path.name != "classes.txt" for path in unused), "label file", "without an image"
        )
    if bare := sum(text is None for _, text in labelled):
        notes.append(f"images without a label file ({bare}) count as showing no object.")
    return with_listed_splits(Listing("yolo", samples, notes), folder)


def _declared_splits(folder: Folder) -> dict[str, Split | None]:
    """The folders that data.yaml names. Roboflow starts them with a ../ that leads nowhere."""
    described = next(filter(None, map(yolo_description, folder.upwards())), None)
    if described is None:
        return {}
    path, written = described
    declared = {}
    for key in ("test", "val", "train"):
        value = written.get(key) or []
        for place in value if isinstance(value, list) else [value]:
            if isinstance(place, str):
                relative = place.replace("\\", "/").removeprefix("../")
                declared[plain_name(str(path.parent / relative))] = split_in(key)
    return declared


def _outlines(path: Path, names: dict[int, str] | None, request: Request) -> list[_Outline]:
    outlines = []
    for number, line in read_lines(path):
        where = f"{path}:{number}"
        kind, *values = (number_in(word, where) for word in line.split())
        if not kind.is_integer() or not 0 <= kind < 2**16 - 1 or (names is not None and kind not in names):
            known = f"; the data set names {len(names)}, from 0" if names is not None else ""
            raise InputError(f"{where}: there is no class {kind:g}{known}")
        if len(values) < 4 or len(values) % 2:
            raise InputError(f"{where}: after the class come x, y, width and height, or an outline's points")
        if abs(largest := max(values, key=abs)) > _LARGEST_FRACTION:
            raise InputError(f"{where}: {largest:g} is no fraction of the image; divide pixels by its size")
        points = np.array(values).reshape(-1, 2)
        if len(points) == 2:
            if request.task == "segmentation":
                raise InputError(f"{where}: this is a box, and segmentation needs outlines")
            points = np.array([points[0] - points[1] / 2, points[0] + points[1] / 2])
        else:
            points = points if request.task == "segmentation" else np.array([points.min(0), points.max(0)])
        outlines.append((points, int(kind)))
    return outlines


def _annotation(
    outlines: list[_Outline], names: dict[int, str] | None, request: Request, maker: BoxMaker
) -> Annotation:
    named = {kind: names[kind] if names else str(kind) for _, kind in outlines}
    if request.task == "segmentation":
        return Regions(partial(_mask, outlines), {0: BACKGROUND} | {k + 1: name for k, name in named.items()})
    return maker.objects(((points.ravel().tolist(), named[kind], False) for points, kind in outlines), (1, 1))


def _mask(outlines: list[_Outline], shape: Shape) -> NDArray[np.uint16]:
    """Drawn large, since OpenCV fills every pixel that an edge touches."""
    scale = _DRAWING_SIDE // max(shape[:2]) | 1
    size = (shape.width * scale, shape.height * scale)
    canvas = painted(
        ((points * size, kind + 1) for points, kind in outlines), np.zeros(size[::-1], np.uint16)
    )
    return canvas[scale // 2 :: scale, scale // 2 :: scale]
