"""The labelled data sets that evolving domains are made of."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cloudletbench import catalogue
from cloudletbench.errors import InputError
from cloudletbench.resources.base import (
    AnyValue,
    Label,
    Rule,
    Spec,
    Text,
    at_most_one,
    checked_by,
    matching,
    needs,
)
from cloudletbench.resources.located import Located, absolute
from cloudletbench.resources.messages import closest

Format = Literal[
    "imageFolder",
    "imageList",
    "idx",
    "npy",
    "cifar",
    "stl10",
    "svhn",
    "parquet",
    "metadata",
    "coco",
    "voc",
    "yolo",
    "masks",
    "videoFolder",
]
Split = Literal["train", "validation", "test"]
Look = Literal["day", "dusk", "night", "haze", "sketch", "clutter"]
CorruptionName = Literal[
    "gaussianNoise",
    "shotNoise",
    "impulseNoise",
    "speckleNoise",
    "gaussianBlur",
    "defocusBlur",
    "glassBlur",
    "motionBlur",
    "zoomBlur",
    "snow",
    "frost",
    "fog",
    "spatter",
    "brightness",
    "contrast",
    "saturate",
    "elastic",
    "pixelate",
    "jpeg",
]

MAX_CLASSES = 30_000
DATA_VARIABLE = "CLOUDLETBENCH_DATA"
DATA_FOLDER = "data"
_NAMELESS = "give a name, or a dataset"
PLACES = ("path", "url", "claim", "synthetic", "zoo")


def _refuse_unquoted(name: Any) -> Any:
    if isinstance(name, bool):
        raise ValueError(f'YAML read this name as {str(name).lower()}: quote it, like "yes"')
    if isinstance(name, int | float):
        raise ValueError(f'YAML read this name as the number {name}: quote it, like "07"')
    return name


Name = Annotated[str, matching(r"\S", "not be blank", max_length=256), BeforeValidator(_refuse_unquoted)]


def check_in_catalogue(name: str) -> None:
    if name not in catalogue.names():
        match = closest(name, catalogue.names())
        advice = f"did you mean {match}?" if match else "see `cloudletbench datasets list`"
        raise ValueError(f"the catalogue has no data set {name[:63]}; {advice}")


CatalogueName = Annotated[
    str,
    Field(json_schema_extra=lambda schema: schema.update(enum=list(catalogue.names()))),
    checked_by(check_in_catalogue),
]


def chosen_data_folder() -> Path | None:
    chosen = os.environ.get(DATA_VARIABLE)
    return Path(absolute(chosen, Path.cwd())) if chosen else None


def _dataset_or(fields: tuple[str, ...], message: str) -> Rule:
    either = ("dataset", *fields)
    cel = " || ".join(f"has(self.{field})" for field in either)
    return Rule(cel, message, lambda given: not given.isdisjoint(either))


class Synthetic(Spec):
    look: Look = "day"
    """The light and style. Each look is a domain."""
    images: int = Field(default=1000, ge=20, le=1_000_000)
    """How many images or clips to draw."""
    seed: int = Field(default=1, ge=0, lt=2**63)
    """Chooses the scenes."""


class Zoo(Spec):
    name: Annotated[str, matching("^[A-Za-z][A-Za-z0-9_]*$", "be a class's name", max_length=63)]
    """A class of `torchvision.datasets`, such as CIFAR10. Case does not count."""
    root: Text | None = None
    """Where torchvision keeps the files, relative to the manifest. The default is in the cache."""
    parameters: dict[str, AnyValue] | None = None
    """Further arguments of the class, such as EMNIST's `split: digits`."""


class DataSet(Located):
    rules = (
        at_most_one(*PLACES),
        _dataset_or(PLACES, f"give dataset, or one of {', '.join(PLACES)}"),
        _dataset_or(("name",), _NAMELESS),
        at_most_one("dataset", "synthetic"),
        needs("severities", "dataset"),
        needs("numbering", "dataset"),
        at_most_one("numbering", "classNames"),
        at_most_one("format", "synthetic", "zoo"),
        at_most_one("classNames", "synthetic"),
    )

    name: Label = Field(default_factory=str)
    """What results call it. The default is the `dataset`."""
    dataset: CatalogueName | None = None
    """An entry of the catalogue, which knows its classes and domains. Without a place, its files are in the
    folder of that name under `CLOUDLETBENCH_DATA`, or else under `data` beside the manifest."""
    synthetic: Synthetic | None = None
    """Scenes or clips that are drawn from a seed. They need no download."""
    zoo: Zoo | None = None
    """One of torchvision's data sets. It needs the `zoo` extra, and reaches a cluster by `trace push`."""
    format: Format | None = None
    """The default is detected from the files."""
    domains: list[Name] | None = Field(default=None, min_length=1, max_length=100)
    """Of a set with several domains, those to use. The default is all. A source merges them, and a target
    becomes one target for each."""
    severities: list[Annotated[int, Field(ge=1, le=5)]] | None = Field(
        default=None, min_length=1, max_length=5
    )
    """Of a `dataset` such as `imagenet-c`: those to use of each domain, in this order. The default is all."""
    split: Split | None = None
    """Use only this one of the set's own splits, and divide it as if it were the whole set."""
    include: list[Text] | None = Field(default=None, min_length=1, max_length=100)
    """Use only the files whose name, or path within the set, matches one of these patterns, such as
    `0001TP_*`."""
    class_names: list[Name] | None = Field(default=None, min_length=1, max_length=MAX_CLASSES)
    """For a set that only numbers its classes: their names, from class 0 on."""
    numbering: Label | None = None
    """Of a `dataset` whose copies number their classes in several ways: that of these files, such as `from1`.
    The default is the one that fits."""
    void: list[Annotated[int, Field(ge=0, le=65535)]] | None = Field(default=None, max_length=256)
    """Values in masks that are neither learnt from nor scored, besides 255. The default is none, except in
    CamVid and Cityscapes, whose own are known."""
    mask_threshold: int | None = Field(default=None, ge=1, le=65535)
    """Makes two classes of masks with shades of grey: 1 from this value on, and 0 below it. Black and white
    masks whose only greys are at their edges need none."""
    aliases: dict[str, Name] | None = Field(default=None, max_length=MAX_CLASSES)
    """Renames classes, from this set's name to that of the others: `{automobile: car}`. Classes that get the
    same name are merged."""
    classes: list[Name] | None = Field(default=None, min_length=1, max_length=MAX_CLASSES)
    """Use only these classes. The default is all."""

    @model_validator(mode="before")
    @classmethod
    def _named_after_its_entry(cls, written: Any) -> Any:
        if (
            isinstance(written, dict)
            and written.get("name") is None
            and written.get("dataset") in catalogue.names()
        ):
            return {**written, "name": written["dataset"]}
        return written

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not self.name:
            raise ValueError(_NAMELESS)
        if self.numbering and (entry := self.entry) and self.numbering not in entry.numberings:
            known = ", ".join(entry.numberings) or "none, so give classNames"
            raise ValueError(f"{entry.name} has no numbering {self.numbering}; it has {known}")
        if self.severities and (entry := self.entry) and not entry.severities:
            raise ValueError(f"{entry.name} has no severities; a target's corruption can add some")
        if self.severities and len(set(self.severities)) < len(self.severities):
            raise ValueError("severities lists one twice; for a domain that returns, list the data set again")
        return self

    @property
    def entry(self) -> catalogue.Entry | None:
        return catalogue.entry(self.dataset) if self.dataset else None

    @property
    def is_placed(self) -> bool:
        return any(getattr(self, place) for place in PLACES)

    @property
    def local_field(self) -> str | None:
        """The one that names something which only the user's machine has."""
        if not self.is_placed:
            return "dataset"
        return "zoo" if self.zoo else "path" if self.path else None

    def relative_to(self, folder: Path) -> Self:
        if self.dataset and not self.is_placed:
            data = chosen_data_folder() or folder / DATA_FOLDER
            return self.model_copy(update={"path": str(data / self.dataset)})
        if self.zoo and self.zoo.root:
            zoo = self.zoo.model_copy(update={"root": absolute(self.zoo.root, folder)})
            return self.model_copy(update={"zoo": zoo})
        return super().relative_to(folder)


class DataSetError(InputError):
    """Of one data set, so that `validate` can point at it."""

    def __init__(self, message: str, data_set: DataSet | None = None) -> None:
        super().__init__(message)
        self.data_set = data_set


class Corruption(Spec):
    name: CorruptionName
    """What happens to the images."""
    severity: int = Field(default=3, ge=1, le=5)
    """From 1 to 5."""
    onset: Literal["abrupt", "gradual"] = "abrupt"
    """`gradual` arrives as a domain for each severity, from 1 up."""
    fades: bool = False
    """Whether it leaves as a domain for each severity, down to 1."""

    @property
    def severities(self) -> list[int]:
        """Of the domains that one arrival brings."""
        lower = list(range(1, self.severity))
        return [*(lower if self.onset == "gradual" else ()), self.severity, *(lower[::-1] * self.fades)]


class Target(DataSet):
    corruption: Corruption | None = None
    """A feature shift, applied after the images are brought to size."""
    stream: Literal["shuffled", "byClass", "dirichlet", "stored"] = "shuffled"
    """The order of the domain's images, online. `dirichlet` gives runs of one class, by the domains'
    `concentration`. `stored` keeps the order of the files."""
