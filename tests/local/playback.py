"""`run` in this process. Attempts are played back from the released folders, so none takes time."""

import json
import os
import shutil
import signal

from cloudletbench.plan import knee
from cloudletbench.plan.policy import Stop, interruption, manifest_of
from cloudletbench.results.attempt import AttemptManifest, Node, Provenance
from cloudletbench.results.layout import AttemptPaths
from cloudletbench_analysis import outputs
from cloudletbench_cli.local import study
from cloudletbench_cli.local.attempt import Attempt
from tests.support import REPOSITORY
from tests.support_cli import invoke

RELEASED = REPOSITORY / "tests" / "formats" / "v1" / "results"


class Killed(BaseException):
    pass


class Playback:
    """The machine that made a released folder, making it again."""

    def __init__(self, name, tmp_path, monkeypatch):
        self.source, self.out, self.file = RELEASED / name, tmp_path / "out", tmp_path / "study.yaml"
        shutil.copy(self.source / "manifests.yaml", self.file)
        self.stored = stored = Provenance.from_json((self.source / "provenance.json").read_bytes())
        self.node, self.versions = (stored.nodes or [Node(name="vm")])[0], stored.versions
        self.obstacle, self.traces = "no module", stored.traces
        self.played, self.faults = [], {}
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(knee, "beyond", lambda users, *_: 2 * users)  # As the stored search grew.
        monkeypatch.setattr(study, "describe_machine", lambda: self.node)
        monkeypatch.setattr(study, "versions", lambda vision: self.versions)
        monkeypatch.setattr(study, "netem_obstacle", lambda: self.obstacle)
        monkeypatch.setattr(study, "materialise", lambda spec, cache: (cache, *self.traces.values()))
        monkeypatch.setattr(outputs, "write_report", lambda sources, target: target.write_text("report"))
        monkeypatch.setattr(Attempt, "carry_out", lambda attempt: self._play(attempt._files, attempt._run))

    def _play(self, files, run):
        self.played.append((run.number, run.attempt, run.point.index, run.seed))
        target = files.root / AttemptPaths(run.number, run.attempt).folder
        own = shutil.ignore_patterns("manifest.json", "verdict.json")
        shutil.copytree(self.source / AttemptPaths(run.number, 1).folder, target, ignore=own)
        if (fault := self.faults.get((run.number, run.attempt), "completed")) == "killed":
            raise Killed
        if fault == "cancelled":
            os.kill(os.getpid(), signal.SIGTERM)
            return manifest_of(run, Stop(fault, interruption(run)))
        return AttemptManifest(run=run, outcome=fault)

    def run(self, *options):
        try:
            return invoke("run", self.file, "--out", self.out, *options)
        except Killed:
            return None

    def stopped(self):
        """During the second of two runs."""
        self.faults = {(2, 1): "killed"}
        self.run()
        return self

    def edit(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))

    def record(self, path):
        return json.loads((self.out / path).read_text())

    def contents(self):
        return {path: path.read_bytes() for path in self.out.rglob("*") if path.is_file()}

    def assert_counted_once(self):
        then, now = json.loads((self.source / "summary.json").read_text()), self.record("summary.json")
        assert now["phase"] == "Complete"
        assert (now.get("capacity") or {}).items() >= (then.get("capacity") or {}).items()
        assert [point["frames"] for point in now["points"]] == [point["frames"] for point in then["points"]]
        assert not [path for path in self.out.rglob(".*") if path.is_file()]
