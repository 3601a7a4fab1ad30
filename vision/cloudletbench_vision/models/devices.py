"""The device that a model runs on."""

import torch

from cloudletbench.errors import RunError


def choose_device(name: str) -> torch.device:
    """Never another than the one named, since its timings would pass for the named one's."""
    device = torch.device(name)
    if device.type != "cuda":
        return device
    if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        raise RunError(
            f"device: {name} needs a CUDA build of PyTorch, and this is {torch.__version__}: "
            "install one, use the CUDA image, or set device: cpu"
        )
    if not torch.cuda.is_available():
        raise RunError(
            f"device: {name}, but PyTorch finds no GPU: check the driver and CUDA_VISIBLE_DEVICES, "
            "or on a cluster the backend's gpu and runtimeClassName"
        )
    try:
        # A GPU can be listed, and yet be full or too old for this build.
        torch.ones(1, device=device).sum().item()
    except RuntimeError as error:
        raise RunError(f"device: {name} cannot be used: {str(error).splitlines()[0]}") from error
    # Convolutions must not be chosen by a race, if a seed is to give the same model twice.
    torch.backends.cudnn.benchmark, torch.backends.cudnn.deterministic = False, True
    return device


def starts_cold(device: torch.device) -> bool:
    """CUDA loads each kernel when it is first used, so a first update can take ten times as long."""
    return device.type == "cuda"


def wait_for(device: torch.device) -> None:
    """Call it before reading a clock: a GPU works behind the program's back."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
