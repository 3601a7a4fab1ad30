"""The figures that a set of experiments gives."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cloudletbench_analysis.report.charts.breakdowns import components, transitions, turns
from cloudletbench_analysis.report.charts.canvas import Chart
from cloudletbench_analysis.report.charts.device import device_charts
from cloudletbench_analysis.report.charts.options import options_chart
from cloudletbench_analysis.report.charts.round_trips import by_point, distributions, parts, search
from cloudletbench_analysis.report.charts.side_by_side import NAME as SIDE_BY_SIDE
from cloudletbench_analysis.report.charts.side_by_side import side_by_side
from cloudletbench_analysis.report.charts.throughput import throughput
from cloudletbench_analysis.report.charts.timeline import served_timeline, timeline
from cloudletbench_analysis.report.timings import (
    LATENCIES,
    LATENCY,
    RICH,
    ROUND_TRIPS,
    TimingSet,
    token_times,
    with_timing,
)
from cloudletbench_analysis.sources.entries import (
    PART_KINDS,
    Entry,
    list_entries,
    with_conversations,
    with_frames,
    with_generation,
    with_groups,
    with_users,
)
from cloudletbench_analysis.sources.source import by_application
from cloudletbench_analysis.summary.summarise import Source

MAX_EXPERIMENTS_IN_DETAIL = 4


def list_charts(sources: Sequence[Source]) -> dict[str, Chart]:
    """All, by the names of their files."""
    own = (application_charts(title, each) for title, each in by_application(sources).items())
    return {chart.name: chart for charts in (*own, site_charts(sources)) for chart in charts.values()}


def application_charts(title: str, sources: Sequence[Source]) -> dict[str, Chart]:
    """By kind. `title` is that of `by_application`."""
    entries = list_entries(sources)
    charts, entries = device_charts(entries), with_users(entries)
    if own := with_timing(entries, RICH):
        charts += [*_of_times(sources, own, ROUND_TRIPS), transitions(sources, own)]
    if own := with_timing(entries, LATENCY):
        charts += _of_times(sources, own, LATENCIES)
    if own := with_frames(entries):
        charts.append(components(with_groups(own)))
    if own := with_generation(entries):
        charts += [*_of_times(sources, own, token_times(own)), throughput(own)]
        charts.append(turns(sources, with_conversations(own)))
    for source in sources[:MAX_EXPERIMENTS_IN_DETAIL]:
        own = [entry for entry in entries if entry.source is source]
        charts.append(served_timeline(own_name("served", source, sources), source, own))
        charts.append(timeline(own_name("timeline", source, sources), source, own))
    found = {chart.name: chart.marked(sources) for chart in charts if chart}
    if not title:
        return found
    return {
        kind: replace(chart, name=f"{anchor_of(title)}-{kind}", title=f"{chart.title} ({title})")
        for kind, chart in found.items()
    }


def anchor_of(title: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", title.lower()))


def site_charts(sources: Sequence[Source]) -> dict[str, Chart]:
    """By name: those of all applications together, as a search is."""
    charts = [
        search(own_name("capacity", source, sources), source, is_alone=len(sources) == 1)
        for source in sources[:MAX_EXPERIMENTS_IN_DETAIL]
    ]
    charts.append(side_by_side(sources))
    for source in sources:
        charts.append(options_chart(own_name("options", source, sources), source, is_alone=len(sources) == 1))
    return {chart.name: chart.marked(sources) for chart in charts if chart}


def leading_chart(sources: Sequence[Source], charts: Mapping[str, Chart]) -> Chart | None:
    """The one that best shows the answer. `charts` are the site's, and those of what is not mixed."""
    entries = list_entries(sources)
    is_alone, summary = len(sources) == 1, sources[0].summary
    if is_alone and "served" in charts and not summary.searches and SIDE_BY_SIDE not in charts:
        brief = served_timeline("served-in-brief", sources[0], entries, in_brief=True)
        return brief and brief.marked(sources)
    names = ["options", SIDE_BY_SIDE]
    if len(entries) == 1 and len(entries[0].point.groups) == 1:  # There is nothing to set it against.
        names += ["distributions", "latency-distributions", "token-distributions"]
    names += ["round-trips", "latency", "tokens", "scores"]
    return next((charts[name] for name in names if name in charts), None)


def _of_times(sources: Sequence[Source], entries: Sequence[Entry], shown: TimingSet) -> list[Chart | None]:
    return [
        by_point(sources, with_timing(with_groups(entries), shown.timings[0]), shown),
        distributions(sources, entries, shown),
        *(parts(sources, entries, kind, shown) for kind in PART_KINDS),
    ]


def own_name(kind: str, source: Source, sources: Sequence[Source]) -> str:
    """Of a figure that each experiment has its own of."""
    return f"{kind}-{sources.index(source) + 1}" if len(sources) > 1 else kind
