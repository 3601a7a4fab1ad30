"""How the device's attempt ends when something goes wrong, and what it keeps."""

import os
import signal

import pytest
import torch
from prometheus_client import CollectorRegistry

from benchmarks._scenarios import synthetic_scenario
from cloudletbench.plan.schedule import next_run
from cloudletbench.results.attempt import Start
from cloudletbench.results.device import DeviceRun
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.store.protocol import StoreUnavailable
from cloudletbench_vision.methods import Method
from cloudletbench_vision.on_device.publisher import Publisher
from cloudletbench_vision.on_device.restart import RestartState
from cloudletbench_vision.on_device.shard import DeviceShard
from tests.device.studies import QUICK, assignment_of, setup_of

PATHS = AttemptPaths(1, 1)


class Troubled(Method):
    """It gets through the first domain, which has one batch."""

    updates = 0

    def update(self, batch):
        self.updates += 1
        if self.updates > 1:
            match self.setting.parameters["trouble"]:
                case "signal":
                    os.kill(os.getpid(), signal.SIGTERM)
                case "memory":
                    raise torch.OutOfMemoryError("CUDA out of memory")
                case "mistake":
                    raise KeyError("oops")
        return {"loss": 1.0}


class Unreachable(ResultsFolder):
    def put(self, path, content):
        if path.endswith(".parquet"):
            raise StoreUnavailable("the store is unavailable")
        super().put(path, content)


@pytest.fixture(scope="module")
def attempt(tmp_path_factory):
    scenario = synthetic_scenario(
        "classification", images=60, target_images=40, imageSize={"width": 16, "height": 16}
    )
    cache = ResultsFolder(tmp_path_factory.mktemp("models"))

    def carry_out(files, *, cache=cache, **vision):
        run = next_run(setup_of({"vision": {**QUICK, "batchSize": 64, **vision}}), [])
        files.put(PATHS.assignment, assignment_of(run).to_json())
        files.put(PATHS.start, Start(at=0).to_json())

        def run(earlier):
            shard = DeviceShard(files, PATHS, lambda: None, lambda: scenario, cache, CollectorRegistry())
            return shard.run(earlier)

        return run(end) if isinstance(end := run(None), RestartState) else end

    return carry_out


@pytest.mark.parametrize(
    ("trouble", "outcome", "reason"),
    [
        ("signal", "interrupted", "Interrupted"),
        ("memory", "failed", "OutOfMemory"),
        ("mistake", "failed", "DeviceFailed"),
    ],
)
def test_an_early_end_keeps_the_domains_that_were_done(attempt, tmp_path, trouble, outcome, reason):
    files = ResultsFolder(tmp_path)
    report = attempt(files, method={"import": f"{__name__}:Troubled", "parameters": {"trouble": trouble}})

    assert (report.outcome, report.reason) == (outcome, reason)
    assert [domain.name for domain in DeviceRun.from_json(files.get(PATHS.device_run(0))).domains] == ["dusk"]


def test_progress_has_the_scores_of_the_domains_that_are_done(attempt, tmp_path, monkeypatch):
    told, files = [], ResultsFolder(tmp_path)
    monkeypatch.setattr(Publisher, "tell", lambda _, progress: told.append(progress))
    attempt(files, method={"name": "bnStatistics"})

    stored = DeviceRun.from_json(files.get(PATHS.device_run(0)))
    assert (told[-1].metric, told[-1].latest_domains) == ("accuracy", stored.scores[:-1])
    assert told[-1].latest_domains[0].scores == stored.domains[0].metrics["accuracy"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_fails_rather_than_falls_back(attempt, tmp_path):
    report = attempt(ResultsFolder(tmp_path), device="cuda")

    assert report.outcome == "failed" and "cuda" in report.message
    assert not (tmp_path / PATHS.ready(0)).exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_run_on_a_gpu_records_it(attempt, tmp_path):
    files = ResultsFolder(tmp_path)
    assert attempt(files, device="cuda", method={"name": "tent"}).outcome == "completed"

    stored = DeviceRun.from_json(files.get(PATHS.device_run(0)))
    assert stored.device.kind == "cuda" and all(phase.use.peak_gpu_memory_bytes for phase in stored.phases)


def test_samples_that_cannot_be_stored_disturb_the_attempt(attempt, tmp_path):
    report = attempt(Unreachable(tmp_path))

    assert (report.outcome, report.reason) == ("disturbed", "StoreUnavailable")


def test_a_restarted_process_disturbs_the_attempt(attempt, tmp_path):
    ResultsFolder(tmp_path).put(PATHS.ready(0), b"{}")

    assert attempt(ResultsFolder(tmp_path)).reason == "DeviceRestarted"


def test_a_cache_that_keeps_nothing_costs_one_restart_only(attempt, tmp_path):
    (tmp_path / "file").touch()

    assert attempt(ResultsFolder(tmp_path), cache=ResultsFolder(tmp_path / "file")).outcome == "completed"
