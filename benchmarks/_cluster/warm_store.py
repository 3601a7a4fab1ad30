"""The store, but one child makes all verdicts: loading pandas for each would outweigh all else in a run."""

import asyncio
import multiprocessing
import runpy
from concurrent.futures import ProcessPoolExecutor

from cloudletbench_operator.store import analyse
from cloudletbench_operator.store.worker import AnalysisWorker

if __name__ == "__main__":
    child, run_afresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn")), AnalysisWorker._run

    async def run(worker: AnalysisWorker, folder: str, *attempt: str) -> bytes:
        if not attempt:
            return await run_afresh(worker, folder)
        await asyncio.wrap_future(child.submit(analyse.main, folder, *attempt))
        return b""

    AnalysisWorker._run = run
    runpy.run_module("cloudletbench_operator.store", run_name="__main__")
