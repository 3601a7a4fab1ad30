"""The libraries of the zoo extra, and their downloads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from cloudletbench.errors import InputError, RunError
from cloudletbench_vision.models.weights import first_line

_NO_CODE = "TORCH_FORCE_WEIGHTS_ONLY_LOAD"


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(f"{name} models need the zoo extra: pip install 'cloudletbench[zoo]'") from error


@contextmanager
def downloading(model: str) -> Iterator[None]:
    """Each library may fetch a pickle, and torchvision would run what is in it."""
    before, os.environ[_NO_CODE] = os.environ.get(_NO_CODE), "1"
    try:
        yield
    except OSError as error:
        raise RunError(
            f"cannot download the weights of {model} ({first_line(error)}): "
            "fetch the file elsewhere and give it as weights.path"
        ) from error
    finally:
        del os.environ[_NO_CODE]
        if before is not None:
            os.environ[_NO_CODE] = before
