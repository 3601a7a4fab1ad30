"""Manifests for the device, and results folders whose figures are made up, so that the answers are known."""

import yaml

from cloudletbench.plan.schedule import next_run
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.results import layout
from cloudletbench.results.attempt import Assignment, AttemptManifest, Provenance
from cloudletbench.results.device import DeviceRun
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.runs import Conclusion
from cloudletbench.results.shard import ShardReport
from cloudletbench_analysis.judge import judge_attempt

METHOD = "backend.vision.method.name"
DOMAINS = {
    "task": "classification",
    "imageSize": {"width": 16, "height": 16},
    "sources": [{"name": "day", "synthetic": {"look": "day", "images": 120}}],
    "targets": [
        {"name": look, "synthetic": {"look": look, "images": 120, "seed": seed}}
        for seed, look in enumerate(("dusk", "haze"), start=2)
    ],
}
QUICK = {"training": {"epochs": 2}, "batchSize": 16}
TRACE = TraceInfo(digest="sha256:" + "b" * 64, steps=2, frames=200, fps=15, size_bytes=1000, synthetic=True)


def documents(backend=None, trace_set=None, **spec):
    specs = {
        "TraceSet": trace_set or {"domains": DOMAINS},
        "Experiment": {"traceSet": "study", "backend": {"app": "vision", **(backend or {})}, **spec},
    }
    common = {"apiVersion": "cloudletbench.dev/v1alpha1", "metadata": {"name": "study"}}
    return [{**common, "kind": kind, "spec": own} for kind, own in specs.items()]


def manifest(*arguments, **spec):
    return "---\n".join(map(yaml.safe_dump, documents(*arguments, **spec)))


def setup_of(*arguments, **spec):
    trace_set, experiment = documents(*arguments, **spec)
    return Setup(Experiment.parse(experiment), None, {"study": TraceSet.parse(trace_set)})


def sweep_of(*methods):
    return {"axes": [{"path": METHOD, "values": list(methods)}]}


def assignment_of(run):
    rest = {"objective": Objective(), "shaping": "none", "instances": [], "shards": [], "seats": []}
    return Assignment(experiment="study", run=run, trace=TRACE, **rest)


def made_up(run, after, *, seconds=1.0, joules=None, weights=None, device="Cortex-A76"):
    """`after` has each domain's accuracy. The source model has 50% everywhere."""
    cost = {
        "parameters": 100,
        "operations": 1000,
        "sizeBytes": 400,
        "latencyMs": 1,
        "validation": {"accuracy": 0.9},
    }
    effort = {"seconds": seconds, "updates": 4, "plannedUpdates": 4, "samples": 64, "stoppedByPeriod": False}
    unmeasured = {} if joules else {"energyJoules": "there is no sensor"}
    return DeviceRun.model_validate(
        {
            "device": {"kind": "cpu", "name": device, "node": "pi", "threads": 4, "sensors": {}}
            | {"versions": {"torch": "2"}},
            "model": {"name": "smallCnn", "digest": weights or f"weights-{run.seed}", "seed": run.seed}
            | {"cached": True, "trainedOn": "cpu", "trainingSeconds": 3, "cost": cost},
            "method": {"name": "tent", "parameters": {}, "protocol": "heldOut", "state": "continual"}
            | {"batchSize": 16, "metric": "accuracy", "threshold": None, "streamDigest": str(run.seed)},
            "phases": [
                {"phase": "adapt", "domain": index, "start": index, "unavailable": unmeasured}
                | {"use": {"seconds": seconds, "peakMemoryBytes": 1e8 * (index + 1), "energyJoules": joules}}
                for index in range(len(after))
            ],
            "domains": [
                {"index": index, "name": f"<domain {index}>", "testSamples": 100, "adaptation": effort}
                | {"metrics": {"accuracy": {"source": 0.5, "before": 0.5, "after": score, "forgetting": 0.1}}}
                | {"unavailable": {"metrics.accuracy.forgettingEarlier": "none came earlier"}}
                for index, score in enumerate(after)
            ],
        }
    )


def write_results(folder, setup, measure):
    """Follows the plan. `measure` makes up what the device would write about a run."""
    files, verdicts = ResultsFolder(folder), []
    while not isinstance(run := next_run(setup, verdicts), Conclusion):
        paths = layout.AttemptPaths(run.number, run.attempt)
        files.put(paths.assignment, assignment_of(run).to_json())
        files.put(paths.device_run(0), measure(run).to_json())
        files.put(paths.shard_report(0), ShardReport(shard=0, node="pi", outcome="completed").to_json())
        files.put(paths.manifest, AttemptManifest(run=run, outcome="completed").to_json())
        verdicts.append(judge_attempt(folder, paths))
    provenance = Provenance(
        experiment="study",
        runner="local",
        started_at="2026-01-01T00:00:00Z",
        ending=run,
        seed=setup.spec.seed,
        shaping="none",
        shaping_reason="",
        versions={},
        traces={"study": TRACE},
    )
    files.put(layout.MANIFESTS, setup.to_yaml())
    files.put(layout.PROVENANCE, provenance.to_json())
    return folder
