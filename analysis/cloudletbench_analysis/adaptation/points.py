"""The summaries of an Experiment's points on the device, and the verdict of one attempt."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.adaptation import DeviceFigures, DomainSummary, RunFigures
from cloudletbench.results.figures import FrameKind, Frames, StepCounts, Tasks, Users
from cloudletbench.results.runs import Point, Problem, Run, Verdict
from cloudletbench.results.summary import EmulatorHealth, PointRun, PointSummary, Window
from cloudletbench_analysis.adaptation.contrasts import contrasts_of
from cloudletbench_analysis.adaptation.pooling import pool
from cloudletbench_analysis.adaptation.readings import MeasuredRun, read_run
from cloudletbench_analysis.adaptation.validity import point_problems, run_problems, unreadable
from cloudletbench_analysis.summary.distribution import significant

NO_USERS = "it ran on the device, without users"


def judge_run(folder: Path, run: Run) -> Verdict:
    _, problems = _read(folder, run)
    point = run.point.index
    return Verdict(run=run.number, attempt=run.attempt, point=point, outcome="completed", problems=problems)


def summarise_points(
    folder: Path, completed: Iterable[Run], traces: Mapping[str, TraceInfo], confidence: float
) -> list[PointSummary]:
    by_point: dict[int, list[Run]] = {}
    for run in completed:
        by_point.setdefault(run.point.index, []).append(run)
    points: list[PointSummary] = []
    earlier: list[list[MeasuredRun]] = []
    for _, runs in sorted(by_point.items()):
        read = [_read(folder, run) for run in runs]
        measured = [one for one, _ in read if one]
        problems = [problem for _, own in read for problem in own]
        problems += point_problems(measured, earlier) if measured else ()
        listed = [
            PointRun(
                run=run.number,
                attempt=run.attempt,
                repetition=run.repetition,
                valid=not own,
                counted=one is not None,
                problems=[problem.reason for problem in own],
                window=None,
            )
            for run, (one, own) in zip(runs, read, strict=True)
        ]
        point = _without_users(runs[0].point, traces[runs[0].point.trace_set], listed, problems)
        if measured:
            figures = {
                "domains": _domains(measured, confidence),
                "device": _whole(measured, earlier, confidence),
            }
            point = point.model_copy(update=figures)
            earlier.append(measured)
        points.append(point)
    return points


def _read(folder: Path, run: Run) -> tuple[MeasuredRun | None, list[Problem]]:
    try:
        measured = read_run(folder, run)
    except InputError as error:
        return None, [unreadable(error)]
    return measured, list(run_problems(measured))


def _domains(runs: Sequence[MeasuredRun], confidence: float) -> list[DomainSummary]:
    """The TraceSet decides the domains and their order, so all repetitions have the same."""
    return [
        DomainSummary.model_validate(
            pool(values, confidence)
            | result.model_dump(include={"index", "name", "test_samples", "corruption", "stream"})
        )
        for result, *values in zip(runs[0].results, *(run.domains for run in runs), strict=False)
    ]


def _whole(
    runs: Sequence[MeasuredRun], earlier: Sequence[Sequence[MeasuredRun]], confidence: float
) -> DeviceFigures:
    own = [
        RunFigures(
            run=one.run.number,
            repetition=one.run.repetition,
            seed=one.run.seed,
            device=one.device,
            model=one.model,
            method=one.method,
            figures={
                ".".join(field): significant(v) for field, v in one.whole.items() if not isinstance(v, str)
            },
        )
        for one in runs
    ]
    rest = {
        "metric": runs[0].method.metric,
        "runs": own,
        "contrasts": contrasts_of(runs, earlier, confidence),
    }
    return DeviceFigures.model_validate(pool([one.whole for one in runs], confidence) | rest)


def _without_users(
    point: Point, trace: TraceInfo, runs: list[PointRun], problems: list[Problem]
) -> PointSummary:
    """With the keys that every point has, so that one reader serves all results."""
    no_frames = FrameKind(count=0, rtt_ms=None, uplink_ms=None, processing_ms=None, downlink_ms=None)
    nulls = ("objectiveMet", "objectiveRttMs", "experience", "feedbackRich.rttMs", "feedbackPoor.rttMs")
    return PointSummary(
        index=point.index,
        name=point.name,
        parameters=point.parameters,
        trace_set=point.trace_set,
        synthetic=trace.synthetic,
        valid=not problems,
        problems=problems,
        runs=runs,
        interval_basis="runs",
        unavailable=dict.fromkeys(nulls, NO_USERS),
        objective_message=NO_USERS,
        population_users=0,
        users=Users(),
        frames=Frames(),
        feedback_rich=no_frames,
        feedback_poor=no_frames,
        step_counts=StepCounts(),
        tasks=Tasks(),
        window=Window(seconds=0, run_seconds=0, overlapped=False, left_out=Frames(), left_out_share=None),
        emulator=EmulatorHealth.model_validate(
            dict.fromkeys(EmulatorHealth.model_fields) | {"interfaces": [], "shared_nodes": []}
        ),
        experience=None,
        experience_shares=None,
        objective_met=None,
        objective_supported=False,
        objective_rtt_ms=None,
        intervals={},
        too_few_samples={},
        curves={},
        criteria=[],
        backend_failures=[],
        steps=[],
        groups=[],
        pools=[],
        nodes=[],
        probes=[],
        clusters=[],
    )
