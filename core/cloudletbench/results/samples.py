"""The Parquet tables of a results folder: their columns, and how rows become chunks and come back.

Times are seconds from the attempt's start, on the shard's monotonic clock, unless a column says otherwise.
In memory a missing number is NaN and a category is its index; on disk they are null and text.
The columns that criteria read are derived here too, so that the analysis and a run in progress count alike.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic.alias_generators import to_camel

from cloudletbench.resources.objective import Objective
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.resources.protocol import Protocol

Floats = NDArray[np.float64]


Columns = dict[str, NDArray[Any]]
"""Arrays of one length, by name."""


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


LOST = [outcome for outcome in FrameOutcome if outcome not in (FrameOutcome.ANSWERED, FrameOutcome.SKIPPED)]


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


GAVE_UP = (TaskOutcome.GAVE_UP, TaskOutcome.DISCONNECTED, TaskOutcome.ABANDONED)
"""The outcomes that count as giving up."""


class ClipKind(IntEnum):
    STEP = 0
    MISTAKE = 1
    CORRECTION = 2


def category_name(member: IntEnum) -> str:
    return to_camel(member.name.lower())


@dataclass(frozen=True)
class Column:
    name: str
    kind: str | type[IntEnum] | type[str]
    """A NumPy type such as f8, the categories, or text."""
    default: float | None = None
    """For a row that is not given one. A column that is added to a released table needs it: chunks that
    lack such a column read it as null, and those that lack any other are damaged."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(
            f"<{self.kind}" if isinstance(self.kind, str) else object if self.kind is str else "i1"
        )

    @property
    def categories(self) -> list[str]:
        is_category = isinstance(self.kind, type) and issubclass(self.kind, IntEnum)
        return list(map(category_name, self.kind)) if is_category else []  # type: ignore[arg-type]

    def to_arrow(self, values: NDArray[Any], present: NDArray[np.bool_] | None) -> pa.Array:
        """Built from buffers, since pa.array() imports pandas, which would show in the device's memory."""
        if self.kind is str:
            return _text_array(values.tolist())
        bitmap = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
        buffers = [bitmap, pa.py_buffer(np.ascontiguousarray(values))]
        numbers = pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)
        names = self.categories
        return pa.DictionaryArray.from_arrays(numbers, _text_array(names)) if names else numbers

    def from_arrow(self, chunk: pa.Table) -> NDArray[Any] | None:
        """None if it is missing or of another type. A program that saved it again may have widened that."""
        names = self.categories
        if self.default is not None and self.name not in chunk.schema.names:
            null = -1 if names else None if self.kind is str else np.nan
            return np.full(chunk.num_rows, null, np.float64 if self.kind in ("i4", "i8") else self.dtype)
        stored = chunk[self.name]
        kind, values = stored.type, None
        if isinstance(self.kind, str):
            values = stored.to_numpy() if pa.types.is_integer(kind) or pa.types.is_floating(kind) else None
        elif (kind.value_type if pa.types.is_dictionary(kind) else kind) in (pa.string(), pa.large_string()):
            encoded = stored.combine_chunks().dictionary_encode()
            texts = [*encoded.dictionary.to_pylist(), None]
            known = [names.index(text) if text in names else -1 for text in texts] if names else texts
            places = np.nan_to_num(encoded.indices.to_numpy(zero_copy_only=False), nan=-1).astype(np.intp)
            values = np.array(known, self.dtype)[places]
        return values


def _text_array(values: Sequence[str | None]) -> pa.Array:
    texts = [(value or "").encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    present = np.packbits(np.array([value is not None for value in values], bool), bitorder="little")
    buffers = [pa.py_buffer(present), pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


class Table:
    def __init__(self, name: str, *columns: Column, texts: Sequence[str] = ()) -> None:
        """`name` begins the names of its chunks' files. `texts` are columns that only some runs have."""
        self.name, self.columns = name, columns
        self.texts = [Column(text, str) for text in texts]
        self.row: np.dtype[np.void] = np.dtype([(column.name, column.dtype) for column in columns])

    def blank(self, length: int) -> NDArray[np.void]:
        """Rows of the defaults, and else of zeros."""
        rows = np.zeros(length, self.row)
        for column in self.columns:
            rows[column.name] = column.default or 0
        return rows

    def to_parquet(
        self, rows: NDArray[np.void], present: Columns | None = None, texts: Columns | None = None
    ) -> bytes:
        """NaN becomes null, as does a value that is not `present` by its column there."""
        arrays = {}
        for column in self.columns:
            values = rows[column.name]
            known = ~np.isnan(values) if values.dtype.kind == "f" else None
            arrays[column.name] = column.to_arrow(values, (present or {}).get(column.name, known))
        arrays |= {c.name: c.to_arrow(texts[c.name], None) for c in self.texts if texts}
        sink, table = pa.BufferOutputStream(), pa.Table.from_arrays(list(arrays.values()), names=list(arrays))
        # Dictionaries and statistics cost more CPU than they save on columns of times.
        names = [column.name for column in (*self.columns, *self.texts) if not isinstance(column.kind, str)]
        pq.write_table(table, sink, compression="zstd", use_dictionary=names, write_statistics=False)
        return bytes(sink.getvalue())

    def tuples_to_parquet(self, rows: Sequence[tuple[Any, ...]]) -> bytes:
        """None becomes null."""
        present = {
            column.name: np.array([row[place] is not None for row in rows], bool)
            for place, column in enumerate(self.columns)
        }
        filled = [tuple(0 if value is None else value for value in row) for row in rows]
        return self.to_parquet(np.array(filled, self.row), present)

    def read(self, path: Path) -> Columns | None:
        """None if the chunk has been damaged, or edited beyond use. A category that is null is -1."""
        try:
            # Not from a Python file object, after which pyarrow can abort at exit.
            with pa.OSFile(os.fsencode(path)) as source:
                chunk = pq.ParquetFile(source).read(use_threads=False)
            columns = [*self.columns, *(c for c in self.texts if c.name in chunk.schema.names)]
            found = {c.name: values for c in columns if (values := c.from_arrow(chunk)) is not None}
        except (OSError, KeyError, UnicodeDecodeError, pa.ArrowException):
            return None
        return found if len(found) == len(columns) else None

    def joined(self, chunks: Sequence[Columns]) -> Columns:
        texts = [c for c in self.texts if all(c.name in chunk for chunk in chunks)]
        return {
            c.name: np.concatenate([chunk[c.name] for chunk in chunks]) if chunks else np.empty(0, c.dtype)
            for c in (*self.columns, *texts)
        }


FRAMES = Table(
    "frames",
    Column("user", "i4"),
    Column("task", "i4"),  # From 1: with a duration, a user does the task again and again.
    Column("step", "i4"),  # From 1: the step that the frame belongs to.
    Column("clip", "i4"),  # From 1, in the trace's order. It is the step, except on a branch.
    Column("traceFrame", "i4"),  # From 1, within the clip.
    Column("replay", "i4"),  # 0 until the user rewinds this step.
    Column("captured", "f8"),
    Column("planned", "f8"),  # When both the frame and a token were there.
    Column("sent", "f8"),
    Column("answered", "f8"),
    Column("backendReceived", "f8"),  # Unix time by the backend's clock, uncorrected.
    Column("backendSent", "f8"),
    Column("linkLateness", "f4"),  # What the modelled link's timers added to the round trip.
    Column("requestBytes", "i4"),
    Column("replyBytes", "i4"),
    Column("outcome", FrameOutcome),
    Column("feedback", Feedback),
    Column("backendCpu", "f4"),  # Seconds of CPU that the frame took, where the backend says.
    Column("score", "f4"),  # How right the answer was, from 0 to 1, where the backend says.
    Column("lastReply", "f8", default=np.nan),  # If lost: when its user last had an error or a late reply.
    # Of a reply in parts, and of a turn of a conversation.
    Column("firstToken", "f8", default=np.nan),  # When the first content reached the user.
    Column("lastToken", "f8", default=np.nan),
    Column("tokenGap", "f4", default=np.nan),  # The mean seconds between tokens. Null if all came at once.
    Column("longestStall", "f4", default=np.nan),  # Seconds for which the reader had run out of text.
    Column("chunks", "f4", default=np.nan),  # Those with content.
    Column("inputTokens", "f4", default=np.nan),  # Like the next, by the server's count.
    Column("outputTokens", "f4", default=np.nan),
    Column("interrupted", "f4", default=np.nan),  # 1 where the user, or the run's end, cut the reply short.
    # With `spec.accuracy`. An answer is null if it had the wrong form, and a truth if the frame has none.
    texts=("answer", "truth"),
)

# Only for boxes: the camera's frames that the sampling did not want, and which have no row above.
CAPTURES = Table(
    "captures",
    Column("user", "i4"),
    Column("step", "i4"),
    Column("clip", "i4"),
    Column("traceFrame", "i4"),
    Column("captured", "f8"),
    texts=("truth",),
)

TASKS = Table(
    "tasks",
    Column("user", "i4"),
    Column("task", "i4"),
    Column("started", "f8"),
    Column("ended", "f8"),
    Column("stepsCompleted", "i4"),
    Column("outcome", TaskOutcome),
)

# A row for each piece of work: a step done right, or a mistake and then its correction.
STEPS = Table(
    "steps",
    Column("user", "i4"),
    Column("task", "i4"),
    Column("step", "i4"),
    Column("clip", "i4"),
    Column("kind", ClipKind),
    Column("started", "f8"),  # When the user learnt what to do.
    Column("finished", "f8"),  # When it was done. Null if it never was, or the trace does not mark when.
    Column("ended", "f8"),  # When the feedback came, or the user stopped waiting for it.
    Column("replays", "i4"),
    Column("feedback", Feedback),
    Column("keyFrame", "f4", default=np.nan),  # From 1, within the clip.
    Column("framesEarly", "f4", default=np.nan),  # Frames of work left when positive feedback came.
)


Measure = Literal[
    "cpuSeconds",
    "throttledSeconds",
    "podThrottledSeconds",
    "receivedBytes",
    "sentBytes",
    "memoryBytes",
    "gpuUtilization",
    "gpuMemoryBytes",
    "gpuPowerWatts",
    "gpuEngineActive",
    "listenerCpuSeconds",
    "foreignCpuSeconds",
    "idleCpuSeconds",
    "cpuWaitSeconds",
    "readyReplicas",
    "ready",
    "restarts",
    "cpuLimitCores",
    "nodeCores",
    "readBytes",
    "writtenBytes",
    "cpuJoules",
    "gpuJoules",
    "boardJoules",
]
"""Seconds, joules and the bytes that were moved only ever grow. `gpuUtilization` is a share from 0 to 1.

`gpuEngineActive` stands in for it on a MIG instance, and is a mean since the exporter's previous refresh.
`podThrottledSeconds` is the throttling that the kernel charged to a pod's cgroup, not to its containers'.
`listenerCpuSeconds` is of what listens at an endpoint on the runner's machine, which may be just a proxy.
`foreignCpuSeconds` and `idleCpuSeconds` are of the cores that the instance may use.
`readyReplicas` and `restarts` are only of what `backend.observe` names, and `ready`, `cpuLimitCores` and
`nodeCores` only of an observed pod.

What cannot be read has no rows.
"""


class Reading(NamedTuple):
    time: float
    """Seconds from the attempt's start."""
    instance: str
    measure: Measure
    value: float


READINGS = Table(
    "resources", Column("time", "f8"), Column("instance", str), Column("measure", str), Column("value", "f8")
)


def readings_to_parquet(readings: Sequence[Reading]) -> bytes:
    return READINGS.tuples_to_parquet(readings)


class Loss(NamedTuple):
    time: float
    """Seconds from the attempt's start."""
    domain: int | None
    """None while the source model is trained."""
    update: int
    """From 0 in each domain."""
    name: str
    value: float


LOSSES = Table(
    "losses",
    Column("time", "f8"),
    Column("domain", "i4"),
    Column("update", "i8"),
    Column("name", str),
    Column("value", "f8"),
)


def losses_to_parquet(losses: Sequence[Loss]) -> bytes:
    return LOSSES.tuples_to_parquet(losses)


_KEY_FRAME_TOLERANCE = 0.5
"""Seconds. Key frames are marked by eye, or by another backend."""


def frame_events(frames: Columns, timeouts: NDArray[np.float64]) -> Columns:
    """From the stored columns, and the time-out of each frame's user."""
    outcome, sent = frames["outcome"], frames["sent"]
    is_answered, skipped = outcome == FrameOutcome.ANSWERED, outcome == FrameOutcome.SKIPPED
    answered = np.where(is_answered, frames["answered"], np.nan)
    failed = np.where(outcome == FrameOutcome.TIMEOUT, sent + timeouts, np.fmax(frames["lastReply"], sent))
    return {
        # Chosen by when they were sent, or the slowest frames at the window's end would fall out of it.
        "time": np.where(np.isnan(sent), frames["captured"], sent),
        "ended": np.where(is_answered, answered, failed),
        "isAnswered": is_answered,
        "skipped": skipped,
        "lost": ~is_answered & ~skipped,
        "rich": is_answered & (frames["feedback"] != Feedback.NONE),
        "rttMs": (answered - sent) * 1000,
        "latencyMs": (answered - frames["captured"]) * 1000,
        "firstTokenMs": np.where(is_answered, frames["firstToken"] - sent, np.nan) * 1000,
        "betweenTokensMs": np.where(is_answered, frames["tokenGap"], np.nan).astype(np.float64) * 1000,
        "longestStallMs": np.where(is_answered, frames["longestStall"], np.nan).astype(np.float64) * 1000,
        # Of a reply that was interrupted, it is how long that had taken by then.
        "replyMs": (np.where(frames["interrupted"] == 0, frames["lastToken"], answered) - sent)
        * np.where(is_answered, 1000, np.nan),
    }


def user_columns(groups: Sequence[ResolvedGroup], objective: Objective, protocol: Protocol) -> Columns:
    """For the users of those groups: their kind, and their bounds in ms. A bound that they lack is NaN."""

    def column(value: Callable[[ResolvedGroup], float | None]) -> Floats:
        by_name = {name: value(group) or np.nan for name, group in {g.name: g for g in groups}.items()}
        return np.array([1000 * by_name[group.name] for group in groups], np.float64).round(6)

    streams = np.array([group.model.stream is not None for group in groups], bool)
    converses = np.array([group.model.conversation is not None for group in groups], bool)
    bounds = column(lambda group: group.bound(objective))
    unusable = np.maximum(bounds, round(1000 * objective.unusable_bound, 6))
    return {
        "streams": streams,
        "converses": converses,
        "hasTask": ~streams & ~converses,
        "generates": converses | protocol.generates,
        "deadlineMs": column(lambda group: group.deadline(objective)),
        "boundMs": bounds,
        "unusableMs": np.where(converses, (bounds * objective.unusable_factor).round(6), unusable),
        "firstTokenBoundMs": column(lambda group: objective.first_token or group.bound(objective)),
        "betweenTokensBoundMs": column(lambda _: objective.between_tokens),
        "replyBoundMs": np.where(converses, column(lambda _: objective.stated_flawless), np.nan),
    }


def stuck_until(frames: Columns) -> Floats:
    """When a wait beyond the user's bound ended, or NaN. In a conversation it is for the first token."""
    ended = np.where(frames["converses"], np.fmin(frames["firstToken"], frames["ended"]), frames["ended"])
    is_stuck = ~frames["streams"] & ((1000 * (ended - frames["sent"])).round(6) > frames["boundMs"])
    return np.where(is_stuck, ended, np.nan)


def response_ms(frames: Columns) -> Floats:
    """The time that each user's `boundMs` is about. It needs `frame_events` and `user_columns`."""
    others = np.where(frames["streams"], frames["latencyMs"], frames["rttMs"])
    return np.where(frames["converses"], frames["firstTokenMs"], others)


def output_tokens(frames: Mapping[str, Any]) -> Any:
    """By the server's count, or else in chunks."""
    return np.where(np.isnan(frames["outputTokens"]), frames["chunks"], frames["outputTokens"])


def timely_scores(frames: Columns) -> Columns:
    """From the columns of `frame_events`, each frame's `score` and `hasTruth`, and its user's `boundMs`."""
    took = np.where(frames["converses"], frames["firstTokenMs"], frames["latencyMs"])
    in_time = took.round(6) <= frames["boundMs"]
    unanswered = np.where(frames["hasTruth"], 0, np.nan)
    # An answer that has no score, as for a mask that is all void, is neither right nor wrong.
    return {"timelyScore": np.where(frames["isAnswered"], frames["score"] * in_time, unanswered)}


def step_events(steps: Columns, objective: Objective, fps: float, window_start: float) -> Columns:
    """From the stored columns, when the user was `done`, and the `wait` since, in seconds or NaN."""
    done, wait, ended = steps["done"], steps["wait"], steps["ended"]
    began = np.fmin(np.maximum(done, window_start), ended)
    # A wait that the window's start or the run's end cut short tells only if it is too long already.
    is_whole = (done >= window_start) & (steps["feedback"] != Feedback.NONE) & ~np.isnan(wait)
    early = steps["framesEarly"].astype(np.float64)
    tolerated: Any = np.clip((steps["keyFrame"] - 1) / 2, 1, max(1, _KEY_FRAME_TOLERANCE * fps))
    if objective.key_frame_tolerance is not None:
        tolerated = round(objective.key_frame_tolerance * fps, 6)
    praised_mistake = (steps["kind"] == ClipKind.MISTAKE) & (steps["feedback"] == Feedback.POSITIVE)
    return {
        "time": began,
        "hasWait": is_whole | (wait > objective.flawless_bound),
        "waitMs": 1000 * wait,
        "stalledMs": np.maximum(0, 1000 * (wait - objective.unusable_bound)).round(6),
        "stepMs": 1000 * (ended - np.minimum(np.maximum(steps["started"], window_start), began)),
        "isChecked": (~np.isnan(early) | praised_mistake) & (ended >= window_start),
        "isWrong": (early > tolerated) | praised_mistake,
    }
