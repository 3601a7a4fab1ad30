"""Writes what people read, during an Experiment or after it."""

from pathlib import Path

from cloudletbench.results import layout
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.summary import Summary
from cloudletbench_analysis.report.html import write_report
from cloudletbench_analysis.summary.summarise import read_provenance, summarise


def write_outputs(folder: Path) -> Summary:
    source = summarise(folder)
    files = ResultsFolder(folder)
    files.put(layout.SUMMARY, source.summary.to_json())
    # Read again, since the runner may have written its conclusion while the summary was made.
    stored = read_provenance(folder)
    learned = {name: getattr(source.provenance, name) for name in ("images", "congestion_control")}
    if (filled := stored.model_copy(update=learned)) != stored:
        files.put(layout.PROVENANCE, filled.to_json())
    write_report([source], folder / layout.REPORT)
    return source.summary
