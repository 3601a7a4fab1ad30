"""What an emulator shard, and the shaper beside it, write about themselves."""

from typing import Literal, Self

from cloudletbench.records import Record
from cloudletbench.resources.link_conditions import Way
from cloudletbench.results.backend_metrics import Scrapes


class Ready(Record):
    """The trace is loaded, the backends are warm and the links are probed."""

    node: str


def progress_key(application: str, criterion: str) -> str:
    return f"{application}/{criterion}" if application else criterion


class Progress(Record):
    """For watching, and for what the runner decides before there is a verdict."""

    users: int = 0
    users_running: int = 0
    users_done: int = 0
    steps_completed: int = 0
    frames_sent: int = 0
    frames_lost: int = 0
    tasks_disconnected: int = 0
    frames_planned: int = 0
    """Only while a reference is taken."""
    bad_users: dict[str, float] = {}
    """Where the run may stop early. By `progress_key`: the sum of the users' shares of bad events, if the
    rest of the window were flawless."""

    @property
    def lost_nothing(self) -> bool:
        return not (self.frames_lost or self.tasks_disconnected)

    def __add__(self, other: "Progress") -> "Progress":
        counts = {name: own + getattr(other, name) for name, own in self if isinstance(own, int)}
        both = self.bad_users | other.bad_users
        bad_users = {name: self.bad_users.get(name, 0) + other.bad_users.get(name, 0) for name in both}
        return Progress(**counts, bad_users=bad_users)


class ClockReading(Record):
    at: float
    """Seconds from the start."""
    offset: float
    """Subtract it from a backend's timestamp to get seconds from the start."""
    error: float
    """The true offset is within this many seconds, however asymmetric the path."""


class BackendClock(Record):
    instance: str
    before: ClockReading | None = None
    after: ClockReading | None = None
    """Null where the backend gives no timestamps, or no longer answers."""

    @classmethod
    def constant(cls, instance: str, seconds: float, *, offset: float = 0, error: float = 0) -> Self:
        """Over a run of so many seconds."""
        before, after = (ClockReading(at=at, offset=offset, error=error) for at in (0, seconds))
        return cls(instance=instance, before=before, after=after)


class LinkProbe(Record):
    """One property of a group's link, measured before users start."""

    group: str
    quantity: Literal["roundTrip", "uplinkRate", "downlinkRate", "loss"]
    """In seconds, bits a second, or a share."""
    asked: float | None
    """Null on an unshaped link."""
    measured: float | None
    as_asked: bool | None
    """Null where it could not be told; `note` then says why."""
    note: str | None = None


class TapUse(Record):
    """How the tap beside an instance fared, between a reading before the run and one after it."""

    instance: str
    stalled_seconds: float
    """Time for which it relayed nothing, in pauses of over 0.1 s. One that still stands counts too."""
    busy_share: float | None = None
    """Of the CPU time that it can use. Null if it did not answer after the run."""


class Interface(Record):
    """The network interface that led to the backends, over the run."""

    name: str
    speed: float | None = None
    """Bits a second. Null for virtual and wireless interfaces, which state none that holds."""
    sent_bytes: int
    received_bytes: int
    dropped_packets: int


class ShardReport(Record):
    """A shard's last word, written after all of its samples."""

    shard: int
    node: str
    outcome: Literal["completed", "interrupted", "disturbed", "failed"]
    """A disturbed shard was late or restarted, so another attempt may work. A failed one would fail again."""
    reason: str | None = None
    message: str | None = None
    frame_rows: int = 0
    task_rows: int = 0
    step_rows: int = 0
    capture_rows: int = 0
    """How many rows were stored, so that a missing chunk shows."""
    missing: list[str] = []
    """For imported results: what their files lacked, each as a clause."""
    seconds: float = 0.0
    """From the start until the last user ended."""
    stopped_early: bool = False
    """The runner found the run plainly lost."""
    start_lateness: float | None = None
    """How long after the start time, by its own clock, the shard began."""
    start_error: float | None = None
    """How far its idea of the start time may be off."""
    cpu_seconds: float | None = None
    throttled_seconds: float | None = None
    """Null without a CPU limit that it can read."""
    slept_seconds: float = 0.0
    """Time for which the machine was suspended. In older results, also that for which the shard stalled."""
    stalled_seconds: float = 0.0
    """Time for which the shard did not run on a machine that was awake, in pauses of over a second."""
    steal_share: float | None = None
    """Of the time for which its machine's cores had work, the share that a hypervisor gave to others."""
    clocks: list[BackendClock] = []
    probes: list[LinkProbe] = []
    taps: list[TapUse] = []
    scrapes: list[Scrapes] = []
    interface: Interface | None = None
    congestion_control: str | None = None


class ShaperState(Record):
    """shaper.json: netem is in place for one shard, or could not be."""

    source_ports: dict[int, list[int]] = {}
    """By user. A connection from one of these to a backend goes through that user's link."""
    interfaces: list[str] = []
    error: str | None = None


class QueueCounters(Record):
    """Since netem was put in place, so with the probes."""

    user: int
    way: Way
    sent_packets: int
    sent_bytes: int
    dropped_packets: int
    """By the link's loss or by its queue limit."""


class QdiscReport(Record):
    """qdiscs.json."""

    queues: list[QueueCounters]
    changes: int = 0
    """How often a schedule or a trace changed the links."""
    worst_change_lateness: float | None = None
    """In seconds. Null without changes."""
