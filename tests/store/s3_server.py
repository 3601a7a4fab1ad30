"""A real S3 server, SeaweedFS, which listens on loopback alone and reports to nobody."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support import unavailable

BUCKET = "results"
KEYS = {"AWS_ACCESS_KEY_ID": "the-access-key", "AWS_SECRET_ACCESS_KEY": "the-secret-key"}
READ_ONLY_KEYS = {"AWS_ACCESS_KEY_ID": "a-readers-key", "AWS_SECRET_ACCESS_KEY": "a-readers-secret"}
_PORTS = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


@dataclass
class S3Server:
    port: int
    client: object

    def keys(self):
        return [found["Key"] for found in self.client.list_objects_v2(Bucket=BUCKET).get("Contents", ())]

    def objects(self):
        return {key: self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in self.keys()}

    def delete(self, *keys):
        for key in keys:
            self.client.delete_object(Bucket=BUCKET, Key=key)


@contextmanager
def s3_server():
    if shutil.which("weed") is None:
        unavailable("SeaweedFS's weed is not installed")
    with ExitStack() as sockets:
        free = (sockets.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in _PORTS)
        ports = {option: taken.getsockname()[1] for option, taken in zip(_PORTS, free, strict=True)}
    # Not under pytest's folder, whose path is too long for a socket.
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        identities = [_identity(KEYS, "Admin"), _identity(READ_ONLY_KEYS, "Read", "List")]
        Path(folder, "s3.json").write_text(json.dumps({"identities": identities}))
        command = [
            *("weed", f"-logdir={folder}", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024"),
            *("-volume.max=16", "-volume.minFreeSpace=0", f"-filer.localSocket={folder}/filer.sock"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", f"-s3.localSocket={folder}/s3.sock"),
            *(f"{option}={port}" for option, port in ports.items()),
        ]
        # It would make seven volumes, and wait 15 s before the second. One is enough.
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            yield _once_it_takes_writes(ports["-s3.port"], process, Path(log.name))
        finally:
            process.kill()
            process.wait()
            for port in ports.values():
                for left in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    left.unlink()


def _identity(keys, *actions):
    access, secret = keys.values()
    return {"name": access, "credentials": [{"accessKey": access, "secretKey": secret}], "actions": actions}


def _once_it_takes_writes(port, process, log):
    client = boto3.client(
        "s3",
        endpoint_url=f"http://127.0.0.1:{port}",
        region_name="us-east-1",
        config=Config(retries={"total_max_attempts": 1}, defaults_mode="standard"),
        **{key.lower(): value for key, value in KEYS.items()},
    )
    server, deadline = S3Server(port, client), time.monotonic() + 120
    while True:
        with suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket=BUCKET)
        with suppress(BotoCoreError, ClientError):
            client.put_object(Bucket=BUCKET, Key="first", Body=b"write")
            server.delete("first")
            return server
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
        time.sleep(0.1)


class Relay:
    """The network between a store and the server, which a test can cut."""

    def __init__(self, to_port):
        self._to_port = to_port
        self._writers = set()
        self._cut = False

    async def listen(self, host="127.0.0.1", tls=None):
        self._server = await asyncio.start_server(self._connect, host, 0, ssl=tls)
        port = self._server.sockets[0].getsockname()[1]
        self.url = f"https://localhost:{port}" if tls else f"http://{host}:{port}"

    def cut(self):
        self._cut = True
        for writer in self._writers:
            writer.transport.abort()

    def mend(self):
        self._cut = False

    def close(self):
        self.cut()
        self._server.close()

    async def _connect(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._to_port)
        self._writers |= {writer, far_writer}
        if self._cut:
            self.cut()
        with suppress(asyncio.CancelledError):  # Python 3.11 would log it when the loop ends.
            await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while block := await reader.read(1 << 20):
                writer.write(block)
                await writer.drain()
        writer.close()
