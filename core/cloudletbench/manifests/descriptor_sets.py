"""Reads the descriptor sets that an Experiment names, so that results and clusters need no other file."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cloudletbench.errors import InputError
from cloudletbench.manifests.documents import MAX_MANIFEST_BYTES
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.grpc import MAX_DESCRIPTOR_CHARACTERS, DescriptorSet
from cloudletbench.resources.located import absolute
from cloudletbench.text.files import FileError, read_bytes


def read_descriptor_set(path: Path) -> DescriptorSet:
    """Raises InputError."""
    from cloudletbench.wire import protobuf  # Late, since few Experiments need it.

    content = read_bytes(path, limit=MAX_MANIFEST_BYTES, noun="a descriptor set")
    try:
        inline = base64.b64encode(protobuf.descriptor_set_of(protobuf.files_in(content))).decode()
    except protobuf.SchemaError as error:
        raise FileError(path, None, str(error)) from None
    if len(inline) > MAX_DESCRIPTOR_CHARACTERS:
        sizes = f"{len(inline):,} characters in Base64, and the limit is {MAX_DESCRIPTOR_CHARACTERS:,}"
        raise FileError(path, None, f"it is {sizes}; give protoc only the service's own .proto")
    return DescriptorSet(inline=inline)


def with_descriptor_sets_read(
    experiment: Experiment, folder: Path, faults: list[tuple[FieldPath, str]]
) -> Experiment:
    """Adds to `faults` what cannot be read."""
    for place, path in list(_named(experiment)):
        try:
            experiment = _replaced(experiment, place, read_descriptor_set(Path(absolute(path, folder))))
        except InputError as error:
            faults.append(((*place[:-1], "descriptorSet", "path"), str(error)))
    return experiment


def _named(experiment: Experiment) -> Iterator[tuple[FieldPath, str]]:
    backend = experiment.spec.backend
    pools = [(("pools", index), pool.protocol) for index, pool in enumerate(backend.pools or ())]
    for place, protocol in [((), backend.protocol), *pools]:
        if protocol and protocol.grpc and (given := protocol.grpc.descriptor_set) and given.path:
            yield ("spec", "backend", *place, "protocol", "grpc", "descriptor_set"), given.path


def _replaced(holder: Any, place: FieldPath, value: DescriptorSet) -> Any:
    if not place:
        return value
    if isinstance(key := place[0], int):
        return [*holder[:key], _replaced(holder[key], place[1:], value), *holder[key + 1 :]]
    return holder.model_copy(update={key: _replaced(getattr(holder, key), place[1:], value)})
