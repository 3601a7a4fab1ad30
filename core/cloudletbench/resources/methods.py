"""The built-in adaptation methods: their purposes and parameters. See docs/reference/methods.md."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic import Field

from cloudletbench.resources.base import Spec

Optimiser = Literal["adam", "sgd"]

_LARGEST_SMALL_SIDE = 64


class Workload(NamedTuple):
    """What the authors' settings depend on."""

    task: str
    classes: int
    shorter_side: int
    batch_size: int
    online: bool = True
    pretrained: bool = False
    """Whether the model started from weights that were not trained here."""

    @property
    def outputs(self) -> int:
        """A detector has one for "no object"."""
        return self.classes + (self.task == "detection")

    @property
    def is_large(self) -> bool:
        """Whether it is like ImageNet and Office, rather than like CIFAR and the digits."""
        return self.task in ("classification", "action") and self.shorter_side > _LARGEST_SMALL_SIDE


def by_class_count(classes: int, *, at_10: float, at_1000: float) -> float:
    """A power law through a constant's published values for CIFAR-10 and for ImageNet."""
    return float(at_10 * (at_1000 / at_10) ** math.log(classes / 10, 100))


def _rate_for_small_batches(size: int) -> float:
    """Of SGD, in the code of SAR and DeYO. It is in proportion below 32, and twice that for single images."""
    return 2.5e-4 * min(max(size, 2) / 32, 1)


class Parameters(Spec):
    epochs: int = Field(default=1, ge=1, le=10_000)
    """Passes over a domain's adaptation images. Online there is one."""

    def defaults_for(self, workload: Workload) -> dict[str, Any]:
        """Those that follow the workload, by their names in a manifest. They replace the fields' own."""
        return {}


class BnAlphaParameters(Parameters):
    alpha: float = Field(default=0.1, gt=0, le=1)
    """How much the target's statistics count against the source's."""


class LameParameters(Parameters):
    affinity: Literal["rbf", "knn"] = "rbf"
    neighbours: int = Field(default=5, ge=2)


class LearningParameters(Parameters):
    optimiser: Optimiser = "sgd"
    learning_rate: float = Field(default=2.5e-4, gt=0)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    """Of SGD. For Adam it is the first beta."""
    weight_decay: float = Field(default=0.0, ge=0)


class TwoRecipeParameters(LearningParameters):
    """Of a method whose authors take Adam for CIFAR, and SGD for ImageNet."""

    optimiser: Optimiser = "adam"
    learning_rate: float = Field(default=1e-3, gt=0)

    def optimiser_for(self, workload: Workload, *, sgd_rate: float) -> dict[str, Any]:
        """The rate goes with the optimiser, also where that is given."""
        is_sgd = self.optimiser == "sgd" if "optimiser" in self.model_fields_set else workload.is_large
        return {"optimiser": "sgd", "learningRate": sgd_rate} if is_sgd else {}


class TentParameters(TwoRecipeParameters):
    def defaults_for(self, workload: Workload) -> dict[str, Any]:
        return self.optimiser_for(workload, sgd_rate=2.5e-4)


class FilterParameters(LearningParameters):
    entropy_margin: float = Field(default=0.4, gt=0, le=1)
    """A prediction is reliable below this share of the greatest entropy, which is ln(classes)."""


class RedundancyParameters(FilterParameters):
    redundancy: float | None = Field(default=None, gt=0, le=1)
    """The cosine with the recent mean prediction from which a sample is skipped."""

    def defaults_for(self, workload: Workload) -> dict[str, Any]:
        return {"redundancy": by_class_count(workload.outputs, at_10=0.4, at_1000=0.05)}


class EataParameters(RedundancyParameters):
    fisher_weight: float | None = Field(default=None, ge=0)
    fisher_samples: int = Field(default=2000, ge=2)

    def defaults_for(self, workload: Workload) -> dict[str, Any]:
        weight = by_class_count(workload.classes, at_10=1, at_1000=2000)
        return super().defaults_for(workload) | {"fisherWeight": weight}


class PeriodicResetParameters(RedundancyParameters):
    reset_every: int = Field(default=1000, ge=1)
    """Updates."""


class SarParameters(FilterParameters):
    radius: float = Field(default=0.05, ge=0)
    """Of the neighbourhood in which the entropy must be low."""
    collapse_entropy: float = Field(default=0.029, ge=0, le=1)
    """The model is reset when its mean entropy falls below this share of ln(classes): 0.2 for 1,000."""

    def defaults_for(self, workload: Workload) -> dict[str, Any]:
        return {"learningRate": _rate_for_small_batches(workload.batch_size)}


class CottaParameters(TwoRecipeParameters):
    teacher_momentum: float = Field(default=0.999, ge=0, le=1)
    restore_probability: float = Field(default=0.01, ge=0, le=1)
    augmentations: int = Field(default=32, ge=0, le=256)
    confidence: float | None = Field(default=None, ge=0, le=1)
    """Augmentations are averaged when the source model is less sure than this."""
    symmetric: bool = False
    """Whether the loss is the mean of the cross-entropies in both directions."""

    def defaults_for(self, workload: Workload) -> dict[str, Any]:
        decades = min(max(math.log10(workload.classes), 1), 3)
        confidence = 0.72 - (decades - 2) * (0.92 - 0.72 if decades < 2 else 0.72 - 0.1)
        large = {"restoreProbability": 0.001, "symmetric": True} if workload.is_large else {}
        return self.optimiser_for(workload, sgd_rate=0.01) | large | {"confidence": round(confidence, 6)}


class RottaParameters(LearningParameters):
    optimiser: Optimiser = "adam"
    learning_rate: float = Field(default=1e-3, gt=0)
    memory_size: int = Field(default=64, ge=2, le=65536)
    update_every: int = Field(default=64, ge=1)
    """Images, whatever the batch size."""
    statistics_rate: float = Field(default=0.05, ge=0, le=1)
    """How far BatchNorm's statistics move towards the memory's at each step."""
    teacher_momentum: float = Field(default=0.999, ge=0, le=1)


class DeyoParameters(TwoRecipeParameters):
    entropy_margin: float = Field(default=0.5, gt=0, le=1)
    """A prediction is reliable below this share of the greatest entropy, which is ln(classes)."""
    probability_drop: float = Field(default=0.2, ge=-1, lt=1)
    """How much less likely its class must be once the image's patches are shuffled."""
    patches: int = Field(default=4, ge=2, le=8)
    """Along each side."""

    def defaults_for(self, workload: Workload) -> dict[str, Any]:
        return self.optimiser_for(workload, sgd_rate=_rate_for_small_batches(workload.batch_size))


class RoidParameters(TentParameters):
    temperature: float = Field(default=1 / 3, ge=0.02)
    """The lower, the more a sure and unusual prediction outweighs the others."""
    source_momentum: float = Field(default=0.99, ge=0, le=1)
    """The share of their distance from the source's that the weights keep after each step."""
    consistency: bool = True
    """Whether an augmented image must be predicted alike, which takes a second pass."""
    prior_correction: bool = True
    """Online: whether the classes that are common in a batch are preferred."""

    def defaults_for(self, workload: Workload) -> dict[str, Any]:
        return super().defaults_for(workload) | {"priorCorrection": workload.online}


class WholeDomainParameters(LearningParameters):
    epochs: int = Field(default=10, ge=1, le=10_000)
    learning_rate: float = Field(default=0.01, gt=0)
    weight_decay: float = Field(default=1e-3, ge=0)


class SourceFreeParameters(WholeDomainParameters):
    backbone_factor: float = Field(default=0.1, ge=0)
    """The layers before the bottleneck learn at this times the rate."""
    pseudo_label_weight: float = Field(default=0.3, ge=0)


class ShotParameters(SourceFreeParameters):
    epochs: int = Field(default=30, ge=1, le=10_000)
    backbone_factor: float = Field(default=1.0, ge=0)
    smallest_class: int = Field(default=10, ge=0)
    """Where classes may be missing, one with no more predictions than this gets no pseudo-labels."""

    def defaults_for(self, workload: Workload) -> dict[str, Any]:
        return {"epochs": 15, "backboneFactor": 0.1} if workload.is_large else {}


class AlignmentParameters(WholeDomainParameters):
    trade_off: float = Field(default=1.0, ge=0)
    """The weight of the target's loss against the source's."""


class DannParameters(AlignmentParameters):
    discriminator_rate: float = Field(default=0.01, gt=0)


class PadaParameters(DannParameters):
    learning_rate: float = Field(default=1e-3, gt=0)
    weight_decay: float = Field(default=5e-4, ge=0)
    temperature: float = Field(default=0.1, gt=0)
    """Of the softmax whose mean over the target weighs the classes."""


class OsbpParameters(AlignmentParameters):
    boundary: float = Field(default=0.5, gt=0, lt=1)
    """The probability of unknown to which the classifier is drawn on the target."""


class GlcParameters(SourceFreeParameters):
    epochs: int = Field(default=50, ge=1, le=10_000)
    learning_rate: float = Field(default=1e-3, gt=0)
    neighbours: int = Field(default=4, ge=1)
    suppression: float = Field(default=0.75, ge=0, le=1)
    """The factor on the nearness to a class of which no image is sure."""
    unknown_entropy: float = Field(default=0.55, gt=0, le=1)
    """A prediction is unknown above this share of the greatest entropy, which is ln(classes)."""


class EntropySplitParameters(WholeDomainParameters):
    optimiser: Optimiser = "adam"
    learning_rate: float = Field(default=1e-3, gt=0)
    weight_decay: float = Field(default=0.0, ge=0)
    backbone_factor: float = Field(default=1.0, ge=0)
    """The layers before the bottleneck learn at this times the rate."""
    neighbours: int = Field(default=3, ge=0, le=256)
    warm_up: float = Field(default=0.4, ge=0, lt=1)
    """The share of the epochs, rounded down, in which the features only gather into clusters."""
    renewal: float = Field(default=0.5, ge=0, le=1)
    """How much the latest predictions count in the last epoch's labels, against the early ones."""

    def defaults_for(self, workload: Workload) -> dict[str, Any]:
        # At the full rate, a pretrained backbone loses more than the target's images can teach it.
        return {"backboneFactor": 0.01} if workload.pretrained else {}


MethodName = Literal[
    "sourceOnly",
    "bnStatistics",
    "bnAlpha",
    "lame",
    "tent",
    "eata",
    "sar",
    "cotta",
    "periodicReset",
    "rotta",
    "deyo",
    "roid",
    "shot",
    "dann",
    "pada",
    "osbp",
    "glc",
    "entropySplit",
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
    parameters: type[Parameters]
    space: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """What a search tries unless it is told."""
    tasks: tuple[str, ...] = _ALL_TASKS
    shifts: tuple[str, ...] = _ALL_SHIFTS
    online: bool = True
    """It learns from each batch as it comes, and needs no second look at the domain."""
    needs_source: bool = False
    """Whether it reads source images, which a pretrained model may come without."""
    only_predicts: bool = False
    """It leaves the model as it is, so only images that are predicted together can gain."""
    compares_images: bool = False
    """It sets a batch's images against each other, so that one is too few."""
    changes: Literal["nothing", "statistics", "weights"] = "weights"
    """Of the model. Only weights take gradients."""


METHODS: Mapping[str, MethodFacts] = {
    "sourceOnly": MethodFacts(Parameters, changes="nothing"),
    "bnStatistics": MethodFacts(Parameters, changes="statistics"),
    "bnAlpha": MethodFacts(
        BnAlphaParameters, {"alpha": (0.05, 0.1, 0.3, 0.5, 0.7, 0.9)}, changes="statistics"
    ),
    "lame": MethodFacts(
        LameParameters,
        {"neighbours": (2, 3, 5, 10)},
        _ONE_LABEL_TASKS,
        only_predicts=True,
        changes="nothing",
        compares_images=True,
    ),
    "tent": MethodFacts(TentParameters, {"learningRate": _SLOW_RATES}),
    "eata": MethodFacts(EataParameters, _FILTERED, needs_source=True),
    "sar": MethodFacts(SarParameters, _FILTERED),
    "cotta": MethodFacts(
        CottaParameters, {"learningRate": _SLOW_RATES, "teacherMomentum": (0.9, 0.99, 0.999)}
    ),
    "periodicReset": MethodFacts(PeriodicResetParameters, _FILTERED),
    "rotta": MethodFacts(
        RottaParameters, {"learningRate": _SLOW_RATES, "statisticsRate": (0.05, 0.1, 0.3)}, _ONE_LABEL_TASKS
    ),
    "deyo": MethodFacts(DeyoParameters, _FILTERED, _ONE_LABEL_TASKS),
    "roid": MethodFacts(
        RoidParameters,
        {"learningRate": _SLOW_RATES, "sourceMomentum": (0.9, 0.99, 0.999)},
        _ONE_LABEL_TASKS,
        compares_images=True,
    ),
    "shot": MethodFacts(
        ShotParameters,
        {"learningRate": _FAST_RATES, "pseudoLabelWeight": (0.0, 0.1, 0.3)},
        _ONE_LABEL_TASKS,
        online=False,
    ),
    "dann": MethodFacts(DannParameters, _ALIGNED, _ONE_LABEL_TASKS, online=False, needs_source=True),
    "pada": MethodFacts(PadaParameters, _ALIGNED, _ONE_LABEL_TASKS, online=False, needs_source=True),
    "osbp": MethodFacts(
        OsbpParameters, _ALIGNED, _ONE_LABEL_TASKS, SHIFTS_WITH_UNKNOWNS, online=False, needs_source=True
    ),
    "glc": MethodFacts(
        GlcParameters,
        {"learningRate": _FAST_RATES, "pseudoLabelWeight": (0.1, 0.3, 1.5)},
        _ONE_LABEL_TASKS,
        online=False,
    ),
    "entropySplit": MethodFacts(
        EntropySplitParameters,
        {"learningRate": _SLOW_RATES, "renewal": (0.25, 0.5, 0.75)},
        _ONE_LABEL_TASKS,
        online=False,
    ),
}
