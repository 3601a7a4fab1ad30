"""YOLO sets: the images that a data.yaml lists, or else those that have label files."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import Split
from cloudletbench.traces.folders import plain_name
from cloudletbench_vision.data.pictures import ImageFile
from cloudletbench_vision.data.readers.base import (
    BoxMaker,
    Request,
    number_in,
    painted,
    split_in,
    with_listed_splits,
)
from cloudletbench_vision.data.readers.files import Folder, left_out, read_lines
from cloudletbench_vision.data.readers.index_masks import MaskMaker
from cloudletbench_vision.data.readers.masks import without_masks
from cloudletbench_vision.data.readers.yolo_config import YoloConfig, config_in, listed_class_names
from cloudletbench_vision.data.samples import BACKGROUND, Annotation, Listing, Regions, Sample, Shape
from cloudletbench_vision.scenario import Task

_Outline = tuple[NDArray[np.float64], int]
"""Points, and a class. A box is two points."""
_LARGEST_FRACTION = 1.5
_DRAWING_SIDE = 1024
_FOR_POSES = "; a pose needs kpt_shape in data.yaml"


@dataclass
class YoloLabels:
    """Text files with a line for each object: its class and a box, a pose or an outline in fractions."""

    task: Task
    names: Mapping[int, str] | None
    keypoint_values: int | None = None
    _boxes: BoxMaker = field(default_factory=BoxMaker)
    _repeated: int = 0
    _missing: int = 0

    def annotation(self, path: Path | None) -> Annotation:
        self._missing += path is None
        outlines = self._outlines(path) if path else []
        named = {kind: self.names[kind] if self.names else str(kind) for _, kind in outlines}
        if self.task == "segmentation":
            return Regions(partial(_mask, outlines), {0: BACKGROUND} | {k + 1: n for k, n in named.items()})
        return self._boxes.objects(((p.ravel().tolist(), named[kind], False) for p, kind in outlines), (1, 1))

    @property
    def notes(self) -> list[str]:
        bare = [f"images without a label file ({self._missing}) count as showing no object."]
        repeated = left_out(self._repeated, "row", "that repeated another")
        return self._boxes.notes + repeated + (bare if self._missing else [])

    def _outlines(self, path: Path) -> list[_Outline]:
        rows: dict[tuple[float, ...], _Outline] = {}
        for number, line in read_lines(path):
            where = f"{path}:{number}"
            kind, *values = row = tuple(number_in(word, where) for word in line.split())
            known = self.names is None or kind in self.names
            if not (kind.is_integer() and 0 <= kind < 2**16 - 1 and known):
                named = f"; the data set names {len(self.names)}, from 0" if self.names is not None else ""
                raise InputError(f"{where}: there is no class {kind:g}{named}")
            self._repeated += row in rows  # It could be found only once, and would count as missed.
            rows[row] = self._points(values, where), int(kind)
        return list(rows.values())

    def _points(self, values: list[float], where: str) -> NDArray[np.float64]:
        if self.keypoint_values is not None:
            if len(values) not in (4, 4 + self.keypoint_values):
                raise InputError(
                    f"{where}: by kpt_shape, a box and {self.keypoint_values} more numbers follow the class, "
                    f"but this row has {len(values)} in all"
                )
            values = values[:4]
        may_be_pose = _FOR_POSES if len(values) > 5 else ""
        if len(values) < 4 or len(values) % 2:
            raise InputError(
                f"{where}: after the class come x, y, width and height, or an outline's points{may_be_pose}"
            )
        if abs(largest := max(values, key=abs)) > _LARGEST_FRACTION:
            advice = may_be_pose if largest == 2 and may_be_pose else "; divide pixels by its size"
            raise InputError(f"{where}: {largest:g} is no fraction of the image{advice}")
        points = np.array(values).reshape(-1, 2)
        if len(points) > 2:
            return points if self.task == "segmentation" else np.array([points.min(0), points.max(0)])
        if self.task == "segmentation":
            raise InputError(f"{where}: this is a box, and segmentation needs outlines")
        return np.array([points[0] - points[1] / 2, points[0] + points[1] / 2])


def _mask(outlines: list[_Outline], shape: Shape) -> NDArray[np.uint16]:
    """Where objects overlap, the smaller one shows."""
    # Drawn large, since OpenCV fills every pixel that an edge touches.
    scale = _DRAWING_SIDE // max(shape[:2]) | 1
    size = (shape.width * scale, shape.height * scale)
    ordered = sorted(outlines, key=lambda outline: -cv2.contourArea(outline[0].astype(np.float32)))
    canvas = painted(((points * size, kind + 1) for points, kind in ordered), np.zeros(size[::-1], np.uint16))
    return canvas[scale // 2 :: scale, scale // 2 :: scale]


def read_configured(folder: Folder, request: Request) -> Listing | None:
    """None where the folder has no file with splits, or its labels are in another format."""
    config = config_in(folder, request.within)
    if config is None or not config.entries:
        return None
    has_masks = request.task == "segmentation" and config.masks_folder
    labels = {image: (config.mask_of if has_masks else config.label_of)(image) for image in config.images}
    labelled = {config.images[image] for image, label in labels.items() if label}
    if not labelled and folder.config and config.root != folder.path:
        raise config.error(f"none of its images has a {'mask' if has_masks else 'label file'}")
    if not labelled:
        return None
    # Or a test split whose labels are withheld would count as showing nothing.
    unlabelled = [split for split in dict.fromkeys(config.images.values()) if split not in labelled]
    labels = {image: label for image, label in labels.items() if config.images[image] in labelled}
    top = folder.top if config.root.is_relative_to(folder.top) else config.root
    images = {image: (plain_name(os.path.relpath(image, top)), config.images[image]) for image in labels}
    names = config.names or listed_class_names(folder)
    if has_masks:
        listing = _with_masks(images, labels, config, names, request)
    else:
        if names is None and config.class_count:
            names = {number: str(number) for number in range(config.class_count)}
        reader = YoloLabels(request.task, names, config.keypoint_values)
        samples = [
            Sample(name, ImageFile(image), reader.annotation(labels[image]), split)
            for image, (name, split) in images.items()
        ]
        listing = Listing("yolo", samples, reader.notes + _strays(labels))
    listing.notes += config.notes
    listing.notes += [f"left out the {split} split, which has no labels." for split in unlabelled]
    return listing


def _strays(labels: Mapping[Path, Path | None]) -> list[str]:
    """Where an image has no label file, one that has no image may be its own, misnamed."""
    used = set(filter(None, labels.values()))
    places = {label.parent for label in used} if None in labels.values() else ()
    texts = (path for place in places for path in Folder(place).ending({".txt"}) if path not in used)
    return _unused(texts, "without a listed image")


def _unused(texts: Iterable[Path], reason: str) -> list[str]:
    return left_out(sum(path.name != "classes.txt" for path in texts), "label file", reason)


def _with_masks(
    images: Mapping[Path, tuple[str, Split]],
    masks: Mapping[Path, Path | None],
    config: YoloConfig,
    names: Mapping[int, str] | None,
    request: Request,
) -> Listing:
    if names and len(names) == 1:
        names = {0: BACKGROUND, 1: next(iter(names.values()))}
    if mapping := config.label_mapping:
        numbered = names or {new: str(new) for new in mapping.values() if new is not None}
        mapped = {
            old: "void" if new in (None, 255) else numbered.get(new or 0, "") for old, new in mapping.items()
        }
        names = {value: name for value, name in {**numbered, **mapped}.items() if name}
    maker = MaskMaker(request, names)
    samples = [
        Sample(name, *maker.labelled(image, mask), split)
        for image, (name, split) in images.items()
        if (mask := masks[image])
    ]
    bare = left_out(len(images) - len(samples), "image", "without a mask")
    return Listing("yolo", samples, maker.finish() + bare)


def read_yolo(folder: Folder, request: Request) -> Listing | None:
    if request.task == "detection" and (file := folder.file("_annotations.txt")):
        return _read_keras(folder, file)
    images, labels = folder.folder("images", "JPEGImages"), folder.folder("labels")
    places = list(images.walk()) if images and labels else [folder]
    label_places = list(labels.walk()) if images and labels else [folder]
    texts = {label_places[0].key_of(path): path for place in label_places for path in place.ending({".txt"})}
    paired = [
        [(path, texts.get(places[0].key_of(path))) for path in without_masks(place.images)]
        for place in places
    ]
    labelled = [pair for pairs in paired if any(text for _, text in pairs) for pair in pairs]
    if not labelled:
        return None
    # LabelImg keeps classes.txt among the labels.
    names = next(filter(None, map(listed_class_names, (folder, *label_places))), None)
    config = next(filter(None, map(config_in, folder.upwards())), None)
    reader = YoloLabels(request.task, names, config.keypoint_values if config else None)
    samples = []
    for image, text in labelled:
        split = split_in(*image.relative_to(folder.path).parts[1:-1][:1])
        samples.append(Sample(folder.name_of(image), ImageFile(image), reader.annotation(text), split))
    unlabelled = sum(map(len, paired)) - len(labelled)
    notes = reader.notes + left_out(unlabelled, "image", "in folders without labels")
    if images and labels:
        notes += _unused(set(texts.values()) - {text for _, text in labelled}, "without an image")
    return with_listed_splits(Listing("yolo", samples, notes), folder)


def _read_keras(folder: Folder, path: Path) -> Listing:
    """Roboflow's export for YOLO v3 and v4: a line for each image, with corners in pixels."""
    names, maker, samples = listed_class_names(folder), BoxMaker(), []
    for number, line in read_lines(path):
        where, words, boxes = f"{path}:{number}", line.split(" "), []
        while len(words) > 1 and re.fullmatch(r"([^,]+,){4}[0-9]+|", words[-1]):
            if word := words.pop():
                *corners, kind = (number_in(value, where) for value in word.split(","))
                if names is not None and kind not in names:
                    raise InputError(f"{where}: there is no class {kind:g}; the data set names {len(names)}")
                boxes.append((corners, names[int(kind)] if names else str(int(kind)), False))
        if (image := folder.find(PurePosixPath(PurePosixPath(" ".join(words)).name))) is None:
            raise InputError(f"{where}: a line is an image of this folder, then left,top,right,bottom,class")
        picture = ImageFile(image)
        samples.append(Sample(folder.name_of(image), picture, maker.objects(boxes[::-1], picture.size())))
    return Listing("yolo", samples, maker.notes)
