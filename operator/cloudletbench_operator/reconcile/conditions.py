"""Changes to a status that leave it equal when nothing has changed."""

from typing import Any, Literal, TypeVar

from cloudletbench.redaction import redacted_text
from cloudletbench.resources.status import Condition, Status
from cloudletbench_operator.reconcile.observed import Cause
from cloudletbench_operator.settings import Object
from cloudletbench_operator.times import to_timestamp

S = TypeVar("S", bound=Status)

MAX_MESSAGE = 1024
_WORDS: dict[bool | None, Literal["True", "False", "Unknown"]] = {
    True: "True",
    False: "False",
    None: "Unknown",
}


def status_of(resource: Object, model: type[S]) -> S:
    """The stored status, brought up to the resource's generation."""
    status = model.model_validate(resource.get("status") or {})
    return changed(status, observed_generation=resource["metadata"]["generation"])


def changed(status: S, **fields: Any) -> S:
    return status.model_copy(update=fields)


def shortened(message: str) -> str:
    """Also without credentials, since messages quote backends and the API server."""
    message = redacted_text(message)
    return message if len(message) <= MAX_MESSAGE else message[: MAX_MESSAGE - 3] + "..."


def with_condition(status: S, type: str, holds: bool | None, cause: Cause, now: float) -> S:
    old = status.condition(type)
    new = Condition(
        type=type,
        status=_WORDS[holds],
        reason=str(cause.reason),
        message=shortened(cause.message),
        last_transition_time=old.last_transition_time
        if old and old.status == _WORDS[holds]
        else to_timestamp(now),
        observed_generation=status.observed_generation,
    )
    kept = [new if condition.type == type else condition for condition in status.conditions]
    return changed(status, conditions=kept if old else [*kept, new])


def without_condition(status: S, type: str) -> S:
    return changed(status, conditions=[c for c in status.conditions if c.type != type])
