"""A video, cut into steps at given times or frames, or a camera on this machine."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import cv2

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_TRACE_BYTES
from cloudletbench.resources.traceset import EndFrames, StepEnds
from cloudletbench.traces.annotations.frames import NumberedFrames
from cloudletbench.traces.pictures import JPEG_QUALITY
from cloudletbench.traces.spool import spool, too_long
from cloudletbench.traces.trace import Trace
from cloudletbench.traces.video_files import END_TOLERANCE, Timeline, opened_video


def video_jpeg(frame: cv2.typing.MatLike) -> bytes:
    return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def read_video(path: Path, step_ends: StepEnds | None) -> tuple[Trace, NumberedFrames]:
    """Without step ends it is uncut. A last step that ends at infinity takes all that is left."""
    uncut, step_ends = not step_ends, step_ends or [math.inf]
    with opened_video(path, "trace file, archive or readable video") as video:
        if isinstance(step_ends, EndFrames):
            wanted = video.frames(count=step_ends.numbers[-1])
        else:
            wanted = video.frames(until=step_ends[-1])
        frames = spool(path, (video_jpeg(video.pixels(frame, "bgr24")) for frame in wanted))
        timeline = video.timeline(whole=step_ends[-1] == math.inf)
    ends = _times_of(path, timeline, step_ends.numbers) if isinstance(step_ends, EndFrames) else step_ends
    shown = _steps(path, timeline, ends)
    steps = [[frames[index] for index in step] for step in shown]
    if sum(len(frame) for step in steps for frame in step) > MAX_TRACE_BYTES:
        raise too_long(path)
    numbered = NumberedFrames.of(path, shown, cache(lambda: _all_times(path)), video.orientation)
    return Trace(steps, timeline.fps, uncut=uncut), numbered


def _all_times(path: Path) -> list[float]:
    """Labels may go on after the last step, and the last frame's number shows how they count."""
    with opened_video(path) as video:
        for _ in video.frames():
            pass
        timeline = video.timeline(whole=False)
    return [*timeline.times, timeline.end]


def _times_of(path: Path, timeline: Timeline, last_frames: Sequence[int]) -> list[float]:
    if last_frames[-1] > len(timeline.times):
        raise _too_short(path, timeline, f"with frame {last_frames[-1]}")
    ends = [*timeline.times, timeline.end]
    return [ends[number] for number in last_frames]


def _steps(path: Path, timeline: Timeline, ends: Sequence[float]) -> list[list[int]]:
    too_short = _too_short(path, timeline, f"at {ends[-1]:g}s")
    if timeline.end + END_TOLERANCE < ends[-1] < math.inf:
        raise too_short
    steps = []
    for number, (start, end) in enumerate(pairwise([0, *ends]), start=1):
        if not (shown := timeline.shown(start, end)):
            if start > timeline.times[-1] and end >= timeline.end:
                raise too_short
            raise InputError(f"{path}: step {number} is so short that it has no frame")
        steps.append(shown)
    return steps


def _too_short(path: Path, timeline: Timeline, asked: str) -> InputError:
    return InputError(
        f"{path}: the video ends after frame {len(timeline.times)}, at {timeline.end:.2f}s, but the last "
        f"step ends {asked}; correct the step ends, or see whether the file is cut short or damaged there"
    )


class Camera:
    def __init__(self, number: int) -> None:
        log_level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self._capture = cv2.VideoCapture(number)
        cv2.utils.logging.setLogLevel(log_level)
        if not self._capture.isOpened():
            raise InputError(
                f"camera {number} cannot be opened; see that it is there, that no other program uses it, "
                "and that this one is allowed to"
            )

    def film(self, take: Callable[[bytes, float], None], stop: threading.Event, fps: float | None) -> None:
        """Hands over JPEGs and their monotonic times, at most `fps` a second, until it stops or fails."""
        due = 0.0
        while not stop.is_set() and (read := self._capture.read())[0]:
            now, period = time.monotonic(), 1 / fps if fps else 0
            if now >= due - period / 4:  # A frame that is a little early is still the one that is due.
                due = max(due + period, now + period / 2) if due else now + period
                take(video_jpeg(read[1]), now)

    def close(self) -> None:
        self._capture.release()
