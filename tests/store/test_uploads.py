"""What the store does with bodies that are large, or claim to be."""

import asyncio
import gzip
import tracemalloc

import aiohttp
import pytest

from cloudletbench.store.protocol import TOKEN_HEADER, link_trace_route, trace_route
from cloudletbench_operator.store import uploads
from tests.store.harness import FIRST, KEY, TRACE

SAMPLES = f"{KEY.route}/files/{FIRST.frames(0, 0)}"
MEBIBYTE = bytes(1 << 20)


def token_of(store):
    return {TOKEN_HEADER: store.token_file().read_text().strip()}


async def announce(store, route, size):
    """Sends the head of a request, and none of its body."""
    reader, writer = await asyncio.open_connection("127.0.0.1", store.port)
    headers = {"Host": "store", "Content-Length": size, **token_of(store)}
    lines = (f"PUT {route} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", "")
    writer.write("\r\n".join(lines).encode())
    return reader, writer


async def put(store, route, body, **headers):
    url, headers = store.url + route, headers | token_of(store)
    async with aiohttp.request("PUT", url, data=body, headers=headers) as reply:
        return reply.status


async def mebibytes(count):
    for _ in range(count):
        yield MEBIBYTE


async def test_an_oversize_upload_is_refused_before_its_first_byte(store):
    await store.begin()
    for route in (
        *(SAMPLES, f"{KEY.route}/files/models/a"),
        *(trace_route("lab", TRACE.digest), link_trace_route("lab", TRACE.digest)),
    ):
        reader, writer = await announce(store, route, 1 << 40)
        assert b" 413 " in await asyncio.wait_for(reader.readline(), 30), route
        writer.close()


@pytest.mark.parametrize(("size", "status"), [(3, 204), (40, 413)])
async def test_a_body_of_unknown_length_is_held_to_the_limit_outside_memory(store, monkeypatch, size, status):
    monkeypatch.setattr(uploads, "MAX_FILE_BYTES", 32 << 20)
    await store.begin()
    tracemalloc.start()
    try:
        assert await put(store, SAMPLES, mebibytes(size)) == status
        assert tracemalloc.get_traced_memory()[1] < 12 << 20
    finally:
        tracemalloc.stop()
    assert await store.shard().get(FIRST.frames(0, 0)) == (MEBIBYTE * size if status == 204 else None)
    assert not list((store.data / "scratch").iterdir())


async def test_a_compressed_body_is_not_unpacked(store):
    await store.begin()
    assert await put(store, SAMPLES, gzip.compress(MEBIBYTE), **{"Content-Encoding": "gzip"}) == 400


async def test_senders_who_stall_hold_up_nobody(store):
    await store.begin()
    stalled = [await announce(store, f"{KEY.route}/files/models/m{n}", 100 << 20) for n in range(8)]
    assert await asyncio.wait_for(put(store, SAMPLES, MEBIBYTE * 2), 30) == 204
    for _, writer in stalled:
        writer.close()
