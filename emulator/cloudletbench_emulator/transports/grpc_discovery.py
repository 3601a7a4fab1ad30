"""Asks a gRPC server what its method's messages are: by reflection, or for KServe by the model's metadata."""

from collections.abc import Awaitable, Callable
from typing import Any

from google.protobuf.message import DecodeError
from grpc_reflection.v1alpha import reflection_pb2

from cloudletbench.wire import kserve
from cloudletbench.wire.grpc import Method, described_method, method_in, methods_in
from cloudletbench.wire.protobuf import File, SchemaError, listing
from cloudletbench_emulator.transports.base import Refusal, Route, quoted
from cloudletbench_emulator.transports.http2 import DISCONNECTED, Status

Ask = Callable[[str, bytes], Awaitable[tuple[Status, bytes]]]
"""Calls a method with one message, and gives the first of its reply."""

# The two versions have the same messages.
_REFLECTION = [f"grpc.reflection.{v}.ServerReflection/ServerReflectionInfo" for v in ("v1", "v1alpha")]
_MOST_FILES = 1000


async def discover(route: Route, ask: Ask) -> Method:
    """Raises OSError where another try may work, else SchemaError."""
    protocol, grpc = route.protocol, route.protocol.grpc
    assert grpc is not None
    if grpc.kserve:
        image = kserve.stated_input(grpc.kserve) or await _model_input(route, ask)
        return kserve.KServeMethod(protocol, route.accuracy, image)
    if grpc.descriptor_set:
        return described_method(protocol, route.accuracy)
    reflection, (service, name) = _Reflection(route, ask), grpc.service_and_method
    await reflection.add_service(service)
    if f"{service}/{name}" not in methods_in(reflection.files.values()):  # For the message that lists them.
        for other in await reflection.services():
            if not other.startswith("grpc.reflection."):
                await reflection.add_service(other)
    return method_in(list(reflection.files.values()), protocol, route.accuracy, "the server")


def _failure(route: Route, asked: str, status: Status) -> Exception:
    cause = f"asking for {asked} failed: {status.why}{quoted(status.said, route.protocol, ': ')}"
    if status.code in ("UNAUTHENTICATED", "PERMISSION_DENIED", "HTTP 401", "HTTP 403"):
        return SchemaError(f"{cause}; see protocol.grpc.metadata")
    is_starting = status.had_no_room or status is DISCONNECTED or status.code in ("HTTP 502", "HTTP 504")
    return ConnectionError(cause) if is_starting else Refusal(cause)


async def _model_input(route: Route, ask: Ask) -> kserve.Input:
    assert route.protocol.grpc is not None and route.protocol.grpc.kserve is not None
    settings = route.protocol.grpc.kserve
    status, reply = await ask(kserve.METADATA_METHOD, kserve.metadata_request(settings))
    if status.code == "UNIMPLEMENTED":
        raise SchemaError(
            "it speaks gRPC, but lacks KServe's ModelMetadata; if it has ModelInfer, set "
            "protocol.grpc.kserve.input and datatype, and otherwise protocol.grpc.method"
        )
    if status.code != "OK":
        raise _failure(route, f"the model {settings.model}", status)
    return kserve.input_in(reply, route.protocol)


class _Reflection:
    def __init__(self, route: Route, ask: Ask) -> None:
        self._route, self._ask, self._methods = route, ask, list(_REFLECTION)
        self.files: dict[str, File] = {}

    async def services(self) -> list[str]:
        listed = (await self._answer(list_services="*")).list_services_response
        return [service.name for service in listed.service][:_MOST_FILES]

    async def add_service(self, name: str) -> None:
        """Nothing if it is unknown. Most servers send a file with all that it imports, but none has to."""
        await self._add(file_containing_symbol=name)
        asked: set[str] = set()
        while len(asked) < _MOST_FILES:
            imported = {other for file in self.files.values() for other in file.dependency}
            if not (missing := imported - self.files.keys() - asked):
                return
            asked.add(wanted := min(missing))
            await self._add(file_by_filename=wanted)

    async def _add(self, **question: str) -> None:
        for written in (await self._answer(**question)).file_descriptor_response.file_descriptor_proto:
            try:
                file = File.FromString(written)
            except DecodeError:
                raise SchemaError(f"its reflection of {listing(question.values())} is damaged") from None
            self.files.setdefault(file.name, file)

    async def _answer(self, **question: str) -> Any:
        request = reflection_pb2.ServerReflectionRequest(**question).SerializeToString()
        while self._methods:
            status, reply = await self._ask(self._methods[0], request)
            if status.code == "OK":
                try:
                    return reflection_pb2.ServerReflectionResponse.FromString(reply)
                except DecodeError:
                    raise SchemaError("its reflection's reply is damaged") from None
            # A proxy that routes by method says 404.
            if status.code not in ("UNIMPLEMENTED", "HTTP 404"):
                raise _failure(self._route, "its reflection", status)
            self._methods.pop(0)
        raise SchemaError(
            "it speaks gRPC, but has no reflection to describe its messages; turn that on, or set "
            "protocol.grpc.descriptorSet, or for KServe and Triton protocol.grpc.kserve"
        )
