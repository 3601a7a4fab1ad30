"""Writes manifests, and runs the real command on them."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from cloudletbench.resources.base import API_VERSION

Json = dict[str, Any]

COMMAND = (sys.executable, "-m", "cloudletbench_cli")
FINISHED = (0, 3, 4)
"""Exit statuses. A run that missed its objective, or is not valid, has still done its work."""


def write_manifests(
    path: Path, *, trace: Json, population: Json, other_traces: Json | None = None, **experiment: Any
) -> Path:
    """`other_traces` are by name, for a sweep."""
    own = path.stem
    specs = [
        *(("TraceSet", name, spec) for name, spec in {own: trace, **(other_traces or {})}.items()),
        ("UserPopulation", own, population),
        ("Experiment", own, {"traceSet": own, "population": own, **experiment}),
    ]
    documents = [
        {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
        for kind, name, spec in specs
    ]
    path.write_text(yaml.safe_dump_all(documents))
    return path


def summary_of(*arguments: str | Path, out: Path) -> Json:
    command = [*COMMAND, *arguments, "--out", out, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in FINISHED:
        sys.exit(done.stderr)
    summary: Json = json.loads(done.stdout)
    return summary
