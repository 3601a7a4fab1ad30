"""A manifest's data sets, read and narrowed to the samples and classes that it asks for."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import DataSet, DataSetError, Target
from cloudletbench.traces.folders import natural_key, plain_name
from cloudletbench_vision.data.labels import class_key, common_names
from cloudletbench_vision.data.samples import Listing, Objects, Sample
from cloudletbench_vision.data.wording import choices, some_of

Reader = Callable[[DataSet], Listing]


@dataclass(frozen=True, eq=False)
class Member:
    """A data set, or one of its domains."""

    name: str
    spec: DataSet
    format: str
    samples: Sequence[Sample]
    names: dict[str, str]
    """From the files' name of each class that is used, to the common one."""
    left_out: dict[str, str]
    """The same for the classes that `classes` leaves out."""

    @property
    def target(self) -> Target:
        assert isinstance(self.spec, Target)
        return self.spec

    @cached_property
    def keys(self) -> dict[str, str]:
        return {raw: class_key(name) for raw, name in self.names.items()}

    def classes_of(self, samples: Sequence[Sample]) -> set[str]:
        """As keys."""
        found: set[str] = set()
        for sample in samples:
            if isinstance(boxes := sample.annotation, Objects):
                found.update(name for name, crowd in zip(boxes.names, boxes.crowd, strict=True) if not crowd)
            else:
                found.update(sample.classes)
        return {self.keys[name] for name in found if name in self.keys}


@contextmanager
def about(data_set: DataSet) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise DataSetError(f"data set {data_set.name}: {error}", data_set) from None


def members_of(data_set: DataSet, listing: Listing) -> list[Member]:
    found = {name for sample in listing.samples for name in sample.classes}
    names = common_names(data_set, found)
    every = common_names(data_set.model_copy(update={"classes": None}), found) if _has_boxes(listing) else {}
    left_out = {raw: name for raw, name in every.items() if raw not in names}
    domains = _domains(data_set, listing.samples)
    samples = _narrowed(data_set, [s for s in listing.samples if s.domain in domains], listing.wrapper)
    members = []
    for domain in domains:
        name = data_set.name if len(domains) == 1 else f"{data_set.name}/{domain}"
        if own := [sample for sample in samples if sample.domain == domain]:
            members.append(Member(name, data_set, listing.format, own, names, left_out))
    return members


def _has_boxes(listing: Listing) -> bool:
    return isinstance(listing.samples[0].annotation, Objects)


def _domains(data_set: DataSet, samples: Sequence[Sample]) -> Sequence[str | None]:
    found = {sample.domain for sample in samples}
    if not data_set.domains:
        return sorted(found, key=lambda domain: (natural_key(domain or ""), domain))
    by_key = {class_key(domain): domain for domain in found if domain}
    for name in data_set.domains:
        if class_key(name) not in by_key:
            advice = choices(name, by_key.values()) if by_key else "it is not divided into domains"
            raise InputError(f"domains: there is no domain {name}; {advice}")
    return list(dict.fromkeys(by_key[class_key(name)] for name in data_set.domains))


def _narrowed(data_set: DataSet, samples: list[Sample], wrapper: str) -> list[Sample]:
    if data_set.split:
        splits = {sample.split for sample in samples if sample.split}
        if data_set.split not in splits:
            raise InputError(f"split: there is no split {data_set.split}; its own splits: {some_of(splits)}")
        samples = [sample for sample in samples if sample.split == data_set.split]
    if not data_set.include:
        return samples
    included: set[int] = set()
    for pattern in data_set.include:
        plain = plain_name(pattern)
        matches = {index for index, sample in enumerate(samples) if _matches(sample.name, plain, wrapper)}
        if not matches:
            raise InputError(f"include: nothing matches {pattern}; its names look like {samples[0].name}")
        included |= matches
    return [samples[index] for index in sorted(included)]


def _matches(name: str, pattern: str, wrapper: str) -> bool:
    return any(fnmatchcase(each, pattern) for each in (name, wrapper + name, name.rpartition("/")[2]))
