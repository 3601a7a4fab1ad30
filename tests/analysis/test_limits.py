"""From samples to what saturated first."""

import pytest

from cloudletbench.results.runs import Conclusion
from cloudletbench.results.samples import FrameOutcome, Reading
from cloudletbench.results.shard import Interface
from tests.analysis.folders import OFFSET, Results, lose, play


def limit(folder, *, grows, link=None, base=(0.01, 0.02, 0.01), use=None, timestamps=True, report=None, by=1):
    """With two users, one part of the round trip grows by so many seconds."""
    results = Results(
        folder, population={"link": link} if link else None, capacity={"maxUsers": 2, "maxRuns": 2}
    )
    while not isinstance(run := results.next, Conclusion):
        count = run.point.index
        up, work, down = (
            part + by * (count - 1) * (name == grows) for name, part in zip("uwd", base, strict=True)
        )
        users = [play(user, tasks=4, step_frames=5, rtt=up + work + down) for user in range(count)]
        for frames, _ in users:
            frames["replyBytes"] = 30_000 if grows == "d" else 100
            frames["backendReceived"] = OFFSET + frames["sent"] + up if timestamps else float("nan")
            frames["backendSent"] = frames["backendReceived"] + work
            if grows == "drops" and count == 2:
                lose(frames, slice(None, None, 7), FrameOutcome.DROPPED)
        readings = [
            Reading(t, "default-0", name, at(t)) for t in range(8) for name, at in (use or {}).items()
        ]
        results.add_run(users, readings=readings, report=report)
    return run.capacity.limited_by


SHARED = {"bottleneck": {"rate": "5Mbit"}}
HALF_FULL = {
    "link": {"delay": "200ms", "bottleneck": {"rate": "8Mbit"}},
    "base": (0.23, 0.01, 0.2),
    "timestamps": False,
}
REAL = {"interface": Interface(name="wlan0", sent_bytes=0, received_bytes=0, dropped_packets=0)}


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({"grows": "w"}, "backend"),
        ({"grows": "w", "use": {"cpuSeconds": lambda t: 0.3 * t}}, "backend"),
        ({"grows": "w", "use": {"cpuSeconds": lambda t: 3.8 * t}}, "backendCpu"),
        ({"grows": "w", "use": {"cpuSeconds": lambda t: 0.99 * t}}, "backendCpu"),
        ({"grows": "w", "use": {"throttledSeconds": lambda t: 0.4 * t}}, "backendCpu"),
        ({"grows": "w", "use": {"cpuSeconds": lambda t: t, "gpuUtilization": lambda t: 0.97}}, "backendGpu"),
        ({"grows": "u", "link": SHARED}, "uplink"),
        ({"grows": "u", "link": SHARED, "timestamps": False}, "uplink"),
        # Two users fill 60% of it, and the backend gives no timestamps.
        ({"grows": "u", **HALF_FULL, "by": 0.3}, "uplink"),
        ({"grows": "w", **HALF_FULL, "by": 2}, "backend"),
        ({"grows": "w", **HALF_FULL, "by": 0.3, "base": (0.23, 0.045, 0.2)}, "backend"),
        ({"grows": "d", "link": SHARED}, "downlink"),
        ({"grows": "w", "link": SHARED}, "backend"),
        ({"grows": "u", "report": REAL}, "uplink"),
        # A backend that reads its sockets late only seems to have a slow uplink.
        ({"grows": "u", "link": {"delay": "10ms"}}, "backend"),
        ({"grows": "u", "link": {"bottleneck": {"rate": "1Gbit"}}}, "backend"),
        ({"grows": "", "link": {"delay": "400ms"}, "base": (0.4, 0.02, 0.4)}, "link"),
        ({"grows": "", "link": {"loss": "9%"}, "base": (0.8, 0.02, 0.01)}, "link"),
        ({"grows": "", "link": {"delay": "10ms"}, "base": (0.01, 0.9, 0.01)}, "backend"),
        ({"grows": "", "link": {"delay": "200ms"}, "base": (0.3, 0.2, 0.2)}, "uplink"),
        # Most of the time is the link's, but that is not why frames are refused.
        ({"grows": "drops", "link": {"delay": "100ms"}, "base": (0.1, 0.02, 0.1)}, "backend"),
    ],
)
def test_what_saturated_first(tmp_path, case, expected):
    assert limit(tmp_path, **case) == expected
