"""The names of numbered classes, from a data.yaml or a list."""

from pathlib import Path

from cloudletbench.text.tables import Table
from cloudletbench_vision.data.readers.base import plain_class
from cloudletbench_vision.data.readers.files import Folder, read_lines, read_text
from cloudletbench_vision.data.readers.yolo_config import config_in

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
    names = {}
    for row in table.rows() if table and len(table.columns) == 2 else ():
        assert table is not None
        if not (value := plain_class(row["Pixel Value"])).isdecimal():
            raise table.error(f"{value!r:.40} is no pixel value")
        if not row["Class"]:
            raise table.error(f"the value {value} has no class")
        names[int(value)] = row["Class"]
    return names
