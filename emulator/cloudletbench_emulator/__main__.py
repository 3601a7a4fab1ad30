"""`python -m cloudletbench_emulator`: plays some shards of one attempt, usually one."""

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
from cloudletbench_emulator.metrics import EmulatorMetrics
from cloudletbench_emulator.shard import Shard, run_shards


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m cloudletbench_emulator")
    parser.add_argument("--results", required=True, help="a results folder, or its URL in the store")
    parser.add_argument("--run", type=int, required=True)
    parser.add_argument("--attempt", type=int, required=True)
    parser.add_argument("--shard", type=int, action="append", required=True, help="may be repeated")
    parser.add_argument(
        "--trace", action="append", required=True, help="for each shard: a path, or a URL in the store"
    )
    parser.add_argument("--token-file", type=Path, help="holds the token for the store")
    parser.add_argument("--cache", type=Path, help="keeps frames that were encoded anew, for the next run")
    add_metrics_options(parser)
    return parser.parse_args()


async def _play(options: argparse.Namespace, scratch: Path) -> list[ShardReport]:
    interrupted = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
    is_watched = options.metrics_port is not None or options.metrics_file is not None
    exposed = EmulatorMetrics(expose_metrics(options)) if is_watched else None

    def shard(index: int, trace: str) -> Shard:
        (folder := scratch / str(index)).mkdir()
        return Shard(
            open_results(options.results, options.token_file),
            AttemptPaths(options.run, options.attempt),
            index,
            node=os.environ.get("NODE_NAME") or socket.gethostname(),
            load_trace=lambda: open_trace(fetch_trace(trace, options.token_file, folder)),
            exposed=exposed,
            cache=options.cache,
        )

    return await run_shards(list(map(shard, options.shard, options.trace)), interrupted)


def main() -> None:
    options = _parse_options()
    logging.basicConfig(level=logging.WARNING)
    raise_open_files_limit()
    # Or the thread that stores samples could hold users up for 5 ms at a time.
    sys.setswitchinterval(0.0002)
    request_short_slice()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            reports = uvloop.run(_play(options, Path(scratch)))
    except CloudletbenchError as error:
        sys.exit(f"error: {error}")
    for report in reports:
        if report.outcome != "completed":
            sys.exit(f"{report.reason}: {report.message}")


if __name__ == "__main__":
    main()
