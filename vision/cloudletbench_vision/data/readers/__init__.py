"""Finds out which format a folder has, and which of its sub-folders are splits or domains."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import Format
from cloudletbench.traces.pictures import UPRIGHT, Labelled, labelled_way, turned, turned_boxes, turned_size
from cloudletbench_vision.data.names import counted, some_of
from cloudletbench_vision.data.pictures import ImageFile
from cloudletbench_vision.data.readers.arrays import read_idx, read_npy
from cloudletbench_vision.data.readers.base import Request, split_in
from cloudletbench_vision.data.readers.class_folders import read_image_folders, read_video_folders
from cloudletbench_vision.data.readers.coco import read_coco
from cloudletbench_vision.data.readers.downloads import read_cifar, read_stl10, read_svhn
from cloudletbench_vision.data.readers.files import Folder, PassesOver, left_out, unread_tables
from cloudletbench_vision.data.readers.image_lists import read_image_lists
from cloudletbench_vision.data.readers.masks import read_masks
from cloudletbench_vision.data.readers.metadata import read_metadata
from cloudletbench_vision.data.readers.voc import read_voc
from cloudletbench_vision.data.readers.yolo import read_configured, read_yolo
from cloudletbench_vision.data.readers.yolo_config import CONFIG_SUFFIXES
from cloudletbench_vision.data.samples import Listing, Objects, Regions, Sample, Shape
from cloudletbench_vision.scenario import Task

_DEEPEST = 6
_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9A-Za-z]{20,32}\.\w+")


def _read_parquet(folder: Folder, request: Request) -> Listing | None:
    if all(path.name.lower() == "metadata.parquet" for path in folder.ending({".parquet"})):
        return None
    from cloudletbench_vision.data.readers.parquet import read_tables  # pyarrow is slow to import.

    return read_tables(folder, request)


_READERS: dict[Format, tuple[Callable[[Folder, Request], Listing | None], str]] = {
    "idx": (read_idx, "*-images-idx3-ubyte with *-labels-idx1-ubyte"),
    "npy": (read_npy, "*.npy with labels.npy"),
    "cifar": (read_cifar, "data_batch_1.bin or train.bin"),
    "stl10": (read_stl10, "train_X.bin with train_y.bin"),
    "svhn": (read_svhn, "train_32x32.mat"),
    "metadata": (read_metadata, "images with metadata.jsonl"),
    "parquet": (_read_parquet, "*.parquet"),
    "coco": (read_coco, "annotations/*.json"),
    "voc": (read_voc, "JPEGImages/ with Annotations/ or SegmentationClass/"),
    "masks": (read_masks, "images/ with masks/"),
    "yolo": (read_yolo, "images/ with labels/*.txt"),
    "imageList": (read_image_lists, "a text file of paths and labels"),
    "imageFolder": (read_image_folders, "a folder of images for each class"),
    "videoFolder": (read_video_folders, "a folder of videos for each class"),
}
FORMATS: dict[Task, tuple[Format, ...]] = {
    "classification": (
        "idx",
        "npy",
        "cifar",
        "stl10",
        "svhn",
        "metadata",
        "parquet",
        "imageList",
        "imageFolder",
    ),
    "detection": ("metadata", "parquet", "coco", "voc", "yolo"),
    "segmentation": ("metadata", "parquet", "masks", "voc", "coco", "yolo"),
    "action": ("videoFolder",),
}
"""In the order in which they are tried."""


def read_data_set(
    path: Path, request: Request, chosen: Format | None = None, passes_over: PassesOver | None = None
) -> Listing:
    if chosen and chosen not in FORMATS[request.task]:
        raise InputError(f"{request.task} reads {', '.join(FORMATS[request.task])}, not the format {chosen}")
    formats = (chosen,) if chosen else FORMATS[request.task]
    top = top_folder(path)
    # Without the domains that were asked for, the others are read, so that the error can name them.
    listing = (
        _read(replace(top, passes_over=passes_over), request, formats, _DEEPEST) if passes_over else None
    )
    listing = listing or _read(top, request, formats, _DEEPEST)
    if listing is None:
        expected = "; ".join(f"{name} ({_READERS[name][1]})" for name in formats)
        held = some_of([*(f"{folder.name}/" for folder in top.folders), *(file.name for file in top.files)])
        unread = "".join(f". {note}" for note in unread_tables(top))
        raise InputError(
            f"{path}: found no data set for {request.task} among: {held}. Looked for {expected}{unread}"
        )
    if not any(sample.classes for sample in listing.samples):
        raise InputError(f"{path}: none of its images has a label")
    # Cityscapes withholds its test labels by giving masks that are all void.
    labelled = {s.split for s in listing.samples if s.classes or not isinstance(s.annotation, Regions)}
    kept = [_with_its_copies(sample) for sample in listing.samples if sample.split in labelled]
    void, listing.samples = len(listing.samples) - len(kept), kept
    listing.notes += left_out(void, "image", "of a split whose masks are all void")
    loose = [sample.name for sample in listing.samples if sample.domain is None]
    if 0 < len(loose) < len(listing.samples):
        raise InputError(f"{path}: it is divided into domains, but {loose[0]} belongs to none")
    return with_upright_labels(listing)


def top_folder(path: Path) -> Folder:
    if path.is_dir():
        return Folder(path)
    if path.suffix.lower() in CONFIG_SUFFIXES:
        return Folder(path.parent, config=path.name)
    return Folder(path.parent, only=path.name)


def _with_its_copies(sample: Sample) -> Sample:
    """Roboflow adds altered copies of each training image. They must all have the same role."""
    copy = sample.split == "train" and ".rf." in sample.name and _ROBOFLOW_COPY.fullmatch(sample.name)
    return replace(sample, group=copy[1]) if copy else sample


def _read(folder: Folder, request: Request, formats: tuple[Format, ...], depth: int) -> Listing | None:
    if "yolo" in formats and (listing := read_configured(folder, request)):
        return listing
    for kind in formats:
        if kind == "imageFolder":
            _refuse_other_task(folder)
        if listing := _READERS[kind][0](folder, request):
            return listing
    parts = {
        inner.name: listing
        for inner in (folder.folders if depth else ())
        if (listing := _read(inner, request, formats, depth - 1))
    }
    return _merged(folder, parts) if parts else None


def _merged(folder: Folder, parts: dict[str, Listing]) -> Listing:
    """Sub-folders are splits by their names. Others are domains, unless one only wraps the data."""
    merged = Listing(" and ".join(dict.fromkeys(part.format for part in parts.values())), [])
    own = [{sample.split for sample in part.samples} for part in parts.values()]
    # As where the files in each folder name one split.
    are_splits = all(len(splits) == 1 for splits in own) and len(set().union(*own) - {None}) == len(own)
    are_domains = not are_splits and sum(split_in(name) is None for name in parts) > 1
    for name, part in parts.items():
        merged.notes += [f"{name}: {note}" if len(parts) > 1 else note for note in part.notes]
        if split := split_in(name):
            merged.samples += [replace(sample, split=sample.split or split) for sample in part.samples]
        elif are_domains:
            merged.samples += [
                replace(s, domain=f"{name}/{s.domain}" if s.domain else name) for s in part.samples
            ]
        elif len(parts) == 1 or all(sample.split for sample in part.samples):
            merged.samples += part.samples
        else:
            merged.notes.append(f"left out {name}/, which lies beside splits and is none.")
    merged.notes += [
        f"left out {inner.name}/, which has no labels."
        for inner in folder.folders
        if inner.name not in parts and split_in(inner.name)
    ]
    return merged


def _refuse_other_task(folder: Folder) -> None:
    """Or `images` and `masks` would pass for two classes."""
    images, labels = folder.folder("images", "JPEGImages"), folder.folder("masks", "labels", "annotations")
    if (images and labels) or folder.folder("trainannot"):
        raise InputError(f"{folder.path}: this is laid out for detection or segmentation, not classification")


def with_upright_labels(listing: Listing) -> Listing:
    """Some labelling tools obey the EXIF tag, and some do not.

    The labelled size tells them apart where the tag rotates by a quarter. Other images follow those.
    """
    tagged = {index: found for index, s in enumerate(listing.samples) if (found := _judged(s))}
    example = {way: listing.samples[index].name for index, (_, way) in reversed(tagged.items())}
    if len(example) == 3:
        raise InputError(
            f"{example['unknown']} is turned by its EXIF tag, and it cannot be told whether its labels are: "
            f"those of {example['upright']} are, and those of {example['asStored']} are not; save the image "
            "without the tag, as it was labelled"
        )
    samples, notes = list(listing.samples), list(listing.notes)
    if "asStored" in example:
        unturned = [index for index, (_, way) in tagged.items() if way != "upright"]
        for index in unturned:
            samples[index] = _with_labels_turned(samples[index], tagged[index][0])
        notes.append(f"turned the labels of {counted(len(unturned), 'image')}, which ignored the EXIF tag.")
    elif set(example) == {"unknown"}:
        notes.append(
            f"an EXIF tag turns {counted(len(tagged), 'image')}, such as {example['unknown']}. The labels "
            "are taken to be for the upright image; check that on the contact sheet."
        )
    return replace(listing, samples=samples, notes=notes)


def _judged(sample: Sample) -> tuple[int, Labelled] | None:
    """The orientation of an image that needs turning, and how it was labelled."""
    if isinstance(picture := sample.picture, ImageFile) and not isinstance(sample.annotation, str):
        with suppress(InputError):  # It is reported if it is ever used.
            stored, orientation = picture.header()
            if orientation == UPRIGHT:
                return None
            if picture.labelled_at is None:
                return orientation, "unknown"
            return orientation, labelled_way(picture.labelled_at, stored, orientation)
    return None


def _with_labels_turned(sample: Sample, orientation: int) -> Sample:
    picture, labels = sample.picture, sample.annotation
    assert isinstance(picture, ImageFile)
    if picture.labelled_at is None:
        raise InputError(
            f"{sample.name} is turned by its EXIF tag, which this set's labels ignore, and they do not give "
            "its size; add its width and height"
        )
    sample = replace(sample, picture=ImageFile(picture.path, turned_size(picture.labelled_at, orientation)))
    if isinstance(labels, Objects):
        return replace(sample, annotation=labels._replace(corners=turned_boxes(labels.corners, orientation)))
    assert isinstance(labels, Regions)
    mask = labels._replace(
        values=lambda shape: turned(labels.values(Shape(*turned_size(shape[:2], orientation))), orientation)
    )
    return replace(sample, annotation=mask)
