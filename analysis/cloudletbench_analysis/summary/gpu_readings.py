"""Tells the GPU readings that were made within some time from older ones that were only repeated in it."""

import numpy as np
import pandas as pd

from cloudletbench_analysis.summary.attempts import StoredAttempt

_REFRESH_SECONDS = 30.0
"""The DCGM exporter's default. It serves its last values in between, without saying how old they are."""
_SAMPLE_SECONDS = 1.0
"""The longest time that the driver's utilization looks back."""
_ENGINE_ACTIVE = "gpuEngineActive"
_MEASURES = ("gpuUtilization", "gpuMemoryBytes", "gpuPowerWatts", _ENGINE_ACTIVE)


def without_stale_gpu_readings(
    attempt: StoredAttempt, readings: pd.DataFrame, start: float, end: float
) -> pd.DataFrame:
    """Also gives MIG instances their `gpuUtilization`. Only pods' readings come from an exporter."""
    pods = [instance.name for instance in attempt.assignment.instances if instance.pod]
    exported = readings["measure"].isin(_MEASURES) & readings["instance"].isin(pods)
    if not exported.any():
        return readings
    kept = [readings[~exported]]
    for _, rows in readings[exported].groupby("instance"):
        first = _first_refresh(rows, start + _SAMPLE_SECONDS)
        # A mean since the previous refresh needs that one to lie within the time too.
        is_mean = rows["measure"] == _ENGINE_ACTIVE
        since = np.where(is_mean, _first_refresh(rows, first), first)
        fresh = rows[(rows["time"] >= since) & (rows["time"] <= end)]
        kept.append(
            fresh.assign(measure=fresh["measure"].astype(str).replace(_ENGINE_ACTIVE, "gpuUtilization"))
        )
    return pd.concat(kept).sort_values("time", kind="stable", ignore_index=True)


def _first_refresh(rows: pd.DataFrame, after: float) -> float:
    """The time by which the exporter has surely refreshed: when any value changed, or after its interval."""
    values = rows[rows["time"] >= after].pivot_table("value", "time", "measure")
    changed = values.index[(values.diff().abs() > 0).any(axis="columns")]
    return float(min([after + _REFRESH_SECONDS, *changed[:1]]))
