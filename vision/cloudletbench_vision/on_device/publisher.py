"""Stores a run's losses, readings and TensorBoard events as they come, on a thread of its own."""

import contextlib
import io
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from cloudletbench.cpu import give_way
from cloudletbench.errors import RunError
from cloudletbench.results import layout
from cloudletbench.results.attempt import DEVICE_SHARD
from cloudletbench.results.device import DeviceProgress
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Run
from cloudletbench.results.samples import Loss, Measure, Reading, losses_to_parquet, readings_to_parquet
from cloudletbench_vision.monitors.monitor import Sample

_STRING = 7
"""TensorFlow's number for that type."""


def scalars_event(values: Mapping[str, float | None], step: int, at: float | None = None) -> Event:
    """A null is left out."""
    event = Event(wall_time=at or time.time(), step=step)
    for tag, value in values.items():
        if value is not None:
            event.summary.value.add(tag=tag, simple_value=value)
    return event


def text_event(tag: str, markdown: str, step: int = 0) -> Event:
    event = Event(wall_time=time.time(), step=step)
    value = event.summary.value.add(tag=tag)
    value.metadata.plugin_data.plugin_name = "text"
    value.tensor.dtype = _STRING
    value.tensor.string_val.append(markdown.encode())
    return event


CHUNK_SECONDS = 10.0
_CHUNKS_AT_THAT_PACE = 60
"""After each such number, chunks come less often, so that a run of days leaves few files."""
_MAX_LOSS_EVENTS = 50
"""A second. TensorBoard's checksums are slow, and it thins long curves anyway. Parquet has them all."""
_BUSY_STEP_SECONDS = 5
"""Each such step is a write, and a sign of life."""
_RATES: dict[Measure, str] = {
    "cpuSeconds": "cpuCores",
    "cpuWaitSeconds": "cpuWaitShare",
    "readBytes": "readBytesPerSecond",
    "writtenBytes": "writtenBytesPerSecond",
    "cpuJoules": "cpuWatts",
    "gpuJoules": "gpuWatts",
    "boardJoules": "boardWatts",
}


class Publisher:
    """Its methods only queue, apart from `finish`."""

    def __init__(self, files: ResultFiles, run: Run, *, began: float, chunks: int) -> None:
        self._files = files
        self._paths = AttemptPaths(run.number, run.attempt)
        self._board_folder = layout.board_folder(run.number, run.attempt, _label(run))
        self._events: list[Event] = []
        self._began = began
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="publisher", initializer=give_way)
        self._failure: BaseException | None = None
        self._losses: list[Loss] = []
        self._readings: list[Reading] = []
        self._last: Sample | None = None
        self.chunks = chunks
        self._chunk_due = CHUNK_SECONDS
        self._steps: Counter[bool] = Counter()
        self._loss_due = 0.0
        self._progress: DeviceProgress | None = None
        self._told: DeviceProgress | None = None
        # The first table loads code, which must not fall into one method's memory and not another's.
        self._thread.submit(losses_to_parquet, [Loss(0.0, 0, 0, "", 0.0)]).result()

    def check(self) -> None:
        """Raises what storing ran into, since samples are then missing."""
        if self._failure:
            raise self._failure

    def draw(self, make: Callable[..., Event], *arguments: object) -> None:
        self._submit(lambda: self._events.append(make(*arguments)))

    def tell(self, progress: DeviceProgress) -> None:
        self._progress = progress

    def add(self, sample: Sample, losses: list[list[Loss]]) -> None:
        """`sample.at` counts from the start. `losses` has a list for each update."""
        self._submit(lambda: self._add(sample, losses))

    def finish(self) -> None:
        self._submit(self._flush)
        self._thread.shutdown()
        self.check()

    def _submit(self, work: Callable[[], None]) -> None:
        self._thread.submit(work).add_done_callback(self._note_failure)

    def _note_failure(self, work: Future[None]) -> None:
        self._failure = self._failure or work.exception()

    def _add(self, sample: Sample, updates: list[list[Loss]]) -> None:
        for losses in filter(None, updates):
            self._losses += losses
            is_training = losses[0].domain is None
            if (at := losses[0].time) >= self._loss_due:
                self._loss_due = max(self._loss_due, at - 1) + 1 / _MAX_LOSS_EVENTS
                values = {f"loss/{loss.name}": loss.value for loss in losses}
                self._events.append(scalars_event(values, self._steps[is_training], self._began + at))
            self._steps[is_training] += 1
        self._readings += [Reading(sample.at, "device", *reading) for reading in sample.values.items()]
        self._events.append(scalars_event(self._levels(sample), round(sample.at), self._began + sample.at))
        self._last = sample
        if self._progress:
            self._put_if_new(self._progress)
        if sample.at >= self._chunk_due:
            self._chunk_due = sample.at + CHUNK_SECONDS * (1 + self.chunks // _CHUNKS_AT_THAT_PACE) ** 2
            self._flush()

    def _put_if_new(self, progress: DeviceProgress) -> None:
        busy = int(_evaluation_cpu_seconds() // _BUSY_STEP_SECONDS * _BUSY_STEP_SECONDS)
        if (progress := progress.model_copy(update={"busy_seconds": busy})) != self._told:
            with contextlib.suppress(RunError):  # It is tried again with the next sample.
                self._files.put(self._paths.progress(DEVICE_SHARD), progress.to_json())
                self._told = progress

    def _levels(self, sample: Sample) -> dict[str, float]:
        levels, last = {}, self._last
        for measure, value in sample.values.items():
            if measure not in _RATES:
                levels[f"device/{measure}"] = value
            # Over a shorter time, such as the run's last moment, a counter's steps would show as spikes.
            elif last and measure in last.values and sample.at - last.at >= 0.5:
                levels[f"device/{_RATES[measure]}"] = (value - last.values[measure]) / (sample.at - last.at)
        return levels

    def _flush(self) -> None:
        chunk, self.chunks = self.chunks, self.chunks + 1
        losses, readings, self._losses, self._readings = self._losses, self._readings, [], []
        if losses:
            self._files.put(self._paths.losses(DEVICE_SHARD, chunk), losses_to_parquet(losses))
        if readings:
            self._files.put(self._paths.readings(DEVICE_SHARD, chunk), readings_to_parquet(readings))
        events, self._events = self._events, []
        if events:  # TensorBoard reads its files in order of name, so none is ever rewritten.
            writer = RecordWriter(file := io.BytesIO())
            for event in (Event(wall_time=events[0].wall_time, file_version="brain.Event:2"), *events):
                writer.write(event.SerializeToString())
            self._files.put(f"{self._board_folder}/events.out.tfevents.{chunk:05d}", file.getvalue())


def _evaluation_cpu_seconds() -> float:
    """Without the monitor's thread, which works on beside an evaluation that hangs."""
    if sys.platform != "linux":
        return time.process_time()
    return time.clock_gettime(time.pthread_getcpuclockid(threading.main_thread().ident or 0))


def _label(run: Run) -> str:
    point = run.point
    values = [
        value.get("name", value) if isinstance(value, dict) else value for value in point.parameters.values()
    ]
    return "-".join(map(str, [*([point.name] if point.name else values), f"repetition-{run.repetition}"]))
