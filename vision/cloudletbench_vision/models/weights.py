"""Finds a file of weights, reads it without running anything in it, and fits it to a network."""

import hashlib
import pickle
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from cloudletbench.cache import default_cache
from cloudletbench.errors import InputError, RunError, writing
from cloudletbench.resources.models import HubFile, Weights
from cloudletbench.traces.download import download, public_name
from cloudletbench_vision.models.checkpoints import NOTES

State = dict[str, Tensor]

_CONTAINERS = ("state_dict", "model_state_dict", "model_state", "model", "net")
_WRAPPERS = ("module.", "_orig_mod.", "model.")
"""What DataParallel, torch.compile and Lightning put before each name."""
_HOW = "save the weights alone, with safetensors or torch.save(model.state_dict(), file)"


def fetch_weights(weights: Weights, folder: Path) -> State | None:
    """None if no file is named."""
    if weights.path:
        return read_weights(folder / Path(weights.path).expanduser())
    if weights.url and weights.sha256:
        return read_weights(_downloaded(weights.url, weights.sha256.lower()), public_name(weights.url))
    return hub_weights(weights.hub) if weights.hub else None


def hub_weights(hub: HubFile) -> State:
    from huggingface_hub import errors, hf_hub_download

    name = f"{hub.file} of {hub.repository}"
    remedy = "where the hub cannot be reached, fetch the file elsewhere and give it as weights.path"
    try:
        path = hf_hub_download(hub.repository, hub.file, revision=hub.revision)
    except errors.LocalEntryNotFoundError as error:
        raise RunError(f"cannot download {name}: {remedy}") from error
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.EntryNotFoundError) as error:
        raise InputError(
            f"the Hugging Face hub has no {name}: check the names, and HF_TOKEN if it is private"
        ) from error
    except Exception as error:  # Each release of the client lets other errors of its HTTP library through.
        raise RunError(f"cannot download {name} ({first_line(error)}): {remedy}") from error
    return read_weights(Path(path), name)


def read_weights(path: Path, name: str | None = None) -> State:
    name = name or str(path)
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as error:
        raise InputError(f"cannot read the weights {name}: {error.strerror}") from error
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{name} is only a Git LFS pointer: fetch the weights with `git lfs pull`")
    # Torch's own files are a zip or a pickle, and neither has a brace here.
    loaded = _safetensors(path, name) if start[8:9] == b"{" else _pickled(path, name)
    while isinstance(loaded, Mapping) and (inner := [key for key in _CONTAINERS if key in loaded]):
        loaded = loaded[inner[0]]
    named = loaded.items() if isinstance(loaded, Mapping) else ()
    state = {str(key): value for key, value in named if isinstance(value, Tensor) and key != NOTES}
    if not state:
        raise InputError(f"{name} holds no state dict: {_HOW}")
    if broken := [key for key, value in state.items() if value.isnan().any()]:
        raise InputError(f"{name} holds values that are not numbers, in {_some(broken)}")
    return state


def load_weights(
    network: nn.Module, state: State, *, spare: Iterable[str] = (), new_classes: int = 0
) -> None:
    """All must fit, since a layer left at random would go unnoticed.

    `spare` are modules that are about to be dropped. With a number of `new_classes`, a last layer for
    another number stays as it is.
    """
    prefixes = tuple(f"{name}." for name in spare)
    ours, theirs = network.state_dict(), dict(state)
    for wrapper in _WRAPPERS * 2:
        if ours.keys().isdisjoint(theirs) and any(name.startswith(wrapper) for name in theirs):
            theirs = {name.removeprefix(wrapper): tensor for name, tensor in theirs.items()}
    ours, theirs = (
        {name: tensor for name, tensor in side.items() if not name.startswith(prefixes)}
        for side in (ours, theirs)
    )
    # Safetensors stores a shared tensor under one of its names.
    given = {ours[name].data_ptr() for name in theirs if name in ours}
    missing = [name for name in ours if ours[name].data_ptr() not in given and "num_batches" not in name]
    unlike = [name for name in ours if name in theirs and theirs[name].shape != ours[name].shape]
    anew = [name for name in unlike if _is_for_other_classes(ours[name], theirs[name], new_classes)]
    shapes = [
        f"{name} ({list(theirs[name].shape)}, not {list(ours[name].shape)})"
        for name in unlike
        if name not in anew
    ]
    faults = {"lack": missing, "also have": [n for n in theirs if n not in ours], "differ in": shapes}
    if found := [f"they {fault} {_some(names)}" for fault, names in faults.items() if names]:
        raise InputError(f"the weights do not fit the model: {'; '.join(found)}")
    network.load_state_dict({name: theirs[name] for name in theirs if name not in anew}, strict=False)


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _is_for_other_classes(ours: Tensor, theirs: Tensor, classes: int) -> bool:
    """A detector may have a background, and several anchors. An inner layer's reader would differ too."""
    if not classes or not ours.ndim or ours.shape[1:] != theirs.shape[1:]:
        return False
    return len(ours) % classes == 0 or len(ours) % (classes + 1) == 0


def _safetensors(path: Path, name: str) -> object:
    try:
        return safetensors.torch.load_file(path)
    except SafetensorError as error:
        raise InputError(f"{name} is a damaged or incomplete safetensors file ({error})") from error


def _pickled(path: Path, name: str) -> object:
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            return torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged pickle raises nearly anything.
        has_objects = isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error)
        if has_objects or "TorchScript" in str(error):
            raise InputError(f"{name} holds code or Python objects, which are never loaded: {_HOW}") from None
        raise InputError(f"{name} is damaged, or is neither safetensors nor a state dict: {_HOW}") from None


def _downloaded(url: str, sha256: str) -> Path:
    path = default_cache() / "weights" / sha256
    with writing(path):
        if path.is_file():
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == sha256:
                    return path
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as scratch:
            download(url, sha256, Path(scratch, "weights"))
            return Path(scratch, "weights").replace(path)


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
