"""The store, but one child makes all verdicts: loading pandas for each would outweigh all else in a run."""

import asyncio
import multiprocessing
import runpy
from concurrent.futures import ProcessPoolExecutor

from cloudletbench_operator.store import analyse
from cloudletbench_operator.store.analyst import Analyst

if __name__ == "__main__":
    child, run_afresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn")), Analyst._run

    async def run(analyst: Analyst, folder: str, *attempt: str) -> bytes:
        if not attempt:
            return await run_afresh(analyst, folder)
        await asyncio.wrap_future(child.submit(analyse.main, folder, *attempt))
        return b""

    Analyst._run = run
    runpy.run_module("cloudletbench_operator.store", run_name="__main__")
