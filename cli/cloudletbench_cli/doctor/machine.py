"""The checks of this machine, for local runs."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import cloudletbench
from cloudletbench.cache import default_cache
from cloudletbench.cgroup import usable_cores
from cloudletbench.limits import format_size
from cloudletbench_cli.doctor.findings import Answer, Finding, examine
from cloudletbench_cli.local.study import missing_vision_library
from cloudletbench_emulator.links.namespace import netem_obstacle

_LEAST_FREE_BYTES = 100 << 20
_GPU_SECONDS = 120
_NO_GPU_STATUS = 3
_TRY_GPU = f"""
import sys, torch
from cloudletbench.errors import RunError
from cloudletbench_vision.models.devices import choose_device
try:
    print(torch.cuda.get_device_name(choose_device("cuda")))
except RunError as error:
    print(error)
    sys.exit({_NO_GPU_STATUS})
"""


def examine_machine() -> list[Finding]:
    return [
        examine("version", _version),
        examine("cores", _cores),
        examine("storage", lambda: _room(Path("results").absolute(), "Use --out."), required=True),
        examine("cache", lambda: _room(default_cache(), "Set CLOUDLETBENCH_CACHE."), required=True),
        examine("netem", _netem),
        examine("vision", lambda: _extra("vision", missing_vision_library(), "app: vision")),
        examine("zoo", _zoo),
        examine("gpu", _gpu),
        examine("kubectl", kubectl_installed),
    ]


def _version() -> Answer:
    system = f"{platform.system()} {platform.machine()}"
    return Answer(
        True, f"cloudletbench {cloudletbench.__version__}, Python {platform.python_version()}, {system}"
    )


def _cores() -> Answer:
    if (cores := usable_cores()) >= 2:
        return Answer(True, f"{cores:g}, which backends and emulated users share")
    return Answer(
        False,
        f"{cores:g}, so backends make the emulated users late",
        "Expect runs that are not valid. Use a machine with two cores or more.",
    )


def _room(folder: Path, remedy: str) -> Answer:
    # Unlike Path.exists, this does not raise below a folder that may not be entered.
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):  # noqa: PTH112
        return Answer(False, f"{nearest} is not a folder that you may write to", remedy)
    free = shutil.disk_usage(nearest).free
    detail = f"{format_size(free)} free for {folder}"
    return Answer(True, detail) if free >= _LEAST_FREE_BYTES else Answer(False, f"only {detail}", remedy)


def _netem() -> Answer:
    if obstacle := netem_obstacle():
        return Answer(
            False,
            obstacle,
            "Links are modelled instead. netem needs Linux with iproute2, "
            "the modules in docs/reference/links.md, "
            "and root or user namespaces.",
        )
    return Answer(True, "the kernel shapes links, in a network namespace of the run's own")


def _extra(name: str, missing: str | None, use: str) -> Answer:
    if missing:
        remedy = f"For {use}, run in the checkout: pip install '.[{name}]'"
        return Answer(False, f"{missing} is not installed", remedy)
    return Answer(True, f"installed, for {use}")


def _zoo() -> Answer:
    missing = next((name for name in ("torchvision", "timm") if not importlib.util.find_spec(name)), None)
    return _extra("zoo", missing, "published models and data sets")


def _gpu() -> Answer:
    """In another process, since a broken driver can hang or kill the one that asks."""
    if importlib.util.find_spec("torch") is None:
        return Answer(None, "PyTorch, which would use it, is not installed", "Install the vision extra.")
    remedy = "See whether nvidia-smi works, and `python -c 'import torch'`."
    try:
        # With -P, a torch.py in the user's folder is not run.
        command = [sys.executable, "-P", "-c", _TRY_GPU]
        done = subprocess.run(command, capture_output=True, text=True, timeout=_GPU_SECONDS)
    except subprocess.TimeoutExpired:
        return Answer(None, f"PyTorch gave no answer within {_GPU_SECONDS} s", remedy)
    if done.returncode == 0:
        return Answer(True, f"{done.stdout.strip()}, for device: cuda")
    if done.returncode == _NO_GPU_STATUS:
        return Answer(False, done.stdout.strip(), "Vision runs on the CPU without one.")
    last_words = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
    return Answer(None, f"PyTorch failed: {last_words}", remedy)


def kubectl_installed() -> Answer:
    if path := shutil.which("kubectl"):
        return Answer(True, path)
    return Answer(False, "it is not on PATH", "Install it to work with a cluster.")
