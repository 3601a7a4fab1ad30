"""What an emulator's machine did during a run."""

import contextlib
import socket
import time
from pathlib import Path
from typing import Any

import psutil

from cloudletbench import cgroup
from cloudletbench.results.shard import Interface
from cloudletbench_emulator.timers import Timers

_TICK_SECONDS = 0.25
_FROZEN_SECONDS = 1.0


def _time_with_suspends() -> float:
    """time.monotonic() stands still while a machine is suspended. These clocks do not."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class PauseDetector:
    """Counts suspends and, apart from those, long gaps in which this process did not run."""

    def __init__(self, timers: Timers) -> None:
        self._timers = timers
        self._last = _time_with_suspends(), time.monotonic(), time.process_time()
        self.slept_seconds = self.stalled_seconds = 0.0
        self._tick(0.0)

    def check(self) -> None:
        now = _time_with_suspends(), time.monotonic(), time.process_time()
        passed, gap, cpu = (one - other for one, other in zip(now, self._last, strict=True))
        self._last = now
        if passed - gap > _FROZEN_SECONDS:
            self.slept_seconds += passed - gap
        # A gap spent computing is overload, which lateness shows.
        if gap - _TICK_SECONDS > _FROZEN_SECONDS and cpu < max(_TICK_SECONDS * 1.5, gap / 10):
            self.stalled_seconds += gap - _TICK_SECONDS

    def _tick(self, _: float) -> None:
        self.check()
        self._timers.call_at(self._timers.now() + _TICK_SECONDS, self._tick)


class HostMonitor:
    """Counts from its creation."""

    def __init__(self, timers: Timers, interface: str | None) -> None:
        self._interface = interface
        self._traffic = psutil.net_io_counters(pernic=True)
        self._cpu = time.process_time()
        self._machine = psutil.cpu_times()
        self._throttled = cgroup.throttled_seconds()
        self._pauses = PauseDetector(timers)

    def report(self) -> dict[str, Any]:
        """Fields of the shard's report."""
        self._pauses.check()
        before, now = self._throttled, cgroup.throttled_seconds()
        return {
            "cpu_seconds": time.process_time() - self._cpu,
            "throttled_seconds": None if now is None or before is None else now - before,
            "slept_seconds": self._pauses.slept_seconds,
            "stalled_seconds": self._pauses.stalled_seconds,
            "steal_share": self._steal_share(),
            "interface": self._interface_use(),
        }

    def _steal_share(self) -> float | None:
        now = psutil.cpu_times()._asdict()
        spent = {name: now[name] - before for name, before in self._machine._asdict().items()}
        wanted = sum(spent.get(name, 0) for name in ("user", "nice", "system", "irq", "softirq", "steal"))
        return float(max(0, spent["steal"]) / wanted) if "steal" in spent and wanted > 0 else None

    def _interface_use(self) -> Interface | None:
        name = self._interface or ""
        before, after = self._traffic.get(name), psutil.net_io_counters(pernic=True).get(name)
        if before is None or after is None:
            return None
        return Interface(
            name=name,
            speed=_wired_speed(name),
            sent_bytes=after.bytes_sent - before.bytes_sent,
            received_bytes=after.bytes_recv - before.bytes_recv,
            dropped_packets=after.dropin + after.dropout - before.dropin - before.dropout,
        )


def _wired_speed(interface: str) -> float | None:
    """A veth claims 10 Gbit/s whatever lies beyond it, so only real devices are believed."""
    device = Path("/sys/class/net", interface)
    if not (device / "device").exists() or (device / "wireless").exists():
        return None
    return psutil.net_if_stats()[interface].speed * 1e6 or None


def interface_towards(family: socket.AddressFamily, address: tuple[str, int]) -> str | None:
    with socket.socket(family, socket.SOCK_DGRAM) as sock, contextlib.suppress(OSError):
        sock.connect(address)  # Only asks for the route; nothing is sent.
        source = sock.getsockname()[0]
        for name, addresses in psutil.net_if_addrs().items():
            if any(own.address.partition("%")[0] == source for own in addresses):
                return name
    return None
