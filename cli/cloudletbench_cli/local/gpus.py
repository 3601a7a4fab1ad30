"""What the backends' processes use of this machine's NVIDIA GPUs, as NVML tells it."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from cloudletbench.results.samples import Measure


class Gpus:
    """As on a cluster, utilization is the whole card's, and instances that share a card share its power."""

    def __init__(self, nvml: Any = None) -> None:
        """Without `nvml`, which has been initialised, there is none."""
        self._nvml = nvml
        count = self._ask(lambda: nvml.nvmlDeviceGetCount()) if nvml else 0
        handles = (self._ask(nvml.nvmlDeviceGetHandleByIndex, index) for index in range(count or 0))
        self._cards = [handle for handle in handles if handle is not None]

    def sample(self, processes: Mapping[str, Collection[int]]) -> dict[str, dict[Measure, float]]:
        """By instance, for those with a process on a card. What one of its cards lacks is left out."""
        of_cards: defaultdict[str, list[dict[Measure, float | None]]] = defaultdict(list)
        for card in self._cards:
            for instance, use in self._use_of(card, processes).items():
                of_cards[instance].append(use)
        return {instance: _over_cards(uses) for instance, uses in of_cards.items()}

    def _use_of(
        self, card: object, processes: Mapping[str, Collection[int]]
    ) -> dict[str, dict[Measure, float | None]]:
        listed = self._ask(self._nvml.nvmlDeviceGetComputeRunningProcesses, card) or ()
        held = {
            instance: memory
            for instance, pids in processes.items()
            if (memory := [each.usedGpuMemory for each in listed if each.pid in pids])
        }
        if not held:
            return {}
        rates = self._ask(self._nvml.nvmlDeviceGetUtilizationRates, card)
        milliwatts = self._ask(self._nvml.nvmlDeviceGetPowerUsage, card)
        return {
            instance: {
                "gpuUtilization": None if rates is None else rates.gpu / 100,
                "gpuMemoryBytes": None if None in memory else sum(memory),
                "gpuPowerWatts": None if milliwatts is None else milliwatts / 1000 / len(held),
            }
            for instance, memory in held.items()
        }

    def _ask(self, call: Callable[..., Any], *arguments: object) -> Any:
        """None where the card or its driver does not tell."""
        try:
            return call(*arguments)
        except self._nvml.NVMLError:
            return None


def _over_cards(uses: list[dict[Measure, float | None]]) -> dict[Measure, float]:
    figures: dict[Measure, float] = {}
    for measure in uses[0]:
        values = [value for use in uses if (value := use[measure]) is not None]
        if len(values) == len(uses):
            figures[measure] = sum(values) / (len(uses) if measure == "gpuUtilization" else 1)
    return figures


@contextlib.contextmanager
def open_gpus() -> Iterator[Gpus]:
    """None are found without NVIDIA's driver, or without nvidia-ml-py."""
    gpus = Gpus()
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ImportError):
            import pynvml

            with contextlib.suppress(pynvml.NVMLError):
                pynvml.nvmlInit()
                stack.callback(pynvml.nvmlShutdown)
                gpus = Gpus(pynvml)
        yield gpus
