"""grpcio's own server for scanner.proto. A frame's bytes tell it what to do.

As a program it takes a port.
"""

import asyncio
import base64
import contextlib
import functools
import re
import sys
import tempfile
import zlib
from pathlib import Path
from types import SimpleNamespace

import grpc
import grpc_tools
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from grpc_reflection.v1alpha import reflection, reflection_pb2
from grpc_tools import protoc

SERVICE = "lab.v1.Scanner"


def compiled(proto, *options):
    with tempfile.NamedTemporaryFile() as out:
        folders = [f"-I{proto.parent}", f"-I{Path(grpc_tools.__file__).parent / '_proto'}"]
        assert protoc.main(["protoc", *folders, *options, f"-o{out.name}", proto.name]) == 0
        return Path(out.name).read_bytes()


@functools.cache
def schema():
    written = compiled(Path(__file__).with_suffix(".proto"), "--include_imports")
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(written).file:
        pool.Add(file)
    kinds = {
        name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"lab.v1.{name}"))
        for name in ("Frame", "Result")
    }
    return SimpleNamespace(written=written, pool=pool, **kinds)


def image_of(frame):
    images = [frame.image, *frame.batch[-1:], *frame.named.values()]
    return b"".join([*(i.content for i in images), *frame.pages[-1:], base64.b64decode(frame.image_base64)])


class Scanner:
    def __init__(self):
        self.frames, self.peers, self.at_once, self.most_at_once = [], set(), 0, 0
        self.released, self.cancelled = asyncio.Event(), asyncio.Event()

    async def scan(self, frame, context):
        image = image_of(frame)
        self.frames.append(frame)
        self.peers.add(context.peer())
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)
        try:
            await (self.released.wait() if b"stuck" in image else asyncio.sleep(0.02 * (b"slow" in image)))
        except asyncio.CancelledError:
            self.cancelled.set()
            raise
        finally:
            self.at_once -= 1
        if found := re.search(rb"status:(\w+)", image):
            await context.abort(grpc.StatusCode[found[1].decode()], "no room at the café")
        result = schema().Result(
            frame_id=frame.frame_id, crc=zlib.crc32(image), error=int(b"faulty" in image)
        )
        result.heard.update(dict(context.invocation_metadata()) if b"metadata" in image else {})
        result.top_boxes.add(class_name="bolt", score=0.7)
        result.extra.update({"site": "hall"})
        if found := re.search(rb"shows:(\d+)", image):
            result.task.built = int(found[1])
        if b"large" in image:
            result.mask = b"\xff" * 3_000_000
        return result

    async def in_parts(self, frame, context):
        if b"nothing" not in image_of(frame):
            yield schema().Result(is_notice=True)
            yield await self.scan(frame, context)

    async def upload(self, frames, context):
        *first, last = [frame async for frame in frames]
        self.frames += first
        return await self.scan(last, context)

    async def watch(self, frames, context):
        """In the mode `any`, frames overtake each other. In `chatty`, a notice comes before each reply."""
        writing, tasks = asyncio.Lock(), []

        async def reply(frame):
            result = await self.scan(frame, context)
            async with writing:
                await context.write(result)

        async for frame in frames:
            if frame.mode in ("chatty", "greet"):
                await context.write(schema().Result(frame_id=frame.frame_id, is_notice=True))
            if frame.mode == "any":
                tasks.append(asyncio.create_task(reply(frame)))
            elif frame.mode != "greet":
                await reply(frame)


def _reflection(version):
    servicer = reflection.aio.ReflectionServicer([SERVICE], schema().pool)
    handler = grpc.stream_stream_rpc_method_handler(
        servicer.ServerReflectionInfo,
        reflection_pb2.ServerReflectionRequest.FromString,
        reflection_pb2.ServerReflectionResponse.SerializeToString,
    )
    name = f"grpc.reflection.{version}.ServerReflection"
    return grpc.method_handlers_generic_handler(name, {"ServerReflectionInfo": handler})


@contextlib.asynccontextmanager
async def serving(*, reflects="v1alpha", tls=None, port=0, compression=None, **options):
    """Yields the Scanner, with its `ports`. `options` are gRPC's, without their prefix."""
    scanner, coding = Scanner(), (schema().Frame.FromString, schema().Result.SerializeToString)
    methods = {
        "Scan": grpc.unary_unary_rpc_method_handler(scanner.scan, *coding),
        "ScanInParts": grpc.unary_stream_rpc_method_handler(scanner.in_parts, *coding),
        "Upload": grpc.stream_unary_rpc_method_handler(scanner.upload, *coding),
        "Watch": grpc.stream_stream_rpc_method_handler(scanner.watch, *coding),
    }
    handlers = [grpc.method_handlers_generic_handler(SERVICE, methods)]
    scanner.server = server = grpc.aio.server(
        handlers=handlers + ([_reflection(reflects)] if reflects else []),
        options=[(f"grpc.{name}", value) for name, value in options.items()],
        compression=compression,
    )
    if tls:
        credentials = grpc.ssl_server_credentials([(tls.key.read_bytes(), tls.path.read_bytes())])
        scanner.ports = [server.add_secure_port(f"127.0.0.1:{port}", credentials)]
    else:
        scanner.ports = [server.add_insecure_port(f"127.0.0.1:{port}")]
    await server.start()
    try:
        yield scanner
    finally:
        await server.stop(None)


async def main(port):
    async with serving(port=port):
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
