"""`simulate` without `--from`."""

import json
import sys

import pytest

from benchmarks._simulation import service
from cloudletbench.errors import InputError
from cloudletbench.manifests.loader import read_footprint
from cloudletbench.plan.points import sweep_points
from cloudletbench.results.runs import Conclusion, Verdict
from cloudletbench.traces.stored import write_trace
from cloudletbench_analysis.footprint.derive import derive_footprint
from cloudletbench_cli.simulation import calibration
from tests.local.lab import Lab
from tests.plan.setups import make_setup
from tests.simulation.support import blank_trace, changed, footprint_of
from tests.support_cli import invoke

TRACE = blank_trace(steps=1, frames=5)
OWN = {"command": [sys.executable, service.__file__, "--workers=1", "--ms=80"], "protocol": {"http": {}}}


def simulate_in(folder, monkeypatch, backend, **experiment):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    write_trace(TRACE, folder / "task.trace")
    population = {"users": 6, "model": {"stream": {}}, "tokens": 1}
    trace = {"recording": {"path": "task.trace"}}
    Lab(folder).write(trace=trace, population=population, backend=backend, duration="5s", **experiment)
    invoke("simulate", folder / "lab.yaml", "--out", folder / "out")
    return json.loads((folder / "out" / "summary.json").read_text())


def test_a_service_is_measured_and_its_runs_are_kept(tmp_path, monkeypatch):
    for name in ("_FEWEST_SECONDS", "_LOADED_SECONDS"):
        monkeypatch.setattr(calibration, name, 2)
    summary = simulate_in(tmp_path, monkeypatch, {**OWN, "warmup": "0s", "restart": "onChange"})
    footprint = read_footprint(tmp_path / "out" / "footprint.json")
    assert footprint.saturation.workers == 1
    assert derive_footprint(tmp_path / "out" / "calibration") == footprint
    assert summary["points"][0]["feedbackPoor"]["rttMs"]["p50"] == pytest.approx(6 * 80, rel=0.15)


@pytest.mark.parametrize(
    ("backend", "experiment", "cause"),
    [
        ({"template": {"spec": {"containers": [{"image": "mine"}]}}, "port": 80}, {}, "only on a cluster"),
        ({"command": ["no-such-program"]}, {}, "there is no program"),
        (OWN, {"sweep": {"axes": [{"path": "backend.command", "values": [["a"], ["b"]]}]}}, "2 applications"),
    ],
)
def test_what_cannot_be_measured_here_is_refused_with_a_remedy(
    tmp_path, monkeypatch, backend, experiment, cause
):
    with pytest.raises(InputError, match=f"(?s){cause}.*--from"):
        simulate_in(tmp_path, monkeypatch, backend, **experiment)
    assert not (tmp_path / "out").exists()


def test_one_plain_instance_is_measured_with_the_users_camera():
    pools = [{"name": "far"}, {"name": "near", "replicas": 3, "cpuSet": "0", "competingLoad": {}}]
    groups = [
        {"name": "cameras", "pool": "near", "model": {"stream": {}}},
        {"name": "people", "pool": "far", "model": {"human": {}}, "link": {"preset": "lte"}},
    ]
    setup = make_setup(
        backend={"app": "lego", "pools": pools, "resources": {"limits": {"cpu": "500m"}}},
        population={"users": 8, "groups": groups, "camera": {"jpegQuality": 50}},
    )
    (point,) = sweep_points(calibration.calibration_setup(setup, sweep_points(setup)))
    (pool,), (group,) = point.backend.resolved_pools(), point.population.resolved_groups()
    assert pool.resolved() == {"name": "default", "cpuSet": "0", "resources": {"limits": {"cpu": "1"}}}
    assert (group.users, group.link, bool(group.model.stoic), group.camera.jpeg_quality) == (
        1,
        None,
        True,
        50,
    )


@pytest.mark.parametrize(
    ("cpu", "wait", "saturated_by", "workers", "most", "expected"),
    [
        (0.1, 50, 10, 2, 200, [1, 10]),
        (0.1, 50, 30, 8, 200, [1, 10, 30]),
        (0.1, 50, 1000, 0, 200, [1, 10, 30, 90, 200]),
        (0.1, 50, 1000, 0, 12, [1, 10, 12]),
        (0.1, 1500, 3, 1, 200, [1, 3]),
        (25, 0, 20, 2, 200, [1, 20, 5]),
    ],
    ids=[
        "at once",
        "more workers than cores",
        "never",
        "an endpoint",
        "slow",
        "cores are measured near the knee too",
    ],
)
def test_users_grow_until_it_is_saturated(
    tmp_path, monkeypatch, cpu, wait, saturated_by, workers, most, expected
):
    alone, tried = footprint_of(TRACE, light=cpu, heavy=cpu, rich=cpu, wait=wait, shown=1, cores=2), []

    def found(_):
        is_full = max(tried) >= saturated_by
        concurrency = {"workers": workers if is_full else max(tried), "saturated": is_full}
        return changed(alone, concurrency=concurrency if len(tried) > 1 else None)

    monkeypatch.setattr(calibration, "derive_footprint", found)
    setup = make_setup()
    setup = calibration.calibration_setup(setup, sweep_points(setup))
    plan, verdicts = calibration.CalibrationPlan(setup, TRACE.info(), tmp_path, most_users=most), []
    # The first attempt is disturbed, and so tried again.
    assert plan(setup, verdicts).point.population.users == 1
    verdicts.append(Verdict(run=1, attempt=1, point=0, outcome="disturbed"))
    while not isinstance(run := plan(setup, verdicts), Conclusion):
        tried.append(run.point.population.users)
        verdicts.append(
            Verdict(run=run.number, attempt=run.attempt, point=run.point.index, outcome="completed")
        )
    assert (tried, run.phase, verdicts[1].attempt) == (expected, "Complete", 2)
