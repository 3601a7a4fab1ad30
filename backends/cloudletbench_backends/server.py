"""Hosts an application behind Gabriel 5 over WebSocket. Every frame is answered."""

import asyncio
import dataclasses
import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, cast

import msgspec
import picows
import psutil
from gabriel_protocol.v1 import gabriel_pb2 as gabriel
from google.protobuf.message import DecodeError

from cloudletbench.open_files import RESERVED_FILES, TooManyOpenFiles, open_files_limit
from cloudletbench.wire.content import OWN_SCORER, PROBE_PRODUCER, Result
from cloudletbench.wire.framing import MAX_MESSAGE_BYTES, MAX_PADDING_BYTES
from cloudletbench.wire.websocket import FILE_LIMIT_HEADER, Reassembler
from cloudletbench_backends.application import BadFrame, BatchingSession, Outcome, Session
from cloudletbench_backends.metrics import BackendMetrics
from cloudletbench_backends.runtime import steady_unix_time

log = logging.getLogger(__name__)


class GabrielServer:
    def __init__(
        self,
        new_session: Callable[[], Session | BatchingSession],
        *,
        engine: str,
        workers: int,
        tokens: int,
        metrics: BackendMetrics,
        clock: Callable[[], float] = steady_unix_time,
    ) -> None:
        self.new_session = new_session
        self.engine = engine
        self.tokens = tokens
        self.metrics = metrics
        self.clock = clock
        self.workers = ThreadPoolExecutor(workers, thread_name_prefix="worker")
        self.clients = 0

    async def listen(self, host: str, port: int) -> asyncio.Server:
        self._most_clients = open_files_limit() - psutil.Process().num_fds() - RESERVED_FILES
        return await picows.ws_create_server(
            self._accept,
            host or None,
            port,
            max_frame_size=MAX_MESSAGE_BYTES,
            backlog=4096,
            websocket_handshake_timeout=60,
        )

    def _accept(
        self, request: picows.WSUpgradeRequest
    ) -> picows.WSListener | picows.WSUpgradeResponseWithListener:
        if request.path == b"/healthz":
            response = picows.WSUpgradeResponse.create_ok_response(b"ok\n")
            return picows.WSUpgradeResponseWithListener(response, None)
        if self.clients >= self._most_clients:
            limit = open_files_limit()
            log.error("%s", error := TooManyOpenFiles("the backend", limit))
            response = picows.WSUpgradeResponse.create_error_response(
                503, str(error).encode(), {FILE_LIMIT_HEADER: str(limit)}
            )
            return picows.WSUpgradeResponseWithListener(response, None)
        return _Client(self)


class _Frame(NamedTuple):
    frame_id: int
    producer: str
    payload: bytes
    received_at: float


class _Client(picows.WSListener):
    """One connection. Its frames reach its session in order; connections share the workers."""

    def __init__(self, server: GabrielServer) -> None:
        super().__init__()
        self._server = server
        self._messages = Reassembler()
        self._session = server.new_session()
        self._is_batching = isinstance(self._session, BatchingSession)
        self._waiting: deque[_Frame] = deque()
        self._work: set[asyncio.Future[Outcome]] = set()

    def on_ws_connected(self, transport: picows.WSTransport) -> None:
        self._transport = transport
        self._server.clients += 1
        self._server.metrics.connections.inc()

    def on_ws_disconnected(self, transport: picows.WSTransport) -> None:
        self._server.clients -= 1
        self._server.metrics.connections.dec()
        self._waiting.clear()
        for work in self._work:
            work.cancel()

    def pause_writing(self) -> None:
        """Tokens bound what waits to be sent. Without these two, picows warns of every large message."""

    def resume_writing(self) -> None:
        pass

    def on_ws_frame(self, transport: picows.WSTransport, frame: picows.WSFrame) -> None:
        received_at = self._server.clock()
        if (message := self._messages.feed(transport, frame)) is None:
            return
        try:
            request = gabriel.FromClient.FromString(message)
        except DecodeError:
            transport.send_close(picows.WSCloseCode.UNSUPPORTED_DATA, b"not a Gabriel 5 message")
            transport.disconnect()
            return
        if request.HasField("input"):
            self._take(request.input, received_at)
        elif request.HasField("registration"):
            welcome = gabriel.ToClient()
            welcome.registered.num_tokens_per_producer = self._server.tokens
            welcome.registered.engine_ids.append(self._server.engine)
            transport.send(picows.WSMsgType.BINARY, welcome.SerializeToString())

    def _take(self, given: gabriel.FromClient.Input, received_at: float) -> None:
        frame = _Frame(given.frame_id, given.producer_id, given.input_frame.byte_payload, received_at)
        if frame.producer.startswith(PROBE_PRODUCER):
            self._answer_probe(frame)
        elif given.target_engine_ids and self._server.engine not in given.target_engine_ids:
            self._refuse(frame, gabriel.NO_ENGINE_FOR_INPUT, f"the only engine is {self._server.engine}")
        elif given.input_frame.payload_type != gabriel.IMAGE:
            self._refuse(frame, gabriel.WRONG_INPUT_FORMAT, "the payload must be an image")
        elif len(self._waiting) + len(self._work) >= self._server.tokens:
            self._refuse(frame, gabriel.NO_TOKENS, "too many frames in flight")
        else:
            self._waiting.append(frame)
            if self._is_batching or not self._work:
                self._work_on_next()

    def _work_on_next(self) -> None:
        frame = self._waiting.popleft()
        if self._is_batching:
            work = asyncio.wrap_future(self._submit(frame))
        else:
            work = asyncio.get_running_loop().run_in_executor(self._server.workers, self._process, frame)
        self._work.add(work)
        work.add_done_callback(partial(self._on_processed, frame))

    def _submit(self, frame: _Frame) -> Future[Outcome]:
        try:
            return cast(BatchingSession, self._session).submit(frame.payload)
        except Exception as error:
            failed: Future[Outcome] = Future()
            failed.set_exception(error)
            return failed

    def _process(self, frame: _Frame) -> Outcome:
        self._server.metrics.queueing.observe(self._server.clock() - frame.received_at)
        before = time.thread_time()
        with self._server.metrics.service.time():
            outcome = cast(Session, self._session).process(frame.payload)
        if outcome.cpu_seconds is None:
            return dataclasses.replace(outcome, cpu_seconds=round(time.thread_time() - before, 6))
        return outcome

    def _on_processed(self, frame: _Frame, work: asyncio.Future[Outcome]) -> None:
        self._work.discard(work)
        if work.cancelled():
            return
        try:
            outcome = work.result()
        except BadFrame as bad:
            self._refuse(frame, gabriel.WRONG_INPUT_FORMAT, str(bad))
        except Exception as error:
            log.exception("the application failed on frame %d", frame.frame_id)
            self._refuse(frame, gabriel.ENGINE_ERROR, repr(error))
        else:
            scorer = None if outcome.score is None else OWN_SCORER
            self._answer(frame, Result(**vars(outcome), scored_by=scorer))
            self._server.metrics.frames.labels("success").inc()
        if self._waiting:
            self._work_on_next()

    def _answer_probe(self, frame: _Frame) -> None:
        wanted = frame.producer.removeprefix(PROBE_PRODUCER)[:12]
        padding = min(int(wanted), MAX_PADDING_BYTES) if wanted.isdecimal() else 0
        self._answer(frame, Result(padding=" " * padding))

    def _answer(self, frame: _Frame, result: Result) -> None:
        reply = self._reply_to(frame, gabriel.SUCCESS)
        result.received_at = frame.received_at
        result.sent_at = self._server.clock()
        reply.result_wrapper.result.string_result = msgspec.json.encode(result)
        self._transport.send(picows.WSMsgType.BINARY, reply.SerializeToString())

    def _refuse(self, frame: _Frame, code: int, message: str) -> None:
        reply = self._reply_to(frame, code)
        reply.result_wrapper.result.status.message = message
        self._transport.send(picows.WSMsgType.BINARY, reply.SerializeToString())
        self._server.metrics.frames.labels(gabriel.StatusCode.Name(code).lower()).inc()

    def _reply_to(self, frame: _Frame, code: int) -> gabriel.ToClient:
        reply = gabriel.ToClient()
        wrapper = reply.result_wrapper
        wrapper.producer_id = frame.producer
        wrapper.return_token = True
        wrapper.result.frame_id = frame.frame_id
        wrapper.result.target_engine_id = self._server.engine
        wrapper.result.status.code = code
        return reply
