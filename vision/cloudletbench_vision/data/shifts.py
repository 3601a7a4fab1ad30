"""The four label shifts as set algebra, the data sets that are paired, and the order of arrival."""

import random
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass
from itertools import permutations

from cloudletbench.errors import InputError
from cloudletbench.resources.domains import Pairs
from cloudletbench_vision.data.names import some_of
from cloudletbench_vision.scenario import Shift, Task


@dataclass(frozen=True)
class TargetClasses:
    shared: frozenset[str]
    missing: frozenset[str]
    unknown: frozenset[str]


@dataclass(frozen=True)
class ClassPlan:
    known: frozenset[str]
    targets: Mapping[str, TargetClasses]


class ImpossibleShift(InputError):
    """The labels cannot produce it."""


def least_known(task: Task) -> int:
    """A detector also tells its class from the background."""
    return 1 if task == "detection" else 2


def plan_classes(
    shift: Shift, source: Set[str], targets: Mapping[str, Set[str]], *, least_known: int = 1
) -> ClassPlan:
    """One model meets every target, so where none may miss a class, it knows only those that all have."""
    some_are_missing, some_are_unknown = shift in ("partial", "universal"), shift in ("openSet", "universal")
    for name, classes in targets.items():
        if source.isdisjoint(classes):
            raise ImpossibleShift(
                f"the target {name} ({some_of(classes)}) has no class in common with the source "
                f"({some_of(source)}); match them with aliases or classNames"
            )
        if some_are_missing and source <= classes:
            raise ImpossibleShift(
                f"shift: {shift} needs source classes that a target lacks, but {name} has them all "
                f"({some_of(source)}); leave some out with the target's classes"
            )
        if some_are_unknown and classes <= source:
            raise ImpossibleShift(
                f"shift: {shift} needs target classes that the source lacks, but the source has all of "
                f"{name}'s ({some_of(classes)}); leave some out with the source's classes"
            )
    known = frozenset(source) if some_are_missing else frozenset(source).intersection(*targets.values())
    if len(known) < least_known:
        whose = "the source has" if some_are_missing else "the source and all targets have in common"
        raise ImpossibleShift(
            f"shift: {shift} keeps the classes that {whose} ({some_of(known)}), and the task needs at least "
            f"{least_known}"
            + ("" if some_are_missing else "; partial and universal let each target lack some")
        )
    planned = {}
    for name, classes in targets.items():
        unknown = frozenset(classes - source if some_are_unknown else ())
        planned[name] = TargetClasses(known.intersection(classes), known.difference(classes), unknown)
    return ClassPlan(known, planned)


def plan_without_source(targets: Mapping[str, Set[str]]) -> ClassPlan:
    """A pretrained model must know every class that any target has."""
    known = frozenset[str]().union(*targets.values())
    planned = {name: TargetClasses(frozenset(own), known - own, frozenset()) for name, own in targets.items()}
    return ClassPlan(known, planned)


_DRAWS = 200


def arrival_order(targets: int, count: int, *, shuffled: bool, seed: int) -> list[int]:
    """Goes round the targets. A shuffled round never starts with the one that has just left."""
    generator = random.Random(seed)
    order: list[int] = []
    while len(order) < count:
        round_ = list(range(targets))
        while shuffled:
            generator.shuffle(round_)
            if targets == 1 or round_[:1] != order[-1:]:
                break
        order += round_
    return order[:count]


def draw_pairs(
    pairs: Pairs,
    classes: Mapping[str, Set[str]],
    shift: Shift,
    *,
    never_sources: Collection[str],
    least_known: int,
    seed: int,
) -> list[tuple[str, str]]:
    """Sources with their targets. No set is both, and the shift holds over the merged source."""
    overlapping = [
        (source, target)
        for source, target in permutations(classes, 2)
        if source not in never_sources and len(classes[source] & classes[target]) >= pairs.min_shared
    ]
    if not overlapping:
        raise ImpossibleShift(
            f"pairs: no two of the data sets have {pairs.min_shared} classes in common; match them with "
            "aliases, or lower minShared"
        )
    generator = random.Random(seed)
    most, reason = 0, ""
    for _ in range(_DRAWS):
        drawn: list[tuple[str, str]] = []
        for source, target in generator.sample(overlapping, len(overlapping)):
            if any(target in pair or source == pair[1] for pair in drawn):
                continue
            trial = [*drawn, (source, target)]
            merged = set().union(*(classes[name] for name, _ in trial))
            targets = {name: classes[name] for _, name in trial}
            try:
                plan_classes(shift, merged, targets, least_known=least_known)
            except ImpossibleShift as refusal:
                reason = f" With {source} as a source: {refusal}"
                continue
            if len(drawn := trial) == pairs.count:
                return drawn
        most = max(most, len(drawn))
    raise ImpossibleShift(
        f"pairs: count asks for {pairs.count}, but at most {most} were found that make shift: {shift} "
        f"together, with no set as both a source and a target.{reason}"
    )
