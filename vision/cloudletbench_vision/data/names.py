"""Matches the classes of different data sets by name, and lists names in messages."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from cloudletbench.catalogue import Entry
from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import DataSet
from cloudletbench.traces.folders import natural_key
from cloudletbench_vision.data.samples import BACKGROUND

_VOID = "(void)"


def some_of(names: Iterable[str], most: int = 8) -> str:
    ordered = sorted(names, key=natural_key)
    rest = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(ordered[:most]) + rest or "none"


def choices(wrong: str, names: Iterable[str]) -> str:
    names = list(names)
    close = difflib.get_close_matches(wrong, names, n=1)
    return f"did you mean {close[0]}?" if close else f"it has {some_of(names, 12)}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith(('s', 'x')) else 's'}"


def class_key(name: str) -> str:
    """Equal for names that differ only in case, spaces, hyphens, underscores, or a number's first zeros."""
    plain = unicodedata.normalize("NFKC", name).casefold().strip()
    if plain.isdecimal():
        return str(int(plain))
    # A first character stays, so that -1 is not 1.
    return plain[:1] + re.sub(r"[\s_\-\u2010-\u2015]+", "", plain[1:])


class Spellings:
    """Finds a name by any way to spell it."""

    def __init__(self, rows: Iterable[Sequence[str]]) -> None:
        """Each row is a name, and then its other spellings."""
        self._exact = {spelling: row[0] for row in rows for spelling in row}
        self._by_key: dict[str, set[str]] = defaultdict(set)
        for spelling, name in self._exact.items():
            self._by_key[class_key(spelling)].add(name)

    def name_of(self, spelling: str) -> str | None:
        """Case counts only where it must: ImageNet's Cardigan is a dog, and its cardigan is knitted."""
        names = self._by_key.get(class_key(spelling), set())
        return self._exact.get(spelling) or (next(iter(names)) if len(names) == 1 else None)


def common_names(data_set: DataSet, found: Collection[str]) -> dict[str, str]:
    """For each class that is used: from the name in the files to the one that other sets know it by."""
    entry = data_set.entry
    known = Spellings(entry.labels if entry else ())
    own = _numbered(data_set, found) if data_set.class_names else _by_number(data_set, found)
    own = {raw: known.name_of(name) or name for raw, name in own.items()}
    aliases = _aliases(data_set.aliases or {}, set(own.values()), known)
    common = {raw: aliases.get(name, name) for raw, name in own.items()}
    if data_set.classes:
        renamed = set(map(class_key, aliases.values()))
        chosen = (
            name if class_key(name) in renamed else known.name_of(name) or name for name in data_set.classes
        )
        wanted = {class_key(name): name for name in chosen}
        keys = {raw: {class_key(own[raw]), class_key(common[raw])} for raw in own}
        present = set().union(*keys.values())
        if absent := next((name for key, name in wanted.items() if key not in present), None):
            raise InputError(f"classes: no image has the class {absent}; {choices(absent, common.values())}")
        common = {raw: name for raw, name in common.items() if not keys[raw].isdisjoint(wanted)}
    kept = [own[raw] for raw in common if own[raw] not in aliases]
    if entry and not data_set.class_names:
        _refuse_strangers(entry, kept)
    _refuse_case_twins(kept)
    return common


def _by_number(data_set: DataSet, found: Collection[str]) -> dict[str, str]:
    """Copies of a set may be numbered differently, so a numbering counts only if no other could be meant."""
    entry, numbers = data_set.entry, [name for name in found if name.isdecimal()]
    as_written = {name: name for name in found}
    if not (entry and numbers):
        return as_written
    void = entry.void if data_set.void is None else {}
    tables = {
        name: entry.numbered(name) | dict.fromkeys(void.get(name, ()), _VOID)
        for name in entry.numberings
        if data_set.numbering in (None, name)
    }
    if not tables:
        raise InputError(
            f"its files number the classes, and {entry.name} has no usual order; give classNames"
        )
    beyond = {name: [n for n in numbers if int(n) not in table] for name, table in tables.items()}
    fitting = {
        name: {n: table[int(n)] for n in numbers} for name, table in tables.items() if not beyond[name]
    }
    if not fitting:
        ranges = " or ".join(f"{min(table)} to {max(table)} ({name})" for name, table in tables.items())
        fewest = min(beyond.values(), key=len)
        raise InputError(
            f"{entry.name} numbers its classes {ranges}, but the files also have "
            f"{some_of(fewest)}; if they are another set or are numbered otherwise, "
            "give classNames"
        )
    for number in sorted(numbers, key=int):
        if len({named[number] for named in fitting.values()}) > 1:
            meanings = " or ".join(f"{named[number]} ({name})" for name, named in fitting.items())
            raise InputError(
                f"copies of {entry.name} are numbered in several ways, so the class {number} may be "
                f"{meanings}; say which with numbering"
            )
    return {raw: name for raw, name in (as_written | next(iter(fitting.values()))).items() if name != _VOID}


def _refuse_strangers(entry: Entry, names: Iterable[str]) -> None:
    around = {BACKGROUND} if "segmentation" in entry.tasks else set()
    if strangers := set(names) - set(entry.classes) - around:
        first = min(strangers, key=natural_key)
        raise InputError(
            f"the files have classes that {entry.name} lacks: {some_of(strangers)}. Rename them with "
            f"aliases, or leave them out with classes; {choices(first, entry.classes)}"
        )


def refuse_other_spellings(
    names: Iterable[str], labels: Iterable[Sequence[str]], catalogued: Collection[str], field: str
) -> None:
    """A plain set's automobile would silently be unknown to CIFAR-10, whose own the catalogue calls car."""
    used = set(map(class_key, catalogued))
    meanings = {
        class_key(other): name for name, *others in labels if class_key(name) in used for other in others
    }
    for name in sorted(names):
        if class_key(name) not in used and (meant := meanings.get(class_key(name))):
            raise InputError(
                f"it has the class {name}, and the catalogue calls another set's {name} {meant}; in {field}, "
                f"rename it to {meant} if they are one class, and else to something new"
            )


def _numbered(data_set: DataSet, found: Collection[str]) -> dict[str, str]:
    names = data_set.class_names or []
    if named := [name for name in found if not name.isdecimal()]:
        raise InputError(
            f"classNames is for a set that numbers its classes, and this one has {some_of(named)}; "
            "rename them with aliases"
        )
    if beyond := [name for name in found if int(name) >= len(names)]:
        raise InputError(
            f"classNames names the classes 0 to {len(names) - 1}, but the files also have {some_of(beyond)}; "
            "add names, or list a mask's unlabelled values under void"
        )
    return {name: names[int(name)] for name in found}


def _aliases(written: Mapping[str, str], names: set[str], known: Spellings) -> dict[str, str]:
    aliases: dict[str, str] = {}
    for spelt, new in written.items():
        old = known.name_of(spelt) or spelt
        matches = [old] if old in names else [name for name in names if class_key(name) == class_key(old)]
        if not matches:
            raise InputError(f"aliases: no image has the class {spelt}; {choices(old, names)}")
        aliases |= dict.fromkeys(matches, new)
    # `truck: automobile` merges trucks with the class that the entry calls car.
    meant = {new: name for new in aliases.values() if (name := known.name_of(new)) and name not in aliases}
    return {old: meant.get(new, new) for old, new in aliases.items()}


def _refuse_case_twins(names: list[str]) -> None:
    """Such as the letters A and a. `Car` beside `car` is only a careless spelling."""
    seen: dict[str, str] = {}
    for name in sorted(names):
        key = class_key(name)
        if len(key) == 1 and key.isalpha() and seen.setdefault(key, name) != name:
            raise InputError(
                f"the classes {seen[key]} and {name} would be merged, since case does not count; give one "
                f"an alias, such as {name}: small {name}"
            )
