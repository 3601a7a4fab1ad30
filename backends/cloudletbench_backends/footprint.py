"""A stand-in for an application: it spends the CPU time and sends the reply sizes of a footprint."""

import hashlib
import math
import random
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from cloudletbench.footprint.costs import FEEDBACK, Demand, cores_at_once, demands
from cloudletbench.footprint.cues import Progress, read_cue
from cloudletbench.resources.footprint import NEGATIVE, NOTHING, POSITIVE, Footprint
from cloudletbench_backends.application import BadFrame, Outcome

# hashlib lets go of the GIL from 2 KiB, as native vision code does. This takes some 0.05 ms.
_BLOCK = bytes(64 * 1024)
_ENVELOPE_BYTES = 150
"""What the server loop puts around a reply's text."""
_FEEDBACK: dict[str, Literal["positive", "negative"]] = {POSITIVE: "positive", NEGATIVE: "negative"}


def burn(seconds: float) -> None:
    """Counts this thread's CPU time, so that it takes longer on a busy machine, as real work does."""
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        hashlib.sha256(_BLOCK)


class FootprintApplication:
    def __init__(self, footprint: Footprint, *, workers: int) -> None:
        self.demands = demands(footprint)
        self._server_cpu = footprint.server_cpu_ms / 1000
        self._threads = math.ceil(cores_at_once(footprint))
        self._helpers = ThreadPoolExecutor(workers * self._threads, thread_name_prefix="helper")
        self._random = random.Random()

    def spend(self, demand: Demand) -> None:
        factor = self._random.choice(demand.spread)
        # This process's own server loop stands in for the application's.
        share = max(0.0, demand.cpu * factor - self._server_cpu) / self._threads
        helping = [self._helpers.submit(burn, share) for _ in range(self._threads - 1)]
        burn(share)
        for helper in helping:
            helper.result()
        if (waiting := demand.service * factor - share - self._server_cpu) > 0:
            time.sleep(waiting)


class FootprintSession:
    def __init__(self, application: FootprintApplication) -> None:
        self._application = application
        self._progress = Progress()

    def process(self, jpeg: bytes) -> Outcome:
        steps, progress = self._application.demands, self._progress
        if (cue := read_cue(jpeg)) is None:  # Such as a frame of the warm-up.
            effect, demand = NOTHING, min(steps[0].values())
        else:
            effect = progress.observe(cue)
            kind = cue.kind if effect == NOTHING else FEEDBACK
            if cue.step >= len(steps) or kind not in steps[cue.step]:
                raise BadFrame("the frame's cue is for another footprint")
            demand = steps[cue.step][kind]
        self._application.spend(demand)
        text = " " * (demand.reply_bytes - _ENVELOPE_BYTES)
        return Outcome(step=progress.steps, feedback=_FEEDBACK.get(effect), text=text or None)
