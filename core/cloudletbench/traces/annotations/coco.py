"""COCO's instance annotations, for recordings and data sets alike."""

import math
from pathlib import Path

import msgspec

from cloudletbench.errors import InputError
from cloudletbench.traces.annotations.rows import Annotations, Row, Unrelated


class CocoImage(msgspec.Struct):
    id: int | str
    file_name: str
    width: int = 0
    height: int = 0
    frame_id: int | str | None = None


class CocoAnnotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    bbox: list[float] | None = None
    iscrowd: int | bool | None = 0
    segmentation: msgspec.Raw = msgspec.Raw(b"null")

    @property
    def category(self) -> str:
        return str(self.category_id)

    @property
    def corners(self) -> tuple[float, ...]:
        left, top, width, height = self.bbox or [0.0] * 4
        return left, top, left + width, top + height


class _Category(msgspec.Struct):
    id: int | str
    name: str | int


class CocoFile(msgspec.Struct):
    images: list[CocoImage]
    annotations: list[CocoAnnotation]
    categories: list[_Category]

    @property
    def names(self) -> dict[str, str]:
        return {str(category.id): str(category.name).rstrip("\0").strip() for category in self.categories}

    def by_image(self, path: Path, *, needs_boxes: bool) -> dict[str, list[CocoAnnotation]]:
        """By each image's id, as text. Raises InputError where the file's parts do not fit together."""
        names = self.names
        found: dict[str, list[CocoAnnotation]] = {str(image.id): [] for image in self.images}
        if len(found) < len(self.images):
            raise InputError(f"{path}: two images have the same id")
        for index, annotation in enumerate(self.annotations):
            where, bbox = f"{path}: annotations[{index}]", annotation.bbox or ()
            if annotation.category not in names:
                raise InputError(f"{where}: there is no category {annotation.category_id}")
            if str(annotation.image_id) not in found:
                raise InputError(f"{where}: there is no image {annotation.image_id}")
            if needs_boxes and not (len(bbox) == 4 and all(map(math.isfinite, bbox))):
                raise InputError(f"{where}: bbox must be x, y, width and height")
            found[str(annotation.image_id)].append(annotation)
        return found


def decode_coco(path: Path, text: str) -> CocoFile | None:
    """None for JSON of another kind."""
    if '"images"' not in text and '"annotations"' not in text:
        return None
    try:
        return msgspec.json.decode(text, type=CocoFile, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: it is not COCO's instance annotations: {error}") from None


def read_coco(path: Path, text: str, *, numbered: bool) -> Annotations:
    """`numbered` is for a recording whose frames have no names."""
    if '"file_name"' not in text or (content := decode_coco(path, text)) is None:
        reason = (
            "it is not COCO's annotations, which list images with a file_name, annotations and categories"
        )
        raise Unrelated(path, None, reason)
    has_boxes = any(each.bbox for each in content.annotations) or not content.annotations
    by_image, names, rows = content.by_image(path, needs_boxes=has_boxes), content.names, []
    if nameless := next((key for key, name in names.items() if not name), None):
        raise InputError(f"{path}: category {nameless} has no name")
    for image in content.images:
        frame = image.frame_id if numbered and image.frame_id is not None else image.file_name
        size = (image.width, image.height) if min(image.width, image.height) > 0 else None
        empty = Row(f"image {image.id}", frame, {"label": ""}, size=size)
        rows += [
            empty._replace(
                values={"label": names[each.category]},
                corners=each.corners if has_boxes else None,
                is_crowd=bool(each.iscrowd),
            )
            for each in by_image[str(image.id)]
        ] or [empty]
    return Annotations(path, rows, has_boxes, "COCO", is_coco=True)
