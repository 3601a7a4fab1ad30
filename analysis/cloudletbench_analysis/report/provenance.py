"""What was run, where, and with which versions."""

from collections.abc import Iterable, Iterator, Sequence

from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results import layout
from cloudletbench.results.attempt import Node
from cloudletbench.results.summary import count_of
from cloudletbench.text.display import shortened
from cloudletbench_analysis.report.domains import corruption_definitions, online_streams
from cloudletbench_analysis.report.entries import shown_value
from cloudletbench_analysis.report.markup import Content, Html, facts, folded, tag
from cloudletbench_analysis.report.source import Source

_MAX_LINES = 30
_MAX_MANIFESTS = 100_000


def provenance(sources: Sequence[Source]) -> Iterator[Content]:
    for source in sources:
        if len(sources) > 1:
            yield tag("h3", source.name)
        yield facts(_facts(source))
        yield _manifests(source)


def _facts(source: Source) -> Iterator[tuple[str, Content]]:
    stored, ending = source.provenance, source.provenance.ending
    yield "Experiment", "/".join(filter(None, (stored.namespace, stored.experiment)))
    yield "UID", stored.uid
    yield "Started", stored.started_at
    yield "Ended", stored.ended_at
    yield "Ending", f"{ending.phase}, {ending.reason}: {shortened(ending.message, 4000)}" if ending else None
    yield "Runner", stored.runner
    if simulation := stored.simulation:
        yield "Calibrated on", simulation.calibrated_on
        yield "What if", _lines(f"{path}={shown_value(value)}" for path, value in simulation.what_if.items())
    yield "Seed", None if source.summary.imported else str(stored.seed)
    yield "Shaping", f"{stored.shaping}: {stored.shaping_reason}"
    yield "Congestion control", ", ".join(stored.congestion_control)
    interfaces = {name for point in source.summary.points for name in point.emulator.interfaces}
    yield "Interfaces", ", ".join(sorted(interfaces))
    yield "Traces", _lines(_trace(name, trace) for name, trace in stored.traces.items())
    yield "Corruptions as in", corruption_definitions(source)
    yield "Online stream", online_streams(source)
    yield "Nodes", _lines(map(_node, stored.nodes))
    yield "Images", _lines([f"{image} ", tag("code", digest)] for image, digest in stored.images.items())
    yield "Versions", ", ".join(f"{name} {version}" for name, version in stored.versions.items())
    yield "Notes", _lines(stored.notes)


def _lines(lines: Iterable[Content]) -> list[Html]:
    listed = list(lines)
    if len(listed) > _MAX_LINES:
        listed[_MAX_LINES:] = [f"{len(listed) - _MAX_LINES:,} more are in {layout.PROVENANCE}."]
    return [tag("div", line) for line in listed]


def _trace(name: str, trace: TraceInfo) -> Content:
    if domains := trace.domains:
        size = (
            f"{domains.task}, {domains.shift}, {count_of(trace.steps, 'domain')}, {domains.classes} classes"
        )
        size += f", {domains.width} by {domains.height} pixels"
    else:
        size = f"{count_of(trace.steps, 'step')}, {count_of(trace.frames, 'frame')} at {trace.fps:g} fps"
    return [f"{name}: {'synthetic' if trace.synthetic else 'recorded'}, {size} ", tag("code", trace.digest)]


def _node(node: Node) -> str:
    parts = [node.cpu_model, node.architecture, f"{node.cores:g} cores" if node.cores else None]
    parts += [f"{node.memory_bytes / 2**30:.1f} GiB" if node.memory_bytes else None, node.os, node.kernel]
    parts += [f"{label}={value}" for label, value in node.gpu.items()]
    return f"{node.name}: {', '.join(filter(None, parts)) or 'no details'}"


def _manifests(source: Source) -> Content:
    try:
        text = (source.folder / layout.MANIFESTS).read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        return tag("p", f"{layout.MANIFESTS} cannot be read: {error.strerror}.")
    if len(text) > _MAX_MANIFESTS:
        text = f"{text[:_MAX_MANIFESTS]}\n# Cut short here. The rest is in {layout.MANIFESTS}."
    return folded("The manifests, with their defaults resolved", tag("pre", text))
