"""Which entries of the catalogue have classes in common, and the label shifts that they can make."""

from collections.abc import Collection, Iterator, Set
from itertools import product
from typing import get_args

from cloudletbench.catalogue import Entry
from cloudletbench.records import Record
from cloudletbench.resources.domains import Shift, Task
from cloudletbench_vision.data.names import class_key
from cloudletbench_vision.data.samples import BACKGROUND
from cloudletbench_vision.data.shifts import ImpossibleShift, least_known, plan_classes


class Overlap(Record):
    task: Task
    source: str
    target: str
    shared: list[str]
    """As the source spells them."""
    only_source: int
    only_target: int
    shifts: list[Shift]
    """Those that need no `classes`."""


def overlaps(entries: Collection[Entry], tasks: Collection[Task]) -> Iterator[Overlap]:
    """An entry with several domains pairs with itself. As in a TraceSet's pairs, no source is corrupted."""
    for task in tasks:
        classes = {entry.name: _classes(entry, task) for entry in entries if task in entry.tasks}
        fitting = [entry for entry in entries if entry.name in classes]
        for source, target in product(fitting, fitting):
            if source.corrupted or (source is target and source.domain_count == 1):
                continue
            known, met = classes[source.name], classes[target.name]
            if shared := [name for key, name in known.items() if key in met]:
                yield Overlap(
                    task=task,
                    source=source.name,
                    target=target.name,
                    shared=shared,
                    only_source=len(known) - len(shared),
                    only_target=len(met) - len(shared),
                    shifts=[s for s in get_args(Shift) if _can_make(s, task, known.keys(), met.keys())],
                )


def _classes(entry: Entry, task: Task) -> dict[str, str]:
    outlined = task == "segmentation" and "detection" in entry.tasks
    return {class_key(name): name for name in [*entry.classes, *[BACKGROUND] * outlined]}


def _can_make(shift: Shift, task: Task, source: Set[str], target: Set[str]) -> bool:
    try:
        plan_classes(shift, source, {"target": target}, least_known=least_known(task))
    except ImpossibleShift:
        return False
    return True
