"""Does what docs/guides/your-application.md says, with its own files and commands."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from cloudletbench.resources.backend import Backend
from tests.local.lab import Lab
from tests.support import REPOSITORY

GUIDE = (REPOSITORY / "docs/guides/your-application.md").read_text()
FILES = dict(re.findall(r"ave (?:it|this) as `(\S+)`[^`]*```\w+\n(.*?)```", GUIDE, re.DOTALL))
COMMANDS = "".join(re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)).splitlines()
# The only changes: a search of seconds, not minutes.
SHORTER = {
    "duration: 15s": "duration: 12s",
    "tap: true": "tap: true\n    warmup: 0s",
    "{maxUsers: 64, maxRuns: 12}": "{minUsers: 2, maxUsers: 2, maxRuns: 1}",
}


def test_from_a_service_and_a_video_to_a_capacity(tmp_path):
    files = dict(FILES)
    assert len(files["service.py"].splitlines()) <= 20
    for long, short in SHORTER.items():
        assert long in files["parcels.yaml"]
        files["parcels.yaml"] = files["parcels.yaml"].replace(long, short)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**Lab(tmp_path).environment, "PATH": path}

    statuses = [
        subprocess.run(command, shell=True, cwd=tmp_path, env=environment).returncode for command in COMMANDS
    ]

    summary = json.loads((tmp_path / "results" / "summary.json").read_text())
    (point,) = summary["points"]
    assert point["feedbackRich"]["count"] > 0
    assert (point["frames"]["lost"], point["users"]["gaveUp"]) == (0, 0)
    assert all(point["feedbackRich"][part]["p50"] > 0 for part in ("uplinkMs", "processingMs", "downlinkMs"))
    assert (tmp_path / "results" / "report.html").stat().st_size > 0
    assert (statuses[:-1], summary["phase"]) == ([0] * (len(COMMANDS) - 1), "Complete")
    # A busy machine may spoil the run, or slow the service beyond its bound.
    if point["valid"] and point["objectiveMet"] is not False:
        assert (statuses[-1], summary["capacity"]["users"]) == (0, 2)


def test_the_guides_template_can_replace_its_command():
    backend = list(yaml.safe_load_all(FILES["parcels.yaml"]))[-1]["spec"]["backend"]
    template = yaml.safe_load(re.findall(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[-1])
    assert Backend.parse({**backend, "command": None, **template}).port == 8000
