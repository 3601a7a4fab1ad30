"""The report's account of how far the measurement can be trusted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cloudletbench.results.runs import Problem
from cloudletbench.results.shard import LinkProbe
from cloudletbench.results.summary import count_of
from cloudletbench.text.display import shortened
from cloudletbench_analysis.report.cells import KINDS, badge, frames_of, milliseconds, missing, percent
from cloudletbench_analysis.report.entries import Entry, left_out, telling, with_users
from cloudletbench_analysis.report.markup import Content, Html, note, table, tag, titled
from cloudletbench_analysis.report.source import Source
from cloudletbench_analysis.summary.digest import deviation
from cloudletbench_analysis.summary.wording import describe_machines

_MAX_ROWS = 40
_MAX_MESSAGE = 1500
_QUANTITIES = {
    "roundTrip": ("round trip", 1e3, " ms"),
    "uplinkRate": ("uplink rate", 1e-6, " Mbit/s"),
    "downlinkRate": ("downlink rate", 1e-6, " Mbit/s"),
    "loss": ("loss", 100, "%"),
}


def validity(sources: Sequence[Source], entries: Sequence[Entry]) -> Iterator[Content]:
    yield from _problems(entries)
    if not entries:
        yield tag("p", "No run was completed, so there is no measurement to judge.")
    elif all(entry.point.valid for entry in entries):
        yield tag("p", "No check found fault with the runs that count.")
    yield _backend_failures(entries)
    yield _too_few(with_users(entries))
    yield _instrument([entry for entry in with_users(entries) if not entry.point.simulated])
    yield _probes(entries)
    yield _not_counted(sources, entries)


def _problems(entries: Sequence[Entry]) -> Iterator[Html]:
    by_reason: defaultdict[str, list[tuple[Entry, Problem]]] = defaultdict(list)
    for entry in entries:
        for problem in entry.point.problems:
            by_reason[problem.reason].append((entry, problem))
    for reason, cases in by_reason.items():
        shown = cases[:5]
        lines = [f"At {entry.label}: {shortened(problem.message, _MAX_MESSAGE)}" for entry, problem in shown]
        if more := len(cases) - len(shown):
            lines.append(f"And at {count_of(more, 'more point')}.")
        remedies = dict.fromkeys(problem.remedy for _, problem in shown)
        yield tag(
            "div",
            tag("strong", f"Not valid: {reason}"),
            tag("ul", (tag("li", line) for line in lines)),
            (tag("p", tag("strong", "Remedy. "), remedy) for remedy in remedies),
            class_="callout bad",
        )


def _backend_failures(entries: Sequence[Entry]) -> Content:
    rows = [
        (entry.label, failure.instance, failure.reason, shortened(failure.message, _MAX_MESSAGE))
        for entry in entries
        for failure in entry.point.backend_failures
    ]
    return titled(
        "Backend failures",
        table(["Point", "Instance", "Reason", "Message"], rows[:_MAX_ROWS]),
        note(
            "A backend that fails under load misses the objective; it does not make the run invalid. ",
            left_out(_MAX_ROWS, len(rows), "failures"),
        ),
    )


def _too_few(entries: Sequence[Entry]) -> Content:
    rows = []
    for entry in entries:
        for kind, name in KINDS.items():
            needs = [
                f"{field.rpartition('.')[2]} needs {needed:,}"
                for field, needed in entry.point.too_few_samples.items()
                if field.startswith(f"{kind}.")
            ]
            if count := frames_of(entry.point, kind).count:
                rows += [(entry.label, name, f"{count:,}", ", ".join(needs))] if needs else []
            else:
                rows.append((entry.label, name, "0", entry.point.unavailable.get(f"{kind}.rttMs", "")))
    return titled(
        "Too few samples",
        table(["Point", "Frames", "#Samples", "Shortfall"], rows[:_MAX_ROWS]),
        note(
            "With fewer samples than it needs, a percentile is simply the largest one. Add repetitions or a "
            "duration. ",
            left_out(_MAX_ROWS, len(rows), "rows"),
        ),
    )


def _instrument(entries: Sequence[Entry]) -> Content:
    headings = ["Point", "#Counted (s)", "#Frames left out", "#Clock error (ms)", "#Lateness p99 (ms)"]
    headings += ["#Link model p99 (ms)", "#Emulator CPU", "#Throttled", "#Start skew (ms)"]
    headings += ["#Other programs (cores)", "#Steal"]
    return titled(
        "The instrument",
        table(headings, map(_instrument_row, telling(entries, _MAX_ROWS))),
        note(
            "Only frames sent while all users ran are counted. The clock error bounds uplink and downlink "
            "times; round trips use one clock and are free of it. Lateness is how long the emulator took to "
            "send a frame that was due, and the link model's is what its timers added to a round trip. ",
            *(f"{remark} " for remark in describe_machines([entry.point for entry in entries])),
            left_out(_MAX_ROWS, len(entries)),
        ),
    )


def _instrument_row(entry: Entry) -> list[Content]:
    point, health = entry.point, entry.point.emulator
    kinds = (point.feedback_rich, point.feedback_poor)
    ways = [way for kind in kinds for way in (kind.uplink_ms, kind.downlink_ms) if way]
    clock: Content = missing(point.unavailable.get("feedbackPoor.uplinkMs", ""))
    if ways:
        negative = sum(way.negative for way in ways)
        remark = tag("small", f"{negative:,} times negative") if negative else None
        clock = ["±", milliseconds(max(way.error_bound for way in ways)), remark]

    def why(field: str) -> str:
        return point.unavailable.get(f"emulator.{field}", "")

    late, link_late = (
        spread.p99 if spread else None for spread in (health.lateness_ms, health.link_lateness_ms)
    )
    foreign = health.foreign_cpu_cores
    overlap = "" if point.window.overlapped else ", not all at once"
    return [
        entry.label,
        [f"{point.window.seconds:,.1f}", tag("small", f"of {point.window.run_seconds:,.1f}{overlap}")],
        percent(point.window.left_out_share),
        clock,
        milliseconds(late, why("latenessMs")),
        milliseconds(link_late, why("linkLatenessMs")),
        percent(health.cpu_share, why("cpuShare")),
        percent(health.throttled_share, why("throttledShare")),
        milliseconds(health.start_skew_ms, why("startSkewMs")),
        missing(why("foreignCpuCores")) if foreign is None else f"{foreign:.2f}",
        percent(health.steal_share, why("stealShare")),
    ]


def _probes(entries: Sequence[Entry]) -> Content:
    """One row for each link, however many points share it: the probe that was furthest off."""
    links: defaultdict[object, list[tuple[Entry, LinkProbe]]] = defaultdict(list)
    for entry in entries:
        for probe in entry.point.probes:
            links[entry.prefix, probe.group, probe.quantity, probe.asked].append((entry, probe))
    worst = [max(cases, key=lambda case: deviation(case[1])) for cases in links.values()]
    worst.sort(key=lambda case: case[1].as_asked is not False)
    headings = ["Group", "Quantity", "#Asked", "#Measured", "Check", "At"]
    return titled(
        "Link probes",
        table(headings, (_probe_row(entry, probe) for entry, probe in worst[:_MAX_ROWS])),
        note(
            "Each link is probed before users start. A row has the probe that was furthest off. ",
            left_out(_MAX_ROWS, len(worst), "probes"),
        ),
    )


def _probe_row(entry: Entry, probe: LinkProbe) -> list[Content]:
    name, factor, unit = _QUANTITIES[probe.quantity]
    asked, measured = (
        missing() if value is None else f"{float(f'{value * factor:.3g}'):,g}{unit}"
        for value in (probe.asked, probe.measured)
    )
    check = badge({True: "passed", False: "off", None: "undecided"}[probe.as_asked], probe.as_asked)
    remark = tag("small", shortened(probe.note, 300)) if probe.note else None
    return [
        probe.group,
        name,
        asked,
        measured,
        ["unshaped" if probe.asked is None else check, remark],
        entry.label,
    ]


def _not_counted(sources: Sequence[Source], entries: Sequence[Entry]) -> Content:
    rows: list[Sequence[Content]] = [
        (
            f"{source.name}: {attempt.run}" if len(sources) > 1 else str(attempt.run),
            str(attempt.attempt),
            attempt.outcome,
            [attempt.reason, tag("small", shortened(attempt.message or "", _MAX_MESSAGE))],
        )
        for source in sources
        for attempt in source.summary.uncounted_attempts
    ]
    rows += [
        (
            entry.prefixed(str(run.run)),
            str(run.attempt),
            "set aside",
            [", ".join(run.problems), tag("small", f"Not valid, at {entry.label}.")],
        )
        for entry in entries
        for run in entry.point.runs
        if not run.counted
    ]
    return titled(
        "Attempts that did not count",
        table(["Run", "Attempt", "Outcome", "Reason"], rows[:_MAX_ROWS]),
        note(left_out(_MAX_ROWS, len(rows), "attempts")),
    )
