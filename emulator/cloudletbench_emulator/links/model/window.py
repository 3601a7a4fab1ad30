"""How many packets TCP lets be in flight: CUBIC (RFC 9438) with HyStart, and Linux's rules for idling."""

import math
from typing import Final

INITIAL_WINDOW: Final = 10

_NO_THRESHOLD: Final = 1 << 30
_BETA: Final = 0.7
_C: Final = 0.4
_ACKS_PER_RENO_STEP: Final = (1 + _BETA) / (3 * (1 - _BETA))
"""As a multiple of the window."""
_REPLAN_AFTER: Final = 1 / 32
"""Linux keeps a pace of growth this long, which on a short link is several round trips."""
_HYSTART_FROM: Final = 16
_HYSTART_SAMPLES: Final = 8
_ACK_TRAIN_GAP: Final = 0.002


class Window:
    def __init__(self, now: float) -> None:
        self.size = INITIAL_WINDOW
        self.threshold = _NO_THRESHOLD
        self._credit = 0
        self._used_at = now
        self._most_used = 0
        self._is_limiting = False
        self._most_in_flight = 0
        self._usage_ends_at = 0
        self._epoch = self._plateau_after = self._round_start = self._last_ack = self._round_rtt = 0.0
        self._plateau = self._reno_size = self._needed = self._round_samples = 0
        self.forget_history()

    def forget_history(self) -> None:
        self._has_epoch = False
        self._last_peak = 0
        self._least_rtt = math.inf
        self._round_ends_at = -1
        self._reno_acks = 0
        self._planned_for, self._planned_at = 0, -math.inf

    def note_use(self, now: float, in_flight: int, sent: int, acked: int, timeout: float) -> None:
        """After sending. A window grows only while it is filled, and shrinks while it is not (RFC 2861)."""
        is_full = in_flight >= self.size
        if (
            acked >= self._usage_ends_at
            or is_full
            or (not self._is_limiting and in_flight > self._most_in_flight)
        ):
            self._is_limiting, self._most_in_flight, self._usage_ends_at = is_full, in_flight, sent
        if self._is_limiting or (self.size < self.threshold and self.size < 2 * self._most_in_flight):
            self._most_used, self._used_at = 0, now
            return
        if in_flight > self._most_used:
            self._most_used = in_flight
        if now - self._used_at >= timeout:
            if (used := max(self._most_used, INITIAL_WINDOW)) < self.size:
                self.threshold = max(self.threshold, self.size * 3 // 4)
                self.size = (self.size + used) // 2
            self._most_used, self._used_at = 0, now

    def resume(self, now: float, idle: float, timeout: float) -> None:
        """Before sending with nothing in flight."""
        if self._has_epoch:
            self._epoch = min(now, self._epoch + idle)
        if idle > timeout:
            self.threshold = max(self.threshold, self.size * 3 // 4)
            self.size = max(self.size >> int(idle / timeout), min(self.size, INITIAL_WINDOW))
            self._most_used, self._used_at = 0, now

    def grow(self, now: float, acked: int) -> None:
        if self.size < self.threshold:
            room = 2 * self._most_in_flight - self.size
            if room <= 0:
                return
            step = min(min(acked, room + 1), self.threshold - self.size)
            self.size += step
            acked -= step
            if self.size < self.threshold or not acked:
                return
        elif not self._is_limiting:
            return
        self._reno_acks += acked
        if self.size != self._planned_for or now - self._planned_at > _REPLAN_AFTER:
            self._planned_for, self._planned_at = self.size, now
            self._needed = self._acks_per_step(now, acked)
        needed = self._needed
        if self._credit >= needed:
            self._credit = 0
            self.size += 1
        self._credit += acked
        if self._credit >= needed:
            self.size += self._credit // needed
            self._credit %= needed

    def lower_threshold(self) -> None:
        """On a loss."""
        self._has_epoch = False
        self._credit = 0
        self._last_peak = int(self.size * (1 + _BETA) / 2) if self.size < self._last_peak else self.size
        self.threshold = max(int(self.size * _BETA + 1e-9), 2)

    def note_rtt(self, now: float, rtt: float, sent: int, acked: int) -> None:
        """HyStart ends slow start when a round's acknowledgements show that the path is full."""
        if rtt < self._least_rtt:
            self._least_rtt = rtt
        if not _HYSTART_FROM <= self.size < self.threshold:
            return
        if acked > self._round_ends_at:
            self._round_ends_at = sent
            self._round_start = self._last_ack = now
            self._round_rtt, self._round_samples = math.inf, 0
        if now - self._last_ack <= _ACK_TRAIN_GAP:
            self._last_ack = now
            if now - self._round_start > (self._least_rtt + 0.001) / 2:
                self.threshold = self.size
        self._round_rtt = min(self._round_rtt, rtt)
        self._round_samples += 1
        tolerated = min(max(self._least_rtt / 8, 0.004), 0.016)
        if self._round_samples > _HYSTART_SAMPLES and self._round_rtt > self._least_rtt + tolerated:
            self.threshold = self.size

    def _acks_per_step(self, now: float, acked: int) -> int:
        size = self.size
        if not self._has_epoch:
            self._has_epoch, self._epoch = True, now
            self._plateau = max(self._last_peak, size)
            self._plateau_after = math.cbrt((self._plateau - size) / _C)
            self._reno_size, self._reno_acks = size, acked
        ahead = self._least_rtt if self._least_rtt < math.inf else 0.0
        target = self._plateau + int(_C * (now - self._epoch + ahead - self._plateau_after) ** 3)
        needed = size // (target - size) if target > size else 100 * size
        if not self._last_peak:
            needed = min(needed, 20)
        acks_per_step = max(1, int(size * _ACKS_PER_RENO_STEP))
        self._reno_size += self._reno_acks // acks_per_step
        self._reno_acks %= acks_per_step
        if self._reno_size > size:
            needed = min(needed, size // (self._reno_size - size))
        return max(needed, 2)
