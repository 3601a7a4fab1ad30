"""The report's sections of figures and tables. One that has nothing to show yields nothing."""

import itertools
from collections.abc import Iterator, Sequence

from cloudletbench.results.figures import Level, PoolFigures, StepFigures
from cloudletbench.results.summary import count_of
from cloudletbench.text.display import shortened
from cloudletbench_analysis.report import cells
from cloudletbench_analysis.report.cells import (
    KINDS,
    milliseconds,
    missing,
    percent,
    point_name,
    share_of,
    verdict,
)
from cloudletbench_analysis.report.charts.catalogue import MAX_EXPERIMENTS_IN_DETAIL, list_charts, own_name
from cloudletbench_analysis.report.entries import (
    Entry,
    PartKind,
    count_parts,
    left_out,
    list_parts,
    tail_figure,
    telling,
    with_users,
)
from cloudletbench_analysis.report.markup import Content, facts, folded, note, table, tag, titled
from cloudletbench_analysis.report.source import Source
from cloudletbench_analysis.summary.ranges import describe_capacity

_MAX_ROWS = 60


class Findings:
    def __init__(self, sources: Sequence[Source], entries: Sequence[Entry]) -> None:
        self._sources, self._entries = sources, with_users(entries)
        self._shown = telling(self._entries, _MAX_ROWS)
        self._tail = tail_figure(sources)
        self._charts = list_charts(sources, entries)
        self._numbers = itertools.count(1)

    def round_trips(self) -> Iterator[Content]:
        if not self._entries:
            return
        yield self.figure("round-trips")
        rows = (
            [
                _with_runs(entry),
                *cells.figure_cells(entry.point, self._tail),
                verdict(entry.point.objective_met, valid=entry.point.valid),
            ]
            for entry in self._shown
        )
        yield table(["Point", *cells.figure_headings(self._tail), "Objective"], rows)
        yield note(cells.LEGEND, " ", left_out(len(self._shown), len(self._entries)))
        unmet = [entry for entry in self._entries if entry.point.valid and not entry.point.objective_met]
        if unmet and len(self._entries) > 1:
            reasons = (
                f"At {e.label}, {shortened(e.point.objective_message, 600)}." for e in telling(unmet, 8)
            )
            yield titled(
                "Where the objective is not met", tag("ul", (tag("li", reason) for reason in reasons))
            )

    def components(self) -> Iterator[Content]:
        if not self._entries:
            return
        yield self.figure("components")
        parts = {"uplink_ms": "uplinkMs", "processing_ms": "processingMs", "downlink_ms": "downlinkMs"}
        headings = [
            f"#{kind} {key.removesuffix('Ms')}" for kind in ("Rich", "Poor") for key in parts.values()
        ]

        def mean(entry: Entry, kind: str, part: str) -> Content:
            spread = getattr(cells.frames_of(entry.point, kind), part)
            reason = entry.point.unavailable.get(f"{kind}.{parts[part]}", "")
            mark = "≈" if getattr(spread, "uncertain", False) else ""
            return [mark, milliseconds(spread.mean if spread else None, reason)]

        rows = (
            [point_name(e), *(mean(e, kind, part) for kind in KINDS for part in parts)] for e in self._shown
        )
        yield folded("The means, in ms", table(["Point", *headings], rows))

    def transitions(self) -> Iterator[Content]:
        if "transitions" not in self._charts:
            return
        yield self.figure("transitions")
        steps = sum(len(entry.point.steps) for entry in self._entries)
        points = telling(self._entries, max(1, _MAX_ROWS * len(self._entries) // steps))
        rows = [_step_row(entry, step) for entry in points for step in entry.point.steps][: 2 * _MAX_ROWS]
        headings = ["Point", "#Step", "#Transitions", "#Median (ms)", "#Slowest (ms)", "#Rewound", "#Gave up"]
        yield folded("The steps", table(headings, rows), note(left_out(len(rows), steps, "steps")))

    def distributions(self) -> Iterator[Content]:
        if "distributions" not in self._charts:
            return
        yield self.figure("distributions")
        headings = ["Point", "#Rich p99 (ms)", "#Flawless", "#Impaired", "#Unusable", "#Poor p99 (ms)"]
        headings += ["#Skipped frames", "#Tasks finished", "#Median task (s)"]
        yield folded("Tails, classes of experience and tasks", table(headings, map(_tail_row, self._shown)))

    def timelines(self) -> Iterator[Content]:
        for source in self._sources:
            yield self.figure(own_name("timeline", source, self._sources))
        if len(self._sources) > MAX_EXPERIMENTS_IN_DETAIL:
            yield note(f"Only the first {MAX_EXPERIMENTS_IN_DETAIL} experiments have a timeline here.")

    def parts(self, kind: PartKind) -> Iterator[Content]:
        if kind not in self._charts:
            return
        yield self.figure(kind)
        divided = [entry for entry in self._entries if len(getattr(entry.point, kind)) > 1]
        shown = list_parts(divided, kind, _MAX_ROWS)
        rows = (
            [
                [part.name, tag("small", entry.label)],
                *cells.figure_cells(part, self._tail),
                verdict(part.objective_met, valid=entry.point.valid),
            ]
            for entry, part in shown
        )
        yield table([kind[:-1].capitalize(), *cells.figure_headings(self._tail), "Objective"], rows)
        yield note(left_out(len(shown), count_parts(divided, kind), "rows"))

    def cloudlets(self) -> Iterator[Content]:
        yield from self.parts("pools")
        pools = list_parts(self._entries, "pools", _MAX_ROWS)
        headings = ["Point", "Pool", "#CPU (cores)", "#Of its CPU", "#Throttled", "#Memory (MiB)"]
        headings += ["#In (Mbit/s)", "#GPU (%)"]
        rows = [_resource_row(entry, pool) for entry, pool in pools if isinstance(pool, PoolFigures)]
        yield titled(
            "What the backends used",
            table(headings, rows),
            note(
                "Means while all users ran, summed over a pool's instances. A dash was not measured. ",
                left_out(len(rows), count_parts(self._entries, "pools"), "rows"),
            ),
        )

    def searches(self) -> Iterator[Content]:
        for source in self._sources:
            capacity, points = source.summary.capacity, source.summary.points
            if capacity is None or not points:
                continue
            if len(self._sources) > 1:
                yield tag("h3", source.name)
            yield tag("p", describe_capacity(capacity))
            yield self.figure(own_name("capacity", source, self._sources))
            users = "not known" if capacity.users is None else count_of(capacity.users, "user")
            confidence = f"{source.summary.confidence * 100:g}% confidence"
            yield facts(
                [
                    ("Capacity", f"at least {users}" if capacity.lower_bound else users),
                    ("Fails at", count_of(capacity.fails_at, "user") if capacity.fails_at else "not found"),
                    ("Range", _range(*capacity.interval) if capacity.interval else None),
                    ("Supported", f"yes, at {confidence}" if capacity.supported else f"not at {confidence}"),
                    ("Limited by", capacity.limited_by),
                    ("Runs", f"{sum(len(point.runs) for point in points):,}"),
                ]
            )

    def figure(self, name: str) -> Content:
        if (chart := self._charts.get(name)) is None:
            return None
        lead = tag("strong", f"Figure {next(self._numbers)}. {chart.title}. ")
        drawing = tag("div", chart.inline(), class_="scroll")
        return tag("figure", drawing, tag("figcaption", lead, chart.caption), id=f"figure-{name}")


def _range(fewest: int, most: int | None) -> str:
    return f"{fewest:,} or more users" if most is None else f"{fewest:,} to {count_of(most, 'user')}"


def _with_runs(entry: Entry) -> Content:
    runs = count_of(sum(run.counted for run in entry.point.runs), "run")
    settings = entry.settings.values() if entry.point.name else ()
    return [entry.label, tag("small", shortened(", ".join([runs, *settings]), 200))]


def _step_row(entry: Entry, step: StepFigures) -> list[Content]:
    spread, reason = step.transition_ms, step.unavailable.get("transitionMs", "")
    return [
        point_name(entry),
        str(step.step),
        f"{spread.count if spread else 0:,}",
        milliseconds(spread.p50 if spread else None, reason),
        milliseconds(spread.max if spread else None, reason),
        share_of(step.step_counts.rewound, step.step_counts.tried),
        share_of(step.users.gave_up, step.users.started),
    ]


def _tail_row(entry: Entry) -> list[Content]:
    point, shares = entry.point, entry.point.experience_shares or {}
    return [
        point_name(entry),
        cells.round_trip(point, "feedbackRich", "p99"),
        *map(percent, (shares.get("flawless"), shares.get("impaired"), shares.get("unusable"))),
        cells.round_trip(point, "feedbackPoor", "p99"),
        missing("it was not recorded") if point.frames.skipped is None else f"{point.frames.skipped:,}",
        f"{point.tasks.finished:,} of {point.tasks.started:,}",
        f"{point.tasks.seconds.p50:,.1f}" if point.tasks.seconds else missing("no task was finished"),
    ]


def _resource_row(entry: Entry, pool: PoolFigures) -> list[Content]:
    def level(value: Level | None, factor: float, decimals: int) -> Content:
        if value is None:
            return missing()
        mean, peak = (f"{number * factor:,.{decimals}f}" for number in (value.mean, value.max))
        return [mean, tag("small", f"peak {peak}")]

    used = pool.resources
    place = " on ".join(filter(None, (count_of(pool.instances, "instance"), ", ".join(pool.nodes))))
    return [
        point_name(entry),
        [pool.name, tag("small", shortened(place, 80))],
        level(used.cpu_cores, 1, 2),
        percent(used.cpu_share),
        percent(used.throttled_share),
        level(used.memory_bytes, 2**-20, 0),
        level(used.received_bits_per_second, 1e-6, 1),
        level(used.gpu_utilization, 100, 0),
    ]
