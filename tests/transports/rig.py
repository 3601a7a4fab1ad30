"""A user's end of any protocol, and servers that share no code with it."""

import asyncio
import contextlib
import json
import os
import signal
import struct
import subprocess
import sys
import time
import zlib
from pathlib import Path

from aiohttp import web

from cloudletbench.resources.backend import Backend
from cloudletbench.traces.stored import write_trace
from cloudletbench.traces.trace import Trace
from cloudletbench.wire.address import Address
from cloudletbench_backends.tap.proxy import Proxy
from cloudletbench_cli.local.backends import free_ports
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.exchange import Exchange
from cloudletbench_emulator.links.base import Links
from cloudletbench_emulator.timers import RealTimers
from tests.transports import scanner

HERE = Path(__file__).parent
PEERS = Path(sys.prefix, "peers")
PEER = [str(PEERS / "bin" / "python"), str(HERE / "gabriel_peer.py")]
GABRIEL = {"gabrielWebsocket": "websocket", "gabrielZeromq": "zeromq", "gabrielGrpc": "grpc"}
"""The transport of each of its wires."""
WIRES = (*GABRIEL, "legacyGabriel", "websocket", "http")
ALL_WIRES = (*WIRES, "grpc")
"""With the one whose frames the tap does not read."""
STEP_RULE = {"step": {"field": "task.built"}}


def jpeg(inside=b""):
    return b"\xff\xd8\xff" + inside + b"\xff\xd9"


def backend(protocol, **settings):
    """`protocol` may be just the name of a wire."""
    if protocol == "grpc":
        protocol = {"grpc": {"method": "lab.v1.Scanner/Scan", "imageField": "image.content"}}
    if isinstance(protocol, str):
        protocol = {"gabriel": {"transport": GABRIEL[protocol]}} if protocol in GABRIEL else {protocol: {}}
    return Backend.parse({"command": ["unused"], "protocol": protocol, **settings})


@contextlib.contextmanager
def real_gabriel(mode="serve"):
    """Yields the port of each wire. `connected` waits for them."""
    ports = dict(zip(GABRIEL, free_ports(3), strict=True))
    arguments = [f"{GABRIEL[wire]}={port}" for wire, port in ports.items()]
    with subprocess.Popen([*PEER, mode, *arguments], start_new_session=True) as server:
        try:
            yield ports
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@contextlib.contextmanager
def dialing(spec, ports, links=lambda timers: Links()):
    """Yields a Dialer for user 0, and its timers. Raises what would have ended the shard."""
    crashes = []
    with contextlib.closing(RealTimers(crashes.append)) as timers:
        url = spec.endpoint or spec.effective_protocol.url("127.0.0.1", *ports)
        yield Dialer(urls={0: url}, backend=spec, links=links(timers), timers=timers), timers
    if crashes:
        raise crashes[0]


async def opened(dialer, timers, *, shaped=False, kind=None, retry_seconds=60):
    deadline = time.monotonic() + retry_seconds
    while True:
        try:
            return await Exchange.open(dialer, timers, 0, shaped=shaped, timeout=20, kind=kind)
        except OSError:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.1)


@contextlib.asynccontextmanager
async def connected(spec, ports, **options):
    with (
        dialing(spec, ports) as (dialer, timers),
        contextlib.closing(await opened(dialer, timers, **options)) as exchange,
    ):
        yield exchange


@contextlib.asynccontextmanager
async def proxied(wire, ports, **options):
    with contextlib.closing(Proxy(wire, Address("127.0.0.1", tuple(ports)), **options)) as proxy:
        yield await proxy.listen("127.0.0.1", [0] * len(ports))


async def checksum(request):
    return web.json_response({"crc": zlib.crc32(await request.read())})


@contextlib.asynccontextmanager
async def http_server(handler=checksum, tls=None):
    async def with_large_bodies(request):
        return await handler(request.clone(client_max_size=2**24))

    runner = web.ServerRunner(web.Server(with_large_bodies), shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    yield [runner.addresses[0][1]]
    await runner.cleanup()


async def checksums(socket, _):
    async for message in socket:
        await socket.send_json({"crc": zlib.crc32(message.data)})


def websocket_server(talk=checksums, tls=None, **options):
    """`talk` is given the socket and its request."""

    async def upgrade(request):
        await (socket := web.WebSocketResponse(max_msg_size=0, **options)).prepare(request)
        with contextlib.suppress(OSError):
            await talk(socket, request)
        return socket

    return http_server(upgrade, tls)


@contextlib.asynccontextmanager
async def tcp_server(talk, port=0, tls=None):
    async def quietly(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            await talk(reader, writer)

    with contextlib.closing(await asyncio.start_server(quietly, "127.0.0.1", port, ssl=tls)) as server:
        yield [server.sockets[0].getsockname()[1]]


@contextlib.asynccontextmanager
async def legacy_server(
    judge=lambda image: ("nothing", {"crc": zlib.crc32(image)}), *, inline=True, ports=(0, 0)
):
    """As Gabriel's control server: one queue of results, for whoever connected last. `inline` is its -l."""
    listeners = []

    async def sized(reader):
        return await reader.readexactly(struct.unpack("!I", await reader.readexactly(4))[0])

    async def frames(reader, _):
        while True:
            header, image = json.loads(await sized(reader)), await sized(reader)
            if not (judged := judge(image)):
                continue
            status, result = judged[0], json.dumps(judged[1])
            header |= {"status": status, "data_size": len(result), **({"result": result} if inline else {})}
            encoded = json.dumps(header).encode()
            while not listeners:
                await asyncio.sleep(0.005)
            listeners[-1].write(
                struct.pack("!I", len(encoded)) + encoded + (b"" if inline else result.encode())
            )

    async def results(reader, writer):
        listeners.append(writer)
        try:
            await reader.read()
        finally:
            listeners.remove(writer)

    async with tcp_server(frames, ports[0]) as first, tcp_server(results, ports[1]) as second:
        yield first + second


@contextlib.asynccontextmanager
async def server_for(wire, gabriel_ports):
    """Each answers with the CRC of the frame."""
    if wire in GABRIEL:
        async with connected(backend(wire), [gabriel_ports[wire]]):
            pass
        yield [gabriel_ports[wire]]
    elif wire == "grpc":
        async with scanner.serving() as server:
            yield server.ports
    else:
        servers = {"http": http_server, "websocket": websocket_server, "legacyGabriel": legacy_server}
        async with servers[wire]() as ports:
            yield ports


def crc_in(content):
    said = json.loads(content)
    return json.loads(said["result"])["crc"] if "result" in said else said["crc"]


def make_certificate(folder, name="localhost"):
    """A self-signed certificate and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:prime256v1",
        "-nodes",
        "-days",
        "2",
    ]
    command += ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key


def write_task(path):
    """Two steps, at whose ends the frames show 1 and 2."""
    steps = [[jpeg(bytes(3000))] * 3 + [jpeg(bytes(3000) + b"shows:%d" % step)] * 12 for step in (1, 2)]
    write_trace(Trace(steps, 30.0), path)
    return {"recording": {"path": path.name}}
