"""The Parquet tables of a results folder, and how rows become chunks.

Times are seconds from the attempt's start, on the shard's monotonic clock, unless a column says otherwise.
In memory a missing number is NaN and a category is its index; on disk they are null and text.
"""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic.alias_generators import to_camel

from cloudletbench.results.rows import number_array, text_array


class FrameOutcome(IntEnum):
    ANSWERED = 0
    SKIPPED = 1
    """The camera moved on before a token was free. The frame was never sent."""
    TIMEOUT = 2
    ERROR = 3
    DROPPED = 4
    DISCONNECTED = 5
    UNREADABLE = 6
    """A reply came that could not be read as what it claimed to be."""


class Feedback(IntEnum):
    NONE = 0
    POSITIVE = 1
    NEGATIVE = 2


class TaskOutcome(IntEnum):
    FINISHED = 0
    GAVE_UP = 1
    """The replays ran out."""
    DISCONNECTED = 2
    """The backend closed or refused the connection. It counts as giving up."""
    STOPPED = 3
    """The run's duration ended, or the run was interrupted."""
    ABANDONED = 4
    """The user left after sustained bad latency. It counts as giving up."""


class ClipKind(IntEnum):
    STEP = 0
    MISTAKE = 1
    CORRECTION = 2


def category_name(member: IntEnum) -> str:
    return to_camel(member.name.lower())


@dataclass(frozen=True)
class Table:
    row: np.dtype[np.void]
    categories: dict[str, type[IntEnum]] = field(default_factory=dict)
    optional: tuple[str, ...] = ()
    """Columns that earlier releases did not write. Their chunks read them as null."""

    def to_parquet(self, rows: NDArray[np.void]) -> bytes:
        names = list(self.row.names or ())
        sink = pa.BufferOutputStream()
        table = pa.Table.from_arrays([self._column(name, rows) for name in names], names=names)
        # Dictionaries and statistics cost more CPU than they save on columns of times.
        pq.write_table(
            table, sink, compression="zstd", use_dictionary=list(self.categories), write_statistics=False
        )
        return bytes(sink.getvalue())

    def _column(self, name: str, rows: NDArray[np.void]) -> pa.Array:
        values = np.ascontiguousarray(rows[name])
        column = number_array(values, ~np.isnan(values) if values.dtype.kind == "f" else None)
        if name in self.categories:
            names = text_array([category_name(member) for member in self.categories[name]])
            return pa.DictionaryArray.from_arrays(column, names)
        return column


FRAMES = Table(
    np.dtype(
        [
            ("user", "<i4"),
            ("task", "<i4"),  # From 1: with a duration, a user does the task again and again.
            ("step", "<i4"),  # From 1: the step that the frame belongs to.
            ("clip", "<i4"),  # From 1, in the trace's order. It is the step, except on a branch.
            ("traceFrame", "<i4"),  # From 1, within the clip.
            ("replay", "<i4"),  # 0 until the user rewinds this step.
            ("captured", "<f8"),
            ("planned", "<f8"),  # When both the frame and a token were there.
            ("sent", "<f8"),
            ("answered", "<f8"),
            ("backendReceived", "<f8"),  # Unix time by the backend's clock, uncorrected.
            ("backendSent", "<f8"),
            ("linkLateness", "<f4"),  # What the modelled link's timers added to the round trip.
            ("requestBytes", "<i4"),
            ("replyBytes", "<i4"),
            ("outcome", "i1"),
            ("feedback", "i1"),
            ("backendCpu", "<f4"),  # Seconds of CPU that the frame took, where the backend says.
            ("score", "<f4"),  # How right the answer was, from 0 to 1, where the backend says.
            ("lastReply", "<f8"),  # Of a lost frame: when its user had last had an error or a late reply.
        ]
    ),
    {"outcome": FrameOutcome, "feedback": Feedback},
    optional=("lastReply",),
)

TASKS = Table(
    np.dtype(
        [
            ("user", "<i4"),
            ("task", "<i4"),
            ("started", "<f8"),
            ("ended", "<f8"),
            ("stepsCompleted", "<i4"),
            ("outcome", "i1"),
        ]
    ),
    {"outcome": TaskOutcome},
)

# A row for each piece of work: a step done right, or a mistake and then its correction.
STEPS = Table(
    np.dtype(
        [
            ("user", "<i4"),
            ("task", "<i4"),
            ("step", "<i4"),
            ("clip", "<i4"),
            ("kind", "i1"),
            ("started", "<f8"),  # When the user learnt what to do.
            ("finished", "<f8"),  # When it was done. Null if it never was, or the trace does not mark when.
            ("ended", "<f8"),  # When the feedback came, or the user stopped waiting for it.
            ("replays", "<i4"),
            ("feedback", "i1"),
            ("keyFrame", "<f4"),  # From 1, within the clip.
            ("framesEarly", "<f4"),  # The trace's frames of work that were left when positive feedback came.
        ]
    ),
    {"kind": ClipKind, "feedback": Feedback},
    optional=("keyFrame", "framesEarly"),
)
