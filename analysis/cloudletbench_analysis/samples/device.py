"""The figures of one run on the device as flat maps, for each domain and for the whole."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cloudletbench.errors import InputError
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
from cloudletbench.results.files import read_record
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Run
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


def _leaves(field: Field, dumped: Any) -> Iterator[tuple[Field, float | None]]:
    if isinstance(dumped, dict):
        for name, value in dumped.items():
            yield from _leaves((*field, name), value)
    else:
        yield field, float(dumped) if dumped is not None and math.isfinite(dumped) else None


def _domain_values(result: DomainResult) -> Values:
    values: Values = {
        field: result.unavailable.get(".".join(field), "it was not finite") if value is None else value
        for field, value in _leaves((), result.model_dump(include={"metrics", "adaptation"}))
    }
    for metric in result.metrics:
        after, source = values["metrics", metric, "after"], values["metrics", metric, "source"]
        gain = after if isinstance(after, str) else source if isinstance(source, str) else after - source
        values["metrics", metric, "gain"] = gain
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
        include={"training_seconds", "uncompressed"}, exclude_none=True
    )
    return {field: "it was not finite" if v is None else v for field, v in _leaves(("model",), dumped)}


Pairs = Sequence[tuple[MeasuredRun, MeasuredRun]]


def pairs_of(baseline: Sequence[MeasuredRun], runs: Sequence[MeasuredRun]) -> Pairs:
    by_seed = {measured.run.seed: measured for measured in baseline}
    return [(by_seed[measured.run.seed], measured) for measured in runs if measured.run.seed in by_seed]
