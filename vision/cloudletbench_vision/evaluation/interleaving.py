"""The one stream that a device meets online, in which domains follow, pass into, or mix with each other."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudletbench.seeds import derive_seed
from cloudletbench_vision.scenario import Image, Label, Scenario, Stream


@dataclass(frozen=True)
class Turn:
    """A stretch of the stream, as long as the domain that it is named after. Costs are measured by turns."""

    streams: list[Stream]
    """Of all domains."""
    domains: NDArray[np.int64]
    """Which of them each image is from."""
    indices: NDArray[np.int64]
    """Which of that domain's images it is."""

    def __len__(self) -> int:
        return len(self.domains)

    def origin(self, place: int) -> tuple[int, int]:
        return int(self.domains[place]), int(self.indices[place])

    def image(self, index: int) -> Image:
        domain, own = self.origin(index)
        return self.streams[domain].image(own)

    def label(self, index: int) -> Label:
        domain, own = self.origin(index)
        return self.streams[domain].label(own)


def turns_of(scenario: Scenario, seed: int) -> list[Turn]:
    """Every image comes once, and those of one domain keep that domain's order."""
    streams = [domain.stream for domain in scenario.domains]
    lengths = list(map(len, streams))
    domains = np.repeat(np.arange(len(streams)), lengths)
    random = np.random.default_rng(derive_seed(seed, "transition"))
    times = random.random(len(domains))
    if scenario.transition != "mixed":
        # Each domain lasts 1. An even scatter of its images' times makes its share rise and fall in a line.
        times += domains + (scenario.overlap or 0) * (random.random(len(domains)) - 0.5)
    domains = domains[times.argsort(kind="stable")]
    indices = np.empty_like(domains)
    drawn = [stream.drawn(derive_seed(seed, "domain", index)) for index, stream in enumerate(streams)]
    indices[domains.argsort(kind="stable")] = np.concatenate(drawn)
    cuts = np.cumsum(lengths)[:-1]
    return [
        Turn(streams, *part) for part in zip(np.split(domains, cuts), np.split(indices, cuts), strict=True)
    ]
