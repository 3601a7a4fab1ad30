"""The sensors of this process, of RAPL, of a Jetson and of NVML, and which of them a device has."""

import contextlib
import mmap
import os
import platform
import sys
import time
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import psutil
import pynvml
import torch

from cloudletbench.cpu import cpu_model, node_name
from cloudletbench.results.device import Device
from cloudletbench_vision.monitors.monitor import (
    Finders,
    Monitor,
    Sensor,
    Unreadable,
    read_number,
    read_short,
)

_SELF = Path("/proc/self")
_STATM = _SELF / "statm"


def process_sensors() -> Finders:
    main_thread = _SELF / "task" / str(os.getpid())
    schedstat = main_thread / "schedstat"

    def waited() -> float:
        return float(read_short(schedstat).split()[1]) / 1e9

    def storage(io: Path, name: str) -> Sensor:
        return _kernel_counter("I/O accounting", lambda: _field(io, name))

    return {
        "cpuSeconds": lambda: Sensor("the process's CPU clock", "counter", time.process_time),
        "cpuWaitSeconds": lambda: _kernel_counter("schedstat", waited),
        "memoryBytes": _memory,
        "readBytes": lambda: storage(_SELF / "io", "read_bytes"),
        # Other threads write the results, which are no cost of the method.
        "writtenBytes": lambda: storage(main_thread / "io", "write_bytes"),
    }


def _field(path: Path, name: str) -> float:
    _, found, rest = f"\n{read_short(path)}".partition(f"\n{name}:")
    if not found:
        raise Unreadable(f"{path} has no {name}")
    return float(rest.split(maxsplit=1)[0])


def _kernel_counter(source: str, read: Callable[[], float]) -> Sensor:
    if sys.platform != "linux":
        raise Unreadable("only Linux counts it for a process")
    return Sensor(f"the kernel's {source}", "counter", read)


def _memory() -> Sensor:
    try:
        _take_high_water_mark()
    except (OSError, Unreadable):
        return Sensor("resident memory, sampled", "level", lambda: float(psutil.Process().memory_info().rss))
    return Sensor("resident memory's high-water mark", "level", _resident, take_peak=_take_high_water_mark)


def _resident() -> float:
    return float(read_short(_STATM).split()[1]) * mmap.PAGESIZE


def _take_high_water_mark() -> float:
    peak = _field(_SELF / "status", "VmHWM") * 1024
    (_SELF / "clear_refs").write_text("5")  # Starts the mark afresh, and clears nothing else.
    return peak


_RAPL_SECONDS = 0.02
"""Twenty of the counter's updates."""


class _Zone:
    """Its counter starts again at 0 every few minutes under load, so it must be read more often than that."""

    def __init__(self, folder: Path) -> None:
        self._counter = folder / "energy_uj"
        self._range = read_number(folder / "max_energy_range_uj")
        self._last = read_number(self._counter)
        self._total = 0.0

    def joules(self) -> float:
        now = read_number(self._counter)
        self._total += now - self._last + (self._range if now < self._last else 0)
        self._last = now
        return self._total / 1e6


def rapl_energy(sysfs: Path) -> Sensor:
    """Packages and their memory. A package includes its cores, and psys includes the packages."""
    folders = sorted((sysfs / "class/powercap").glob("intel-rapl:*"))
    names = {folder: (folder / "name").read_text().strip() for folder in folders if folder.exists()}
    counted = {folder: name for folder, name in names.items() if name.startswith("package") or name == "dram"}
    if not counted:
        raise Unreadable("no RAPL counter is visible, as in virtual machines and most containers")
    try:
        zones = [_Zone(folder) for folder in counted]
    except PermissionError as error:
        raise Unreadable(f"RAPL's counter {error.filename} may be read only by root") from None
    source = f"RAPL: {', '.join(counted.values())}"
    return Sensor(source, "counter", lambda: sum(zone.joules() for zone in zones), _RAPL_SECONDS)


_JETSON_SECONDS = 0.5
# Rails overlap, so only these sets are known to cover a module once: Orin Nano and NX, AGX Orin, and Thor.
_MODULE_RAILS = (
    ("VDD_IN",),
    ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"),
    ("VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0"),
)
_GPU_LOADS = ("devices/platform/gpu.0/load", "devices/platform/bus@0/17000000.gpu/load", "devices/gpu.0/load")


def jetson_power(sysfs: Path) -> Sensor:
    labels = sorted(sysfs.glob("bus/i2c/drivers/ina3221/*/hwmon/hwmon*/in[123]_label"))
    rails = {label.read_text().strip(): label for label in labels}
    if not rails:
        raise Unreadable("there is no Jetson power monitor")
    module = next((names for names in _MODULE_RAILS if rails.keys() >= set(names)), None)
    if module is None:
        raise Unreadable(f"it is not known which of the rails {', '.join(rails)} add up to the module")
    inputs = [_inputs(rails[name]) for name in module]

    def watts() -> float:
        return sum(read_number(voltage) * read_number(current) for voltage, current in inputs) / 1e6

    return Sensor(f"INA3221: {' + '.join(module)}", "rate", watts, _JETSON_SECONDS)


def _inputs(label: Path) -> tuple[Path, Path]:
    """Of millivolts and milliamperes."""
    channel = label.name.removeprefix("in").removesuffix("_label")
    return label.with_name(f"in{channel}_input"), label.with_name(f"curr{channel}_input")


def jetson_gpu_load(sysfs: Path) -> Sensor | None:
    """None on any other machine."""
    path = next((sysfs / name for name in _GPU_LOADS if (sysfs / name).exists()), None)
    if path is None:
        return None
    return Sensor("the Jetson GPU's load", "rate", lambda: read_number(path) / 1000, _JETSON_SECONDS)


_NVML_SECONDS = 1.0
"""The driver averages over up to this long."""


def _ask(what: str, call: Callable[[], Any]) -> Any:
    try:
        return call()
    except pynvml.NVMLError as error:
        raise Unreadable(f"NVML does not give {what}: {error}") from None


class Card:
    def __init__(self, uuid: str) -> None:
        """By UUID, since NVML numbers the cards otherwise than CUDA does, and sees hidden ones."""
        self._uuid = uuid if uuid.startswith(("GPU-", "MIG-")) else f"GPU-{uuid}"

    @cached_property
    def _handle(self) -> object:
        _ask("any figure", pynvml.nvmlInit)
        return _ask(f"the card {self._uuid}", lambda: pynvml.nvmlDeviceGetHandleByUUID(self._uuid))

    def _read(self, what: str, call: Callable[[object], Any]) -> Any:
        return _ask(what, lambda: call(self._handle))

    def utilization(self) -> Sensor:
        rates = partial(self._read, "the use", pynvml.nvmlDeviceGetUtilizationRates)
        return Sensor("NVML", "rate", lambda: rates().gpu / 100, _NVML_SECONDS)

    def energy(self) -> Sensor:
        millijoules = partial(self._read, "energy", pynvml.nvmlDeviceGetTotalEnergyConsumption)
        milliwatts = partial(self._read, "power", pynvml.nvmlDeviceGetPowerUsage)
        try:
            millijoules()
        except Unreadable:  # Cards before Volta have no counter.
            return Sensor("NVML's power, sampled", "rate", lambda: milliwatts() / 1000, _NVML_SECONDS)
        return Sensor("NVML's energy counter", "counter", lambda: millijoules() / 1000, _NVML_SECONDS)


SYSFS = Path("/sys")


def monitor_of(device: torch.device, sysfs: Path = SYSFS) -> Monitor:
    finders: Finders = {
        **process_sensors(),
        "cpuJoules": lambda: rapl_energy(sysfs),
        "boardJoules": lambda: jetson_power(sysfs),
    }
    if device.type != "cuda":
        finders |= {"gpuUtilization": _no_gpu, "gpuMemoryBytes": _no_gpu, "gpuJoules": _no_gpu}
        return Monitor(finders)
    card = Card(str(torch.cuda.get_device_properties(device).uuid))
    finders["gpuUtilization"] = lambda: jetson_gpu_load(sysfs) or card.utilization()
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
        node=node_name(),
        board=board,
        threads=torch.get_num_threads(),
        versions=versions | ({"cuda": str(torch.version.cuda)} if on_gpu else {}),
        sensors=dict(sensors),
    )
