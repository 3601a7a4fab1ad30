"""Trained models, kept under a digest of all that decided them."""

import fcntl
import hashlib
import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple, Protocol

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from cloudletbench.errors import RunError
from cloudletbench.records import Record
from cloudletbench.results.files import ResultsFolder

NOTES = "cloudletbench.notes"
_log = logging.getLogger(__name__)


class Cache(Protocol):
    def put(self, name: str, content: bytes, /) -> None:
        """A reader sees all of the file or none of it."""

    def get(self, name: str, /) -> bytes | None: ...


class Notes(Record):
    key: str
    digest: str
    trained_on: str
    seconds: float
    parameters: int
    operations: int
    validation: dict[str, float]


class Checkpoint(NamedTuple):
    state: dict[str, Tensor]
    notes: Notes


def state_of(model: nn.Module) -> dict[str, Tensor]:
    return {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in model.state_dict().items()
    }


def weights_digest(state: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(state.items()):
        digest.update(json.dumps([name, str(tensor.dtype), tensor.shape]).encode())
        digest.update(tensor.detach().cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return f"sha256:{digest.hexdigest()}"


def find(cache: Cache, key: str) -> Checkpoint | None:
    """A damaged or misplaced file counts as missing."""
    try:
        state = safetensors.torch.load(cache.get(f"{key}.safetensors") or b"")
        notes = Notes.from_json(state.pop(NOTES).numpy().tobytes())
    except (SafetensorError, KeyError, ValueError, OSError):
        return None
    return Checkpoint(state, notes) if (notes.key, notes.digest) == (key, weights_digest(state)) else None


def keep(cache: Cache, checkpoint: Checkpoint) -> None:
    """The notes travel in the same file, so that they never meet another process's weights."""
    notes = torch.frombuffer(bytearray(checkpoint.notes.to_json()), dtype=torch.uint8)
    content = safetensors.torch.save({**checkpoint.state, NOTES: notes})
    try:
        cache.put(f"{checkpoint.notes.key}.safetensors", content)
    except RunError as error:
        _log.warning("the next run must train the model again, since it was not kept: %s", error)


@contextmanager
def only_trainer(cache: Cache, key: str) -> Iterator[None]:
    """Processes that share a folder take turns, so one trains and the others find its model."""
    with ExitStack() as stack:
        if isinstance(cache, ResultsFolder):
            # Without locks the work is done twice, and the file is still whole.
            with suppress(OSError):
                cache.root.mkdir(parents=True, exist_ok=True)
                fcntl.flock(stack.enter_context((cache.root / f"{key}.lock").open("a")), fcntl.LOCK_EX)
        yield
