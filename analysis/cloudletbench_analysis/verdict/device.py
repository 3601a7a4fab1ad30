"""What keeps the figures of runs on the device from meaning what they seem to."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.resources.models import ModelSettings
from cloudletbench.resources.trace_info import LEGACY_CORRUPTIONS
from cloudletbench.resources.vision import Vision
from cloudletbench.results.runs import Problem, Run, Verdict
from cloudletbench_analysis.samples.device import MeasuredRun, pairs_of, read_run

_SLEEP_SECONDS = 2.0


def _unreadable(error: InputError) -> Problem:
    return Problem(
        reason="SamplesMissing",
        message=f"A run is left out: {error}.",
        remedy="Fetch or copy the results folder again, or run the Experiment again.",
    )


def _run_problems(measured: MeasuredRun) -> Iterator[Problem]:
    if measured.slept_seconds > _SLEEP_SECONDS:
        yield Problem(
            reason="MachineSlept",
            message=f"Run {measured.run.number} stood still for {measured.slept_seconds:.1f} s.",
            remedy="Keep the machine awake during a run, with caffeinate or systemd-inhibit.",
        )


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


def judge_run(folder: Path, run: Run) -> Verdict:
    _, problems = read_and_check(folder, run)
    point = run.point.index
    return Verdict(run=run.number, attempt=run.attempt, point=point, outcome="completed", problems=problems)


def read_and_check(folder: Path, run: Run) -> tuple[MeasuredRun | None, list[Problem]]:
    try:
        measured = read_run(folder, run)
    except InputError as error:
        return None, [_unreadable(error)]
    return measured, list(_run_problems(measured))
