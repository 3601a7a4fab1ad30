"""Serves the page on loopback, to its owner alone, until it is told to stop."""

import asyncio
import contextlib
import inspect
import secrets
import signal
import socket
import tempfile
from collections.abc import AsyncIterator, Callable
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import typer
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from pydantic import ValidationError
from pydantic_core import to_json

from cloudletbench.errors import CloudletbenchError, InputError
from cloudletbench.manifests.documents import MAX_MANIFEST_BYTES
from cloudletbench.records import Record
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.ui import scenarios
from cloudletbench_cli.ui.draft import Draft, check
from cloudletbench_cli.ui.draft_routes import DraftRoutes, File
from cloudletbench_cli.ui.processes import in_thread
from cloudletbench_cli.ui.result_routes import REPORTS, Folder, Folders, Pair, ResultRoutes, Stored, list_past
from cloudletbench_cli.ui.resuming import Resume
from cloudletbench_cli.ui.workspace import Workspace

_STATIC_FILES = Path(__file__).with_name("static")


def serve(root: Path, *, port: int | None, namespace: str | None, context: str | None) -> None:
    async def until_stopped() -> None:
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        async with serving(root, port=port, namespace=namespace, context=context) as address:
            typer.echo(f"Serving {root} until Ctrl-C. Open this address, and keep it to yourself:", err=True)
            typer.echo(address)
            await stopped.wait()

    asyncio.run(until_stopped())


@contextlib.asynccontextmanager
async def serving(
    root: Path, *, port: int | None = None, namespace: str | None = None, context: str | None = None
) -> AsyncIterator[str]:
    """Gives the page's address, with its token."""
    try:
        listener = socket.create_server(("127.0.0.1", port or 0))
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {error.strerror}; choose another with --port"
        ) from error

    def choose_cluster(written: str | None) -> Kubectl:
        return Kubectl.choose(namespace or written, context)

    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    with listener, tempfile.TemporaryDirectory(prefix="cloudletbench-") as scratch:
        workspace = Workspace(root)
        drafts = DraftRoutes(workspace, choose_cluster)
        app = web.Application(middlewares=[guard(token, port)], client_max_size=MAX_MANIFEST_BYTES)
        app.on_response_prepare.append(add_policies)
        app.add_routes(_routes(workspace, drafts, ResultRoutes(workspace, choose_cluster, Path(scratch))))
        # A preview that the page has given up on is ended with its request.
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield f"http://127.0.0.1:{port}/?token={token}"
        finally:
            await runner.cleanup()
            if (run := drafts.run) and not run.has_ended:
                with contextlib.suppress(OSError):  # The terminal may be gone.
                    typer.echo(run.closing_message, err=True)
                await run.close()


def _routes(workspace: Workspace, drafts: DraftRoutes, results: ResultRoutes) -> list[web.AbstractRouteDef]:
    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC_FILES / "index.html")

    async def report(request: web.Request) -> web.FileResponse:
        if (path := results.reports.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound(text="There is no such report. Open it again from the page.")
        return web.FileResponse(path, headers={"Content-Type": "text/html; charset=utf-8"})

    async def upload(request: web.Request) -> web.Response:
        try:
            name, chunks = request.query.get("name", ""), request.content.iter_any()
            path = await workspace.receive(workspace.root, name, chunks)
        except CloudletbenchError as error:
            raise web.HTTPUnprocessableEntity(text=str(error)) from None
        return web.json_response({"file": workspace.name_of(path)})

    return [
        web.get("/", page),
        web.static(f"{STATIC}uplot", str(metadata.distribution("uplot-python").locate_file("uplot/static"))),
        web.static(STATIC, _STATIC_FILES),
        web.get(REPORTS + "{name}", report),
        web.get("/api/opening", _api(lambda: drafts.opening)),
        web.get("/api/contents", _api(partial(scenarios.list_contents, workspace))),
        web.post("/api/open", _api(drafts.open, File)),
        web.post("/api/check", _api(partial(check, workspace=workspace), Draft)),
        web.post("/api/preview", _api(drafts.preview, Draft)),
        web.post("/api/own-service", _api(scenarios.own_service_draft, scenarios.OwnService)),
        web.post("/api/upload", upload),
        web.post("/api/send", _api(drafts.send_frame, Draft)),
        web.post("/api/save", _api(drafts.save, Draft)),
        web.get("/api/run", _api(drafts.state)),
        web.post("/api/run", _api(drafts.start, Draft)),
        web.post("/api/resume", _api(drafts.resume, Resume)),
        web.post("/api/cancel", _api(drafts.cancel)),
        web.get("/api/results", _api(partial(list_past, workspace))),
        web.post("/api/summary", _api(results.summary, Folder)),
        web.post("/api/report", _api(results.report, Folders)),
        web.post("/api/compare", _api(results.compare, Pair)),
        web.get("/api/cluster", _api(results.cluster)),
        web.get("/api/cluster/results", _api(results.on_cluster)),
        web.post("/api/cluster/download", _api(results.download, Stored)),
    ]


def _api(answer: Callable[..., Any], takes: type[Record] | None = None) -> Handler:
    """A plain function runs in a thread. An answer in bytes is JSON already. An error is plain text."""

    async def handle(request: web.Request) -> web.Response:
        try:
            arguments = [takes.from_json(await request.read())] if takes else []
        except ValidationError as invalid:
            raise web.HTTPBadRequest(text=f"The request is malformed: {invalid.errors()[0]['msg']}") from None
        try:
            is_async = inspect.iscoroutinefunction(answer)
            result = await (answer(*arguments) if is_async else in_thread(answer, *arguments))
        except (CloudletbenchError, OSError) as error:
            raise web.HTTPUnprocessableEntity(text=str(error)) from None
        return web.json_response(body=result if isinstance(result, bytes) else to_json(result))

    return handle


STATIC = "/static/"

_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
# A report may come from anybody. The sandbox gives it no scripts, and an origin of its own.
_REPORT_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'"
)


def guard(token: str, port: int) -> Middleware:
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "").lower()
        if host not in hosts:
            raise web.HTTPForbidden(text=f"This server answers only as 127.0.0.1:{port}.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="This server answers only its own page.")
        # The page's code is no secret, and a report's address is a secret of its own.
        if not request.path.startswith((STATIC, REPORTS)):
            bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
            given = request.query.get("token", "") if request.path == "/" else bearer
            if not (given.isascii() and secrets.compare_digest(given, token)):
                raise web.HTTPForbidden(
                    text="Open the address that `cloudletbench ui` printed, with its token."
                )
        return await handler(request)

    return admit


async def add_policies(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(
        {
            "Content-Security-Policy": _REPORT_POLICY if request.path.startswith(REPORTS) else _PAGE_POLICY,
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Cache-Control": "no-store",
        }
    )
