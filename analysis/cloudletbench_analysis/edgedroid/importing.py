"""Writes EdgeDroid's results as a results folder, so that the ordinary analysis reads them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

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
from cloudletbench.results.attempt import AttemptManifest, RunningInstance, Start
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.runs import Conclusion, Run
from cloudletbench.results.shard import ShardReport
from cloudletbench.text.scalars import dump_yaml
from cloudletbench_analysis.edgedroid.runs import EdgeDroidRun, read_runs
from cloudletbench_analysis.edgedroid.samples import ClientClock, missing_frames, samples_of, synchronised
from cloudletbench_analysis.judge import judge_attempt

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
        started_at=_timestamp(min(own["start"].min() for own in clients)),
        ended_at=_timestamp(max(own["end"].max() for own in clients)),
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
    columns |= {
        name: run.frames[name] for name in ("client_send", "client_recv", "server_recv", "server_send")
    }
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
    assignment = placement.assignment(
        setup,
        run,
        trace,
        "none",
        [RunningInstance(**dict(instance), url=_UNKNOWN) for instance in placement.instances],
    )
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


def _timestamp(milliseconds: float) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
