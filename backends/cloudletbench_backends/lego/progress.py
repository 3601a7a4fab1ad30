"""Stage 3: the task's state machine."""

from collections.abc import Sequence
from enum import Enum, auto

from cloudletbench.resources.lego_tasks import Bitmap, Fork, link_states


class Event(Enum):
    NOTHING = auto()
    ADVANCED = auto()
    MISTAKE = auto()


class Progress:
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
