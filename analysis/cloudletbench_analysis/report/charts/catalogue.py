"""The figures that a set of experiments gives."""

from collections.abc import Sequence

from cloudletbench_analysis.report.charts.breakdowns import components, transitions
from cloudletbench_analysis.report.charts.canvas import Chart
from cloudletbench_analysis.report.charts.device import device_charts
from cloudletbench_analysis.report.charts.options import options_chart
from cloudletbench_analysis.report.charts.round_trips import distributions, parts, round_trips, search
from cloudletbench_analysis.report.charts.timeline import served_timeline, timeline
from cloudletbench_analysis.sources.entries import PART_KINDS, Entry, with_groups, with_users
from cloudletbench_analysis.summary.summarise import Source

MAX_EXPERIMENTS_IN_DETAIL = 4


def list_charts(sources: Sequence[Source], entries: Sequence[Entry]) -> dict[str, Chart]:
    """By name."""
    charts, entries = device_charts(entries), with_users(entries)
    if entries:
        compared = with_groups(entries)
        charts += [round_trips(sources, compared), components(compared), transitions(sources, entries)]
        charts += [distributions(sources, entries), *(parts(sources, entries, kind) for kind in PART_KINDS)]
    for source in sources[:MAX_EXPERIMENTS_IN_DETAIL]:
        own = [entry for entry in entries if entry.source is source]
        charts.append(served_timeline(own_name("served", source, sources), source, own))
        charts.append(timeline(own_name("timeline", source, sources), source, own))
        charts.append(search(own_name("capacity", source, sources), source, is_alone=len(sources) == 1))
    for source in sources:
        charts.append(options_chart(own_name("options", source, sources), source, is_alone=len(sources) == 1))
    return {chart.name: chart.marked(sources) for chart in charts if chart}


def own_name(kind: str, source: Source, sources: Sequence[Source]) -> str:
    """Of a figure that each experiment has its own of."""
    return f"{kind}-{sources.index(source) + 1}" if len(sources) > 1 else kind
