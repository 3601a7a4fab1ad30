"""One user's way through a task: the four stages, frame by frame."""

from collections.abc import Sequence
from enum import Enum, auto

import cv2
import numpy as np
from cv2.typing import MatLike

from cloudletbench.errors import InputError
from cloudletbench.limits import check_pixels
from cloudletbench.resources.lego_tasks import Bitmap, Fork, check_states, link_states
from cloudletbench.traces.blocks import JPEG_START, jpeg_size
from cloudletbench.traces.pictures import opened
from cloudletbench_backends.application import BadFrame, Outcome
from cloudletbench_backends.lego.bitmap import Unsure, read_frame
from cloudletbench_backends.lego.feedback import instruction, nearest, picture


class Event(Enum):
    NOTHING = auto()
    ADVANCED = auto()
    MISTAKE = auto()


class Progress:
    """Stage 3: the task's state machine."""

    def __init__(self, states: Sequence[Bitmap], forks: Sequence[Fork] = ()) -> None:
        # Ways that begin alike cannot be told apart yet, so the user may be in several states of one model.
        self._possible = [link_states(states, forks)]
        self._mistakes: set[Bitmap] = set()
        self.step = 0
        """How many steps the user has taken, by whichever route."""

    @property
    def targets(self) -> list[Bitmap]:
        """What may be built next, the main route's first. Empty once the task is done."""
        return [following.model for state in self._possible for following in state.successors]

    def observe(self, model: Bitmap) -> Event:
        # An empty board is no mistake: people pick the model up to work on it.
        if not model or not self.targets:
            return Event.NOTHING
        if reached := [s for state in self._possible for s in state.successors if s.model == model]:
            self._possible = list(dict.fromkeys(reached))
            self.step += 1
            self._mistakes.clear()
            return Event.ADVANCED
        if model == self._possible[0].model:
            self._mistakes.clear()
            return Event.NOTHING
        if model in self._mistakes:
            return Event.NOTHING
        self._mistakes.add(model)
        return Event.MISTAKE


class LegoSession:
    def __init__(self, states: Sequence[Sequence[str]], forks: Sequence[Fork] = ()) -> None:
        self._progress = Progress(check_states(states), forks)

    def process(self, jpeg: bytes) -> Outcome:
        progress = self._progress
        model = read_frame(decode(jpeg))
        if isinstance(model, Unsure) or (event := progress.observe(model)) is Event.NOTHING:
            return Outcome(step=progress.step)
        advanced = event is Event.ADVANCED
        # Guidance follows the main route, but a correction leads to the way that the user was nearest to.
        goal = next(iter(progress.targets), None) if advanced else nearest(model, progress.targets)
        advice = "You have finished." if goal is None else instruction(model, goal)
        return Outcome(
            step=progress.step,
            feedback="positive" if advanced else "negative",
            text=f"{'Well done.' if advanced else 'That is not right.'} {advice}",
            image=picture(model, goal),
        )


def decode(jpeg: bytes) -> MatLike:
    try:
        _check_size(jpeg)
        frame = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    except InputError as error:
        raise BadFrame(str(error)) from None
    except cv2.error:
        frame = None
    if frame is None:
        raise BadFrame(f"the frame's {len(jpeg)} bytes are not an image that can be decoded")
    return frame


def _check_size(image: bytes) -> None:
    """A few bytes can ask OpenCV for gigabytes. Pillow's look at a header would show in processing times."""
    if image.startswith(JPEG_START) and (size := jpeg_size(image)):
        check_pixels("the frame", *size)
    else:
        with opened(image, "the frame"):
            pass
