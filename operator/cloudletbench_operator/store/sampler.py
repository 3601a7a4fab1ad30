"""Samples the instances of one attempt, from its start to its commit."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from cloudletbench.errors import RunError
from cloudletbench.results.resource_use import Reading, readings_to_parquet
from cloudletbench.store.protocol import StoreUnavailable
from cloudletbench_operator.store.sources import Source

SAVE_INTERVAL = 30.0
LAST_READ_SECONDS = 2.0
"""How long a commit waits for the readings that close the attempt."""

log = logging.getLogger(__name__)


class Sampler:
    """What cannot be read, or has no room, just has no rows. Readings outlast an outage of the bucket."""

    def __init__(self, sources: Sequence[Source], save: Callable[[bytes], None]) -> None:
        self._save = save
        self._readings: list[Reading] = []
        self._stopping = asyncio.Event()
        self._flushing = asyncio.Lock()
        self._work = asyncio.create_task(self._run(sources))

    async def stop(self) -> None:
        """Returns once everything is saved. After StoreUnavailable, call it again."""
        self._stopping.set()
        await asyncio.shield(self._work)
        await self._flush()

    async def _run(self, sources: Sequence[Source]) -> None:
        polls = [asyncio.create_task(self._poll(source)) for source in sources]
        while not await self._stops_within(SAVE_INTERVAL):
            with suppress(StoreUnavailable):
                await self._flush()
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*polls), LAST_READ_SECONDS)

    async def _poll(self, source: Source) -> None:
        failing = False
        while True:
            began, last = time.monotonic(), self._stopping.is_set()
            try:
                readings = await source.read()
                self._readings += readings
                failing = False
            except Exception as error:
                if not failing:
                    log.warning("Cannot read %s: %s", source.name, str(error) or type(error).__name__)
                failing = True
            if last:
                return
            await self._stops_within(began + source.interval - time.monotonic())

    async def _stops_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), max(seconds, 0.001))
        return self._stopping.is_set()

    async def _flush(self) -> None:
        async with self._flushing:
            readings, self._readings = self._readings, []
            try:
                if readings:
                    await asyncio.to_thread(lambda: self._save(readings_to_parquet(readings)))
            except StoreUnavailable:
                self._readings[:0] = readings
                raise
            except (RunError, OSError) as error:
                log.warning("Cannot save %d readings of resource use: %s", len(readings), error)
