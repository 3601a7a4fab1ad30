"""What saturated first, told from how the runs that missed differ from the lightest one."""

from collections import Counter
from collections.abc import Sequence

from cloudletbench.plan.counts import Counts
from cloudletbench.plan.runs import Limit, Strain, Verdict
from cloudletbench.resources.objective import Objective

_BARELY_GROWN = 1.1
_FULL_LINK = 0.8
_IDLE_LINK = 0.3


def find_limit(failing: Sequence[Verdict], lighter: Sequence[Verdict], objective: Objective) -> Limit:
    """`lighter` has the runs of fewer users, fewest first."""
    unloaded: dict[str, Strain] = {}
    for verdict in reversed(lighter):
        unloaded |= {strain.group: strain for strain in verdict.strains if strain.rtt_ms is not None}
    votes: Counter[Limit] = Counter()
    for verdict in failing:
        if verdict.strains and not Counts.of(verdict).looks_met(objective):
            worst = max(verdict.strains, key=lambda strain: (strain.badness, strain.rtt_ms or 0))
            bound_ms = worst.deadline_ms or objective.flawless_bound * 1000
            limit = _network_limit(worst, unloaded.get(worst.group), bound_ms, verdict.backend_failed)
            votes[limit or _backend_limit(worst)] += 1
    return votes.most_common(1)[0][0] if votes else "backend"


def _backend_limit(strain: Strain) -> Limit:
    # A thread that waits for a busy GPU often spins, so a busy CPU beside it says little.
    if strain.gpu_saturated:
        return "backendGpu"
    return "backendCpu" if strain.cpu_saturated else "backend"


def _network_limit(
    loaded: Strain, unloaded: Strain | None, bound_ms: float, backend_failed: bool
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


def _limit_without_load(strain: Strain, bound_ms: float) -> Limit | None:
    """Whatever takes most of the time, unless the backend refuses frames."""
    if _network_alone_misses(strain, bound_ms):
        return "link"
    if strain.loses_frames or _network_ms(strain) <= (strain.rtt_ms or 0) / 2:
        return None
    return "downlink" if (strain.downlink_ms or 0) > (strain.uplink_ms or 0) else "uplink"


def _network_ms(strain: Strain) -> float:
    if strain.processing_ms is None:
        return strain.link_ms or 0
    return (strain.rtt_ms or 0) - strain.processing_ms


def _network_alone_misses(strain: Strain, bound_ms: float) -> bool:
    """The tail is put down to the network only where most of the time is."""
    elsewhere = (strain.rtt_ms or 0) - _network_ms(strain)
    return _network_ms(strain) > elsewhere and (strain.rich_percentile_ms or 0) - elsewhere > bound_ms


def _grown_way(loaded: Strain, unloaded: Strain) -> Limit | None:
    now = (loaded.uplink_ms, loaded.processing_ms, loaded.downlink_ms)
    before = (unloaded.uplink_ms, unloaded.processing_ms, unloaded.downlink_ms)
    growth = [a - b for a, b in zip(now, before, strict=True) if a is not None and b is not None]
    if len(growth) < len(now):
        return _full_link(loaded)
    uplink, processing, downlink = growth
    if uplink > max(processing, downlink) and not _is_idle(loaded.uplink_share):
        return "uplink"
    if downlink > max(processing, uplink) and not _is_idle(loaded.downlink_share):
        return "downlink"
    return None


def _full_link(strain: Strain) -> Limit | None:
    uplink, downlink = strain.uplink_share or 0, strain.downlink_share or 0
    if max(uplink, downlink) < _FULL_LINK:
        return None
    return "uplink" if uplink >= downlink else "downlink"


def _is_idle(share: float | None) -> bool:
    return share is not None and share < _IDLE_LINK
