"""The base class of every user who has a task, built in or not."""

import inspect
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from random import Random

from cloudletbench.errors import InputError
from cloudletbench.importing import import_object
from cloudletbench.resources.user_models import Custom
from cloudletbench.seeds import derive_seed
from cloudletbench.traces.trace import Clip, Step

Shot = tuple[Clip, int, int]
"""What the camera sees: a clip, its frame from 0, and how often the user has rewound that clip."""


@dataclass(frozen=True)
class User:
    number: int
    """From 0, counting through the groups in order."""
    fps: float
    seed: int
    """The run's."""

    def random(self, *purpose: int | str) -> Random:
        """The same numbers for the same run, user and purpose, in whichever process the user is played."""
        return Random(derive_seed(self.seed, "user", self.number, *purpose))


class UserModel(ABC):
    """One person, from task to task. It has no clock and does no I/O.

    Times are seconds on a clock whose zero is arbitrary. The emulator follows the backend's feedback from
    step to step, and decides which of the camera's frames are sent.
    """

    has_had_enough = False
    """Set it in `on_feedback`, and the user abandons the task."""

    def __init__(self, user: User) -> None:
        self.user = user

    @abstractmethod
    def begin_step(self, step: Step, random: Random, now: float) -> None:
        """`random` is this step's own, so what is drawn from it does not depend on earlier steps."""

    @abstractmethod
    def look(self, now: float) -> Shot | None:
        """Called for each frame of the camera. The clip is the step or belongs to one of its mistakes.

        None gives up, unless a frame that is still in flight brings positive feedback.
        """

    def on_feedback(self, *, positive: bool, time_to_feedback: float, now: float) -> None:  # noqa: B027
        """Positive feedback has ended the step. After negative feedback the step goes on."""

    def choose(self, ways: int, random: Random) -> int:
        """Which way to take at a fork of the task. 0 is the main route."""
        return random.randrange(ways)

    def expected_seconds(self, clip: Clip) -> float:
        """How long the clip that has just begun is expected to take. Aperiodic sampling plans by it."""
        return finishing_frame(clip) / self.user.fps

    def finished_at(self, now: float) -> float:
        """When the work was done, asked as `look` first shows it done. Time-to-feedback counts from then."""
        return now


def finishing_frame(clip: Clip) -> int:
    """The key frame, or else the last."""
    return len(clip.frames) - 1 if clip.key_frame is None else clip.key_frame


def build_custom_model(custom: Custom, user: User, folder: Path = Path()) -> UserModel:
    """An emulator starts in the manifest's folder. Raises InputError if the model cannot be made."""
    kind, model_name = import_object(custom.import_, folder), f"the user model {custom.import_}"
    if not (isinstance(kind, type) and issubclass(kind, UserModel)):
        raise InputError(f"{model_name} is not a subclass of cloudletbench.users.UserModel")
    if inspect.isabstract(kind):
        raise InputError(f"{model_name} lacks {' and '.join(sorted(kind.__abstractmethods__))}")
    try:
        model = kind(user, **custom.parameters or {})
    except Exception as error:
        raise InputError(f"{model_name} could not be made: {error!r}") from error
    model.user = user  # Its constructor may not have called the base's.
    return model
