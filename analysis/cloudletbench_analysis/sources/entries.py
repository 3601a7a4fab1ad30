"""The points of all experiments in a report, their labels, and which to show when they are too many."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from cloudletbench.plan.points import USERS
from cloudletbench.results.adaptation import Contrast, DeviceFigures
from cloudletbench.results.figures import PERCENTILES, PartFigures
from cloudletbench.results.labels import setting_labels
from cloudletbench.results.marks import origin_of
from cloudletbench.results.summary import Bounds, OptionCapacity, PointSummary
from cloudletbench.text.display import shortened
from cloudletbench_analysis.sources.source import by_application
from cloudletbench_analysis.summary.summarise import Source

PartKind = Literal["groups", "pools", "instances", "nodes"]
PART_KINDS: tuple[PartKind, ...] = ("groups", "pools", "nodes")
"""Those that are drawn."""
_MAX_GROUPS_BESIDE_A_POINT = 5


@dataclass(frozen=True, eq=False)
class Entry:
    source: Source
    point: PointSummary
    prefix: str
    """The experiment's name, where there are several."""
    settings: dict[str, str]
    """The parameters other than the number of users: by path, such as loss=3%."""
    group: str = ""
    """Where `point` has the figures of only this group."""

    @property
    def label(self) -> str:
        point, users = self.point, self.point.users_in_words
        if self.group:
            return self.group
        if self.source.summary.on_device or point.option:
            return self.prefixed(shortened(point.label, 120))
        if point.name:
            return self.prefixed(f"{point.name} ({users})")
        counted = [users] if USERS in point.parameters or not self.settings else []
        return self.prefixed(", ".join([*counted, *self.settings.values()]))

    @property
    def is_edge(self) -> bool:
        """One of the two numbers of users that bracket a capacity."""
        capacity = self.source.summary.capacity_at(self.point)
        return capacity is not None and self.point.population_users in (capacity.users, capacity.fails_at)

    @property
    def device(self) -> DeviceFigures:
        """Only for those of `device_entries`."""
        assert self.point.device is not None
        return self.point.device

    def baseline_label(self, contrast: Contrast) -> str:
        return next(point.label for point in self.source.summary.points if point.index == contrast.baseline)

    def prefixed(self, label: str) -> str:
        return ": ".join(filter(None, (self.prefix, label)))


Part = tuple[Entry, PartFigures]


def list_entries(sources: Sequence[Source], *, has_prefixes: bool = False) -> list[Entry]:
    points = [(source, point) for source in sources for point in source.summary.points]
    labels = setting_labels([point.parameters for _, point in points])
    return [
        Entry(
            source,
            point,
            _prefix(source) if has_prefixes or len(sources) > 1 else "",
            {path: text for path, text in own.items() if path != USERS},
        )
        for (source, point), own in zip(points, labels, strict=True)
    ]


def application_entries(sources: Sequence[Source]) -> list[Entry]:
    """In place of each mixed point, one for each of its applications, with that in its label."""
    return [
        replace(entry, prefix=", ".join(filter(None, (entry.prefix, title))))
        for title, own in by_application(sources).items()
        for entry in list_entries(own, has_prefixes=len(sources) > 1)
    ]


def _prefix(source: Source) -> str:
    origin = origin_of(source.summary)
    return shortened(source.name, 40) + (f" ({origin})" if origin else "")


def with_users(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.source.summary.on_device]


def with_frames(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in with_users(entries) if not entry.point.has_conversations]


def with_conversations(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.point.has_conversations]


def with_generation(entries: Sequence[Entry]) -> list[Entry]:
    """Those with conversations, and those whose frames get replies in parts."""
    return [entry for entry in entries if entry.point.generation]


def with_groups(entries: Sequence[Entry]) -> list[Entry]:
    """A single point has nothing to be compared with but its own groups."""
    if len(entries) > 1 or not 1 < len(entries[0].point.groups) <= _MAX_GROUPS_BESIDE_A_POINT:
        return list(entries)
    (whole,) = entries
    groups = [
        replace(whole, point=whole.point.model_copy(update={**dict(group), "name": None}), group=group.name)
        for group in whole.point.groups
    ]
    return [whole, *groups]


def shown_value(value: Any, length: int = 80) -> str:
    return shortened(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), length)


def most_relevant(entries: Sequence[Entry], limit: int) -> list[Entry]:
    """At most `limit`, in order: the edges of searches, the worst, and an even choice of the rest."""
    if len(entries) <= limit:
        return list(entries)
    ranked = sorted(entries, key=_interest, reverse=True)
    chosen = set(ranked[: max(limit // 3, min(limit, sum(entry.is_edge for entry in entries)), 1)])
    rest, room = [entry for entry in entries if entry not in chosen], limit - len(chosen)
    chosen.update(rest[place * (len(rest) - 1) // max(room - 1, 1)] for place in range(room))
    return [entry for entry in entries if entry in chosen]


def _interest(entry: Entry) -> tuple[bool, bool, bool, float]:
    point, found = entry.point, entry.source.summary.capacity_at(entry.point)
    # Where options are too many for both edges, the one that their figures are taken at comes first.
    is_quoted = isinstance(found, OptionCapacity) and found.point == point.index
    return is_quoted, entry.is_edge, point.objective_met is False, point.objective_rtt_ms or 0


def list_parts(entries: Sequence[Entry], kind: PartKind, limit: int) -> tuple[list[Part], str]:
    """At most `limit`: those of the most relevant points, and of a point with too many, the slowest.

    Also says how many are left out.
    """
    counts = [len(getattr(entry.point, kind)) for entry in entries]
    rows = []
    for entry in most_relevant(entries, max(1, limit // max([1, *counts]))):
        parts: list[PartFigures] = getattr(entry.point, kind)
        if len(parts) > limit:
            parts = sorted(parts, key=_slowness, reverse=True)[:limit]
        rows += [(entry, part) for part in parts]
    return rows, left_out(len(rows), sum(counts), "rows")


def _slowness(part: PartFigures) -> tuple[bool, float]:
    return part.objective_met is False, part.objective_rtt_ms or 0


def tail_figure(sources: Sequence[Source]) -> str:
    return tail_of(sources[0].summary.objective)


def tail_of(objective: Bounds) -> str:
    """The percentile to show beside the median: of those with intervals, the nearest to the objective's."""
    asked = objective.percentile
    return (
        min(("p95", "p99", "p90"), key=lambda name: abs(PERCENTILES[name] - asked)) if asked > 50 else "p95"
    )


def left_out(shown: int, total: int, noun: str = "points") -> str:
    return (
        f"Showing {shown:,} of {total:,} {noun}; `report --tables` writes them all." if shown < total else ""
    )


def device_entries(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.point.device]


def by_domains(measured: Sequence[Entry]) -> list[list[Entry]]:
    """Together where they met the same images, so that their scores can share an axis."""
    groups: dict[object, list[Entry]] = {}
    for one in measured:
        trace = one.source.provenance.traces[one.point.trace_set]
        # Images that are read in place are corrupted by the version that runs.
        applied = [d.corruption for d in one.point.domains if trace.domains and trace.domains.in_place]
        groups.setdefault((trace.digest, *applied), []).append(one)
    return list(groups.values())
