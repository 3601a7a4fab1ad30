"""What running beside others costs an application."""

from cloudletbench.records import Record
from cloudletbench.results.figures import Interval


class Service(Record):
    """How an application's users fared at one point."""

    point: int
    objective_met: bool | None
    p50_ms: float | None
    p95_ms: float | None
    """Like the median, of the answers that came. Null without any."""
    p95_interval: Interval
    late_share: float | None
    """By the worst criterion on time. For streams it includes the frames that were lost or skipped."""
    timely_accuracy: float | None


class Interference(Record):
    """Two valid points at which an application had the same users, links, trace, backend and objective."""

    application: str
    users: int
    beside: dict[str, int]
    """The other applications, with their users."""
    time: str
    """Which time it is about, such as stream.latencyMs."""
    alone: Service
    together: Service
    added_p95_ms: float | None
    supported: bool
    """The two intervals of the p95 do not overlap."""
