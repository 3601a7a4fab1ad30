"""Which samples of a manifest's data sets are used, in which role, and in which order."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from typing import Literal

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import DataSet, DataSetError, Target
from cloudletbench.resources.domains import BY_CLASS
from cloudletbench.seeds import derive_seed
from cloudletbench.traces.folders import natural_key, plain_name
from cloudletbench_vision.data.names import choices, class_key, common_names, some_of
from cloudletbench_vision.data.samples import Listing, Objects, Sample
from cloudletbench_vision.data.views import Item, View
from cloudletbench_vision.scenario import Stream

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
    has_boxes = isinstance(listing.samples[0].annotation, Objects)
    every = common_names(data_set.model_copy(update={"classes": None}), found) if has_boxes else {}
    left_out = {raw: name for raw, name in every.items() if raw not in names}
    domains = listing.domains or _domains(data_set, listing.samples)
    samples = _narrowed(data_set, [s for s in listing.samples if s.domain in domains], listing.wrapper)
    members = []
    for domain in domains:
        name = data_set.name if len(domains) == 1 else f"{data_set.name}/{domain}"
        if own := [sample for sample in samples if sample.domain == domain]:
            members.append(Member(name, data_set, listing.format, own, names, left_out))
    return members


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


Role = Literal["train", "validation", "adapt", "test"]

VALIDATION_SHARE = 0.1
TEST_SHARE = 0.5
"""Of a target that has no splits."""
SHARE_BESIDE_A_SOURCE = 0.2
"""What adapting and testing each take of images that a source has too."""


class Roles:
    """Gives each image one role in the whole scenario, so that nothing is scored that was learnt from.

    Targets choose first. A role, once given, holds for every data set that has the same image.
    """

    def __init__(
        self,
        sources: Sequence[Sequence[Sample]],
        targets: Sequence[Sequence[Sample]],
        *,
        identity: Callable[[Sample], Hashable],
        seed: int,
    ) -> None:
        self._identity = identity
        self._seed = seed
        self._roles: dict[Hashable, Role] = {}
        offered = [offered_by_source(samples) for samples in sources]
        self._of_sources = {identity(sample) for samples in offered for sample in samples}
        for samples in targets:
            self._give("test", _own_test(samples))
        for samples in targets:
            self._divide_target(samples)
        for samples in offered:
            self._divide_source(samples)

    def having(self, role: Role, samples: Sequence[Sample]) -> list[Sample]:
        if role == "test":  # A test image's twin in the training split is not scored a second time.
            samples = _own_test(samples) or samples
        return [sample for sample in samples if self._roles.get(self._identity(sample)) == role]

    def _divide_target(self, samples: Sequence[Sample]) -> None:
        own_test = _own_test(samples)
        rest = [sample for sample in samples if not own_test or sample.split != own_test[0].split]
        alone = [sample for sample in rest if self._identity(sample) not in self._of_sources]
        beside = [sample for sample in rest if self._identity(sample) in self._of_sources]
        if own_test:
            beside = [sample for sample in beside if sample.split != "validation"]
        else:
            self._take("test", TEST_SHARE, alone, pools_singles=True)
            self._take("test", SHARE_BESIDE_A_SOURCE, beside)
        self._give("adapt", alone)
        self._take("adapt", SHARE_BESIDE_A_SOURCE, beside)

    def _divide_source(self, samples: Sequence[Sample]) -> None:
        if _splits(samples) >= {"train", "validation"}:
            self._give("validation", [sample for sample in samples if sample.split == "validation"])
        if not self.having("validation", samples):
            free = [sample for sample in samples if self._identity(sample) not in self._roles]
            self._take("validation", VALIDATION_SHARE, free)
        self._give("train", samples)

    def _give(self, role: Role, samples: Iterable[Sample]) -> None:
        for sample in samples:
            self._roles.setdefault(self._identity(sample), role)

    def _take(self, role: Role, share: float, samples: Sequence[Sample], pools_singles: bool = False) -> None:
        """A share of each class's groups, counting those that have the role already."""
        strata = _strata(samples, self._seed)
        if pools_singles and all(len(groups) == 1 for groups in strata):  # No class can be divided.
            strata = [list(chain(*strata))]
        for groups in strata:
            roles = [{self._roles.get(self._identity(sample)) for sample in group} for group in groups]
            free = [group for group, given in zip(groups, roles, strict=True) if given == {None}]
            wanted = max(1, round(share * len(groups))) - sum(role in given for given in roles)
            for group in free[: max(0, min(wanted, len(free) - 1))]:  # One stays for the last role.
                self._give(role, group)


def offered_by_source(samples: Sequence[Sample]) -> Sequence[Sample]:
    """A test split is never trained on, unless it is all there is."""
    return [sample for sample in samples if sample.split != "test"] or samples


def _splits(samples: Sequence[Sample]) -> set[str | None]:
    return {sample.split for sample in samples}


def _own_test(samples: Sequence[Sample]) -> list[Sample]:
    splits = _splits(samples)
    held_out = next((split for split in ("test", "validation") if split in splits), None)
    return [sample for sample in samples if sample.split == held_out] if held_out and len(splits) > 1 else []


def _strata(samples: Sequence[Sample], seed: int) -> list[list[list[Sample]]]:
    groups: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        groups[sample.group or sample.name].append(sample)
    strata: dict[str | None, list[list[Sample]]] = defaultdict(list)

    def rank(name: str) -> int:
        # Domains may be versions of the same pictures, as in ImageNet-C. They are then divided alike.
        return derive_seed(seed, "split", name.rpartition("/")[2] if groups[name][0].domain else name)

    for name in sorted(groups, key=rank):
        annotation = groups[name][0].annotation
        strata[annotation if isinstance(annotation, str) else None].append(groups[name])
    return list(strata.values())


def shuffled(items: list[Item], *seed: int | str) -> list[Item]:
    """Two samples keep their order whichever others are there."""
    return sorted(items, key=lambda item: derive_seed(*seed, item.sample.name))


def at_most(limit: int | None, items: list[Item]) -> list[Item]:
    """Keeps the first, but at least one of each class."""
    if limit is None or limit >= len(items):
        return items
    firsts: dict[int, int] = {}
    for index, (sample, numbering) in enumerate(items):
        for name in sample.classes:
            if name in numbering.scored:
                firsts.setdefault(numbering.scored[name], index)
    chosen = list(dict.fromkeys(chain(firsts.values(), range(limit))))[:limit]
    return [items[index] for index in sorted(chosen)]


def streamed(items: list[Item], seed: int, target: Member) -> list[Item]:
    if target.target.stream == "stored":
        places = {id(sample): place for place, sample in enumerate(target.samples)}
        return sorted(items, key=lambda item: places[id(item.sample)])
    mixed = shuffled(items, seed)
    if target.target.stream == "byClass":
        mixed.sort(key=lambda item: natural_key(_class_of(item, target)))
    return mixed


def stream_of(items: list[Item], test: View, adapt: View, target: Member) -> Stream:
    """`items` are in the stream's order, and each is in one of the views."""
    place_of = {id(item): place for place, item in enumerate(chain(test.items, adapt.items))}
    places, order, groups = [place_of[id(item)] for item in items], target.target.stream, None
    if order in BY_CLASS:
        numbers: dict[str, int] = {}
        groups = [numbers.setdefault(_class_of(item, target), len(numbers)) for item in items]
    return Stream([test, adapt] if max(places) >= len(test) else [test], places, order, groups)


def _class_of(item: Item, target: Member) -> str:
    return target.names[item.sample.classes[0]]
