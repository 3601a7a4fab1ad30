"""Finds a data set's files, wherever the manifest says that they are, and lists them."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from cloudletbench.cache import default_cache, require_writable
from cloudletbench.catalogue import Entry
from cloudletbench.errors import InputError, RunError, reading
from cloudletbench.resources.data_sets import DATA_VARIABLE, DataSet
from cloudletbench.resources.domains import Domains
from cloudletbench.traces.archives import is_archive, unpack
from cloudletbench.traces.download import download, public_name
from cloudletbench.traces.recordings import known_as
from cloudletbench.traces.sources import in_claim
from cloudletbench_vision.data.construction import digest_of
from cloudletbench_vision.data.entry_domains import EntryDomains
from cloudletbench_vision.data.readers import read_data_set, top_folder
from cloudletbench_vision.data.readers.arrays import labels_of
from cloudletbench_vision.data.readers.base import Request
from cloudletbench_vision.data.readers.files import Folder, PassesOver
from cloudletbench_vision.data.readers.image_lists import LIST_SUFFIXES, image_list
from cloudletbench_vision.data.readers.metadata import METADATA_FILES
from cloudletbench_vision.data.readers.yolo_config import YoloConfig, config_in
from cloudletbench_vision.data.readers.zoo import list_zoo
from cloudletbench_vision.data.samples import Listing, Regions
from cloudletbench_vision.data.selection import about
from cloudletbench_vision.data.synthetic import list_synthetic
from cloudletbench_vision.scenario import Task


class Locator:
    """Lists a set once, however many sources and targets name it."""

    def __init__(self, task: Task, *, cache: Path | None, claim_root: Path | None) -> None:
        self._task = task
        self._cache = cache or default_cache()
        self._claim_root = claim_root
        self._listings: dict[str, Listing] = {}
        self._stamps: dict[str, str] = {}

    def read(self, data_set: DataSet) -> Listing:
        if data_set.synthetic:
            return list_synthetic(data_set, self._task)
        entry = data_set.entry
        if entry and self._task not in entry.tasks:
            raise InputError(f"{entry.name} is for {' and '.join(entry.tasks)}, not for {self._task}")
        domains = _domains_of(data_set)
        place = data_set.zoo or self._unpacked(data_set)
        in_place = self.is_in_place(data_set)
        within = place if isinstance(place, Path) and not in_place else self._claim(data_set)
        names = data_set.class_names if self._task == "segmentation" else None
        request = Request(self._task, data_set.void, names, data_set.mask_threshold, within)
        if entry and not data_set.class_names:
            request = replace(request, known_classes=len(entry.classes), variant=entry.variant)
        key = repr((place, data_set.format, request, domains and (data_set.dataset, domains.wanted)))
        if key not in self._listings:
            passes_over = domains.passes_over if domains else None
            if not isinstance(place, Path):
                self._listings[key] = list_zoo(place, self._zoo_root(data_set), request)
            elif in_place:
                self._listings[key] = read_data_set(place, request, data_set.format, passes_over)
            else:
                with known_as(place, public_name(data_set.url) if data_set.url else self._path(data_set)):
                    listing = read_data_set(place, request, data_set.format, passes_over)
                self._listings[key] = _unwrapped(listing, Folder(place))
        listing = self._listings[key]
        if entry and request.known_classes and "detection" in entry.tasks:
            _refuse_numbered_masks(entry, listing)
        if domains is None:
            return listing
        return domains.chosen_from(listing, place if isinstance(place, Path) else None)

    def stamps(self, spec: Domains) -> list[str | None]:
        """They change with each set's files, without reading them. None where the manifest fixes them."""
        stamps = []
        for data_set in spec.data_sets.values():
            with about(data_set):
                stamps.append(self._stamp(data_set))
        return stamps

    def _stamp(self, data_set: DataSet) -> str | None:
        if data_set.synthetic or data_set.url:
            return None
        path = self._zoo_root(data_set) if data_set.zoo else self._path(data_set)
        domains = _domains_of(data_set) if path.is_dir() else None
        key = repr((path, domains and (data_set.dataset, domains.wanted)))
        if key not in self._stamps or data_set.zoo:  # torchvision may have downloaded meanwhile.
            self._stamps[key] = stamp_of(
                path, self._claim(data_set), domains.passes_over if domains else None
            )
        return self._stamps[key]

    def is_in_place(self, data_set: DataSet) -> bool:
        """Whether its files can be read where they are, with no download or unpacking."""
        return not data_set.url and (
            bool(data_set.synthetic or data_set.zoo) or not _is_packed(self._path(data_set))
        )

    def _claim(self, data_set: DataSet) -> Path | None:
        return self._claim_root.resolve() if data_set.claim and self._claim_root else None

    def _zoo_root(self, data_set: DataSet) -> Path:
        assert data_set.zoo is not None
        return Path(data_set.zoo.root or self._cache / "zoo" / data_set.zoo.name.lower())

    def _path(self, data_set: DataSet) -> Path:
        written = (data_set if data_set.is_placed else data_set.relative_to(Path.cwd())).path
        path = in_claim(data_set.claim, self._claim_root) if data_set.claim else Path(written or "")
        try:
            found = path.resolve(strict=True)
            if data_set.entry and found.is_dir() and not any(found.iterdir()):
                raise InputError(f"{path}: the folder is empty{_where_to_get(data_set)}")
        except FileNotFoundError:
            raise InputError(f"{path}: there is no such file or folder{_where_to_get(data_set)}") from None
        except (OSError, RuntimeError) as error:
            raise InputError(f"{path}: {error}") from None
        return found

    def _unpacked(self, data_set: DataSet) -> Path:
        if (url := data_set.url) and (sha256 := data_set.sha256):
            return self._kept(sha256.lower(), lambda folder: _fetch(url, sha256, folder))
        path = self._path(data_set)
        if not _is_packed(path):
            return path
        name = digest_of([str(path), self._stamp(data_set)]).removeprefix("sha256:")
        return self._kept(name, lambda folder: unpack(path, folder))

    def _kept(self, name: str, fill: Callable[[Path], None]) -> Path:
        """The folder appears whole or not at all."""
        folder = self._cache / "datasets" / name
        try:
            if not folder.is_dir():
                require_writable(self._cache)
                folder.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
                    fill(Path(scratch) / "data")
                    (Path(scratch) / "data").rename(folder)
        except OSError as error:
            if not folder.is_dir():  # Or another process was faster.
                raise RunError(f"cannot write {folder}: {error.strerror}") from None
        return folder


def _domains_of(data_set: DataSet) -> EntryDomains | None:
    return EntryDomains(data_set, entry) if (entry := data_set.entry) and entry.domains else None


def _refuse_numbered_masks(entry: Entry, listing: Listing) -> None:
    """Whoever drew them gave the background a number too, which moved the others."""
    is_drawn = isinstance(listing.samples[0].annotation, Regions) and listing.format not in ("coco", "yolo")
    if is_drawn and any(name.isdecimal() for sample in listing.samples for name in sample.classes):
        raise InputError(f"{entry.name} has outlines, and no usual numbers for masks; give classNames")


def _where_to_get(data_set: DataSet) -> str:
    if (entry := data_set.entry) is None:
        return ""
    return (
        f". Get {entry.title} from {entry.url} and put it there, as {entry.layout}. If you have it already, "
        f"give its path, or set {DATA_VARIABLE} to the folder that holds {entry.name}/"
    )


def _unwrapped(listing: Listing, top: Folder) -> Listing:
    """So that a folder gives the same splits whether or not it is zipped."""
    wrapper = f"{top.folders[0].name}/" if len(top.folders) == 1 else None
    if not (wrapper and all(sample.name.startswith(wrapper) for sample in listing.samples)):
        return listing
    samples = [replace(sample, name=sample.name.removeprefix(wrapper)) for sample in listing.samples]
    return replace(listing, samples=samples, wrapper=wrapper)


def _is_packed(path: Path) -> bool:
    if not path.is_file() or "ubyte" in path.name:
        return False
    with reading(path), path.open("rb") as file:
        return is_archive(file.read(512))


def _fetch(url: str, sha256: str, folder: Path) -> None:
    file = folder.with_name("download")
    download(url, sha256, file)
    if not _is_packed(file):
        folder.mkdir()
        # The name may say which split it is.
        stem = Path(unquote(urlsplit(url).path)).stem.lstrip(".")[:100].replace("\0", "")
        shutil.move(file, folder / f"{stem or 'data'}.parquet")
        return
    with known_as(file, public_name(url)):
        unpack(file, folder)


def stamp_of(path: Path, within: Path | None = None, passes_over: PassesOver | None = None) -> str:
    """Tells whether a data set's files have changed, without reading its images or labels."""
    stamp = hashlib.sha256()
    for name, file in _stamped_files(path, within, passes_over) if path.exists() else ():
        if file.exists():
            status = file.stat()
            stamp.update(repr((name, status.st_size, status.st_mtime_ns)).encode())
    return stamp.hexdigest()


def _stamped_files(
    path: Path, within: Path | None, passes_over: PassesOver | None
) -> Iterator[tuple[str, Path]]:
    named = top_folder(path)
    if path.suffix.lower() == ".json" and path.is_file():  # COCO's images lie around it.
        top = Folder(path.parent.parent if path.parent.name == "annotations" else path.parent)
    elif path.name.lower() in METADATA_FILES:
        top = Folder(path.parent)
    elif named.only:
        yield from ((named.name_of(file), file) for file in _read_with(path, within))
        return
    else:
        top = replace(named, passes_over=passes_over)
    configs = []
    if named.config and (config := config_in(named, within)):
        configs, top = [config], Folder(config.root)
    for folder in top.walk():
        yield from ((top.name_of(file), file) for file in folder.files)
        with suppress(InputError):  # Reading the set reports it, if the task has a use for the file.
            configs += [config] if not named.config and (config := config_in(folder, within)) else []
    for config in configs:
        with suppress(InputError):
            yield from ((str(f), f) for f in _named_in(config) if f and not f.is_relative_to(top.path))


def _read_with(path: Path, within: Path | None) -> list[Path]:
    # An IDX file's labels lie beside it.
    files = [file for file in Folder(path.parent).files if file == path or "ubyte" in file.name]
    if path.name.lower().endswith("_x.bin"):  # STL-10's too.
        files += Folder(path.parent).ending({".bin"})
    if path.suffix.lower() == ".npy":
        files += filter(None, [labels_of(path)])
    if path.suffix.lower() in LIST_SUFFIXES and (found := image_list(path)):
        files += (image for _, image in found.images(Folder(path.parent), within) if image)
    return files


def _named_in(config: YoloConfig) -> Iterator[Path | None]:
    yield config.path
    yield config.names_file
    yield from config.lists
    for image in config.images:
        yield from (image, config.label_of(image), config.mask_of(image))
