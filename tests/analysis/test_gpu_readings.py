"""The DCGM exporter repeats a value until its next refresh. Only those made in the window count."""

import pytest

from cloudletbench.results.attempt import Assignment
from cloudletbench.results.samples import Reading
from tests.analysis.folders import Results, play


def pool(tmp_path, refreshes, *, seconds=15, measure="gpuUtilization"):
    """`refreshes` has the time of each, and the value that it read."""
    rows = []
    for second in range(seconds + 3):
        at, value = max(refresh for refresh in refreshes if refresh[0] <= second)
        rows += [Reading(second, "default-0", measure, value)]
        rows += [Reading(second, "default-0", "gpuPowerWatts", 200 + at / 100)]
    results = Results(tmp_path, backend={"app": "lego", "gpu": {}}).add_run(
        [play(u, tasks=seconds // 3) for u in (0, 1)], readings=rows, judge=False
    )
    assignment = Assignment.from_json(results.files.get(results.paths.assignment))
    pods = [instance.model_copy(update={"pod": "backend"}) for instance in assignment.instances]
    results.files.put(results.paths.assignment, assignment.model_copy(update={"instances": pods}).to_json())
    return results.point().pools[0]


@pytest.mark.parametrize(
    "refreshes",
    [[(-19, 0), (11, 0.95)], [(second, 0.95 * (0 < second <= 15)) for second in range(18)]],
)
def test_a_gpu_reads_as_busy_as_it_was(tmp_path, refreshes):
    assert pool(tmp_path, refreshes).resources.gpu_utilization.mean == 0.95


def test_without_a_refresh_in_the_window_it_is_null_with_a_reason(tmp_path):
    found = pool(tmp_path, [(-14, 0.2), (16, 0)])
    assert found.resources.gpu_utilization is found.resources.gpu_power_watts is None
    assert "every 30 s" in found.unavailable["resources.gpuUtilization"]


def test_a_value_that_outlasts_the_exporters_interval_counts(tmp_path):
    assert pool(tmp_path, [(-5, 0.0)], seconds=45).resources.gpu_utilization.mean == 0


def test_a_mig_instances_mean_counts_only_if_it_began_in_the_window(tmp_path):
    refreshes = [(-22, 0), (8, 0.25), (38, 0.95)]
    assert pool(tmp_path / "short", refreshes, measure="gpuEngineActive").resources.gpu_utilization is None
    long = pool(tmp_path / "long", refreshes, seconds=45, measure="gpuEngineActive")
    assert long.resources.gpu_utilization.mean == 0.95
