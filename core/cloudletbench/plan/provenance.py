"""What an Experiment's results say of where they came from."""

import contextlib
import platform
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any

import cloudletbench
from cloudletbench.plan.checks import step_mismatches
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results import layout
from cloudletbench.results.attempt import Provenance, Runner, Shaping, timestamp

_LIBRARIES = ("gabriel-protocol", "numpy", "opencv-python-headless", "picows", "pyarrow", "uvloop")
_VISION_LIBRARIES = ("optuna", "timm", "torch", "torch-pruning", "torchvision")


def new_provenance(
    setup: Setup,
    runner: Runner,
    traces: dict[str, TraceInfo],
    shaping: tuple[Shaping, str],
    *,
    notes: Sequence[str] = (),
    **details: Any,
) -> Provenance:
    """Of an Experiment that begins now, with this process's libraries, unless `details` say otherwise."""
    usual = {"started_at": timestamp(), "seed": setup.spec.seed, "versions": versions()}
    return Provenance(
        experiment=setup.experiment.name,
        runner=runner,
        shaping=shaping[0],
        shaping_reason=shaping[1],
        traces=traces,
        notes=[*notes, *step_mismatches(setup, traces)],
        **usual | details,
    )


def frozen_inputs(setup: Setup, link_traces: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files that a results folder gets before its provenance, by path."""
    files = {layout.link_trace(digest): content for digest, content in link_traces.items()}
    return files | {layout.MANIFESTS: setup.to_yaml()}


def versions(*, vision: bool = False) -> dict[str, str]:
    """Those that could change a measurement."""
    found = {"cloudletbench": cloudletbench.__version__, "python": platform.python_version()}
    for library in _LIBRARIES + _VISION_LIBRARIES * vision:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found
