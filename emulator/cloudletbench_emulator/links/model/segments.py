"""What a modelled connection keeps of each segment, and a pool that reuses them."""


class Segment:
    __slots__ = (
        "copies", "earlier", "ends_message", "has_arrived", "is_acked", "is_flying", "later", "next",
        "number", "order", "sent_at", "size",
    )  # fmt: skip

    def __init__(self) -> None:
        self.number = -1
        self.size = 0
        self.ends_message = False
        self.next: Segment | None = None
        """By number, once that has been sent."""
        self.copies = 0
        self.is_flying = self.is_acked = False
        self.has_arrived = False
        """Only the receiver knows this."""
        self.sent_at = 0.0
        self.order = 0
        self.earlier: Segment | None = None
        self.later: Segment | None = None
        """Of those in flight, by `order`."""


class SegmentPool:
    """Thousands of young objects would make every garbage collection stall the users for milliseconds."""

    def __init__(self) -> None:
        self._free: Segment | None = None

    def take(self, number: int, size: int, ends_message: bool) -> Segment:
        segment = self._free
        if segment is None:
            segment = Segment()
        self._free, segment.next = segment.next, None
        segment.number = number
        segment.size = size
        segment.ends_message = ends_message
        segment.copies = 0
        segment.is_acked = segment.has_arrived = False
        return segment

    def give_back(self, segment: Segment) -> None:
        segment.next, self._free = self._free, segment
