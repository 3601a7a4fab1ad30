"""How a pod reads and writes its Experiment's results, traces and source models.

A location is a local path, or the store's URL with the route of an Experiment or a trace. A pod that is
given a URL needs a projected ServiceAccount token of its own namespace, with the audience
`protocol.AUDIENCE`. Any account will do, and it needs no Role. Of the backends, only `app: vision` gets one.
"""

import itertools
import json
import tempfile
from contextlib import closing
from http.client import HTTPResponse, IncompleteRead
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from cloudletbench.errors import writing
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results import layout
from cloudletbench.results.files import ResultFiles, ResultsFolder
from cloudletbench.store.connection import BLOCK_BYTES, StoreConnection
from cloudletbench.store.protocol import TIME_ROUTE, StoreRefusal, trace_route
from cloudletbench.traces.stored import open_trace, write_trace


def open_results(location: str, token_file: Path | None) -> ResultFiles:
    if not _is_url(location):
        return ResultsFolder(Path(location))
    return StoredResults(StoreConnection.to(location, token_file), urlsplit(location).path.rstrip("/"))


def fetch_trace(location: str, token_file: Path | None, folder: Path) -> Path:
    """A path fit for `open_trace`: the location itself, or its download in the folder."""
    if not _is_url(location):
        return Path(location)
    route = urlsplit(location).path
    target = folder / route.rpartition(":")[2]
    with closing(StoreConnection.to(location, token_file)) as store:
        store.stream(route, lambda reply: _save_whole(reply, target))
    return target


def stored_trace_info(store: StoreConnection, namespace: str, digest: str) -> TraceInfo | None:
    found = store.get_unless("NoSuchTrace", f"{trace_route(namespace, digest)}/info")
    return None if found is None else TraceInfo.from_json(found)


class StoredResults:
    """The ResultFiles of an Experiment in the store."""

    def __init__(self, store: StoreConnection, route: str) -> None:
        self._store = store
        self._route = route

    def put(self, path: str, content: bytes) -> None:
        self._store.request("PUT", f"{self._route}/files/{path}", content)

    def get(self, path: str) -> bytes | None:
        return self._store.get_unless("NoSuchFile", f"{self._route}/files/{path}")

    def time(self) -> float:
        return float(json.loads(self._store.request("GET", TIME_ROUTE, anonymous=True))["time"])


def save_stream(content: IO[bytes], target: Path) -> None:
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        file = target.open("wb", buffering=0)
    with file:
        while block := memoryview(content.read(BLOCK_BYTES)):
            with writing(target):
                while block:
                    block = block[file.write(block) :]


def _save_whole(reply: HTTPResponse, target: Path) -> None:
    save_stream(reply, target)
    if reply.length:  # Reading in blocks does not notice an early end.
        raise IncompleteRead(b"", reply.length)


def _is_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def upload_trace(store: StoreConnection, namespace: str, path: Path, digest: str) -> bool:
    """`path` is fit for `open_trace`. Returns False where the store had the trace already."""
    if stored_trace_info(store, namespace, digest) is not None:
        return False
    with tempfile.TemporaryDirectory(prefix="cloudletbench-") as scratch:
        if path.is_dir():
            path, folder = Path(scratch) / "trace", path
            write_trace(open_trace(folder), path)
        store.request("PUT", trace_route(namespace, digest), path)
    return True


PART_BYTES = 100 << 20
"""Below the store's limit for a file."""


class StoredModels:
    """The first to write a name wins. A larger file is split, and its first part is written last."""

    def __init__(self, files: ResultFiles, *, part_bytes: int = PART_BYTES) -> None:
        self._files = files
        self._part_bytes = part_bytes

    def get(self, name: str) -> bytes | None:
        parts = []
        for number in itertools.count():
            if (part := self._files.get(_path(name, number))) is None:
                return None
            parts.append(part)
            if len(part) < self._part_bytes:
                break
        return b"".join(parts)

    def put(self, name: str, content: bytes) -> None:
        size = self._part_bytes
        try:
            for number in reversed(range(len(content) // size + 1)):
                self._files.put(_path(name, number), content[number * size : (number + 1) * size])
        except StoreRefusal as refusal:
            if refusal.reason != "Conflict":
                raise


def _path(name: str, part: int) -> str:
    return f"{layout.MODELS}/{name}.part{part}" if part else f"{layout.MODELS}/{name}"
