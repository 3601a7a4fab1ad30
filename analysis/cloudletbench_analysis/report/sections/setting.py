"""The conditions that an answer holds under: its users, their links, the hardware and the trace."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from cloudletbench.errors import InputError
from cloudletbench.plan.points import USERS, point_with
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.link import Link
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.results.adaptation import RunFigures
from cloudletbench.results.attempt import AttemptManifest, Node
from cloudletbench.results.files import read_record
from cloudletbench.results.labels import setting_name, short_paths
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Point
from cloudletbench.results.served import ServingModel
from cloudletbench.results.summary import PointSummary
from cloudletbench.text.display import count_of, listed, shortened
from cloudletbench_analysis.report.findings import telling_points
from cloudletbench_analysis.summary.summarise import Source, read_setup

_MOST, _MOST_VALUES, _LONGEST = 3, 6, 240
_NOT_KEPT = "Not known: the folder has no manifests that say."
_BEHAVIOURS = {
    "stoic": "following a task at its recorded pace",
    "human": "following a task at a person's pace",
    "stream": "streaming from a camera",
    "conversation": "holding conversations",
    "custom": "played by a model of your own",
}


def conditions(source: Source) -> dict[str, str]:
    """Those of one point, which is named where there are several."""
    if not (points := telling_points(source.summary)):
        return {}
    figures = points[0]
    point = None if source.summary.imported else _settings(source, figures)
    if figures.device:
        found = {"Model": _model(figures, point), "Hardware": _devices(figures)}
    else:
        found = {"Users": _users(figures, point), "Link": _links(source, point)}
        found |= {"Model": _model(figures, point)} if figures.served and figures.served.instances else {}
        found["Hardware"] = _hardware(source, figures, point)
    found["Trace"] = _traces(source, figures)
    if len(source.summary.points) > 1:
        found["Varied"] = f"{_varied(source)} These conditions are at {shortened(figures.label, 70)}."
    return {name: shortened(text, _LONGEST) for name, text in found.items()}


def _settings(source: Source, figures: PointSummary) -> Point | None:
    """As its first run had them. A folder that was kept without its runs may still have its manifests."""
    with suppress(InputError):
        for run in figures.runs[:1]:
            path = source.folder / AttemptPaths(run.run, run.attempt).manifest
            if manifest := read_record(AttemptManifest, path):
                return manifest.run.point
        return point_with(read_setup(source.folder), figures.parameters, index=figures.index)
    return None


def _groups(point: Point) -> list[ResolvedGroup]:
    return [group for group in point.groups if group.users]


def _users(figures: PointSummary, point: Point | None) -> str:
    if point is None:
        return f"{figures.users_in_words}."
    counts: defaultdict[str, int] = defaultdict(int)
    for group in _groups(point):
        behaviour = next(words for name, words in _BEHAVIOURS.items() if getattr(group.model, name))
        counts[behaviour + _frames(group)] += group.users
    arrivals = ", who come and go" if point.require_population().arrival.poisson else ""
    return f"{'; '.join(count_of(users, 'user') + ' ' + words for words, users in counts.items())}{arrivals}."


def _frames(group: ResolvedGroup) -> str:
    """Where they are not the trace's own, whose size and rate would otherwise pass for the load."""
    camera, sampling = group.camera, group.sampling
    kind = next(iter(sampling.written()), "greedy")
    parts = [
        f"a frame every {sampling.periodic.interval * 1000:,g} ms"
        if sampling.periodic
        else kind != "greedy" and f"{kind} sampling",
        camera and camera.resolution and f"scaled to fit {camera.resolution}",
        camera and camera.jpeg_quality and f"JPEG quality {camera.jpeg_quality}",
    ]
    told = ", ".join(part for part in parts if isinstance(part, str))
    return f" ({told})" if told else ""


def _links(source: Source, point: Point | None) -> str:
    if source.summary.imported:
        return "Not recorded by EdgeDroid."
    if point is None:
        return _NOT_KEPT
    names: defaultdict[str, list[str]] = defaultdict(list)
    for group in _groups(point):
        is_shaped = group.link and source.summary.shaping != "none"
        names[_link(group.link) if group.link and is_shaped else "not shaped"].append(group.name)
    if len(names) == 1:
        return f"{next(iter(names))}.".replace("not shaped", "Not shaped")
    return listed([listed(own, 2, ", ") + f" ({link})" for link, own in names.items()], _MOST) + "."


def _link(link: Link) -> str:
    """`Link.describe` leaves it to the reader that a time is a delay."""
    return re.sub(r"(^|: |up |down )(?=[\d.]+m?s\b)", r"\1delay ", link.describe())


def _hardware(source: Source, figures: PointSummary, point: Point | None) -> str:
    if simulation := source.provenance.simulation:
        return f"Simulated, as calibrated on {simulation.calibrated_on}."
    if source.summary.imported:
        return "Not recorded by EdgeDroid."
    instances = count_of(sum(pool.instances for pool in figures.pools), "backend instance")
    backends = list(point.backend.by_pool().values()) if point else []
    if any(backend.endpoint for backend in backends):
        return "Not known, since a backend that ran already was reached at its address."
    nodes = {node.name: node for node in source.provenance.nodes}
    used = list(dict.fromkeys(name for pool in figures.pools for name in pool.nodes))
    if not used or not nodes.keys() >= set(used):
        return f"{instances}, on hardware that was not recorded."
    kinds = list(dict.fromkeys(_machine(nodes[name]) for name in used))
    where = listed(kinds, 2) if len(used) == 1 else f"{len(used)} nodes: {listed(kinds, 2)}"
    limits = dict.fromkeys(filter(None, map(_cpu_limit, backends)))
    limited = f", held to {listed(list(limits), 2, ' or ')}" if limits else ""
    shared = " The emulated users ran there too." if figures.emulator.shared_nodes else ""
    return f"{instances} on {where}{limited}.{shared}"


def _cpu_limit(backend: Backend) -> str | None:
    limit = backend.resources.cpu_limit if backend.resources else None
    parts = [limit and f"{limit:g} CPU", backend.cpu_set and f"the cores {backend.cpu_set}"]
    return " on ".join(part for part in parts if isinstance(part, str)) or None


def _machine(node: Node) -> str:
    gpu = next((value for label, value in node.gpu.items() if label.endswith("product")), None)
    parts = [node.cpu_model or node.architecture, f"{node.cores:g} cores" if node.cores else None, gpu]
    return ", ".join(filter(None, parts)) or node.name


def _devices(figures: PointSummary) -> str:
    assert figures.device is not None
    return f"{listed(list(dict.fromkeys(run.device.description for run in figures.device.runs)), 2)}."


def _model(figures: PointSummary, point: Point | None) -> str:
    records: Sequence[RunFigures | ServingModel] = figures.served.instances if figures.served else []
    own = figures.device.runs[0] if figures.device else records[0]
    model, parts = own.model, [own.model.name]
    size = (model.unquantised or model.cost).parameters
    if model.uncompressed and model.uncompressed.parameters != size:
        pruning = point and point.backend.vision and point.backend.vision.pruning
        how = f" by {pruning.ratio * 100:g}% ({pruning.criterion})" if pruning else ""
        parts.append(f"pruned{how} from {model.uncompressed.parameters:,} to {size:,} parameters")
    if model.quantisation:
        parts.append("in float under ONNX Runtime" if model.quantisation.mode == "float" else "in int8")
    return f"{', '.join(parts)}; method {own.method.name}."


def _traces(source: Source, figures: PointSummary) -> str:
    def described() -> Iterator[str]:
        for name in dict.fromkeys(own.trace_set for own in figures.applications or [figures]):
            trace = source.provenance.traces.get(name)
            yield f"{name}: {'synthetic, ' * trace.synthetic}{trace.in_brief}" if trace else name

    return f"{listed(list(described()), _MOST)}."


def _varied(source: Source) -> str:
    points = source.summary.points
    names = short_paths(dict.fromkeys(path for point in points for path in point.parameters))
    users = sorted({point.population_users for point in points})
    varied = [f"users from {users[0]:,} to {users[-1]:,}"] * (len(users) > 1)
    varied += [setting_name(name) for path, name in names.items() if path != USERS]
    return f"{count_of(len(points), 'point')}: {listed(varied, _MOST_VALUES, ', ')}."
