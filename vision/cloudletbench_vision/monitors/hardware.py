"""What a torch device is, and which sensors there are for it."""

import contextlib
import os
import platform
import socket
from collections.abc import Mapping
from pathlib import Path

import torch

from cloudletbench.cpu import cpu_model
from cloudletbench.results.device import Device
from cloudletbench_vision.monitors import jetson
from cloudletbench_vision.monitors.monitor import Monitor
from cloudletbench_vision.monitors.nvml import Card
from cloudletbench_vision.monitors.process import process_sensors
from cloudletbench_vision.monitors.rapl import rapl_energy
from cloudletbench_vision.monitors.sensor import Finders, Sensor, Unreadable

SYSFS = Path("/sys")


def monitor_of(device: torch.device, sysfs: Path = SYSFS) -> Monitor:
    finders: Finders = {
        **process_sensors(),
        "cpuJoules": lambda: rapl_energy(sysfs),
        "boardJoules": lambda: jetson.board_power(sysfs),
    }
    if device.type != "cuda":
        finders |= {"gpuUtilization": _no_gpu, "gpuMemoryBytes": _no_gpu, "gpuJoules": _no_gpu}
        return Monitor(finders)
    card = Card(str(torch.cuda.get_device_properties(device).uuid))
    finders["gpuUtilization"] = lambda: jetson.gpu_load(sysfs) or card.utilization()
    finders["gpuMemoryBytes"] = lambda: _tensor_memory(device)
    finders["gpuJoules"] = card.energy
    return Monitor(finders, wait_for_gpu=lambda: torch.cuda.synchronize(device))


def _no_gpu() -> Sensor:
    raise Unreadable("the model runs on the CPU")


def _tensor_memory(device: torch.device) -> Sensor:
    def take_peak() -> float:
        peak = torch.cuda.max_memory_allocated(device)
        torch.cuda.reset_peak_memory_stats(device)
        return peak

    return Sensor("PyTorch's allocator", "level", lambda: torch.cuda.memory_allocated(device), 0, take_peak)


def describe_device(device: torch.device, sensors: Mapping[str, str], sysfs: Path = SYSFS) -> Device:
    on_gpu = device.type == "cuda"
    versions = {"python": platform.python_version(), "torch": str(torch.__version__)}
    board = None
    with contextlib.suppress(OSError):
        board = (sysfs / "firmware/devicetree/base/model").read_text().strip("\0\n ")
    return Device(
        kind="cuda" if on_gpu else "cpu",
        name=torch.cuda.get_device_name(device) if on_gpu else cpu_model() or platform.machine(),
        node=os.environ.get("NODE_NAME") or socket.gethostname(),
        board=board,
        threads=torch.get_num_threads(),
        versions=versions | ({"cuda": str(torch.version.cuda)} if on_gpu else {}),
        sensors=dict(sensors),
    )
