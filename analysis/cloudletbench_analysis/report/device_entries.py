"""The points of a report that ran on the device."""

from collections.abc import Sequence
from dataclasses import dataclass

from cloudletbench.results.adaptation import Contrast, DeviceFigures
from cloudletbench.results.summary import PointSummary
from cloudletbench_analysis.report.entries import Entry


@dataclass(frozen=True, eq=False)
class DeviceEntry:
    entry: Entry
    device: DeviceFigures

    @property
    def point(self) -> PointSummary:
        return self.entry.point

    @property
    def label(self) -> str:
        return self.entry.label

    def baseline_label(self, contrast: Contrast) -> str:
        return next(p.label for p in self.entry.source.summary.points if p.index == contrast.baseline)


def device_entries(entries: Sequence[Entry]) -> list[DeviceEntry]:
    return [DeviceEntry(entry, entry.point.device) for entry in entries if entry.point.device]


def by_domains(measured: Sequence[DeviceEntry]) -> list[list[DeviceEntry]]:
    """Together where they met the same images, so that their scores can share an axis."""
    groups: dict[object, list[DeviceEntry]] = {}
    for one in measured:
        trace = one.entry.source.provenance.traces[one.point.trace_set]
        # Images that are read in place are corrupted by the version that runs.
        applied = [d.corruption for d in one.point.domains if trace.domains and trace.domains.in_place]
        groups.setdefault((trace.digest, *applied), []).append(one)
    return list(groups.values())
