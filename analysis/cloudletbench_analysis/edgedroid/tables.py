"""EdgeDroid's aggregated CSV tables, also as a spreadsheet saves them."""

import math
import re
from array import array
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cloudletbench.limits import MAX_STEPS
from cloudletbench.resources.population import MAX_USERS
from cloudletbench.text.files import FileError
from cloudletbench.text.tables import Table

FRAME_STATS, RUN_STATS = "total_frame_stats.csv", "total_run_stats.csv"
FRAME_COLUMNS = (
    *("client_id", "client_recv", "client_send", "feedback", "frame_id"),
    *("server_recv", "server_send", "run_id"),
)
RUN_COLUMNS = ("client_id", "end", "run_id", "start", "success")
WHOLE_NUMBERS = {
    "client_id": range(MAX_USERS),
    "run_id": range(10**9),
    "frame_id": range(2**31),
    "state_index": range(-(2**31), MAX_STEPS + 1),
}

_MAY_BE_EMPTY = ("server_recv", "server_send", "state_index")
_NOT_RECORDED = {"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none"}
_TYPES = {"client_id": int, "run_id": int, "frame_id": int, "feedback": bool, "success": bool}
_TRUTHS = {"true": 1.0, "1": 1.0, "1.0": 1.0, "false": 0.0, "0": 0.0, "0.0": 0.0}
# A spreadsheet that shows 1.52633E+12 saves just that.
_ROUNDED = re.compile(r"-?[0-9][.,][0-9]{1,11}[eE]\+[0-9]+")


def read_frame_stats(path: Path) -> pd.DataFrame:
    frames = _read(path, FRAME_COLUMNS, optional=["state_index"])
    _refuse(path, frames["client_recv"] < frames["client_send"], "client_recv is before client_send")
    twice = frames.duplicated(["client_id", "run_id", "frame_id"])
    _refuse(path, twice, "this frame of this client and run is there twice")
    if "state_index" not in frames or not (frames["state_index"] >= 0).any():  # Its script fills in -1.
        frames["state_index"] = np.nan
    return frames


def read_run_stats(path: Path) -> pd.DataFrame:
    runs = _read(path, RUN_COLUMNS)
    _refuse(path, runs["end"] < runs["start"], "end is before start")
    _refuse(path, runs.duplicated(["client_id", "run_id"]), "this client and run are there twice")
    return runs


def _refuse(path: Path, wrong: "pd.Series[bool]", reason: str) -> None:
    if wrong.any():
        raise FileError(path, int(wrong.index[wrong][0]), reason)


def _read(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """The rows are indexed by their line in the file."""
    table = Table.read(
        path, {name: [name.replace("_", "")] for name in (*required, *optional)}, required=required
    )
    lines, columns = array("q"), {name: array("d") for name in table.columns}
    for row in table.rows():
        if any(row.values()):
            lines.append(table.line)
            for name, cell in row.items():
                columns[name].append(_value(table, name, cell))
    if not lines:
        raise FileError(path, None, "it has no rows")
    rows = pd.DataFrame({name: np.asarray(values) for name, values in columns.items()}, np.asarray(lines))
    return rows.astype({name: _TYPES.get(name, float) for name in columns})


def _value(table: Table, column: str, cell: str) -> float:
    if column in _MAY_BE_EMPTY and cell.lower() in _NOT_RECORDED:
        return math.nan
    if not cell:
        raise table.error(f"{column} is empty")
    if _TYPES.get(column) is bool:
        if (truth := _TRUTHS.get(cell.lower())) is None:
            raise table.error(f"{column} is {cell!r:.40}, not True or False")
        return truth
    try:
        number = float(table.plain_number(cell))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise table.error(f"{column} is {cell!r:.40}, not a plain number")
    if allowed := WHOLE_NUMBERS.get(column):
        if not (number.is_integer() and int(number) in allowed):
            raise table.error(f"{column} is {cell:.40}, not a count below {allowed.stop:,}")
    elif "+" in cell and _ROUNDED.fullmatch(cell):
        raise table.error(f"{column} was rounded to {cell}, as by a spreadsheet; use the original file")
    return number
