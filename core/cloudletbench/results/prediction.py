"""What sets a simulation's results apart from measured ones."""

from typing import Any, Literal

from cloudletbench.records import Record

FOOTPRINT = "footprint.json"
"""In a simulation's results folder: the footprint that it used."""
CALIBRATION = "calibration"
"""There too, where it calibrated itself: the measured results."""
Variant = Literal["faster", "slower", "sharing"]
"""Another backend that the same calibration could have come from. The last works on all frames at once."""
FASTER: Variant = "faster"
FAILED_UNDER_LOAD = "FailedUnderLoad"
"""The reason of an extrapolation, which no range covers."""


def variant_folder(name: str) -> str:
    return f"variants/{name}"


class Extrapolation(Record):
    """A way in which a prediction lies outside what was calibrated."""

    reason: str
    """A stable CamelCase name."""
    message: str


class SimulationFacts(Record):
    calibrated_on: str
    """The Experiment that was measured."""
    what_if: dict[str, Any] = {}
    """The settings that the command line changed, by path. The stored manifests include them."""
    variants: list[Variant] = []
    """The other backends against which the runs were played too, for the ranges."""
