"""Which of a split's samples are used, and in which order."""

from itertools import chain

from cloudletbench.seeds import derive_seed
from cloudletbench.traces.folders import natural_key
from cloudletbench_vision.data.members import Member
from cloudletbench_vision.data.views import Item, View
from cloudletbench_vision.scenario import Stream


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
    if order == "byClass":
        numbers: dict[str, int] = {}
        groups = [numbers.setdefault(_class_of(item, target), len(numbers)) for item in items]
    return Stream([test, adapt] if max(places) >= len(test) else [test], places, order, groups)


def _class_of(item: Item, target: Member) -> str:
    return target.names[item.sample.classes[0]]
