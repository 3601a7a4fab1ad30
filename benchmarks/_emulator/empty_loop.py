"""The control: the emulator's timers with nothing to do. Prints their p99 lateness in seconds."""

import asyncio
import random
import sys

import numpy as np
import uvloop

from cloudletbench.cpu import request_short_slice
from cloudletbench_emulator.timers import RealTimers


async def main(users, fps, seconds):
    timers, lateness = RealTimers(print), []

    def tick(due):
        lateness.append(timers.now() - due)
        timers.call_at(due + 1 / fps, tick)

    for _ in range(int(users)):
        timers.call_at(timers.now() + 0.1 + random.random() / fps, tick)
    await asyncio.sleep(seconds)
    print(np.percentile(lateness, 99))


request_short_slice()
uvloop.run(main(*map(float, sys.argv[1:])))
