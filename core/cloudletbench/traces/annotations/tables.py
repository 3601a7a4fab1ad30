"""Annotations as a CSV file, or as a list with an image and its label on each line."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from cloudletbench.text.files import FileError, is_comment, numbered_lines
from cloudletbench.text.tables import Table, plain_class, split_cells
from cloudletbench.traces.annotations.rows import Annotations, Row, Unrelated, parts_of
from cloudletbench.traces.folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, plain_name
from cloudletbench.traces.stored_labels import is_number
from cloudletbench.units import parse_seconds

_IMAGE_WORDS = ("image", "img", "frame", "photo", "picture")
_BOX = "(b?box|bb)?"
_KEYS = {
    "file": [
        *("filepath", "path", *(f"{word}(file)?path" for word in _IMAGE_WORDS)),
        *("filenames?|fname", *(f"{word}(file)?name" for word in _IMAGE_WORDS)),
        *("(image|img)?file", "images?|img|photo|picture", "(image|img)id"),
    ],
    "frame": ["frame(number|no|nr|num)", "frame(index|idx)", "frameid", "frames?"],
    "seconds": ["time(stamp)?(in)?(s|secs?|seconds)|secs?|seconds", "time", "timestamp", "t"],
    "milliseconds": ["(time(stamp)?(in)?)?(ms|msecs?|milliseconds)"],
    "name": ["name"],
    "id": ["id"],
}
_VALUES = {
    "label": [
        *("labelname", "classname", "categoryname", "labels?", "class", "category", "target", "tag"),
        *("groundtruth|truth|answer", "labelid", "classid", "categoryid"),
    ],
    "text": ["text", "transcript(ion)?", "caption", "words?"],
    "number": ["count", "value", "reading", "number"],
}
_SIDES = {
    "xmin": [f"{_BOX}(xmin|minx|left|xtl)", f"{_BOX}x1", f"{_BOX}x"],
    "ymin": [f"{_BOX}(ymin|miny|top|ytl)", f"{_BOX}y1", f"{_BOX}y"],
    "xmax": [f"{_BOX}(xmax|maxx|right|xbr|x2)"],
    "ymax": [f"{_BOX}(ymax|maxy|bottom|ybr|y2)"],
    "x_center": [f"{_BOX}(xcent(er|re)|cent(er|re)x|cx|xc)"],
    "y_center": [f"{_BOX}(ycent(er|re)|cent(er|re)y|cy|yc)"],
}
_COLUMNS = {
    **_KEYS,
    **_VALUES,
    **_SIDES,
    "width": ["(b?box|bb)(width|w)", "w", "width"],
    "height": ["(b?box|bb)(height|h)", "h", "height"],
    "image_width": ["(image|img|frame)(width|w)"],
    "image_height": ["(image|img|frame)(height|h)"],
    "iscrowd": ["(is)?crowd", "isgroupof"],
    "video": ["video(file)?name", "video(file|path)?|clip"],
    "bbox": ["b?box(es)?"],
    "frame or file": [pattern for patterns in _KEYS.values() for pattern in patterns],
    "value or box": [p for patterns in (*_VALUES.values(), *_SIDES.values(), ["name"]) for p in patterns],
}
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FROM_CORNER = ("xmin", "ymin", "width", "height")
_FROM_CENTRE = ("x_center", "y_center", "width", "height")
_WHOLE = re.compile(r"([0-9]{1,12})([.,]0+)?")
_FIGURES = re.compile(r"[-+\u2212]?[0-9.,][0-9.,'\s]*([eE][-+]?[0-9]+)?")
_IMAGE = rf"\.({'|'.join(sorted(suffix[1:] for suffix in IMAGE_SUFFIXES))})"
_ENTRY = re.compile(rf"""["']?(?P<name>.+?{_IMAGE})["']?(?P<gap> *[,;|\t]| +|$)(?P<rest>.*)""", re.IGNORECASE)
_LONGEST_LINE = 4096
_MOST_TITLES = 10
_ADVICE = (
    "a table needs a column named file, frame or time, and either one named label, text or number, or xmin, "
    "ymin, xmax and ymax"
)


def read_table(path: Path, text: str, *, video: Path | None) -> Annotations:
    """`video` is any recording whose frames have no names."""
    table = Table.find(path, text, _COLUMNS, required=["frame or file", "value or box"])
    if table is None or "frame or file" not in table.columns:
        return _read_list(path, text)
    return _Reader(path, table, video).read()


class _Reader:
    def __init__(self, path: Path, table: Table, video: Path | None) -> None:
        self._path, self._table, self._video = path, table, video
        has = set(table.columns)
        order = ("frame", "seconds", "milliseconds", "file") if video else ("file", "frame")
        if (key := next((name for name in (*order, "name", "id") if name in has), None)) is None:
            raise Unrelated(path, table.line, "images have no times; name them in a column called file")
        self._key = key
        self._values = {kind: kind for kind in _VALUES if kind in has}
        if "name" in has and key != "name":
            self._values.setdefault("label", "name")
        self._box = self._box_columns(has)
        if not (self._box or self._values):
            raise Unrelated(path, table.line, f"it has no labels: {_ADVICE}")
        sizes = [("image_width", "image_height"), *([("width", "height")] if self._box == _CORNERS else [])]
        self._size = next((pair for pair in sizes if self._box and has.issuperset(pair)), None)

    def _box_columns(self, has: set[str]) -> tuple[str, ...]:
        if form := next((f for f in (_CORNERS, _FROM_CENTRE, _FROM_CORNER) if has.issuperset(f)), None):
            return form
        sides = has.intersection(_SIDES)
        is_point = sides <= {"xmin", "ymin"} and has.isdisjoint(("width", "height"))
        if "bbox" in has or (sides and not is_point):
            raise self._table.error(
                "a box needs four columns: xmin, ymin, xmax and ymax; x, y, width and height; or x_center, "
                "y_center, width and height"
            )
        return ()

    def read(self) -> Annotations:
        table, rows, others = self._table, [], 0
        for cells in table.rows(free_text=self._values.values()):
            if self._is_of_another_video(cells):
                others += 1
            else:
                rows.append(self._row(cells))
        if not rows:
            raise Unrelated(self._path, None, "its rows are of other videos" if others else "it has no rows")
        # A column that nobody filled in does not say that every frame is empty.
        filled = [kind for kind in self._values if any(row.values[kind] for row in rows)]
        if not (filled or self._box):
            raise FileError(self._path, None, "its labels are all empty")
        if self._box:
            filled = filled[:1]
            rows = [self._with_class(row, filled) for row in rows]
        elif len(filled) < len(self._values):
            rows = [row._replace(values={kind: row.values[kind] for kind in filled}) for row in rows]
        used = (self._key, *(self._values[kind] for kind in filled), *self._box)
        read_as = f"a table with the columns {', '.join(map(table.title, used))}"
        notes = [f"Rows of other videos are left out: {others}."] if others else []
        return Annotations(self._path, rows, bool(self._box), read_as, notes=notes)

    def _with_class(self, row: Row, filled: Sequence[str]) -> Row:
        if not (filled and row.corners):
            return row._replace(values={})
        if not (name := row.values[filled[0]]):
            raise FileError(self._path, int(row.where), "this box has no class, though others have")
        return row._replace(values={"label": name})

    def _is_of_another_video(self, cells: Mapping[str, str]) -> bool:
        if self._video is None:
            return False
        file = cells.get("file", "")
        name = cells.get("video") or (file if Path(file).suffix.lower() in VIDEO_SUFFIXES else "")
        own = {plain_name(each).casefold() for each in (self._video.name, self._video.stem)}
        last = [part.casefold() for part in parts_of(name)[-1:]]
        return any(own.isdisjoint((part, Path(part).stem)) for part in last)

    def _row(self, cells: Mapping[str, str]) -> Row:
        values = {kind: cells[column] for kind, column in self._values.items()}
        if "label" in values:
            values["label"] = plain_class(values["label"])
        if _FIGURES.fullmatch(values.get("number", "")):
            values["number"] = self._plain(values["number"])
        size = None
        if self._size and any(cells[column] for column in self._size):
            width, height = (self._number(cells, column) for column in self._size)
            size = (width, height) if min(width, height) > 0 else None
        return Row(
            self._table.line, self._frame(cells), values, self._corners(cells), self._is_crowd(cells), size
        )

    def _frame(self, cells: Mapping[str, str]) -> str | int | float:
        if not (cell := cells[self._key]):
            raise self._table.error(f"it names no frame: {self._table.title(self._key)} is empty")
        if self._key == "milliseconds":
            return self._number(cells, self._key) / 1000
        if self._key == "seconds":
            try:
                return float(parse_seconds(self._table.plain_number(cell)))
            except ValueError:
                raise self._table.error(f"{cell!r:.60} is no time such as 12.5, 31s or 1:05") from None
        if self._video and _FIGURES.fullmatch(cell):
            if not (whole := _WHOLE.fullmatch(cell)) or re.fullmatch(r"[1-9][0-9]{0,2}[.,]000", cell):
                raise self._table.error(f"{cell!r:.60} is no frame's number; write it like 1250")
            return int(whole[1])
        return cell

    def _corners(self, cells: Mapping[str, str]) -> tuple[float, ...] | None:
        if not any(cells[column] for column in self._box):
            return None
        x, y, across, down = (self._number(cells, column) for column in self._box)
        if self._box == _CORNERS:
            return x, y, across, down
        left, top = (x - across / 2, y - down / 2) if self._box == _FROM_CENTRE else (x, y)
        return left, top, left + across, top + down

    def _is_crowd(self, cells: Mapping[str, str]) -> bool:
        cell = plain_class(cells.get("iscrowd", "")).lower()
        if self._box and cell not in ("1", "true", "yes", "0", "false", "no", "-1", ""):
            raise self._table.error(f"{self._table.title('iscrowd')} is {cell!r:.60}; write 0 or 1")
        return cell in ("1", "true", "yes")

    def _plain(self, cell: str) -> str:
        sign = "-" if cell.startswith(("-", "\u2212")) else ""
        return sign + self._table.plain_number(cell.removeprefix(cell[:1] if sign else "+"))

    def _number(self, cells: Mapping[str, str], column: str) -> float:
        if not is_number(plain := self._plain(cells[column])):
            raise self._table.error(
                f"{self._table.title(column)} is {cells[column]!r:.60}, which is no number"
            )
        return float(plain)


def _read_list(path: Path, text: str) -> Annotations:
    rows: list[Row] = []
    titles = 0
    for number, written in numbered_lines(text):
        if not (line := written.strip()).strip(",;") or is_comment(line):
            continue
        if entry := _ENTRY.fullmatch(line) if len(line) <= _LONGEST_LINE else None:
            cells = split_cells(entry["rest"], entry["gap"].strip(" ") or "\t") or [""]
            if any(cells[1:]) or re.search(r"[0-9]([\s,]+-?[0-9.]+){3}", cells[0]):
                raise FileError(path, number, f"it has several values, and no header names them: {_ADVICE}")
            rows.append(Row(number, entry["name"], {"label": plain_class(cells[0])}))
        elif rows or re.search(rf"{_IMAGE}\b", line[:_LONGEST_LINE], re.IGNORECASE):
            raise FileError(
                path, number, f"{line!r:.60} is not an image's name and then its label; {_ADVICE}"
            )
        elif (titles := titles + 1) > _MOST_TITLES:
            break
    if not any(row.values["label"] for row in rows):
        raise Unrelated(path, None, f"it has no labels: {_ADVICE}")
    return Annotations(path, rows, False, "a list of images and labels")
