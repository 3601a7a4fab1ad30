"""How long an Experiment will take, told without rendering, downloading or converting its traces."""

from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.plan.estimate import Estimate, estimate, format_time
from cloudletbench.plan.reference import played_traces, wanted_references
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.domains import Domains
from cloudletbench.resources.lego_tasks import most_steps
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import DEFAULT_FPS, TraceSetSpec
from cloudletbench.text.display import count_of
from cloudletbench.traces.sources import materialise

_UNKNOWN = TraceInfo(digest="", steps=1, frames=1, fps=1, size_bytes=0)


def describe_duration(setup: Setup, cache: Path | None) -> str:
    """Without a `cache`, no file is opened."""
    spec, on_device = setup.spec, setup.population is None
    played = sorted(played_traces(setup))
    outlines = {name: _outline(setup.trace_sets[name].spec, cache, on_device) for name in played}
    found = estimate(setup, {name: outline or _UNKNOWN for name, outline in outlines.items()})
    unknown = next((name for name, outline in outlines.items() if outline is None), None)
    if not isinstance(found, Estimate):
        runs = f"{count_of(found.runs, 'run')} on the device" if unknown else found.describe()
        domains = [setup.trace_sets[name].spec.domains for name in played]
        periods = [each.period if each else None for each in domains]
        if unknown or None in periods:
            return f"{runs}; the time depends on the device"
        most = format_time(found.domains * max(filter(None, periods)))
        return f"{runs}; about {most} of adapting at most, besides training and scoring"
    if unknown and (spec.duration is None or spec.capacity or wanted_references(setup)):
        return f"{found.describe_runs()}; the time depends on TraceSet {unknown}, which was not opened"
    return found.describe_time()


def _outline(spec: TraceSetSpec, cache: Path | None, on_device: bool) -> TraceInfo | None:
    """With the steps, the frames and the rate. None where they are not known here."""
    if rendered := spec.rendered:
        frames = max(1, round(len(rendered.bitmaps) * rendered.step_duration * rendered.fps))
        return _sized(most_steps(rendered.bitmaps, rendered.forks), frames, rendered.fps)
    try:
        if spec.domains and not spec.digest:
            return _of_domains(spec.domains, cache, on_device)
        return materialise(spec, cache=cache)[1] if cache and spec.is_at_hand else None
    except InputError:  # The review has told of it.
        return None


def _of_domains(domains: Domains, cache: Path | None, on_device: bool) -> TraceInfo | None:
    """Only its files tell how many domains a data set has. On the device, that is not worth a listing."""
    files = [entry for entry in domains.data_sets.values() if not entry.synthetic]
    if files and (cache is None or on_device or any(e.url or e.claim or e.zoo for e in files)):
        return None
    from cloudletbench_vision.data.construction import construct
    from cloudletbench_vision.data.locating import Locator

    arrivals = construct(domains, Locator(domains.task, cache=cache, claim_root=None).read).arrivals
    fps = domains.fps or DEFAULT_FPS
    frames = sum(domains.period * fps if domains.period else len(each.stream) for each in arrivals)
    return _sized(len(arrivals), max(1, round(frames)), fps)


def _sized(steps: int, frames: int, fps: float) -> TraceInfo:
    return TraceInfo(digest="", steps=steps, frames=frames, fps=fps, size_bytes=0)
