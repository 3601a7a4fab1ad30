"""The base of everything that is stored as JSON."""

from typing import Self

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from cloudletbench.redaction import redacted


class Record(BaseModel):
    """Unknown keys are ignored, so that a pod of the previous release can read what the next one wrote."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        defer_build=True,
    )

    @classmethod
    def from_json(cls, stored: bytes) -> Self:
        return cls.model_validate_json(stored)

    def to_json(self) -> bytes:
        """Without the credentials that a manifest or a message may hold."""
        return to_json(redacted(self.model_dump(mode="json")), indent=2, inf_nan_mode="null") + b"\n"
