"""Writes EdgeDroid's results as a results folder, with its clocks put right and its gaps noted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cloudletbench.errors import InputError
from cloudletbench.manifests.edgedroid import config_in
from cloudletbench.manifests.edgedroid.config import Config, TraceTable, read_config
from cloudletbench.manifests.edgedroid.conversion import convert
from cloudletbench.plan.placement import place
from cloudletbench.plan.points import sweep_points
from cloudletbench.plan.provenance import new_provenance
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.experiment import MAX_USERS_PER_SHARD
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results import layout
from cloudletbench.results.attempt import AttemptManifest, RunningInstance, Start, timestamp
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.runs import Conclusion, Run
from cloudletbench.results.samples import FRAMES, TASKS, Feedback, FrameOutcome, Table, TaskOutcome
from cloudletbench.results.shard import BackendClock, ShardReport
from cloudletbench.text.scalars import dump_yaml
from cloudletbench_analysis.edgedroid.runs import SERVER_TIMES, EdgeDroidRun, read_runs
from cloudletbench_analysis.judge import judge_attempt
from cloudletbench_analysis.samples.attempts import TIMESTAMP_SLACK, fits_round_trip

_CLIENT_RESOLUTION_MS = 1.0
# Phones stamp whole milliseconds, and drift by a few in a run.
_TOLERATED_MS = 5.0


@dataclass(frozen=True)
class ClientClock:
    behind_ms: float = 0.0
    """What was added to the client's times."""
    error_ms: float | None = None
    """Of its one-way times. None if no one offset fits them, as when a clock was set during the run."""


def synchronised(run: EdgeDroidRun) -> tuple[EdgeDroidRun, dict[int, ClientClock]]:
    """With the clock of each client that has server times."""
    frames, clients = run.frames.copy(), run.clients.copy()
    processing = (frames["server_send"] - frames["server_recv"]).to_numpy()
    rtt = (frames["client_recv"] - frames["client_send"]).to_numpy()
    timed = frames[fits_round_trip(processing / 1000, rtt / 1000)]
    clocks = {int(own["client_id"].iloc[0]): _clock(own) for _, own in timed.groupby("client_id")}
    behind = {client: clock.behind_ms for client, clock in clocks.items()}
    for table, columns in ((frames, ("client_send", "client_recv")), (clients, ("start", "end"))):
        for column in columns:
            table[column] += table["client_id"].map(behind).fillna(0)
    return replace(run, frames=frames, clients=clients), clocks


def _clock(frames: pd.DataFrame) -> ClientClock:
    """NTP stated no bound. But no trip takes less than no time, so the quickest each way bound the offset."""
    up = float((frames["server_recv"] - frames["client_send"]).min())
    down = float((frames["client_recv"] - frames["server_send"]).min())
    if up + down < -1000 * TIMESTAMP_SLACK:
        return ClientClock()
    behind = (up - down) / 2 if min(up, down) < -_TOLERATED_MS else 0.0
    return ClientClock(behind, max(abs(up - behind), abs(down + behind)) + _CLIENT_RESOLUTION_MS)


_MOST_SKIPPED = 0.1
"""EdgeDroid's script skips the odd frame that it does not find in the packet capture."""
_LEAST_COVERED = 0.5
"""It also cuts 10 s from each end of a run."""


def missing_frames(run: EdgeDroidRun) -> Iterator[str]:
    """Each as a clause. The rest would pass for the whole, or a lighter load for the full one."""
    all_began, first_ended = run.clients["start"].max(), run.clients["end"].min()
    columns = (run.clients[name] for name in ("client_id", "success"))
    for client, success in zip(*columns, strict=True):
        frames = run.frames[run.frames["client_id"] == client]
        if frames.empty:
            yield f"client {client} has no frames"
            continue
        sent = int(frames["frame_id"].max() - frames["frame_id"].min()) + 1
        if sent - len(frames) > _MOST_SKIPPED * sent:
            yield f"client {client} sent at least {sent:,} frames, but {len(frames):,} are recorded"
        covered = min(frames["client_recv"].max(), first_ended) - max(frames["client_send"].min(), all_began)
        window = first_ended - all_began
        if success and window > 0 and covered < _LEAST_COVERED * window:
            yield (
                f"the frames of client {client} cover {max(covered, 0) / 1000:.1f} s of the "
                f"{window / 1000:.1f} s for which all clients ran"
            )


NO_STEP = 0


@dataclass(frozen=True)
class Samples:
    origin: float
    """Unix time of the first client's start, from which the samples count."""
    frames: bytes
    tasks: bytes
    clocks: list[BackendClock]
    steps: int
    """The most that a client is known to have completed."""


def samples_of(
    run: EdgeDroidRun, clocks: Mapping[int, ClientClock], *, instances: Mapping[int, str], steps: int | None
) -> Samples:
    """`instances` has each client's backend, and `steps` the task's length, if it is known."""
    origin = float(run.clients["start"].min())
    frames = run.frames.sort_values(["client_id", "frame_id"], ignore_index=True)
    state = frames["state_index"]
    # The backend greets the first frame without looking at it.
    told = frames["feedback"] & ~((frames["frame_id"] == 1) & ~(state > 0))
    advanced = told & ~(state < 0)
    reached = state.where(advanced).groupby(frames["client_id"]).ffill().fillna(0)
    before = reached.groupby(frames["client_id"]).shift(fill_value=0)
    has_steps = bool(state.notna().any())
    # Frames that were on their way when the task ended still show its last step.
    last_step = max(steps or 0, int(reached.max()) if len(frames) else 0, 1)
    sent = (frames["client_send"] - origin) / 1000
    frame_columns: dict[str, ArrayLike] = {
        "user": frames["client_id"],
        "task": 1,
        "step": np.minimum(before + 1, last_step) if has_steps else NO_STEP,
        "sent": sent,
        "answered": (frames["client_recv"] - origin) / 1000,
        "backendReceived": frames["server_recv"] / 1000,
        "backendSent": frames["server_send"] / 1000,
        "outcome": FrameOutcome.ANSWERED,
        "feedback": np.select([advanced, told], [Feedback.POSITIVE, Feedback.NEGATIVE], Feedback.NONE),
    }
    clients = run.clients
    task_columns: dict[str, ArrayLike] = {
        "user": clients["client_id"],
        "task": 1,
        "started": (clients["start"] - origin) / 1000,
        "ended": (clients["end"] - origin) / 1000,
        "outcome": np.where(clients["success"], TaskOutcome.FINISHED, TaskOutcome.GAVE_UP),
    }
    if has_steps:
        seen = clients["client_id"].map(reached.groupby(frames["client_id"]).max()).fillna(0)
        task_columns["stepsCompleted"] = np.where(clients["success"], last_step, seen)
    seconds = (float(clients["end"].max()) - origin) / 1000
    readings = [
        BackendClock.constant(instances[client], seconds, offset=origin / 1000, error=clock.error_ms / 1000)
        for client, clock in clocks.items()
        if clock.error_ms is not None
    ]
    stored = _parquet(FRAMES, len(frames), frame_columns), _parquet(TASKS, len(clients), task_columns)
    return Samples(origin / 1000, *stored, readings, last_step)


def _parquet(table: Table, length: int, known: Mapping[str, ArrayLike]) -> bytes:
    """The other columns are null, also those of whole numbers."""
    rows = table.blank(length)
    for name, values in known.items():
        rows[name] = values
    unknown = {column.name: np.zeros(length, bool) for column in table.columns if column.name not in known}
    return table.to_parquet(rows, present=unknown)


_UNKNOWN = "unknown"
_NOTES = (
    "The manifests only describe EdgeDroid's settings. Its results do not say which trace, seed, machines or "
    "network were used.",
    "EdgeDroid does not record how late its clients sent, so the checks of the emulator could not be made.",
)
# Unix milliseconds of the years 2001 and 2286.
_EARLIEST, _LATEST = 1e12, 1e13
# Our users' default time-out, and what EdgeDroid's tables cut from the end of a run.
_LONGEST_SILENCE_MS = 10_000


@dataclass(frozen=True)
class _Scenario:
    folder: Path
    config: Config
    runs: list[EdgeDroidRun]
    clocks: dict[int, dict[int, ClientClock]]
    """By run and client."""
    steps: int | None
    """None without a configuration."""


def import_results(folders: Sequence[Path], out: Path) -> None:
    """Several folders become a sweep of users. The summary and the report are left to the caller."""
    scenarios = sorted(map(_read_scenario, folders), key=lambda scenario: scenario.config.clients)
    setup, files = _setup(scenarios), ResultsFolder(out)
    files.put(layout.MANIFESTS, setup.to_yaml())
    number = 0
    for scenario, point in zip(scenarios, sweep_points(setup), strict=True):
        for run in scenario.runs:
            number += 1
            _put_run(
                files, setup, scenario, run, Run(number=number, point=point, repetition=run.number, seed=0)
            )
    clients = [run.clients for scenario in scenarios for run in scenario.runs]
    provenance = new_provenance(
        setup,
        "edgedroid",
        {},
        ("none", "EdgeDroid measures the real network"),
        started_at=timestamp(min(own["start"].min() for own in clients) / 1000),
        ended_at=timestamp(max(own["end"].max() for own in clients) / 1000),
        ending=Conclusion(
            phase="Complete", reason="Imported", message=f"Runs imported from EdgeDroid: {number}"
        ),
        seed=0,
        versions={},
        notes=[*(note for scenario in scenarios for note in _notes(scenario)), *_NOTES],
    )
    files.put(layout.PROVENANCE, provenance.to_json())


def _read_scenario(folder: Path) -> _Scenario:
    try:
        runs = list(read_runs(folder))
    except OSError as error:
        raise InputError(f"{error.filename or folder}: {error.strerror}") from None
    if not runs:
        raise InputError(
            f"{folder} holds no results of EdgeDroid: no run_1/00_stats.json or total_frame_stats.csv"
        )
    clocks = {}
    for index, run in enumerate(runs):
        _check_times(folder, run)
        run, clocks[run.number] = synchronised(run)
        runs[index] = _without_hung_time(run)
    # The files say what was run. The configuration may have been edited since, but knows of absent clients.
    clients = 1 + max(int(run.clients["client_id"].max()) for run in runs)
    config = _config_in(folder)
    steps = config.trace.steps if config else None
    name = runs[0].experiment_id or folder.resolve().name
    config = config or Config(name, clients, len(runs), TraceTable(steps=1, dir=_UNKNOWN))
    return _Scenario(folder, replace(config, clients=max(clients, config.clients)), runs, clocks, steps)


def _check_times(folder: Path, run: EdgeDroidRun) -> None:
    columns = {name: run.clients[name] for name in ("start", "end")}
    columns |= {name: run.frames[name] for name in ("client_send", "client_recv", *SERVER_TIMES)}
    for name, times in columns.items():
        if len(odd := times[(times < _EARLIEST) | (times > _LATEST)]):
            raise InputError(
                f"{folder}: a {name} of run {run.number} is {odd.iloc[0]}, not Unix milliseconds"
            )


def _without_hung_time(run: EdgeDroidRun) -> EdgeDroidRun:
    """A client that fails can hang for long. The lighter load of that time must stay out of the window."""
    clients = run.clients
    last_reply = clients["client_id"].map(run.frames.groupby("client_id")["client_recv"].max())
    gave_up_at = (last_reply + _LONGEST_SILENCE_MS).where(~clients["success"])
    return replace(run, clients=clients.assign(end=clients["end"].clip(upper=gave_up_at)))


def _config_in(folder: Path) -> Config | None:
    if (path := config_in(folder)) is None:
        return None
    try:
        return read_config(path)
    except InputError:
        if path.suffix == ".json":  # Results can do without it, and a note says so.
            return None
        raise


def _setup(scenarios: Sequence[_Scenario]) -> Setup:
    first = scenarios[0]
    documents = convert(first.config, folder=first.folder, keep_image=True).documents
    spec = documents[-1]["spec"]
    spec["emulator"] = {"usersPerShard": MAX_USERS_PER_SHARD}
    if scenarios[-1].config.clients > MAX_USERS_PER_SHARD:
        raise InputError(f"{scenarios[-1].folder}: the limit is {MAX_USERS_PER_SHARD} clients")
    for fewer, more in pairwise(scenarios):
        if fewer.config.clients == more.config.clients:
            raise InputError(
                f"{fewer.folder} and {more.folder} have as many clients, so they are no sweep of users; "
                "import them one by one, or give both to `report` or `compare`"
            )
    if len(scenarios) > 1:
        users = [scenario.config.clients for scenario in scenarios]
        spec["sweep"] = {"axes": [{"path": "population.users", "values": users}]}
    return Setup.from_yaml(dump_yaml(documents).encode())


def _put_run(files: ResultsFolder, setup: Setup, scenario: _Scenario, source: EdgeDroidRun, run: Run) -> None:
    placement = place(run.point, users_per_shard=MAX_USERS_PER_SHARD)
    instances = {seat.user: seat.instance for seat in placement.seats}
    samples = samples_of(source, scenario.clocks[source.number], instances=instances, steps=scenario.steps)
    trace = TraceInfo(
        digest=_UNKNOWN, steps=samples.steps, frames=0, fps=scenario.config.trace.fps, size_bytes=0
    )
    running = [RunningInstance(**dict(instance), url=_UNKNOWN) for instance in placement.instances]
    assignment = placement.assignment(setup, run, {run.point.trace_set: trace}, "none", running)
    report = ShardReport(
        shard=0,
        node=_UNKNOWN,
        outcome="completed",
        frame_rows=len(source.frames),
        task_rows=len(source.clients),
        seconds=float(source.clients["end"].max()) / 1000 - samples.origin,
        clocks=samples.clocks,
        missing=list(missing_frames(source)),
    )
    paths = assignment.paths
    files.put(paths.assignment, assignment.to_json())
    files.put(paths.start, Start(at=samples.origin).to_json())
    files.put(paths.frames(0, 0), samples.frames)
    files.put(paths.tasks(0, 0), samples.tasks)
    files.put(paths.shard_report(0), report.to_json())
    files.put(paths.manifest, AttemptManifest(run=run, outcome="completed").to_json())
    judge_attempt(files.root, paths)


def _notes(scenario: _Scenario) -> Iterator[str]:
    found, planned = len(scenario.runs), scenario.config.runs
    shortfall = f", which holds {found} of its {planned} runs" if found < planned else ""
    yield f"Imported from EdgeDroid's results in {scenario.folder.resolve()}{shortfall}."
    if scenario.steps is None:
        yield "It has no readable configuration, so apart from users and runs, the manifests hold defaults."
    clocks = [(run, *pair) for run, of_run in scenario.clocks.items() for pair in of_run.items()]
    if off := [(abs(clock.behind_ms), run, client) for run, client, clock in clocks if clock.behind_ms]:
        most, run, client = max(off)
        yield (
            f"Clocks that were off and are corrected: {len(off)} of {len(clocks)}. The furthest, by "
            f"{most:,.0f} ms, is that of client {client} in run {run}."
        )
    if unfit := [(run, client) for run, client, clock in clocks if clock.error_ms is None]:
        yield (
            f"Clocks that changed during a run, whose one-way times are left out: {len(unfit)} of "
            f"{len(clocks)}. The first is that of client {unfit[0][1]} in run {unfit[0][0]}."
        )
