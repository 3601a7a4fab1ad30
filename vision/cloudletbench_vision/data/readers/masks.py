"""A folder of images, and one of masks in which each pixel is its class's number."""

import re
from functools import partial

from cloudletbench.errors import InputError
from cloudletbench.traces.pictures import read_file
from cloudletbench_vision.data.pictures import ImageFile
from cloudletbench_vision.data.readers.base import Request
from cloudletbench_vision.data.readers.class_lists import listed_class_names
from cloudletbench_vision.data.readers.files import Folder, left_out
from cloudletbench_vision.data.readers.named_splits import split_in, with_listed_splits
from cloudletbench_vision.data.readers.regions import MaskMaker
from cloudletbench_vision.data.samples import BACKGROUND, Listing, Sample

_IMAGES = ("images", "image", "imgs", "img", "img_dir", "JPEGImages", "leftImg8bit")
_MASKS = ("SegmentationClass", "masks", "mask", "labels", "label", "annotations", "ann_dir", "gtFine", "gt")
_TWINS = ("annot", "_annot", "_labels", "_masks", "-labels", "-masks")
_IMAGE_ENDING = re.compile("_leftImg8bit$")
_MASK_ENDINGS = ("", "_gtFine_labelTrainIds", "_gtFine_labelIds", "_mask", "_label", "_gt", "_L", "_seg")
_VOC_CLASSES = (
    *(BACKGROUND, "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train"),
    "tvmonitor",
)


def read_masks(folder: Folder, request: Request) -> Listing | None:
    pairs = _paired_folders(folder)
    if not pairs:
        return None
    names = listed_class_names(folder)
    if names is None and re.fullmatch(r"VOC20\d\d", folder.name):
        names = dict(enumerate(_VOC_CLASSES))
    maker, unlabelled = MaskMaker(request, names), 0
    samples: list[Sample] = []
    for images, masks in pairs:
        by_stem = {masks.key_of(path): path for inner in masks.walk() for path in inner.images}
        before = len(samples)
        for path in (path for inner in images.walk() for path in inner.images):
            key = _IMAGE_ENDING.sub("", images.key_of(path))
            if (mask := next((by_stem[key + e] for e in _MASK_ENDINGS if key + e in by_stem), None)) is None:
                unlabelled += 1
                continue
            image = ImageFile(path)
            regions, size = maker.regions(partial(read_file, mask), mask, [image.size(), image.header()[0]])
            split = split_in(*path.relative_to(folder.path).parts[:-1][:2])
            samples.append(Sample(folder.name_of(path), ImageFile(path, size), regions, split))
        if len(samples) == before:
            raise InputError(f"{masks.path}: no mask is named as an image in {images.name} is")
    notes = maker.finish() + left_out(unlabelled, "image", "without a mask")
    sets = folder.folder("ImageSets")
    listing = Listing("voc" if folder.folder("SegmentationClass") else "masks", samples, notes)
    return with_listed_splits(listing, sets.folder("Segmentation") if sets else folder)


def _paired_folders(folder: Folder) -> list[tuple[Folder, Folder]]:
    images = folder.folder(*_IMAGES)
    for name in _MASKS:
        if images and (masks := folder.folder(name)) and any(inner.images for inner in masks.walk()):
            return [(images, masks)]
    pairs = []
    for entry in folder.folders:
        start = re.sub("[-_]images$", "", entry.name)
        if twin := folder.folder(*(start + ending for ending in _TWINS)):
            pairs.append((entry, twin))
    return pairs
