"""Ties link traces to their content, so that results say which were played and can be run again."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cloudletbench.errors import InputError
from cloudletbench.links.mahimahi import MAX_LINK_TRACE_BYTES, DeliveryTrace, digest_of
from cloudletbench.plan.points import each_point
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.results import layout
from cloudletbench.text.files import FileError, read_bytes

Put = Callable[[str, bytes], None]


def pin_link_traces(setup: Setup, *, population_folder: Path, experiment_folder: Path, put: Put) -> Setup:
    """Swaps each trace's path for its digest, and hands each (digest, content) to `put` once.

    A trace that is given by digest is handed over too if it lies in link-traces/ beside a manifest.
    Otherwise it has to be stored already, which the caller checks against `link_trace_digests`.
    """
    if setup.population is None:
        return setup
    pinner = _Pinner(put, [population_folder, experiment_folder])
    population = pinner.pin(setup.population.spec.written(), "population", population_folder)
    experiment = setup.spec.written()
    sweep = experiment.get("sweep", {})
    for axis in sweep.get("axes", ()):
        axis["values"] = [pinner.pin(value, axis["path"], experiment_folder) for value in axis["values"]]
        axis["path"] = _pinned_path(axis["path"])
    for setting in (setting for point in sweep.get("include", ()) for setting in point["set"]):
        setting["value"] = pinner.pin(setting.get("value"), setting["path"], experiment_folder)
        setting["path"] = _pinned_path(setting["path"])
    if not pinner.has_read:
        return setup
    return replace(
        setup,
        population=setup.population.model_copy(update={"spec": PopulationSpec.parse(population)}),
        experiment=setup.experiment.model_copy(update={"spec": ExperimentSpec.parse(experiment)}),
    )


def link_trace_fields(written: Any, field: FieldPath = ()) -> Iterator[tuple[FieldPath, str]]:
    """The fields of a population that name a link's trace file, each with its value."""
    if "link" in field and "trace" in field and field[-1] == "path":
        yield field, written
    elif isinstance(written, dict | list):
        for key, value in written.items() if isinstance(written, dict) else enumerate(written):
            yield from link_trace_fields(value, (*field, key))


def link_trace_digests(setup: Setup) -> set[str]:
    """Those that some point plays. A trace that still has a path is not among them."""
    groups = (group for point in each_point(setup) for group in point.population.resolved_groups())
    traces = {trace for group in groups if group.link for trace in group.link.traces()}
    return {trace for trace in traces if trace.startswith("sha256:")}


def _is_trace_field(path: str, field: str) -> bool:
    return path.startswith("population.") and ".link." in path and path.endswith(f".trace.{field}")


def _pinned_path(path: str) -> str:
    return path.removesuffix("path") + "digest" if _is_trace_field(path, "path") else path


class _Pinner:
    def __init__(self, put: Put, folders: list[Path]) -> None:
        self._put = put
        self._folders = folders
        self._handed_over: set[str] = set()

    @property
    def has_read(self) -> bool:
        return bool(self._handed_over)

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
            return self._hand_over(folder / os.path.expanduser(written))  # noqa: PTH111 (it never raises)
        if isinstance(written, str) and _is_trace_field(path, "digest"):
            copies = (beside / layout.link_trace(written) for beside in self._folders)
            if copy := next(filter(os.path.isfile, copies), None):
                self._hand_over(copy, expected=written)
        return written

    def _hand_over(self, file: Path, expected: str | None = None) -> str:
        try:
            content = read_bytes(file, limit=MAX_LINK_TRACE_BYTES, noun="a link trace")
        except FileError as error:
            raise InputError(f"cannot read the link trace {error}") from None
        digest = digest_of(content)
        if expected not in (None, digest):
            raise InputError(f"the link trace {file} has changed: its digest is now {digest}")
        if digest not in self._handed_over:
            DeliveryTrace(content, str(file))
            self._put(digest, content)
            self._handed_over.add(digest)
        return digest
