"""The footprint of the original LEGO application, from its verdict and CPU time on each recorded frame."""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._data import DATA
from cloudletbench.cache import default_cache
from cloudletbench.resources.footprint import NEGATIVE, NOTHING, POSITIVE, Calibration, Footprint
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces.sources import materialise
from cloudletbench.traces.stored import open_trace
from cloudletbench.traces.trace import Trace
from cloudletbench_analysis.footprint.fitting import fit_footprint

_EFFECTS = {"target_state": POSITIVE, "wrong_state": NEGATIVE}
# The table has no reply sizes. These are the built-in lego application's.
_POOR_REPLY_BYTES, _RICH_REPLY_BYTES = 150, 52_000


def add_data_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, default=DATA, help="the folder that holds lego/")


def recording(data: Path) -> Path:
    path = (data / "lego" / "HeadTrace2").resolve()
    if not path.is_dir():
        sys.exit(f"there is no {path}; give --data")
    return path


def load_trace(data: Path) -> Trace:
    spec = TraceSetSpec.parse({"recording": {"path": str(recording(data))}})
    return open_trace(materialise(spec, cache=default_cache())[0])


def verdicts(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / "lego" / "HeadTrace2-original-verdicts.csv")


def original_footprint(data: Path, trace: Trace) -> Footprint:
    table = verdicts(data)
    effect = table["verdict"].map(_EFFECTS).fillna(NOTHING)
    rows = pd.DataFrame(
        {
            "step": table["step"] - 1,
            "frame": table["frame"] - 1,
            "effect": effect,
            "awaited": True,
            "task": 1,
            "serviceMs": table["cpu_ms"],
            "cpuMs": table["cpu_ms"],
            "requestBytes": [len(frame) for step in trace.steps for frame in step],
            "replyBytes": np.where(effect == NOTHING, _POOR_REPLY_BYTES, _RICH_REPLY_BYTES),
            "networkMs": np.nan,
        }
    )
    calibration = Calibration(
        experiment="HeadTrace2-original-verdicts",
        application="gabriel-lego",
        trace_digest=trace.digest,
        trace_frames=len(rows),
        users=1,
        cores=1,
        doubts=["Reply sizes were not measured. They are those of the built-in lego application."],
    )
    return fit_footprint(rows, calibration)
