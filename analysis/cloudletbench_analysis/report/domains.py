"""What a point met of evolving domains: whose corruptions, and which stream."""

from collections.abc import Iterator

from cloudletbench.resources.data_sets import Target
from cloudletbench.resources.trace_info import LEGACY_CORRUPTIONS
from cloudletbench.results import layout
from cloudletbench.results.summary import PointSummary
from cloudletbench_analysis.report.source import Source
from cloudletbench_analysis.summary.summarise import read_setup

_PERHAPS_LEGACY = f"{LEGACY_CORRUPTIONS}, if any"
_LEGACY_STREAM = "the test images, with the second forward pass of version 0.1"
_STREAMS = {"whole": "the whole domain", "test": "the test images"}


def corruption_definition(source: Source, point: PointSummary) -> str | None:
    """None where no domain is corrupted."""
    # The device's word comes first: what it reads in place, it corrupts itself.
    if applied := {domain.corruption.definition for domain in point.domains if domain.corruption}:
        return " and ".join(sorted(applied))
    trace = source.provenance.traces.get(point.trace_set)
    if trace is None or trace.domains is None:
        return None
    if trace.domains.corruption_definitions is not None:
        return " and ".join(trace.domains.corruption_definitions) or None
    # Version 0.1 recorded nothing, so only its manifests can tell.
    has_manifests = (source.folder / layout.MANIFESTS).exists()
    spec = read_setup(source.folder).trace_sets[point.trace_set].spec.domains if has_manifests else None
    if spec is None or spec.digest:
        return _PERHAPS_LEGACY
    corrupts = any(isinstance(each, Target) and each.corruption for each in spec.data_sets.values())
    return LEGACY_CORRUPTIONS if corrupts else None


def online_stream(source: Source, point: PointSummary) -> str | None:
    """None unless it ran online, on the device or for users."""
    if point.device:
        if point.device.method.protocol != "online":
            return None
        stream = point.domains[0].stream
        return _STREAMS[stream.images] if stream else _LEGACY_STREAM
    trace = source.provenance.traces.get(point.trace_set)
    if trace is None or trace.domains is None:
        return None
    return _STREAMS["whole" if trace.domains.stream_orders else "test"]


def corruption_definitions(source: Source) -> str:
    """Of all its points."""
    first = {point.trace_set: point for point in reversed(source.summary.points)}
    return "; ".join(sorted({found for p in first.values() if (found := corruption_definition(source, p))}))


def online_streams(source: Source) -> str:
    return "; ".join(sorted({found for p in source.summary.points if (found := online_stream(source, p))}))


def obstacles(old: tuple[Source, PointSummary], new: tuple[Source, PointSummary]) -> Iterator[str]:
    """Why two points that read alike in their manifests did not meet the same thing."""
    before, after = (corruption_definition(*side) for side in (old, new))
    if before and after and before.removesuffix(", if any") != after.removesuffix(", if any"):
        yield f"the baseline's corruptions are those of {before}, and the candidate's those of {after}"
    # What users get from a backend does not depend on how many different images they have to send.
    before, after = (online_stream(*side) for side in (old, new))
    if before and after and before != after and old[1].device:
        yield f"the baseline streamed {before}, and the candidate {after}"
