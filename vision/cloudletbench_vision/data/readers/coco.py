"""COCO's instance annotations: a JSON file for each split."""

from functools import partial
from pathlib import Path, PurePosixPath

import msgspec
import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.limits import check_pixels
from cloudletbench.traces.annotations.coco import CocoFile, CocoImage, decode_coco
from cloudletbench_vision.data.pictures import ImageFile
from cloudletbench_vision.data.readers.base import BoxMaker, Request, fitted, painted, split_in
from cloudletbench_vision.data.readers.files import Folder, left_out, read_text
from cloudletbench_vision.data.samples import BACKGROUND, Annotation, Listing, Regions, Sample, Shape

_OTHER_KINDS = ("captions", "person_keypoints", "image_info", "panoptic", "stuff")
_CROWD = 2**16 - 1
_FINE = 3


class _Runs(msgspec.Struct):
    counts: list[int] | str
    size: tuple[int, int]


def read_coco(folder: Folder, request: Request) -> Listing | None:
    inner = folder.folder("annotations")
    found = [path for place in (folder, inner) if place for path in place.ending({".json"})]
    above = folder.path.parent if folder.name == "annotations" else folder.path
    whole = Folder(above) if folder.only else folder
    listing, maker, is_coco = Listing("coco", []), BoxMaker(), False
    for path in found:
        if path.name.startswith(_OTHER_KINDS):
            continue
        if (
            content := decode_coco(path, read_text(path))
        ) is None:  # An empty one may be a split that was lost.
            listing.notes += left_out(1, "file", f"without COCO's annotations: {path.name}")
            continue
        is_coco = True
        if (images := _image_folder(whole, path, content)) is None:
            listing.notes += left_out(1, "file", f"whose images are not there: {path.name}")
            continue
        listing.samples += _samples(whole, path, images, content, request, maker)
    if is_coco and not listing.samples:
        raise InputError(
            f"{folder.path}: the images that its JSON names are neither beside it, nor in images/, nor in a "
            "folder named as the split is"
        )
    listing.notes += maker.notes
    return listing if is_coco else None


def _relative(image: CocoImage) -> PurePosixPath:
    """An absolute path is of the machine that it was labelled on."""
    path = PurePosixPath(image.file_name.replace("\\", "/"))
    leaves = path.is_absolute() or ".." in path.parts or ":" in image.file_name
    return PurePosixPath(path.name) if leaves else path


def _image_folder(folder: Folder, path: Path, content: CocoFile) -> Folder | None:
    name = path.stem.removeprefix("instances_")
    places = [place for place in (folder, folder.folder("images", "data")) if place]
    split = split_in(path.stem)
    named = [f for place in places for f in place.folders if f.name == name]
    alike = [f for place in places for f in place.folders if split and split_in(f.name) == split]
    first = [_relative(image) for image in content.images[:20]]
    return next((f for f in named + alike + places if any(map(f.find, first))), None)


def _samples(
    folder: Folder, path: Path, images: Folder, content: CocoFile, request: Request, maker: BoxMaker
) -> list[Sample]:
    names = content.names
    numbers = {key: number for number, key in enumerate(names, start=1)}
    by_image = content.by_image(path, needs_boxes=request.task == "detection")
    for index, annotation in enumerate(content.annotations if request.task == "segmentation" else ()):
        if bytes(annotation.segmentation).strip() in (b"null", b"[]"):
            raise InputError(
                f"{path}: annotations[{index}]: it has no segmentation, "
                "so this file serves only for detection"
            )
    samples = []
    for image in content.images:
        if (file := images.find(_relative(image))) is None:
            raise InputError(f"{path}: it names the image {image.file_name}, which is not in {images.path}")
        check_pixels(where := f"{path}: image {image.id}", max(image.width, 1), max(image.height, 1))
        picture = ImageFile(file, (image.height, image.width) if min(image.height, image.width) > 0 else None)
        size, own = picture.labelled_at or picture.size(), by_image[str(image.id)]
        labels: Annotation
        if request.task == "detection":
            labels = maker.objects(((a.corners, names[a.category], bool(a.iscrowd)) for a in own), size)
        else:
            layers = [(a.segmentation.copy(), _CROWD if a.iscrowd else numbers[a.category]) for a in own]
            shown = {numbers[a.category]: names[a.category] for a in own if not a.iscrowd}
            labels = Regions(partial(_mask, layers, size, where), {0: BACKGROUND} | shown)
        samples.append(Sample(folder.name_of(file), picture, labels, split_in(path.stem)))
    return samples


def _mask(
    layers: list[tuple[msgspec.Raw, int]], size: tuple[int, int], where: str, shape: Shape
) -> NDArray[np.uint16]:
    """Where objects overlap, the smaller one shows. A crowd lies beneath them all."""
    try:
        covers = [(_cover(segmentation, size), value) for segmentation, value in layers]
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(f"{where}: a segmentation cannot be read: {error}") from None
    canvas = np.zeros(size, np.uint16)
    for cover, value in sorted(covers, key=lambda layer: (layer[1] != _CROWD, -int(layer[0].sum()))):
        canvas[cover] = value
    return fitted(canvas, shape)


def _cover(segmentation: msgspec.Raw, size: tuple[int, int]) -> NDArray[np.bool_]:
    decoded: list[list[float]] | _Runs = msgspec.json.decode(segmentation, type=list[list[float]] | _Runs)
    if isinstance(decoded, _Runs):
        counts = _unpacked(decoded.counts) if isinstance(decoded.counts, str) else decoded.counts
        if min(counts, default=0) < 0 or sum(counts) != size[0] * size[1]:
            raise ValueError("its runs do not add up to the image's size")
        return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(size, order="F")
    # Drawn large, since OpenCV fills every pixel that an edge touches.
    polygons = ((np.array(points).reshape(-1, 2) * _FINE, 1) for points in decoded if points)
    canvas = painted(polygons, np.zeros((size[0] * _FINE, size[1] * _FINE), np.uint16))
    return canvas[_FINE // 2 :: _FINE, _FINE // 2 :: _FINE] > 0


def _unpacked(text: str) -> list[int]:
    """Five bits a character, low ones first. Later runs are differences from the last but one."""
    counts: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        value, shift = value | (code & 31) << shift, shift + 5
        if shift > 64:
            raise ValueError("a run is too long")
        if not code & 32:
            value -= (1 << shift) if code & 16 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
