import pytest

import cloudletbench
from cloudletbench.plan.bottleneck import find_limit, mean_queue
from cloudletbench.results.backend_metrics import Scrapes
from cloudletbench.results.samples import READINGS, Reading
from cloudletbench_analysis.judge import judge_attempt
from tests.analysis.folders import Results, play

INSTANCES = ("default-0", "default-1")
SERIES = [{"name": "done_total"}, {"name": "wait"}, {"name": "hit_ratio"}, {"name": "typo"}]
KINDS = dict.fromkeys(("queuedRequests", "cacheUsage", "hit_ratio"), "gauge")
KINDS |= {"done_total": "counter", "wait": "histogram"}


def scraped(folder, values, *, failed=0, rtt=0.04, readings=()):
    """A run of 30 s. `values` gives a scrape's from its time and the instance's number."""
    backend = {"command": ["a"], "replicas": 2, "metrics": {"series": SERIES}}
    results = Results(folder, population={"users": 2}, backend=backend)
    error = "no answer within 10s" if failed else None
    scrapes = [Scrapes(instance=i, answered=20, failed=failed, error=error, kinds=KINDS) for i in INSTANCES]
    users = [play(user, rtt=rtt) for user in range(2)]
    results.add_run(users, report={"scrapes": scrapes}, readings=readings)
    rows = [
        (half / 2, instance, measure, value)
        for half in range(-10, 80)
        for number, instance in enumerate(INSTANCES)
        for measure, value in values(half / 2, number).items()
    ]
    results.files.put(results.paths.readings(0, 0), READINGS.tuples_to_parquet(rows))
    return results


def steady(time, number):
    busy = min(max(time, 0), 30)
    return {
        "queuedRequests": (1, 3)[number] if time == busy else 99,
        "cacheUsage": (0.25, 0.5)[number],
        "hit_ratio": (0.25, 0.5)[number],
        "done_total increase": 2 * busy,
        "wait sum": (1, 9)[number] * busy,
        "wait count": (1, 3)[number] * busy,
    }


def test_a_pool_has_its_figures_in_the_summary_the_report_and_the_frames(tmp_path):
    (pool,) = scraped(tmp_path, steady).finish().points[0].pools
    metrics, series = pool.backend_metrics, pool.backend_metrics.series
    assert (metrics.queued_requests.mean, metrics.queued_requests.max, metrics.cache_usage.mean) == (
        4,
        4,
        0.5,
    )
    assert (series["hit_ratio"].mean, series["done_total"].per_second) == (0.375, 4)
    assert (series["wait"].mean, series["wait"].per_second) == (2.5, 4)  # Each observation weighs the same.
    assert (metrics.running_requests, series["typo"]) == (None, None)
    assert "not among the backend's metrics (typo)" in pool.unavailable["backendMetrics.series.typo"]
    page = (tmp_path / "report.html").read_text()
    assert "What the backends reported" in page and "Requests queued in the backend" in page
    rows = cloudletbench.load(tmp_path).backend_metrics.query("inWindow and measure == 'queuedRequests'")
    assert rows.groupby("instance", observed=True)["value"].mean().tolist() == [1, 3]


def test_scrapes_that_fail_under_load_give_null_and_leave_the_run_valid(tmp_path):
    point = scraped(tmp_path, lambda t, n: {} if n and 10 < t < 25 else steady(t, n), failed=2).point()
    assert point.valid and point.objective_met and point.pools[0].backend_metrics.queued_requests is None
    reason = point.pools[0].unavailable["backendMetrics.queuedRequests"]
    assert "less than 80%" in reason and "4 of 44 failed (no answer within 10s)" in reason


@pytest.mark.parametrize(
    ("queued_for", "cache", "gpu", "limit"),
    [
        (30, 0.5, 0, "backendQueue"),
        (30, 0.95, 1, "backendCache"),
        (30, 0.5, 1, "backendGpu"),
        (0, 0.95, 1, "backendGpu"),
        (0, 0.95, 0, "backendCache"),
        (0.5, 0.5, 0, "backend"),
    ],
)
def test_the_gauges_tell_what_saturated(tmp_path, queued_for, cache, gpu, limit):
    def values(time, number):
        return {"queuedRequests": 2 * number * (time <= queued_for), "cacheUsage": cache * number}

    readings = [Reading(time, i, "gpuUtilization", gpu) for time in range(31) for i in INSTANCES]
    results = scraped(tmp_path, values, rtt=0.9, readings=readings)
    failing = [judge_attempt(tmp_path, results.paths)]
    assert find_limit(failing, [], results.setup.spec.effective_objective) == limit
    assert mean_queue(failing) == (2 if queued_for == 30 else None)
