"""The names of numbered classes, from a data.yaml or a list."""

from pathlib import Path
from typing import Any

import yaml

from cloudletbench.errors import InputError
from cloudletbench_vision.data.readers.files import Folder, read_lines, read_text

_NAME_FILES = ("classes.txt", "class_names.txt", "obj.names", "classes.names", "labels.txt", "labelmap.txt")


def yolo_description(folder: Folder) -> tuple[Path, dict[str, Any]] | None:
    """A YAML file with the names of the classes."""
    for path in folder.ending({".yaml", ".yml"}):
        try:
            # As text, so that the classes `no` and `007` stay what they are.
            written = yaml.load(read_text(path), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path}: it is not YAML: {' '.join(str(error).split())}") from None
        if isinstance(written, dict) and isinstance(written.get("names"), dict | list):
            return path, written
    return None


def listed_class_names(folder: Folder) -> dict[int, str] | None:
    """From a data.yaml or classes.txt, here or further up in the data set."""
    for place in folder.upwards():
        if described := yolo_description(place):
            path, names = described[0], described[1]["names"]
            try:
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(number): name.strip() for number, name in pairs}
            except (ValueError, TypeError, AttributeError):
                raise InputError(f"{path}: names must be a list of names, or map numbers to them") from None
        if file := place.file(*_NAME_FILES):
            lines = [line for _, line in read_lines(file) if line != "__ignore__"]
            has_colours = file.name.lower() == "labelmap.txt"
            return {number: line.split(":")[0] if has_colours else line for number, line in enumerate(lines)}
    return None
