"""A backend that does as /tmp/order says, or else its argument, so that no test has to race a run.

Until it is told to finish, it recognises nothing, and its users keep trying.
"""

import asyncio
import os
import signal
import sys
import time
from pathlib import Path

from prometheus_client import CollectorRegistry

from cloudletbench_backends.application import Outcome
from cloudletbench_backends.metrics import BackendMetrics
from cloudletbench_backends.server import GabrielServer

ORDER, PLAYING = Path("/tmp/order"), Path("/tmp/playing")


class Session:
    frames = steps = 0

    def process(self, jpeg):
        PLAYING.touch()
        self.frames += 1
        match self.frames > 2 and (ORDER.read_text().strip() if ORDER.exists() else sys.argv[1]):
            case "finish":
                self.steps += 1
                return Outcome(step=self.steps, feedback="positive", text="Well done.")
            case "crash":
                os._exit(7)
            case "hoard":
                self.hoard = b"x" * 2**30
            case "hang":
                time.sleep(3600)
        return Outcome(step=self.steps)


async def main():
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    metrics = BackendMetrics(CollectorRegistry())
    await GabrielServer(Session, engine="pliable", workers=1, tokens=64, metrics=metrics).listen(
        "0.0.0.0", 7000
    )
    await asyncio.Future()


asyncio.run(main())
