"""One run on the device: its figures as flat maps, and what keeps them from meaning what they seem to."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cloudletbench.errors import InputError
from cloudletbench.resources.models import ModelSettings
from cloudletbench.resources.trace_info import LEGACY_CORRUPTIONS
from cloudletbench.resources.vision import Vision
from cloudletbench.results.attempt import DEVICE_SHARD
from cloudletbench.results.device import (
    Device,
    DeviceRun,
    DomainResult,
    MethodInfo,
    ModelRecord,
    PhaseUse,
    Use,
)
from cloudletbench.results.figures import leaves
from cloudletbench.results.files import read_record
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Problem, Run
from cloudletbench.results.shard import ShardReport

Field = tuple[str, ...]
Values = dict[Field, float | str]
"""Each figure, or else the reason why there is none."""


@dataclass(frozen=True)
class MeasuredRun:
    run: Run
    device: Device
    model: ModelRecord
    method: MethodInfo
    results: list[DomainResult]
    slept_seconds: float
    domains: list[Values]
    whole: Values


def read_run(folder: Path, run: Run) -> MeasuredRun:
    """Of a completed attempt. Raises InputError if its record is missing or damaged."""
    paths = AttemptPaths(run.number, run.attempt)
    path = folder / paths.device_run(DEVICE_SHARD)
    stored = read_record(DeviceRun, path)
    if not (stored and stored.model and stored.method and stored.domains):
        raise InputError(f"{path} is {'incomplete' if stored else 'missing'}")
    report = read_record(ShardReport, folder / paths.shard_report(DEVICE_SHARD))
    adapting = [phase for phase in stored.phases if phase.phase == "adapt"]
    domains = [
        _domain_values(result) | _use(("use",), [p for p in adapting if p.domain == result.index])
        for result in stored.domains
    ]
    whole = _over_domains(domains) | _use(("use",), adapting) | _model_values(stored.model)
    for name in dict.fromkeys(phase.phase for phase in stored.phases):
        # Loading a cached model says nothing of training one.
        if name != "adapt" and not (name == "source" and stored.model.cached):
            whole |= _use(("phases", name), [phase for phase in stored.phases if phase.phase == name])
    slept = report.slept_seconds if report else 0.0
    return MeasuredRun(run, stored.device, stored.model, stored.method, stored.domains, slept, domains, whole)


def _numbers(dumped: Mapping[str, Any], *prefix: str) -> Iterator[tuple[Field, float | None]]:
    for field, value in leaves(dumped, *prefix):
        if value != {}:
            yield field, float(value) if value is not None and math.isfinite(value) else None


def _domain_values(result: DomainResult) -> Values:
    values: Values = {
        field: result.unavailable.get(".".join(field), "it was not finite") if value is None else value
        for field, value in _numbers(result.model_dump(include={"metrics", "adaptation"}))
    }
    for metric in result.metrics:
        after, source = values["metrics", metric, "after"], values["metrics", metric, "source"]
        gain = after if isinstance(after, str) else source if isinstance(source, str) else after - source
        values["metrics", metric, "gain"] = gain
        if metric in result.unquantised:
            values["metrics", metric, "unquantised"] = result.unquantised[metric]
    return values


def _over_domains(domains: Sequence[Values]) -> Values:
    """A score is averaged over the domains that have it, as UNK is over those with unknown classes."""
    whole: Values = {}
    for field in dict.fromkeys(field for domain in domains for field in domain):
        found = [domain[field] for domain in domains if field in domain]
        numbers = [value for value in found if not isinstance(value, str)]
        is_total = field[0] == "adaptation" and field[1] not in ("losses", "stoppedByPeriod")
        whole[field] = found[0] if not numbers else sum(numbers) if is_total else statistics.fmean(numbers)
    return whole


def _use(prefix: Field, phases: Sequence[PhaseUse]) -> Values:
    values: Values = {}
    dumps = [phase.use.model_dump() for phase in phases]
    for name in Use().model_dump():
        numbers = [dump[name] for dump in dumps]
        if not phases or None in numbers:
            reasons = (phase.unavailable[name] for phase in phases if name in phase.unavailable)
            values[*prefix, name] = next(reasons, "it was not measured")
        elif name == "gpuUtilization":
            values[*prefix, name] = statistics.fmean(numbers, [dump["seconds"] for dump in dumps])
        else:
            values[*prefix, name] = max(numbers) if name.startswith("peak") else sum(numbers)
    return values


def _model_values(model: ModelRecord) -> Values:
    dumped = model.cost.model_dump() | model.model_dump(
        include={"training_seconds", "uncompressed", "unquantised", "exported"}, exclude_none=True
    )
    return {field: "it was not finite" if v is None else v for field, v in _numbers(dumped, "model")}


Pairs = Sequence[tuple[MeasuredRun, MeasuredRun]]


def pairs_of(baseline: Sequence[MeasuredRun], runs: Sequence[MeasuredRun]) -> Pairs:
    by_seed = {measured.run.seed: measured for measured in baseline}
    return [(by_seed[measured.run.seed], measured) for measured in runs if measured.run.seed in by_seed]


_SLEEP_SECONDS = 2.0


def point_problems(
    runs: Sequence[MeasuredRun], earlier: Sequence[Sequence[MeasuredRun]]
) -> Iterator[Problem]:
    if len(devices := sorted({measured.device.description for measured in runs})) > 1:
        yield Problem(
            reason="DevicesDiffer",
            message=f"The repetitions ran on different devices, whose costs are mixed: {'; '.join(devices)}.",
            remedy="Choose one kind of node with backend.nodeSelector.",
        )
    together = [
        *runs,
        *(other[0] for other in earlier if _domains_asked(other[0]) == _domains_asked(runs[0])),
    ]
    if len(set(map(_domains_met, together))) > 1:
        yield Problem(
            reason="DomainsDiffer",
            message="Runs of one TraceSet met other corruptions or streams, as after an upgrade half-way.",
            remedy="Run the Experiment again from its start.",
        )
    alike = [other for other in earlier if _model_settings(other[0]) == _model_settings(runs[0])]
    for theirs, ours in pairs_of(alike[0], runs) if alike else ():
        if theirs.model.digest != ours.model.digest:
            yield Problem(
                reason="CheckpointNotShared",
                message=f"Runs {theirs.run.number} and {ours.run.number} have the same model and seed, "
                "but started from different weights.",
                remedy="The device's log says why the model was not kept. Is the cache full or read-only?",
            )
            return


def _domains_asked(measured: MeasuredRun) -> object:
    return measured.run.point.trace_set, measured.method.protocol


def _domains_met(measured: MeasuredRun) -> object:
    """A run of version 0.1 recorded no definition, and had its own."""
    applied = {result.corruption.definition for result in measured.results if result.corruption}
    return frozenset(applied - {LEGACY_CORRUPTIONS}), any(result.stream for result in measured.results)


def _model_settings(measured: MeasuredRun) -> object:
    """All that decides the source model, besides the seed."""
    point = measured.run.point
    vision = point.backend.vision or Vision()
    own = vision.model_dump(include={*ModelSettings.model_fields, "image"})
    return point.trace_set, own, measured.device.kind, measured.device.versions["torch"]


def read_and_check(folder: Path, run: Run) -> tuple[MeasuredRun | None, list[Problem]]:
    try:
        measured = read_run(folder, run)
    except InputError as error:
        remedy = "Fetch or copy the results folder again, or run the Experiment again."
        return None, [Problem(reason="SamplesMissing", message=f"A run is left out: {error}.", remedy=remedy)]
    if measured.slept_seconds <= _SLEEP_SECONDS:
        return measured, []
    message = f"Run {run.number} stood still for {measured.slept_seconds:.1f} s."
    remedy = "Keep the machine awake during a run, with caffeinate or systemd-inhibit."
    return measured, [Problem(reason="MachineSlept", message=message, remedy=remedy)]
