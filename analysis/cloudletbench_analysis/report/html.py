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
    own_name,
    search_charts,
)
from cloudletbench_analysis.report.sections import (
    accuracy,
    applications,
    backend_metrics,
    device,
    evidence,
    generation,
    opening,
    options,
    paper,
    quantisation,
    users,
)
from cloudletbench_analysis.sources.entries import application_entries, list_entries
from cloudletbench_analysis.sources.source import by_application, read_sources
from cloudletbench_analysis.summary.messages import all_converse, worded
from cloudletbench_analysis.summary.summarise import Source


def write_report(folders: Sequence[Path | Source], target: Path) -> None:
    """Raises InputError for a folder that holds no readable results, and RunError if it cannot write."""
    page = _page(read_sources(folders))
    with replacing(target) as file:
        file.write(page.encode())


def _page(sources: Sequence[Source]) -> str:
    scopes = [
        _scope(own, application_charts(title, own)) | {"scope": title}
        for title, own in by_application(sources).items()
    ]
    page = _templates().get_template("page.html")
    return printable(
        page.render(
            _scope(sources, search_charts(sources)),
            scope="",
            scopes=scopes,
            unmixed=application_entries(sources),
            figure_numbers=itertools.count(1),
            sections=[],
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
        extensions=["jinja2.ext.do"],
    )
    templates.filters.update(shortened=shortened, count_of=count_of, next=next, anchor_of=anchor_of)
    templates.globals.update(
        accuracy=accuracy, device=device, evidence=evidence, opening=opening, options=options, users=users
    )
    templates.globals.update(
        backend_metrics=backend_metrics, generation=generation, applications=applications, paper=paper
    )
    templates.globals.update(
        quantisation=quantisation,
        own_name=own_name,
        most_in_detail=MAX_EXPERIMENTS_IN_DETAIL,
        version=cloudletbench.__version__,
    )
    return templates
