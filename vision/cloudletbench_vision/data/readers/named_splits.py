"""Splits that a data set names itself, by its folders and files or in lists."""

import re
from dataclasses import replace

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import Split
from cloudletbench.traces.folders import plain_name
from cloudletbench_vision.data.readers.files import Folder, left_out, read_lines, stem_of
from cloudletbench_vision.data.samples import Listing

_SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "trainval", "trainlist"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "vallist"), "validation"),
    **dict.fromkeys(("test", "testing", "testlist"), "test"),
}
_LISTS: dict[Split, tuple[str, ...]] = {
    "train": ("train.txt", "trainval.txt", "trainlist01.txt"),
    "validation": ("val.txt", "valid.txt", "validation.txt"),
    "test": ("test.txt", "testlist01.txt"),
}


def split_in(*names: str) -> Split | None:
    """From the last word that names one, as in train2017, seg_test or t10k-images."""
    words = re.findall("[a-z]+", " ".join(names).lower().replace("t10k", "test"))
    return next((_SPLIT_WORDS[word] for word in reversed(words) if word in _SPLIT_WORDS), None)


def with_listed_splits(listing: Listing, folder: Folder | None, prefix: str = "") -> Listing:
    """Applies train.txt and its like, where the folder has them and the samples have no split yet."""
    if folder is None or any(sample.split for sample in listing.samples):
        return listing
    lists = {split: folder.file(*(prefix + name for name in names)) for split, names in _LISTS.items()}
    if not any(lists.values()):
        return listing
    known = {key for sample in listing.samples for key in _keys(sample.name)}
    splits: dict[str, Split] = {}
    for split, path in lists.items():  # A later one wins, since trainval.txt includes val.txt.
        for number, line in read_lines(path) if path else ():
            # With or without a suffix, and a class's number after it.
            spellings = (
                key for name in (f"{line}.", line, re.sub(r"\s+\d+$", "", line)) for key in _keys(name)
            )
            if (key := next((key for key in spellings if key in known), None)) is None:
                raise InputError(f"{path}:{number}: the data set has no labelled image or video {line}")
            splits[key] = split
    if not splits:
        return listing
    found = (
        (s, next((splits[key] for key in _keys(s.name) if key in splits), None)) for s in listing.samples
    )
    samples = [replace(sample, split=split) for sample, split in found if split]
    unlisted = len(listing.samples) - len(samples)
    return Listing(listing.format, samples, listing.notes + left_out(unlisted, "file", "in no split's list"))


def _keys(name: str) -> tuple[str, str]:
    """With its folder first, since two classes may each have a 1.jpg."""
    folder = plain_name(name).replace("\\", "/").split("/")[-2:-1]
    return "/".join((*folder, stem_of(name))), stem_of(name)
