"""The store's HTTP interface. docs/store.md lists the routes."""

import asyncio
import logging
import os
import re
import tarfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import TypeAdapter, ValidationError

from cloudletbench.errors import RunError
from cloudletbench.records import Record
from cloudletbench.results.attempt import Assignment, AttemptManifest, Node
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Conclusion
from cloudletbench.results.shard import Progress, Ready, ShardReport
from cloudletbench.store import protocol
from cloudletbench.store.protocol import ExperimentKey, StoreRefusal, StoreUnavailable
from cloudletbench.store.records import (
    DeletedNamespace,
    DeletedNamespaces,
    ExperimentStart,
    StartRequest,
    StoredExperiments,
)
from cloudletbench_operator.store.access import Authorizer, Namespace
from cloudletbench_operator.store.folder import ExperimentFolder
from cloudletbench_operator.store.service import ResultsService
from cloudletbench_operator.store.uploads import SMALL_BYTES, Traces
from cloudletbench_operator.store.volume import (
    AttemptFile,
    attempt_file,
    checked_label,
    checked_path,
    is_shared_file,
)

_OPAQUE = {"Content-Type": "application/octet-stream"}

_R = TypeVar("_R", bound=Record)
log = logging.getLogger(__name__)


def build_app(authorizer: Authorizer, service: ResultsService, traces: Traces) -> web.Application:
    routes = _Routes(authorizer, service, traces)
    experiment = ExperimentKey("{namespace}", "{uid}").route
    trace = protocol.trace_route("{namespace}", "{digest}")
    start = experiment + "/runs/{run:[0-9]{1,9}}/attempts/{attempt:[0-9]{1,4}}/start"
    app = web.Application(
        middlewares=[_errors_as_json],
        client_max_size=2 * SMALL_BYTES,
        handler_args={"auto_decompress": False},
    )
    app.add_routes(
        [
            web.get("/healthz", _health),
            web.get(protocol.TIME_ROUTE, _time),
            web.get(protocol.experiments_route("{namespace}"), routes.list_experiments),
            web.get(protocol.DELETED_NAMESPACES_ROUTE, routes.list_deleted),
            web.put(protocol.restore_route("{namespace}", "{folder}"), routes.restore),
            web.put(experiment, routes.begin),
            web.delete(experiment, routes.delete),
            web.get(experiment + "/state", routes.state),
            web.get(experiment + "/archive", routes.archive, allow_head=False),
            web.get(experiment + "/files/{path:.+}", routes.get_file),
            web.put(experiment + "/files/{path:.+}", routes.put_file),
            web.post(start, routes.start),
            web.post(experiment + "/nodes", routes.add_nodes),
            web.put(experiment + "/ending", routes.finish),
            web.get(trace, routes.get_trace),
            web.put(trace, routes.put_trace),
            web.get(trace + "/info", routes.trace_info),
            web.put(protocol.link_trace_route("{namespace}", "{digest}"), routes.put_link_trace),
        ]
    )
    return app


async def _health(_: web.Request) -> web.Response:
    return web.Response(text="ok")


async def _time(_: web.Request) -> web.Response:
    return web.json_response({"time": time.time()})


class _Routes:
    def __init__(self, authorizer: Authorizer, service: ResultsService, traces: Traces) -> None:
        self._authorizer = authorizer
        self._service = service
        self._traces = traces

    async def list_experiments(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request)
        return _json(StoredExperiments(items=await self._service.listing(namespace.folders)))

    async def list_deleted(self, request: web.Request) -> web.Response:
        await self._admit(request, operator_only=True)
        items = [
            DeletedNamespace(id=folder, name=binding.name, results=await self._service.listing([folder]))
            for folder, binding in (await self._service.namespaces.deleted()).items()
        ]
        return _json(DeletedNamespaces(items=items))

    async def restore(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request, operator_only=True)
        await self._service.namespaces.restore(checked_label(request.match_info["folder"]), namespace)
        return _done()

    async def begin(self, request: web.Request) -> web.Response:
        namespace = await self._namespace_to_write(request, operator_only=True)
        uid = checked_label(request.match_info["uid"])
        await self._service.begin(namespace, uid, await self._record(request, ExperimentStart))
        return _done()

    async def delete(self, request: web.Request) -> web.Response:
        await self._service.delete(await self._key(request))
        return _done()

    async def state(self, request: web.Request) -> web.Response:
        folder, known = await self._folder(request), request.query.get("knownVerdicts", "0")
        if not re.fullmatch("[0-9]{1,9}", known):
            raise StoreRefusal("BadRequest", "knownVerdicts must be a whole number")
        return _json(await asyncio.to_thread(folder.state, int(known)))

    async def archive(self, request: web.Request) -> web.StreamResponse:
        folder = await self._folder(request)
        files = await asyncio.to_thread(folder.files)
        headers = {protocol.FILE_COUNT_HEADER: str(len(files))}
        return await _streamed(request, tar_blocks(folder.root, files), headers)

    async def get_file(self, request: web.Request) -> web.StreamResponse:
        folder = await self._folder(request)
        path = checked_path(request.match_info["path"])
        if not (folder.root / path).is_file():
            raise StoreRefusal("NoSuchFile", f"the results have no {path}")
        return web.FileResponse(folder.root / path, headers=_OPAQUE)

    async def put_file(self, request: web.Request) -> web.Response:
        folder = await self._folder(request)
        if is_shared_file(request.match_info["path"]):
            async with self._service.uploads.body(request) as content:
                await asyncio.to_thread(folder.put_shared, request.match_info["path"], content)
            return _done()
        file = attempt_file(request.match_info["path"])
        if file is None or not _can_be_put(file):
            raise StoreRefusal("Forbidden", f"{request.match_info['path']} is not a file that callers write")
        if file.shard is None:
            await self._admit(request, operator_only=True)
        async with self._service.uploads.body(request) as content:
            _check_content(file, content)
            if file.path == file.attempt.manifest:
                await self._service.commit(folder, file, content)
            else:
                await asyncio.to_thread(folder.put, file, content)
        return _done()

    async def start(self, request: web.Request) -> web.Response:
        folder = await self._folder(request, operator_only=True)
        paths = AttemptPaths(int(request.match_info["run"]), int(request.match_info["attempt"]))
        delay = (await self._record(request, StartRequest)).delay
        return _json(await self._service.start(folder, paths, delay))

    async def add_nodes(self, request: web.Request) -> web.Response:
        folder = await self._folder(request, operator_only=True)
        try:
            async with self._service.uploads.body(request) as content:
                nodes = TypeAdapter(list[Node]).validate_json(content)
        except ValidationError as invalid:
            raise _malformed("list of nodes", invalid) from None
        await asyncio.to_thread(folder.add_nodes, nodes)
        return _done()

    async def finish(self, request: web.Request) -> web.Response:
        folder = await self._folder(request, operator_only=True)
        await self._service.finish(folder, await self._record(request, Conclusion))
        return _done()

    async def get_trace(self, request: web.Request) -> web.StreamResponse:
        namespace, digest = await self._namespace(request), request.match_info["digest"]
        content = await asyncio.to_thread(self._traces.content, namespace, digest)
        if isinstance(content, Path):
            return web.FileResponse(content, headers=_OPAQUE)
        size, blocks = content
        with closing(blocks):
            return await _streamed(request, blocks, {"Content-Length": str(size)})

    async def trace_info(self, request: web.Request) -> web.Response:
        namespace, digest = await self._namespace(request), request.match_info["digest"]
        return _json(await asyncio.to_thread(self._traces.info, namespace, digest))

    async def put_trace(self, request: web.Request) -> web.Response:
        namespace = await self._namespace_to_write(request)
        if (size := request.content_length) is None:
            raise StoreRefusal("BadRequest", "a trace needs a Content-Length")
        await self._traces.receive(namespace, request.match_info["digest"], size, request.content.iter_any())
        return _done()

    async def put_link_trace(self, request: web.Request) -> web.Response:
        namespace, digest = await self._namespace_to_write(request), request.match_info["digest"]
        async with self._service.uploads.body(request) as content:
            await asyncio.to_thread(self._traces.put_link_trace, namespace, digest, content)
        return _done()

    async def _record(self, request: web.Request, model: type[_R]) -> _R:
        async with self._service.uploads.body(request) as content:
            return _parsed(model, content)

    async def _admit(self, request: web.Request, *, operator_only: bool = False) -> str | None:
        """As `Authorizer.admit`."""
        name = checked_label(request.match_info["namespace"]) if "namespace" in request.match_info else None
        token = request.headers.get(protocol.TOKEN_HEADER)
        uid = await self._authorizer.admit(token, name, operator_only=operator_only)
        if "Content-Encoding" in request.headers:
            raise StoreRefusal("BadRequest", "the store takes no Content-Encoding")
        await self._service.require_open()
        return uid

    async def _namespace(self, request: web.Request, *, operator_only: bool = False) -> Namespace:
        """With `_key`, the only way to a folder, so that no route can forget the check."""
        uid = await self._admit(request, operator_only=operator_only)
        return await self._service.namespaces.get(request.match_info["namespace"], uid)

    async def _namespace_to_write(self, request: web.Request, *, operator_only: bool = False) -> Namespace:
        namespace = await self._namespace(request, operator_only=operator_only)
        return await self._service.namespaces.with_folder(namespace)

    async def _key(self, request: web.Request, *, operator_only: bool = False) -> ExperimentKey:
        caller, namespaces = await self._admit(request, operator_only=operator_only), self._service.namespaces
        name, uid = request.match_info["namespace"], checked_label(request.match_info["uid"])
        # The operator asks twice a second, and an Experiment's UID spares a question to the API server.
        folders = (await namespaces.get(name, caller)).folders if caller else namespaces.folders_named(name)
        if (key := self._service.find(folders, uid)) is None:
            raise StoreRefusal("NoSuchExperiment", f"namespace {name} has no results {uid}")
        return key

    async def _folder(self, request: web.Request, *, operator_only: bool = False) -> ExperimentFolder:
        return await self._service.folder(await self._key(request, operator_only=operator_only))


def _can_be_put(file: AttemptFile) -> bool:
    if file.shard is None:
        return file.path in (file.attempt.assignment, file.attempt.manifest)
    return file.path.endswith((".json", ".parquet"))


def _check_content(file: AttemptFile, content: bytes) -> None:
    """What the store reads back itself must be readable, since it can never be replaced."""
    attempt = file.attempt
    if file.shard is not None:
        models: dict[str, type[Record]] = {
            attempt.ready(file.shard): Ready,
            attempt.progress(file.shard): Progress,
            attempt.shard_report(file.shard): ShardReport,
        }
        if file.path in models:
            _parsed(models[file.path], content)
        return
    is_assignment = file.path == attempt.assignment
    run = (_parsed(Assignment, content) if is_assignment else _parsed(AttemptManifest, content)).run
    if AttemptPaths(run.number, run.attempt) != attempt:
        raise StoreRefusal("BadRequest", f"{file.path} describes run {run.number}, attempt {run.attempt}")


async def _streamed(
    request: web.Request, blocks: Iterator[bytes], headers: dict[str, str]
) -> web.StreamResponse:
    reply = web.StreamResponse(headers={**_OPAQUE, **headers})
    await reply.prepare(request)
    try:
        while request.method != "HEAD" and (block := await asyncio.to_thread(next, blocks, b"")):
            await reply.write(block)
    except (OSError, RunError) as error:  # The client left, the results were deleted, or the bucket failed.
        log.warning("The download of %s broke off: %s", request.path, error)
        if request.transport:
            request.transport.abort()
    return reply


def _parsed(model: type[_R], content: bytes) -> _R:
    try:
        return model.from_json(content)
    except ValidationError as invalid:
        raise _malformed(model.__name__, invalid) from None


def _malformed(what: str, invalid: ValidationError) -> StoreRefusal:
    error = invalid.errors()[0]
    where = "".join(f"{part}: " for part in error["loc"])
    return StoreRefusal("BadRequest", f"the body is no {what}: {where}{error['msg']}")


def _json(record: Record) -> web.Response:
    return web.json_response(text=record.model_dump_json())


def _done() -> web.Response:
    return web.Response(status=204)


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except StoreRefusal as refusal:
        reason, message = refusal.reason, str(refusal)
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed):
        reason = "NoSuchRoute"
        message = (
            f"the store has no {request.method} {request.path}; is it of the same release as its client?"
        )
    except (StoreUnavailable, OSError) as error:
        log.warning("%s %s failed: %s", request.method, request.path, error)
        reason, message = "Unavailable", str(error)
    status = StoreRefusal.STATUS_OF_REASON.get(reason, 503)
    return web.json_response({"reason": reason, "message": message}, status=status)


_BLOCK_BYTES = 1 << 20


def tar_blocks(root: Path, files: Sequence[Path]) -> Iterator[bytes]:
    """Holds one block at a time. `tarfile` can only push, and this is pulled as fast as the client reads."""
    for path in files:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            entry = tarfile.TarInfo(path.relative_to(root).as_posix())
            entry.size, entry.mtime = status.st_size, int(status.st_mtime)
            yield entry.tobuf()
            while block := file.read(_BLOCK_BYTES):
                yield block
            if padding := -entry.size % tarfile.BLOCKSIZE:
                yield bytes(padding)
    yield bytes(2 * tarfile.BLOCKSIZE)
