"""The model of a vision experiment: its architecture, weights, training and compression."""

from typing import Annotated, ClassVar, Literal, Self, cast

from pydantic import Field, model_validator

from cloudletbench.resources.base import (
    KubernetesObject,
    Rule,
    Sha256,
    Spec,
    Text,
    Url,
    at_least_one,
    at_most_one,
    matching,
    needs,
)
from cloudletbench.resources.data_sets import MAX_CLASSES, CatalogueName, Name
from cloudletbench.units import Percent

SMALL_CNN = "smallCnn"
RESNET_18 = "resnet18"

Family = Literal["smallCnn", "resnet18", "torchvision", "timm", "transformers", "factory"]

_DOTTED = r"[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*"
_WORD = "[A-Za-z0-9_.-]+"
_MODEL = matching(
    rf"^({SMALL_CNN}|{RESNET_18}|(torchvision|timm)/{_WORD}|transformers/{_WORD}/{_WORD}|{_DOTTED}:{_DOTTED})$",
    f"be {SMALL_CNN}, {RESNET_18}, torchvision/NAME, timm/NAME, transformers/OWNER/NAME, "
    "or module:function for your own",
    max_length=256,
)
_REPOSITORY = matching(f"^{_WORD}/{_WORD}$", "be OWNER/NAME", max_length=256)


class HubFile(Spec):
    repository: Annotated[str, _REPOSITORY]
    """Such as timm/resnet18.a1_in1k."""
    file: Text = "model.safetensors"
    """The file in the repository."""
    revision: Text | None = None
    """A branch, tag or commit. The default is the main branch."""


class Random(Spec):
    pass


class Weights(Spec):
    rules: ClassVar[tuple[Rule, ...]] = (
        at_most_one("path", "url", "hub", "random"),
        at_most_one("random", "classes", "dataset"),
        needs("url", "sha256"),
        needs("sha256", "url"),
    )

    path: Text | None = None
    """A safetensors file, or a state dict saved by torch.save, relative to the manifest. On a cluster it is
    an absolute path in the image."""
    url: Url | None = None
    """Such a file, to download."""
    sha256: Sha256 | None = None
    """The checksum of the download."""
    hub: HubFile | None = None
    """Such a file on the Hugging Face hub."""
    random: Random | None = None
    """No weights: start from the seed."""
    classes: list[Name] | None = Field(default=None, min_length=1, max_length=MAX_CLASSES)
    """The classes of the weights' last layer, in its order. They are matched to the source's by name. Without
    them the last layer has to be trained, unless the weights are the model's published ones."""
    dataset: CatalogueName | None = None
    """The same, as the classes of a data set in the catalogue, such as imagenet."""

    @property
    def names_a_file(self) -> bool:
        return bool(self.path or self.url or self.hub)


class Training(Spec):
    epochs: int | None = Field(default=None, ge=0, le=10_000)
    """Passes over the source's training images. 0 takes the weights as they are. The default depends on the
    task, and is higher for a small source."""
    batch_size: int | None = Field(default=None, ge=2, le=4096)
    """Images for each step. The default depends on the task."""
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    """The peak of AdamW's rate. The default is lower for weights that were trained before."""
    augment: bool = True
    """Whether training images are moved and scaled at random."""


class Pruning(Spec):
    criterion: Literal["l1", "l2", "fpgm"] = "l1"
    """Which channels go: those of least L1 or L2 norm, or those nearest to the others in their layer."""
    ratio: Percent = 0.5
    """The share of each layer's channels that is removed. 0% turns pruning off, for sweeps."""
    fine_tune: Training | None = None
    """Training on the source afterwards. What it leaves out is as in `training`, with half the epochs."""

    @model_validator(mode="after")
    def _leaves_something(self) -> Self:
        if self.ratio > 0.95:
            raise ValueError("the ratio may be at most 95%")
        return self


class Quantisation(Spec):
    mode: Literal["static", "dynamic", "float", "none"] | None = None
    """static takes the activations' ranges from source images, and dynamic from each image. For sweeps, float
    runs ONNX Runtime without int8, and none turns it all off. The default is static, but dynamic for a
    transformer and where there are no source images."""
    calibration_images: int | None = Field(default=None, ge=1, le=100_000)
    """The most training images of the source that static ranges are taken from. The default is 256."""
    weight_bits: int = Field(default=7, ge=7, le=8)
    """How many of a weight's 8 bits are used. With all 8, x86 without VNNI needs a slower kernel."""

    @model_validator(mode="after")
    def _calibrates(self) -> Self:
        if self.calibration_images and self.mode == "dynamic":
            raise ValueError("mode: dynamic takes no calibrationImages")
        return self

    @property
    def asks_for_calibration(self) -> bool:
        return self.mode == "static" or (self.mode is None and self.calibration_images is not None)


class Compression(Spec):
    rules = (at_least_one("pruning", "quantisation"),)

    pruning: Pruning | None = None
    """Structured pruning: whole channels are removed, so the model is smaller and faster on any device."""
    quantisation: Quantisation | None = None
    """int8 under ONNX Runtime on a CPU, after any pruning. Only for methods that need no gradients."""


class ModelSettings(Spec):
    """All that decides the source model, apart from the data and the seed."""

    model: Annotated[str, _MODEL] = SMALL_CNN
    """smallCnn, resnet18, torchvision/NAME, timm/NAME, transformers/OWNER/NAME for a DETR, or your own
    factory as module:function."""
    model_parameters: KubernetesObject | None = None
    """Keyword arguments for a factory, or for a library's model."""
    weights: Weights | None = None
    """What training starts from. The default is the published weights of resnet18 and the libraries'
    models, and random ones otherwise."""
    training: Training | None = None
    """Training on the source."""
    compression: Compression | None = None
    """What is done to the trained model before it meets the domains."""

    @property
    def model_family(self) -> Family:
        if ":" in self.model:
            return "factory"
        if "/" in self.model:
            return cast(Family, self.model.partition("/")[0])
        return "smallCnn" if self.model == SMALL_CNN else "resnet18"

    @property
    def is_published(self) -> bool:
        """Whether it starts from the weights that its authors published."""
        weights = self.weights or Weights()
        return not (weights.names_a_file or weights.random or self.model_family in (SMALL_CNN, "factory"))

    @property
    def is_pretrained(self) -> bool:
        return self.is_published or (self.weights or Weights()).names_a_file

    @property
    def knows_its_classes(self) -> bool:
        """Without any training."""
        weights = self.weights or Weights()
        # A factory is told the classes, and may load weights itself.
        factory_decides = self.model_family == "factory" and not (weights.names_a_file or weights.random)
        return bool(factory_decides or self.is_published or weights.classes or weights.dataset)

    @property
    def asks_for_training(self) -> bool:
        return self.training is None or self.training.epochs != 0

    @property
    def pruning(self) -> Pruning | None:
        """None where nothing is removed."""
        pruning = self.compression and self.compression.pruning
        return pruning if pruning and pruning.ratio > 0 else None

    @property
    def quantisation(self) -> Quantisation | None:
        """None where PyTorch runs the model."""
        quantisation = self.compression and self.compression.quantisation
        return quantisation if quantisation and quantisation.mode != "none" else None

    @model_validator(mode="after")
    def _model_can_be_made(self) -> Self:
        if self.model_parameters is not None and self.model_family in (SMALL_CNN, RESNET_18):
            raise ValueError(f"{self.model} takes no modelParameters")
        weights = self.weights or Weights()
        if (weights.classes or weights.dataset) and not (weights.names_a_file or self.is_published):
            raise ValueError(f"{self.model} has no published weights: give weights a path, url or hub")
        if not (self.asks_for_training or self.knows_its_classes):
            raise ValueError(
                "with training.epochs: 0 nothing teaches the model the source's classes: "
                "give weights with their classes"
            )
        return self
