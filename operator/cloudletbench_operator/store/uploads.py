"""Takes request bodies in bounded memory, however slowly they come, and keeps traces by their digests."""

import asyncio
import hashlib
from collections.abc import AsyncIterable, AsyncIterator, Generator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO

from aiohttp import web

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_TRACE_BYTES, format_size
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.store.protocol import StoreRefusal
from cloudletbench.traces.stored import open_trace
from cloudletbench_operator.store.access import Namespace
from cloudletbench_operator.store.volume import Volume, digest_file_name

MAX_FILE_BYTES = 128 << 20
SMALL_BYTES = 1 << 20
_LARGE_AT_ONCE = 2


class Uploads:
    def __init__(self, volume: Volume) -> None:
        self._volume = volume
        self._large = asyncio.Semaphore(_LARGE_AT_ONCE)

    @asynccontextmanager
    async def body(self, request: web.Request) -> AsyncIterator[bytes]:
        """A large one waits on the disk, so that a slow sender holds up nobody."""
        size = request.content_length
        if size is not None and size > MAX_FILE_BYTES:
            raise _too_large()
        if size is not None and size <= SMALL_BYTES:
            yield await request.read()
            return
        async with spooled(self._volume, _within_limit(request), size or 0) as upload, self._large:
            yield await asyncio.to_thread(upload.read_bytes)


@asynccontextmanager
async def spooled(volume: Volume, blocks: AsyncIterable[bytes], size: int) -> AsyncIterator[Path]:
    def write(file: BinaryIO, block: bytes) -> None:
        volume.require_room(len(block))  # Others write meanwhile.
        file.write(block)

    await asyncio.to_thread(volume.require_working)
    await asyncio.to_thread(volume.require_room, size)
    with volume.scratch() as upload:
        with upload.open("wb") as file:
            async for block in blocks:
                await asyncio.to_thread(write, file, block)
        yield upload


async def _within_limit(request: web.Request) -> AsyncIterator[bytes]:
    received = 0
    async for block in request.content.iter_any():
        if (received := received + len(block)) > MAX_FILE_BYTES:
            raise _too_large()
        yield block


def _too_large() -> StoreRefusal:
    return StoreRefusal("TooLarge", f"a file may have {format_size(MAX_FILE_BYTES)} at most")


class Traces:
    def __init__(self, volume: Volume, *, max_bytes: int = MAX_TRACE_BYTES) -> None:
        self._volume = volume
        self._max_bytes = max_bytes

    def content(self, namespace: Namespace, digest: str) -> Path | tuple[int, Generator[bytes, None, None]]:
        """Its file, or its size and blocks as they come from the bucket."""
        path = self._accepted(namespace, digest)
        self._volume.mark_evictable(path, in_use=True)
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
            self._volume.mark_evictable(target)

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
