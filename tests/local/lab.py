import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import matplotlib
import pandas as pd
import yaml

from cloudletbench.traces.stored import write_trace
from cloudletbench.traces.trace import Trace
from tests.support import REPOSITORY
from tests.support_cli import invoke

COMMAND = [sys.executable, "-m", "cloudletbench_cli"]
WITHOUT_REPORT = [sys.executable, "-P", str(REPOSITORY / "tests" / "without_report.py")]


class Lab:
    """A folder with manifests, in which the real command runs."""

    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out"
        # Matplotlib would list the machine's fonts again for each new cache.
        fonts = {"MPLCONFIGDIR": matplotlib.get_cachedir()}
        self.environment = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache"), **fonts}

    def write(self, *, trace=None, step_frames=30, population=None, backend=(), **experiment):
        """`backend` is a Backend, or the options of tests/support_backend.py."""
        if trace is None:
            jpeg = b"\xff\xd8\xff" + bytes(20_000) + b"\xff\xd9"
            write_trace(Trace([[jpeg] * step_frames] * 3, 30.0), self.folder / "blank.trace")
            trace = {"recording": {"path": "blank.trace"}}
        if not isinstance(backend, dict):
            backend = counting_backend(*backend)
        specs = {
            "TraceSet": trace,
            "UserPopulation": {"users": 2, "arrival": {"window": "0s"}, **(population or {})},
            "Experiment": {"traceSet": "lab", "population": "lab", "backend": backend, **experiment},
        }
        documents = [
            {
                "apiVersion": "cloudletbench.dev/v1alpha1",
                "kind": kind,
                "metadata": {"name": "lab"},
                "spec": spec,
            }
            for kind, spec in specs.items()
        ]
        (self.folder / "lab.yaml").write_text(yaml.safe_dump_all(documents))
        return self

    def start(self, *options, manifest="lab.yaml", under=(), report=False):
        command = [
            *under,
            *(COMMAND if report else WITHOUT_REPORT),
            "run",
            manifest,
            "--out",
            self.out,
            "--json",
            *options,
        ]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, process_group=0, **pipes)

    def finish(self, process):
        stdout, stderr = process.communicate(timeout=280)
        return _result(process.returncode, stdout, stderr)

    def run(self, *options, **keywords):
        return self.finish(self.start(*options, **keywords))

    def wait_for(self, pattern):
        deadline = time.monotonic() + 60
        while not any(self.out.glob(pattern)):
            assert time.monotonic() < deadline, f"no {pattern}"
            time.sleep(0.05)

    def table(self, name):
        return pd.concat(pd.read_parquet(path) for path in sorted(self.out.rglob(f"{name}-*.parquet")))

    def record(self, path):
        return json.loads((self.out / path).read_text())


class InProcessLab(Lab):
    """`run` spares a new Python, and writes no report. Its backends and emulators are real processes."""

    def __init__(self, folder, monkeypatch):
        super().__init__(folder)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("XDG_CACHE_HOME", self.environment["XDG_CACHE_HOME"])
        monkeypatch.setattr("cloudletbench_analysis.outputs.write_report", lambda *_: None)

    def run(self, *options, manifest="lab.yaml"):
        done = invoke("run", manifest, "--out", self.out, "--json", *options)
        return _result(done.exit_code, done.stdout, done.stderr)


def _result(status, stdout, stderr):
    print(stderr)
    assert "Traceback" not in stderr
    summary = json.loads(stdout) if stdout else None
    point = summary["points"][0] if summary and summary["points"] else None
    return SimpleNamespace(status=status, summary=summary, point=point, stderr=stderr)


def counting_backend(*options, **settings):
    script = str(REPOSITORY / "tests" / "support_backend.py")
    return {"command": [sys.executable, script, "--port=$(PORT)", *options], "warmup": "0s", **settings}
