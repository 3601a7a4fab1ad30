"""Pascal VOC's boxes: an XML file for each image. Its masks are read as index masks."""

from pathlib import Path
from xml.etree import ElementTree

from cloudletbench.errors import InputError
from cloudletbench_vision.data.pictures import ImageFile
from cloudletbench_vision.data.readers.base import BoxMaker, Request, number_in, with_listed_splits
from cloudletbench_vision.data.readers.files import Folder, left_out, read_text, stem_of
from cloudletbench_vision.data.readers.masks import read_masks
from cloudletbench_vision.data.samples import Listing, Sample

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(folder: Folder, request: Request) -> Listing | None:
    if request.task == "segmentation":
        return read_masks(folder, request) if folder.folder("SegmentationClass") else None
    annotations = (folder.folder("Annotations", "labels", "xml", "xmls") or folder).ending({".xml"})
    images = {stem_of(path.name): path for path in (folder.folder("JPEGImages", "images") or folder).images}
    if not (annotations and images):
        return None
    maker = BoxMaker()
    samples = [_sample(folder, path, images, maker) for path in annotations]
    notes = maker.notes + left_out(len(images) - len(samples), "image", "without an XML file")
    sets = folder.folder("ImageSets")
    return with_listed_splits(
        Listing("voc", samples, notes), (sets.folder("Main") or sets) if sets else folder
    )


def _sample(folder: Folder, path: Path, images: dict[str, Path], maker: BoxMaker) -> Sample:
    root = _parse(path)
    # The file's own name is right more often than the one written in it.
    image = images.get(stem_of(path.name)) or images.get(stem_of(root.findtext("filename", "").strip()))
    if image is None:
        raise InputError(f"{path}: there is no image of its name")
    height, width = (
        round(number_in(root.findtext(f"size/{side}", "").strip() or "0", f"{path}: {side}"))
        for side in ("height", "width")
    )
    picture = ImageFile(image, (height, width) if height > 0 and width > 0 else None)
    boxes = []
    for number, found in enumerate(root.findall("object"), start=1):
        where = f"{path}: object {number}"
        if not (name := found.findtext("name", "").strip()):
            raise InputError(f"{where} has no name")
        left, top, right, bottom = (
            number_in(found.findtext(f"bndbox/{c}"), f"{where}: {c}") for c in _CORNERS
        )
        if right > left and bottom > top:  # VOC counts pixels from 1, and includes both ends.
            left, top = left - 1, top - 1
        is_difficult = found.findtext("difficult", "").strip().lower() in ("1", "true")
        boxes.append(((left, top, right, bottom), name, is_difficult))
    return Sample(folder.name_of(image), picture, maker.objects(boxes, picture.labelled_at or picture.size()))


def _parse(path: Path) -> ElementTree.Element:
    try:
        # As text, since the declared encoding is often not the one that an editor saved it in.
        root = ElementTree.fromstring(read_text(path).lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: it is not well-formed XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise InputError(f"{path}: it is no Pascal VOC annotation, since it starts with <{root.tag}>")
    return root
