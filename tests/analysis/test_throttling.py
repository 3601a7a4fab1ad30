"""The share of the time for which a CPU limit held a backend back, by who counted it."""

import numpy as np
import pytest

from cloudletbench.results.samples import Reading
from cloudletbench_analysis.report.charts.timeline import read_series
from cloudletbench_analysis.samples.attempts import StoredAttempt
from tests.analysis.folders import Results
from tests.analysis.test_observed import observed, pod

POD = {"pod": "backend-0"}
BUILT_IN = POD | {"metrics_url": "http://127.0.0.1:1/metrics"}


def counters(cpu, own, of_pod=None, *, pod_read_at=range(3, 31, 9)):
    rates = {"cpuSeconds": cpu, "throttledSeconds": own}
    rows = [Reading(t, "default-0", name, rate * t) for name, rate in rates.items() for t in range(31)]
    if of_pod is not None:
        rows += [Reading(t, "default-0", "podThrottledSeconds", of_pod * t) for t in pod_read_at]
    return rows


def shares(results):
    """In the summary, and in the middle of the timeline."""
    series = read_series(StoredAttempt(results.folder, results.paths)).resources.get("throttledSeconds")
    drawn = series["default"][1][15] if series else np.nan
    return [results.point().pools[0].resources.throttled_share, None if np.isnan(drawn) else drawn]


@pytest.mark.parametrize(
    ("running", "readings", "share"),
    [
        # The kernel divides one thread's throttling between the container's limit and its pod's.
        (POD, counters(0.5, 0.02, 0.48), 0.5),
        (POD, counters(0.1, 0.02, 0.03), 0.05),
        # It adds up over cores: eight threads under a limit of two run for a quarter of the time.
        (POD, counters(2, 4, 2), 0.75),
        (POD, counters(2, 6), 0.75),
        ({}, [*counters(2, 6), *(Reading(t, "default-0", "readyReplicas", 1) for t in range(31))], 0.75),
        # The container's part alone would look like a backend with room.
        (POD, counters(0.5, 0.02, 0.48, pod_read_at=[20]), None),
        (POD, [row for row in counters(0.5, 0.02) if row.measure != "cpuSeconds"], None),
        # A built-in backend counts both parts itself, except before Linux 6.6.
        (BUILT_IN, counters(0.5, 0.5, 0.48), 0.5),
        (BUILT_IN, counters(0.5, 0.5, 0.48, pod_read_at=[20]), 0.5),
        (BUILT_IN, counters(0.5, 0.02, 0.48), 0.48),
        # The local runner counts the time for which it paused all threads.
        ({}, counters(2, 0.75), 0.75),
    ],
)
def test_the_share_is_of_the_time_whoever_counted(tmp_path, running, readings, share):
    results = Results(tmp_path).add_run(readings=readings, running=running)
    assert shares(results) == pytest.approx([share, share])


def test_of_observed_pods_the_most_throttled_counts(tmp_path):
    results = observed(
        tmp_path,
        pod("a", 0.2, limit=0.2, throttledSeconds=0.03, podThrottledSeconds=1.77),
        pod("b", 0.1, limit=0.2, throttledSeconds=0.1, podThrottledSeconds=0),
    )
    assert shares(results) == pytest.approx([0.9, 0.9])
