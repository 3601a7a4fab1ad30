"""`python -m cloudletbench_backends.tap`: timestamps the frames of the application on this machine or pod."""

import argparse
import asyncio
import signal
import sys
from typing import Any

import uvloop

from cloudletbench.errors import RunError
from cloudletbench.open_files import raise_open_files_limit
from cloudletbench.wire.address import Address
from cloudletbench.wire.replies import ReplyRules
from cloudletbench_backends.runtime import set_up_logging
from cloudletbench_backends.tap.decoders import DECODERS
from cloudletbench_backends.tap.proxy import Proxy

_LOOPBACKS = ("127.0.0.1", "::1")


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m cloudletbench_backends.tap")
    parser.add_argument("--wire", choices=DECODERS, required=True)
    parser.add_argument("--replies", type=ReplyRules.model_validate_json, help="for websocket, as JSON")
    parser.add_argument("--host", help="where to listen; by default, everywhere")
    parser.add_argument("--ports", type=int, nargs="+", required=True)
    parser.add_argument("--to", type=int, nargs="+", required=True, help="the application's ports")
    return parser.parse_args()


async def _host_of(port: int) -> str:
    """Waits until the application listens."""
    while True:
        for host in _LOOPBACKS:
            try:
                _, writer = await asyncio.open_connection(host, port)
            except OSError:
                continue
            # With nobody listening, TCP can connect a port to itself.
            is_other = writer.get_extra_info("sockname")[1] != port
            writer.close()
            if is_other:
                return host
        await asyncio.sleep(0.1)


async def _serve(options: argparse.Namespace) -> None:
    # Only then does the tap listen, so that an open port still means an application that is up.
    host = await _host_of(options.to[0])
    proxy = Proxy(options.wire, Address(host, tuple(options.to)), stamps=True, replies=options.replies)

    def on_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """The loop would only log it, and drop the connection as a backend that fails does."""
        loop.default_exception_handler(context)
        if not isinstance(error := context.get("exception"), OSError | None):
            proxy.fail(RunError(f"the tap failed: {error!r}"))

    asyncio.get_running_loop().set_exception_handler(on_error)
    await proxy.listen(options.host, options.ports)
    raise await proxy.failure


def main() -> None:
    options = _parse_options()
    set_up_logging()
    raise_open_files_limit()
    # The first process of a container ignores a signal that it has no handler for.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        uvloop.run(_serve(options))
    except (OSError, RunError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
