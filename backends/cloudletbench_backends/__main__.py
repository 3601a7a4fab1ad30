"""`python -m cloudletbench_backends lego|footprint|load`."""

import argparse
import asyncio
import hashlib
import json
import math
import os
import random
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

from cloudletbench.cgroup import usable_cores
from cloudletbench.exposition import add_metrics_options, expose_metrics
from cloudletbench.open_files import raise_open_files_limit
from cloudletbench_backends.application import Session
from cloudletbench_backends.runtime import add_server_options, set_up_logging

_LOAD_PERIOD_SECONDS = 0.1


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m cloudletbench_backends")
    programs = parser.add_subparsers(dest="program", required=True)
    lego = programs.add_parser("lego", help="the LEGO assistant, over Gabriel 5")
    lego.add_argument("--config", type=json.loads, default={}, help="an Experiment's backend.lego, as JSON")
    footprint = programs.add_parser("footprint", help="a stand-in for an application, over Gabriel 5")
    footprint.add_argument("--packed", required=True, help="the footprint, as the runners pack it")
    for served in (lego, footprint):
        add_server_options(served)
        served.add_argument("--workers", type=int, help="frames worked on at once; by default, usable cores")
        add_metrics_options(served)
    load = programs.add_parser("load", help="competing CPU load")
    load.add_argument("--workers", type=int, default=1)
    load.add_argument("--utilization", type=float, default=1.0, help="from 0 to 1")
    return parser.parse_args()


def _sessions_and_workers(options: argparse.Namespace) -> tuple[Callable[[], Session], int]:
    cores = options.workers or math.ceil(usable_cores())
    if options.program == "lego":
        import cv2

        from cloudletbench.resources.lego import LegoTask
        from cloudletbench_backends.lego import LegoSession

        cv2.setNumThreads(1)
        task = LegoTask.parse(options.config)
        return partial(LegoSession, task.bitmaps, task.forks), cores
    from cloudletbench.footprint.costs import workers_on
    from cloudletbench.footprint.files import unpack
    from cloudletbench_backends.footprint import FootprintApplication, FootprintSession

    footprint = unpack(options.packed)
    workers = workers_on(footprint, cores, one_a_core=True).expected
    return partial(FootprintSession, FootprintApplication(footprint, workers=workers)), workers


async def _serve(options: argparse.Namespace) -> None:
    from cloudletbench_backends.metrics import BackendMetrics
    from cloudletbench_backends.server import GabrielServer

    sessions, workers = _sessions_and_workers(options)
    server = GabrielServer(
        sessions,
        engine=options.program,
        workers=workers,
        tokens=options.tokens,
        metrics=BackendMetrics(expose_metrics(options), workers=workers),
    )
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    listener = await server.listen(options.host, options.port)
    await stop.wait()
    listener.close()
    server.workers.shutdown(cancel_futures=True)


def _compete(workers: int, utilization: float) -> None:
    """CPU load, like that of the other tenants of a cloudlet."""
    # hashlib lets go of the GIL on large inputs, so threads can keep several cores busy.
    stop, block = threading.Event(), bytes(256 * 1024)

    def work() -> None:
        stop.wait(random.uniform(0, _LOAD_PERIOD_SECONDS))  # Or all would be busy, and idle, together.
        while not stop.is_set():
            began = time.monotonic()
            while time.monotonic() - began < utilization * _LOAD_PERIOD_SECONDS:
                hashlib.sha256(block)
            stop.wait(began + _LOAD_PERIOD_SECONDS - time.monotonic())

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    for _ in range(workers):
        threading.Thread(target=work).start()
    stop.wait()


def main() -> None:
    options = _parse_options()
    set_up_logging()
    raise_open_files_limit()
    if options.program == "load":
        _compete(options.workers, options.utilization)
        return
    import uvloop

    # Frames are worked on side by side, each on one thread.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Or a worker could keep the loop from stamping a frame's arrival for 5 ms.
    sys.setswitchinterval(0.0005)
    try:
        uvloop.run(_serve(options))
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
