"""Writes results as EdgeDroid's aggregated tables, for the scripts that read those."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from cloudletbench.errors import InputError, RunError
from cloudletbench.manifests.edgedroid.conversion import object_name
from cloudletbench.results.attempt import Start, unix_time
from cloudletbench.results.files import read_record
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.samples import GAVE_UP
from cloudletbench.results.summary import PointSummary
from cloudletbench_analysis.edgedroid.tables import FRAME_COLUMNS, FRAME_STATS, RUN_COLUMNS, RUN_STATS
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.summary.summarise import Source


def export_results(source: Source, out: Path) -> Iterator[tuple[PointSummary, Path]]:
    """Yields each point once its folder is written. That is `out` itself where there is only one."""
    points = [point for point in source.summary.points if point.population_users]
    if not points:
        raise InputError(f"{source.folder} has no completed run with users, so there are no frames to export")
    if any(point.applications for point in points):
        raise InputError(
            f"{source.folder} has several applications, and EdgeDroid's tables hold one; "
            "`cloudletbench report --tables DIR` writes their figures as CSV"
        )
    if not (points := [point for point in points if not point.has_conversations]):
        raise InputError(
            f"{source.folder} has conversations, and EdgeDroid's tables hold only frames; "
            "`cloudletbench report --tables DIR` writes their figures as CSV"
        )
    if not (source.folder / "runs").exists():
        raise InputError(f"{source.folder} was kept without its samples, so there are no frames to export")
    for point in points:
        folder = out if len(points) == 1 else out / f"{point.index}-{object_name(point.label)}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _export_point(source, point, folder)
        except OSError as error:
            raise RunError(f"cannot write in {folder}: {error.strerror}") from error
        yield point, folder


def _export_point(source: Source, point: PointSummary, folder: Path) -> None:
    with (folder / FRAME_STATS).open("w") as frames_file, (folder / RUN_STATS).open("w") as runs_file:
        for run_id, run in enumerate(run for run in point.runs if run.counted):
            attempt = StoredAttempt(source.folder, AttemptPaths(run.run, run.attempt))
            start = read_record(Start, source.folder / attempt.paths.start)
            origin = start.at if start else unix_time(source.provenance.started_at)
            tables = (
                (frames_file, _frames(attempt, origin * 1000), FRAME_COLUMNS),
                (runs_file, _clients(attempt, origin * 1000), RUN_COLUMNS),
            )
            if attempt.unreadable:
                raise InputError(f"{source.folder / min(attempt.unreadable)} is damaged")
            for file, table, columns in tables:
                table.assign(run_id=run_id)[list(columns)].to_csv(
                    file, header=run_id == 0, index=False, float_format="%.3f", lineterminator="\n"
                )


def _frames(attempt: StoredAttempt, origin: float) -> pd.DataFrame:
    frames = attempt.frames().dropna(subset="sent").sort_values(["user", "sent"], kind="stable")
    sent = origin + frames["sent"] * 1000
    table = pd.DataFrame(
        {
            "client_id": frames["user"],
            "frame_id": frames.groupby("user").cumcount() + 1,
            "feedback": frames["rich"],
            "client_send": sent,
            "server_recv": sent + frames["uplinkMs"],
            "server_send": sent + frames["uplinkMs"] + frames["processingMs"],
            "client_recv": sent + frames["rttMs"],
        }
    )
    return table.dropna(subset="client_recv")


def _clients(attempt: StoredAttempt, origin: float) -> pd.DataFrame:
    tasks = attempt.tasks
    finished, gave_up = tasks["outcome"] == "finished", tasks["outcome"].cat.codes.isin(GAVE_UP)
    return pd.DataFrame(
        {
            "start": origin + tasks.groupby("user")["started"].min() * 1000,
            "end": origin + tasks.groupby("user")["ended"].max() * 1000,
            "success": finished.groupby(tasks["user"]).any() & ~gave_up.groupby(tasks["user"]).any(),
        }
    ).reset_index(names="client_id")
