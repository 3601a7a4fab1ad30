import itertools
import os
import sys
import time
from types import SimpleNamespace

import numpy as np
import pynvml
import pytest
import torch

from cloudletbench_vision.monitors.hardware import Card, describe_device, jetson_gpu_load, monitor_of
from cloudletbench_vision.monitors.monitor import Monitor, Sensor
from tests.device.machine import RANGE, Machine

CPU = torch.device("cpu")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def driver(machine, monkeypatch):
    """A card that draws 50 W and is 40% busy."""
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", {"GPU-1234": "card"}.__getitem__)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetTotalEnergyConsumption", lambda _: 7e9 + 50_000 * machine.now)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetPowerUsage", lambda _: 50_000)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetUtilizationRates", lambda _: SimpleNamespace(gpu=40))


def unsupported(*_):
    raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)


def test_rapl_survives_wrapping_twice_and_counts_each_joule_once(machine):
    def spend(microjoules):
        for zone, name in zones.items():
            machine.zone(zone, name, (RANGE - 5 + microjoules) % RANGE)

    zones = {"intel-rapl:0": "package-0", "intel-rapl:0:0": "core", "intel-rapl:0:1": "dram"}
    zones |= {"intel-rapl:1": "psys", "intel-rapl-mmio:0": "package-0"}
    spend(0)
    monitor = machine.monitor()
    with monitor.measure() as measured:
        for step in (1, 2, 3):
            machine.now += 600
            spend(step * 10**11)
            monitor.sample()

    assert measured.use.cpu_joules == measured.use.energy_joules == pytest.approx(2 * 300_000)
    assert monitor.sources == {"cpuJoules": "RAPL: package-0, dram"}


@pytest.mark.parametrize(
    ("rails", "watts"),
    [
        ({"VDD_IN": 1000, "VDD_CPU_GPU_CV": 300, "VDD_SOC": 200}, 5),
        ({"VDD_GPU_SOC": 1000, "VDD_CPU_CV": 400, "VIN_SYS_5V0": 600}, 10),
    ],
)
def test_a_jetsons_power_is_added_up_over_time_without_overlapping_rails(machine, rails, watts):
    machine.rails(**rails)
    machine.rails("1-0041", VDDQ_VDD2_1V8AO=100)
    with machine.monitor().measure() as measured:
        machine.now += 4
        machine.rails(**{name: 3 * current for name, current in rails.items()})

    assert measured.use.board_joules == measured.use.energy_joules == pytest.approx(2 * watts * 4)


def test_a_jetsons_gpu_load_is_in_thousandths(machine):
    assert jetson_gpu_load(machine.sysfs) is None
    machine.write("devices/platform/gpu.0", load=625)
    assert jetson_gpu_load(machine.sysfs).read() == 0.625


@pytest.mark.parametrize("has_counter", [True, False])
def test_a_cards_energy_adds_to_the_processors(machine, driver, monkeypatch, has_counter):
    if not has_counter:
        monkeypatch.setattr(pynvml, "nvmlDeviceGetTotalEnergyConsumption", unsupported)
    machine.zone("intel-rapl:0", "package-0", 0)
    with machine.monitor(Card("1234")).measure() as measured:
        machine.now += 2
        machine.zone("intel-rapl:0", "package-0", 30_000_000)

    use = measured.use
    assert (use.gpu_joules, use.energy_joules, use.gpu_utilization) == pytest.approx((100, 130, 0.4))


def test_reading_a_slow_sensor_is_no_part_of_the_phase(machine):
    def joules():
        machine.now += 0.003
        return machine.now

    finders = {
        "cpuSeconds": lambda: Sensor("the CPU clock", "counter", lambda: machine.now),
        "gpuJoules": lambda: Sensor("the card", "counter", joules, 1.0),
    }
    with Monitor(finders, clock=lambda: machine.now).measure() as measured:
        machine.now += 0.01

    assert (measured.use.seconds, measured.use.cpu_seconds) == pytest.approx((0.01, 0.01))


def test_a_cards_energy_alone_is_not_the_whole(machine, driver):
    with machine.monitor(Card("1234")).measure() as measured:
        machine.now += 2

    assert (measured.use.gpu_joules, measured.use.energy_joules) == (100, None)
    assert "no RAPL counter" in measured.unavailable["energyJoules"]


def test_every_null_has_its_reason(machine, driver, monkeypatch):
    monkeypatch.setattr(pynvml, "nvmlDeviceGetUtilizationRates", unsupported)
    machine.zone("intel-rapl:0", "package-0", 0)
    machine.rails(GPU=1, SOC=2)
    with machine.monitor(Card("1234")).measure() as measured:
        machine.now += 0.5

    assert measured.use.model_dump(exclude_none=True) == {"seconds": 0.5}
    reasons = measured.unavailable
    assert "stands still" in reasons["cpuJoules"] and "shorter than the 1 s" in reasons["gpuJoules"]
    assert "GPU, SOC" in reasons["boardJoules"] and "Not Supported" in reasons["gpuUtilization"]


def test_a_counter_that_is_reset_costs_one_phase_its_figure():
    readings, seconds = iter([50, 50, 3, 3, 10]), itertools.count()
    finders = {"cpuJoules": lambda: Sensor("the meter", "counter", lambda: next(readings), 0.02)}
    monitor = Monitor(finders, clock=lambda: next(seconds))
    with monitor.measure() as first:
        pass
    with monitor.measure() as second:
        pass

    assert (first.unavailable["cpuJoules"], second.use.cpu_joules) == ("the meter went backwards", 7)


@on_linux
def test_the_process_is_measured_phase_by_phase(tmp_path):
    monitor = monitor_of(CPU, tmp_path)
    with monitor.measure() as busy:
        np.ones(200_000_000, np.uint8)  # It is gone before any sample could see it.
        until = time.process_time() + 0.1
        while time.process_time() < until:
            pass
    with monitor.measure() as idle:
        time.sleep(0.1)

    assert busy.use.peak_memory_bytes - idle.use.peak_memory_bytes > 150e6
    assert busy.use.cpu_seconds >= 0.1 and idle.use.seconds >= 0.1
    assert idle.use.cpu_seconds < busy.use.cpu_seconds
    nulls = {name for name, value in idle.use.model_dump().items() if value is None}
    assert nulls == set(idle.unavailable) >= {"energyJoules", "gpuUtilization", "peakGpuMemoryBytes"}


@on_linux
def test_what_a_phase_writes_to_storage_is_counted(tmp_path):
    with monitor_of(CPU, tmp_path).measure() as measured, (tmp_path / "file").open("wb") as file:
        file.write(bytes(1 << 20))
        os.fsync(file.fileno())
    if os.major(tmp_path.stat().st_dev) == 0 and not measured.use.written_bytes:
        pytest.skip("the folder is on no block device")
    assert measured.use.written_bytes >= 1 << 20


def test_a_board_is_recorded_by_its_name(machine):
    machine.write("firmware/devicetree/base", model="Raspberry Pi 5 Model B\0")
    device = describe_device(CPU, {}, machine.sysfs)
    assert (device.kind, device.board) == ("cpu", "Raspberry Pi 5 Model B")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpus_queued_work_memory_and_use_are_measured():
    gpu = torch.device("cuda", 0)
    monitor = monitor_of(gpu)
    with monitor.sampling(lambda _: None), monitor.measure() as measured:
        matrix, until = torch.ones(4096, 4096, device=gpu), time.monotonic() + 3
        while time.monotonic() < until:
            float((matrix @ matrix).sum())

    assert measured.use.peak_gpu_memory_bytes >= 2 * matrix.nbytes
    assert measured.use.gpu_utilization > 0.1 and (measured.use.gpu_joules or measured.use.board_joules)
    assert describe_device(gpu, monitor.sources).name == torch.cuda.get_device_name(0)
