"""The store's HTTP interface. docs/reference/store.md lists the routes."""

import asyncio
import logging
import os
import re
import tarfile
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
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
from cloudletbench.store.connection import BLOCK_BYTES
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

_T = TypeVar("_T")
_Reply = Record | web.StreamResponse | None
log = logging.getLogger(__name__)


def build_app(authorizer: Authorizer, service: ResultsService, traces: Traces) -> web.Application:
    def handler(answer: Callable[[_Call], Awaitable[_Reply]], *, operator_only: bool = False) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            reply = await answer(_Call(authorizer, service, traces, request, operator_only))
            if isinstance(reply, Record):
                return web.json_response(text=reply.model_dump_json())
            return web.Response(status=204) if reply is None else reply

        return handle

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
            web.get(protocol.experiments_route("{namespace}"), handler(_Call.list_experiments)),
            web.get(protocol.DELETED_NAMESPACES_ROUTE, handler(_Call.list_deleted, operator_only=True)),
            web.put(
                protocol.restore_route("{namespace}", "{folder}"), handler(_Call.restore, operator_only=True)
            ),
            web.put(experiment, handler(_Call.begin, operator_only=True)),
            web.delete(experiment, handler(_Call.delete)),
            web.get(experiment + "/state", handler(_Call.state)),
            web.get(experiment + "/archive", handler(_Call.archive), allow_head=False),
            web.get(experiment + "/files/{path:.+}", handler(_Call.get_file)),
            web.put(experiment + "/files/{path:.+}", handler(_Call.put_file)),
            web.post(start, handler(_Call.start, operator_only=True)),
            web.post(experiment + "/nodes", handler(_Call.add_nodes, operator_only=True)),
            web.put(experiment + "/ending", handler(_Call.finish, operator_only=True)),
            web.get(trace, handler(_Call.get_trace)),
            web.put(trace, handler(_Call.put_trace)),
            web.get(trace + "/info", handler(_Call.trace_info)),
            web.put(protocol.link_trace_route("{namespace}", "{digest}"), handler(_Call.put_link_trace)),
        ]
    )
    return app


async def _health(_: web.Request) -> web.Response:
    return web.Response(text="ok")


async def _time(_: web.Request) -> web.Response:
    return web.json_response({"time": time.time()})


@dataclass(frozen=True)
class _Call:
    """One request, with a method for each route."""

    authorizer: Authorizer
    service: ResultsService
    traces: Traces
    request: web.Request
    operator_only: bool

    def __getitem__(self, part: str) -> str:
        return self.request.match_info[part]

    async def list_experiments(self) -> _Reply:
        return StoredExperiments(items=await self.service.listing((await self._namespace()).folders))

    async def list_deleted(self) -> _Reply:
        await self._admit()
        items = [
            DeletedNamespace(id=folder, name=binding.name, results=await self.service.listing([folder]))
            for folder, binding in (await self.service.namespaces.deleted()).items()
        ]
        return DeletedNamespaces(items=items)

    async def restore(self) -> None:
        namespace = await self._namespace()
        await self.service.namespaces.restore(checked_label(self["folder"]), namespace)

    async def begin(self) -> None:
        namespace, uid = await self._namespace_to_write(), checked_label(self["uid"])
        await self.service.begin(namespace, uid, await self._body(ExperimentStart))

    async def delete(self) -> None:
        await self.service.delete(await self._key())

    async def state(self) -> _Reply:
        folder, known = await self._folder(), self.request.query.get("knownVerdicts", "0")
        if not re.fullmatch("[0-9]{1,9}", known):
            raise StoreRefusal("BadRequest", "knownVerdicts must be a whole number")
        return await asyncio.to_thread(folder.state, int(known))

    async def archive(self) -> _Reply:
        folder = await self._folder()
        files = await asyncio.to_thread(folder.files)
        headers = {protocol.FILE_COUNT_HEADER: str(len(files))}
        return await _streamed(self.request, tar_blocks(folder.root, files), headers)

    async def get_file(self) -> _Reply:
        folder, path = await self._folder(), checked_path(self["path"])
        if not (folder.root / path).is_file():
            raise StoreRefusal("NoSuchFile", f"the results have no {path}")
        return web.FileResponse(folder.root / path, headers=_OPAQUE)

    async def put_file(self) -> None:
        folder, path = await self._folder(), self["path"]
        if is_shared_file(path):
            async with self.service.uploads.body(self.request) as content:
                return await asyncio.to_thread(folder.put_shared, path, content)
        file = attempt_file(path)
        if file is None or not _can_be_put(file):
            raise StoreRefusal("Forbidden", f"{path} is not a file that callers write")
        if file.shard is None:
            await replace(self, operator_only=True)._admit()
        async with self.service.uploads.body(self.request) as content:
            _check_content(file, content)
            if path == file.attempt.manifest:
                return await self.service.commit(folder, file, content)
            return await asyncio.to_thread(folder.put, file, content)

    async def start(self) -> _Reply:
        folder, paths = await self._folder(), AttemptPaths(int(self["run"]), int(self["attempt"]))
        return await self.service.start(folder, paths, (await self._body(StartRequest)).delay)

    async def add_nodes(self) -> None:
        folder = await self._folder()
        await asyncio.to_thread(folder.add_nodes, await self._body(list[Node], "list of nodes"))

    async def finish(self) -> None:
        await self.service.finish(await self._folder(), await self._body(Conclusion))

    async def get_trace(self) -> _Reply:
        content = await asyncio.to_thread(self.traces.content, await self._namespace(), self["digest"])
        if isinstance(content, Path):
            return web.FileResponse(content, headers=_OPAQUE)
        size, blocks = content
        with closing(blocks):
            return await _streamed(self.request, blocks, {"Content-Length": str(size)})

    async def trace_info(self) -> _Reply:
        return await asyncio.to_thread(self.traces.info, await self._namespace(), self["digest"])

    async def put_trace(self) -> None:
        namespace = await self._namespace_to_write()
        if (size := self.request.content_length) is None:
            raise StoreRefusal("BadRequest", "a trace needs a Content-Length")
        await self.traces.receive(namespace, self["digest"], size, self.request.content.iter_any())

    async def put_link_trace(self) -> None:
        namespace = await self._namespace_to_write()
        async with self.service.uploads.body(self.request) as content:
            await asyncio.to_thread(self.traces.put_link_trace, namespace, self["digest"], content)

    async def _body(self, model: type[_T], what: str | None = None) -> _T:
        async with self.service.uploads.body(self.request) as content:
            return _parsed(model, content, what)

    async def _admit(self) -> str | None:
        """As `Authorizer.admit`."""
        name = checked_label(self["namespace"]) if "namespace" in self.request.match_info else None
        token = self.request.headers.get(protocol.TOKEN_HEADER)
        uid = await self.authorizer.admit(token, name, operator_only=self.operator_only)
        if "Content-Encoding" in self.request.headers:
            raise StoreRefusal("BadRequest", "the store takes no Content-Encoding")
        await self.service.require_open()
        return uid

    async def _namespace(self) -> Namespace:
        """With `_key`, the only way to a folder, so that no route can forget the check."""
        return await self.service.namespaces.get(self["namespace"], await self._admit())

    async def _namespace_to_write(self) -> Namespace:
        return await self.service.namespaces.with_folder(await self._namespace())

    async def _key(self) -> ExperimentKey:
        caller, namespaces = await self._admit(), self.service.namespaces
        name, uid = self["namespace"], checked_label(self["uid"])
        # The operator asks twice a second, and an Experiment's UID spares a question to the API server.
        folders = (await namespaces.get(name, caller)).folders if caller else namespaces.folders_named(name)
        if (key := self.service.find(folders, uid)) is None:
            raise StoreRefusal("NoSuchExperiment", f"namespace {name} has no results {uid}")
        return key

    async def _folder(self) -> ExperimentFolder:
        return await self.service.folder(await self._key())


def _can_be_put(file: AttemptFile) -> bool:
    if file.shard is None:
        return file.path in (file.attempt.assignment, file.attempt.stop, file.attempt.manifest)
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
    if file.path == attempt.stop:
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


def _parsed(model: type[_T], content: bytes, what: str | None = None) -> _T:
    try:
        return TypeAdapter(model).validate_json(content)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        why = "".join(f"{part}: " for part in error["loc"]) + error["msg"]
        raise StoreRefusal("BadRequest", f"the body is no {what or model.__name__}: {why}") from None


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


def tar_blocks(root: Path, files: Sequence[Path]) -> Iterator[bytes]:
    """Holds one block at a time. `tarfile` can only push, and this is pulled as fast as the client reads."""
    for path in files:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            entry = tarfile.TarInfo(path.relative_to(root).as_posix())
            entry.size, entry.mtime = status.st_size, int(status.st_mtime)
            yield entry.tobuf()
            while block := file.read(BLOCK_BYTES):
                yield block
            if padding := -entry.size % tarfile.BLOCKSIZE:
                yield bytes(padding)
    yield bytes(2 * tarfile.BLOCKSIZE)
