"""A real Prometheus, set up as the manual says."""

import contextlib
import re
import shutil
import subprocess
import time

import yaml
from aiohttp.test_utils import unused_port

from tests.monitoring.grafana import Prometheus
from tests.support import REPOSITORY, unavailable

ALERTS = REPOSITORY / "charts" / "cloudletbench" / "files" / "monitoring" / "alerts.yaml"


@contextlib.contextmanager
def prometheus_watching(ports, folder, program="prometheus", labels=None):
    """It keeps its samples in `folder`, where a later one finds them. `labels` are by port."""
    if shutil.which(program) is None:
        unavailable("prometheus is not installed")
    manual = (REPOSITORY / "docs/reference/monitoring.md").read_text()
    configuration = yaml.safe_load(re.search(r"```yaml\n(# prometheus.yml\n.*?)```", manual, re.DOTALL)[1])
    [job] = configuration["scrape_configs"]
    assert job["static_configs"] == [{"targets": ["127.0.0.1:9464"]}]
    job["static_configs"] = [{"targets": [f"127.0.0.1:{p}"], "labels": (labels or {}).get(p)} for p in ports]
    (folder / "prometheus.yml").write_text(yaml.safe_dump({**configuration, "rule_files": [str(ALERTS)]}))
    address = f"127.0.0.1:{unused_port()}"
    command = [program, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn"]
    with subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=folder) as process:
        try:
            prometheus = Prometheus(f"http://{address}", int(job["scrape_interval"].removesuffix("s")))
            _wait_for(prometheus, targets=len(ports))
            yield prometheus
        finally:
            process.terminate()


def _wait_for(prometheus, targets):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, AssertionError):
            if len(prometheus.get("targets")["activeTargets"]) == targets:
                return
        time.sleep(0.2)
    raise AssertionError("Prometheus did not start")
