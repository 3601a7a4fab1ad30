"""A real Prometheus, set up as the manual says, watches a local run."""

import time

from aiohttp.test_utils import unused_port

from tests.local.lab import Lab
from tests.monitoring.grafana import (
    DASHBOARDS,
    OF_REPLIES,
    OF_SCORES,
    OF_SITES,
    OF_STREAMS,
    OF_TROUBLE,
    folded_titles,
    on_opening,
    panel_named,
    panels,
)
from tests.monitoring.server import prometheus_watching


def test_the_dashboards_work_on_a_local_run(tmp_path):
    port, start = unused_port(), time.time()
    trace = {"rendered": {"task": "tower", "stepDuration": "1s"}}
    backend = {"app": "lego", "warmup": "0s", "resources": {"limits": {"cpu": "1"}}}
    lab = Lab(tmp_path).write(trace=trace, backend=backend, duration="9s")
    with prometheus_watching([port], tmp_path) as prometheus:
        lab.run(f"--metrics-port={port}")
        span = (start, time.time())

        experiment, resources = DASHBOARDS["experiment"], DASHBOARDS["resources"]
        everything = on_opening(experiment)
        # A busy machine may finish no task in so short a run.
        allowed = OF_TROUBLE | OF_SITES | OF_STREAMS | OF_SCORES | OF_REPLIES | {("Tasks ended", "A")}
        assert prometheus.empty_queries(experiment, everything, *span) <= allowed
        users = prometheus.lines(panel_named("Users now")["targets"][0], everything, *span)
        assert max(users["lab · running"]) == 2
        used = prometheus.lines(panel_named("Utilization")["targets"][0], everything, *span)
        assert used.keys() == {
            f"lab · {name}" for name in ("backend CPU", "backend workers", "emulator CPU", "machine CPU")
        }
        needs_a_cluster = {
            panel["title"] for heading, panel in panels(resources) if "on a cluster" in heading
        }
        empty = {title for title, _ in prometheus.empty_queries(resources, everything, *span)}
        assert empty == needs_a_cluster | {"Replicas ready"} <= folded_titles(resources)
