"""What describes a set: Ultralytics' data.yaml, Darknet's obj.data, or a list of class names."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import Split
from cloudletbench.text.tables import Table, plain_class
from cloudletbench.traces.folders import IMAGE_SUFFIXES
from cloudletbench_vision.data.names import counted, some_of
from cloudletbench_vision.data.readers.files import Folder, Paths, read_lines, read_text

CONFIG_SUFFIXES = {".yaml", ".yml", ".data"}
_SPLIT_KEYS: dict[Split, tuple[str, ...]] = {
    "train": ("train",),
    "validation": ("val", "validation", "valid"),
    "test": ("test",),
}
_IMAGE_SUFFIXES = IMAGE_SUFFIXES | {".mpo", ".jp2", ".dng", ".heif"}
_NULLS = ("", "null", "Null", "NULL", "~", "None")


@dataclass
class YoloConfig:
    path: Path
    written: dict[str, Any]
    within: Path | None = None
    notes: list[str] = field(default_factory=list)
    _twin_folders: dict[tuple[Path, str], list[Path]] = field(default_factory=dict)

    @cached_property
    def paths(self) -> Paths:
        return Paths(self.within)

    def error(self, reason: str) -> InputError:
        return InputError(f"{self.path}: {reason}")

    def value(self, key: str) -> Any:
        return None if self.written.get(key) in _NULLS else self.written.get(key)

    def text(self, key: str) -> str | None:
        if (value := self.value(key)) is None or isinstance(value, str):
            return value
        raise self.error(f"{key} must be one value")

    def whole_number(self, key: str, value: Any) -> int:
        if not (isinstance(value, str) and (match := re.fullmatch(r"(-?[0-9]{1,5})(\.0*)?", value.strip()))):
            raise self.error(f"{key} holds {value!r:.40}, which is no whole number")
        return int(match[1])

    @cached_property
    def class_count(self) -> int | None:
        return None if (count := self.value("nc")) is None else self.whole_number("nc", count)

    @cached_property
    def names_file(self) -> Path | None:
        written = self.value("names")
        return self._place(written) if isinstance(written, str) else None

    @cached_property
    def names(self) -> dict[int, str] | None:
        if (written := self.value("names")) is None:
            return None
        if isinstance(written, str):
            if (file := self.names_file) is None:
                raise self.error(f"names must be a list of names or a file of them, and {written} is neither")
            written = [line for _, line in read_lines(file)]
        pairs = written.items() if isinstance(written, dict) else enumerate(written)
        try:
            names = {int(number): name.strip() for number, name in pairs}
        except (ValueError, AttributeError):
            raise self.error("names must be a list of names, or map numbers to them") from None
        if unnamed := [number for number, name in names.items() if not name]:
            raise self.error(f"the class {unnamed[0]} has an empty name")
        if self.class_count not in (None, len(names)):
            raise self.error(f"it counts {self.class_count} classes, but names {len(names)}")
        return names

    @cached_property
    def keypoint_values(self) -> int | None:
        """How many numbers follow the box in a row of a pose."""
        if (shape := self.value("kpt_shape")) is None:
            return None
        if not isinstance(shape, list) or len(shape) != 2:
            raise self.error("kpt_shape must be the number of keypoints and 2 or 3, as in [17, 3]")
        return self.whole_number("kpt_shape", shape[0]) * self.whole_number("kpt_shape", shape[1])

    @cached_property
    def label_mapping(self) -> dict[int, int | None]:
        """From a mask's value to a class's number, or to None where it is not scored."""
        if not isinstance(written := self.value("label_mapping") or {}, dict):
            raise self.error("label_mapping must map numbers to numbers")
        return {
            self.whole_number("label_mapping", old): (
                None if new in ("ignore_label", *_NULLS) else self.whole_number("label_mapping", new)
            )
            for old, new in written.items()
        }

    @cached_property
    def masks_folder(self) -> str | None:
        return self.text("masks_dir") or ("masks" if self.paths.find(self.root / "masks") else None)

    @cached_property
    def entries(self) -> dict[Split, list[str]]:
        """The folders and lists of each split, as written."""
        entries: dict[Split, list[str]] = {}
        for split, keys in _SPLIT_KEYS.items():
            value: Any = next(filter(None, map(self.value, keys)), [])
            places = value if isinstance(value, list) else [value]
            if not all(isinstance(place, str) for place in places):
                raise self.error(f"{keys[0]} must be a folder, a list of images, or several of them")
            entries |= {split: places} if places else {}
        return entries

    @cached_property
    def root(self) -> Path:
        """Ultralytics starts `path` at its working folder or at a datasets folder, and neither is known."""
        here = self.path.parent
        if (written := self.text("path")) is None:
            return here
        relative = os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111
        if (root := self.paths.find(here / relative)) and self._holds_images(root):
            return root
        usual = [here, *(up / inner / relative for up in (here, here.parent) for inner in ("", "datasets"))]
        found = list(dict.fromkeys(filter(self._holds_images, filter(None, map(self.paths.find, usual)))))
        if len(found) > 1:
            raise self.error(
                f"path: {written} may be {found[0]} or {found[1]}; write it from this file's folder"
            )
        if found == [here] and here != root:
            self.notes.append(
                f"read {self.path.name} from its own folder, which has the splits of {written}."
            )
        return found[0] if found else root or here

    def _holds_images(self, root: Path) -> bool:
        places = (place.replace("\\", "/") for places in self.entries.values() for place in places)
        return any(self.paths.find(root / place) for place in places)

    @cached_property
    def images(self) -> dict[Path, Split]:
        """One that is in several splits is held out, unless the splits are the same, as in coco128."""
        splits: list[set[Path]] = []
        images: dict[Path, Split] = {}
        for split, places in self.entries.items():
            listed = self._images_of(split, places)
            if set(listed) in splits or not listed:
                continue
            if twice := sum(image in images for image in set(listed)):
                self.notes.append(
                    f"{counted(twice, 'image')} of an earlier split went to {split}, which has them too."
                )
            splits.append(set(listed))
            images |= dict.fromkeys(listed, split)
        return images

    @property
    def lists(self) -> list[Path]:
        places = (self._place(written) for places in self.entries.values() for written in places)
        return [place for place in places if place and place.is_file()]

    def _images_of(self, split: Split, places: list[str]) -> list[Path]:
        images: list[Path] = []
        seen: dict[Path, str] = {}
        for written in places:
            place = self._place(written)
            if place and seen.setdefault(place, written) != written:
                place = None
            found = list(self._images_in(place)) if place else []
            if not found and split != "test":
                bounds = "" if self.within is None else ", within the archive or claim"
                advice = f"correct that or path, or remove the {split} split"
                raise self.error(f"found no images at {written}, from {self.root}{bounds}; {advice}")
            if not found:
                self.notes.append(f"left out the test split's {written}, whose images are not there.")
            images += found
        return images

    def _place(self, written: str) -> Path | None:
        place = Paths(self.within).locate(written, (self.root,))
        # Every split ends in images/, so that name alone says nothing about a set that was moved.
        is_guess = place and place.parent == self.root and re.search(r"[^./\\][/\\]+images[/\\]*$", written)
        return None if is_guess and self.paths.find(self.root / written) != place else place

    def _images_in(self, place: Path) -> Iterator[Path]:
        if place.is_dir():
            yield from (image for inner in Folder(place).walk() for image in inner.ending(_IMAGE_SUFFIXES))
            return
        lines = [(n, line) for n, line in read_lines(place) if Path(line).suffix.lower() in _IMAGE_SUFFIXES]
        bases = (place.parent, self.root)
        if not any(self.paths.locate(line, bases) for _, line in lines[:20]):
            return
        for number, line in lines:
            if (image := self.paths.locate(line, bases)) is None:
                raise InputError(f"{place}:{number}: there is no image {line}")
            yield image

    def label_of(self, image: Path) -> Path | None:
        """Ultralytics exchanges the path's last images/ for labels/. Darknet also looks beside the image."""
        places = (*self._twins(image, "labels"), image.parent)
        return next(filter(None, (self.paths.find(place / f"{image.stem}.txt") for place in places)), None)

    def mask_of(self, image: Path) -> Path | None:
        places = self._twins(image, self.masks_folder) if self.masks_folder else ()
        suffixes = (".png", *sorted(IMAGE_SUFFIXES))
        masks = (self.paths.find(place / (image.stem + suffix)) for place in places for suffix in suffixes)
        return next(filter(None, masks), None)

    def _twins(self, image: Path, name: str) -> list[Path]:
        """Ultralytics follows a link to a folder of images first."""
        if (key := (image.parent, name)) not in self._twin_folders:
            twins = (_twin_folder(folder, name) for folder in dict.fromkeys((key[0], key[0].resolve())))
            self._twin_folders[key] = list(filter(None, map(self.paths.find, filter(None, twins))))
        return self._twin_folders[key]


def _twin_folder(images: Path, name: str) -> Path | None:
    parts = images.parts
    places = [place for place, part in enumerate(parts) if part.lower() in ("images", "jpegimages")]
    return Path(*parts[: places[-1]], name, *parts[places[-1] + 1 :]) if places else None


def config_in(folder: Folder, within: Path | None = None) -> YoloConfig | None:
    """The one that the manifest names, or data.yaml, or the only one. It may give nothing but names."""
    if folder.config:
        if (named := _parsed(path := folder.path / folder.config, within)) is None:
            raise InputError(f"{path}: it has neither names nor a train split, as YOLO's has")
        return named
    usual = folder.file("data.yaml", "data.yml")
    if usual and (config := _parsed(usual, within)):
        return config
    configs = [config for path in folder.ending(CONFIG_SUFFIXES) if (config := _parsed(path, within))]
    configs = [config for config in configs if config.entries] or configs
    configs = [config for config in configs if config.path.stem == folder.name] or configs
    if any(config.written != configs[0].written for config in configs):
        names = some_of(config.path.name for config in configs)
        raise InputError(f"{folder.path}: {names} each describe a set; name one of them in path")
    return configs[0] if configs else None


def _parsed(path: Path, within: Path | None) -> YoloConfig | None:
    written = _darknet_options(path) if path.suffix.lower() == ".data" else _first_document(path)
    if not isinstance(written, dict):
        return None
    has_splits = any(isinstance(written.get(key), str | list) for key in chain(*_SPLIT_KEYS.values()))
    has_classes = "names" in written or "nc" in written
    is_config = isinstance(written.get("names"), dict | list) or (has_splits and has_classes)
    return YoloConfig(path, written, within) if is_config else None


def _first_document(path: Path) -> Any:
    text = read_text(path)
    try:
        # As text, so that the classes `no` and `007` stay what they are.
        return next(filter(None, yaml.load_all(text, yaml.BaseLoader)), None)
    except (yaml.YAMLError, RecursionError) as error:
        if path.stem != "data" and not re.search(r"^\W*(names|nc)\b", text, re.MULTILINE):
            return None  # Another program's
        raise InputError(f"{path}: it is not YAML: {' '.join(str(error).split())}") from None


def _darknet_options(path: Path) -> dict[str, str] | None:
    with suppress(InputError):  # Other programs use the suffix too.
        pairs = (line.partition("=") for _, line in read_lines(path))
        options = {key.strip().lower(): value.strip() for key, is_option, value in pairs if is_option}
        return {"nc" if key == "classes" else key: value for key, value in options.items()}
    return None


_NAME_FILES = (
    *("classes.txt", "class_names.txt", "obj.names", "classes.names", "labels.txt", "labelmap.txt"),
    *("_darknet.labels", "_classes.txt"),
)
_ROBOFLOW_COLUMNS = {"Pixel Value": ["pixelvalue"], "Class": ["class"]}


def listed_class_names(folder: Folder) -> dict[int, str] | None:
    """From here or further up in the data set."""
    for place in folder.upwards():
        if (config := config_in(place)) and config.names:
            return config.names
        lists = place.ending({".names"})
        if file := place.file(*_NAME_FILES) or (lists[0] if len(lists) == 1 else None):
            lines = [line for _, line in read_lines(file) if line != "__ignore__"]
            has_colours = file.name.lower() == "labelmap.txt"
            return {number: line.split(":")[0] if has_colours else line for number, line in enumerate(lines)}
        if (file := place.file("_classes.csv")) and (names := _pixel_values(file)):
            return names
    return None


def _pixel_values(path: Path) -> dict[int, str]:
    """Roboflow's table beside its masks."""
    table = Table.find(path, read_text(path), _ROBOFLOW_COLUMNS, required=list(_ROBOFLOW_COLUMNS))
    if table is None or len(table.columns) != 2:
        return {}
    names = {}
    for row in table.rows():
        if not (value := plain_class(row["Pixel Value"])).isdecimal():
            raise table.error(f"{value!r:.40} is no pixel value")
        if not row["Class"]:
            raise table.error(f"the value {value} has no class")
        names[int(value)] = row["Class"]
    return names
