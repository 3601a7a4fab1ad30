"""What came of a TraceSet's `domains`, in brief."""

from typing import Literal

from cloudletbench.records import Record
from cloudletbench.resources.domains import Shift, Task

StreamOrder = Literal["shuffled", "byClass", "stored"]

LEGACY_CORRUPTIONS = "cloudletbench 0.1"
"""The definition wherever none was recorded. It has ImageNet-C's names, and other effects."""


class AppliedCorruption(Record):
    name: str
    severity: int
    definition: str
    """The benchmark whose corruption it is, such as ImageNet-C."""


class DomainsInfo(Record):
    task: Task
    """What the model does."""
    shift: Shift
    """How a target's classes differ from the source's."""
    classes: int
    """How many the source model knows."""
    width: int
    """Of every image."""
    height: int
    """Of every image."""
    clip_frames: int | None = None
    """How many frames a clip has."""
    period: float | None = None
    """Seconds for which each domain lasts."""
    sources: list[str]
    """The data sets that were merged."""
    arrivals: list[str]
    """Each domain's name, in order."""
    in_place: bool = False
    """Whether the images are too large to copy, so that the model reads them from their folders or claim."""
    corruption_definitions: list[str] | None = None
    """The benchmarks whose corruptions the images have, such as ImageNet-C. Version 0.1 did not say."""
    stream_orders: list[StreamOrder] | None = None
    """The order of each domain's stream. Version 0.1 streamed only the test images, in one order."""
