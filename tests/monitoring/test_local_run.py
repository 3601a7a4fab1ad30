"""A real Prometheus, set up as the manual says, watches a local run."""

import contextlib
import re
import shutil
import subprocess
import time

from aiohttp.test_utils import unused_port

from tests.local.lab import Lab
from tests.monitoring.grafana import DASHBOARDS, Prometheus, on_opening, panel_named, panels
from tests.support import REPOSITORY, unavailable


@contextlib.contextmanager
def prometheus_watching(port, folder):
    if shutil.which("prometheus") is None:
        unavailable("prometheus is not installed")
    manual = (REPOSITORY / "docs" / "monitoring.md").read_text()
    configuration = re.search(r"```yaml\n(# prometheus.yml\n.*?)```", manual, re.DOTALL)[1]
    assert configuration.count("127.0.0.1:9464") == 1
    (folder / "prometheus.yml").write_text(configuration.replace(":9464", f":{port}"))
    address = f"127.0.0.1:{unused_port()}"
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=folder) as process:
        try:
            yield Prometheus(
                f"http://{address}", int(re.search(r"scrape_interval: (\d+)s", configuration)[1])
            )
        finally:
            process.terminate()


def test_the_dashboards_work_on_a_local_run(tmp_path):
    port, start = unused_port(), time.time()
    trace = {"rendered": {"task": "tower", "stepDuration": "1s"}}
    lab = Lab(tmp_path).write(trace=trace, backend={"app": "lego", "warmup": "0s"}, duration="12s")
    with prometheus_watching(port, tmp_path) as prometheus:
        lab.run(f"--metrics-port={port}")
        span = (start, time.time())

        experiment, resources = DASHBOARDS["experiment"], DASHBOARDS["resources"]
        assert not prometheus.empty_queries(experiment, on_opening(experiment), *span)
        users = prometheus.lines(panel_named("Users now")["targets"][0], on_opening(experiment), *span)
        assert max(users["lab"]) == 2
        needs_a_cluster = {(h, panel["title"]) for h, panel in panels(resources) if h != "Built-in backends"}
        needs_a_limit = {("Built-in backends", "Time throttled")}
        empty = prometheus.empty_queries(resources, on_opening(resources), *span)
        assert empty - needs_a_limit == needs_a_cluster
