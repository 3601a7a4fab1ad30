"""The harness's store, with a bucket behind it."""

import asyncio
import shutil
from contextlib import suppress

from cloudletbench.store.client import fetch_trace, upload_trace
from cloudletbench.store.protocol import (
    StoreUnavailable,
    experiments_route,
    trace_route,
)
from cloudletbench.store.records import StoredExperiments
from cloudletbench.traces.stored import write_trace
from cloudletbench_cli.cluster.results import download
from cloudletbench_operator.store import mirror
from cloudletbench_operator.store.bucket import Bucket
from cloudletbench_operator.store.mirror import MirroredVolume, ResultsCache
from cloudletbench_operator.store.volume import visible_files
from tests.store.harness import (
    FIRST,
    KEY,
    TRACE,
    InThread,
    Store,
    eventually,
    make_assignment,
    manifest_of,
)


class BucketStore(Store):
    def __init__(self, folder, server, settings):
        super().__init__(folder)
        self.server, self.settings, self.cache_bytes = server, settings, None

    def storage(self, reserve_bytes):
        if self.settings is None:
            return super().storage(reserve_bytes)
        options = {"reserve_bytes": reserve_bytes, "cache_bytes": self.cache_bytes}
        volume = MirroredVolume(self.data, Bucket(self.settings), **options)
        return volume, ResultsCache(volume)

    async def restart(self, *, empty=False, wait=True, **options):
        await self.close()
        if empty:
            self.data = self.data.with_name(f"{self.data.name}+")
        await self.open(**options)
        await self.operator.close()
        if wait:
            await self.opened()

    async def opened(self):
        async def look():
            with suppress(StoreUnavailable):
                return [await self.listed(retry_for=0)]

        await eventually(look)

    async def listed(self, namespace="lab", retry_for=30):
        user = InThread(self.connect(namespace, retry_for=retry_for))
        return StoredExperiments.from_json(await user.request("GET", experiments_route(namespace))).items

    async def objects(self):
        return await asyncio.to_thread(self.server.objects)

    async def downloaded(self):
        out = self.folder / "download"
        shutil.rmtree(out, ignore_errors=True)
        await asyncio.to_thread(download, self.connect(), KEY, out)
        return contents(out)

    async def filled(self):
        await self.begin()
        await self.shard().put(FIRST.frames(0, 0), b"rows")
        await self.operator.commit(KEY, manifest_of(make_assignment()))
        await self.finish()
        if self.settings:
            await self.archived()
        return contents(self.results())

    async def archived(self):
        await eventually(lambda: asyncio.to_thread((self.results().parent / mirror.LISTING).exists))

    async def push(self, trace=TRACE):
        file = self.folder / "pushed.trace"
        write_trace(trace, file)
        await asyncio.to_thread(upload_trace, self.connect(), "lab", file, trace.digest)
        return file.read_bytes()

    async def fetched(self, trace=TRACE, namespace="lab"):
        url = self.url + trace_route(namespace, trace.digest)
        file = await asyncio.to_thread(fetch_trace, url, self.token_file(namespace), self.folder / "pod")
        return file.read_bytes()

    async def fault(self, words):
        async def look():
            try:
                await self.operator.state(KEY)
            except StoreUnavailable as error:
                return words in str(error) and str(error)

        return await eventually(look, timeout=30)


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in visible_files(folder)}
