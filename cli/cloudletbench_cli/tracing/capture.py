"""Captures a trace from a camera or a real client. Whatever ends it, the frames so far are kept."""

import asyncio
import bisect
import contextlib
import math
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from cloudletbench.errors import CloudletbenchError, InputError, RunError
from cloudletbench.resources.protocol import Protocol
from cloudletbench.traces.blocks import JPEG_START
from cloudletbench.traces.cutting import HOLD_SECONDS, Cut, Cutter, Kind, pace
from cloudletbench.traces.spool import Spool
from cloudletbench.traces.trace import Trace
from cloudletbench.traces.video import Camera
from cloudletbench.wire.address import Address
from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.feedback import ErrorReply, ReplyReader
from cloudletbench.wire.replies import ReplyRules
from cloudletbench_backends.tap.grpc import GrpcCallDecoder
from cloudletbench_backends.tap.proxy import Proxy
from cloudletbench_cli.tracing.backend import BackendClient, RunningBackend, excerpt
from cloudletbench_emulator.transports.registry import tls_context

_POLL_SECONDS = 0.05


class Capture:
    def __init__(
        self, source: str, *, steps: int | None, seconds: float | None, say: Callable[[str], None]
    ) -> None:
        """It ends by itself after so many steps, or so many seconds from its first frame."""
        self._source, self._seconds, self.say = source, seconds or math.inf, say
        self._spool = Spool(source)
        self._times: list[float] = []
        self._ends_at = math.inf
        self._last_reply: bytes | str | None = None
        self.cutter = Cutter(steps)
        self.failure: CloudletbenchError | None = None

    def __len__(self) -> int:
        return len(self._times)

    def add(self, jpeg: bytes, at: float) -> int | None:
        """Returns the frame's index, unless the capture is over."""
        if self.failure or at > self._ends_at:
            return None
        try:
            self._spool.add(jpeg)
        except CloudletbenchError as error:
            self.failure = error
            return None
        if not self._times:
            self._ends_at = at + self._seconds
        self._times.append(at)
        return len(self._times) - 1

    def on_reply(
        self, frame: int, feedback: Kind | None, step: int | None, content: bytes | str | None
    ) -> None:
        self._last_reply = content or self._last_reply
        if news := self.cutter.on_feedback(frame, feedback, step):
            self.say(f"{news}, at {self._times[frame] - self._times[0]:.1f} s. {excerpt(content)}".rstrip())
            if self.cutter.is_full:
                self._ends_at = min(self._ends_at, time.monotonic() + HOLD_SECONDS)

    async def wait(self, interrupted: threading.Event, is_over: Callable[[], bool]) -> None:
        while not (interrupted.is_set() or self.failure or time.monotonic() > self._ends_at or is_over()):
            await asyncio.sleep(_POLL_SECONDS)

    def cut(self, fps: float | None, step_ends: Sequence[float] = ()) -> Cut:
        frames = self._spool.frames()
        if not frames:
            raise self.failure or RunError(f"no JPEG came from {self._source}, so nothing is written")
        fps, repeats = pace(self._times, fps)
        cut = self.cutter.cut(frames, fps, repeats)
        if step_ends:
            return _cut_at(cut.trace, step_ends, self._times, repeats)
        if self.cutter.steps_done:
            return cut
        reply = f" The last reply was: {excerpt(self._last_reply)}" if self._last_reply else ""
        note = (
            f"No step was finished, so all frames are one step; `trace import --backend` can cut it.{reply}"
        )
        return Cut(cut.trace, notes=[note])

    def close(self) -> None:
        self._spool.close()


def _cut_at(whole: Trace, step_ends: Sequence[float], times: Sequence[float], repeats: Sequence[int]) -> Cut:
    places = [0, *(sum(repeats[: bisect.bisect_left(times, times[0] + end)]) for end in step_ends)]
    steps = [whole.steps[0][start:end] for start, end in pairwise(places) if end > start]
    missing = len(step_ends) - len(steps)
    notes = [f"Of the {len(step_ends)} steps, {missing} got no frame and are left out."] if missing else []
    if (filmed := times[-1] - times[0]) < step_ends[-1] - HOLD_SECONDS:
        notes.append(f"It ended after {filmed:.1f} s, so its last step may be unfinished.")
    return Cut(Trace(steps, whole.fps), notes=notes)


class CameraCapture:
    """Films a person, while a backend guides them or they mark the steps themselves."""

    def __init__(
        self, camera: Camera, capture: Capture, interrupted: threading.Event, fps: float | None
    ) -> None:
        self._camera, self._capture, self._interrupted, self._fps = camera, capture, interrupted, fps
        self._newest: tuple[int, bytes] | None = None
        self._has_news = asyncio.Event()

    async def guided(self, backend: RunningBackend) -> None:
        async with backend.connect() as client:
            self._capture.say("Filming. Ctrl-C ends it and keeps it.")
            sending = asyncio.create_task(self._send_frames(client))
            try:
                await self._film(sending.done)
            finally:
                sending.cancel()
                with contextlib.suppress(asyncio.CancelledError):
                    await sending

    async def marked_by_enter(self) -> None:
        self._capture.say(
            "Filming. Press Enter as each finished step is in view. Ctrl-C ends it and keeps it."
        )
        loop = asyncio.get_running_loop()

        def listen() -> None:
            # Unbuffered, since a thread that holds stdin's lock aborts the interpreter as it exits.
            with contextlib.suppress(OSError, RuntimeError):
                while typed := os.read(sys.stdin.fileno(), 1024):
                    if b"\n" in typed:
                        loop.call_soon_threadsafe(self._mark)

        threading.Thread(target=listen, daemon=True).start()
        await self._film()

    async def unattended(self) -> None:
        self._capture.say("Filming. The steps' times count from now.")
        await self._film()

    async def _film(self, is_over: Callable[[], bool] = lambda: False) -> None:
        loop, stop = asyncio.get_running_loop(), threading.Event()

        def hand_over(jpeg: bytes, at: float) -> None:
            loop.call_soon_threadsafe(self._add, jpeg, at)

        filming = loop.run_in_executor(None, self._camera.film, hand_over, stop, self._fps)
        try:
            await self._capture.wait(self._interrupted, lambda: filming.done() or is_over())
            if filming.done() and not self._capture.failure:
                self._capture.failure = RunError("the camera stopped giving frames")
        finally:
            stop.set()
            await filming

    def _add(self, jpeg: bytes, at: float) -> None:
        if (index := self._capture.add(jpeg, at)) is not None:
            self._newest = index, jpeg
            self._has_news.set()

    def _mark(self) -> None:
        if self._newest:
            self._capture.on_reply(self._newest[0], "positive", self._capture.cutter.steps_done + 1, None)

    async def _send_frames(self, client: BackendClient) -> None:
        """The newest frame whenever the backend is free, as a real client sends them."""
        try:
            while await self._has_news.wait() and self._newest:
                self._has_news.clear()
                index, jpeg = self._newest
                if not (response := await client.send_frame(jpeg)).is_lost:
                    self._capture.on_reply(index, response.feedback, response.step, response.content)
        except RunError as error:
            self._capture.failure = error


_LISTEN = re.compile(r"(?:(\[[0-9A-Fa-f:.]+\]|[^\s:\[\]/]+):)?([0-9]{1,5}(?:,[0-9]{1,5})?)")
_SILENT_SECONDS = 1.0


def parse_listen(written: str | None, protocol: Protocol) -> tuple[str, list[int]]:
    if protocol.custom:
        raise InputError(
            "the frames of a custom protocol cannot be seen in passing; use `trace import --backend`"
        )
    wanted = 2 if protocol.legacy_gabriel else 1
    match = _LISTEN.fullmatch(written or ",".join("0" * wanted))
    ports = [int(port) for port in match[2].split(",")] if match else []
    if not match or len(ports) != wanted or max(ports) > 65535:
        example = "0.0.0.0:9098,9111, the ports of frames and of results" if wanted == 2 else "0.0.0.0:9099"
        raise InputError(f"--listen: write it like {example}")
    return (match[1] or "127.0.0.1").strip("[]"), ports


async def record_client(backend: RunningBackend, capture: Capture, host: str, ports: list[int]) -> None:
    """Sits between a real client and its backend, and passes on what they say unaltered."""
    protocol = backend.choice.backend.effective_protocol
    upstream = Address.of(backend.url, protocol)
    await backend.wait_until_listening(upstream)
    tls = tls_context(protocol)
    proxy = Proxy(
        protocol.wire,
        upstream,
        observer=_ClientRecorder(capture, protocol),
        tls=tls,
        replies=ReplyRules.of(protocol),
    )
    with contextlib.closing(proxy):
        if protocol.grpc:
            proxy.new_decoder = partial(GrpcCallDecoder, await backend.grpc_method(), protocol)
        try:
            ports = await proxy.listen(host, ports)
        except OSError as error:
            raise InputError(f"--listen: cannot listen on {host}: {error.strerror or error}") from None
        url = protocol.model_copy(update={"tls": None}).url(f"[{host}]" if ":" in host else host, ports[0])
        results = f", with results on port {ports[1]}" if len(ports) > 1 else ""
        capture.say(f"Point the client at {url}{results}. Ctrl-C ends the recording and keeps it.")
        await capture.wait(
            backend.interrupted,
            lambda: proxy.failure.done() or bool(backend.child and backend.child.has_ended),
        )
    if proxy.failure.done():
        capture.failure = proxy.failure.result()
    if backend.child and backend.child.has_ended:
        capture.failure = backend.failure("ended")


class _ClientRecorder:
    """A trace is one person's, so it follows one client."""

    def __init__(self, capture: Capture, protocol: Protocol) -> None:
        self._capture, self._protocol = capture, protocol
        self._reader = ReplyReader(protocol)
        self._client: str | None = None
        self._last_seen = 0.0
        self._indexes: dict[int, int] = {}
        self._said: set[str] = set()

    def on_frame(self, client: str, frame: int, jpeg: bytes) -> None:
        now = time.monotonic()
        # Until a step is done, a client may come back from a false start.
        is_free = self._client is None or (
            not self._capture.cutter.steps_done and now - self._last_seen > _SILENT_SECONDS
        )
        if client != self._client and is_free:
            self._client, self._reader = client, ReplyReader(self._protocol)
            self._capture.say(f"Recording {client}.")
        if client != self._client:
            return self._say_once(f"{client} is served, but not recorded: a trace is one client's.")
        self._last_seen = now
        if not jpeg.startswith(JPEG_START):
            return self._say_once("Something that the client sends is no JPEG, and is left out.")
        if (index := self._capture.add(jpeg, now)) is not None:
            self._indexes[frame] = index
        return None

    def on_reply(self, client: str, frame: int, content: bytes | str | None) -> None:
        index = self._indexes.pop(frame, None)
        if index is None or content is None or client != self._client:
            return
        try:
            facts = self._reader.read(content)
        except ErrorReply:
            self._say_once("A reply is an error, and so no feedback; see backend.protocol.errorWhen.")
        except Unreadable:
            self._say_once("A reply is not valid JSON, and so no feedback.")
        else:
            self._capture.on_reply(index, facts.feedback, facts.step, content)

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._capture.say(message)
