"""What saturated first, from the runs that missed the objective and those of fewer users."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

from cloudletbench.plan.counts import Counts
from cloudletbench.resources.objective import Objective
from cloudletbench.results.runs import Limit, Shared, Utilization, Verdict, runs_by_application

_BARELY_GROWN = 1.1
_FULL_LINK = 0.8
_IDLE_LINK = 0.3
_RESOURCES: dict[Limit, Shared] = {"uplink": "link", "downlink": "link", "backendCpu": "cpu"}
_OWN_FAULTS = ("link", "accuracy")


def explain_miss(
    failing: Sequence[Verdict], lighter: Sequence[Verdict], objective: Objective
) -> dict[str, Any]:
    """As fields of a Capacity: which application gave way, and what it ran out of."""
    pooled = Counts.pooled(map(Counts.of, failing)).by_application(objective)
    missing = [name for name, (counts, own) in pooled.items() if counts.meets(own) is False] or list(pooled)
    name, *others = sorted(missing, key=lambda name: -pooled[name][0].times_limit(pooled[name][1]))
    runs, own = runs_by_application(failing, objective)[name]
    limit = find_limit(runs, runs_by_application(lighter, objective).get(name, ([], own))[0], own)
    shared = next((_worst_group(run).shared_with for run in runs if run.utilization), {})
    return {
        "limited_by": limit,
        "queued_requests": mean_queue(runs) if limit.startswith("backend") else None,
        "limiting_application": name or None,
        "also_missing": others,
        "shared_with": shared.get(_RESOURCES.get(limit, "pool"), []) if limit not in _OWN_FAULTS else [],
    }


def find_limit(failing: Sequence[Verdict], lighter: Sequence[Verdict], objective: Objective) -> Limit:
    """`lighter` has the runs of fewer users, fewest first."""
    if _misses_only_accuracy(Counts.pooled(map(Counts.of, failing)), objective):
        return "accuracy"
    unloaded: dict[str, Utilization] = {}
    for verdict in reversed(lighter):
        unloaded |= {own.group: own for own in verdict.utilization if own.rtt_ms is not None}
    votes: Counter[Limit] = Counter()
    # Resources are read only now and then, so whole windows tell the most.
    for verdict in [verdict for verdict in failing if verdict.coverage == 1] or failing:
        if verdict.utilization and not Counts.of(verdict).looks_met(objective):
            worst = _worst_group(verdict)
            bound_ms = worst.deadline_ms or objective.flawless_bound * 1000
            limit = _network_limit(worst, unloaded.get(worst.group), bound_ms, verdict.backend_failed)
            if limit == "link" and "link" in worst.shared_with and (worst.link_ms or 0) <= bound_ms:
                limit = _full_link(worst) or limit  # Others filled it, even at the lightest load.
            votes[limit or _backend_limit(worst)] += 1
    return votes.most_common(1)[0][0] if votes else "backend"


def mean_queue(failing: Sequence[Verdict]) -> float | None:
    """In the pool of the group that fared worst. None unless most runs show requests waiting there."""
    queues = [_worst_group(verdict).queued_requests for verdict in failing if verdict.utilization]
    shown = [queue for queue in queues if queue]
    return float(f"{statistics.fmean(shown):.3g}") if shown and 2 * len(shown) >= len(queues) else None


def _worst_group(verdict: Verdict) -> Utilization:
    return max(verdict.utilization, key=lambda group: (group.badness, group.rtt_ms or 0))


def _misses_only_accuracy(counts: Counts, objective: Objective) -> bool:
    """Users whose answers are wrong may count as unserved for that alone."""
    parts = (counts, *counts.parts().values())
    broken = {name for part in parts for name in part.tallies if part.keeps(name, objective) is False}
    return broken - {"unserved"} == {"accuracy"} and not counts.backend_failed


def _backend_limit(group: Utilization) -> Limit:
    # A GPU is busy with a single request too, whereas those that wait for the cache are plainly held by it.
    if group.cache_full and group.queued_requests:
        return "backendCache"
    # A thread that waits for a busy GPU often spins, so a busy CPU beside it says little.
    if group.gpu_saturated:
        return "backendGpu"
    if group.cpu_saturated:
        return "backendCpu"
    if group.queued_requests:
        return "backendQueue"
    return "backendCache" if group.cache_full else "backend"


def _network_limit(
    loaded: Utilization, unloaded: Utilization | None, bound_ms: float, backend_failed: bool
) -> Limit | None:
    if loaded.link == "loopback":
        return None
    if (loaded.link_ms or 0) > bound_ms:
        return "link"
    if backend_failed or loaded.rtt_ms is None:
        return _full_link(loaded)
    if unloaded is None:
        return _limit_without_load(loaded, bound_ms)
    if loaded.rtt_ms < _BARELY_GROWN * (unloaded.rtt_ms or 0):
        return "link" if _network_alone_misses(loaded, bound_ms) else _full_link(loaded)
    # A backend that reads late makes its queue look like the uplink's. So growth there counts only where
    # users can get in each other's way.
    if loaded.link == "own" or (loaded.link == "real" and _backend_limit(loaded) != "backend"):
        return None
    return _grown_way(loaded, unloaded)


def _limit_without_load(group: Utilization, bound_ms: float) -> Limit | None:
    """Whatever takes most of the time, unless the backend refuses frames."""
    if _network_alone_misses(group, bound_ms):
        return "link"
    if group.loses_frames or _network_ms(group) <= (group.rtt_ms or 0) / 2:
        return None
    return "downlink" if (group.downlink_ms or 0) > (group.uplink_ms or 0) else "uplink"


def _network_ms(group: Utilization) -> float:
    if group.processing_ms is None:
        return group.link_ms or 0
    return (group.rtt_ms or 0) - group.processing_ms


def _network_alone_misses(group: Utilization, bound_ms: float) -> bool:
    """The tail is put down to the network only where most of the time is."""
    elsewhere = (group.rtt_ms or 0) - _network_ms(group)
    return _network_ms(group) > elsewhere and (group.rich_percentile_ms or 0) - elsewhere > bound_ms


def _grown_way(loaded: Utilization, unloaded: Utilization) -> Limit | None:
    now = (loaded.uplink_ms, loaded.processing_ms, loaded.downlink_ms)
    before = (unloaded.uplink_ms, unloaded.processing_ms, unloaded.downlink_ms)
    growth = [a - b for a, b in zip(now, before, strict=True) if a is not None and b is not None]
    if len(growth) < len(now):
        return _full_link(loaded, _IDLE_LINK if _queued_on_link(loaded, unloaded) else _FULL_LINK)
    uplink, processing, downlink = growth
    if uplink > max(processing, downlink) and not _is_idle(loaded.uplink_share):
        return "uplink"
    if downlink > max(processing, uplink) and not _is_idle(loaded.downlink_share):
        return "downlink"
    return None


def _queued_on_link(loaded: Utilization, unloaded: Utilization) -> bool:
    """Without timestamps: whether the bottleneck is busier than the backend can be, and explains the rise."""
    share = max(loaded.uplink_share or 0, loaded.downlink_share or 0)
    if not (loaded.instance_fps and loaded.link_ms and loaded.rtt_ms and unloaded.rtt_ms):
        return False
    # As if one worker had spent all of the light load's time that was not the link's.
    busiest = loaded.instance_fps * (unloaded.rtt_ms - (unloaded.link_ms or 0)) / 1000
    # The mean wait in an M/M/1 queue is its service time, at most the link's, times share / (1 - share).
    is_explained = (loaded.rtt_ms - unloaded.rtt_ms) * (1 - share) <= loaded.link_ms * share
    return busiest < share and is_explained and _backend_limit(loaded) == "backend"


def _full_link(group: Utilization, least: float = _FULL_LINK) -> Limit | None:
    uplink, downlink = group.uplink_share or 0, group.downlink_share or 0
    if max(uplink, downlink) < least:
        return None
    return "uplink" if uplink >= downlink else "downlink"


def _is_idle(share: float | None) -> bool:
    return share is not None and share < _IDLE_LINK
