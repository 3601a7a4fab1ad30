import asyncio
import contextlib
import ssl

import pytest
from aiohttp import web

from cloudletbench.resources.backend import Backend
from cloudletbench.results.attempt import RunningInstance
from cloudletbench_cli.local.backends import free_ports
from cloudletbench_emulator import scraper
from cloudletbench_emulator.preparation import MetricsUnreadable
from tests.transports.rig import make_certificate

SECRET = {
    "name": "Authorization",
    "prefix": "Bearer ",
    "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}},
}


@pytest.fixture(autouse=True)
def surroundings(monkeypatch):
    monkeypatch.setattr(scraper, "_CHECK_SECONDS", 0)
    monkeypatch.setenv("CLOUDLETBENCH_SECRET_A_B", "hush")


@contextlib.asynccontextmanager
async def serving(tls=None):
    """Gives its port, and the headers of the requests so far."""
    seen = []

    async def handle(request):
        seen.append(request.headers)
        match request.path:
            case "/metrics":
                raise web.HTTPTemporaryRedirect("/metrics/")
            case "/away":
                raise web.HTTPTemporaryRedirect(f"http://127.0.0.1:{free_ports(1)[0]}/metrics")
            case "/slow":
                await asyncio.sleep(0.3)
        pages = {
            "/metrics/": "vllm:num_requests_waiting 3",
            "/": "<html>",
            "/odd": "vllm:num_requests_waiting x",
        }
        if request.path not in pages:
            raise web.HTTPNotFound(text=f"no page for {request.headers.get('Authorization')}")
        return web.Response(text=pages[request.path])

    runner, (port,) = web.ServerRunner(web.Server(handle)), free_ports(1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start()
    yield port, seen
    await runner.cleanup()


def target(endpoint, protocol=None, **metrics):
    backend = Backend.parse({"endpoint": endpoint, "protocol": protocol, "metrics": metrics})
    instance = RunningInstance(name="default-0", pool="default", url=endpoint)
    return scraper.Target(instance, backend, backend.metrics, "127.0.0.1")


async def test_secrets_and_tls_are_for_the_same_server_only(tmp_path):
    certificate, key = make_certificate(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    protocol = {"http": {"headers": [SECRET]}, "tls": {"ca": certificate.read_text()}}
    async with serving(tls) as (port, at_same), serving() as (other, at_other):
        endpoint = f"https://localhost:{port}/detect"
        for each in (target(endpoint, protocol), target(endpoint, protocol, port=other)):
            assert await each.scrape(10) == {"queuedRequests": 3}
        with pytest.raises(MetricsUnreadable, match="certificate verify failed"):
            await target(endpoint).check()
        with pytest.raises(MetricsUnreadable, match="HTTP 404; see"):  # Its text has the secret.
            await target(endpoint, protocol, path="/wrong").check()
    assert {(h["Authorization"], h["Host"]) for h in at_same} == {("Bearer hush", f"localhost:{port}")}
    assert [headers.get("Authorization") for headers in at_other] == [None, None]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/wrong", r"/wrong cannot be read: HTTP 404 \(no page for"),
        ("/", "no gauge of vLLM"),
        ("/odd", "not in Prometheus's text format"),
        ("/away", "redirects to another server"),
        (None, "nothing listens there"),
    ],
)
async def test_a_wrong_path_or_port_is_named(path, cause):
    async with serving() as (port, _):
        settings = {"path": path} if path else {"port": free_ports(1)[0]}
        with pytest.raises(MetricsUnreadable, match=cause):
            await target(f"http://127.0.0.1:{port}", **settings).check()


async def test_a_slow_scrape_is_only_counted():
    async with serving() as (port, _):
        slow = target(f"http://127.0.0.1:{port}", path="/slow")
        assert await slow.scrape(0.05) == {}
    assert (slow.scrapes.failed, slow.scrapes.error) == (1, "no answer within 0.05s")
