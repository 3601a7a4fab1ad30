"""Gives a shard the kind of links that its assignment names."""

import time

from cloudletbench.errors import RunError
from cloudletbench.results.attempt import Assignment
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.shard import ShaperState
from cloudletbench_emulator.links.base import Links
from cloudletbench_emulator.links.groups import linked_users, load_traces
from cloudletbench_emulator.links.model.links import ModelledLinks
from cloudletbench_emulator.links.netem.sockets import NetemLinks
from cloudletbench_emulator.timers import Timers

_SHAPER_TIMEOUT = 120.0
_POLL_INTERVAL = 0.1


def open_links(assignment: Assignment, shard: int, *, timers: Timers, files: ResultFiles) -> Links:
    """Blocks, under netem until the shaper has done its part."""
    groups = linked_users(assignment, [shard])
    if assignment.shaping == "none" or not groups:
        return Links()
    if assignment.shaping == "model":
        return ModelledLinks(groups, load_traces(groups, files), timers=timers, seed=assignment.run.seed)
    deadline = time.monotonic() + _SHAPER_TIMEOUT
    while (stored := files.get(assignment.paths.shaper(shard))) is None:
        if time.monotonic() > deadline:
            raise RunError(f"the shaper did not set up netem within {_SHAPER_TIMEOUT:g}s; see its log")
        time.sleep(_POLL_INTERVAL)
    state = ShaperState.from_json(stored)
    if state.error:
        raise RunError(f"netem could not be set up: {state.error}")
    return NetemLinks(state.source_ports)
