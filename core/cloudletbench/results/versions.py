"""The versions that could change a measurement, for provenance."""

import contextlib
import platform
from importlib import metadata

import cloudletbench

_LIBRARIES = ("gabriel-protocol", "numpy", "opencv-python-headless", "picows", "pyarrow", "uvloop")
_VISION_LIBRARIES = ("optuna", "timm", "torch", "torch-pruning", "torchvision")


def versions(*, vision: bool = False) -> dict[str, str]:
    found = {"cloudletbench": cloudletbench.__version__, "python": platform.python_version()}
    for library in _LIBRARIES + _VISION_LIBRARIES * vision:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found
