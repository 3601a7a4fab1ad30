"""Readiness and warm-up of a service that is not ours."""

import contextlib
from types import SimpleNamespace

import pytest
from aiohttp import web

from cloudletbench.errors import RunError
from cloudletbench.open_files import TooManyOpenFiles
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.results.runs import Point
from cloudletbench.traces.trace import Trace
from cloudletbench_emulator import mismatch, preparation
from cloudletbench_emulator.preparation import BackendUnreachable, Preparation
from tests.transports import rig
from tests.transports.test_http import OK, scripted
from tests.transports.test_replies import response

STEPS = [[b"first", b"done 1"], [b"later", b"done 2"]]
SECRET = {"name": "Authorization", "valueFrom": {"secretKeyRef": {"name": "api", "key": "token"}}}


@contextlib.asynccontextmanager
async def preparing(statuses, http=None, server=rig.http_server, **settings):
    """The service answers with these statuses, and then with the last. Yields also the frames that it got."""
    frames = []

    async def answer(request):
        frames.append(await request.read())
        status = statuses[min(len(frames), len(statuses)) - 1]
        return web.Response(status=status, text=f"No such model for {request.headers.get('Authorization')}")

    async with server(answer) as ports:
        with prepared_for(rig.backend({"http": http or {}}, **settings), ports) as prepared:
            yield prepared, frames


@contextlib.contextmanager
def prepared_for(backend, ports, users=1, **group):
    population = PopulationSpec.parse({"users": users, **group})
    name = population.resolved_groups()[0].name
    seats = [SimpleNamespace(user=user, group=name, instance="one") for user in range(users)]
    point = Point.model_construct(backend=backend, population=population)
    assignment = SimpleNamespace(
        run=SimpleNamespace(point=point),
        trace=SimpleNamespace(fps=100, conversations=None),
        instances=[SimpleNamespace(name="one", url="its address")],
        seats=seats,
    )
    with rig.dialing(backend, ports) as (dialer, timers):
        yield Preparation(assignment, seats, dialer, timers)


async def test_a_service_that_is_loading_is_waited_for_and_warmed_without_moving_its_task_on(monkeypatch):
    monkeypatch.setattr(preparation, "_ENDPOINT_TIMEOUT_SECONDS", 0)
    async with preparing([503, 502, 200], warmup="100ms") as (prepared, frames):
        await prepared.warm_backends(Trace(STEPS))
    assert len(frames) > 3
    assert set(frames) == {b"first"}


async def test_a_service_that_finds_fault_is_quoted_without_waiting_out_the_startup(monkeypatch):
    monkeypatch.setattr(preparation, "_ENDPOINT_TIMEOUT_SECONDS", 0)
    async with preparing([404]) as (prepared, _):
        with pytest.raises(BackendUnreachable, match="first frame failed: HTTP 404 No such model"):
            await prepared.warm_backends(Trace(STEPS))


async def test_a_rejected_token_is_tried_once_and_not_repeated(monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_SECRET_API_TOKEN", "hunter2")
    async with preparing([401], {"headers": [SECRET]}) as (prepared, frames):
        with pytest.raises(BackendUnreachable, match="HTTP 401; see") as refusal:
            await prepared.warm_backends(Trace(STEPS))
    assert len(frames) == 1
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("reads_the_frame", "verdict"), [(False, "not reached within 1s"), (True, "is not usable")]
)
async def test_a_forwarded_port_is_waited_for_but_not_a_handler_that_crashes(
    reads_the_frame, verdict, monkeypatch
):
    async def hang_up(reader, writer):
        if reads_the_frame:
            await reader.readuntil(b"first")

    monkeypatch.setattr(preparation, "_ENDPOINT_TIMEOUT_SECONDS", 0)
    async with preparing([], server=lambda _: rig.tcp_server(hang_up), startupTimeout="1s") as (prepared, _):
        with pytest.raises(BackendUnreachable, match=verdict):
            await prepared.warm_backends(Trace(STEPS))


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(preparation, "_ENDPOINT_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(preparation, "_PAUSE_SECONDS", 0)


async def complaint_of(backend, ports, **group):
    with prepared_for(backend, ports, **group) as prepared, pytest.raises(RunError) as refusal:
        await prepared.warm_backends(Trace([[rig.jpeg()]]))
    return str(refusal.value)


def answering(sent):
    async def talk(reader, writer):
        while await reader.read(2**16):
            writer.write(sent)

    return rig.tcp_server(talk)


@pytest.mark.parametrize(
    ("said", "message"),
    [
        (
            b'{"error": "no model"}',
            "is an error: no model; if such a reply is an answer, see protocol.errorWhen",
        ),
        (b'{"label": ', "its reply cannot be read: it is not valid JSON"),
    ],
)
async def test_a_first_reply_that_is_no_answer_is_named(said, message, impatient):
    async with answering(response(said)) as ports:
        assert message in await complaint_of(rig.backend("http"), ports)


@pytest.mark.parametrize("wire", ["http", "gabrielWebsocket", "websocket"])
@pytest.mark.parametrize(
    ("headers", "message"),
    [
        (
            ["Location: https://me:hunter2@a.example/see/?key=hunter2"],
            "redirects to https://a.example/see/, and",
        ),
        ([], "is a redirect that does not say where to"),
    ],
)
async def test_a_redirect_says_where_it_leads(wire, headers, message, impatient):
    async with answering(response(b"", *headers, status="307 Temporary Redirect")) as ports:
        complaint = await complaint_of(rig.backend(wire), ports)
    assert f"HTTP 307 {message}" in complaint
    assert "hunter2" not in complaint


async def test_a_websocket_that_is_closed_before_its_handshake_is_waited_for(monkeypatch):
    monkeypatch.setattr(mismatch, "_GREETING_SECONDS", 0.01)
    async with rig.tcp_server(lambda reader, _: reader.read(1)) as ports:
        complaint = await complaint_of(rig.backend("gabrielWebsocket", startupTimeout="200ms"), ports)
    assert "within 0.2s" in complaint and "before the WebSocket handshake" in complaint


async def test_a_server_that_closes_after_each_reply_is_known_for_it_before_users_start():
    async with scripted(*[OK + b"|"] * 2) as ports:
        with prepared_for(rig.backend("http", warmup="0s"), ports) as prepared:
            await prepared.warm_backends(Trace([[b"frame"]]))
            (timeout,) = prepared._dialer._idle_timeouts.values()
    assert len(timeout._lifetimes) == 2


async def test_a_command_that_could_not_hold_its_users_is_not_tried(monkeypatch):
    monkeypatch.setattr(preparation, "open_files_limit", lambda: 256)
    with (
        prepared_for(rig.backend("http"), rig.free_ports(1), users=300) as prepared,
        pytest.raises(TooManyOpenFiles, match="for 300 users, needs more than its limit of 256 open files"),
    ):
        await prepared.warm_backends(Trace(STEPS))
