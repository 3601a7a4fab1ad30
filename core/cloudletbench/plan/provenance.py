"""What an Experiment's results say of their origin. The shaping is chosen once, so that all runs compare."""

import contextlib
import platform
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any

import cloudletbench
from cloudletbench.errors import RunError
from cloudletbench.plan.accuracy_checks import spelling_notes
from cloudletbench.plan.checks import step_mismatches
from cloudletbench.plan.points import each_point
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results import layout
from cloudletbench.results.attempt import Provenance, Runner, Shaping, timestamp

_LIBRARIES = ("gabriel-protocol", "numpy", "opencv-python-headless", "picows", "pyarrow", "uvloop")
_VISION_LIBRARIES = ("onnxruntime", "optuna", "timm", "torch", "torch-pruning", "torchvision")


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
    of_traces = (
        f"TraceSet {name}: {note}" for name, trace in traces.items() for note in trace.conversation_notes
    )
    return Provenance(
        experiment=setup.experiment.name,
        runner=runner,
        shaping=shaping[0],
        shaping_reason=shaping[1],
        traces=traces,
        notes=[*notes, *step_mismatches(setup, traces), *of_traces, *spelling_notes(setup, traces)],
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


def needs_shaping(setup: Setup) -> bool:
    """Whether some point has a link, and the Experiment does not ask for the real network."""
    if setup.population is None or setup.spec.shaping == "none":
        return False
    return any(group.link for point in each_point(setup) for group in point.groups)


def choose_shaping(setup: Setup, obstacle: str | None) -> tuple[Shaping, str]:
    """The mode and the reason for it. `obstacle` says why netem cannot work, if it cannot."""
    asked = setup.spec.shaping
    if setup.population is None:
        return "none", "the Experiment runs on the device"
    if asked == "none":
        return "none", "the Experiment asks for the real network"
    if not needs_shaping(setup):
        return "none", "no user has a link"
    if asked == "model":
        return "model", "the Experiment asks for the modelled link"
    if obstacle is None:
        return "netem", "the Experiment asks for netem" if asked == "netem" else "netem works here"
    if asked == "netem":
        raise RunError(
            f"shaping: netem cannot work: {obstacle}. "
            "Remove that obstacle, or set shaping: model, which needs no privilege"
        )
    return "model", f"netem cannot work: {obstacle}"
