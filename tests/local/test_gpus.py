"""The GPUs of a local run's backends, from a driver with made-up readings."""

import shutil
import sys
from types import SimpleNamespace

import psutil
import pynvml
import pytest

from cloudletbench_cli.local.gpus import open_gpus

GIB = 2**30


@pytest.fixture
def cards(monkeypatch):
    """Each has `percent`, `watts`, and the memory `held` by each process. None is what it does not tell."""
    cards = []

    def told(value):
        if value is None:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
        return value

    calls = {
        "Init": lambda: None,
        "Shutdown": lambda: None,
        "DeviceGetCount": lambda: len(cards),
        "DeviceGetHandleByIndex": cards.__getitem__,
        "DeviceGetUtilizationRates": lambda card: SimpleNamespace(gpu=told(card["percent"])),
        "DeviceGetPowerUsage": lambda card: 1000 * told(card["watts"]),
        "DeviceGetComputeRunningProcesses": lambda card: [
            SimpleNamespace(pid=pid, usedGpuMemory=memory) for pid, memory in card["held"].items()
        ],
    }
    for name, call in calls.items():
        monkeypatch.setattr(pynvml, f"nvml{name}", call)
    return cards


def sampled(**processes):
    with open_gpus() as gpus:
        return gpus.sample(processes)


def use(utilization, memory, watts):
    return {"gpuUtilization": utilization, "gpuMemoryBytes": memory, "gpuPowerWatts": watts}


def test_an_instance_gets_the_cards_that_its_processes_are_on(cards):
    cards.append({"percent": 80, "watts": 200, "held": {1: GIB, 2: GIB, 3: 3 * GIB, 9: 50 * GIB}})
    cards.append({"percent": 20, "watts": 70, "held": {1: GIB}})
    cards.append({"percent": 99, "watts": 700, "held": {9: GIB}})

    assert sampled(a={1, 2}, b={3}, cpu={4}) == {"a": use(0.5, 3 * GIB, 170), "b": use(0.8, 3 * GIB, 100)}


def test_what_one_card_does_not_tell_is_not_summed_over_the_others(cards):
    cards.append({"percent": 80, "watts": None, "held": {1: GIB}})
    cards.append({"percent": 20, "watts": 70, "held": {1: None}})

    assert sampled(a={1}) == {"a": {"gpuUtilization": 0.5}}


def test_without_the_driver_or_its_library_there_is_no_reading(cards, monkeypatch):
    def no_driver():
        raise pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)

    cards.append({"percent": 80, "watts": 200, "held": {1: GIB}})
    monkeypatch.setattr(pynvml, "nvmlInit", no_driver)
    assert sampled(a={1}) == {}
    monkeypatch.setitem(sys.modules, "pynvml", None)
    assert sampled(a={1}) == {}


def test_a_run_records_its_backends_gpu(cards, lab):
    class Supervised:
        """Every backend and emulator holds memory."""

        def items(self):
            own = psutil.Process()
            return [(child.pid, GIB) for child in set(own.children(recursive=True)) - set(own.children())]

    cards.append({"percent": 90, "watts": 250, "held": Supervised()})
    resources = lab.write(duration="1s").run().point["pools"][0]["resources"]

    assert {name: resources[name]["mean"] for name in use(0, 0, 0)} == use(0.9, GIB, 250)


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no GPU")
def test_a_real_card_knows_this_process():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    held = torch.ones(GIB, dtype=torch.uint8, device="cuda")
    own = sampled(own={psutil.Process().pid}, other={1})

    assert own.keys() == {"own"} and own["own"]["gpuMemoryBytes"] > held.nbytes
    assert own["own"]["gpuPowerWatts"] > 1
