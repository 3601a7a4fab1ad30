"""The hardware that `cloudletbench simulate` assumes."""

from typing import Literal

from pydantic import Field

from cloudletbench.resources.base import Spec
from cloudletbench.resources.batching import Batching
from cloudletbench.units import Percent


class SimulatedBatching(Batching):
    extra_cost: Percent | None = None
    """A batch costs as much as its mean frame, and this share of that for each further frame. The default is
    as calibrated, or else 100%."""


class Simulation(Spec):
    cores: float | None = Field(default=None, gt=0, le=100_000)
    """Of each machine. It replaces cpuSet and the CPU limit. Without any of them: as calibrated."""
    speed: float = Field(default=1.0, ge=0.001, le=1000)
    """How many times faster than the calibrated ones the cores or GPUs are."""
    machines: int | None = Field(default=None, ge=1, le=100_000)
    """Over which the instances are spread. The default is one for each instance, but a single one with a
    cpuSet, or with instances: perUser and neither a CPU limit nor a GPU."""
    device: Literal["cpu", "gpu"] | None = None
    """What does the work. A machine has gpu.count GPUs, or one. The default is as calibrated."""
    scheduling: Literal["queue", "sharing"] | None = None
    """Whether frames wait in turn for a worker, or all share the machine at once. The default is as
    calibrated, or else queue, and sharing with instances: perUser."""
    workers: int | None = Field(default=None, ge=1, le=100_000)
    """How many frames or batches leave a queue at once. The default is as calibrated, or else
    one for each core or GPU."""
    batching: SimulatedBatching | None = None
    """Lets a worker take several frames of a queue."""
