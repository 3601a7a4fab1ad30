"""Gabriel 5 over gRPC: a control stream that also brings the results, and a stream for the frames."""

from cloudletbench.wire.framing import grpc_prefix
from cloudletbench_emulator.transports.base import Message
from cloudletbench_emulator.transports.gabriel import Gabriel5
from cloudletbench_emulator.transports.http2 import Call, GrpcConnection, Status, call_headers

_METHOD = "gabriel_protocol.v1.GabrielClientService/ClientSession"


class GabrielGrpc(Gabriel5):
    async def start(self) -> None:
        self._connection = GrpcConnection(self._keep_note, self.hang_up)
        # Both at once, since a server that has begun to drain the connection takes no further call.
        self._sending_on, producer = self._call("control"), self._call("producer")
        self._connection.attach(await self.open_stream(self._connection.on_data))
        await self._register()
        self._sending_on = producer

    def send(self, message: Message) -> None:
        head, image = message
        self._connection.send(self._sending_on, b"".join((grpc_prefix(len(head) + len(image)), head, image)))

    def _call(self, role: str) -> Call:
        metadata = {"session-id": self.route.session, "stream-role": role}
        headers = call_headers(self.route, _METHOD, metadata.items())
        self._connection.start(call := Call(headers, lambda message, _: self._take(message), self._on_end))
        return call

    def _on_end(self, status: Status) -> None:
        self.hang_up(status.why + self._quoted(status.said, ": "))
