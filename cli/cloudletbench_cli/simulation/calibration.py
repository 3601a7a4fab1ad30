"""Measures the backend here with a few short runs: one user, then more until it is saturated."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console

from cloudletbench.errors import InputError, RunError
from cloudletbench.footprint.costs import cpu_share, mean_service_ms
from cloudletbench.footprint.identity import application_of, batching_of
from cloudletbench.manifests import Manifests
from cloudletbench.plan.points import sweep_points
from cloudletbench.plan.schedule import all_finished, next_run
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench.resources.footprint import Footprint
from cloudletbench.resources.population import PopulationSpec, ResolvedGroup
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results import layout
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.runs import EMULATOR_PROBLEMS, Conclusion, Point, Run, Verdict
from cloudletbench_analysis.footprint.derive import derive_footprint
from cloudletbench_analysis.footprint.messages import describe_origin
from cloudletbench_cli.interrupts import catching_interrupts
from cloudletbench_cli.local.experiment import LocalExperiment
from cloudletbench_cli.local.study import prepare
from cloudletbench_cli.outputs import locked_folder

_FEWEST_SECONDS, _MOST_SECONDS = 15.0, 180.0
"""Of the run of one user. Between them it plays the whole trace."""
_STEPS, _SECONDS_FOR_STEPS = 30, 30.0
"""Each step gives one feedback-rich frame, so a short trace is repeated for up to so long."""
_LOADED_SECONDS = 10.0
_COMPUTING_SECONDS = 30.0
"""A virtual core has slow and fast spells of several seconds, which a shorter run takes for its cost."""
_FRAMES_A_WORKER = 20
"""A loaded run is long enough for so many."""
_OVERLOAD, _GROWTH, _NEAR_THE_KNEE = 2.5, 3, 0.65
_MOST_USERS = 200
"""One emulator's."""
_MOST_INSTANCES_A_CORE = 4
_NEGLIGIBLE = 0.1
_ELSEWHERE = (
    "Measure one instance where it can run, without links, in a sweep of population.users over 1 and enough "
    "users to saturate it. Then give those results as --from."
)


def calibrate(setup: Setup, manifests: Manifests, folder: Path, console: Console) -> Footprint:
    """`folder` becomes an ordinary results folder, from which `--from` derives the same footprint."""
    points = sweep_points(setup)
    if (applications := len({application_of(point.backend) for point in points})) > 1:
        raise InputError(
            f"cannot calibrate a sweep over {applications} applications, since a footprint is of one. "
            "Simulate each in its own Experiment or, if they cost the same, give one's results as --from."
        )
    try:
        study = prepare(calibration_setup(setup, points), manifests, folder=None, console=console)
    except InputError as error:
        raise InputError(f"cannot calibrate on this machine: {error}\n{_ELSEWHERE}") from None
    (trace,) = study.provenance.traces.values()
    endpoint = study.setup.spec.backend.endpoint
    # Something that already runs may have real users, so it gets no more load than `run` would give it.
    asked = setup.spec.capacity.max_users if setup.spec.capacity else max(p.users for p in points)
    plan = CalibrationPlan(
        study.setup, trace, folder, most_users=min(asked, _MOST_USERS) if endpoint else _MOST_USERS
    )
    console.print(
        f"Calibrating: {plan.seconds_alone:.0f} s with one user, then short runs with up to "
        f"{plan.most_users} until {'the endpoint' if endpoint else 'the backend'} is saturated."
    )
    with locked_folder(folder), catching_interrupts() as interrupts:
        summary = LocalExperiment(
            study, ResultsFolder(folder.resolve()), None, console, interrupts, plan
        ).start()
    if summary.phase != "Complete":
        raise RunError(
            f"the calibration did not finish: {summary.message}\nIts runs and logs are in {folder}."
        )
    footprint = derive_footprint(folder)
    console.print(describe_origin(footprint))
    console.print(f"To predict again without measuring: --from {folder}", soft_wrap=True)
    return footprint


def calibration_setup(setup: Setup, points: Sequence[Point]) -> Setup:
    """One user and one instance of the first point, with no link. Raises InputError."""
    point = points[0]
    if point.backend.template:
        raise InputError("a template runs only on a cluster, with `cloudletbench run --cluster`")
    assert setup.population is not None
    groups = [group for other in points for group in other.groups if group.users]
    spec = {
        "traceSet": point.trace_set,
        "population": setup.population.name,
        "backend": _one_instance(point, groups[0].pool),
        "shaping": "none",
        "seed": setup.spec.seed,
        "retries": setup.spec.retries,
    }
    trace_sets = {point.trace_set: setup.trace_sets[point.trace_set]}
    return replace(setup, trace_sets=trace_sets).with_specs(ExperimentSpec.parse(spec), _one_user(groups))


def _one_instance(point: Point, name: str | None) -> dict[str, Any]:
    pool = next(pool for pool in point.backend.resolved_pools() if name in (None, pool.name))
    backend = point.backend.written() | pool.written()
    # The simulator adds each of these itself, as it does the pauses of a limit below one core.
    left_out = {"name", "pools", "replicas", "competingLoad", "simulation"}
    if "selector" in backend.get("observe", ()):
        left_out.add("observe")  # A calibration is a local run.
    if pool.resources and (pool.resources.cpu_limit or 1) < 1:
        backend["resources"] = {"limits": {"cpu": "1"}}
    return {field: value for field, value in backend.items() if field not in left_out}


def _one_user(groups: Sequence[ResolvedGroup]) -> PopulationSpec:
    """It sends every frame that it can, one at a time, so that no queue grows without end."""
    with_task = [group for group in groups if not group.model.stream]
    first = (with_task or groups)[0]
    return PopulationSpec.parse(
        {
            "users": 1,
            "arrival": {"window": "1s"},
            "model": {"stoic": {}} if with_task else {"stream": {}},
            "tokens": 1,
            "frameTimeout": f"{max(first.frame_timeout, _LOADED_SECONDS):.3f}s",
            **({"camera": first.camera.written()} if first.camera else {}),
        }
    )


class CalibrationPlan:
    """Stands in for `next_run`. Each run is another point of a sweep, which grows as the runs are chosen."""

    def __init__(self, setup: Setup, trace: TraceInfo, folder: Path, *, most_users: int) -> None:
        self._setup, self._trace, self._folder, self.most_users = setup, trace, folder, most_users
        has_task = setup.population and setup.population.spec.model and setup.population.spec.model.stoic
        for_steps = min(_STEPS * trace.seconds / trace.steps, _SECONDS_FOR_STEPS) if has_task else 0
        self.seconds_alone = math.ceil(min(max(trace.seconds + 2, for_steps, _FEWEST_SECONDS), _MOST_SECONDS))
        self._users: list[int] = []
        self._run: Run | None = None

    def __call__(self, _: Setup, verdicts: Sequence[Verdict]) -> Run | Conclusion:
        if verdicts and verdicts[-1].outcome != "completed":
            again = next_run(self._setup, verdicts[-1:])
            assert self._run is not None
            if isinstance(again, Conclusion):
                return again
            return self._run.model_copy(update={"attempt": again.attempt})
        users, seconds = 1, self.seconds_alone
        if verdicts:
            try:
                footprint = derive_footprint(self._folder)
            except InputError:
                return Conclusion(phase="Failed", reason="NoAnswers", message="the backend answered no frame")
            if (following := self._next_users(footprint, verdicts[-1])) is None:
                return all_finished(len(self._users))
            users = following
            least = _COMPUTING_SECONDS if (cpu_share(footprint) or 0) > 0.5 else _LOADED_SECONDS
            seconds = math.ceil(max(least, _FRAMES_A_WORKER * mean_service_ms(footprint) / 1000))
        self._users.append(users)
        sweep = {"axes": [{"path": "population.users", "values": self._users}]}
        spec = ExperimentSpec.parse(
            self._setup.spec.written() | {"sweep": sweep, "duration": f"{self.seconds_alone}s"}
        )
        setup = self._setup.with_specs(spec)
        ResultsFolder(self._folder).put(layout.MANIFESTS, setup.to_yaml())
        number = len(self._users)
        self._run = Run(
            number=number,
            point=sweep_points(setup)[-1],
            repetition=1,
            seed=spec.seed + number,
            duration=seconds,
        )
        return self._run

    def _next_users(self, footprint: Footprint, last: Verdict) -> int | None:
        """None when enough is known."""
        known, backend, tried = footprint.concurrency, self._setup.spec.backend, self._users
        seconds = max(mean_service_ms(footprint) / 1000, 1e-6)
        demand = min(1.0, self._trace.fps * seconds)  # The share of a worker that one user keeps busy.
        if known and known.saturated:
            cost = footprint.paces[-1].cost_factor if footprint.paces else 1
            is_plain = abs(cost - 1) < _NEGLIGIBLE and (cpu_share(footprint) or 1) < 0.5
            between = round(_NEAR_THE_KNEE * known.workers / demand / cost)
            is_wanted = tried[-1] == max(tried) and not is_plain and 1 < between < 0.5 * tried[-1]
            return between if is_wanted and between not in tried else None
        cores = footprint.calibration.cores or 1
        if len(tried) == 1:
            most = _MOST_INSTANCES_A_CORE * math.ceil(cores) if backend.instances == "perUser" else math.inf
            # Even a single worker should answer them all well before they time out.
            answerable = max(_GROWTH, _LOADED_SECONDS / 2 / seconds)
            users = int(min(math.ceil(_OVERLOAD * cores / demand), answerable, most, self.most_users))
            return users if users > 1 else None
        has_no_workers = backend.instances == "perUser" or (
            (batching := batching_of(backend)) and batching.max_size > 1
        )
        is_spent = any(problem.reason in EMULATOR_PROBLEMS for problem in last.problems)
        if has_no_workers or is_spent or tried[-1] < max(tried) or tried[-1] >= self.most_users:
            return None
        if known is None or footprint.calibration.failed_beyond is not None:
            # It crashed, or frames timed out, so that the run tells nothing of its workers.
            fewer = round(math.sqrt(tried[-1] * tried[-2]))
            return fewer if fewer not in tried else None
        return min(_GROWTH * tried[-1], self.most_users)
