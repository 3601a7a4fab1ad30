"""Evolving domains: a merged source, and the targets that arrive after it."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from cloudletbench.limits import MAX_FPS
from cloudletbench.resources.base import Digest, FieldPath, Rule, Spec, at_most_one, check_unique, exactly_one
from cloudletbench.resources.data_sets import MAX_CLASSES, CatalogueName, DataSet, Name, Target
from cloudletbench.resources.located import Claim
from cloudletbench.units import Percent, PositiveDuration

Task = Literal["classification", "detection", "segmentation", "action"]
Shift = Literal["closeSet", "partial", "openSet", "universal"]
Transition = Literal["abrupt", "gradual", "mixed"]

BY_CLASS = ("byClass", "dirichlet")
"""The orders of a stream that follow its classes."""
MAX_DATA_SETS = 100
MAX_DOMAINS = 1000
_RESIZED_BY_MODELS = ("classification", "detection")
_FIXED_BY_DIGEST = (
    *("order", "count", "period", "samples", "testSamples", "sourceSamples"),
    *("transition", "overlap", "concentration"),
    *("imageSize", "resize", "clipFrames", "seed"),
)
_SOURCES = ("sources", "sourceClasses", "sourceDataset")
_DIGEST_STANDS_ALONE = Rule(
    f"!has(self.digest) || !({' || '.join(f'has(self.{field})' for field in _FIXED_BY_DIGEST)})",
    "a digest fixes the whole construction, so give only task, shift and fps with it",
    lambda given: "digest" not in given or given.isdisjoint(_FIXED_BY_DIGEST),
)


def too_few_arrivals(count: int, targets: int) -> str:
    """No rule of the model, since stored results may have such a count."""
    return (
        f"count is {count}, so {targets - count} of the {targets} targets would never arrive; "
        f"raise it to {targets}, or leave targets out"
    )


class ImageSize(Spec):
    width: int = Field(ge=8, le=4096)
    """In pixels."""
    height: int = Field(ge=8, le=4096)
    """In pixels."""


class Pairs(Spec):
    among: list[Target] = Field(min_length=1, max_length=MAX_DATA_SETS)
    """The data sets to draw from. Each domain of a set counts as one. One with a corruption is never a
    source."""
    count: int = Field(default=1, ge=1, le=MAX_DATA_SETS)
    """How many pairs to draw. Their sources are merged, and their targets differ."""
    min_shared: int = Field(default=2, ge=1)
    """How many classes a source and its target must have in common."""


class Domains(Spec):
    rules = (
        exactly_one("targets", "pairs", "digest"),
        at_most_one(*_SOURCES, "pairs", "digest"),
        _DIGEST_STANDS_ALONE,
    )

    task: Task
    """What the model does."""
    shift: Shift = "closeSet"
    """How a target's classes differ from the source's: not at all, by missing some (`partial`), by having
    unknown ones (`openSet`), or both (`universal`)."""
    sources: list[DataSet] | None = Field(default=None, min_length=1, max_length=MAX_DATA_SETS)
    """What the model is trained on, merged. A pretrained model needs none, and then keeps all its classes."""
    source_classes: list[Name] | None = Field(default=None, min_length=1, max_length=MAX_CLASSES)
    """In place of sources: the classes that a pretrained model knows, for a label shift from them."""
    source_dataset: CatalogueName | None = None
    """The same, as the classes of a data set in the catalogue, such as imagenet."""
    targets: list[Target] | None = Field(default=None, min_length=1, max_length=MAX_DATA_SETS)
    """The domains that it then meets."""
    pairs: Pairs | None = None
    """Draws sources and targets at random, among data sets whose labels overlap."""
    digest: Digest | None = None
    """What `cloudletbench trace push` printed."""
    order: Literal["listed", "random"] | None = None
    """How the targets arrive. `random` shuffles each round of them. The default is `listed`."""
    count: int | None = Field(default=None, ge=1, le=MAX_DOMAINS)
    """How many times a target arrives, in all: at least once for each, which is the default."""
    transition: Transition | None = None
    """Online: how one domain gives way to the next. Under `gradual` the next one's share of the images rises
    steadily. `mixed` interleaves them all from the start. The default is `abrupt`."""
    overlap: Percent | None = None
    """How long a gradual transition lasts, as a share of a domain. The default is 100%."""
    concentration: float | None = Field(default=None, ge=0.0001, le=10_000)
    """The parameter of `stream: dirichlet`. The lower, the longer the runs of a class. The default is 0.1."""
    period: PositiveDuration | None = None
    """How long each domain lasts, which bounds the time to adapt. The default is no bound."""
    samples: int | None = Field(default=None, ge=1)
    """How many unlabelled images each domain gives to adapt on, online too. The default is all of them."""
    test_samples: int | None = Field(default=None, ge=1)
    """The most images that a domain is scored on, online too. The default is no bound."""
    source_samples: int | None = Field(default=None, ge=2)
    """The most images of the merged source to train on. It also bounds those to validate on."""
    image_size: ImageSize | None = None
    """Every image is stretched to it. The default is the size of the first source's first image, reduced to
    at most 224 pixels a side for classification, 320 for detection and segmentation, and 112 for action."""
    resize: Literal["stretch", "model"] | None = None
    """`model` keeps each image's own size, so that a pretrained model resizes and crops it as its authors do.
    That is the default for classification and detection where there are no sources and no imageSize."""
    clip_frames: int | None = Field(default=None, ge=2, le=64)
    """For action: how many frames are taken, evenly, from each video. The default is 8."""
    seed: int | None = Field(default=None, ge=0, lt=2**63)
    """Chooses the pairs, splits, samples, order and noise. The default is 1."""
    fps: float | None = Field(default=None, gt=0, le=MAX_FPS)
    """When served: the images that each user sends in a second. The default is 15."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for noun, sets in (("sources", self.sources), ("targets", self.targets)):
            check_unique((data_set.name for data_set in sets or ()), noun)
        if self.pairs:
            check_unique((data_set.name for data_set in self.pairs.among), "data sets")
        self._check_source_and_size()
        self._check_streams()
        if self.clip_frames and self.task != "action":
            raise ValueError("clipFrames is for the task action")
        for data_set in self.data_sets.values():
            if data_set.void and self.task != "segmentation":
                raise ValueError(f"{data_set.name}: void is for the task segmentation")
            if data_set.mask_threshold and self.task != "segmentation":
                raise ValueError(f"{data_set.name}: maskThreshold is for the task segmentation")
        claims = sorted({data_set.claim.name for data_set in self.data_sets.values() if data_set.claim})
        if len(claims) > 1:
            raise ValueError(f"the data sets must be on one volume claim, not on {' and '.join(claims)}")
        if claims and self.local_fields:
            raise ValueError(
                "a claim is read only on a cluster, and a path or zoo only on your machine, so one TraceSet "
                "cannot have both; copy the data to the claim, or give a url"
            )
        return self

    def _check_source_and_size(self) -> None:
        if self.source_samples and self.has_source_images is False:
            raise ValueError("sourceSamples needs sources")
        if self.targets and self.shift != "closeSet" and not self.has_source:
            raise ValueError(
                f"shift: {self.shift} needs a source; give sources, sourceClasses or sourceDataset"
            )
        if self.resize == "model" and self.image_size:
            raise ValueError("resize: model keeps each image's own size, so leave imageSize out")
        if self.resize == "model" and self.task not in _RESIZED_BY_MODELS:
            raise ValueError(f"resize: model is for classification and detection, not for {self.task}")

    def _check_streams(self) -> None:
        orders = self.stream_orders
        for name, order in orders.items():
            if order in BY_CLASS and self.task in ("detection", "segmentation"):
                raise ValueError(f"{name}: stream: {order} needs a task with one class an image")
        if self.concentration and "dirichlet" not in orders.values():
            raise ValueError("concentration is for targets with stream: dirichlet, and there is none")
        if self.overlap is not None and self.transition != "gradual":
            raise ValueError("overlap is for transition: gradual")
        if self.overlap == 0:
            raise ValueError("an overlap of 0% is no gradual transition; leave both out")
        if self.transition == "mixed" and self.order == "random":
            raise ValueError("mixed domains arrive all at once, so leave order out")

    @property
    def stream_orders(self) -> dict[str, str]:
        """By the target's name."""
        return {each.name: each.stream for each in self.data_sets.values() if isinstance(each, Target)}

    @property
    def interleaving(self) -> Transition | None:
        return None if self.transition == "abrupt" else self.transition

    @property
    def resolved_overlap(self) -> float | None:
        return (self.overlap or 1.0) if self.transition == "gradual" else None

    @property
    def resolved_concentration(self) -> float | None:
        return (self.concentration or 0.1) if "dirichlet" in self.stream_orders.values() else None

    @property
    def has_source_images(self) -> bool | None:
        """None where only the file with that digest can tell."""
        return None if self.digest else bool(self.sources or self.pairs)

    @property
    def has_source(self) -> bool:
        return bool(self.has_source_images or self.source_classes or self.source_dataset)

    @property
    def keeps_sizes(self) -> bool:
        if self.resize:
            return self.resize == "model"
        return not (self.has_source_images or self.image_size) and self.task in _RESIZED_BY_MODELS

    @property
    def data_sets(self) -> dict[FieldPath, DataSet]:
        """By where each is written."""
        lists = {
            ("sources",): self.sources,
            ("targets",): self.targets,
            ("pairs", "among"): self.pairs.among if self.pairs else None,
        }
        return {(*field, i): entry for field, sets in lists.items() for i, entry in enumerate(sets or ())}

    @property
    def claim(self) -> Claim | None:
        """The whole volume that the data sets are on."""
        return next((Claim(name=entry.claim.name) for entry in self.data_sets.values() if entry.claim), None)

    @property
    def local_fields(self) -> list[FieldPath]:
        sets = self.data_sets.items()
        return [(*field, entry.local_field) for field, entry in sets if entry.local_field]

    def relative_to(self, folder: Path) -> Self:
        update: dict[str, object] = {
            field: [entry.relative_to(folder) for entry in sets]
            for field, sets in (("sources", self.sources), ("targets", self.targets))
            if sets
        }
        if self.pairs:
            among = [entry.relative_to(folder) for entry in self.pairs.among]
            update["pairs"] = self.pairs.model_copy(update={"among": among})
        return self.model_copy(update=update)
