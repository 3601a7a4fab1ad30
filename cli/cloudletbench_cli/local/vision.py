"""The vision programs as processes."""

import importlib.util
import math
from collections.abc import Sequence
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.plan.commands import VisionInputs
from cloudletbench.resources.backend import Pool
from cloudletbench.results.runs import Point


def missing_vision_library() -> str | None:
    libraries = ("torch", "safetensors", "tensorboard")
    return next((library for library in libraries if importlib.util.find_spec(library) is None), None)


def require_vision_extra(points: Sequence[Point]) -> None:
    if any(point.backend.app == "vision" for point in points) and (library := missing_vision_library()):
        raise InputError(f"app: vision needs {library}; run pip install 'cloudletbench[vision]'")


def local_inputs(pool: Pool, *, results: Path, trace: Path) -> VisionInputs:
    """Start the process in the manifest's folder, where the user's own methods and models are."""
    limit = pool.resources.cpu_limit if pool.resources else None
    threads = math.ceil(limit) if limit else None
    return VisionInputs(results=str(results), trace=str(trace.absolute()), threads=threads)
