"""Does what the guides to your own service and to users who follow steps say, with their own commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.local.lab import Lab
from tests.support_manual import GUIDES, blocks, saved_files

SERVICE, STEPS = GUIDES / "your-application.md", GUIDES / "steps.md"
FILES = saved_files(SERVICE) | saved_files(STEPS)
# The only changes: a search of seconds, not minutes.
SHORTER = {
    "duration: 15s": "duration: 12s",
    "tap: true": "tap: true\n    warmup: 0s",
    "{maxUsers: 64, maxRuns: 12}": "{minUsers: 2, maxUsers: 2, maxRuns: 1}",
}


def commands_of(page):
    return "".join(blocks(page, "sh")).splitlines()


def follow(commands, files, folder):
    """Gives the exit statuses."""
    for name, text in files.items():
        (folder / name).write_text(text)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**Lab(folder).environment, "PATH": path}
    return [subprocess.run(each, shell=True, cwd=folder, env=environment).returncode for each in commands]


def test_from_a_service_and_a_video_to_a_capacity(tmp_path):
    files = dict(FILES)
    assert len(files["service.py"].splitlines()) <= 20
    for long, short in SHORTER.items():
        assert long in files["parcels.yaml"]
        files["parcels.yaml"] = files["parcels.yaml"].replace(long, short)
    # All of the first guide but its own search, which takes minutes.
    *preparation, search = commands_of(SERVICE)
    assert search.startswith("cloudletbench run own-service.yaml")

    *statuses, status = follow([*preparation, *commands_of(STEPS)], files, tmp_path)

    results = tmp_path / "results" / "parcels"
    summary = json.loads((results / "summary.json").read_text())
    (point,) = summary["points"]
    assert point["feedbackRich"]["count"] > 0
    assert (point["frames"]["lost"], point["users"]["gaveUp"]) == (0, 0)
    assert all(point["feedbackRich"][part]["p50"] > 0 for part in ("uplinkMs", "processingMs", "downlinkMs"))
    assert (results / "report.html").stat().st_size > 0
    assert (set(statuses), summary["phase"]) == ({0}, "Complete")
    # A busy machine may spoil the run, or slow the service beyond its bound.
    if point["valid"] and point["objectiveMet"] is not False:
        assert (status, summary["capacity"]["users"]) == (0, 2)
