"""Camera traces and link traces, kept for each namespace by digest."""

import asyncio
import hashlib
from collections.abc import AsyncIterable, Generator
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_TRACE_BYTES, format_size
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.store.protocol import StoreRefusal
from cloudletbench.traces.stored import open_trace
from cloudletbench_operator.store.keys import digest_file_name
from cloudletbench_operator.store.namespaces import Namespace
from cloudletbench_operator.store.uploads import spooled
from cloudletbench_operator.store.volume import Volume


class Traces:
    def __init__(self, volume: Volume, *, max_bytes: int = MAX_TRACE_BYTES) -> None:
        self._volume = volume
        self._max_bytes = max_bytes

    def content(self, namespace: Namespace, digest: str) -> Path | tuple[int, Generator[bytes, None, None]]:
        """Its file, or its size and blocks as they come from the bucket."""
        path = self._accepted(namespace, digest)
        self._volume.spare(path, in_use=True)
        if found := path if path.exists() else self._volume.stream(path):
            return found
        self._volume.remove(_info_file(path))  # Or no upload would replace what was lost.
        raise _missing(namespace, digest)

    def info(self, namespace: Namespace, digest: str) -> TraceInfo:
        return TraceInfo.from_json(_info_file(self._accepted(namespace, digest)).read_bytes())

    async def receive(
        self, namespace: Namespace, digest: str, size: int, blocks: AsyncIterable[bytes]
    ) -> None:
        target = self._volume.trace(namespace.folders[0], digest)
        if size > self._max_bytes:
            raise StoreRefusal("TooLarge", f"a trace may have {format_size(self._max_bytes)} at most")
        async with spooled(self._volume, blocks, size) as upload:
            await asyncio.to_thread(self._accept, upload, target, digest)

    def put_link_trace(self, namespace: Namespace, digest: str, content: bytes) -> None:
        target = self._volume.link_trace(namespace.folders[0], digest)
        _require_digest(f"sha256:{hashlib.sha256(content).hexdigest()}", digest)
        if not target.exists():
            self._volume.require_room(len(content))
            self._volume.write(target, content)

    def _accept(self, upload: Path, target: Path, digest: str) -> None:
        info = _verified(upload, digest)
        if not self._volume.fetch(_info_file(target)):
            self._volume.publish(upload, target)
            self._volume.write(_info_file(target), info.to_json())
            self._volume.spare(target)

    def _accepted(self, namespace: Namespace, digest: str) -> Path:
        digest_file_name(digest)  # A malformed one is refused as such, also where there is no folder.
        for path in (self._volume.trace(folder, digest) for folder in namespace.folders):
            # The info is written last, so a trace that lacks it was never accepted.
            if self._volume.fetch(_info_file(path)):
                return path
        raise _missing(namespace, digest)


def _missing(namespace: Namespace, digest: str) -> StoreRefusal:
    message = f"namespace {namespace.name} has no trace {digest}; upload it with `cloudletbench trace push`"
    return StoreRefusal("NoSuchTrace", message)


def _info_file(trace: Path) -> Path:
    return trace.with_suffix(".json")


def _verified(upload: Path, digest: str) -> TraceInfo:
    try:
        info = open_trace(upload).info()
    except InputError as mistake:
        raise StoreRefusal("BadRequest", str(mistake).replace(str(upload), "the upload")) from None
    _require_digest(info.digest, digest)
    return info


def _require_digest(actual: str, claimed: str) -> None:
    if actual != claimed:
        raise StoreRefusal("DigestMismatch", f"the upload's digest is {actual}, not {claimed}")
