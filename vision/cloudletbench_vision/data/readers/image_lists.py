"""Text files with an image's path and its class on each line, as Caffe, VisDA and Tiny ImageNet have them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import Split
from cloudletbench.text.tables import Table, plain_class
from cloudletbench.traces.folders import IMAGE_SUFFIXES, plain_name
from cloudletbench_vision.data.names import class_key, some_of
from cloudletbench_vision.data.pictures import ImageFile
from cloudletbench_vision.data.readers.base import Request, split_in
from cloudletbench_vision.data.readers.files import Folder, Paths, left_out, read_lines, read_text
from cloudletbench_vision.data.readers.hub_columns import LABELS
from cloudletbench_vision.data.samples import Listing, Sample

LIST_SUFFIXES = {".txt", ".list", ".csv", ".tsv"}
_IMAGE = rf"\.({'|'.join(sorted(suffix[1:] for suffix in IMAGE_SUFFIXES))})\b"
_LINE = re.compile(
    rf"""["']?(?P<path>.+{_IMAGE})["']?[\s,;]+["']?"""
    # A number, or a name. Tiny ImageNet adds a box to that.
    r"""((?P<number>-?[0-9]+(\.0+)?|-?[0-9](\.[0-9]+)?e\+0[0-9])|(?P<name>[^\W\d][^,;\t"]*?)((\s+[0-9]+){4})?)["']?[\s,;]*""",
    re.IGNORECASE,
)
_COLUMNS = {
    "path": ["(image|img|file)(file)?(path|name)|path", "file|image|img", "imageid|name"],
    "label": [name.replace("_", "") for name in LABELS],
}
_LONGEST_LINE = 1024
_TITLE_LINES = 10
_LIST_FOLDERS = ("meta", "image_list", "lists")
_PLAIN_WORDS = {"image", "images", "img", "list", "label", "labels", "annotations", "all", "data", "kfold"}
_SPLIT_ORDER = (None, "train", "validation", "test")


class _Line(NamedTuple):
    number: int
    path: str
    label: str


@dataclass
class ImageList:
    path: Path
    lines: list[_Line]
    stray: tuple[int, str] | None
    """The first line that is neither a title nor an entry."""

    @property
    def split(self) -> Split | None:
        return split_in(self.path.stem)

    @property
    def domain(self) -> str:
        words = re.split(r"[\s_.-]+", plain_name(self.path.stem))
        return "_".join(word for word in words if word.lower() not in _PLAIN_WORDS and not split_in(word))

    @cached_property
    def folder_names(self) -> dict[str, str] | None:
        """Of each label, if the list only repeats what a folder for each class says."""
        folders = (["", *line.path.replace("\\", "/").split("/")][-2] for line in self.lines)
        pairs = set(zip((line.label for line in self.lines), map(plain_name, folders), strict=True))
        names = {
            label: name
            for label, name in pairs
            if name not in ("", ".", "images") and (label.isdecimal() or class_key(label) == class_key(name))
        }
        return names if len(pairs) == len(names) == len(set(names.values())) else None

    def images(self, folder: Folder, within: Path | None) -> Iterator[tuple[_Line, Path | None]]:
        whole, paths = Folder(folder.path), Paths(within)
        own = [inner for inner in whole.folders if self.split and split_in(inner.name) == self.split]
        inner = [place.folder("images", "data") for place in (*own, whole)]
        bases = tuple(dict.fromkeys(place.path for place in (*own, whole, *inner) if place))
        bases = (self.path.parent, *bases) if self.path.parent != folder.path and not own else bases
        return ((line, paths.locate(line.path, bases)) for line in self.lines)


def image_list(path: Path) -> ImageList | None:
    """None for another kind of text."""
    if path.suffix.lower() in (".csv", ".tsv") and (rows := _rows(path)):
        return ImageList(path, rows, None)
    lines, stray = [], None
    for place, (number, text) in enumerate(read_lines(path)):
        if len(text) <= _LONGEST_LINE and (match := _LINE.fullmatch(text)):
            lines.append(_Line(number, match["path"], match["name"] or plain_class(match["number"])))
        elif (lines and text.strip(",; \t")) or re.search(_IMAGE, text[:_LONGEST_LINE], re.IGNORECASE):
            stray = stray or (number, text)
        if not lines and place >= _TITLE_LINES:
            break
    return ImageList(path, lines, stray) if lines else None


def _rows(path: Path) -> list[_Line]:
    """Of a table whose header says which columns are meant."""
    table = Table.find(path, read_text(path), _COLUMNS, required=list(_COLUMNS))
    if table is None or len(table.columns) < len(_COLUMNS):
        return []
    lines = []
    for row in table.rows():
        if not all(row.values()):
            raise table.error("a row needs an image's path and its class")
        lines.append(_Line(table.line, row["path"], plain_class(row["label"])))
    return lines


def read_image_lists(folder: Folder, request: Request) -> Listing | None:
    if folder.only:
        lists = [found for path in folder.ending(LIST_SUFFIXES) if (found := image_list(path))]
        return _listing(folder, lists, request.within, {}) if lists else None
    lists = [found for found in _lists_in(folder) if found.folder_names or _is_here(found, folder)]
    if all(found.folder_names for found in lists):  # The folders say the same, and name the classes.
        return None
    lists = _chosen(folder, lists)
    # VisDA's test split has only numbers, and its other splits tell their names.
    others = folder.parent.folders if folder.parent and split_in(folder.name) else []
    known = [*lists, *(found for other in others if split_in(other.name) for found in _lists_in(other))]
    pairs = {pair for found in known for pair in (found.folder_names or {}).items()}
    names = dict(pairs) if len(pairs) == len(dict(pairs)) == len({name for _, name in pairs}) else {}
    listing = _listing(folder, lists, folder.top, names)
    total = sum(len(inner.images) for inner in folder.walk())
    if 2 * len(listing.samples) < total and not any(found.split for found in lists):
        raise InputError(
            f"{lists[0].path}: it labels only {len(listing.samples)} of the {total} images around it; to use "
            "it, name it in path, and to go by the folders, set format: imageFolder"
        )
    listing.notes += left_out(max(0, total - len(listing.samples)), "image", "that no list labels")
    return listing


def _lists_in(folder: Folder) -> Iterator[ImageList]:
    # A folder of images may have a text file for each.
    stems = {image.stem for image in folder.images}
    for place in filter(None, (folder, folder.folder(*_LIST_FOLDERS))):
        for path in place.ending({".txt"}):
            with suppress(InputError):  # It need not be text at all.
                if path.stem not in stems and (found := image_list(path)):
                    yield found


def _is_here(found: ImageList, folder: Folder) -> bool:
    """Tiny ImageNet's list stays behind when a script sorts the images into folders."""
    first = ImageList(found.path, found.lines[:20], None)
    return any(image for _, image in first.images(folder, folder.top))


def _chosen(folder: Folder, lists: list[ImageList]) -> list[ImageList]:
    divided = {found.domain for found in lists if found.split}
    lists = [found for found in lists if found.split or found.domain not in divided]
    domains = {found.domain for found in lists}
    if len(domains) > 1 and "" in domains:
        raise _ambiguous(folder, lists)
    return sorted(lists, key=lambda found: _SPLIT_ORDER.index(found.split))


def _ambiguous(folder: Folder, lists: Sequence[ImageList]) -> InputError:
    names = some_of(found.path.name for found in lists)
    return InputError(f"{folder.path}: {names} each list its images; name one of them in path")


def _listing(folder: Folder, lists: list[ImageList], within: Path | None, names: dict[str, str]) -> Listing:
    has_domains = len({found.domain for found in lists}) > 1
    samples: dict[Path, Sample] = {}
    withheld = 0
    for found in lists:  # A later one wins, since trainval.txt includes val.txt.
        if found.stray:
            number, text = found.stray
            raise InputError(
                f"{found.path}:{number}: a line is an image's path and one class, not {text!r:.60}"
            )
        split, domain = found.split, found.domain if has_domains else None
        for line, image in found.images(folder, within):
            if image is None:
                raise InputError(f"{found.path}:{line.number}: there is no image {line.path}")
            if line.label == "-1":
                withheld += 1
                continue
            name = folder.name_of(image) if image.is_relative_to(folder.top) else plain_name(line.path)
            sample = Sample(name, ImageFile(image), names.get(line.label, line.label), split, domain)
            earlier = samples.setdefault(image, sample)
            if earlier.domain != domain:
                raise _ambiguous(folder, lists)
            if earlier.annotation != sample.annotation:
                raise InputError(
                    f"{found.path}:{line.number}: {line.path} also has the class {earlier.annotation}"
                )
            samples[image] = sample
    return Listing("imageList", list(samples.values()), left_out(withheld, "line", "with the label -1"))
