"""Connections that a backend ends: on a frame, while idle, or by draining them."""

import asyncio
import contextlib
import socket
import struct

import pytest

from cloudletbench.resources.link import Link
from cloudletbench_emulator.links.base import LinkedUsers
from cloudletbench_emulator.links.model.connection import ModelledLinks
from cloudletbench_emulator.transports.keep_alive import IdleTimeout, KeepAlive
from tests.transports import rig
from tests.transports.rig import backend, connected, proxied, tcp_server
from tests.transports.test_http import OK
from tests.transports.test_malformed import WELCOMES, http2

TIMED_OUT = b"HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"


def modelled(timers):
    return ModelledLinks([LinkedUsers(Link.parse({"delay": "5ms"}), [0])], {}, timers=timers, seed=1)


@contextlib.asynccontextmanager
async def user_of(talk, way, certificate):
    async def secured(reader, writer):
        await writer.start_tls(certificate.context)
        await talk(reader, writer)

    spec = backend({"http": {}, "tls": {"ca": certificate.pem} if way == "tls" else None}, tap=way == "tap")
    async with (
        tcp_server(secured if way == "tls" else talk) as own,
        proxied("http", own, stamps=True) as tapped,
    ):
        with (
            rig.dialing(spec, tapped if way == "tap" else own, modelled) as (dialer, timers),
            contextlib.closing(await rig.opened(dialer, timers, shaped=way == "model")) as exchange,
        ):
            yield exchange


async def outcome_of(exchange):
    return (await exchange.send_frame(b"frame", timeout=30)).reply.outcome.name


@pytest.mark.parametrize("way", ["plain", "tls", "tap", "model"])
@pytest.mark.parametrize("death", ["close", "reset", "half a reply", "408"])
async def test_a_frame_that_the_backend_died_on_is_lost_and_not_sent_again(death, way, certificate):
    frames = []

    async def talk(reader, writer):
        while True:
            frames.append(await reader.readuntil(b"\r\n\r\nframe"))
            if len(frames) % 3 == 0:
                break
            writer.write(OK)
        if death == "reset":
            linger = struct.pack("ii", 1, 0)
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            writer.transport.abort()
        elif death != "close":
            writer.write(TIMED_OUT if death == "408" else OK[:-1])

    async with user_of(talk, way, certificate) as exchange:
        outcomes = [await outcome_of(exchange) for _ in range(9)]
    assert outcomes == ["ANSWERED", "ANSWERED", "ERROR" if death == "408" else "DISCONNECTED"] * 3
    assert len(frames) == 9


@pytest.mark.parametrize("way", ["plain", "tls", "model"])
@pytest.mark.parametrize("farewell", [b"", TIMED_OUT], ids=["silently", "with 408"])
async def test_a_frame_that_crosses_the_close_of_an_idle_connection_is_sent_again(farewell, way, certificate):
    writers = []

    async def talk(reader, writer):
        await reader.readuntil(b"\r\n\r\nframe")
        writers.append(writer)
        writer.write(OK)
        await asyncio.Future()

    async with user_of(talk, way, certificate) as exchange:
        for _ in range(3):
            assert await outcome_of(exchange) == "ANSWERED"
            # The loop does not run between this and the next frame, so the user cannot have noticed.
            writers[-1].write(farewell)
            writers[-1].get_extra_info("socket").shutdown(socket.SHUT_RDWR)
    assert len(writers) == 3


@pytest.mark.parametrize(
    ("lifetimes", "sent", "closed", "was_idle"),
    [
        ([5.0, 5.001], 4.9999, 5.002, True),
        ([0.0002, 0.0001, 0.0003], 0.0001, 0.001, True),
        ([], 4.9999, 5.002, False),
        ([5.0, 5.001], 0.1, 0.101, False),
        ([5.0, 5.001], 4.8, 5.002, False),
        ([0.01, 0.19, 0.09, 0.1, 0.15], 0.1, 0.101, False),
    ],
    ids=["on time", "after each reply", "no timer known", "too early", "after work", "a crashed worker's"],
)
def test_a_close_after_the_frame_arrived_is_excused_only_by_the_backends_timer(
    lifetimes, sent, closed, was_idle
):
    timeout, times = IdleTimeout(), iter([sent, closed])
    for seconds in lifetimes:
        timeout.observe(seconds)
    with socket.socket() as all_acknowledged:
        connection = KeepAlive(all_acknowledged, timeout, lambda: next(times), round_trip=0.001)
        connection.on_reply(0.0)
        connection.on_sent(30_000)
        assert connection.was_idle() is was_idle


async def test_calls_go_on_after_the_real_servers_graceful_goaway(peers):
    with rig.real_gabriel("aging") as ports:
        async with connected(backend("gabrielGrpc"), [ports["gabrielGrpc"]]) as exchange:
            connection, seen = exchange._channel.connection._connection, []
            drain = connection._drain
            connection._drain = lambda last_served: seen.append(last_served) or drain(last_served)
            async with asyncio.timeout(30):
                while min(seen, default=9) > 3:  # The warning, and then the one that names the last stream.
                    assert await outcome_of(exchange) == "ANSWERED"
                    await asyncio.sleep(0.02)
            assert await outcome_of(exchange) == "ANSWERED"


@pytest.mark.parametrize(("last_stream", "error"), [(1, 0), (3, 11)])
async def test_a_goaway_with_an_error_or_without_our_calls_ends_the_connection(last_stream, error):
    async def talk(reader, writer):
        writer.write(WELCOMES["gabrielGrpc"])
        await reader.readuntil(b"frame")
        writer.write(http2(7, struct.pack("!II", last_stream, error), stream=0))
        await reader.read()

    async with tcp_server(talk) as ports, connected(backend("gabrielGrpc"), ports) as exchange:
        assert await exchange.send_frame(b"frame", timeout=30) is None
        assert exchange.is_closed
