"""What a container's CPU limit is, and how often it bit. Everything is None outside a limited cgroup."""

import os
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")


def _read(path: Path) -> str | None:
    try:
        return path.read_text()
    except OSError:
        return None


def _of_cpu(root: Path, name: str) -> str | None:
    """Version 1 has a tree for each controller, and `root` may lie above those."""
    return _read(root / name) or _read(root / "cpu" / name)


def _counters(root: Path, file: str = "cpu.stat") -> dict[str, str]:
    lines = (line.partition(" ") for line in (_of_cpu(root, file) or "").splitlines())
    return {name: value for name, _, value in lines}


def cpu_limit(root: Path = _ROOT) -> float | None:
    """In cores."""
    version_1 = (_of_cpu(root, "cpu.cfs_quota_us"), _of_cpu(root, "cpu.cfs_period_us"))
    quota, period = (_read(root / "cpu.max") or "").split() or version_1
    if quota is None or period is None or not quota.strip().isdecimal():
        return None
    return int(quota) / int(period)


def throttled_seconds(root: Path = _ROOT) -> float | None:
    """Added up over cores."""
    if cpu_limit(root) is None:
        return None
    # cpu.stat leaves out what a limit further up did, such as the pod's. Linux 6.6 added the whole count.
    counters = _counters(root, "cpu.stat.local") or _counters(root)
    if version_2 := counters.get("throttled_usec"):
        return int(version_2) / 1e6
    return int(version_1) / 1e9 if (version_1 := counters.get("throttled_time")) else None


def used_seconds(root: Path = _ROOT) -> float | None:
    """The CPU time of all that runs under the limit."""
    if cpu_limit(root) is None:
        return None
    if version_2 := _counters(root).get("usage_usec"):
        return int(version_2) / 1e6
    return int(version_1) / 1e9 if (version_1 := _read(root / "cpuacct/cpuacct.usage")) else None


def limiting(pid: int, root: Path = _ROOT, proc: Path = Path("/proc")) -> Path | None:
    """The cgroup with the tightest CPU limit on another process, of those that do not hold this one too."""
    ours = _cgroups_of(proc / "self", root)
    limits = {each: cpu_limit(each) for each in _cgroups_of(proc / str(pid), root) if each not in ours}
    return min((each for each in limits if limits[each]), key=lambda each: limits[each] or 0, default=None)


def _cgroups_of(process: Path, root: Path) -> list[Path]:
    """The one that controls its CPU, and then those above."""
    lines = [line.split(":", 2) for line in (_read(process / "cgroup") or "").splitlines()]
    version_1 = [(root / "cpu", path) for _, controllers, path in lines if "cpu" in controllers.split(",")]
    for top, path in version_1 or [(root, path) for _, controllers, path in lines if not controllers]:
        own = Path(path.lstrip("/"))
        # One outside this process's cgroup namespace cannot be read from here.
        return [] if ".." in own.parts else [top / each for each in (own, *own.parents)]
    return []


def allowed_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_cores() -> float:
    return min(allowed_cores(), cpu_limit() or allowed_cores())
