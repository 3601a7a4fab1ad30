"""Puts the report together: one file that needs neither a network nor scripts."""

from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import cloudletbench
from cloudletbench.results.files import ResultsFolder
from cloudletbench_analysis.report.device import DeviceFindings
from cloudletbench_analysis.report.entries import list_entries
from cloudletbench_analysis.report.findings import Findings
from cloudletbench_analysis.report.footprint import footprints
from cloudletbench_analysis.report.markup import Html, joined, tag
from cloudletbench_analysis.report.opening import opening
from cloudletbench_analysis.report.people import people, streams
from cloudletbench_analysis.report.provenance import provenance
from cloudletbench_analysis.report.served import serving
from cloudletbench_analysis.report.source import Source, read_sources
from cloudletbench_analysis.report.users import users
from cloudletbench_analysis.report.validity import validity

_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<link rel="icon" href="data:,">'
)


def write_report(folders: Sequence[Path | Source], target: Path) -> None:
    """Raises InputError for a folder that holds no readable results, and RunError if it cannot write."""
    ResultsFolder(target.parent).put(target.name, _page(read_sources(folders)).encode())


def _page(sources: Sequence[Source]) -> str:
    entries = list_entries(sources)
    findings = Findings(sources, entries)
    contents = {
        **DeviceFindings(entries, findings.figure).sections(),
        "Serving": serving(sources, entries, findings.figure),
        "Users": users(entries),
        "Streams": streams(entries),
        "Round trips": findings.round_trips(),
        "Components": findings.components(),
        "Transitions": findings.transitions(),
        "Distributions": findings.distributions(),
        "People": people(entries),
        "Timeline": findings.timelines(),
        "Groups": findings.parts("groups"),
        "Cloudlets": findings.cloudlets(),
        "Emulator nodes": findings.parts("nodes"),
        "Capacity search": findings.searches(),
        "Footprint": footprints(sources),
        "Validity": validity(sources, entries),
        "Provenance": provenance(sources),
    }
    sections = {title: body for title, content in contents.items() if (body := joined(content))}
    style = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    title = f"{', '.join(source.name for source in sources)} · cloudletbench"
    links = (tag("a", title, href=f"#{_anchor(title)}") for title in sections)
    page = [
        tag("header", opening(sources), tag("nav", links)),
        tag(
            "main", (tag("section", tag("h2", t), content, id=_anchor(t)) for t, content in sections.items())
        ),
        tag("footer", f"Written by cloudletbench {cloudletbench.__version__}."),
    ]
    head = tag("head", _HEAD, tag("title", title), tag("style", Html(style)))
    return f"<!DOCTYPE html>\n{tag('html', head, tag('body', page), lang='en')}\n"


def _anchor(title: str) -> str:
    return title.lower().replace(" ", "-")
