"""How much one Experiment may ask for. It is judged by arithmetic, before any point is built."""

import json
from collections.abc import Iterator

from cloudletbench.errors import InputError
from cloudletbench.plan.points import sweep_settings
from cloudletbench.plan.problem import SWEEP, Problem
from cloudletbench.plan.setup import Setup

MAX_RUNS = 1_000_000
MAX_SWEEP_BYTES = 128 * 2**20
"""Of all points' populations and backends as JSON. The time to check a sweep grows with it."""


def excesses(setup: Setup) -> Iterator[Problem]:
    if (sweep := setup.spec.sweep) is None:
        return
    try:
        points = len(sweep_settings(setup))
    except InputError as error:
        yield Problem(setup.experiment, SWEEP, str(error))
        return
    if (runs := points * setup.spec.repetitions) > MAX_RUNS:
        message = f"at {points:,} points that is {runs:,} runs, and the limit is {MAX_RUNS:,}"
        yield Problem(setup.experiment, ("spec", "repetitions"), message)
    swept = sum(_size(axis.values) * points // len(axis.values) for axis in sweep.axes or ())
    if (size := points * _point_size(setup) + swept) > MAX_SWEEP_BYTES:
        message = (
            f"written out, its {points:,} points are {size >> 20:,} MiB, and the limit is "
            f"{MAX_SWEEP_BYTES >> 20} MiB; split it into several Experiments"
        )
        yield Problem(setup.experiment, SWEEP, message)


def _point_size(setup: Setup) -> int:
    population = setup.population.spec.written() if setup.population else {}
    groups = population.pop("groups", [{}])
    # Each group has a copy of what it inherits.
    return _size(setup.spec.backend.written()) + _size(groups) + len(groups) * _size(population)


def _size(written: object) -> int:
    return len(json.dumps(written))
