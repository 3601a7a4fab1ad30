"""What a container's CPU limit is, and how often it bit. Everything is None outside a limited cgroup."""

import os
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")


def _read(path: Path) -> str | None:
    try:
        return path.read_text()
    except OSError:
        return None


def _counters(path: Path) -> dict[str, str]:
    lines = (line.partition(" ") for line in (_read(path) or "").splitlines())
    return {name: value for name, _, value in lines}


def cpu_limit(root: Path = _ROOT) -> float | None:
    """In cores."""
    version_1 = (_read(root / "cpu/cpu.cfs_quota_us"), _read(root / "cpu/cpu.cfs_period_us"))
    quota, period = (_read(root / "cpu.max") or "").split() or version_1
    if quota is None or period is None or not quota.strip().isdecimal():
        return None
    return int(quota) / int(period)


def throttled_seconds(root: Path = _ROOT) -> float | None:
    if cpu_limit(root) is None:
        return None
    counters = _counters(root / "cpu.stat") or _counters(root / "cpu/cpu.stat")
    if version_2 := counters.get("throttled_usec"):
        return int(version_2) / 1e6
    return int(version_1) / 1e9 if (version_1 := counters.get("throttled_time")) else None


def used_seconds(root: Path = _ROOT) -> float | None:
    """The CPU time of all that runs under the limit."""
    if cpu_limit(root) is None:
        return None
    if version_2 := _counters(root / "cpu.stat").get("usage_usec"):
        return int(version_2) / 1e6
    return int(version_1) / 1e9 if (version_1 := _read(root / "cpuacct/cpuacct.usage")) else None


def usable_cores() -> float:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_limit() or cores)
