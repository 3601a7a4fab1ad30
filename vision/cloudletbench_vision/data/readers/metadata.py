"""The Hugging Face hub's folder of images, with their labels in metadata.jsonl, .csv or .parquet."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cloudletbench.errors import InputError
from cloudletbench.text.tables import Table
from cloudletbench_vision.data.pictures import ImageFile
from cloudletbench_vision.data.readers.base import Request, split_in
from cloudletbench_vision.data.readers.files import Folder, Paths, left_out, read_lines, read_text
from cloudletbench_vision.data.readers.hub_columns import LABELS, Row, class_in, objects_in
from cloudletbench_vision.data.readers.index_masks import MaskMaker
from cloudletbench_vision.data.readers.yolo_config import listed_class_names
from cloudletbench_vision.data.samples import Annotation, Listing, Sample

METADATA_FILES = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
_IMAGES = ("file_name", "image_file_name")
_MASKS = tuple(f"{name}_file_name" for name in ("mask", "label", "annotation", "segmentation"))
_LABELS = {"classification": LABELS, "detection": ("objects",), "segmentation": _MASKS}


class _Entry(NamedTuple):
    where: str
    folder: Path
    image: Any
    label: Any
    split: Any

    def file(self, written: Any, paths: Paths) -> Path | None:
        path = paths.find(self.folder / written.replace("\\", "/")) if isinstance(written, str) else None
        return path if path and path.is_file() else None

    def required(self, written: Any, paths: Paths) -> Path:
        if (path := self.file(written, paths)) is None:
            raise InputError(f"{self.where}: there is no image {written or 'named in this row'}")
        return path


def read_metadata(folder: Folder, request: Request) -> Listing | None:
    paths, entries, notes = Paths(folder.path), [], []
    for file in _files(folder):
        own = list(_entries(file, _LABELS[request.task]))
        # It may hold only captions, beside folders of classes.
        if any(entry.label is not None for entry in own) and any(e.file(e.image, paths) for e in own[:20]):
            entries += own
        else:
            notes.append(f"left out {folder.name_of(file)}, which labels no image here.")
    if not entries:
        return None
    images: dict[Path, _Entry] = {}
    for entry in entries:
        if images.setdefault(entry.required(entry.image, paths), entry) is not entry:
            raise InputError(
                f"{entry.where}: {entry.image} has an earlier row too, and an image takes only one"
            )
    labelled, more = _labelled(folder, images, paths, request)
    splits = {
        image: split_in(str(entry.split or "".join(image.parent.relative_to(folder.path).parts[:1])))
        for image, entry in images.items()
    }
    # A class may be called train, so a split counts only if every row has one.
    splits = splits if all(splits.values()) else {}
    samples = [
        Sample(folder.name_of(picture.path), picture, annotation, splits.get(picture.path))
        for picture, annotation in labelled
    ]
    notes += more + left_out(len(images) - len(samples), "row", "without a label")
    return Listing("metadata", samples, notes)


def _files(folder: Folder) -> list[Path]:
    if own := folder.file(*METADATA_FILES):
        return [own]
    files = [inner.file(*METADATA_FILES) for inner in folder.folders if split_in(inner.name)]
    return list(filter(None, files)) if all(files) else []


def _labelled(
    folder: Folder, images: Mapping[Path, _Entry], paths: Paths, request: Request
) -> tuple[Sequence[tuple[ImageFile, Annotation]], list[str]]:
    if request.task == "classification":
        classes = ((image, class_in(entry.label, None, entry.where)) for image, entry in images.items())
        return [(ImageFile(image), name) for image, name in classes if name is not None], []
    if request.task == "detection":
        objects, notes = objects_in([Row(e.where, e.label, ImageFile(i).size()) for i, e in images.items()])
        return list(zip(map(ImageFile, images), objects, strict=True)), notes
    maker = MaskMaker(request, listed_class_names(folder))
    masks = [maker.labelled(image, e.required(e.label, paths)) for image, e in images.items() if e.label]
    return masks, maker.finish()


def _entries(path: Path, labels: Sequence[str]) -> Iterator[_Entry]:
    for where, row in _rows(path, labels):
        image, label = (next((row[key] for key in keys if key in row), None) for keys in (_IMAGES, labels))
        if image is not None or label is not None:
            yield _Entry(where, path.parent, image, label, row.get("split"))


def _rows(path: Path, labels: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    if path.suffix.lower() == ".csv":
        columns = {"file_name": _patterns(_IMAGES), labels[0]: _patterns(labels), "split": ["split"]}
        table = Table.find(path, read_text(path), columns, required=["file_name", labels[0]])
        if table and "file_name" in table.columns:
            yield from ((f"{path}:{table.line}", row) for row in table.rows())
    elif path.suffix.lower() == ".parquet":
        from cloudletbench_vision.data.readers.parquet import ParquetTable, RowGroups  # pyarrow is slow.

        with ParquetTable(path, RowGroups()).opened() as file:
            yield from ((f"{path}: row {number}", row) for number, row in enumerate(file.read().to_pylist()))
    else:
        for number, line in read_lines(path):
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path}:{number}: each line must be one JSON object ({error})") from None
            yield f"{path}:{number}", row if isinstance(row, dict) else {}


def _patterns(names: Sequence[str]) -> list[str]:
    return [name.replace("_", "") for name in names]
