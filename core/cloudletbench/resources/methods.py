"""The built-in adaptation methods, and what each can be used for. Nothing here needs torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from cloudletbench.resources import method_parameters as parameters

MethodName = Literal[
    "sourceOnly",
    "bnStatistics",
    "tent",
    "eata",
    "sar",
    "cotta",
    "periodicReset",
    "shot",
    "dann",
    "pada",
    "osbp",
    "glc",
]

_ALL_TASKS = ("classification", "detection", "segmentation", "action")
_ONE_LABEL_TASKS = ("classification", "action")
_ALL_SHIFTS = ("closeSet", "partial", "openSet", "universal")

SHIFTS_WITH_UNKNOWNS = ("openSet", "universal")
SHIFTS_WITH_MISSING = ("partial", "universal")

_SLOW_RATES = (1e-4, 2.5e-4, 1e-3, 2.5e-3, 1e-2)
_FAST_RATES = (1e-3, 3e-3, 1e-2, 3e-2)
_MARGINS = (0.2, 0.4, 0.6)
_FILTERED = {"learningRate": _SLOW_RATES, "entropyMargin": _MARGINS}
_ALIGNED = {"learningRate": _FAST_RATES, "tradeOff": (0.1, 0.3, 1.0)}


@dataclass(frozen=True)
class MethodFacts:
    parameters: type[parameters.Parameters]
    space: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """What a search tries unless it is told."""
    tasks: tuple[str, ...] = _ALL_TASKS
    shifts: tuple[str, ...] = _ALL_SHIFTS
    online: bool = True
    """It learns from each batch as it comes, and needs no second look at the domain."""


METHODS: Mapping[str, MethodFacts] = {
    "sourceOnly": MethodFacts(parameters.Parameters),
    "bnStatistics": MethodFacts(parameters.Parameters),
    "tent": MethodFacts(parameters.TentParameters, {"learningRate": _SLOW_RATES}),
    "eata": MethodFacts(parameters.EataParameters, _FILTERED),
    "sar": MethodFacts(parameters.SarParameters, _FILTERED),
    "cotta": MethodFacts(
        parameters.CottaParameters, {"learningRate": _SLOW_RATES, "teacherMomentum": (0.9, 0.99, 0.999)}
    ),
    "periodicReset": MethodFacts(parameters.PeriodicResetParameters, _FILTERED),
    "shot": MethodFacts(
        parameters.ShotParameters,
        {"learningRate": _FAST_RATES, "pseudoLabelWeight": (0.0, 0.1, 0.3)},
        _ONE_LABEL_TASKS,
        online=False,
    ),
    "dann": MethodFacts(parameters.DannParameters, _ALIGNED, _ONE_LABEL_TASKS, online=False),
    "pada": MethodFacts(parameters.PadaParameters, _ALIGNED, _ONE_LABEL_TASKS, online=False),
    "osbp": MethodFacts(
        parameters.OsbpParameters, _ALIGNED, _ONE_LABEL_TASKS, SHIFTS_WITH_UNKNOWNS, online=False
    ),
    "glc": MethodFacts(
        parameters.GlcParameters,
        {"learningRate": _FAST_RATES, "pseudoLabelWeight": (0.1, 0.3, 1.5)},
        _ONE_LABEL_TASKS,
        online=False,
    ),
}
