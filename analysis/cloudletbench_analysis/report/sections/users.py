"""The tables of points that had users. One that does not apply has no rows."""

import re
from collections.abc import Callable, Iterator, Sequence

from cloudletbench.results.accuracy import common_scoring, titled
from cloudletbench.results.figures import (
    Figures,
    Level,
    OverUsers,
    PoolFigures,
    StepFigures,
    StreamFigures,
    value_at,
)
from cloudletbench.results.metric_kinds import Metric
from cloudletbench.results.metrics import applies_to_conversations, key_metrics, published
from cloudletbench.results.summary import Bounds, Scope
from cloudletbench.text.display import count_of, shortened
from cloudletbench_analysis.report.cells import (
    KINDS,
    Cell,
    Row,
    Table,
    Value,
    badge,
    detailed,
    median_cell,
    metric_cell,
    milliseconds,
    missing,
    number,
    numbers,
    percent,
    point_name,
    point_with_runs,
    round_trip,
    share_of,
    time_cell,
    verdict,
)
from cloudletbench_analysis.report.timings import (
    LATENCY,
    RESPONSES,
    RICH,
    Timing,
    frame_kinds,
    mean_ms,
    response_of,
    with_timing,
)
from cloudletbench_analysis.sources.entries import (
    Entry,
    PartKind,
    left_out,
    list_parts,
    most_relevant,
    tail_figure,
    with_frames,
    with_groups,
    with_users,
)
from cloudletbench_analysis.summary.messages import (
    all_converse,
    criterion_title,
    describe_losses,
    describe_replicas,
    describe_user,
    worded,
)
from cloudletbench_analysis.summary.summarise import Source

_MAX_POINTS, _MAX_ROWS = 30, 60
_WORST_OF_A_POINT, _MAX_COLUMNS, _MAX_POINTS_WITH_CRITERIA = 5, 6, 6
_OF_TASKS = ("stepCounts.", "tasks.rewinds", "tasks.mistakes")
_WAYS = ("uplink", "processing", "downlink")


class Tables:
    def __init__(self, sources: Sequence[Source], entries: Sequence[Entry]) -> None:
        self._entries = with_users(entries)
        self._with_frames = with_frames(entries)
        self._with_tasks, self._streaming = (with_timing(entries, timing) for timing in (RICH, LATENCY))
        self._shown = most_relevant(self._with_tasks, _MAX_ROWS)
        self.waits_for = [timing.name for timing in RESPONSES if with_timing(entries, timing)]
        self.all_converse = all_converse(entry.point for entry in self._entries)
        self._tail = tail_figure(sources)
        self._headings = numbers(["Rich frames", "Rich p50 (ms)", f"Rich {self._tail} (ms)", "Poor p50 (ms)"])
        self._headings += ["#Judged (ms)", "#Lost", "#Rewound", "#Gave up", "Objective"]
        times = (f"Latency {figure} (ms)" for figure in ("p50", self._tail))
        self._latency_headings = [
            *numbers(["Planned frames", *times, "Judged (ms)", "Late", "Lost"]),
            "Objective",
        ]
        self._spreads = {e: e.point.over_users for e in self._entries if e.point.over_users}
        self._spreads_shown = most_relevant(list(self._spreads), _MAX_POINTS)

    def round_trips(self) -> Table:
        rows = (
            [point_with_runs(entry), *self._round_trip_cells(entry, entry.point)] for entry in self._shown
        )
        return Table(["Point", *self._headings], rows, left_out(len(self._shown), len(self._with_tasks)))

    def parts(self, kind: PartKind) -> Table:
        return parts_table(self._with_tasks, kind, self._headings, self._round_trip_cells, RICH)

    def latency_parts(self, kind: PartKind) -> Table:
        return parts_table(self._streaming, kind, self._latency_headings, self._latency_cells, LATENCY)

    def latencies(self) -> Table:
        shown = most_relevant(self._streaming, _MAX_ROWS)
        rows = ([point_with_runs(entry), *self._latency_cells(entry, entry.point)] for entry in shown)
        return Table(["Point", *self._latency_headings], rows, left_out(len(shown), len(self._streaming)))

    def _latency_cells(self, entry: Entry, figures: Scope) -> Row:
        late = next((each.share for each in figures.criteria if each.name == LATENCY.criterion), None)
        return [
            number(value_at(figures, "stream.planned"), ","),
            *(time_cell(figures, LATENCY.path, figure) for figure in ("p50", self._tail)),
            judged_cell(figures, LATENCY, entry.source.summary.objective),
            percent(late, "no frame was planned"),
            share_of(figures.frames.lost, figures.frames.sent),
            verdict(figures.objective_met, valid=entry.point.valid),
        ]

    def _round_trip_cells(self, entry: Entry, figures: Scope) -> Row:
        return [
            f"{figures.feedback_rich.count:,}",
            round_trip(figures, "feedbackRich", "p50"),
            round_trip(figures, "feedbackRich", self._tail),
            round_trip(figures, "feedbackPoor", "p50"),
            judged_cell(figures, RICH, entry.source.summary.objective),
            share_of(figures.frames.lost, figures.frames.sent),
            share_of(figures.step_counts.rewound, figures.step_counts.tried),
            share_of(figures.users.gave_up, figures.users.started),
            verdict(figures.objective_met, valid=entry.point.valid),
        ]

    def unmet(self) -> list[str]:
        unmet = [entry for entry in self._entries if entry.point.valid and not entry.point.objective_met]
        shown = most_relevant(unmet, 8) if len(self._entries) > 1 else []
        return [f"At {entry.label}, {shortened(entry.point.objective_message, 600)}." for entry in shown]

    def components(self) -> Table:
        def mean(entry: Entry, kinds: Sequence[str], way: str) -> Value:
            point, paths = entry.point, [f"{kind}.{way}Ms" for kind in kinds]
            value = milliseconds(mean_ms(point, kinds, f"{way}Ms"), point.unavailable.get(paths[-1]))
            is_uncertain = any(value_at(point, f"{path}.uncertain") for path in paths)
            return f"≈{value}" if is_uncertain and isinstance(value, str) else value

        shown = most_relevant(self._with_frames, _MAX_ROWS)
        kinds = frame_kinds(shown).values()
        rows = ([point_name(e), *(mean(e, own, way) for own in kinds for way in _WAYS)] for e in shown)
        leads = ("Rich ", "Poor ") if len(kinds) > 1 else ("",)
        return Table(["Point", *numbers((lead + way).capitalize() for lead in leads for way in _WAYS)], rows)

    def steps(self) -> Table:
        headings = ["Point", "#Step", "#Transitions", "#Median (ms)", "#Slowest (ms)", "#Rewound", "#Gave up"]
        return steps_table(self._with_tasks, headings, _step_row, "steps")

    def tails(self) -> Table:
        headings = ["Point", "#Rich p99 (ms)", "#Flawless", "#Impaired", "#Unusable", "#Poor p99 (ms)"]
        return Table(
            [*headings, "#Skipped frames", "#Tasks finished", "#Median task (s)"], map(_tail_row, self._shown)
        )

    def resources(self) -> Table:
        pools, omitted = list_parts(self._entries, "pools", _MAX_ROWS)
        headings = ["Point", "Pool", "#CPU (cores)", "#Of its CPU", "#Throttled", "#Memory (MiB)"]
        headings += ["#In (Mbit/s)", "#GPU (%)"]
        rows = [_resource_row(entry, pool) for entry, pool in pools if isinstance(pool, PoolFigures)]
        return Table(headings, rows, omitted)

    def tasks(self) -> Table:
        entries = self._with_tasks
        shown = most_relevant(entries, _MAX_POINTS)
        headings = ["Point", "#Finished", "#Task (s)", "#Work (s)", "#Time-to-feedback (ms)", "#Rewinds"]
        headings += ["#Mistakes", "#Abandoned", "#Frames a task", "#Energy a task (mJ)"]
        rows = ([name, *_task_cells(figures)] for name, figures in _groups(shown) if not figures.stream)
        return Table(headings, rows, left_out(len(shown), len(entries)))

    def streams(self) -> Table:
        entries = self._streaming
        shown = most_relevant(entries, _MAX_POINTS)
        headings = [
            "Point",
            "#Deadline (ms)",
            "#Delivered fps",
            "#From capture (ms)",
            "#Missed",
            "#Answered late",
        ]
        headings += ["#Lost", "#Skipped", "#Power (mW)"]
        rows = ([name, *_stream_cells(each, each.stream)] for name, each in _groups(shown) if each.stream)
        return Table(headings, rows, left_out(len(shown), len(entries)))

    def over_users(self) -> Table:
        headings = ["Point", "#Unserved", "#Best user (ms)", "#Median user (ms)", "#Worst user (ms)"]
        headings += ["#Late, median user", "#Late, worst user"]
        rows = (_over_users_row(entry, self._spreads[entry]) for entry in self._spreads_shown)
        return Table(headings, rows, left_out(len(self._spreads_shown), len(self._spreads)))

    def remarks(self) -> list[str]:
        return [
            f"At {entry.label}, {remark}."
            for entry in self._spreads_shown
            for remark in (entry.point.unsteadiness, describe_losses(entry.point))
            if remark
        ]

    def worst_users(self) -> Table:
        rows = (
            [
                point_name(entry),
                describe_user(user, entry.point),
                milliseconds(user.time_ms, "no answer came"),
                f"{_fault(user.criterion, entry)}: {percent(user.share)}" if user.criterion else "none",
                badge("unserved" if user.unserved else "served", not user.unserved),
            ]
            for entry in most_relevant(self._spreads_shown, _MAX_ROWS // _WORST_OF_A_POINT)
            for user in self._spreads[entry].worst[:_WORST_OF_A_POINT]
        )
        return Table(["Point", "User", "#Time (ms)", "Worst fault", "Service"], rows)

    def instances(self) -> Table:
        headings = [
            "#Users",
            "#Unserved",
            self._worded("#Frames"),
            "#Lost",
            "#Judged (ms)",
            "Objective",
        ]
        return parts_table(list(self._spreads), "instances", headings, _instance_cells)

    def criteria(self) -> Table:
        rows = (
            [
                point_name(entry),
                _fault(criterion.name, entry),
                f"{criterion.bad:,} of {criterion.total:,}",
                percent(criterion.share),
                percent(criterion.limit),
                verdict(criterion.met, valid=entry.point.valid),
            ]
            for entry in most_relevant(self._spreads_shown, _MAX_POINTS_WITH_CRITERIA)
            for criterion in entry.point.criteria
        )
        return Table(["Point", "Criterion", "#Events", "#Share", "#Limit", "Kept"], rows)

    def metrics(self, *, key: bool) -> Table:
        """Of the declared metrics, those that have a worse way or else the others, if any point has them."""
        points = most_relevant(self._entries, _MAX_COLUMNS)
        columns = with_groups(points) if points else []
        figures = [entry.point for entry in columns]
        scoring = common_scoring(point.accuracy for point in figures)
        # The metrics cannot be pooled here, so streams that got both kinds of frame are shown both.
        kinds = [
            kind for kind in KINDS if self._with_tasks or any(value_at(p, f"{kind}.rttMs") for p in figures)
        ]

        def title(metric: Metric) -> str:
            plain = re.sub("^feedback-(rich|poor) ", "", metric.title)
            return self._worded(titled(metric.title if len(kinds) > 1 else plain, scoring))

        def applies(metric: Metric) -> bool:
            section = metric.path.partition(".")[0]
            if section in KINDS and not self.all_converse:
                return section in kinds and (len(kinds) > 1 or not metric.path.endswith(".count"))
            if self.all_converse:
                return applies_to_conversations(metric.path)
            return bool(self._with_tasks) or not metric.path.startswith(_OF_TASKS)

        rows = (
            [
                detailed(title(metric), metric.path),
                *(metric_cell(p, metric, self._tail) for p in figures),
            ]
            for metric in published()
            if (metric in key_metrics()) == key
            and applies(metric)
            and any(value_at(point, metric.path) is not None for point in figures)
        )
        labels = (shortened(e.label, 40) + ("" if e.point.valid else " (not valid)") for e in columns)
        return Table(["Metric", *numbers(labels)], rows, left_out(len(points), len(self._entries)))

    def _worded(self, text: str) -> str:
        return worded(text, conversations=self.all_converse)


def judged_cell(figures: Scope, timing: Timing, objective: Bounds) -> Value:
    """The time that the verdict uses, over its bound."""
    bound = timing.bound_of(figures, objective)
    time: Value = missing("the users of each kind are judged by their own time; see the groups")
    if response_of(figures) is timing:
        time = milliseconds(figures.objective_rtt_ms, figures.unavailable.get("objectiveRttMs"))
    return detailed(time, f"p{objective.percentile:g}, bound {bound:,g}" if bound else None)


def _fault(criterion: str, entry: Entry) -> str:
    return criterion_title(criterion, entry.point)


def parts_table(
    entries: Sequence[Entry],
    kind: PartKind,
    headings: list[str],
    cells: Callable[[Entry, Scope], Row],
    timing: Timing | None = None,
) -> Table:
    """With a `timing`, of the parts that have it."""
    divided = [entry for entry in entries if len(getattr(entry.point, kind)) > 1]
    shown, omitted = list_parts(divided, kind, _MAX_ROWS)
    shown = [(entry, part) for entry, part in shown if timing is None or timing.applies(part)]
    rows = ([detailed(part.name, entry.label), *cells(entry, part)] for entry, part in shown)
    return Table([kind[:-1].capitalize(), *headings], rows, omitted)


def steps_table(
    entries: Sequence[Entry], headings: list[str], row: Callable[[Entry, StepFigures], Row], noun: str
) -> Table:
    steps = sum(len(entry.point.steps) for entry in entries)
    points = most_relevant(entries, max(1, _MAX_ROWS * len(entries) // max(1, steps)))
    rows = [row(entry, step) for entry in points for step in entry.point.steps][: 2 * _MAX_ROWS]
    return Table(headings, rows, left_out(len(rows), steps, noun))


def _groups(entries: Sequence[Entry]) -> Iterator[tuple[Cell, Scope]]:
    for entry in entries:
        if len(entry.point.groups) > 1:
            yield from ((point_name(entry, group.name), group) for group in entry.point.groups)
        else:
            yield point_name(entry), entry.point


def _step_row(entry: Entry, step: StepFigures) -> Row:

    return [
        point_name(entry),
        str(step.step),
        f"{value_at(step, 'transitionMs.count') or 0:,}",
        *(_time(step, "transitionMs", figure) for figure in ("p50", "max")),
        share_of(step.step_counts.rewound, step.step_counts.tried),
        share_of(step.users.gave_up, step.users.started),
    ]


def _tail_row(entry: Entry) -> Row:
    point, shares = entry.point, entry.point.experience_shares or {}
    return [
        point_name(entry),
        round_trip(point, "feedbackRich", "p99"),
        *map(percent, (shares.get("flawless"), shares.get("impaired"), shares.get("unusable"))),
        round_trip(point, "feedbackPoor", "p99"),
        number(point.frames.skipped, ",", "it was not recorded"),
        f"{point.tasks.finished:,} of {point.tasks.started:,}",
        number(point.tasks.seconds.p50 if point.tasks.seconds else None, ",.1f", "no task was finished"),
    ]


def _resource_row(entry: Entry, pool: PoolFigures) -> Row:
    def level(value: Level | None, factor: float, decimals: int) -> Cell:
        if value is None:
            return missing()
        return detailed(f"{value.mean * factor:,.{decimals}f}", f"peak {value.max * factor:,.{decimals}f}")

    used = pool.resources
    members = describe_replicas(pool.replicas) if pool.replicas else count_of(pool.instances, "instance")
    place = (", on " if pool.replicas else " on ").join(filter(None, (members, ", ".join(pool.nodes))))
    return [
        point_name(entry),
        detailed(pool.name, shortened(place, 140 if pool.replicas else 80)),
        level(used.cpu_cores, 1, 2),
        percent(used.cpu_share),
        percent(used.throttled_share),
        level(used.memory_bytes, 2**-20, 0),
        level(used.received_bits_per_second, 1e-6, 1),
        level(used.gpu_utilization, 100, 0),
    ]


def _task_cells(figures: Scope) -> Row:
    counts = (f"tasks.{name}" for name in ("rewinds", "mistakes", "abandoned"))
    return [
        f"{figures.tasks.finished:,} of {figures.tasks.started:,}",
        *(median_cell(figures, path, 1) for path in ("tasks.seconds", "workSeconds")),
        median_cell(figures, "timeToFeedbackMs", 0),
        *(number(value_at(figures, path), ",", figures.unavailable.get(path)) for path in counts),
        *(median_cell(figures, path, 0) for path in ("tasks.framesSent", "tasks.energyMillijoules")),
    ]


def _time(figures: Figures, path: str, figure: str) -> Value:
    return milliseconds(value_at(figures, f"{path}.{figure}"), figures.unavailable.get(path))


def _stream_cells(figures: Scope, stream: StreamFigures) -> Row:
    why, fps = figures.unavailable.get, stream.delivered_fps
    return [
        milliseconds(stream.deadline_ms),
        missing(why("stream.deliveredFps"))
        if fps is None
        else detailed(f"{fps:,.1f}", f"of {stream.planned_fps:g}"),
        median_cell(figures, "stream.latencyMs", 1),
        share_of(stream.missed, stream.planned),
        *(f"{count:,}" for count in (stream.late, stream.lost, stream.skipped)),
        number(figures.tasks.mean_milliwatts, ",.1f", why("tasks.meanMilliwatts")),
    ]


def _over_users_row(entry: Entry, spread: OverUsers) -> Row:
    times, late, none = spread.time_ms, spread.late_percent, "no user has such a time"
    worst = milliseconds(times.max if times else None, none)
    if spread.unanswered:
        worst = detailed(missing("no answer came"), f"for {spread.unanswered:,}")
    return [
        point_name(entry),
        share_of(entry.point.unserved_users, entry.point.users.started),
        *(milliseconds(getattr(times, figure, None), none) for figure in ("min", "p50")),
        worst,
        *(percent(getattr(late, figure) / 100 if late else None, none) for figure in ("p50", "max")),
    ]


def _instance_cells(entry: Entry, part: Scope) -> Row:
    return [
        *(f"{count:,}" for count in (part.users.started, part.unserved_users, part.frames.sent)),
        share_of(part.frames.lost, part.frames.sent),
        milliseconds(part.objective_rtt_ms, part.unavailable.get("objectiveRttMs")),
        verdict(part.objective_met, valid=entry.point.valid),
    ]
