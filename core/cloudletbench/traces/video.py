"""A video, cut into steps at given times."""

import bisect
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cloudletbench.errors import InputError
from cloudletbench.resources.traceset import DEFAULT_FPS
from cloudletbench.traces.blocks import refuse_lfs_pointer
from cloudletbench.traces.limits import MAX_FPS, check_pixels
from cloudletbench.traces.pictures import JPEG_QUALITY
from cloudletbench.traces.spool import spool
from cloudletbench.traces.trace import Trace

# FFmpeg would print its own complaints. Playlists, which make it open other files, are not among the formats.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
os.environ.setdefault(
    "OPENCV_FFMPEG_CAPTURE_OPTIONS", "format_whitelist;mov,matroska,avi,mpeg,mpegts,asf,flv,ogg"
)

import cv2

# Seconds. Players round a video's length, and containers round a frame's time.
_END_TOLERANCE = 0.5
_TIME_TOLERANCE = 0.001
_LEAST_DECODED = 0.9
"""Of the frames that a container announces. Many announce a few too many."""


def quiet_capture(*source: Any) -> cv2.VideoCapture:
    log_level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(*source)
    cv2.utils.logging.setLogLevel(log_level)
    return capture


@contextmanager
def opened_video(path: Path, expected: str = "readable video") -> Iterator[cv2.VideoCapture]:
    """Its frames come upright."""
    try:
        with path.open("rb") as file:
            refuse_lfs_pointer(path, file.read(64))
            file.seek(0)
            # By its descriptor, since OpenCV crashes on a name that is not UTF-8.
            capture = quiet_capture(f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    try:
        if not capture.isOpened():
            raise InputError(f"{path}: it is no {expected}; is it cut short?")
        check_pixels(
            path, *(int(capture.get(p)) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        )
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        yield capture
    finally:
        capture.release()


def announced_frames(capture: cv2.VideoCapture) -> int:
    return int(capture.get(cv2.CAP_PROP_FRAME_COUNT))


def check_whole(path: Path, decoded: int, announced: int) -> None:
    if decoded == 0 or decoded < _LEAST_DECODED * announced - 2:
        raise InputError(f"{path}: only {decoded} of its {announced} frames can be read; is it cut short?")


def video_jpeg(frame: cv2.typing.MatLike) -> bytes:
    return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def read_video(path: Path, step_ends: Sequence[float] | None) -> Trace:
    """A last step that ends at infinity takes all that is left."""
    with opened_video(path, "trace file, archive or readable video") as capture:
        if not step_ends:
            raise InputError(
                f"{path}: a video needs the time at which each step ends, as stepEnds: [12s, 31.5s] "
                "in a manifest or as --step-ends 12s,31.5s; `trace import --backend` can find them"
            )
        fps = capture.get(cv2.CAP_PROP_FPS)
        fps = round(fps, 6) if 0 < fps <= MAX_FPS else DEFAULT_FPS
        return Trace(spool(path, _frames(path, capture, fps, step_ends)), fps)


def _frames(
    path: Path, capture: cv2.VideoCapture, fps: float, step_ends: Sequence[float]
) -> Iterator[tuple[int, bytes]]:
    current, time, count, origin = -1, -1 / fps, 0, 0.0
    while (read := capture.read())[0]:
        # Phones vary their rate, so a frame's own time decides its step, where it has one.
        stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if count == 0:
            origin = stamp  # Not 0 where a decoder holds frames back, as for H.264 in AVI.
        time = stamp - origin if stamp - origin > time else time + 1 / fps
        step = bisect.bisect_right(step_ends, time + _TIME_TOLERANCE)
        if step > current + 1 or (step == len(step_ends) and current < step - 1):
            raise InputError(f"{path}: step {current + 2} is so short that it has no frame")
        if step == len(step_ends):
            return
        current, count = step, count + 1
        yield step, video_jpeg(read[1])
    length = time + 1 / fps
    if not count:
        raise InputError(f"{path}: it has no frame that can be decoded")
    # Where the rate varies, the announced count is only the length times a rate.
    if step_ends[-1] == math.inf and length * fps < _LEAST_DECODED * (announced := announced_frames(capture)):
        check_whole(path, count, announced)
    if current < len(step_ends) - 1 or length + _END_TOLERANCE < step_ends[-1] < math.inf:
        raise InputError(
            f"{path}: the video ends after frame {count}, at {length:.2f}s, but the last step ends at "
            f"{step_ends[-1]:g}s; correct the step ends, or see whether the file is cut short"
        )
