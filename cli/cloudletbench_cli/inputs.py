"""An Experiment's traces on this machine. The libraries that read data sets are loaded only for domains."""

from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.manifests import Manifests
from cloudletbench.plan.link_traces import link_trace_digests, pin_link_traces
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.domains import Domains
from cloudletbench.resources.population import UserPopulation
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


def pin_links(setup: Setup, manifests: Manifests, contents: dict[str, bytes]) -> Setup:
    """Adds the link traces to `contents`. A population that is not in the files goes by the Experiment's."""
    names = (resource.name for resource in manifests.resources if isinstance(resource, UserPopulation))
    own = setup.population if setup.population and setup.population.name in names else setup.experiment
    return pin_link_traces(
        setup,
        population_folder=manifests.folder_of(own),
        experiment_folder=manifests.folder_of(setup.experiment),
        put=contents.__setitem__,
    )


def with_link_traces(setup: Setup, manifests: Manifests) -> tuple[Setup, dict[str, bytes]]:
    contents: dict[str, bytes] = {}
    pinned = pin_links(setup, manifests, contents)
    if missing := link_trace_digests(pinned) - contents.keys():
        raise InputError(
            f"the link trace {min(missing)} is not in link-traces/ beside the manifest; give its path"
        )
    return pinned, contents
