"""The store's own work has no caller who would repeat it, so it waits for the bucket itself."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from cloudletbench.store.protocol import StoreUnavailable

RETRY_SECONDS = 2.0

T = TypeVar("T")


async def patiently(work: Callable[[], Awaitable[T]]) -> T:
    while True:
        try:
            return await work()
        except StoreUnavailable:
            await asyncio.sleep(RETRY_SECONDS)
