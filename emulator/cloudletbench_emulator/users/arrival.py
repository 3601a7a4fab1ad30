"""When each user starts and stops. It depends on the seed and the user, never on how users are sharded."""

import itertools
import random
from typing import NamedTuple

from cloudletbench.plan.commands import stop_time
from cloudletbench.resources.population import Poisson
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.runs import Run
from cloudletbench.seeds import derive_seed
from cloudletbench.users.lengths import longest_task_seconds


class SessionTimes(NamedTuple):
    start: float
    """Seconds after the run's start."""
    camera_phase: float
    """From then until the first frame. Real cameras do not tick together, even when their users start so."""
    stop: float | None
    """None where the user does the task once."""
    connects_ahead: bool
    """Users who come and go connect as they come, since a backend may keep something for each connection."""


def session_times(run: Run, trace: TraceInfo) -> list[SessionTimes]:
    """For every user of the run."""
    population = run.point.require_population()
    users, arrival = population.users, population.arrival
    draws = [random.Random(derive_seed(run.seed, "arrival", user)) for user in range(users)]
    stops = [stop_time(run, trace)] * users
    if run.steady:
        # One user in each equal slice of the task, so that the load is even from the first moment.
        length = longest_task_seconds(population, trace) / users
        starts = [(place + draw.random()) * length for place, draw in zip(_places(run), draws, strict=True)]
    elif arrival.poisson:
        gaps = random.Random(derive_seed(run.seed, "poisson"))
        times = [0.0, *itertools.accumulate(gaps.expovariate(1) for _ in range(users - 1))]
        starts = [times[place] * arrival.poisson.interval for place in _places(run)]
        stops = [_session_end(arrival.poisson, *user) for user in zip(starts, draws, strict=True)]
    elif arrival.ramp:
        starts = [place * arrival.ramp / max(1, users - 1) for place in _places(run)]
    else:
        starts = [draw.random() * population.arrival_window for draw in draws]
    return [
        SessionTimes(start, draw.random() / trace.fps, stop, connects_ahead=arrival.poisson is None)
        for start, draw, stop in zip(starts, draws, stops, strict=True)
    ]


def _places(run: Run) -> list[int]:
    """Each user's place in the queue. It is shuffled, or the groups would come one after the other."""
    return sorted(range(run.point.users), key=lambda user: derive_seed(run.seed, "slice", user))


def _session_end(poisson: Poisson, start: float, draw: random.Random) -> float | None:
    if poisson.session is None:
        return None
    return start + poisson.session * (1 if poisson.session_lengths == "fixed" else draw.expovariate(1))
