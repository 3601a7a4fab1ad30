"""The arithmetic of branches, which traces and LEGO tasks share."""

from collections.abc import Sequence


def check_fork(after: int, rejoins: int, *, steps: int) -> None:
    if not 0 <= after < steps:
        raise ValueError(
            f"it leaves after step {after}, but must leave before the last step, which is {steps}"
        )
    if not after < rejoins <= steps:
        raise ValueError(f"it rejoins at step {rejoins}, which must be from {after + 1} to {steps}")


def longest_route(steps: int, branches: Sequence[tuple[int, int, int]]) -> int:
    """A branch is where it leaves, where it rejoins, and its number of steps."""
    longest = [0]
    for state in range(1, steps + 1):
        detours = [longest[after] + length for after, rejoins, length in branches if rejoins == state]
        longest.append(max([longest[-1] + 1, *detours]))
    return longest[-1]
