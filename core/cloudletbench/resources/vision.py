"""The vision application: a model, and the method by which it adapts to evolving domains."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from cloudletbench.resources.base import (
    AnyValue,
    ImportPath,
    KubernetesObject,
    Spec,
    Text,
    at_most_one,
    check_unique,
    exactly_one,
    matching,
    needs,
)
from cloudletbench.resources.batching import Batching
from cloudletbench.resources.messages import closest
from cloudletbench.resources.methods import METHODS, MethodName, Parameters, Workload
from cloudletbench.resources.models import ModelSettings
from cloudletbench.units import Percent

EvaluationProtocol = Literal["heldOut", "online"]

_BATCH_SIZES = {"classification": 64, "action": 16, "detection": 8, "segmentation": 8}


class MethodChoice(Spec):
    rules = (exactly_one("name", "import"), needs("gradients", "import"))

    name: MethodName | None = None
    """A built-in method."""
    import_: ImportPath | None = Field(default=None, alias="import")
    """Your own subclass of cloudletbench_vision.methods.Method, as package.module:Class."""
    parameters: KubernetesObject | None = None
    """The method's settings, such as optimiser, learningRate and epochs."""
    gradients: bool | None = None
    """Whether your own method needs them, as it is taken to. With false it can run on a quantised model."""

    @model_validator(mode="after")
    def _takes_its_parameters(self) -> Self:
        self.resolved_parameters()
        return self

    @property
    def label(self) -> str:
        return self.name or str(self.import_)

    @property
    def changes(self) -> str:
        """As in `MethodFacts`. A method of the user's own may look for BatchNorm, whatever it does."""
        if self.name:
            return METHODS[self.name].changes
        return "statistics" if self.gradients is False else "weights"

    def resolved_parameters(
        self, chosen: Mapping[str, Any] | None = None, workload: Workload | None = None
    ) -> dict[str, Any]:
        """With a search's choice and the defaults filled in. Raises ValueError for a wrong one."""
        given = {name: value for name, value in (self.parameters or {}).items() if value is not None}
        given |= chosen or {}
        schema = METHODS[self.name].parameters if self.name else Parameters
        known = [field.alias or name for name, field in schema.model_fields.items()]
        others = {name: value for name, value in given.items() if name not in known}
        if others and self.name:
            raise ValueError(_no_such_parameter(self.name, next(iter(others)), known))
        try:
            parsed = schema.parse({name: given[name] for name in known if name in given})
        except ValidationError as invalid:
            error = invalid.errors()[0]
            demand = error["msg"].replace("Input should", "must")
            raise ValueError(f"{error['loc'][0]} {demand}, not {error['input']!r}") from None
        defaults = parsed.defaults_for(workload) if workload else {}
        return others | parsed.resolved() | {name: defaults[name] for name in defaults if name not in given}


def _no_such_parameter(method: str, name: str, known: list[str]) -> str:
    advice = f"did you mean {match}?" if (match := closest(name, known)) else f"it has {', '.join(known)}"
    return f"{method} has no parameter {name}; {advice}"


class Dimension(Spec):
    rules = (exactly_one("values", "min"), needs("min", "max"), needs("max", "min"), needs("scale", "min"))

    name: Text
    """A parameter of the method."""
    values: list[AnyValue] | None = Field(default=None, min_length=1, max_length=256)
    """The values to try."""
    min: float | None = None
    """The low end of a range."""
    max: float | None = None
    """The high end of a range."""
    scale: Literal["linear", "log", "integer"] | None = None
    """How the range is drawn from. The default is linear."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min is not None and self.max is not None:
            if self.min >= self.max:
                raise ValueError("min must be less than max")
            if self.scale == "log" and self.min <= 0:
                raise ValueError("a log scale needs a min above 0")
            if self.scale == "integer" and not (self.min.is_integer() and self.max.is_integer()):
                raise ValueError("an integer scale needs whole numbers for min and max")
        return self

    def extremes(self) -> list[Any]:
        if self.min is None or self.max is None:
            return self.values or []
        return [int(end) if self.scale == "integer" else end for end in (self.min, self.max)]


class Search(Spec):
    rules = (at_most_one("sampler", "import"),)

    sampler: Literal["random", "grid"] | None = None
    """How trials are chosen. The default is random."""
    import_: ImportPath | None = Field(default=None, alias="import")
    """What takes seed= and gives an Optuna sampler: your own, or like optuna.samplers:TPESampler."""
    trials: int = Field(default=10, ge=1, le=10_000)
    """The most settings that are tried. The first is the method's own."""
    samples: int = Field(default=500, ge=4, le=1_000_000)
    """The most corrupted source images to adapt on in each of a trial's domains. As many are scored:
    others or, online, the same."""
    space: list[Dimension] | None = Field(default=None, min_length=1, max_length=32)
    """What to vary. Each built-in method has a default."""

    @model_validator(mode="after")
    def _can_be_sampled(self) -> Self:
        check_unique((dimension.name for dimension in self.space or ()), "parameters in the space")
        for dimension in self.space or ():
            if self.sampler == "grid" and dimension.values is None:
                raise ValueError(f"a grid needs values for {dimension.name}, not a range")
        return self


class Vision(ModelSettings):
    method: MethodChoice = Field(default_factory=lambda: MethodChoice(name="sourceOnly"))
    """How the model adapts. The default is sourceOnly, which does not."""
    search: Search | None = None
    """Chooses the method's parameters first, on corrupted images of the source."""
    protocol: EvaluationProtocol | None = None
    """heldOut adapts on some images and scores others. online predicts each batch, then updates on it.
    The default is heldOut on the device, and online when serving users."""
    state: Literal["continual", "reset"] = "continual"
    """Whether what was learnt carries over, or each domain starts from the source model."""
    batch_size: int | None = Field(default=None, ge=1, le=65536)
    """Images for each update. The default is 64 for classification, 16 for action, and otherwise 8."""
    batching: Batching | None = None
    """When serving users: how their frames are gathered for prediction."""
    false_rejection: Percent = 0.05
    """Where there are unknown classes: the share of the source's validation data that the confidence
    threshold rejects."""
    reject_below: Percent | None = None
    """That threshold itself: a prediction of less confidence is unknown. It is needed without sources."""
    device: Annotated[
        str, matching("^(cpu|cuda(:[0-9]+)?)$", "be cpu, cuda, or like cuda:1", max_length=16)
    ] = "cpu"
    """cpu or cuda. Without a GPU, cuda fails."""
    image: Text | None = None
    """A container image built on the vision image, with your own method or model. Local runs ignore it."""

    @model_validator(mode="after")
    def _searches_the_methods_parameters(self) -> Self:
        if self.search and self.method.import_ and not self.search.space:
            raise ValueError("a search for your own method needs a space")
        for dimension in self.search_space():
            for value in dimension.extremes():
                try:
                    self.method.resolved_parameters({dimension.name: value})
                except ValueError as mistake:
                    whole = "; use scale: integer" if dimension.min and "integer" in str(mistake) else ""
                    raise ValueError(f"in the search's space: {mistake}{whole}") from None
        return self

    def batch_size_for(self, task: str) -> int:
        return self.batch_size or _BATCH_SIZES[task]

    def search_space(self) -> list[Dimension]:
        """Empty when there is nothing to search. By default, a parameter that the manifest sets stays."""
        if self.search is None:
            return []
        if self.method.name is None:
            return self.search.space or []
        default = METHODS[self.method.name].space
        if default and self.search.space:
            return self.search.space
        given = self.method.parameters or {}
        return [
            Dimension(name=name, values=list(values)) for name, values in default.items() if name not in given
        ]
