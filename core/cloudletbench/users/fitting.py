"""Reads a table of people's step times, and fits the timing model to it."""

import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from cloudletbench.errors import InputError
from cloudletbench.resources.user_models import Timing
from cloudletbench.text.tables import Table
from cloudletbench.units import format_duration, format_percent, parse_seconds
from cloudletbench.users.timing import HIGH_NEUROTICISM, RollingDelay

_LONGEST_SECONDS = 3600.0
_UNIT = "(s|secs?|seconds)?"
# The first of each is EdgeDroid 2.0's name.
_COLUMNS = {
    "run_id": ("runid", "participant"),
    "exec_time": (f"exectime{_UNIT}", "workseconds"),
    "ttf": (f"ttf{_UNIT}", f"timetofeedback{_UNIT}"),
    "neuroticism": ("neuroticism",),
}


@dataclass
class Participant:
    neuroticism: float | None
    work: list[float] = field(default_factory=list)
    """Seconds for each step, in order."""
    delays: list[float] = field(default_factory=list)
    """The time-to-feedback that followed each."""


def read_participants(path: Path) -> list[Participant]:
    """Raises InputError."""
    table = Table.read(path, _COLUMNS, required=("run_id", "exec_time", "ttf"))
    participants: dict[str, Participant] = {}
    for row in table.rows():
        # An accent or a space that is encoded in two ways must not make two people of one.
        if not (name := unicodedata.normalize("NFKC", row["run_id"])):
            raise table.error("run_id is empty")
        level = _number(table, row, "neuroticism", float, 1, "from 0 to 1") if "neuroticism" in row else None
        person = participants.setdefault(name, Participant(level))
        if person.neuroticism != level:
            raise table.error(f"{name:.40} had a neuroticism of {person.neuroticism} before")
        for column, times in (("exec_time", person.work), ("ttf", person.delays)):
            times.append(
                _number(table, row, column, parse_seconds, _LONGEST_SECONDS, "of seconds, up to an hour")
            )
    if not participants:
        raise InputError(f"{path} has no steps below its header")
    return list(participants.values())


def _number(
    table: Table, row: dict[str, str], column: str, parse: Callable[[str], float], most: float, kind: str
) -> float:
    with suppress(ValueError):
        if 0 <= (number := parse(table.plain_number(row[column]))) <= most:
            return number
    raise table.error(f"{column} is {row[column][:40]!r}, but must be a number {kind}")


_Number = float | NDArray[np.float64]

FEWEST_STEPS = 30
"""For one distribution."""


@dataclass(frozen=True)
class Observations:
    """Each step but a participant's first, which no delay came before."""

    work: NDArray[np.float64]
    rolling_delay: NDArray[np.float64]
    is_high: NDArray[np.bool_]

    @classmethod
    def of(cls, participants: Sequence[Participant], *, memory: int, decay: float) -> Self:
        rows = []
        for person in participants:
            rolling = RollingDelay(memory=memory, decay=decay)
            for delay, next_work in zip(person.delays, person.work[1:], strict=False):
                rolling.add(delay)
                rows.append((next_work, rolling.seconds, _is_high(person)))
        work, rolling_delay, is_high = np.array(rows, float).reshape(-1, 3).T
        return cls(work, rolling_delay, is_high.astype(bool))


def fit_timing(participants: Sequence[Participant], *, levels: int, memory: int, decay: float) -> Timing:
    """The levels are quantiles of the rolling delay. Where all are of one neuroticism, both get their fit."""
    steps = Observations.of(participants, memory=memory, decay=decay)
    if len(steps.work) < FEWEST_STEPS:
        raise InputError(f"a fit needs {FEWEST_STEPS} steps after the first ones, and has {len(steps.work)}")
    edges = np.unique(np.quantile(steps.rolling_delay, np.arange(1, levels) / levels).round(3))
    edges = edges[(edges >= steps.rolling_delay.min()) & (edges < steps.rolling_delay.max().round(3))]
    level_of = np.searchsorted(edges, steps.rolling_delay)
    has_both = steps.is_high.any() and not steps.is_high.all()
    fitted = []
    for level in range(len(edges) + 1):
        written: dict[str, Any] = {"upTo": format_duration(edges[level])} if level < len(edges) else {}
        for name, chosen in (("low", ~steps.is_high), ("high", steps.is_high)):
            work = steps.work[(level_of == level) & (chosen | (not has_both))]
            if len(work) < FEWEST_STEPS:
                whose = f" of {name} neuroticism" if has_both else ""
                raise InputError(
                    f"level {level + 1} has {len(work)} steps{whose}, "
                    f"and a fit needs {FEWEST_STEPS}; ask for fewer --levels"
                )
            times = (format_duration(round(seconds, 3)) for seconds in fit_ex_gaussian(work))
            written[name] = dict(zip(("mu", "sigma", "tau"), times, strict=True))
        fitted.append(written)
    high_share = format_percent(round(sum(map(_is_high, participants)) / len(participants), 4))
    return Timing.parse({"memory": memory, "decay": decay, "highShare": high_share, "levels": fitted})


def log_density(times: NDArray[np.float64], mu: _Number, sigma: _Number, tau: _Number) -> NDArray[np.float64]:
    z, ratio = (times - mu) / sigma, sigma / tau
    return np.asarray(ratio * (ratio / 2 - z) + special.log_ndtr(z - ratio) - np.log(tau))


def fit_ex_gaussian(times: NDArray[np.float64]) -> tuple[float, float, float]:
    """mu, sigma and tau of the greatest likelihood."""
    mean, spread = float(times.mean()), float(times.std())
    if spread < 1e-6:
        return mean, 0.0, 0.0
    # In units of the spread, so that the tolerances suit any task.
    scaled = times / spread
    found = optimize.minimize(
        lambda guess: -log_density(scaled, *guess).mean(),
        [max(0.0, mean / spread - 0.8), 0.6, 0.8],
        method="L-BFGS-B",
        bounds=[(0, None), (1e-3, None), (1e-3, None)],
        options={"ftol": 1e-13, "gtol": 1e-8},
    )
    mu, sigma, tau = (found.x * spread).tolist()
    return mu, sigma, tau


def _is_high(person: Participant) -> bool:
    return (person.neuroticism or 0) >= HIGH_NEUROTICISM
