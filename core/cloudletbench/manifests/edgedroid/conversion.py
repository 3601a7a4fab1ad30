"""Turns an EdgeDroid configuration into manifests, and says what did not carry over."""

import math
import os
import re
import textwrap
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cloudletbench.manifests.edgedroid.config import LEGO_IMAGES, Config
from cloudletbench.resources.base import API_VERSION
from cloudletbench.text.scalars import dump_yaml
from cloudletbench.traces.edgedroid import STEP_FILE
from cloudletbench.units import format_duration, format_percent

_ARRIVAL_WINDOW = "10s"
_VIDEO_PORT = 9098


@dataclass
class Conversion:
    documents: list[dict[str, Any]] = field(default_factory=list)
    """A TraceSet, a UserPopulation and an Experiment."""
    notes: list[str] = field(default_factory=list)

    def to_yaml(self) -> str:
        wrapped = (textwrap.fill(n, 108, initial_indent="# ", subsequent_indent="#   ") for n in self.notes)
        comments = "".join(c if c.isprintable() or c == "\n" else "?" for c in "\n".join(wrapped))
        return f"# Converted from an EdgeDroid configuration.\n{comments}\n{dump_yaml(self.documents)}"


def convert(config: Config, *, folder: Path, keep_image: bool = False) -> Conversion:
    """`folder` holds the configuration."""
    conversion, name = Conversion(), object_name(config.name)
    notes = conversion.notes
    specs = {
        "TraceSet": {"recording": _recording(config, folder, notes)},
        "UserPopulation": _population(config),
        "Experiment": {
            "traceSet": name,
            "population": name,
            "backend": _backend(config, keep_image, notes),
            "shaping": "none",
            "repetitions": config.runs,
        },
    }
    conversion.documents += (
        {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
        for kind, spec in specs.items()
    )
    notes += config.notes
    notes.append(
        "EdgeDroid's phones and their Wi-Fi have no counterpart in the file. Users here reach the backend "
        "unshaped; to emulate a network, give the population a link and remove shaping: none."
    )
    return conversion


def object_name(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub("[^a-z0-9]+", "-", plain).strip("-")[:63].rstrip("-") or "edgedroid"


def _whole(number: float) -> float:
    return int(number) if number == int(number) else number


def _recording(config: Config, folder: Path, notes: list[str]) -> dict[str, Any]:
    trace = config.trace
    written = os.path.expanduser(trace.dir)  # noqa: PTH111 (Path's would raise for an unknown user.)
    # EdgeDroid starts from the working folder. The file's own is tried first, as for a manifest.
    places = [(start / written).absolute() for start in (folder, Path())]
    path = next(filter(os.path.isdir, places), places[0])
    recording: dict[str, Any] = {"path": os.path.normpath(path), "fps": _whole(trace.fps)}
    try:
        found = sum(bool(STEP_FILE.fullmatch(entry.name)) for entry in path.iterdir())
    except OSError as error:
        found = None
        notes.append(f"{config.keys.trace_dir} cannot be read ({path}: {error.strerror}); correct the path.")
    if config.trace_url and (found or 0) < trace.steps:
        notes.append(
            f"trace_root_url is not fetched. Download step_1.trace to step_{trace.steps}.trace from "
            f"{config.trace_url} into {recording['path']}."
        )
    return recording if found == trace.steps else recording | {"firstSteps": trace.steps}


def _population(config: Config) -> dict[str, Any]:
    trace = config.trace
    stoic = {"rewind": format_duration(trace.rewind_seconds), "maxReplays": trace.max_replays}
    return {
        "users": config.clients,
        "arrival": {"window": _ARRIVAL_WINDOW},
        "model": {"stoic": stoic if trace.rewind_seconds else {"maxReplays": 0}},
    }


def _backend(config: Config, keep_image: bool, notes: list[str]) -> dict[str, Any]:
    image, performance = config.image, config.performance
    backend: dict[str, Any]
    is_built_in = not keep_image and re.split("[:@]", image.removeprefix("docker.io/"))[0] in LEGO_IMAGES
    if is_built_in:
        backend = {"app": "lego"}
        notes.append(
            f"The built-in lego application stands in for {image}. It guides the turtle task, and costs far "
            "less than that image, so its round trips are not EdgeDroid's. For the image itself, on a "
            "cluster, use `cloudletbench edgedroid convert --keep-image`."
        )
    else:
        backend = {
            "template": {"spec": {"containers": [{"name": "backend", "image": image}]}},
            "port": _VIDEO_PORT,
            "protocol": {"legacyGabriel": {}},
        }
        notes.append(f"{image} runs as pods, so this needs `run --cluster`.")
    backend["instances"] = "perUser"
    cores = performance.cores
    if cores and is_built_in:
        backend["cpuSet"] = ",".join(map(str, cores))
        notes.append(f"{config.keys.cores} became cpuSet, which is for local runs on Linux.")
    elif cores:
        notes.append(
            f"{config.keys.cores} has no counterpart on a cluster: pods share no set of cores. "
            "Limit each with resources, or choose a node of that size with nodeSelector."
        )
    if config.cpu_share:
        all_cores = os.cpu_count() or 1
        backend["resources"] = {
            "limits": {"cpu": f"{math.ceil(round(1000 * config.cpu_share * all_cores, 6))}m"}
        }
        notes.append(f"max_cpu is a share of all cores for each instance, and this machine has {all_cores}.")
    if performance.artificial_load:
        workers = min(len(cores) or os.cpu_count() or 1, 256)
        utilization = format_percent(performance.artificial_load_percent / 100)
        backend["competingLoad"] = {"workers": workers, "utilization": utilization}
        if not cores:
            notes.append(f"The artificial load is on every core, and this machine has {workers}.")
    return backend
