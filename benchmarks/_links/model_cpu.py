"""Prints, as JSON, the model's microseconds of CPU for a frame and its reply, on virtual timers."""

import json
import time
import timeit
from functools import partial

from benchmarks._links.workload import Workload, over_model
from cloudletbench.links.mahimahi import digest_of

_CLEAN = {"delay": "10ms", "rate": "100Mbit"}
_TRACE = "\n".join(map(str, range(1, 1001)))
_DIGEST = digest_of(_TRACE.encode())
LINKS = {
    "10 ms, 100 Mbit": _CLEAN,
    "The same with 1% loss": {**_CLEAN, "loss": "1%"},
    "The same behind a shared 500 Mbit": {**_CLEAN, "bottleneck": {"rate": "500Mbit"}},
    "10 ms, a trace of 12 Mbit": {"delay": "10ms", "trace": {"digest": _DIGEST}},
    "`lte`": {"preset": "lte"},
    "`weakWifi`": {"preset": "weakWifi"},
}


def microseconds(link):
    workload = Workload(link, users=50, frames=150, interval=1 / 15, spread=1, traces={_DIGEST: _TRACE})
    seconds = min(timeit.repeat(partial(over_model, workload), timer=time.process_time, number=1, repeat=2))
    return 1e6 * seconds / (workload.users * workload.frames)


if __name__ == "__main__":
    print(json.dumps({name: microseconds(link) for name, link in LINKS.items()}))
