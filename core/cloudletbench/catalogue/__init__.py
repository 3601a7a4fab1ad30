"""Well-known data sets by name. Each is a file under entries/, which is read only when it is asked for."""

import functools
from collections.abc import Iterable
from functools import cached_property
from importlib import resources
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, ConfigDict

from cloudletbench.errors import InputError
from cloudletbench.records import Record

_ENTRIES = resources.files(__package__) / "entries"
_SUFFIX = ".yaml"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_INHERITED = ("labels", "numberings", "void", "classesFrom")

Spellings = Annotated[list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
"""A name, and then other ways in which files spell it."""


class Entry(Record):
    model_config = ConfigDict(extra="forbid")

    name: str
    title: str
    tasks: list[str]
    labels: list[Spellings]
    """A class each, under the name that all entries know it by."""
    numberings: dict[str, int | list[int]] = {"from0": 0}
    """How copies of the set number its classes: from some number on, or with a number for each."""
    void: dict[str, list[int]] = {}
    """For each numbering: the values in masks that are no class."""
    domains: list[Spellings] = []
    extra_domains: list[Spellings] = []
    """Used only where a manifest names them."""
    severities: int | None = None
    """How many each domain comes in."""
    corrupted: bool = False
    """Whether its domains are corruptions of another set's images."""
    repeats: list[str] = []
    """For each domain that only repeats the images of another entry: that entry."""
    variant: str | None = None
    """How its IDX files' names start, where one archive holds several sets."""
    layout: str
    url: str
    """Where to get it."""
    licence: str
    citation: str
    classes_from: str
    """Where the list of classes was read."""
    read: Literal["all", "some", "none"] = "none"
    """How much of its real files cloudletbench is tested on."""
    note: str | None = None

    @cached_property
    def classes(self) -> list[str]:
        """In the order of the first numbering."""
        return [name for name, *_ in self.labels]

    @cached_property
    def aliases(self) -> dict[str, str]:
        """From another spelling to the class."""
        return {other: name for name, *others in self.labels for other in others}

    @property
    def domain_names(self) -> list[str]:
        return [name for name, *_ in (*self.domains, *self.extra_domains)]

    @property
    def domain_count(self) -> int:
        """A severity is no domain."""
        return len(self.domain_names) or 1

    def numbered(self, numbering: str) -> dict[int, str]:
        numbers = self.numberings[numbering]
        if isinstance(numbers, int):
            return dict(enumerate(self.classes, start=numbers))
        return dict(zip(numbers, self.classes, strict=True))


@functools.cache
def names() -> tuple[str, ...]:
    files = (file.name for file in _ENTRIES.iterdir())
    return tuple(sorted(file.removesuffix(_SUFFIX) for file in files if file.endswith(_SUFFIX)))


@functools.cache
def entry(name: str) -> Entry:
    if name not in names():
        raise InputError(f"the catalogue has no data set {name}")
    return Entry.model_validate({"name": name, **_written(name)})


def _written(name: str) -> dict[str, Any]:
    """With `classesOf`, an entry has another's classes, and with `subset` only some of them."""
    written: dict[str, Any] = yaml.load((_ENTRIES / f"{name}{_SUFFIX}").read_bytes(), _LOADER)
    if "classesOf" not in written:
        return written
    whole = entry(written.pop("classesOf"))
    inherited = {field: value for field, value in whole.model_dump().items() if field in _INHERITED}
    return inherited | (_part_of(whole, written.pop("subset")) if "subset" in written else {}) | written


def _part_of(whole: Entry, subset: Iterable[str]) -> dict[str, Any]:
    places = {spelling: place for place, spellings in enumerate(whole.labels) for spelling in spellings}
    chosen = [places[spelling] for spelling in subset]
    return {"labels": [whole.labels[n] for n in chosen], "numberings": {"from0": 0, whole.name: chosen}}
