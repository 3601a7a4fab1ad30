"""Which LEGO model is built, for the renderer and the backend alike."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from cloudletbench.limits import MAX_STEPS
from cloudletbench.resources.base import Spec, at_most_one, checked_by, needs
from cloudletbench.resources.lego_tasks import FORKS, TASKS, Bitmap, Fork, check_states, make_fork, most_steps

DEFAULT_TASK = "turtle"


def _refuse_number(row: Any) -> Any:
    if isinstance(row, int | float):
        raise ValueError(f'YAML read this row as the number {row}: quote it, like "0016"')
    return row


_Rows = list[Annotated[str, BeforeValidator(_refuse_number)]]


class LegoBranch(Spec):
    after: int = Field(ge=0)
    """How many of the task's states are built before it. 0 is the empty board."""
    states: list[_Rows] = Field(default=[], max_length=500)
    """The model after each of its steps. Without any it is a short cut."""
    rejoins: int | None = Field(default=None, ge=1)
    """The state of the task, from 1, that it then builds. Without it, its last state ends the task."""


class LegoTask(Spec):
    rules = (at_most_one("task", "states"), needs("branches", "states"))

    task: str | None = Field(default=None, json_schema_extra={"enum": list(TASKS)})
    """A built-in task. The default is turtle."""
    states: Annotated[list[_Rows] | None, Field(max_length=500), checked_by(check_states)] = None
    """Your own task: the model after each step, as quoted rows from top to bottom. 0 is empty, 1 white,
    2 green, 3 yellow, 4 red, 5 blue and 6 black."""
    branches: list[LegoBranch] | None = Field(default=None, max_length=32)
    """Other right ways through `states`. The backend accepts each, and users choose evenly at a fork."""

    @field_validator("task")
    @classmethod
    def _is_built_in(cls, task: str | None) -> str | None:
        if task is not None and task not in TASKS:
            raise ValueError(f"there is no task {task!r}; choose from {', '.join(TASKS)}, or give states")
        return task

    @model_validator(mode="after")
    def _branches_can_be_built(self) -> Self:
        if (steps := most_steps(self.bitmaps, self.forks)) > MAX_STEPS:
            raise ValueError(f"its longest route has {steps} steps, and the limit is {MAX_STEPS}")
        return self

    @property
    def bitmaps(self) -> tuple[Bitmap, ...]:
        return TASKS[self.task or DEFAULT_TASK] if self.states is None else check_states(self.states)

    @property
    def forks(self) -> tuple[Fork, ...]:
        if self.states is None:
            return FORKS.get(self.task or DEFAULT_TASK, ())
        main, forks = self.bitmaps, []
        for number, way in enumerate(self.branches or (), start=1):
            try:
                forks.append(make_fork(main, after=way.after, states=way.states, rejoins=way.rejoins))
            except ValueError as problem:
                raise ValueError(f"branch {number}: {problem}") from None
        return tuple(forks)
