"""What EdgeDroid kept of a run, from its files for each run or else from its aggregated tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cloudletbench.errors import InputError
from cloudletbench.resources.population import MAX_USERS
from cloudletbench.results.files import first_error
from cloudletbench.text.files import read_text
from cloudletbench_analysis.edgedroid.tables import (
    FRAME_STATS,
    RUN_STATS,
    WHOLE_NUMBERS,
    read_frame_stats,
    read_run_stats,
)

MAX_STATS_BYTES = 256 * 2**20
RUN_FOLDER = re.compile(r"run_([0-9]{1,9})")
CLIENT_FILE = re.compile(r"[0-9]+_stats\.json")
SERVER_FILE = "server_stats.json"
SERVER_TIMES = ["server_recv", "server_send"]
_RENAMED = {"sent": "client_send", "recv": "client_recv", "server_sent": "server_send"}
"""From a client's file to the aggregated table."""


@dataclass(frozen=True)
class EdgeDroidRun:
    """All times are Unix milliseconds, by the NTP server's clock."""

    number: int
    """From 1."""
    clients: pd.DataFrame
    """client_id, start, end and success."""
    frames: pd.DataFrame
    """As in total_frame_stats.csv, with state_index. NaN is what was not recorded."""
    experiment_id: str | None = None


class _Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class _Frame(_Stored):
    frame_id: int = Field(ge=0, lt=WHOLE_NUMBERS["frame_id"].stop)
    sent: float
    recv: float
    feedback: bool
    server_recv: float = np.nan
    server_sent: float = np.nan
    state_index: float = Field(default=np.nan, multiple_of=1, lt=WHOLE_NUMBERS["state_index"].stop)


class _RunResults(_Stored):
    init: float
    end: float
    success: bool
    frames: list[_Frame]


class _ClientFile(_Stored):
    client_id: int = Field(ge=0, lt=MAX_USERS)
    experiment_id: str | None = None
    run_results: _RunResults


class _ServerFile(_Stored):
    server_offset: float


def client_files(folder: Path) -> dict[int, list[Path]]:
    """By the number of each run that has any."""
    found = {
        int(match[1]): sorted(path for path in run.iterdir() if CLIENT_FILE.fullmatch(path.name))
        for run in folder.iterdir()
        if (match := RUN_FOLDER.fullmatch(run.name)) and run.is_dir()
    }
    return {number: found[number] for number in sorted(found) if found[number]}


def read_runs(folder: Path) -> Iterator[EdgeDroidRun]:
    """The files of a run come first, since the aggregates may leave out its beginning and its end."""
    files = client_files(folder)
    aggregated: dict[int, pd.DataFrame] = {}
    if (folder / FRAME_STATS).exists():
        aggregated = _by_run(read_frame_stats(folder / FRAME_STATS))
    clients: dict[int, pd.DataFrame] = {}
    if aggregated.keys() - files.keys():
        if not (folder / RUN_STATS).exists():
            raise InputError(
                f"{folder} has no {RUN_STATS}, which says when each client ran and if it finished"
            )
        clients = _by_run(read_run_stats(folder / RUN_STATS))
    for number in sorted({*files, *aggregated, *clients}):
        if number in files:
            yield _from_files(number, files[number], aggregated.get(number))
            continue
        frames = aggregated.get(number, next(iter(aggregated.values())).iloc[:0])
        listed = set(clients[number]["client_id"]) if number in clients else set()
        if strangers := set(frames["client_id"]) - listed:
            raise InputError(f"{folder / RUN_STATS} lacks client_id {min(strangers)} of run_id {number - 1}")
        yield EdgeDroidRun(number, clients[number], frames)


def _by_run(table: pd.DataFrame) -> dict[int, pd.DataFrame]:
    """run_id counts from 0, and the folders from 1."""
    return {int(rows["run_id"].iloc[0]) + 1: rows for _, rows in table.groupby("run_id")}


def _from_files(number: int, paths: list[Path], aggregated: pd.DataFrame | None) -> EdgeDroidRun:
    files = [_read_json(path, _ClientFile) for path in paths]
    seen: dict[int, Path] = {}
    for path, file in zip(paths, files, strict=True):
        if (first := seen.setdefault(file.client_id, path)) != path:
            raise InputError(f"{first} and {path.name} are both of client {file.client_id}")
        _check_order(path, file.run_results)
    clients = pd.DataFrame(
        [(f.client_id, f.run_results.init, f.run_results.end, f.run_results.success) for f in files],
        columns=["client_id", "start", "end", "success"],
    )
    read = attrgetter(*_Frame.model_fields)
    frames = pd.DataFrame(
        [(file.client_id, *read(frame)) for file in files for frame in file.run_results.frames],
        columns=["client_id", *(_RENAMED.get(name, name) for name in _Frame.model_fields)],
        dtype=float,
    ).astype({"client_id": int, "frame_id": int, "feedback": bool})
    stamped = frames[SERVER_TIMES].where(frames[SERVER_TIMES] > 0)
    if stamped.notna().any(axis=None):
        # These two alone are in seconds, and by the server's own clock.
        server = paths[0].with_name(SERVER_FILE)
        frames[SERVER_TIMES] = stamped * 1000 + _read_json(server, _ServerFile).server_offset
    elif aggregated is not None:  # Early runs took them from tcpdump afterwards.
        keys = ["client_id", "frame_id"]
        rows = frames[keys].merge(aggregated, on=keys, how="left")
        # A table that was left over from an earlier experiment has the same numbers, but other times.
        frames[SERVER_TIMES] = rows[SERVER_TIMES][(rows["client_send"] - frames["client_send"]).abs() <= 1]
    else:
        frames[SERVER_TIMES] = np.nan
    return EdgeDroidRun(number, clients, frames, files[0].experiment_id)


def _check_order(path: Path, results: _RunResults) -> None:
    if results.end < results.init:
        raise InputError(f"{path}: end is before init")
    seen: set[int] = set()
    for frame in results.frames:
        if frame.recv < frame.sent:
            raise InputError(f"{path}: frame {frame.frame_id} was answered before it was sent")
        if frame.frame_id in seen:
            raise InputError(f"{path}: frame {frame.frame_id} is there twice")
        seen.add(frame.frame_id)


_File = TypeVar("_File", bound=_Stored)


def _read_json(path: Path, kind: type[_File]) -> _File:
    try:
        return kind.model_validate_json(read_text(path, limit=MAX_STATS_BYTES, noun="EdgeDroid's JSON"))
    except ValidationError as invalid:
        detail = first_error(invalid)
        raise InputError(f"{path} is damaged, or is not from EdgeDroid 1.0 ({detail})") from None
