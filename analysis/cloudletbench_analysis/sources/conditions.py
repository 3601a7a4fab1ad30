"""The conditions in which experiments differ, so that their figures are not like for like."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from cloudletbench.plan.setup import Setup
from cloudletbench.resources.data_sets import Target
from cloudletbench.resources.trace_info import LEGACY_CORRUPTIONS
from cloudletbench.results import layout
from cloudletbench.results.figures import leaves
from cloudletbench.results.summary import PointSummary
from cloudletbench.text.display import listed
from cloudletbench_analysis.sources.entries import shown_value
from cloudletbench_analysis.sources.source import describe_objective
from cloudletbench_analysis.summary.summarise import Source, read_setup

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


def _streamed_images(source: Source, point: PointSummary) -> str | None:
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


def _arrangement(source: Source, point: PointSummary) -> list[str]:
    if point.device:
        streams = [each.stream for each in point.domains if each.stream and each.stream.images == "whole"]
        told = next((each for each in streams if each.concentration), streams[0]) if streams else None
        return told.in_words(each.order for each in streams) if told else []
    trace = source.provenance.traces.get(point.trace_set)
    return trace.domains.in_words(trace.domains.stream_orders or ()) if trace and trace.domains else []


def online_stream(source: Source, point: PointSummary) -> str | None:
    images = _streamed_images(source, point)
    return images and ", ".join([images, *_arrangement(source, point)])


def corruption_definitions(source: Source) -> str:
    """Of all its points."""
    first = {point.trace_set: point for point in reversed(_unmixed(source))}
    return "; ".join(sorted({found for p in first.values() if (found := corruption_definition(source, p))}))


def _unmixed(source: Source) -> list[PointSummary]:
    return [own for point in source.summary.points for own in point.applications or [point]]


def online_streams(source: Source) -> str:
    return "; ".join(sorted({found for p in _unmixed(source) if (found := online_stream(source, p))}))


def obstacles(old: tuple[Source, PointSummary], new: tuple[Source, PointSummary]) -> Iterator[str]:
    """Why two points that read alike in their manifests did not meet the same thing."""
    before, after = (corruption_definition(*side) for side in (old, new))
    if before and after and before.removesuffix(", if any") != after.removesuffix(", if any"):
        yield f"the baseline's corruptions are those of {before}, and the candidate's those of {after}"
    # What users get from a backend does not depend on how many different images they have to send.
    before, after = (online_stream(*side) for side in (old, new))
    if before and after and before != after and (old[1].device or _arrangement(*old) != _arrangement(*new)):
        yield f"the baseline streamed {before}, and the candidate {after}"


_MOST_SETTINGS = 4
_BEHAVIOUR = ("model", "sampling", "camera", "tokens", "frameTimeout", "weight", "traceSet")


def _describe_traces(source: Source) -> str:
    traces = source.provenance.traces.values()
    named = {t.digest[:19] + ("" if t.conversations else f" at {t.fps:g} fps") for t in traces}
    return ", ".join(sorted(named)) or "none"


def _devices(source: Source) -> list[str]:
    runs = (run for point in source.summary.points if point.device for run in point.device.runs)
    return sorted({run.device.description for run in runs})


def _of_groups(setup: Setup, keys: Sequence[str]) -> dict[str, Any]:
    groups = setup.population.spec.resolved_groups() if setup.population else []
    own = {g.name: {key: value for key, value in g.resolved().items() if key in keys} for g in groups}
    return own if len(own) != 1 else next(iter(own.values()))


def _backend(setup: Setup, *, method: bool) -> dict[str, Any]:
    settings = _flat(setup.spec.backend.resolved())
    return {path: value for path, value in settings.items() if path.startswith("vision.method") == method}


_CONDITIONS: dict[str, Callable[[Source], str]] = {
    "shaping": lambda source: source.summary.shaping,
    "trace": _describe_traces,
    "definition of the corruptions": lambda source: corruption_definitions(source) or "none",
    "online stream": lambda source: online_streams(source) or "none",
    "objective": lambda source: describe_objective(source.summary),
    "device": lambda source: "; ".join(_devices(source)) or "none",
    "runner": lambda source: source.provenance.runner,
}
_SETTINGS: dict[str, Callable[[Setup], Mapping[str, Any]]] = {
    "link": lambda setup: _of_groups(setup, ["link"]),
    "users' behaviour": lambda setup: _of_groups(setup, _BEHAVIOUR),
    "method": lambda setup: _backend(setup, method=True),
    "backend": lambda setup: _backend(setup, method=False),
}


def differences(sources: Sequence[Source]) -> dict[str, list[str]]:
    """The conditions in which they differ, with each one's value."""
    if len(sources) == 1:
        return {}
    described = {name: list(map(describe, sources)) for name, describe in _CONDITIONS.items()}
    found = {name: values for name, values in described.items() if len(set(values)) > 1}
    # A baseline may be kept without its manifests, and those of an import say little.
    if all((s.folder / layout.MANIFESTS).exists() and not s.summary.imported for s in sources):
        setups = [read_setup(source.folder) for source in sources]
        for name, read in _SETTINGS.items():
            settings = [_flat(read(setup)) for setup in setups]
            paths = dict.fromkeys(path for each in settings for path in each)
            if unlike := [p for p in paths if any(each.get(p) != settings[0].get(p) for each in settings)]:
                found[name] = [_describe_settings(each, unlike) for each in settings]
    return found


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {".".join(keys): value for keys, value in leaves(settings)}


def _describe_settings(settings: Mapping[str, Any], paths: Sequence[str]) -> str:
    given = [f"{path}={shown_value(settings[path], 200)}" for path in paths if path in settings]
    return listed(given, _MOST_SETTINGS, ", ") or "not set"
