"""What the figures rest on: the application's footprint, the checks of validity, and the provenance."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cloudletbench.errors import InputError
from cloudletbench.resources.footprint import NEGATIVE, POSITIVE
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results import layout
from cloudletbench.results.attempt import Node
from cloudletbench.results.figures import value_at
from cloudletbench.results.runs import Problem
from cloudletbench.results.shard import LinkProbe
from cloudletbench.text.display import count_of, shortened
from cloudletbench_analysis.footprint.derive import derive_footprint
from cloudletbench_analysis.footprint.messages import (
    COST_HEADINGS,
    KIND_HEADINGS,
    cost_cells,
    describe_fit,
    describe_origin,
    kind_rows,
)
from cloudletbench_analysis.report.cells import (
    KINDS,
    Cell,
    Row,
    Table,
    Value,
    badge,
    cut_table,
    detailed,
    milliseconds,
    missing,
    number,
    numbers,
    percent,
)
from cloudletbench_analysis.report.timings import LATENCY, ROUND_TRIPS, token_times
from cloudletbench_analysis.sources.conditions import corruption_definitions, online_streams
from cloudletbench_analysis.sources.entries import (
    Entry,
    left_out,
    most_relevant,
    shown_value,
    with_users,
)
from cloudletbench_analysis.summary.messages import all_converse, describe_machines
from cloudletbench_analysis.summary.summarise import Source
from cloudletbench_analysis.verdict.run import deviation

_MAX_ROWS, _MAX_LINES, _MAX_SPANS = 40, 30, 4
_MAX_MESSAGE, _MAX_MANIFESTS = 1500, 100_000
_QUANTITIES = {
    "roundTrip": ("round trip", 1e3, " ms"),
    "uplinkRate": ("uplink rate", 1e-6, " Mbit/s"),
    "downlinkRate": ("downlink rate", 1e-6, " Mbit/s"),
    "loss": ("loss", 100, "%"),
}


@dataclass(frozen=True)
class FootprintTables:
    origin: str
    fit: str
    doubts: Sequence[str]
    kinds: Table
    steps: Table


def footprint(source: Source) -> FootprintTables | str:
    """Or why there is none."""
    try:
        found = derive_footprint(source.folder)
    except InputError as error:
        return str(error).replace(str(source.folder), "This folder")
    steps = (
        [str(n), cost.kind, *cost_cells([cost]), _frames(step.feedback) if cost.kind == "feedback" else ""]
        for n, step in enumerate(found.steps[:_MAX_ROWS], 1)
        for cost in step.costs
    )
    more = "`cloudletbench footprint` writes the later steps too." if len(found.steps) > _MAX_ROWS else ""
    return FootprintTables(
        describe_origin(found),
        describe_fit(found),
        found.calibration.doubts,
        Table(["Kind", *numbers(KIND_HEADINGS)], kind_rows(found)),
        Table(["Step", "Kind", *numbers(COST_HEADINGS), "Given by frames"], steps, more),
    )


def _frames(signs: str) -> str:
    spans, first = [], 1
    for sign, same in itertools.groupby(signs):
        last = first + len(list(same)) - 1
        span = f"{first} to {last}" if last > first else str(first)
        if sign == POSITIVE:
            spans.append(f"from {first}" if last == len(signs) else span)
        elif sign == NEGATIVE:
            spans.append(f"{span} (negative)")
        first = last + 1
    return ", ".join(spans[:_MAX_SPANS]) + (", …" if len(spans) > _MAX_SPANS else "")


def problems(entries: Sequence[Entry]) -> Iterator[tuple[str, list[str], Iterable[str]]]:
    """Each reason, where it showed, and its remedies."""
    by_reason: defaultdict[str, list[tuple[Entry, Problem]]] = defaultdict(list)
    for entry in entries:
        for problem in entry.point.problems:
            by_reason[problem.reason].append((entry, problem))
    for reason, cases in by_reason.items():
        shown = cases[:5]
        lines = [f"At {entry.label}: {shortened(problem.message, _MAX_MESSAGE)}" for entry, problem in shown]
        if more := len(cases) - len(shown):
            lines.append(f"And at {count_of(more, 'more point')}.")
        yield reason, lines, dict.fromkeys(problem.remedy for _, problem in shown)


def backend_failures(entries: Sequence[Entry]) -> Table:
    rows = [
        (entry.label, failure.instance, failure.reason, shortened(failure.message, _MAX_MESSAGE))
        for entry in entries
        for failure in entry.point.backend_failures
    ]
    return cut_table(["Point", "Instance", "Reason", "Message"], rows, _MAX_ROWS, "failures")


def too_few(entries: Sequence[Entry]) -> Table:
    rows = []
    for entry in with_users(entries):
        point = entry.point
        timings = tuple(timing for timing in (*ROUND_TRIPS.timings, LATENCY) if timing.applies(point))
        for timing in timings + (token_times([entry]).timings if point.generation else ()):
            needs = [
                f"{field.rpartition('.')[2]} needs {needed:,}"
                for field, needed in point.too_few_samples.items()
                if field.startswith(f"{timing.path}.")
            ]
            name, count = KINDS.get(timing.key, timing.title), value_at(point, f"{timing.path}.count")
            if needs or not count:
                shortfall = ", ".join(needs) or point.unavailable.get(timing.path, "")
                rows.append((entry.label, name, f"{count or 0:,}", shortfall))
    kind = "Frames" if all(row[1] in KINDS.values() for row in rows) else "Time"
    return cut_table(["Point", kind, "#Samples", "Shortfall"], rows, _MAX_ROWS)


def instrument(entries: Sequence[Entry]) -> Table:
    entries = [entry for entry in with_users(entries) if not entry.point.simulated]
    headings = ["Point", "#Counted (s)", "#Frames left out", "#Clock error (ms)", "#Lateness p99 (ms)"]
    headings += ["#Link model p99 (ms)", "#Emulator CPU", "#Throttled", "#Start skew (ms)"]
    headings += ["#Other programs (cores)", "#Steal"]
    remarks = [*describe_machines([entry.point for entry in entries]), left_out(_MAX_ROWS, len(entries))]
    rows = [list(_instrument_row(entry)) for entry in most_relevant(entries, _MAX_ROWS)]
    if all_converse(entry.point for entry in entries):  # No time of theirs rests on the backend's clock.
        headings[2:4] = ["#Turns left out"]
        rows = [row[:3] + row[4:] for row in rows]
    return Table(headings, rows, " ".join(remarks))


def _instrument_row(entry: Entry) -> Row:
    point, health, why = entry.point, entry.point.emulator, entry.point.unavailable.get
    kinds = (point.feedback_rich, point.feedback_poor)
    clock = missing(why("feedbackPoor.uplinkMs"))
    if ways := [way for kind in kinds for way in (kind.uplink_ms, kind.downlink_ms) if way]:
        negative, bound = sum(way.negative for way in ways), max(way.error_bound for way in ways)
        clock = detailed(f"±{milliseconds(bound)}", f"{negative:,} times negative" if negative else None)
    overlap = "" if point.window.overlapped else ", not all at once"
    return [
        entry.label,
        detailed(f"{point.window.seconds:,.1f}", f"of {point.window.run_seconds:,.1f}{overlap}"),
        percent(point.window.left_out_share),
        clock,
        milliseconds(value_at(health, "latenessMs.p99"), why("emulator.latenessMs")),
        milliseconds(value_at(health, "linkLatenessMs.p99"), why("emulator.linkLatenessMs")),
        percent(health.cpu_share, why("emulator.cpuShare")),
        percent(health.throttled_share, why("emulator.throttledShare")),
        milliseconds(health.start_skew_ms, why("emulator.startSkewMs")),
        number(health.foreign_cpu_cores, ".2f", why("emulator.foreignCpuCores")),
        percent(health.steal_share, why("emulator.stealShare")),
    ]


def probes(entries: Sequence[Entry]) -> Table:
    """One row for each link, however many points share it: the probe that was furthest off."""
    links: defaultdict[object, list[tuple[Entry, LinkProbe]]] = defaultdict(list)
    for entry in entries:
        for probe in entry.point.probes:
            links[entry.prefix, probe.group, probe.quantity, probe.asked].append((entry, probe))
    worst = [max(cases, key=lambda case: deviation(case[1])) for cases in links.values()]
    worst.sort(key=lambda case: case[1].as_asked is not False)
    rows = [_probe_row(entry, probe) for entry, probe in worst]
    return cut_table(["Group", "Quantity", "#Asked", "#Measured", "Check", "At"], rows, _MAX_ROWS, "probes")


def _probe_row(entry: Entry, probe: LinkProbe) -> Row:
    name, factor, unit = _QUANTITIES[probe.quantity]
    asked, measured = (
        missing() if value is None else f"{float(f'{value * factor:.3g}'):,g}{unit}"
        for value in (probe.asked, probe.measured)
    )
    check = badge({True: "passed", False: "off", None: "undecided"}[probe.as_asked], probe.as_asked)
    check = detailed("unshaped" if probe.asked is None else check, shortened(probe.note or "", 300))
    return [probe.group, name, asked, measured, check, entry.label]


def not_counted(sources: Sequence[Source], entries: Sequence[Entry]) -> Table:
    rows: list[Row] = [
        (
            f"{source.name}: {attempt.run}" if len(sources) > 1 else str(attempt.run),
            str(attempt.attempt),
            attempt.outcome,
            detailed(attempt.reason or "", shortened(attempt.message or "", _MAX_MESSAGE)),
        )
        for source in sources
        for attempt in source.summary.uncounted_attempts
    ]
    rows += [
        (
            entry.prefixed(str(run.run)),
            str(run.attempt),
            "set aside",
            detailed(", ".join(run.problems), f"Not valid, at {entry.label}.")
            if run.problems
            else detailed("Pilot", f"A full run took its place, at {entry.label}."),
        )
        for entry in entries
        for run in entry.point.runs
        if not run.counted
    ]
    return cut_table(["Run", "Attempt", "Outcome", "Reason"], rows, _MAX_ROWS, "attempts")


def provenance(source: Source) -> Iterator[tuple[str, str | list[Value] | None]]:
    stored, end = source.provenance, source.provenance.ending
    yield "Experiment", "/".join(filter(None, (stored.namespace, stored.experiment)))
    yield "UID", stored.uid
    yield "Started", stored.started_at
    yield "Ended", stored.ended_at
    yield "Ending", f"{end.phase}, {end.reason}: {shortened(end.message, 4000)}" if end else None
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
    yield "Images", _lines(detailed(image, digest) for image, digest in stored.images.items())
    yield "Versions", ", ".join(f"{name} {version}" for name, version in stored.versions.items())
    yield "Notes", _lines(stored.notes)


def _lines(lines: Iterable[Value]) -> list[Value]:
    listed = list(lines)
    if len(listed) > _MAX_LINES:
        listed[_MAX_LINES:] = [f"{len(listed) - _MAX_LINES:,} more are in {layout.PROVENANCE}."]
    return listed


def _trace(name: str, trace: TraceInfo) -> Cell:
    if domains := trace.domains:
        size = (
            f"{domains.task}, {domains.shift}, {count_of(trace.steps, 'domain')}, {domains.classes} classes"
        )
        size += (
            ", each image at its own size"
            if domains.own_sizes
            else f", {domains.width} by {domains.height} pixels"
        )
    elif trace.conversations:
        size = f"{count_of(trace.conversations.count, 'conversation')}, {count_of(trace.frames, 'turn')}"
    else:
        size = trace.in_brief
    return detailed(f"{name}: {'synthetic' if trace.synthetic else 'recorded'}, {size}", trace.digest)


def _node(node: Node) -> str:
    parts = [node.cpu_model, node.architecture, f"{node.cores:g} cores" if node.cores else None]
    parts += [f"{node.memory_bytes / 2**30:.1f} GiB" if node.memory_bytes else None, node.os, node.kernel]
    parts += [f"{label}={value}" for label, value in node.gpu.items()]
    return f"{node.name}: {', '.join(filter(None, parts)) or 'no details'}"


def manifests(source: Source) -> str:
    try:
        text = (source.folder / layout.MANIFESTS).read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        return f"# {layout.MANIFESTS} cannot be read: {error.strerror}."
    if len(text) > _MAX_MANIFESTS:
        text = f"{text[:_MAX_MANIFESTS]}\n# Cut short here. The rest is in {layout.MANIFESTS}."
    return text
