"""`python -m cloudletbench_emulator`: plays one shard of one attempt."""

import argparse
import asyncio
import logging
import os
import signal
import socket
import sys
import tempfile
from pathlib import Path

# Arrow reads it on import. Its own allocator keeps some 15 MB more, and more as the run goes on.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")

import uvloop

from cloudletbench.cpu import request_short_slice
from cloudletbench.errors import CloudletbenchError
from cloudletbench.exposition import add_metrics_options, expose_metrics
from cloudletbench.open_files import raise_open_files_limit
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.shard import ShardReport
from cloudletbench.store.client import fetch_trace, open_results
from cloudletbench.traces.stored import open_trace
from cloudletbench_emulator.shard import Shard


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m cloudletbench_emulator")
    parser.add_argument("--results", required=True, help="a results folder, or its URL in the store")
    parser.add_argument("--run", type=int, required=True)
    parser.add_argument("--attempt", type=int, required=True)
    parser.add_argument("--shard", type=int, required=True)
    parser.add_argument("--trace", required=True, help="a trace's path, or its URL in the store")
    parser.add_argument("--token-file", type=Path, help="holds the token for the store")
    add_metrics_options(parser)
    return parser.parse_args()


async def _play(options: argparse.Namespace, scratch: Path) -> ShardReport:
    interrupted = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
    is_watched = options.metrics_port is not None or options.metrics_file is not None
    shard = Shard(
        open_results(options.results, options.token_file),
        AttemptPaths(options.run, options.attempt),
        options.shard,
        node=os.environ.get("NODE_NAME") or socket.gethostname(),
        load_trace=lambda: open_trace(fetch_trace(options.trace, options.token_file, scratch)),
        registry=expose_metrics(options) if is_watched else None,
    )
    return await shard.run(interrupted)


def main() -> None:
    options = _parse_options()
    logging.basicConfig(level=logging.WARNING)
    raise_open_files_limit()
    # Or the thread that stores samples could hold users up for 5 ms at a time.
    sys.setswitchinterval(0.0002)
    request_short_slice()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            report = uvloop.run(_play(options, Path(scratch)))
    except CloudletbenchError as error:
        sys.exit(f"error: {error}")
    if report.outcome != "completed":
        sys.exit(f"{report.reason}: {report.message}")


if __name__ == "__main__":
    main()
