"""Lists folders as a person sees them."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from cloudletbench.errors import reading

# The last four cannot be read. They are listed so that they are refused rather than passed over.
IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"),
    *(".heic", ".heif", ".avif", ".gif"),
}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".wmv", ".3gp"}
RECORDING_SUFFIXES = {".trace", ".npz", *VIDEO_SUFFIXES}
"""Of the files that are a recording by themselves."""
CONVERSATION_SUFFIXES = {".jsonl", ".ndjson", ".json"}
LABEL_FOLDERS = ("annotations", "labels")
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "lost+found", "$recycle.bin"}


def is_clutter(name: str) -> bool:
    """Whether an operating system left it there."""
    return name.startswith(".") or name.casefold() in _CLUTTER


def plain_name(name: str) -> str:
    """Spelt alike on every file system, and fit to print even if it is not UTF-8."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def natural_key(name: str) -> list[str | int]:
    """Puts 2 before 10. Case and accents do not count, however the file system spells them."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    parts = re.split(r"([0-9]+)", plain)
    # "step 2", "step_2" and "step2" sort alike.
    return [int(part) if index % 2 else part.strip(" _-") for index, part in enumerate(parts)]


def visible_entries(folder: Path) -> list[Path]:
    with reading(folder):
        entries = [entry for entry in folder.iterdir() if not is_clutter(entry.name)]
    return sorted(entries, key=lambda e: (natural_key(e.name), unicodedata.normalize("NFC", e.name)))


def entries_below(folder: Path, depth: int = 5) -> Iterator[Path]:
    """By default as deep as a branch's mistakes lie."""
    for entry in visible_entries(folder):
        yield entry
        if depth > 1 and entry.is_dir():
            yield from entries_below(entry, depth - 1)


def holds_only_labels(entry: Path) -> bool:
    """Such a folder is neither a step nor a recording."""
    if not (entry.name.casefold() in LABEL_FOLDERS and entry.is_dir()):
        return False
    suffixes = {inner.suffix.lower() for inner in entries_below(entry)}
    return suffixes.isdisjoint(IMAGE_SUFFIXES | RECORDING_SUFFIXES)
