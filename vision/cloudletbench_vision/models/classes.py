"""Matches the classes of a network's last layer to the scenario's."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from cloudletbench.catalogue import entry
from cloudletbench.errors import InputError
from cloudletbench_vision.data.names import Spellings, class_key, some_of
from cloudletbench_vision.scenario import VOID, Scenario


class KnownClasses(NamedTuple):
    names: Sequence[str]
    """In the order of the outputs, without a detector's background."""
    whose: str
    """For messages."""
    spellings: Sequence[Sequence[str]] = ()
    """Of a class each: its name, and others that it goes by."""

    def outputs_for(self, scenario: Scenario) -> list[int]:
        """In the scenario's order. Where that has only the targets' classes, all others follow."""
        places: dict[str, list[int]] = defaultdict(list)
        for place, name in enumerate(self.names):
            places[class_key(name)].append(place)
        spellings = Spellings(self.spellings)
        found = {name: places[class_key(spellings.name_of(name) or name)] for name in scenario.classes}
        if lacking := [name for name, own in found.items() if not own]:
            raise InputError(
                f"{self.whose} lacks the classes {some_of(lacking)}: {_remedy(lacking, scenario)}"
            )
        if twice := [name for name, own in found.items() if len(own) > 1]:
            raise InputError(f"{self.whose} has the class {twice[0]!r} twice: rename one in weights.classes")
        names = dict[int, str]()
        for name, (place,) in found.items():
            if (other := names.setdefault(place, name)) != name:
                raise InputError(f"{other} and {name} are one class of {self.whose}: merge them with aliases")
        if not scenario.targets_only:
            return list(names)
        if scenario.task == "segmentation" and len(self.names) >= VOID:
            raise InputError(f"segmentation takes at most {VOID - 1} classes; choose some with sourceClasses")
        return [*names, *(place for place in range(len(self.names)) if place not in names)]


def of_data_set(name: str, whose: str) -> KnownClasses:
    return KnownClasses(entry(name).classes, whose, entry(name).labels)


def _remedy(lacking: list[str], scenario: Scenario) -> str:
    if all(name.isdecimal() for name in lacking):
        # Sets number the same classes in different ways, so a number is never taken for an output's.
        return "name the data set's numbers, with dataset: NAME (such as imagenet) or classNames"
    unknown = "; for unknown classes, give sourceClasses and shift: openSet" * scenario.targets_only
    return f"rename them with the data set's aliases, or leave them out with its classes{unknown}"
