"""The conditions in which experiments differ, so that their figures are not like for like."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from cloudletbench.plan.setup import Setup
from cloudletbench.results import layout
from cloudletbench_analysis.report.domains import corruption_definitions, online_streams
from cloudletbench_analysis.report.entries import shown_value
from cloudletbench_analysis.report.source import Source, describe_objective
from cloudletbench_analysis.summary.summarise import read_setup

_MOST_SETTINGS = 4
_BEHAVIOUR = ("model", "sampling", "camera", "tokens", "frameTimeout", "weight")


def _describe_traces(source: Source) -> str:
    traces = source.provenance.traces.values()
    return ", ".join(sorted({f"{trace.digest[:19]} at {trace.fps:g} fps" for trace in traces})) or "none"


def _devices(source: Source) -> list[str]:
    runs = (run for point in source.summary.points if point.device for run in point.device.runs)
    return sorted({run.device.description for run in runs})


def _of_groups(setup: Setup, keys: Sequence[str]) -> dict[str, Any]:
    groups = setup.population.spec.resolved_groups() if setup.population else []
    own = {g.name: {key: value for key, value in g.resolved().items() if key in keys} for g in groups}
    return own if len(own) != 1 else next(iter(own.values()))


def _backend(setup: Setup, *, method: bool) -> dict[str, Any]:
    settings = _flat(setup.spec.backend.resolved())
    return {path: value for path, value in settings if path.startswith("vision.method") == method}


_CONDITIONS: dict[str, Callable[[Source], str]] = {
    "shaping": lambda source: source.summary.shaping,
    "trace": _describe_traces,
    "definition of the corruptions": lambda source: corruption_definitions(source) or "none",
    "online stream": lambda source: online_streams(source) or "none",
    "objective": lambda source: describe_objective(source.summary.objective),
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
            settings = [dict(_flat(read(setup))) for setup in setups]
            paths = dict.fromkeys(path for each in settings for path in each)
            if unlike := [p for p in paths if any(each.get(p) != settings[0].get(p) for each in settings)]:
                found[name] = [_describe_settings(each, unlike) for each in settings]
    return found


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _describe_settings(settings: Mapping[str, Any], paths: Sequence[str]) -> str:
    given = [path for path in paths if path in settings]
    shown = [f"{path}={shown_value(settings[path], 200)}" for path in given[:_MOST_SETTINGS]]
    more = len(given) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "") if shown else "not set"
