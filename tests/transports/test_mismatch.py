"""Each real server against each protocol that it does not speak."""

import asyncio
import contextlib
import ssl
from functools import partial

import pytest
from aiohttp import web

from cloudletbench.resources.backend import Backend
from cloudletbench_emulator import preparation
from tests.transports import rig
from tests.transports.test_preparation import SECRET, answering, complaint_of, impatient  # noqa: F401
from tests.transports.test_replies import response
from tests.transports.test_wires import relay

pytestmark = pytest.mark.usefixtures("impatient")

SAID = {
    "gabrielWebsocket": "Gabriel over WebSocket; set protocol: {gabriel: {transport: websocket}}",
    "gabrielZeromq": "ZeroMQ; set protocol: {gabriel: {transport: zeromq}}",
    "gabrielGrpc": "Gabriel over gRPC; set protocol: {gabriel: {transport: grpc}}",
    "websocket": "WebSocket, but not Gabriel; set protocol: {websocket: {}}",
    "grpc": "gRPC, but not Gabriel; set protocol: {grpc: {method: SERVICE/METHOD}}",
    "http": "set protocol: {http: {}}",
}
OPENAI = {"openai": {"model": "m"}}


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(preparation, "_CONNECT_SECONDS", 0.5)


@pytest.mark.parametrize("spoken", SAID)
async def test_a_server_is_named_for_what_it_speaks(spoken, gabriel_ports):
    async def complaint(wire, tap):
        async with rig.proxied(wire, own, stamps=True) as tapped:
            return await complaint_of(
                rig.backend(wire, tap=tap), tapped if tap else own, frameTimeout="500ms"
            )

    async with rig.server_for(spoken, gabriel_ports) as own:
        others = [(wire, tap) for wire in SAID for tap in (False, True) if wire != spoken]
        complaints = await asyncio.gather(*(complaint(*other) for other in others))
    for other, said in zip(others, complaints, strict=True):
        assert "is not usable" in said and "it seems to speak" in said, other
        assert said.endswith(SAID[spoken]), other


@contextlib.asynccontextmanager
async def behind_tls(ports, certificate, alpn):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.path, certificate.key)
    context.set_alpn_protocols([alpn])
    async with rig.tcp_server(partial(relay, ports[0], up=[], down=[]), tls=context) as secure:
        yield secure


@pytest.mark.parametrize(
    ("spoken", "scheme"),
    [
        ("gabrielWebsocket", "ws"),
        ("gabrielGrpc", "grpc"),
        ("grpc", "grpc"),
        ("websocket", "ws"),
        ("http", "http"),
    ],
)
async def test_tls_is_named_where_it_is_missing_or_too_much(spoken, scheme, gabriel_ports, certificate):
    protocol, tls = rig.backend(spoken).protocol.written(), {"tls": {"ca": certificate.pem}}
    other = {"websocket" if spoken == "http" else "http": {}}

    def at(url, ports):
        return complaint_of(Backend.parse({"endpoint": f"{url}:{ports[0]}", "protocol": protocol}), ports)

    async with (
        rig.server_for(spoken, gabriel_ports) as plain,
        behind_tls(plain, certificate, "h2" if scheme == "grpc" else "http/1.1") as secure,
    ):
        said = await asyncio.gather(
            complaint_of(rig.backend(protocol), secure),
            complaint_of(rig.backend(protocol | tls), plain),
            at(f"{scheme}://127.0.0.1", secure),
            at(f"{scheme}s://127.0.0.1", plain),
            complaint_of(rig.backend(other | tls), secure, frameTimeout="500ms"),
            complaint_of(rig.backend(other), secure),
        )
    assert said[0].endswith("; it speaks TLS; set protocol.tls")
    assert said[1].endswith("; it does not speak TLS; leave out protocol.tls")
    assert said[2].endswith(f"; it speaks TLS; start the endpoint with {scheme}s://")
    assert said[3].endswith(f"; it does not speak TLS; start the endpoint with {scheme}://")
    assert said[4].endswith(SAID[spoken])
    assert said[5].endswith(f", and speaks TLS; {SAID[spoken].rpartition('; ')[2]}, and set protocol.tls")


async def test_an_assistants_protocol_is_told_of_a_websocket_and_of_the_scheme(gabriel_ports):
    async with rig.server_for("websocket", gabriel_ports) as ports:
        spec = Backend.parse({"endpoint": f"http://127.0.0.1:{ports[0]}", "protocol": OPENAI})
        with rig.dialing(spec, ports) as (dialer, _):
            mismatch = await dialer.find_mismatch(0, ConnectionError("HTTP 404"))
    assert mismatch.remedy.endswith("{websocket: {}}, and start the endpoint with ws://")


async def test_no_credential_is_sent_to_find_out(monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_SECRET_API_TOKEN", "hunter2")
    heard = []

    async def note(request):
        heard.append((request.path_qs, request.headers.get("Authorization")))
        return web.Response()

    spec = rig.backend({"http": {"path": "/see?key=hunter2", "headers": [SECRET]}, "tls": {}})
    async with rig.http_server(note) as ports:
        assert "does not speak TLS" in await complaint_of(spec, ports)
    assert heard == [("/see", None)]


async def test_a_server_of_no_known_protocol_is_quoted():
    async def greet(reader, writer):
        writer.write(b"SSH-2.0-OpenSSH_9.2\r\n\x1b[2J")
        await reader.read(1)

    async with rig.tcp_server(greet) as ports:
        assert 'it says "SSH-2.0-OpenSSH_9.2", which is in none' in await complaint_of(
            rig.backend("http"), ports
        )


async def test_a_proxy_whose_service_is_starting_is_no_mismatch():
    async with answering(response(b"", status="502 Bad Gateway")) as ports:
        complaint = await complaint_of(rig.backend("websocket", startupTimeout="200ms"), ports)
    assert complaint.endswith(
        "not reached within 0.2s: no WebSocket handshake: it answered with the status 502"
    )
