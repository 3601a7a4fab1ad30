"""A folder for each class, of images or of videos."""

import re
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.traces.folders import VIDEO_SUFFIXES
from cloudletbench_vision.data.pictures import FrameFiles, ImageFile, VideoFile
from cloudletbench_vision.data.readers.base import Request, split_in, with_listed_splits
from cloudletbench_vision.data.readers.files import Folder, left_out, unread_tables
from cloudletbench_vision.data.readers.masks import without_masks
from cloudletbench_vision.data.samples import Listing, Sample

# What the clips of one recording or person share, in UCF101, KTH and HMDB51.
_GROUPS = (r"(v_.+_g\d+)_c\d+", r"(person\d+)_.+", r"(.+)_[fuhl]_[cn]m_np\d_[a-z]{2}_[a-z]{3}_\d+")


def read_image_folders(folder: Folder, request: Request) -> Listing | None:
    def holds_images(entry: Folder) -> bool:
        inner = entry.folder("images")  # As Tiny ImageNet has them.
        return bool(entry.images or (inner and inner.images))

    classes = _class_folders(folder, [entry for entry in folder.folders if holds_images(entry)])
    if classes is None:
        return None
    samples = [
        Sample(folder.name_of(path), ImageFile(path), entry.name)
        for entry in classes
        for inner in entry.walk()
        for path in without_masks(inner.images)
    ]
    masks = sum(len(inner.images) for entry in classes for inner in entry.walk()) - len(samples)
    notes = left_out(len(folder.images), "image", "outside any class's folder") + unread_tables(folder)
    notes += left_out(masks, "mask", "beside their images")
    listing = with_listed_splits(Listing("imageFolder", samples, notes), folder)
    return with_listed_splits(listing, folder.parent, prefix=f"{folder.name}_")  # As DomainNet has them.


def read_video_folders(folder: Folder, request: Request) -> Listing | None:
    def holds_clips(entry: Folder) -> bool:
        return bool(entry.ending(VIDEO_SUFFIXES)) or any(inner.images for inner in entry.folders)

    classes = _class_folders(folder, [entry for entry in folder.folders if holds_clips(entry)])
    if classes is None:
        return None
    samples = []
    for entry in classes:
        for inner in entry.walk():
            videos = inner.ending(VIDEO_SUFFIXES)
            clips: list[tuple[Path, VideoFile | FrameFiles]] = [(path, VideoFile(path)) for path in videos]
            if inner is not entry and inner.images and not videos:
                clips.append((inner.path, FrameFiles(tuple(inner.images))))
            samples += [Sample(folder.name_of(p), clip, entry.name, group=_group_of(p)) for p, clip in clips]
    places = (lists for above in folder.upwards() for lists in (above.folder("ucfTrainTestlist"), above))
    lists = next((place for place in places if place and place.file("trainlist01.txt")), None)
    return with_listed_splits(Listing("videoFolder", samples, unread_tables(folder)), lists)


def _class_folders(folder: Folder, holding: list[Folder]) -> list[Folder] | None:
    """A class may be called train, so only folders that are all named as splits are taken for splits."""
    others = [entry for entry in folder.folders if entry not in holding and entry.folders]
    if not holding or all(split_in(entry.name) for entry in holding):
        return None
    if len(holding) == 1 and folder.parent and holding[0].name.lower() == "images":
        return None  # As in a test split without labels.
    if len(holding) == 1 and others:
        return None  # Such as figures/ beside the data.
    if len(holding) == 1 and folder.parent is None:
        only = f"{folder.path}: each sub-folder is a class, and there is only {holding[0].name}"
        raise InputError(". ".join([only, *unread_tables(folder)]))
    return folder.folders


def _group_of(path: Path) -> str | None:
    return next((match[1] for pattern in _GROUPS if (match := re.fullmatch(pattern, path.stem))), None)
