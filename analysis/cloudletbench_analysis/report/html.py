"""Renders the report: one file that needs neither a network nor scripts."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

import cloudletbench
from cloudletbench.files import replacing
from cloudletbench.text.display import count_of, printable, shortened
from cloudletbench_analysis.report.charts.canvas import Chart
from cloudletbench_analysis.report.charts.catalogue import (
    MAX_EXPERIMENTS_IN_DETAIL,
    anchor_of,
    application_charts,
    leading_chart,
    own_name,
    site_charts,
)
from cloudletbench_analysis.report.sections import (
    accuracy,
    applications,
    backend_metrics,
    compression,
    device,
    evidence,
    generation,
    opening,
    options,
    paper,
    search,
    setting,
    users,
)
from cloudletbench_analysis.report.terms import Glossary
from cloudletbench_analysis.sources.entries import application_entries, list_entries
from cloudletbench_analysis.sources.source import by_application, read_sources
from cloudletbench_analysis.summary.messages import all_converse, worded
from cloudletbench_analysis.summary.summarise import Source

_HINTS = {
    "Applications": "Each application beside the others, and what it costs them",
    "Scores": "How well each model did, before and after it adapted",
    "Methods by domain": "The table that papers print",
    "Differences": "Whether one setting beats another by more than chance",
    "Cost": "The time, memory and energy that adapting took",
    "Models and methods": "Their sizes, settings and losses",
    "Misses": "Where the objective is not met, and why",
    "Serving": "How right and how quick the model was as the scenes changed",
    "Accuracy": "How right the answers were",
    "Agreement": "How far the answers matched those of an unhurried backend",
    "Users": "How users differed, who fared worst, and every check of the objective",
    "Streams": "How soon frames were answered, and how many in time",
    "Round trips": "How long frames took, with and without feedback",
    "Replies": "How soon replies began, and how they went on",
    "Goodput": "How many replies a second were good enough",
    "Conversations": "How replies changed as conversations grew",
    "Components": "Where the time went: the way there, the backend, the way back",
    "Transitions": "How long the feedback for each step took",
    "Distributions": "The slowest frames, and how the service felt",
    "People": "How long tasks took, and the mistakes on the way",
    "Metrics": "Every figure that summary.json has",
    "Timeline": "One run from start to end",
    "Groups": "Each group of users by itself",
    "Cloudlets": "What the backends used and reported",
    "Emulator nodes": "Each machine that played users by itself",
    "Pruning": "The smaller model beside the whole one",
    "Quantisation": "The 8-bit model beside the float one",
    "Capacity search": "Which numbers of users were tried",
    "Footprint": "What the application costs, for a simulation",
    "Validity": "The checks on the measurement itself",
    "Provenance": "What ran, where, and with which settings",
}
"""What each section is for, beside its title while it is folded."""


def write_report(folders: Sequence[Path | Source], target: Path) -> None:
    """Raises InputError for a folder that holds no readable results, and RunError if it cannot write."""
    page = _page(read_sources(folders))
    with replacing(target) as file:
        file.write(page.encode())


def _page(sources: Sequence[Source]) -> str:
    parts = by_application(sources)
    own_charts = {title: application_charts(title, own) for title, own in parts.items()}
    scopes = [_scope(own, own_charts[title]) | {"scope": title} for title, own in parts.items()]
    charts = site_charts(sources)
    page = _templates().get_template("page.html")
    return printable(
        page.render(
            _scope(sources, charts),
            lead=leading_chart(sources, charts | own_charts.get("", {})),
            glossary=Glossary(),
            scope="",
            scopes=scopes,
            unmixed=application_entries(sources),
            figure_numbers=itertools.count(1),
        )
    )


def _scope(sources: Sequence[Source], charts: dict[str, Chart]) -> dict[str, Any]:
    entries = list_entries(sources)
    conversations = (
        all_converse(entry.point for entry in entries)
        if entries
        else all(source.summary.objective.has_conversations for source in sources)
    )
    words = functools.partial(worded, conversations=conversations)
    return {"sources": sources, "entries": entries, "charts": charts, "words": words}


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(shortened=shortened, count_of=count_of, next=next, anchor_of=anchor_of)
    templates.globals.update(
        accuracy=accuracy, device=device, evidence=evidence, opening=opening, options=options, users=users
    )
    templates.globals.update(
        backend_metrics=backend_metrics, generation=generation, applications=applications, paper=paper
    )
    templates.globals.update(
        compression=compression,
        search=search,
        setting=setting,
        hints=_HINTS,
        own_name=own_name,
        most_in_detail=MAX_EXPERIMENTS_IN_DETAIL,
        version=cloudletbench.__version__,
    )
    return templates
