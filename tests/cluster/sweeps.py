"""An Experiment that a test steps into, and the one check of what must hold after any fault."""

import json
import re
from pathlib import Path

import pandas as pd

from tests.cluster.manifests import (
    SHORT_TASK,
    Results,
    container,
    experiment,
    own_backend,
    population,
    trace_set,
)
from tests.cluster.support import cloudletbench, eventually

USERS = 2
TRACE_SET = trace_set(rendered={**SHORT_TASK, "fps": 5})
POPULATION = population(users=USERS, model={"stoic": {"maxReplays": 100}})

_PLIABLE = Path(__file__).with_name("pliable_backend.py").read_text()


def pliable_backend(order="wait", **settings):
    return own_backend(container("-c", _PLIABLE, args=[order]), **settings)


class Sweep:
    def __init__(self, kubectl, name, backend=None, **spec):
        self.kubectl, self.name, self.resource = kubectl, name, f"experiment/{name}"
        self._retries = spec.get("retries", 2)
        applied = kubectl.apply(experiment(name, backend or pliable_backend(), **spec), output="json")
        self._uid = json.loads(applied.stdout)["metadata"]["uid"]

    @property
    def status(self):
        return self.kubectl.status(self.resource)

    def pods(self, component=None):
        kind = f",app.kubernetes.io/component={component}" if component else ""
        return self.kubectl.pods(f"cloudletbench.dev/owner-uid={self._uid}{kind}")

    def pod(self, component):
        [pod] = (pod for pod in self.pods(component) if "deletionTimestamp" not in pod["metadata"])
        return pod["metadata"]["name"]

    def reaches(self, reason, *, timeout=120, **current):
        """Its status, once that has the reason, or else the stage."""
        for status in self.kubectl.statuses(self.resource, timeout=timeout, what=reason):
            run = status.get("current", {})
            if reason in (status.get("reason"), run.get("stage")) and current.items() <= run.items():
                break
            assert status.get("phase") not in ("Complete", "Failed"), f"it ended before {reason}: {status}"
        return status

    def is_held_up_by(self, reason):
        """The message of the Progressing condition, which has to name the cause within a minute."""
        status = self.reaches(reason, timeout=60)
        [progressing] = (c for c in status["conditions"] if c["type"] == "Progressing")
        assert progressing["reason"] == reason
        return progressing["message"]

    def warns_of(self, reason):
        """The message, within a minute. An event stays, where the status may already have moved on."""
        selector = f"--field-selector=involvedObject.uid={self._uid},type=Warning,reason={reason}"
        return eventually(lambda: self.kubectl.get("events", selector)["items"], what=reason)[0]["message"]

    def plays(self, run, attempt=1):
        """Returns once the users of that attempt are sending frames."""
        self.reaches("Measuring", run=run, attempt=attempt)
        self._in_backend("until [ -e /tmp/playing ]; do sleep 0.1; done")

    def let_users_finish(self):
        self._in_backend("echo finish >/tmp/order")

    def completes(self, run, attempt=1):
        self.reaches("Measuring", run=run, attempt=attempt)
        self.let_users_finish()

    def switch(self, **switches):
        self.kubectl.patch(self.resource, {"spec": switches})

    def _in_backend(self, script):
        self.kubectl("exec", self.pod("backend"), "--", "sh", "-c", script, timeout=60)

    def check(self, tmp_path, *attempts, ends="AllRunsFinished", failures=()):
        """Waits for the end, with the reason `ends`, and returns the results.

        `attempts` has "completed", or the outcome and the reason, for every attempt in order, as patterns.
        `failures` has the reasons for which backends failed under load.
        """
        phase = "Complete" if ends == "AllRunsFinished" else "Failed"
        status = None if ends == "Deleted" else self._ends_in(phase, ends)
        if status is None:
            eventually(self._is_summarised, timeout=120, what=f"the summary of {self.name}")
        eventually(lambda: not self.pods(), what="the pods' removal")
        results = Results(self.kubectl.namespace, self.name, tmp_path)
        assert (results.summary["phase"], results.summary["reason"]) == (phase, ends)
        counted = self._keeps(results, attempts)
        _counts_once(results, counted)
        found = [failure for point in results.summary["points"] for failure in point["backendFailures"]]
        assert sorted(failure["reason"] for failure in found) == sorted(failures)
        assert all(p["objectiveMet"] is False for p in results.summary["points"] if p["backendFailures"])
        if status:
            disturbed = sum(a["outcome"] == "disturbed" for a in results.summary["uncountedAttempts"])
            assert (status["runs"]["completed"], status["runs"]["disturbed"]) == (len(counted), disturbed)
        return results

    def _ends_in(self, phase, reason):
        status = self.kubectl.finish(self.name, phase=phase)
        [condition] = (condition for condition in status["conditions"] if condition["type"] == phase)
        assert (condition["status"], condition["reason"]) == ("True", reason), condition
        return status

    def _is_summarised(self):
        listed = cloudletbench("results", "list", "--json", "--namespace", self.kubectl.namespace).stdout
        return any(item["name"] == self.name and item["headline"] for item in json.loads(listed)["items"])

    def _keeps(self, results, attempts):
        """Each attempt is there, within the budget, and marked unless it counts. Returns those that do."""
        counted, marked, found, due = [], [], [], (1, 1)
        for folder in sorted(results.folder.glob("runs/*/attempt-*")):
            manifest = json.loads((folder / "manifest.json").read_text())
            run, attempt = manifest["run"]["number"], manifest["run"]["attempt"]
            assert (run, attempt) == due and attempt <= 1 + self._retries
            if manifest["outcome"] == "completed":
                counted.append(folder)
                found.append("completed")
                due = run + 1, 1
            else:
                marked.append((run, attempt, manifest["outcome"], manifest["reason"]))
                found.append(f"{manifest['outcome']} {manifest['reason']}")
                due = run, attempt + 1
        uncounted = results.summary["uncountedAttempts"]
        assert len(found) == len(attempts) and all(map(re.fullmatch, attempts, found)), (found, uncounted)
        assert [(a["run"], a["attempt"], a["outcome"], a["reason"]) for a in uncounted] == marked
        return counted


def frames_in(folder):
    chunks = [pd.read_parquet(chunk) for chunk in folder.glob("shard-*/frames-*.parquet")]
    return sum(int((chunk.outcome != "skipped").sum()) for chunk in chunks)


def _counts_once(results, counted):
    points = results.summary["points"]
    assert all(map(frames_in, counted))
    assert sum(len(point["runs"]) for point in points) == len(counted)
    assert sum(point["users"]["started"] for point in points) == USERS * len(counted)
    sent = sum(point["frames"]["sent"] + point["window"]["leftOut"]["sent"] for point in points)
    assert sent == sum(map(frames_in, counted))
    assert all(p["frames"]["sent"] == p["frames"]["answered"] + p["frames"]["lost"] for p in points)
