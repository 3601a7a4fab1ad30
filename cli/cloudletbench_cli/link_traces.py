"""The link traces of an Experiment that runs, or is simulated, on this machine."""

from cloudletbench.errors import InputError
from cloudletbench.manifests import Manifests
from cloudletbench.plan.link_traces import link_trace_digests, pin_link_traces
from cloudletbench.plan.setup import Setup


def with_link_traces(setup: Setup, manifests: Manifests) -> tuple[Setup, dict[str, bytes]]:
    contents: dict[str, bytes] = {}
    pinned = pin_link_traces(
        setup,
        population_folder=manifests.folder_of(setup.population or setup.experiment),
        experiment_folder=manifests.folder_of(setup.experiment),
        put=contents.__setitem__,
    )
    if missing := link_trace_digests(pinned) - contents.keys():
        raise InputError(
            f"the link trace {min(missing)} is not in link-traces/ beside the manifest; give its path"
        )
    return pinned, contents
