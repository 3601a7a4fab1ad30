"""The wrong models that a person may build in place of the right one."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np

from cloudletbench.lego.tasks import COLOUR_NAMES, EMPTY, Bitmap, Cells, align, bricks, check_states


def choose_slips(
    before: Bitmap, goal: Bitmap, *, count: int, avoid: Collection[Bitmap], random: np.random.Generator
) -> list[Bitmap]:
    """The step's bricks in a wrong place or colour. Fewer than `count` only if no more exist."""
    slips = [slip for slip in dict.fromkeys(_slips(before, goal)) if slip not in avoid]
    return [slips[index] for index in random.permutation(len(slips))[:count]]


def _slips(before: Bitmap, goal: Bitmap) -> Iterator[Bitmap]:
    down, right = align(before, goal)
    had, wanted = bricks(before), bricks(goal)
    added = {(r, c): colour for (r, c), colour in wanted.items() if had.get((r - down, c - right)) != colour}
    # A step that only removes bricks can still leave a wrong one behind.
    added = added or dict([min(wanted.items())])
    kept = {cell: colour for cell, colour in wanted.items() if cell not in added}
    variants = [dict.fromkeys(added, colour) for colour in COLOUR_NAMES]
    variants += [{(r, c + by): colour for (r, c), colour in added.items()} for by in (-2, -1, 1, 2)]
    for variant in variants:
        if not variant.keys() & kept.keys():
            with suppress(ValueError):  # It would fall apart, or not fit the board.
                yield from check_states([_rows(kept | variant)])


def _rows(cells: Cells) -> list[str]:
    rows, columns = zip(*cells, strict=True)
    across = range(min(columns), max(columns) + 1)
    return ["".join(cells.get((row, column), EMPTY) for column in across) for row in range(max(rows) + 1)]
