"""Tells whether a data set's files have changed, without reading its images or labels."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench_vision.data.readers import top_folder
from cloudletbench_vision.data.readers.files import Folder
from cloudletbench_vision.data.readers.image_lists import LIST_SUFFIXES, image_list
from cloudletbench_vision.data.readers.metadata import METADATA_FILES
from cloudletbench_vision.data.readers.npy import labels_of
from cloudletbench_vision.data.readers.yolo_config import YoloConfig, config_in


def stamp_of(path: Path, within: Path | None = None) -> str:
    stamp = hashlib.sha256()
    for name, file in _files(path, within) if path.exists() else ():
        if file.exists():
            status = file.stat()
            stamp.update(repr((name, status.st_size, status.st_mtime_ns)).encode())
    return stamp.hexdigest()


def _files(path: Path, within: Path | None) -> Iterator[tuple[str, Path]]:
    named = top_folder(path)
    if path.suffix.lower() == ".json" and path.is_file():  # COCO's images lie around it.
        top = Folder(path.parent.parent if path.parent.name == "annotations" else path.parent)
    elif path.name.lower() in METADATA_FILES:
        top = Folder(path.parent)
    elif named.only:
        yield from ((named.name_of(file), file) for file in _read_with(path, within))
        return
    else:
        top = named
    configs = []
    if named.config and (config := config_in(named, within)):
        configs, top = [config], Folder(config.root)
    for folder in top.walk():
        yield from ((top.name_of(file), file) for file in folder.files)
        with suppress(InputError):  # Reading the set reports it, if the task has a use for the file.
            configs += [config] if not named.config and (config := config_in(folder, within)) else []
    for config in configs:
        with suppress(InputError):
            yield from ((str(f), f) for f in _named_in(config) if f and not f.is_relative_to(top.path))


def _read_with(path: Path, within: Path | None) -> list[Path]:
    # An IDX file's labels lie beside it.
    files = [file for file in Folder(path.parent).files if file == path or "ubyte" in file.name]
    if path.suffix.lower() == ".npy":
        files += filter(None, [labels_of(path)])
    if path.suffix.lower() in LIST_SUFFIXES and (found := image_list(path)):
        files += (image for _, image in found.images(Folder(path.parent), within) if image)
    return files


def _named_in(config: YoloConfig) -> Iterator[Path | None]:
    yield config.path
    yield config.names_file
    yield from config.lists
    for image in config.images:
        yield from (image, config.label_of(image), config.mask_of(image))
