"""Assembly tasks and their branches as data. Pure Python, so that a manifest loads no image library."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from cloudletbench.resources.routes import check_fork, longest_route

Bitmap = tuple[str, ...]
"""A flat model seen from the side: rows from top to bottom, one digit for each stud of width."""
Cells = dict[tuple[int, int], str]
"""The colour of each occupied cell, by row and column."""

EMPTY = "0"
COLOUR_NAMES = {"1": "white", "2": "green", "3": "yellow", "4": "red", "5": "blue", "6": "black"}

# What fits on the board with enough dots left in view around it to find the board by.
MAX_ROWS = 8
MAX_COLUMNS = 12


def _states(*states: str) -> tuple[Bitmap, ...]:
    return tuple(tuple(state.split("/")) for state in states)


TASKS: Mapping[str, tuple[Bitmap, ...]] = {
    "turtle": _states(
        "2222",
        "0010/2222",
        "0016/2222",
        "0011/0016/2222",
        "0011/0216/2222",
        "0211/0216/2222",
        "0222/0211/0216/2222",
    ),
    "tower": _states("5555", "0440/5555", "0330/0440/5555"),
    "house": _states(
        "222222",
        "033000/222222",
        "033600/222222",
        "033630/222222",
        "035000/033630/222222",
        "035110/033630/222222",
        "444444/035110/033630/222222",
        "004400/444444/035110/033630/222222",
    ),
    "boat": _states(
        "5555",
        "444444/055550",
        "006000/444444/055550",
        "003110/006000/444444/055550",
        "022000/003110/006000/444444/055550",
    ),
    "gate": _states("222222", "440000/222222", "440055/222222", "333333/440055/222222"),
}


def check_states(states: Sequence[Sequence[str]]) -> tuple[Bitmap, ...]:
    """Returns the states without empty margins, or raises ValueError for a task that cannot work."""
    if isinstance(states, str) or not states:
        raise ValueError("a task needs a list of at least one state")
    checked: list[Bitmap] = []
    for number, rows in enumerate(states, start=1):
        try:
            bitmap = _check_state(rows)
        except ValueError as problem:
            raise ValueError(f"state {number}: {problem}") from None
        if checked and bitmap == checked[-1]:
            raise ValueError(f"state {number}: it equals state {number - 1}, so the step could not be seen")
        checked.append(bitmap)
    return tuple(checked)


def _check_state(rows: Sequence[str]) -> Bitmap:
    if isinstance(rows, str) or not isinstance(rows, Sequence):
        raise ValueError('give a list of rows, such as ["0010", "2222"]')
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, str):
            raise ValueError(f"row {number} is {row!r}, not text: quote it")
        if strangers := set(row) - {EMPTY, *COLOUR_NAMES}:
            legend = ", ".join(f"{digit} {name}" for digit, name in COLOUR_NAMES.items())
            raise ValueError(f"row {number} has {min(strangers)!r}; the digits are 0 empty, {legend}")
        if len(row) != len(rows[0]):
            raise ValueError(f"row {number} has {len(row)} digits but row 1 has {len(rows[0])}; pad with 0")
    bitmap = trim(rows)
    if not bitmap:
        raise ValueError("it has no bricks; leave the empty board out")
    if len(bitmap) > MAX_ROWS or len(bitmap[0]) > MAX_COLUMNS:
        raise ValueError(
            f"{len(bitmap)} rows of {len(bitmap[0])} do not fit the board, "
            f"which holds {MAX_ROWS} rows of {MAX_COLUMNS}"
        )
    if not is_connected(bitmap):
        raise ValueError("its bricks are not in one piece; each must touch another along a side")
    return bitmap


def bricks(rows: Sequence[str]) -> Cells:
    return {
        (row, column): digit
        for row, digits in enumerate(rows)
        for column, digit in enumerate(digits)
        if digit != EMPTY
    }


def trim(rows: Sequence[str]) -> Bitmap:
    """Drops the empty rows and columns around a model."""
    cells = bricks(rows)
    if not cells:
        return ()
    used_rows, used_columns = zip(*cells, strict=True)
    left, right = min(used_columns), max(used_columns) + 1
    return tuple(row[left:right] for row in rows[min(used_rows) : max(used_rows) + 1])


def align(model: Bitmap, goal: Bitmap) -> tuple[int, int]:
    """How far down and right to slide the model over the goal, so that the most bricks can stay."""
    shifts = Counter(
        (to_row - row, to_column - column)
        for (row, column), colour in bricks(model).items()
        for (to_row, to_column), wanted in bricks(goal).items()
        if colour == wanted
    )
    # Among equals, keep the bottom rows together: models are built upward.
    level = len(goal) - len(model)
    return max(shifts, key=lambda shift: (shifts[shift], shift[0] == level), default=(0, 0))


def changes(model: Bitmap, goal: Bitmap) -> tuple[Cells, Cells]:
    """The bricks to remove, in the model's rows and columns, and those to add, in the goal's."""
    have, want, (down, right) = bricks(model), bricks(goal), align(model, goal)
    return (
        {(r, c): colour for (r, c), colour in have.items() if want.get((r + down, c + right)) != colour},
        {(r, c): colour for (r, c), colour in want.items() if have.get((r - down, c - right)) != colour},
    )


def is_connected(bitmap: Bitmap) -> bool:
    unreached = set(bricks(bitmap))
    frontier = [unreached.pop()] if unreached else []
    while frontier:
        row, column = frontier.pop()
        touching = unreached & {(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)}
        unreached -= touching
        frontier.extend(touching)
    return not unreached


@dataclass(frozen=True)
class Fork:
    """Another way, which stands in for the main route's steps from `after` + 1 to `rejoins`."""

    after: int
    rejoins: int
    states: tuple[Bitmap, ...]
    """The model after each of its steps. The last is the main route's, unless the task ends otherwise."""


FORKS = {"gate": (Fork(1, 3, (("000055", "222222"), ("440055", "222222"))),)}
"""Of the built-in tasks."""


def make_fork(
    main: Sequence[Bitmap], *, after: int, states: Sequence[Sequence[str]], rejoins: int | None
) -> Fork:
    """Raises ValueError for a branch that cannot work."""
    last = len(main) if rejoins is None else rejoins
    check_fork(after, last, steps=len(main))
    own = check_states(states) if states else ()
    if rejoins is not None and own[-1:] != (main[rejoins - 1],):
        own += (main[rejoins - 1],)
    if not own:
        raise ValueError("give its states, or the step at which it rejoins")
    if after and own[0] == main[after - 1]:
        raise ValueError(f"its first state equals state {after} of the task, so the step could not be seen")
    if own == tuple(main[after:last]):
        raise ValueError("it is the same as the main route")
    return Fork(after, last, own)


def most_steps(main: Sequence[Bitmap], forks: Sequence[Fork]) -> int:
    return longest_route(len(main), [(fork.after, fork.rejoins, len(fork.states)) for fork in forks])


@dataclass(eq=False)
class State:
    model: Bitmap
    successors: list["State"] = field(default_factory=list, repr=False)
    """The main route's comes first."""


def link_states(main: Sequence[Bitmap], forks: Sequence[Fork]) -> State:
    """Returns the empty board, from which all other states are reached."""
    route = [State(model) for model in ((), *main)]
    for state, following in pairwise(route):
        state.successors.append(following)
    for fork in forks:
        joined = route[fork.rejoins]
        way = [route[fork.after], *map(State, fork.states)]
        if way[-1].model == joined.model:
            way[-1] = joined
        for state, following in pairwise(way):
            state.successors.append(following)
    return route[0]
