"""Ties link traces to their content, so that results say which were played and can be run again."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from cloudletbench.errors import InputError
from cloudletbench.links.mahimahi import MAX_LINK_TRACE_BYTES, digest_of
from cloudletbench.links.trace_files import TraceFile
from cloudletbench.plan.points import each_point
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench.resources.link import LinkTrace
from cloudletbench.resources.link_conditions import WAYS, TraceSource
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.results import layout
from cloudletbench.text.files import FileError, read_bytes

Put = Callable[[str, bytes], None]

_LEADING_TO_TRACES = ("groups", "link", "schedule", "bottleneck", *WAYS, "trace")


def pin_link_traces(setup: Setup, *, population_folder: Path, experiment_folder: Path, put: Put) -> Setup:
    """Swaps each trace's path for its digest, and hands each (digest, content) to `put` once.

    A trace that is given by digest is handed over too if it lies in link-traces/ beside a manifest.
    Otherwise it has to be stored already, which the caller checks against `link_trace_digests`.
    """
    if setup.population is None:
        return setup
    pinner = _Pinner([population_folder, experiment_folder])
    population = pinner.pin(setup.population.spec.written(), "population", population_folder)
    experiment = setup.spec.written()
    sweep = experiment.get("sweep", {})
    for axis in sweep.get("axes", ()):
        axis["values"] = [pinner.pin(value, axis["path"], experiment_folder) for value in axis["values"]]
        axis["path"] = _pinned_path(axis["path"])
    for setting in (setting for point in sweep.get("include", ()) for setting in point["set"]):
        setting["value"] = pinner.pin(setting.get("value"), setting["path"], experiment_folder)
        setting["path"] = _pinned_path(setting["path"])
    if not pinner.contents:
        return setup
    pinned = setup.with_specs(
        population=PopulationSpec.parse(population), experiment=ExperimentSpec.parse(experiment)
    )
    # Only now, since a sweep may give a file and leave its unit as the population has it.
    pinner.check(_played(pinned))
    for digest, content in pinner.contents.items():
        put(digest, content)
    return pinned


def check_link_traces(
    population: PopulationSpec, folder: Path
) -> Iterator[tuple[FieldPath, InputError | None]]:
    """The field of each trace that is wrong, with why, or with None if its digest is not in the folder."""
    links = (holder.link for holder in (population, *(population.groups or ())))
    played = {source for link in links if link for source in link.traces()}
    pinner = _Pinner([folder])
    for field, written in _traces_in(population.written(), ()):
        trace = LinkTrace.parse(written)
        try:
            pinned = LinkTrace.parse(pinner.pin(written, "population.link.trace", folder))
            pinner.check(pinned.source(way) for way in WAYS if trace.source(way) in played)
        except InputError as error:
            yield (*field, "path" if trace.path else "digest"), error
        else:
            if pinned.digest not in pinner.contents:
                yield (*field, "digest"), None


def link_trace_fields(written: Any) -> Iterator[tuple[FieldPath, str]]:
    """The fields of a population that name a link's trace file, each with its value."""
    return (((*field, "path"), trace["path"]) for field, trace in _traces_in(written, ()) if "path" in trace)


def _traces_in(written: Any, field: FieldPath) -> Iterator[tuple[FieldPath, dict[str, Any]]]:
    if field[-1:] == ("trace",):
        yield field, written
    elif isinstance(written, dict | list):
        for key, value in written.items() if isinstance(written, dict) else enumerate(written):
            if isinstance(key, int) or key in _LEADING_TO_TRACES:
                yield from _traces_in(value, (*field, key))


def link_trace_digests(setup: Setup) -> set[str]:
    """Those that some point plays. A trace that still has a path is not among them."""
    return {source.file for source in _played(setup) if source.file.startswith("sha256:")}


def _played(setup: Setup) -> set[TraceSource]:
    groups = (group for point in each_point(setup) for group in point.groups)
    return {source for group in groups if group.link for source in group.link.traces()}


def _is_trace_field(path: str, field: str) -> bool:
    return path.startswith("population.") and ".link." in path and path.endswith(f".trace.{field}")


def _pinned_path(path: str) -> str:
    return path.removesuffix("path") + "digest" if _is_trace_field(path, "path") else path


class _Pinner:
    def __init__(self, folders: list[Path]) -> None:
        self._folders = folders
        self.contents: dict[str, bytes] = {}
        """Like the next, by digest."""
        self._readers: dict[str, Callable[[TraceSource], object]] = {}

    def check(self, sources: Iterable[TraceSource]) -> None:
        for source in sorted(sources, key=str):
            if read := self._readers.get(source.file):
                read(source)

    def pin(self, written: Any, path: str, folder: Path) -> Any:
        """`written` is what a manifest or a sweep has at the dotted `path`."""
        if isinstance(written, list):
            return [self.pin(item, f"{path}.{index}", folder) for index, item in enumerate(written)]
        if isinstance(written, dict):
            return {
                "digest" if _is_trace_field(f"{path}.{key}", "path") else key: self.pin(
                    value, f"{path}.{key}", folder
                )
                for key, value in written.items()
            }
        if isinstance(written, str) and _is_trace_field(path, "path"):
            return self._read(folder / os.path.expanduser(written))  # noqa: PTH111 (it never raises)
        if isinstance(written, str) and _is_trace_field(path, "digest"):
            copies = (beside / layout.link_trace(written) for beside in self._folders)
            if copy := next(filter(os.path.isfile, copies), None):
                self._read(copy, expected=written)
        return written

    def _read(self, file: Path, expected: str | None = None) -> str:
        try:
            content = read_bytes(file, limit=MAX_LINK_TRACE_BYTES, noun="a link trace")
        except FileError as error:
            raise InputError(f"cannot read the link trace {error}") from None
        digest = digest_of(content)
        if expected not in (None, digest):
            raise InputError(f"the link trace {file} has changed: its digest is now {digest}")
        if digest not in self.contents:
            trace_file = TraceFile(content, str(file))
            self.contents[digest] = content
            self._readers[digest] = trace_file.read if expected else trace_file.check
        return digest
