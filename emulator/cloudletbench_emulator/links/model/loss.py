"""Which packets a link loses."""

import math
from random import Random

from cloudletbench.resources.link_conditions import Conditions


class Loss:
    """Counts down to the next lost packet, so that a whole frame can be cleared at once."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._in_burst = False
        self.safe_packets = 0.0
        """So many more are sure to get through."""

    def restart(self) -> None:
        self._in_burst = False

    def configure(self, conditions: Conditions) -> None:
        self._share = conditions.loss
        self._bursts = conditions.bursts
        self.safe_packets = 0.0 if self._bursts else self._draw_safe_packets()

    def takes_packet(self) -> bool:
        if self.safe_packets >= 1:
            self.safe_packets -= 1
            return False
        if self._bursts is None:
            self.safe_packets = self._draw_safe_packets()
            return True
        share, switch = (
            (self._bursts.loss, self._bursts.end) if self._in_burst else (self._share, self._bursts.start)
        )
        self._in_burst ^= self._random.random() < switch
        return self._random.random() < share

    def _draw_safe_packets(self) -> float:
        if self._share in (0, 1):
            return 0.0 if self._share else math.inf
        return math.log(1 - self._random.random()) // math.log1p(-self._share)
