"""Lays the points of any sweep along one axis, in series."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from cloudletbench_analysis.report.entries import Entry, short_paths, shown_value


@dataclass(frozen=True)
class Arrangement:
    axis: str
    slots: list[str] | None
    """The labels of the positions 0, 1, 2 and so on. None where a position is a number of users."""
    series: dict[str, list[tuple[int, Entry]]]
    """By label, each in order of position."""
    connected: bool = True


def arrange(entries: Sequence[Entry]) -> Arrangement:
    """By users if they are swept, else by the longest axis. The other axes and named points make series."""
    swept = [entry for entry in entries if not entry.point.name]
    values: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for entry in swept:
        for path, setting in entry.settings.items():
            values[path][setting] = None
    varying = [path for path in values if len(values[path]) > 1]
    is_each_alone = len({entry.source for entry in entries}) == len(entries)
    if len({entry.point.population_users for entry in swept}) > 1 and not is_each_alone:
        return Arrangement("Users", None, _series([(e.point.population_users, e) for e in entries], varying))
    if is_each_alone or not varying:
        series = {"": list(enumerate(entries))}
        return Arrangement("", [entry.label for entry in entries], series, connected=False)
    path = max(varying, key=lambda path: len(values[path]))

    def slot(entry: Entry) -> str:
        if entry.point.name or path not in entry.settings:
            return entry.point.name or "as written"
        return shown_value(entry.point.parameters[path])

    order = sorted(entries, key=lambda entry: bool(entry.point.name) or path not in entry.settings)
    slots = {label: place for place, label in enumerate(dict.fromkeys(map(slot, order)))}
    others = [other for other in varying if other != path]
    placed = [(slots[slot(entry)], entry) for entry in entries]
    return Arrangement(short_paths(values)[path], list(slots), _series(placed, others))


def _series(placed: list[tuple[int, Entry]], paths: Sequence[str]) -> dict[str, list[tuple[int, Entry]]]:
    series = defaultdict(list)
    for position, entry in sorted(placed, key=lambda member: bool(member[1].point.name)):
        settings = ", ".join(entry.settings[path] for path in paths if path in entry.settings)
        series[entry.prefixed(entry.point.name or settings)].append((position, entry))
    return {label: sorted(members, key=lambda member: member[0]) for label, members in series.items()}
