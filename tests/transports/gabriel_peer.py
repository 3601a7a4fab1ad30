"""The real gabriel-server and gabriel-client, unaltered. It runs in the environment of peers.txt.

gabriel_peer.py serve TRANSPORT=PORT...
gabriel_peer.py idle TRANSPORT=PORT...                    answers at once, with no engine
gabriel_peer.py aging TRANSPORT=PORT...                   likewise, and gRPC soon drains a connection
gabriel_peer.py send TRANSPORT ADDRESS ENGINE FILE...     prints a line of JSON for each result
"""

import asyncio
import importlib
import json
import os
import re
import sys
import tempfile
import time
import zlib
from pathlib import Path

from gabriel_protocol.v1 import gabriel_pb2 as gabriel

# Also keeps clear of a race in ServerRunner, which loses the token of a frame that is answered at once.
SERVICE_SECONDS = 0.02
CLASSES = {"websocket": "Websocket", "zeromq": "ZeroMQ", "grpc": "Grpc"}


async def serve(ports):
    from gabriel_server import cognitive_engine
    from gabriel_server.local_engine import LocalEngine
    from gabriel_server.network_engine.engine_runner import EngineRunner
    from gabriel_server.network_engine.server_runner import ServerRunner

    class Reader(cognitive_engine.Engine):
        """It reads "shows:N" off a frame, and knows nothing of cloudletbench's keys."""

        def handle(self, frame, client_info):
            image = frame.byte_payload
            time.sleep(SERVICE_SECONDS)
            if image == b"bad":
                return cognitive_engine.Result(gabriel.Status(code=gabriel.ENGINE_ERROR, message="no board"))
            shown = re.search(rb"shows:(\d+)", image)
            said = {"crc": zlib.crc32(image), "task": {"built": int(shown[1]) if shown else None}}
            said["picture"] = "x" * (200_000 if b"illustrate" in image else 0)
            said["error"] = "overloaded" if image == b"busy" else None
            return cognitive_engine.Result(gabriel.Status(code=gabriel.SUCCESS), json.dumps(said))

    running = [
        LocalEngine(Reader, 60, ports[name], 2, "reader", 2**24, use_zeromq=name == "zeromq").run_async()
        for name in ("websocket", "zeromq")
        if name in ports
    ]
    with tempfile.TemporaryDirectory() as folder:
        if "grpc" in ports:
            engines = f"{folder}/engines"
            server = ServerRunner(ports["grpc"], engines, 2, 60, prometheus_port=0, use_engine_ipc=True)

            async def join():
                while not Path(engines).exists():
                    await asyncio.sleep(0.05)
                await EngineRunner(Reader(), "reader", f"unix://{engines}").run_async()

            running += [server.run_async(), join()]
        await asyncio.gather(*running)


async def idle(ports):
    def launch(transport, port):
        async def answer(request, client, _):
            result = gabriel.Result(frame_id=request.input.frame_id, status={"code": gabriel.SUCCESS})
            sending[client] = asyncio.create_task(
                server.send_result(client, request.input.producer_id, "idle", result, return_token=True)
            )
            return gabriel.SUCCESS, ""

        module, sending = importlib.import_module(f"gabriel_server.{transport}_server"), {}
        server = getattr(module, f"{CLASSES[transport]}Server")(2, answer, {"idle"})
        return server.launch_async(port, 2**24)

    await asyncio.gather(*(launch(transport, port) for transport, port in ports.items()))


async def aging(ports):
    import grpc

    server = grpc.aio.server
    grpc.aio.server = lambda options: server(options=[*options, ("grpc.max_connection_age_ms", 300)])
    await idle({"grpc": ports["grpc"]})


async def send(transport, address, engine, *files):
    from gabriel_client.gabriel_client import InputProducer

    module = importlib.import_module(f"gabriel_client.{transport}_client")
    client = f"{CLASSES[transport]}Client"
    unsent, results, may_send = list(files), [], asyncio.Semaphore()

    async def produce():
        await may_send.acquire()
        return gabriel.InputFrame(payload_type=gabriel.IMAGE, byte_payload=Path(unsent.pop(0)).read_bytes())

    def consume(result):
        print(result.string_result, flush=True)
        results.append(result)
        if len(results) == len(files):
            os._exit(0)
        may_send.release()

    producers = [InputProducer(produce, [engine])]
    await getattr(module, client)(address, producers, consume, prometheus_port=0).launch_async()


if __name__ == "__main__":
    if sys.argv[1] == "send":
        asyncio.run(send(*sys.argv[2:]))
    else:
        ports = {name: int(port) for name, port in (each.split("=") for each in sys.argv[2:])}
        asyncio.run({"serve": serve, "idle": idle, "aging": aging}[sys.argv[1]](ports))
