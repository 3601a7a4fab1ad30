"""Any TraceSet on this machine. The libraries that read data sets are loaded only for domains."""

from pathlib import Path

from cloudletbench.resources.domains import Domains
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces import sources


def materialise(spec: TraceSetSpec, *, cache: Path, whole: bool = False) -> tuple[Path, TraceInfo]:
    """A file that is `whole` holds all its images, so it can be sent to a cluster."""
    if spec.domains is None:
        return sources.materialise(spec, cache=cache)
    from cloudletbench_vision import data

    return data.materialise(spec, cache=cache, reach="nothing" if whole else "cache")


def check_domains(spec: Domains, cache: Path) -> list[str]:
    """Reads the labels and plans the scenario. Returns what it left out or assumed."""
    from cloudletbench_vision.data.construction import construct
    from cloudletbench_vision.data.locating import Locator

    return construct(spec, Locator(spec.task, cache=cache, claim_root=None).read).notes
