"""What a stream user's camera sees of evolving domains."""

import functools
import math
import random
from collections.abc import Sequence

from cloudletbench.plan.domain_clock import DomainClock
from cloudletbench.resources.trace_info import StreamOrder
from cloudletbench.seeds import derive_seed
from cloudletbench.traces.trace import Trace


class EvolvingPlaylist:
    """Each user walks through a domain's images in the stream's order, from a place of their own.

    If all began at one image, a backend would get batches of copies, which ruin batch statistics.
    """

    def __init__(
        self,
        trace: Trace,
        clock: DomainClock,
        *,
        user: int,
        users: int,
        seed: int,
        looped: bool,
        orders: Sequence[StreamOrder] | None = None,
    ) -> None:
        self._lengths = [len(images) for images in trace.steps]
        self._clock = clock
        self._orders = orders
        self._looped = looped
        self._seed = seed
        self._share = user / users
        self._period = -1
        self._next = 0
        self._order: Sequence[int] = ()

    def __call__(self, taken: int, seconds: float) -> tuple[int, int] | None:
        period = self._clock.periods_before(seconds)
        if period >= self._clock.domains and not self._looped:
            return None
        domain = period % self._clock.domains
        length = self._lengths[domain]
        if period != self._period:
            # Evenly apart, so that no image comes twice before all have come once.
            turn = random.Random(derive_seed(self._seed, "domain", period)).randrange(length)
            self._period, self._next = period, turn + math.floor(self._share * length)
            is_shuffled = self._orders and self._orders[domain] == "shuffled"
            seed = derive_seed(self._seed, "order", period)
            self._order = _shuffled(length, seed) if is_shuffled else range(length)
        self._next += 1
        return domain, self._order[(self._next - 1) % length]


@functools.lru_cache(maxsize=4)
def _shuffled(length: int, seed: int) -> list[int]:
    """One for all users."""
    return random.Random(seed).sample(range(length), length)
