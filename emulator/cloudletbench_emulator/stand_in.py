"""Lets a stand-in know what each frame shows."""

from collections.abc import Callable

from cloudletbench.footprint.cues import with_cues, write_cue
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.traces.trace import Trace


def stand_in_cues(backend: Backend, info: TraceInfo) -> Callable[[Trace], Trace]:
    """Leaves the trace as it is for any other backend."""
    footprint = backend.footprint and backend.footprint.inline
    return lambda trace: with_cues(trace, footprint, info.digest, write_cue) if footprint else trace
