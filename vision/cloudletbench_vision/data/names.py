"""Matches the classes of different data sets by name, and lists names in messages."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import DataSet
from cloudletbench.traces.folders import natural_key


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


def common_names(data_set: DataSet, found: Collection[str]) -> dict[str, str]:
    """For each class that is used: from the name in the files to the one that other sets know it by."""
    own = _numbered(data_set, found) if data_set.class_names else {name: name for name in found}
    aliases = _aliases(data_set.aliases or {}, set(own.values()))
    common = {raw: aliases.get(name, name) for raw, name in own.items()}
    if data_set.classes:
        wanted = {class_key(name): name for name in data_set.classes}
        keys = {raw: {class_key(own[raw]), class_key(common[raw])} for raw in own}
        present = set().union(*keys.values())
        if absent := next((name for key, name in wanted.items() if key not in present), None):
            raise InputError(f"classes: no image has the class {absent}; {choices(absent, common.values())}")
        common = {raw: name for raw, name in common.items() if not keys[raw].isdisjoint(wanted)}
    _refuse_case_twins([own[raw] for raw in common if own[raw] not in aliases])
    return common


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


def _aliases(written: Mapping[str, str], names: set[str]) -> dict[str, str]:
    aliases: dict[str, str] = {}
    for old, new in written.items():
        matches = [old] if old in names else [name for name in names if class_key(name) == class_key(old)]
        if not matches:
            raise InputError(f"aliases: no image has the class {old}; {choices(old, names)}")
        aliases |= dict.fromkeys(matches, new)
    return aliases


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
