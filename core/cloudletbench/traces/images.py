"""A folder of images: a sub-folder for each step, or all side by side."""

import re
from itertools import islice
from pathlib import Path

from PIL import Image

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_STEPS
from cloudletbench.resources.routes import check_fork
from cloudletbench.traces.annotations.frames import NamedFrames
from cloudletbench.traces.folders import (
    IMAGE_SUFFIXES,
    RECORDING_SUFFIXES,
    entries_below,
    holds_only_labels,
    natural_key,
    visible_entries,
)
from cloudletbench.traces.pictures import (
    UPRIGHT,
    encoded_jpeg,
    opened,
    orientation_of,
    read_file,
    upright_pixels,
)
from cloudletbench.traces.spool import spool
from cloudletbench.traces.stored_labels import Place
from cloudletbench.traces.trace import Branch, Clip, Frame, Mistake, Step, Trace

_BRANCH = re.compile(
    r"branch[ _-]*after[ _-]*([0-9]{1,9})[ _-]*rejoins[ _-]*([0-9]{1,9})(?![0-9]).*", re.IGNORECASE
)
_KEY_MARK = re.compile(r"\.key$", re.IGNORECASE)


def read_images(folder: Path) -> tuple[Trace, NamedFrames]:
    if _is_flat(folder):
        return read_loose_images(folder)
    clips = _Clips()
    sides = {entry: match for entry in _folders(folder) if (match := _branch_name(entry))}
    main = [clips.step(entry) for entry in _folders(folder) if entry not in sides]
    if not main:
        raise InputError(f"{folder}: it has only branches; give each step of the main route a sub-folder")
    branches = []
    for side, (after, rejoins) in sides.items():
        try:
            check_fork(after, rejoins, steps=len(main))
        except ValueError as problem:
            raise InputError(f"{side}: {problem}") from None
        if not (steps := [clips.step(entry) for entry in _folders(side)]):
            raise InputError(f"{side}: a branch needs a sub-folder of images for each of its steps")
        branches.append(Branch(after, rejoins, steps))
    clips.read(folder)
    return Trace.of(main, branches=branches), NamedFrames(folder, clips.places(main))


def has_loose_images(folder: Path) -> bool:
    return any(map(_is_image, visible_entries(folder)))


def read_loose_images(folder: Path) -> tuple[Trace, NamedFrames]:
    """The images that lie in the folder itself."""
    paths = _images_of(folder)
    places = {path: [(0, index)] for index, path in enumerate(paths)}
    return Trace([spool(folder, map(_as_jpeg, paths))], uncut=True), NamedFrames(folder, places)


def _is_flat(folder: Path) -> bool:
    """Refuses a folder whose images may only be the covers of other recordings."""
    entries = list(entries_below(folder))
    images = list(filter(_is_image, entries))
    if not images or any(image.parent != folder for image in images):
        return False
    # An iPhone's Live Photo is an image and a short video of the same name.
    live = {f"{image.stem}.mov".casefold() for image in images} if len(images) > 1 else set()
    others = [e for e in entries if e.suffix.lower() in RECORDING_SUFFIXES and e.name.casefold() not in live]
    if len(others) >= len(images):
        raise InputError(
            f"{folder}: it holds both {images[0].name} and {others[0].relative_to(folder)}; "
            "name the file that is the recording, or give the images a folder of their own"
        )
    return True


class _Clips:
    """Finds every clip before any image is read, so that a mistake in the layout shows at once."""

    def __init__(self) -> None:
        self._unread: list[tuple[list[Path], list[Frame]]] = []
        self._steps = 0

    def step(self, folder: Path) -> Step:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise InputError(f"{folder}: the limit is {MAX_STEPS} steps")
        own = self._clip(folder)
        wrong = [e for e in visible_entries(folder) if e.is_dir() and e.name.casefold().startswith("mistake")]
        return Step(own.frames, own.key_frame, list(map(self._mistake, wrong)))

    def read(self, source: Path) -> None:
        remaining = iter(spool(source, (_as_jpeg(path) for paths, _ in self._unread for path in paths)))
        for paths, frames in self._unread:
            frames += islice(remaining, len(paths))

    def places(self, main: list[Step]) -> dict[Path, list[Place]]:
        steps = {id(step.frames): number for number, step in enumerate(main)}
        return {
            path: [(steps[id(frames)], index)] if id(frames) in steps else []
            for paths, frames in self._unread
            for index, path in enumerate(paths)
        }

    def _mistake(self, folder: Path) -> Mistake:
        parts = {entry.name.casefold(): entry for entry in visible_entries(folder) if entry.is_dir()}
        if parts.keys() != {"wrong", "correction"} or any(map(_is_image, visible_entries(folder))):
            raise InputError(f"{folder}: a mistake has its images in two sub-folders, wrong and correction")
        return Mistake(self._clip(parts["wrong"]), self._clip(parts["correction"]))

    def _clip(self, folder: Path) -> Clip:
        paths, frames = _images_of(folder), list[Frame]()
        keys = [index for index, path in enumerate(paths) if _KEY_MARK.search(path.stem)]
        if len(keys) > 1:
            raise InputError(
                f"{folder}: {paths[keys[0]].name} and {paths[keys[1]].name} are both marked as key"
            )
        self._unread.append((paths, frames))
        return Clip(frames, keys[0] if keys else None)


def _folders(route: Path) -> list[Path]:
    entries = visible_entries(route)
    if loose := next(filter(_is_image, entries), None):
        raise InputError(
            f"{loose}: it belongs to no step; put each step's images in a sub-folder of their own, or, "
            "for stream users, all images in one folder without sub-folders of images"
        )
    return [entry for entry in entries if entry.is_dir() and not holds_only_labels(entry)]


def _branch_name(folder: Path) -> tuple[int, int] | None:
    if match := _BRANCH.fullmatch(folder.name):
        return int(match[1]), int(match[2])
    if re.match(r"branch(?![a-z])", folder.name, re.IGNORECASE):
        raise InputError(f"{folder}: name a branch by its place, such as branch-after-1-rejoins-3")
    return None


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()


def _images_of(step: Path) -> list[Path]:
    by_stem: dict[str, Path] = {}
    for path in filter(_is_image, visible_entries(step)):
        if (first := by_stem.setdefault(_KEY_MARK.sub("", path.stem), path)) != path:
            raise InputError(f"{step}: {first.name} and {path.name} look like one frame twice; remove one")
    if not by_stem:
        raise InputError(f"{step}: each sub-folder is a step, but this one holds no images")
    # By stem, so that "photo" comes before "photo (2)", and marking an image does not move it.
    return [by_stem[stem] for stem in sorted(by_stem, key=natural_key)]


def _as_jpeg(path: Path) -> bytes:
    with opened(content := read_file(path), path) as image:
        if image.format in ("JPEG", "MPO") and image.mode != "CMYK" and orientation_of(image) == UPRIGHT:
            # Frame sizes decide uplink times, so the camera's bytes stay. A small decode finds damage.
            image.draft("L", (1, 1))
            image.load()
            return content
        return encoded_jpeg(Image.fromarray(upright_pixels(image)).convert("RGB"))
