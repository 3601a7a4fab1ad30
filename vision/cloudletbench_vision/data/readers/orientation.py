"""Puts boxes and masks upright with their images. Some labelling tools obey the EXIF tag, and some do not."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from cloudletbench.errors import InputError
from cloudletbench.traces.pictures import UPRIGHT, turned, turned_boxes, turned_size
from cloudletbench_vision.data.names import counted
from cloudletbench_vision.data.pictures import ImageFile, same_aspect
from cloudletbench_vision.data.samples import Listing, Objects, Regions, Sample, Shape

_Labelled = Literal["asStored", "upright", "unknown"]


def with_upright_labels(listing: Listing) -> Listing:
    """The labelled size tells the tools apart where the turn is a quarter. Other images follow those."""
    tagged = {index: found for index, s in enumerate(listing.samples) if (found := _judged(s))}
    example = {way: listing.samples[index].name for index, (_, way) in reversed(tagged.items())}
    if len(example) == 3:
        raise InputError(
            f"{example['unknown']} is turned by its EXIF tag, and it cannot be told whether its labels are: "
            f"those of {example['upright']} are, and those of {example['asStored']} are not; save the image "
            "without the tag, as it was labelled"
        )
    samples, notes = list(listing.samples), list(listing.notes)
    if "asStored" in example:
        unturned = {index: orientation for index, (orientation, way) in tagged.items() if way != "upright"}
        for index, orientation in unturned.items():
            samples[index] = _with_labels_turned(samples[index], orientation)
        notes.append(f"turned the labels of {counted(len(unturned), 'image')}, which ignored the EXIF tag.")
    elif set(example) == {"unknown"}:
        notes.append(
            f"an EXIF tag turns {counted(len(tagged), 'image')}, such as {example['unknown']}. The labels "
            "are taken to be for the upright image; check that on the contact sheet."
        )
    return replace(listing, samples=samples, notes=notes)


def _judged(sample: Sample) -> tuple[int, _Labelled] | None:
    """The orientation of an image that needs turning, and how it was labelled."""
    if isinstance(picture := sample.picture, ImageFile) and not isinstance(sample.annotation, str):
        with suppress(InputError):  # It is reported if it is ever used.
            stored, orientation = picture.header()
            if orientation == UPRIGHT:
                return None
            if picture.labelled_at is None:
                return orientation, "unknown"
            fits_stored = same_aspect(picture.labelled_at, stored)
            if fits_stored == same_aspect(picture.labelled_at, turned_size(stored, orientation)):
                return orientation, "unknown"
            return orientation, "asStored" if fits_stored else "upright"
    return None


def _with_labels_turned(sample: Sample, orientation: int) -> Sample:
    picture, labels = sample.picture, sample.annotation
    assert isinstance(picture, ImageFile)
    if picture.labelled_at is None:
        raise InputError(
            f"{sample.name} is turned by its EXIF tag, which this set's labels ignore, and they do not give "
            "its size; add its width and height"
        )
    sample = replace(sample, picture=ImageFile(picture.path, turned_size(picture.labelled_at, orientation)))
    if isinstance(labels, Objects):
        return replace(sample, annotation=labels._replace(corners=turned_boxes(labels.corners, orientation)))
    assert isinstance(labels, Regions)
    mask = labels._replace(
        values=lambda shape: turned(labels.values(Shape(*turned_size(shape[:2], orientation))), orientation)
    )
    return replace(sample, annotation=mask)
