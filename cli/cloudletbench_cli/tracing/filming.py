"""Films a person with a camera, while a backend guides them or they mark the steps themselves."""

import asyncio
import contextlib
import os
import sys
import threading
from collections.abc import Callable

from cloudletbench.errors import RunError
from cloudletbench.traces.video import Camera
from cloudletbench_cli.tracing.backend import BackendClient, RunningBackend
from cloudletbench_cli.tracing.take import Take


class Filming:
    def __init__(self, camera: Camera, take: Take, interrupted: threading.Event, fps: float | None) -> None:
        self._camera, self._take, self._interrupted, self._fps = camera, take, interrupted, fps
        self._newest: tuple[int, bytes] | None = None
        self._has_news = asyncio.Event()

    async def guided(self, backend: RunningBackend) -> None:
        async with backend.connect() as client:
            self._take.say("Filming. Ctrl-C ends it and keeps it.")
            sending = asyncio.create_task(self._send_frames(client))
            try:
                await self._film(sending.done)
            finally:
                sending.cancel()
                with contextlib.suppress(asyncio.CancelledError):
                    await sending

    async def marked_by_enter(self) -> None:
        self._take.say("Filming. Press Enter as each finished step is in view. Ctrl-C ends it and keeps it.")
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
        self._take.say("Filming. The steps' times count from now.")
        await self._film()

    async def _film(self, is_over: Callable[[], bool] = lambda: False) -> None:
        loop, stop = asyncio.get_running_loop(), threading.Event()

        def hand_over(jpeg: bytes, at: float) -> None:
            loop.call_soon_threadsafe(self._add, jpeg, at)

        filming = loop.run_in_executor(None, self._camera.film, hand_over, stop, self._fps)
        try:
            await self._take.wait(self._interrupted, lambda: filming.done() or is_over())
            if filming.done() and not self._take.failure:
                self._take.failure = RunError("the camera stopped giving frames")
        finally:
            stop.set()
            await filming

    def _add(self, jpeg: bytes, at: float) -> None:
        if (index := self._take.add(jpeg, at)) is not None:
            self._newest = index, jpeg
            self._has_news.set()

    def _mark(self) -> None:
        if self._newest:
            self._take.hear(self._newest[0], "positive", self._take.cutter.steps_done + 1, None)

    async def _send_frames(self, client: BackendClient) -> None:
        """The newest frame whenever the backend is free, as a real client sends them."""
        try:
            while await self._has_news.wait() and self._newest:
                self._has_news.clear()
                index, jpeg = self._newest
                if not (response := await client.send_frame(jpeg)).is_lost:
                    self._take.hear(index, response.feedback, response.step, response.content)
        except RunError as error:
            self._take.failure = error
