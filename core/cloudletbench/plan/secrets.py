"""Secrets' values reach emulators as environment variables, and are written nowhere."""

import base64
import json
import os
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import getitem
from typing import Any
from typing import Protocol as Interface

from cloudletbench.errors import CloudletbenchError, InputError
from cloudletbench.plan.differences import changed_fields
from cloudletbench.redaction import redacted
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.http import SecretValue
from cloudletbench.resources.protocol import Protocol
from cloudletbench.results.attempt import Assignment
from cloudletbench.results.runs import Run

_REDACTED_SETTINGS = "CLOUDLETBENCH_REDACTED_SETTINGS"


class HasSecrets(Interface):
    @property
    def secrets(self) -> Mapping[str, Mapping[str, Any]]:
        """The Secrets among some manifests, by name, as they are written."""


def secret_values(
    protocol: Protocol, environment: Mapping[str, str], *, error: type[CloudletbenchError] = InputError
) -> dict[str, str]:
    """By variable. No message repeats a value."""
    values = {}
    for secret in protocol.secrets:
        # A file or `echo` leaves a newline at the end.
        value = environment.get(secret.variable, "").strip()
        if not value:
            raise error(
                f"there is no value for {_described(secret)}: set ${secret.variable}, "
                "or add the Secret to the manifests"
            )
        is_header = not (protocol.tls and secret is protocol.tls.ca_from)
        if "\0" in value or (is_header and not (value.isascii() and value.isprintable())):
            raise error(f"{_described(secret)} is not {'one line of ASCII' if is_header else 'text'}")
        values[secret.variable] = value
    return values


def local_secrets(backends: Iterable[Backend], manifests: HasSecrets | None) -> dict[str, str]:
    """The environment for a local emulator. A variable that is set beats the manifests. Raises InputError."""
    values: dict[str, str] = {}
    for protocol in (
        backend.effective_protocol for whole in backends for backend in whole.by_pool().values()
    ):
        written = manifests.secrets if manifests else {}
        found = {s.variable: os.environ.get(s.variable) or _written(s, written) for s in protocol.secrets}
        values |= secret_values(protocol, found)
    return values


def _written(secret: SecretValue, secrets: Mapping[str, Mapping[str, Any]]) -> str:
    reference = secret.secret_key_ref
    for part in ("stringData", "data"):
        entries = secrets.get(reference.name, {}).get(part)
        if isinstance(entries, dict) and (value := entries.get(reference.key)) is not None:
            if not isinstance(value, str):
                raise InputError(f"{_described(secret)} is not text; quote it")
            try:
                is_plain = part == "stringData"
                return value if is_plain else base64.b64decode("".join(value.split()), validate=True).decode()
            except ValueError:
                raise InputError(f"{_described(secret)} is not text in Base64; use stringData") from None
    return ""


def _described(secret: SecretValue) -> str:
    return f"the key {secret.secret_key_ref.key} of Secret {secret.secret_key_ref.name}"


def redacted_settings(run: Run) -> dict[str, str]:
    """The environment through which a shard gets what its stored assignment leaves out."""
    point = run.point.model_dump(mode="json", exclude={"parameters"})
    for holder in (point["backend"], *(point["backend"]["pools"] or ())):
        holder |= {"template": None, "command": None}  # Only the runner starts those.
    left_out = [(path, value) for path, value, _ in changed_fields(point, redacted(point))]
    # The kubelet would expand $(NAME).
    return {_REDACTED_SETTINGS: json.dumps(left_out).replace("$", r"\u0024")} if left_out else {}


def read_assignment(stored: bytes, environment: Mapping[str, str] = os.environ) -> Assignment:
    """With the values of `redacted_settings` back in their places."""
    if _REDACTED_SETTINGS not in environment:
        return Assignment.from_json(stored)
    document = json.loads(stored)
    point = document["run"]["point"]
    for (*parents, key), value in json.loads(environment[_REDACTED_SETTINGS]):
        reduce(getitem, parents, point)[key] = value
    assignment = Assignment.from_json(json.dumps(document).encode())
    backends = assignment.run.point.backend.by_pool()
    instances = [
        i.model_copy(update={"url": backends[i.pool].endpoint or i.url}) for i in assignment.instances
    ]
    return assignment.model_copy(update={"instances": instances})
