import asyncio
import socket

import pytest

from cloudletbench.store.client import fetch_trace, upload_trace
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.protocol import trace_route
from cloudletbench.store.relay import relay
from cloudletbench.traces.stored import write_trace
from tests.store.harness import TRACE


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


async def test_it_carries_large_bodies_both_ways_and_outlasts_the_store(store, port, tmp_path):
    relaying = asyncio.create_task(relay("127.0.0.1", store.port, own_port=port))
    url = f"http://127.0.0.1:{port}"
    write_trace(TRACE, tmp_path / "trace")
    connection = StoreConnection.to(url, store.token_file())
    assert await asyncio.to_thread(upload_trace, connection, "lab", tmp_path / "trace", TRACE.digest)
    await store.restart()
    assert not await asyncio.to_thread(upload_trace, connection, "lab", tmp_path / "trace", TRACE.digest)
    route = trace_route("lab", TRACE.digest)
    fetched = await asyncio.to_thread(fetch_trace, url + route, store.token_file(), tmp_path / "pod")
    assert fetched.read_bytes() == (tmp_path / "trace").read_bytes()
    connection.close()
    relaying.cancel()


async def test_it_ends_once_nobody_is_connected(store, port):
    relaying = asyncio.create_task(relay("127.0.0.1", store.port, own_port=port, idle_seconds=0.3))
    for _ in range(10):
        await asyncio.sleep(0)
    with socket.create_connection(("127.0.0.1", port)):
        await asyncio.sleep(1)
        assert not relaying.done()
    await asyncio.wait_for(relaying, 10)
