"""What every resource shares: strict parsing, names, and rules that hold here and in the API server."""

import functools
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel

GROUP = "cloudletbench.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAME_HINT = "start and end with a lower-case letter or digit, and have only those"

PATTERN_HINTS: dict[str, str] = {}
"""What each pattern asks for, in words that follow "must"."""


def matching(pattern: str, hint: str, *, max_length: int | None = None) -> StringConstraints:
    PATTERN_HINTS[pattern] = hint
    return StringConstraints(pattern=pattern, max_length=max_length)


def checked_by(check: Callable[[Any], object]) -> AfterValidator:
    """`check` raises ValueError for a wrong value. It is not asked about None."""

    def validate(value: Any) -> Any:
        if value is not None:
            check(value)
        return value

    return AfterValidator(validate)


Label = Annotated[str, matching(f"^{_LABEL}$", f"{_NAME_HINT} and - between", max_length=63)]
ObjectName = Annotated[
    str, matching(rf"^{_LABEL}(\.{_LABEL})*$", f"{_NAME_HINT}, - and . between", max_length=253)
]
Digest = Annotated[str, matching("^sha256:[0-9a-f]{64}$", "be sha256: and 64 lower-case hex digits")]
Text = Annotated[str, matching(r"^[^\x00]+$", "not be empty or hold a NUL", max_length=4096)]
Url = Annotated[
    str, matching(r"^https?://[^\s]+$", "start with http:// or https://, and have no spaces", max_length=4096)
]
Sha256 = Annotated[str, matching("^[0-9a-fA-F]{64}$", "be 64 hex digits")]
ImportPath = Annotated[
    str,
    matching(
        r"^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*:[A-Za-z_][A-Za-z0-9_]*$",
        "be written like package.module:Name",
        max_length=512,
    ),
]

FieldPath = tuple[str | int, ...]


def format_path(path: FieldPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).removeprefix(".")


KubernetesObject = Annotated[
    dict[str, Any], WithJsonSchema({"type": "object", "x-kubernetes-preserve-unknown-fields": True})
]
"""Part of a pod's spec. It is passed on as written, and the API server judges it."""
AnyValue = Annotated[Any, WithJsonSchema({"x-kubernetes-preserve-unknown-fields": True})]


@dataclass(frozen=True)
class Rule:
    """A condition on which fields are given, as CEL for the API server and as Python for `validate`."""

    cel: str
    message: str
    holds: Callable[[set[str]], bool]

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"self\.(\w+)", self.cel)))


def _count_given(fields: Iterable[str]) -> str:
    return " + ".join(f"(has(self.{field}) ? 1 : 0)" for field in fields)


def exactly_one(*fields: str) -> Rule:
    return Rule(
        f"{_count_given(fields)} == 1",
        f"give exactly one of {', '.join(fields)}",
        lambda given: len(given.intersection(fields)) == 1,
    )


def at_least_one(*fields: str) -> Rule:
    return Rule(
        f"{_count_given(fields)} >= 1",
        f"give at least one of {', '.join(fields)}",
        lambda given: not given.isdisjoint(fields),
    )


def at_most_one(*fields: str) -> Rule:
    return Rule(
        f"{_count_given(fields)} <= 1",
        f"give at most one of {', '.join(fields)}",
        lambda given: len(given.intersection(fields)) <= 1,
    )


def needs(field: str, other: str) -> Rule:
    return Rule(
        f"!has(self.{field}) || has(self.{other})",
        f"{field} needs {other}",
        lambda given: field not in given or other in given,
    )


class Spec(BaseModel):
    """A part of a manifest. Fields that a rule names default to None, which means "not given"."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        allow_inf_nan=False,
        extra="forbid",
        frozen=True,
        strict=True,
        defer_build=True,
    )
    rules: ClassVar[tuple[Rule, ...]] = ()

    @classmethod
    def parse(cls, written: Mapping[str, Any]) -> Self:
        """Reads what a user wrote, where only the camelCase names count."""
        return cls.model_validate(written, by_name=False)

    def written(self) -> dict[str, Any]:
        """Only what the user gave."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)

    def resolved(self) -> dict[str, Any]:
        """With the defaults filled in."""
        return self.model_dump(mode="json", exclude_none=True)

    @classmethod
    @functools.cache
    def all_rules(cls) -> list[Rule]:
        """A class's rules add to those of its bases."""
        declared = (rule for base in reversed(cls.__mro__) for rule in vars(base).get("rules", ()))
        return list({rule.cel: rule for rule in declared}.values())

    @classmethod
    def broken_rules(cls, given: set[str]) -> list[str]:
        return [rule.message for rule in cls.all_rules() if not rule.holds(given)]

    @model_validator(mode="after")
    def _obeys_rules(self) -> Self:
        if self.all_rules():
            fields = type(self).model_fields
            given = {fields[name].alias or name for name in fields if getattr(self, name) is not None}
            if broken := self.broken_rules(given):
                raise ValueError("; ".join(broken))
        return self


def check_unique(names: Iterable[str], noun: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"two {noun} are named {name}")
        seen.add(name)


class Metadata(Spec):
    # What `kubectl get -o yaml` adds is of no concern here.
    model_config = ConfigDict(extra="ignore")

    name: ObjectName
    namespace: Label | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None


class Resource(Spec):
    api_version: Literal["cloudletbench.dev/v1alpha1"]
    metadata: Metadata
    status: Any = Field(default=None, exclude=True)

    @property
    def name(self) -> str:
        return self.metadata.name

    def spec_digest(self) -> str:
        """The same however the spec is spelt, and whether or not it states its defaults."""
        spec = self.model_dump(mode="json", include={"spec"}, exclude_defaults=True)
        return hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).hexdigest()[:16]


class NodeChoice(Spec):
    node_selector: dict[str, str] | None = None
    """Labels that the node must have. Local runs ignore it."""
    tolerations: list[KubernetesObject] | None = Field(default=None, max_length=64)
    """Taints to tolerate, as in a pod. Local runs ignore it."""
    affinity: KubernetesObject | None = None
    """Affinity rules, as in a pod. Local runs ignore it."""
