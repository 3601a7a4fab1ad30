"""Which backend --backend names."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from cloudletbench.errors import InputError
from cloudletbench.manifests import Manifests, load_manifests
from cloudletbench.plan.points import point_with
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.lego import LegoTask

# What decides how frames are spoken and answered. Placement and load do not.
_RELEVANT = ("app", "lego", "command", "endpoint", "protocol", "startupTimeout")


@dataclass(frozen=True)
class Choice:
    backend: Backend
    name: str
    folder: Path
    manifests: Manifests | None = None


def choose_backend(
    named: str, *, experiment: str | None, endpoint: str | None, task: LegoTask | None = None
) -> Choice:
    """`task` is what a rendered trace shows, and so what `lego` guides unless it names another."""
    if "://" in named or named.partition(":")[0] == "lego":
        if experiment or endpoint:
            raise InputError("--experiment and --endpoint need a manifest as --backend")
        if "://" in named:
            return Choice(_parsed({"endpoint": named}, "--backend"), named, Path())
        own = {"task": named.partition(":")[2]} if ":" in named else task.written() if task else {}
        lego = {key: value for key, value in own.items() if key in LegoTask.model_fields}
        return Choice(_parsed({"app": "lego", "lego": lego}, "--backend"), named, Path())
    if not os.path.exists(named):  # noqa: PTH110 (Path's raises where it may not look.)
        raise InputError(
            f"--backend: {named} is no file, and no address such as ws://host:9099, and not lego"
        )
    manifests = load_manifests([Path(named)])
    chosen = manifests.experiment(experiment)
    setup = manifests.unchecked_setup(chosen)
    backend = chosen.spec.backend
    if setup and backend.app == "lego":
        with contextlib.suppress(ValueError, InputError):  # A fault of its population is none of ours.
            backend = point_with(setup, {}, index=0).backend
    written = {key: value for key, value in backend.resolved().items() if key in _RELEVANT}
    if endpoint:
        written = {"endpoint": endpoint, "protocol": written.get("protocol")}
    elif backend.template:
        raise InputError(
            f"the backend of {chosen.name} is a pod, which cannot start here; run it, reach it as with "
            "`kubectl port-forward`, and add --endpoint"
        )
    elif backend.app not in (None, "lego"):
        raise InputError(
            f"app: {backend.app} does not guide a task by what frames show, so it finds no steps"
        )
    name = endpoint or f"the backend of {chosen.name}"
    return Choice(_parsed(written, "--endpoint"), name, manifests.working_folder(chosen), manifests)


def _parsed(written: dict[str, object], option: str) -> Backend:
    try:
        return Backend.parse(written)
    except ValidationError as invalid:
        raise InputError(f"{option}: {invalid.errors()[0]['msg'].removeprefix('Value error, ')}") from None
