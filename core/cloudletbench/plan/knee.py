"""Where runs suggest that the capacity lies. That chooses the next number of users, and is no evidence."""

import math
from collections.abc import Iterator, Sequence

from cloudletbench.resources.objective import Objective
from cloudletbench.results.runs import Utilization, Verdict

_PAST_SATURATION = 1.25
"""A run that misses tells more of the knee than one that only just meets."""
_QUEUEING = 1.3
"""Times the round trip of the lightest load."""
_KEEPS_UP = 0.985


def beyond(users: int, met: Verdict, lightest: Verdict, growth: int) -> int:
    """The number to try after a run that met the objective, while none has missed it."""
    if _rtt_ms(met) > _QUEUEING * _rtt_ms(lightest) + 2:
        return 2 * users
    # By the utilization law, load grows in proportion until something is full.
    busiest = max(map(_busiest_share, met.utilization), default=0)
    ceiling = _PAST_SATURATION * users / busiest if busiest else math.inf
    one_worker = max(map(_share_of_one_worker, met.utilization), default=0)
    floor = users / one_worker if one_worker and growth > 2 else 0
    return round(max(2 * users, min(max(growth * users, floor), ceiling)))


def _rtt_ms(verdict: Verdict) -> float:
    return max((group.rtt_ms or 0 for group in verdict.utilization), default=0)


def _busiest_share(group: Utilization) -> float:
    return max(share or 0 for share in (group.busy_share, group.uplink_share, group.downlink_share))


def _share_of_one_worker(group: Utilization) -> float:
    """How busy an instance would be that took one frame at a time. More workers can only serve more."""
    service_ms = group.processing_ms or (group.rtt_ms or 0) - (group.link_ms or 0)
    return max(0.0, (group.instance_fps or 0) * service_ms / 1000)


def between(low: int, high: int, missed: Sequence[tuple[int, Verdict]], objective: Objective) -> int:
    """`missed` has a run of each number from `high` up. Wrong estimates cost steps that double."""
    middle = (low + high) // 2 if high <= 2 * low or not low else round(math.sqrt(low * high))
    # One that later runs have just passed still says that the knee is near.
    found = (
        min(own)
        for users, verdict in missed
        if (own := [each for each in _estimates(users, verdict, objective) if 0.8 * low <= each < users])
    )
    if (estimate := next(found, None)) is None:
        return middle
    if (knee := math.floor(estimate)) <= low:
        return min(low + max(1, low - knee), middle)
    return min(knee, max(high - (1 << max(0, len(missed) - 2)), middle))


def cameras_served(users: int, verdict: Verdict) -> float | None:
    """What is saturated answers as many frames as it would for that many. None if it kept up."""
    rate = verdict.answer_rate
    return users * rate if rate is not None and rate < _KEEPS_UP else None


def _estimates(users: int, verdict: Verdict, objective: Objective) -> Iterator[float]:
    yield from filter(None, (verdict.users_before_onset, cameras_served(users, verdict)))
    for each, own in verdict.by_application(objective).values():
        # Users with a task wait for replies, so beyond saturation round trips grow in proportion to them.
        if each.rich_percentile_ms:
            yield users * 1000 * own.flawless_bound / each.rich_percentile_ms
