"""A camera on this machine."""

import threading
import time
from collections.abc import Callable

import cv2

from cloudletbench.errors import InputError
from cloudletbench.traces.video import video_jpeg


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
