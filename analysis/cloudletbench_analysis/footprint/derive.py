"""The footprint of the application that a results folder measured."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from cloudletbench.errors import InputError
from cloudletbench.footprint.identity import application_of, batching_of, links_of
from cloudletbench.manifests.loader import read_footprint
from cloudletbench.resources.footprint import NOTHING, POSITIVE, Calibration, Footprint
from cloudletbench.results.attempt import Provenance
from cloudletbench.results.files import first_error, read_record
from cloudletbench.results.prediction import FOOTPRINT
from cloudletbench.results.runs import Point, Verdict
from cloudletbench_analysis.footprint.fitting import fit_footprint, recalibrated
from cloudletbench_analysis.footprint.load import (
    drift_of,
    is_other_pace,
    lost_share,
    paces_of,
    with_concurrency,
)
from cloudletbench_analysis.footprint.measured import MeasuredRun, measure_run
from cloudletbench_analysis.samples.attempts import StoredAttempt, completed_attempts
from cloudletbench_analysis.samples.cache import cached, fingerprint
from cloudletbench_analysis.summary.summarise import read_provenance, read_setup
from cloudletbench_analysis.verdict.foreign_load import ForeignLoad

_FOOTPRINT: TypeAdapter[Footprint | None] = TypeAdapter(Footprint | None)
_ENOUGH_FRAMES = 100_000
_ENOUGH_LOADED_FRAMES = 20_000
_MOST_LOADS = 6
_FEW_RICH_FRAMES = 20
_OFTEN = 0.05
_MUCH_IDLING = 0.15
_Attempts = Sequence[StoredAttempt]


def derive_footprint(folder: Path, *, point: int | None = None) -> Footprint:
    """From `point` alone, or else the least loaded that answered, with its other paces and loads.

    Raises InputError.
    """
    provenance = read_provenance(folder)
    if provenance.simulation:
        return read_footprint(folder / FOOTPRINT)
    by_point: defaultdict[int, list[StoredAttempt]] = defaultdict(list)
    for attempt in completed_attempts(folder):
        if attempt.point.is_mixed:
            raise InputError(
                f"{folder} has pools or groups with their own applications, and a footprint describes one; "
                "run that application in an Experiment by itself"
            )
        if not (attempt.point.on_device or attempt.assignment.trace.conversations):
            by_point[attempt.point.index].append(attempt)
    if not by_point and any(trace.conversations for trace in provenance.traces.values()):
        raise InputError(
            f"{folder} has conversations, and a footprint describes only what frames cost, so neither a "
            "stand-in nor a simulation can be made from it"
        )
    if point is not None and by_point and point not in by_point:
        raise InputError(f"{folder} has no point {point}, only {', '.join(map(str, sorted(by_point)))}")
    candidates = [attempts for index, attempts in sorted(by_point.items()) if point in (None, index)]
    for attempts in sorted(candidates, key=lambda attempts: _disturbance(attempts[0].point)):
        attempts = _valid(attempts) or attempts
        others = _other_paces(folder, attempts[0].point, candidates)
        loaded = _with_more_users(attempts[0].point, candidates)
        read = [(fingerprint(folder, a.paths), _problems(a)) for a in chain(attempts, *others, loaded)]
        derive = partial(_derive, attempts, others, loaded, provenance)
        if footprint := cached(folder, "footprint", repr((provenance.nodes, read)), _FOOTPRINT, derive):
            return footprint
    raise InputError(f"{folder} has no completed run in which a backend answered users, so no footprint")


def _valid(attempts: _Attempts) -> list[StoredAttempt]:
    return [attempt for attempt in attempts if not _problems(attempt)]


def _other_paces(folder: Path, point: Point, candidates: Sequence[_Attempts]) -> list[_Attempts]:
    others = [attempts for attempts in candidates if attempts[0].point.trace_set != point.trace_set]
    if not others or _has_competition(point):
        return []
    setup = read_setup(folder)
    return [_valid(attempts) for attempts in others if is_other_pace(point, attempts[0].point, setup)]


def _with_more_users(point: Point, candidates: Sequence[_Attempts]) -> list[StoredAttempt]:
    """A run each of a few points that differ in nothing else, from the lightest load to the heaviest."""

    def rest(point: Point) -> object:
        return point.trace_set, point.backend, point.require_population().model_copy(update={"users": 1})

    found = [(_valid(a) or a)[0] for a in candidates if rest(a[0].point) == rest(point)]
    found = sorted((a for a in found if a.seat_count > point.users), key=lambda a: a.seat_count)
    places = np.linspace(0, len(found) - 1, min(len(found), _MOST_LOADS)).round().astype(int)
    return [found[place] for place in places if _shows_the_backend_alone(found[place])]


def _shows_the_backend_alone(attempt: StoredAttempt) -> bool:
    """Waiting for a link, or for another instance's work, would pass for waiting for a worker."""
    has_neighbours = attempt.point.backend.instances == "shared" and len(attempt.assignment.instances) > 1
    return not (attempt.links or has_neighbours or _has_competition(attempt.point))


def _derive(
    attempts: _Attempts, others: Sequence[_Attempts], loaded: _Attempts, provenance: Provenance
) -> Footprint | None:
    if not (runs := _measure(attempts)):
        return None
    other_runs = list(filter(None, map(_measure, others)))
    loaded_runs = [
        run for attempt in loaded if (run := measure_run(attempt, most_frames=_ENOUGH_LOADED_FRAMES))
    ]
    try:
        footprint = _footprint(runs, other_runs, provenance)
        return _under_load(footprint, runs, loaded_runs) if loaded_runs else footprint
    except ValidationError as invalid:
        cause = first_error(invalid)
        raise InputError(f"{attempts[0].folder} has samples that no footprint can hold ({cause})") from None


def _disturbance(point: Point) -> tuple[bool, bool, int]:
    return point.backend.app == "footprint", _has_competition(point), point.users


def _has_competition(point: Point) -> bool:
    return any(pool.competing_load and pool.competing_load.workers for pool in point.backend.resolved_pools())


def _problems(attempt: StoredAttempt) -> list[str]:
    verdict = read_record(Verdict, attempt.folder / attempt.paths.verdict)
    return [problem.reason for problem in verdict.problems] if verdict else []


def _was_disturbed(run: MeasuredRun) -> bool:
    """A run that met its objective is valid in spite of other work, but its costs are still too high."""
    return bool(_problems(run.attempt)) or ForeignLoad(run.attempt).lost_share > _MUCH_IDLING


def _measure(attempts: _Attempts) -> list[MeasuredRun]:
    runs: list[MeasuredRun] = []
    for attempt in attempts:
        room = _ENOUGH_FRAMES - sum(len(run.rows) for run in runs)
        if room > 0 and (run := measure_run(attempt, most_frames=room)):
            runs.append(run)
    return runs


def _footprint(
    runs: Sequence[MeasuredRun], others: Sequence[Sequence[MeasuredRun]], provenance: Provenance
) -> Footprint:
    rows = pd.concat([run.rows for run in runs], ignore_index=True)
    assignment, point, instance = runs[0].attempt.assignment, runs[0].attempt.point, runs[0].instance
    node = next((node for node in provenance.nodes if node.name == instance.node), None)
    gpu = node and next((value for label, value in node.gpu.items() if label.endswith("product")), None)
    pool = next(pool for pool in point.backend.resolved_pools() if pool.name == instance.pool)
    readings = runs[0].attempt.resources
    own = readings[(readings["instance"] == instance.name) & (readings["measure"] == "gpuUtilization")]
    # A local run ignores `gpu`, and reads only the cards that the backend's processes are on.
    on_gpu = pool.gpu is not None if provenance.runner == "cluster" else bool((own["value"] > 0).any())
    off_the_cpu = [] if on_gpu else list(_off_the_cpu(rows))
    # Our own application never waits for anything but a core.
    was_held_up = bool(off_the_cpu) and point.backend.app == "lego"
    calibration = Calibration(
        experiment=provenance.experiment,
        application=application_of(point.backend),
        trace_digest=assignment.trace.digest,
        trace_frames=assignment.trace.frames or None,
        users=point.users,
        cores=instance.cores,
        device="gpu" if on_gpu else "cpu",
        processor=(gpu if on_gpu else node and node.cpu_model) or None,
        links=links_of(point) if assignment.shaping != "none" else [],
        doubts=list(dict.fromkeys([*_doubts(runs, rows, point), *off_the_cpu])),
        disturbed=was_held_up or _has_competition(point) or any(map(_was_disturbed, runs)) or None,
        service_factors=_service_factors(runs),
    )
    extra_costs = [run.batch_extra_cost for run in runs if run.batch_extra_cost is not None]
    footprint = fit_footprint(
        rows,
        calibration,
        memory_bytes=max((run.memory_bytes for run in runs if run.memory_bytes), default=None),
        server_cpu_ms=float(np.mean([run.server_cpu_ms for run in runs])),
    )
    extra_cost = round(float(np.mean(extra_costs)), 4) if extra_costs else None
    # Other users' bursts would pass for slow spells.
    drift = drift_of([run.rows for run in runs]) if point.users == 1 else None
    # Fuller batches, not the machine, would make a faster pace cheaper.
    paces = None if batching_of(point.backend) else paces_of(runs, others, drift, on_gpu=on_gpu)
    found = {"batch_extra_cost": extra_cost, "paces": paces, "drift": drift}
    return footprint.model_copy(update={**found, "error_rate": round(lost_share(runs), 4) or None})


def _service_factors(runs: Sequence[MeasuredRun]) -> list[float] | None:
    least, most = np.mean([run.service_factors for run in runs], axis=0).tolist()
    return [max(round(least, 3), 0.001), round(most, 3)] if most > (1 + _OFTEN) * least else None


def _under_load(
    footprint: Footprint, runs: Sequence[MeasuredRun], loaded: Sequence[MeasuredRun]
) -> Footprint:
    known, backend = footprint.calibration, runs[0].attempt.point.backend
    if (batching := batching_of(backend)) and batching.max_size > 1:
        costs = (run.batch_extra_cost for run in (*reversed(loaded), *runs))
        extra_cost = next((round(cost, 4) for cost in costs if cost is not None), None)
        footprint = footprint.model_copy(update={"batch_extra_cost": extra_cost})
    elif backend.instances == "perUser":
        # An instance has one user however many there are, so load shows only in the CPU time.
        paces = paces_of(runs, [[run] for run in reversed(loaded)], None, on_gpu=known.device == "gpu")
        footprint = footprint.model_copy(update={"paces": footprint.paces or paces})
    elif known.service_factors:
        return footprint  # What a frame costs alone is not known, so neither is how many fit.
    else:
        footprint = with_concurrency(footprint, runs[0], loaded)
    users, doubts = max(run.attempt.seat_count for run in loaded), list(known.doubts)
    if problems := sorted({reason for run in loaded for reason in _problems(run.attempt)}):
        doubts.append(f"The runs under load were not valid ({', '.join(problems)}).")
    disturbed = any(map(_was_disturbed, loaded)) or known.disturbed
    return recalibrated(footprint, users=users, doubts=doubts, disturbed=disturbed)


def _off_the_cpu(rows: pd.DataFrame) -> Iterator[str]:
    has_cpu = rows["cpuMs"].notna().any()
    if has_cpu and (share := 1 - rows["cpuMs"].sum() / rows["serviceMs"].sum()) > _MUCH_IDLING:
        yield (
            f"Frames were off the CPU for {share:.0%} of their time, taken for waiting that needs no "
            "core. If other work held them up, measure again on an idle machine."
        )


def _doubts(runs: Sequence[MeasuredRun], rows: pd.DataFrame, point: Point) -> Iterator[str]:
    if point.backend.app == "footprint":
        yield "It was measured on a stand-in, not on the application."
    if _has_competition(point):
        yield "Competing load ran beside the backend, and lengthened its service times."
    if problems := sorted({reason for run in runs for reason in _problems(run.attempt)}):
        yield f"The runs were not valid ({', '.join(problems)})."
    for run in runs:
        yield from run.doubts
    if rows["cpuMs"].isna().all():
        yield "CPU use was not measured, so all service time is taken for CPU time."
    if rows["replyBytes"].isna().all():
        yield "Sizes were not recorded, so replies are taken to be empty."
    positive = rows[rows["effect"] == POSITIVE]
    if (~positive["awaited"]).sum() > _OFTEN * len(positive):
        yield "Positive feedback often came again within a step, but a footprint gives it once."
    if 0 < (rich := int((rows["effect"] != NOTHING).sum())) < _FEW_RICH_FRAMES:
        yield f"Only {rich} frames gave feedback, too few for the tail of their times."
    if positive.empty and not all(group.model.stream for group in point.groups):
        yield "No frame completed a step, so only stream users can be served."
    steps = runs[0].attempt.assignment.trace.steps
    if 0 < (completed := positive["step"].nunique()) < steps:
        yield f"Users completed only {completed} of {steps} steps."
