"""Takes request bodies in bounded memory, however many come at once and however slowly."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO

from aiohttp import web

from cloudletbench.limits import format_size
from cloudletbench.store.protocol import StoreRefusal
from cloudletbench_operator.store.volume import Volume

MAX_FILE_BYTES = 128 << 20
SMALL_BYTES = 1 << 20
_LARGE_AT_ONCE = 2


class Uploads:
    def __init__(self, volume: Volume) -> None:
        self._volume = volume
        self._turns = asyncio.Semaphore(_LARGE_AT_ONCE)

    @asynccontextmanager
    async def body(self, request: web.Request) -> AsyncIterator[bytes]:
        """A large one waits on the disk, so that a slow sender holds up nobody."""
        size = request.content_length
        if size is not None and size > MAX_FILE_BYTES:
            raise _too_large()
        if size is not None and size <= SMALL_BYTES:
            yield await request.read()
            return
        async with spooled(self._volume, _within_limit(request), size or 0) as upload, self._turns:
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
