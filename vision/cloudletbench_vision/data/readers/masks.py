"""Images with masks in which each pixel is its class's number, in a folder of their own or beside them."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import Split
from cloudletbench_vision.data.readers.base import Request, split_in, with_listed_splits
from cloudletbench_vision.data.readers.files import Folder, left_out, stem_of
from cloudletbench_vision.data.readers.index_masks import MaskMaker
from cloudletbench_vision.data.readers.yolo_config import listed_class_names
from cloudletbench_vision.data.samples import BACKGROUND, Listing, Sample

_IMAGES = ("images", "image", "imgs", "img", "img_dir", "JPEGImages", "leftImg8bit", "rgb_anon")
_MASKS = (
    "SegmentationClass",
    "masks",
    "mask",
    "labels",
    "label",
    "annotations",
    "ann_dir",
    "gtFine",
    "gt",
    "profiles",
)
_TWINS = ("annot", "_annot", "_labels", "_masks", "-labels", "-masks")
_IMAGE_ENDING = re.compile("_(leftImg8bit|rgb_anon|sat|img|image)$")
_LABEL_IDS = "_gtFine_labelIds"
_PLAIN_MASK_ENDINGS = ("_mask", "-mask", ".mask", "_Mask", "_segmentation")
_MASK_ENDINGS = (
    "",
    "_gtFine_labelTrainIds",
    "_gt_labelTrainIds",
    _LABEL_IDS,
    *_PLAIN_MASK_ENDINGS,
    "_label",
    "_gt",
    "_L",
    "_seg",
    "-profile",
)
_WRAPPER = "_trainvaltest"
_CAMVID_DRIVES = ("0001TP_", "0006R0_", "0016E5_", "Seq05VD_")
_CAMVID_VOID = 11
_CITYSCAPES_CLASSES = {
    7: "road",
    8: "sidewalk",
    11: "building",
    12: "wall",
    13: "fence",
    17: "pole",
    19: "traffic light",
    20: "traffic sign",
    21: "vegetation",
    22: "terrain",
    23: "sky",
    24: "person",
    25: "rider",
    26: "car",
    27: "truck",
    28: "bus",
    31: "train",
    32: "motorcycle",
    33: "bicycle",
}
"""The 19 of its 34 label ids that its benchmark scores."""
_CITYSCAPES_VOID = set(range(34)) - _CITYSCAPES_CLASSES.keys()
_VOC_CLASSES = (
    *(BACKGROUND, "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train"),
    "tvmonitor",
)


def read_masks(folder: Folder, request: Request) -> Listing | None:
    pairs = _in_twin_folders(folder) or _side_by_side(folder)
    if not (masks := [mask for mask in pairs.values() if mask]):
        return None
    has_label_ids = stem_of(masks[0].name).endswith(_LABEL_IDS)
    names = None if has_label_ids and request.void is None else listed_class_names(folder)
    if has_label_ids and request.void is None and not request.class_names:
        names = _CITYSCAPES_CLASSES
    if names is None and re.fullmatch(r"VOC20\d\d", folder.name):
        names = dict(enumerate(_VOC_CLASSES))
    maker = MaskMaker(request, names)
    samples = [
        Sample(folder.name_of(image), *maker.labelled(image, mask), _split_of(image, folder))
        for image, mask in pairs.items()
        if mask
    ]
    void = _CITYSCAPES_VOID if has_label_ids else _camvid_void(folder, masks, maker)
    notes = maker.finish(void) + left_out(len(pairs) - len(masks), "image", "without a mask")
    if void and request.void is None:
        what = "Cityscapes' label ids other than its 19 classes are" if has_label_ids else "CamVid's 11 is"
        notes.append(f"{what} not scored.")
    sets = folder.folder("ImageSets")
    listing = Listing("voc" if folder.folder("SegmentationClass") else "masks", samples, notes)
    return with_listed_splits(listing, sets.folder("Segmentation") if sets else folder)


def without_masks(images: Sequence[Path]) -> list[Path]:
    """NAME_mask.png beside NAME.jpg is no image, whatever the task."""
    stems = {path.stem for path in images}
    ending = re.compile(rf"({'|'.join(map(re.escape, _PLAIN_MASK_ENDINGS))})(_[0-9]+)?$")
    return [path for path in images if (stem := ending.sub("", path.stem)) == path.stem or stem not in stems]


def _split_of(image: Path, folder: Folder) -> Split | None:
    parts = image.parent.relative_to(folder.path).parts
    # ACDC has a folder for each weather between its images' and their splits'.
    above = [name for name in parts if not name.endswith((_WRAPPER, "rgb_anon"))]
    return split_in(*above[:2])


def _camvid_void(folder: Folder, masks: Sequence[Path], maker: MaskMaker) -> Collection[int]:
    """Its masks, as SegNet's authors prepared them, have 11 classes and then void."""
    if maker.request.known_classes:
        return ()
    named = len(maker.names or maker.request.class_names or ())
    if max(maker.values) != _CAMVID_VOID or named > _CAMVID_VOID or maker.request.void is not None:
        return ()
    is_named_so = any("camvid" in place.name.lower() for place in folder.upwards())
    if is_named_so or all(mask.name.startswith(_CAMVID_DRIVES) for mask in masks):
        return [_CAMVID_VOID]
    if masks[0].parent.name.endswith("annot"):
        raise InputError(
            f"{folder.path}: it is laid out as CamVid is, where 11 marks unlabelled pixels; set void: [11], "
            "or void: [] if 11 is a class"
        )
    return ()


def _in_twin_folders(folder: Folder) -> dict[Path, Path | None]:
    pairs: dict[Path, Path | None] = {}
    for images, masks in _paired_folders(folder):
        found = _matched(
            {path: images.key_of(path) for inner in images.walk() for path in inner.images},
            {masks.key_of(path): path for inner in masks.walk() for path in inner.images},
            _MASK_ENDINGS,
        )
        if not any(found.values()):
            raise InputError(f"{masks.path}: no mask is named as an image in {images.name} is")
        pairs |= found
    return pairs


def _side_by_side(folder: Folder) -> dict[Path, Path | None]:
    keys = {path: stem_of(path.name) for path in folder.images}
    pairs = _matched(keys, {key: path for path, key in keys.items()}, _MASK_ENDINGS[1:])
    if not any(pairs.values()):  # NAME.png may be the mask of NAME.jpg.
        pngs = {key: path for path, key in keys.items() if path.suffix.lower() == ".png"}
        pairs = {path: pngs.get(key) for path, key in keys.items() if path.suffix.lower() != ".png"}
        return pairs if all(pairs.values()) else {}
    masks = {keys[mask] for mask in pairs.values() if mask}
    further = (p for p, key in keys.items() if key not in masks and re.sub("_[0-9]+$", "", key) in masks)
    if extra := next(further, None):
        raise InputError(f"{extra}: its image has several masks; merge them into one")
    return {image: mask for image, mask in pairs.items() if keys[image] not in masks}


def _matched(
    images: Mapping[Path, str], masks: Mapping[str, Path], endings: Sequence[str]
) -> dict[Path, Path | None]:
    """Cityscapes' two kinds of mask number the classes differently, so they are never mixed."""

    def mask_of(key: str, endings: Sequence[str]) -> Path | None:
        stems = (key, _IMAGE_ENDING.sub("", key))
        return next((masks[stem + e] for stem in stems for e in endings if stem + e in masks), None)

    kinds = ([ending for ending in endings if ending != _LABEL_IDS], [_LABEL_IDS])
    found = [{image: mask_of(key, kind) for image, key in images.items()} for kind in kinds]
    return max(found, key=lambda pairs: sum(map(bool, pairs.values())))


def _paired_folders(folder: Folder) -> list[tuple[Folder, Folder]]:
    images = folder.folder(*_IMAGES)
    for name in _MASKS:
        if images and (masks := folder.folder(name)) and any(inner.images for inner in masks.walk()):
            return [(images, masks)]
    # As Cityscapes' two downloads unpack.
    wrappers = [folder.folder(name + _WRAPPER) for name in ("leftImg8bit", "gtFine")]
    images, masks = (wrapper and wrapper.folder("leftImg8bit", "gtFine") for wrapper in wrappers)
    if images and masks:
        return [(images, masks)]
    pairs = []
    for entry in folder.folders:
        start = re.sub("[-_]images$", "", entry.name)
        if twin := folder.folder(*(start + ending for ending in _TWINS)):
            pairs.append((entry, twin))
    return pairs
