"""Puts a scenario together: chooses the sets, plans the classes, divides the images, orders the arrivals."""

import hashlib
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from cloudletbench.cache import code_digest
from cloudletbench.catalogue import entry
from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import DataSet
from cloudletbench.resources.domains import MAX_DOMAINS, Domains, too_few_arrivals
from cloudletbench.resources.trace_info import AppliedCorruption
from cloudletbench.seeds import derive_seed
from cloudletbench.traces.folders import natural_key
from cloudletbench_vision.cropping import IMAGENET_CROP
from cloudletbench_vision.data.corruptions import definition, is_small
from cloudletbench_vision.data.names import class_key, refuse_other_spellings, some_of
from cloudletbench_vision.data.pictures import identities
from cloudletbench_vision.data.samples import Sample, Shape
from cloudletbench_vision.data.selection import (
    Member,
    Reader,
    Role,
    Roles,
    about,
    at_most,
    members_of,
    offered_by_source,
    shuffled,
    stream_of,
    streamed,
)
from cloudletbench_vision.data.shifts import (
    TargetClasses,
    arrival_order,
    draw_pairs,
    least_known,
    plan_classes,
    plan_without_source,
)
from cloudletbench_vision.data.views import Item, Numbering, View
from cloudletbench_vision.scenario import VOID, Boxes, Label, Stream, Task

DEFAULT_SEED = 1
DEFAULT_CLIP_FRAMES = 8
_LONGEST_SIDE: dict[Task, int] = {"classification": 224, "detection": 320, "segmentation": 320, "action": 112}
_LONGEST_OWN_SIDE = 1333
_SHORTEST_SIDE = 8
_MAX_JPEG_SIDE = 65_500


@dataclass(frozen=True)
class Arrival:
    name: str
    target: Member
    adapt: View
    test: View
    stream: Stream
    shared: list[str]
    missing: list[str]
    unknown: list[str]

    @property
    def corruption(self) -> AppliedCorruption | None:
        if self.test.corruption is None:
            return None
        (name, severity), shape = self.test.corruption, self.test.shape
        defined = definition(shape.height, shape.width)
        return AppliedCorruption(name=name, severity=severity, definition=defined)


@dataclass(frozen=True)
class Construction:
    spec: Domains
    sources: list[Member]
    classes: list[str]
    shape: Shape
    train: View
    validation: View
    arrivals: list[Arrival]
    notes: list[str]

    @property
    def views(self) -> list[View]:
        return [self.train, self.validation, *(view for a in self.arrivals for view in (a.adapt, a.test))]

    @property
    def synthetic(self) -> bool:
        members = chain(self.sources, (arrival.target for arrival in self.arrivals))
        return any(member.spec.synthetic for member in members)


def construct(spec: Domains, read: Reader) -> Construction:
    """Reads labels, and hardly any image."""
    return _Builder(spec, read).build()


class _Builder:
    def __init__(self, spec: Domains, read: Reader) -> None:
        self._spec, self._read = spec, read
        self._seed = DEFAULT_SEED if spec.seed is None else spec.seed
        self._least_known = least_known(spec.task)
        self._notes: list[str] = []
        self._sources, self._targets = self._choose()
        members = [*self._sources, *self._targets]
        self._names = {class_key(n): n for m in members[::-1] for n in sorted(m.names.values(), reverse=True)}
        listed = entry(spec.source_dataset).classes if spec.source_dataset else spec.source_classes or ()
        self._names |= {class_key(name): name for name in listed}
        _refuse_other_spellings(spec, members)
        offered = (member.classes_of(offered_by_source(member.samples)) for member in self._sources)
        self._source_keys = set(map(class_key, listed)).union(*offered)
        met = {target.name: self._named(target.classes_of(target.samples)) for target in self._targets}
        self._plan = (
            plan_classes(spec.shift, self._named(self._source_keys), met, least_known=self._least_known)
            if spec.has_source
            else plan_without_source(met)
        )
        self._classes = _ordered(self._plan.known)
        if spec.task == "segmentation" and len(self._classes) >= VOID:
            raise InputError(f"segmentation takes at most {VOID - 1} classes; choose some with classes")
        self._shape = _shape_of(spec, members[0].samples)
        known = identities(sample.picture for member in members for sample in member.samples)
        self._roles = Roles(
            [member.samples for member in self._sources],
            [member.samples for member in self._targets],
            identity=lambda sample: known[id(sample.picture)],
            seed=self._seed,
        )

    def build(self) -> Construction:
        spec = self._spec
        if spec.count and spec.count < len(self._targets):  # One data set can hold several.
            raise InputError(too_few_arrivals(spec.count, len(self._targets)))
        train, validation = self._source_view("train"), self._source_view("validation")
        count, seed = len(self._targets), derive_seed(self._seed, "order")
        order = arrival_order(count, spec.count or count, shuffled=spec.order == "random", seed=seed)
        arrivals: list[Arrival] = []
        for place, index in enumerate(order):
            arrivals += self._arrivals(self._targets[index], round_=order[:place].count(index))
            if len(arrivals) > MAX_DOMAINS:
                raise InputError(f"this makes over {MAX_DOMAINS} domains, which is the limit; lower count")
        if spec.interleaving and len(arrivals) < 2:
            raise InputError(f"transition: {spec.transition} needs two or more domains, and there is one")
        if dropped := self._named(self._source_keys) - self._plan.known:
            self._notes.append(
                f"The source's classes {some_of(dropped)} are left out, since a target lacks them."
            )
        notes = list(dict.fromkeys(self._notes))
        return Construction(
            spec, self._sources, self._classes, self._shape, train, validation, arrivals, notes
        )

    def _members(self, data_sets: Sequence[DataSet] | None) -> list[Member]:
        members = []
        for data_set in data_sets or ():
            with about(data_set):
                listing = self._read(data_set)
                members += members_of(data_set, listing)
            self._notes += [f"{data_set.name}: {note}" for note in listing.notes]
        return members

    def _choose(self) -> tuple[list[Member], list[Member]]:
        if (pairs := self._spec.pairs) is None:
            return self._members(self._spec.sources), self._members(self._spec.targets)
        pool = {member.name: member for member in self._members(pairs.among)}
        drawn = draw_pairs(
            pairs,
            {name: member.classes_of(offered_by_source(member.samples)) for name, member in pool.items()},
            self._spec.shift,
            never_sources=[name for name, member in pool.items() if member.target.corruption],
            least_known=self._least_known,
            seed=derive_seed(self._seed, "pairs"),
        )
        self._notes.append(
            f"The pairs drawn: {', '.join(f'{source} to {target}' for source, target in drawn)}."
        )
        sources = {source for source, _ in drawn}
        return [pool[name] for name in pool if name in sources], [pool[target] for _, target in drawn]

    def _named(self, keys: Set[str]) -> set[str]:
        return {self._names[key] for key in keys}

    def _numbering(self, member: Member, unknown: Set[str] = frozenset()) -> Numbering:
        known = {class_key(name): number for number, name in enumerate(self._classes)}
        numbers = known | {class_key(name): len(known) for name in unknown}
        return Numbering(
            scored={raw: numbers[key] for raw, key in member.keys.items() if key in numbers},
            ignored={raw: known[class_key(n)] for raw, n in member.left_out.items() if class_key(n) in known},
        )

    def _source_view(self, role: Role) -> View:
        if not self._sources:
            return View([], self._shape)
        items = []
        for member in self._sources:
            numbering = self._numbering(member)
            samples = filter(numbering.keeps, self._roles.having(role, offered_by_source(member.samples)))
            items += [Item(sample, numbering) for sample in samples]
        if not items:
            raise InputError(f"the source is too small: no image is left for its {role} split")
        items = at_most(self._spec.source_samples, shuffled(items, self._seed, "source"))
        seen = {item.numbering.scored.get(name) for item in items for name in item.sample.classes}
        if role == "train" and (unseen := [name for i, name in enumerate(self._classes) if i not in seen]):
            self._notes.append(f"The source has no training image of {some_of(unseen)}.")
        return View(items, self._shape, own_sizes=self._spec.keeps_sizes)

    def _arrivals(self, target: Member, *, round_: int) -> list[Arrival]:
        """A target that returns is scored on the same images, and draws anew those to adapt on."""
        planned = self._plan.targets[target.name]
        numbering = self._numbering(target, planned.unknown)
        pool, test = (self._target_items(target, role, numbering) for role in ("adapt", "test"))
        splits, test = {item.sample.split for item in test}, at_most(self._spec.test_samples, test)
        if (wanted := self._spec.samples or len(pool)) > len(pool):
            raise InputError(f"samples asks for {wanted}, but {target.name} has only {len(pool)} to adapt on")
        self._check_test(target, planned, test)
        corruption, arrivals = target.target.corruption, []
        severities = corruption.severities if corruption else [0]
        for step, severity in enumerate(severities):
            seed = derive_seed(self._seed, target.name, round_, step)
            effect = (corruption.name, severity) if corruption else None
            adapt = shuffled(pool, derive_seed(seed, "draw"))[:wanted]
            adapt_view, test_view = (
                View(streamed(items, seed, target), self._shape, effect, self._seed, self._spec.keeps_sizes)
                for items in (adapt, test)
            )
            # As in the papers, a set that has a test split streams that, and any other streams whole.
            others = [item for item in shuffled(adapt, self._seed, "adapt") if item.sample.split in splits]
            online = self._bounded([*test, *others], seed)
            stream = stream_of(streamed(online, seed, target), test_view, adapt_view, target)
            if stream.order == "dirichlet":
                stream = _in_a_drawn_order(stream, self._spec.resolved_concentration, seed)
            name = target.name if len(severities) == 1 else f"{target.name}/{severity}"
            classes = map(_ordered, (planned.shared, planned.missing, planned.unknown))
            arrivals.append(Arrival(name, target, adapt_view, test_view, stream, *classes))
        return arrivals

    def _bounded(self, online: list[Item], seed: int) -> list[Item]:
        """An image of a stream is both scored and adapted on, so both bounds hold for it."""
        online = at_most(self._spec.test_samples, online)
        return at_most(self._spec.samples, shuffled(online, derive_seed(seed, "online")))

    def _target_items(self, target: Member, role: Role, numbering: Numbering) -> list[Item]:
        samples = list(filter(numbering.keeps, self._roles.having(role, target.samples)))
        if not samples:
            raise InputError(
                f"the target {target.name} has no image left for its {role} split: it is too small, or "
                "another target has its images in the other split"
            )
        return shuffled([Item(sample, numbering) for sample in samples], self._seed, role)

    def _check_test(self, target: Member, planned: TargetClasses, test: list[Item]) -> None:
        tested = self._named(target.classes_of([item.sample for item in test]))
        for kind, classes in (("shared", planned.shared), ("unknown", planned.unknown)):
            if classes and classes.isdisjoint(tested):
                raise InputError(
                    f"the {len(test)} test images of {target.name} show none of its {kind} classes "
                    f"({some_of(classes)}), so shift: {self._spec.shift} could not be scored; give it more"
                )
        if untested := (planned.shared | planned.unknown) - tested:
            self._notes.append(f"{target.name}: no test image shows {some_of(untested)}.")
        if dropped := self._named(target.classes_of(target.samples)) - planned.shared - planned.unknown:
            self._notes.append(f"{target.name}: shift: {self._spec.shift} leaves out {some_of(dropped)}.")


def _in_a_drawn_order(stream: Stream, concentration: float | None, seed: int) -> Stream:
    """Served users send a stream as it is stored."""
    stream = replace(stream, concentration=concentration)
    assert stream.groups
    order = stream.drawn(seed)
    return replace(stream, places=[stream.places[i] for i in order], groups=[stream.groups[i] for i in order])


def _refuse_other_spellings(spec: Domains, members: Sequence[Member]) -> None:
    entries = {member.spec.dataset for member in members} | {spec.source_dataset}
    labels = [row for name in sorted(filter(None, entries)) for row in entry(name).labels]
    catalogued = {name for member in members if member.spec.dataset for name in member.names.values()}
    catalogued.update(entry(spec.source_dataset).classes if spec.source_dataset else ())
    if not labels:
        return
    refuse_other_spellings(spec.source_classes or (), labels, catalogued, "sourceClasses")
    for member in members:
        if not member.spec.dataset:
            with about(member.spec):
                names = set(member.names.values()) - set((member.spec.aliases or {}).values())
                refuse_other_spellings(names, labels, catalogued, "aliases")


def _ordered(names: Set[str]) -> list[str]:
    return sorted(names, key=lambda name: (natural_key(name), name))


def _typical_shape(task: Task, samples: Sequence[Sample]) -> Shape:
    sizes = sorted((sample.picture.size() for sample in samples[:: len(samples) // 9 + 1]), key=min)
    median = sizes[len(sizes) // 2]
    if task == "classification" and not is_small(*median):
        return Shape(IMAGENET_CROP, IMAGENET_CROP)
    return _reduced(median, _LONGEST_OWN_SIDE)


def _reduced(size: tuple[int, int], longest: int, frames: int | None = None) -> Shape:
    height, width = (max(_SHORTEST_SIDE, round(side * min(1.0, longest / max(size)))) for side in size)
    return Shape(height, width, frames)


def _shape_of(spec: Domains, samples: Sequence[Sample]) -> Shape:
    if spec.keeps_sizes:
        return _typical_shape(spec.task, samples)
    frames = (spec.clip_frames or DEFAULT_CLIP_FRAMES) if spec.task == "action" else None
    if spec.image_size:
        shape = Shape(spec.image_size.height, spec.image_size.width, frames)
    else:
        shape = _reduced(samples[0].picture.size(), _LONGEST_SIDE[spec.task], frames)
    if shape.height * (frames or 1) > _MAX_JPEG_SIDE:
        raise InputError(f"clipFrames times the image's height must be at most {_MAX_JPEG_SIDE}")
    return shape


def digest_of(parts: Iterable[object]) -> str:
    content = hashlib.sha256()
    for part in parts:
        content.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return f"sha256:{content.hexdigest()}"


def data_code_digest() -> str:
    """Changes with the code that reads, draws and corrupts, and with the libraries that it uses."""
    libraries = ("opencv-python-headless", "opencv-python", "numpy", "pillow", "av")
    return code_digest(
        "cloudletbench_vision.data",
        "cloudletbench.text",
        "cloudletbench.traces",
        "cloudletbench.catalogue",
        libraries=libraries,
    )


def label_bytes(label: Label) -> bytes:
    if isinstance(label, int):
        return label.to_bytes(4)
    if isinstance(label, Boxes):
        return np.column_stack([label.corners, label.classes, label.is_crowd]).astype(">f4").tobytes()
    return label.tobytes()


def content_digests(construction: Construction) -> tuple[str, str]:
    """Of the source, and of everything. It reads each file once, and decodes no image."""
    hashed: dict[tuple[int, int], bytes] = {}

    def view_digest(view: View) -> str:
        keys = [(id(item.sample), id(item.numbering)) for item in view.items]
        for index in view.stored_order():
            if keys[index] not in hashed:
                sample = view.items[index].sample
                parts = (sample.name, sample.picture.content(), label_bytes(view.label(index)))
                hashed[keys[index]] = digest_of(parts).encode()
        return digest_of([view.shape, view.own_sizes, view.corruption, view.seed, *map(hashed.get, keys)])

    spec, views = construction.spec, list(map(view_digest, construction.views))
    source = digest_of([data_code_digest(), spec.task, construction.classes, *views[:2]])
    arrivals = [(a.name, a.shared, a.unknown, a.stream.order, a.stream.places) for a in construction.arrivals]
    arrangement = spec.resolved_concentration, spec.interleaving, spec.resolved_overlap
    return source, digest_of(
        [source, spec.has_source, spec.shift, spec.period, arrangement, arrivals, *views[2:]]
    )


def selection_digest(construction: Construction) -> str:
    views = construction.views
    return digest_of([construction.classes, *([item.sample.name for item in view.items] for view in views)])
