"""Runs the store in its pod. The chart gives the options."""

import argparse
import asyncio
import logging
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web

from cloudletbench.errors import CloudletbenchError
from cloudletbench.open_files import raise_open_files_limit
from cloudletbench.resources.quantities import parse_quantity
from cloudletbench_operator.store.access import Authorizer
from cloudletbench_operator.store.api_server import Account, ApiServer
from cloudletbench_operator.store.routes import build_app
from cloudletbench_operator.store.service import ResultsService
from cloudletbench_operator.store.sources import Dcgm, Sources
from cloudletbench_operator.store.uploads import Traces
from cloudletbench_operator.store.volume import Volume
from cloudletbench_operator.store.worker import AnalysisWorker

if TYPE_CHECKING:
    from cloudletbench_operator.store.mirror import ResultsCache

_THREADS = 64
"""Most of them only wait for the disk or the bucket."""

log = logging.getLogger(__package__)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m cloudletbench_operator.store")
    parser.add_argument("--data", type=Path, required=True, help="the volume")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--operator-account", type=Account.parse, required=True, metavar="NAMESPACE/NAME")
    parser.add_argument(
        "--kubelet-account", type=Account.parse, metavar="NAMESPACE/NAME", help="as whom kubelets are read"
    )
    parser.add_argument("--dcgm-selector", action="append", help="a label selector for DCGM exporter pods")
    parser.add_argument("--dcgm-port", type=int, default=9400)
    parser.add_argument("--dcgm-namespace", help="where those pods are; by default, anywhere")
    s3 = parser.add_argument_group("an S3-compatible bucket as the durable copy")
    s3.add_argument("--s3-bucket")
    s3.add_argument("--s3-prefix", default="")
    s3.add_argument("--s3-endpoint")
    s3.add_argument("--s3-region", default="us-east-1")
    s3.add_argument("--s3-addressing-style", choices=("auto", "path", "virtual"), default="auto")
    s3.add_argument("--s3-secret", type=Path, help="a folder with a file for each key of the Secret")
    s3.add_argument("--s3-ambient-credentials", action="store_true")
    s3.add_argument("--s3-cache-size", type=parse_quantity, help="by default, what the volume has room for")
    return parser.parse_args()


def open_storage(options: argparse.Namespace) -> "tuple[Volume, ResultsCache | None]":
    if not options.s3_bucket:
        return Volume(options.data), None
    # Only here, since boto3 would slow every other store's start.
    from cloudletbench_operator.store.bucket import Bucket, BucketSettings
    from cloudletbench_operator.store.mirror import MirroredVolume, ResultsCache

    settings = BucketSettings(
        name=options.s3_bucket,
        prefix=options.s3_prefix,
        endpoint=options.s3_endpoint,
        region=options.s3_region,
        addressing_style=options.s3_addressing_style,
        secret=options.s3_secret,
        ambient_credentials=options.s3_ambient_credentials,
    )
    volume = MirroredVolume(options.data, Bucket(settings), cache_bytes=options.s3_cache_size)
    return volume, ResultsCache(volume)


async def serve(options: argparse.Namespace) -> None:
    stopping = asyncio.Event()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with AsyncExitStack() as stack:
        api = await stack.enter_async_context(aclosing(ApiServer.in_cluster()))
        selectors = options.dcgm_selector
        dcgm = Dcgm(selectors, options.dcgm_port, options.dcgm_namespace) if selectors else None
        sources = Sources(api, kubelet_account=options.kubelet_account, dcgm=dcgm)
        stack.push_async_callback(sources.close)
        volume, cache = open_storage(options)
        # Analysis yields to the store itself, whose clock readings must stay prompt.
        service = ResultsService(volume, api, AnalysisWorker(niceness=10), sources, cache=cache)
        stack.push_async_callback(service.close)
        await service.open()
        app = build_app(Authorizer(api.review_token, options.operator_account), service, Traces(volume))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=5)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, port=options.port).start()
        log.info("Serving %s on port %d", options.data, options.port)
        await stopping.wait()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    raise_open_files_limit()
    try:
        asyncio.run(serve(parse_options()))
    except CloudletbenchError as error:
        sys.exit(f"error: {error}")
