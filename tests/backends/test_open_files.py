"""The real tap and backend under a low limit on open files, and a tap that is stopped."""

import asyncio
import contextlib
import logging
import signal
import subprocess
import sys

import pytest

from cloudletbench import open_files
from cloudletbench.open_files import TooManyOpenFiles
from cloudletbench_backends.runtime import RepeatFilter
from cloudletbench_emulator import preparation
from cloudletbench_emulator.exchange import Exchange
from cloudletbench_emulator.transports.probes import TapProbe
from tests.transports import rig

BARE_BACKEND = """
import asyncio, sys, uvloop
from prometheus_client import CollectorRegistry
from cloudletbench_backends.runtime import set_up_logging
from cloudletbench_backends.metrics import BackendMetrics
from cloudletbench_backends.server import GabrielServer

async def serve():
    metrics = BackendMetrics(CollectorRegistry())
    server = GabrielServer(object, engine="e", workers=1, tokens=1, metrics=metrics)
    await server.listen("127.0.0.1", int(sys.argv[1]))
    await asyncio.Future()

set_up_logging()
uvloop.run(serve())
"""


@contextlib.contextmanager
def running(limit, log, *arguments):
    command = ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", sys.executable, *map(str, arguments)]
    with log.open("wb") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.asynccontextmanager
async def tapped(limit, log):
    [port] = rig.free_ports(1)
    async with rig.http_server() as [own]:
        arguments = "--wire", "http", "--host", "127.0.0.1", "--ports", port, "--to", own
        with (
            running(limit, log, "-m", "cloudletbench_backends.tap", *arguments) as process,
            rig.dialing(rig.backend("http", tap=True), [port]) as (dialer, timers),
        ):
            (await rig.opened(dialer, timers, kind=TapProbe)).close()
            yield process, dialer, timers


async def users_answered(count, dialer, timers):
    with contextlib.ExitStack() as users:
        for user in range(count):
            try:
                exchange = await Exchange.open(dialer, timers, 0, shaped=False, timeout=20)
            except OSError:
                return user
            trip = await users.enter_context(contextlib.closing(exchange)).send_frame(b"frame", timeout=20)
            if trip is None or trip.reply.outcome.name != "ANSWERED":
                return user
    return count


async def test_a_tap_raises_its_soft_limit_and_tells_how_long_it_stood_still(tmp_path, monkeypatch):
    async with tapped("-Sn 64", tmp_path / "log") as (process, dialer, timers):
        assert await users_answered(50, dialer, timers) == 50
        before = await preparation.read_tap(dialer, timers, 0)
        process.send_signal(signal.SIGSTOP)
        with monkeypatch.context() as impatient:
            impatient.setattr(preparation, "_TAP_SECONDS", 0.4)
            standing = preparation.tap_use("one", before, await preparation.read_tap(dialer, timers, 0), 10)
        process.send_signal(signal.SIGCONT)
        resumed = preparation.tap_use("one", before, await preparation.read_tap(dialer, timers, 0), 10)
    assert (standing.stalled_seconds, standing.busy_share) == (0.4, None)
    assert resumed.stalled_seconds > 0.3
    assert 0 < resumed.busy_share < 0.5


async def test_a_tap_that_reaches_its_hard_limit_ends_and_names_it(tmp_path):
    async with tapped("-n 64", tmp_path / "log") as (process, dialer, timers):
        assert await users_answered(50, dialer, timers) < 32
        assert await asyncio.to_thread(process.wait, 20) == 1
    assert "the tap needs more than its limit of 64 open files" in (tmp_path / "log").read_text()


async def test_our_backend_tells_the_emulator_of_its_limit_and_floods_no_log(tmp_path):
    [port], log = rig.free_ports(1), tmp_path / "log"
    with (
        running("-n 64", log, "-c", BARE_BACKEND, port),
        rig.dialing(rig.backend("gabrielWebsocket"), [port]) as (dialer, timers),
    ):
        (await rig.opened(dialer, timers)).close()
        opening = (Exchange.open(dialer, timers, 0, shaped=False, timeout=20) for _ in range(100))
        users = await asyncio.gather(*opening, return_exceptions=True)
        served = [user.close() for user in users if isinstance(user, Exchange)]
    refusals = [str(user) for user in users if isinstance(user, TooManyOpenFiles)]
    assert 0 < len(served) == 100 - len(refusals) < 64
    assert refusals[0].startswith("the backend") and "64 open files" in refusals[0]
    assert log.stat().st_size < 50_000


async def test_the_emulator_names_its_own_limit_while_it_can_still_write_its_report(monkeypatch):
    async with rig.http_server() as ports:
        monkeypatch.setattr(open_files, "open_files_limit", lambda: open_files.RESERVED_FILES + 3)
        with pytest.raises(TooManyOpenFiles, match="the emulator needs more than its limit of 19"):
            async with rig.connected(rig.backend("http"), ports):
                pass


def test_a_fault_on_every_frame_leaves_a_few_lines_and_a_count():
    repeats = RepeatFilter()
    records = [logging.makeLogRecord({"msg": "frame %d", "args": (n,)}) for n in range(1, 1500)]
    lines = [record.getMessage() for record in records if repeats.filter(record)]
    assert (len(lines), lines[-1]) == (22, "(the 1,000th of its kind; most are left out) frame 1000")
    assert repeats.filter(logging.makeLogRecord({"msg": "another", "lineno": 2}))
