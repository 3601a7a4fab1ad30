"""What the device writes about one run."""

from cloudletbench.records import Record
from cloudletbench.results.domains import DomainResult, MethodInfo
from cloudletbench.results.models import ModelRecord
from cloudletbench.results.shard import Progress
from cloudletbench.results.use import Device, PhaseUse


class DeviceRun(Record):
    """Of an attempt that ended early, as much as there was."""

    device: Device
    model: ModelRecord | None = None
    method: MethodInfo | None = None
    phases: list[PhaseUse]
    domains: list[DomainResult]


class DeviceProgress(Progress):
    """Its steps are the domains."""

    activity: str
    busy_seconds: int = 0
    """The evaluation's CPU time, roughly. While it grows, the device is not hung."""
    users: int = 0
    users_running: int = 0
    users_done: int = 0
    frames_sent: int = 0
    frames_lost: int = 0
