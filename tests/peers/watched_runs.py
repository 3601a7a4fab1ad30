"""Real local runs, watched by Prometheus 3. Its tests and those of the dashboards share them."""

import contextlib
import functools
import json
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import yaml
from aiohttp.test_utils import unused_port
from prometheus_client import start_http_server

from cloudletbench_operator.metrics import Metrics
from tests.device.studies import QUICK
from tests.local.lab import Lab, counting_backend
from tests.monitoring.grafana import FOLDER
from tests.monitoring.server import prometheus_watching
from tests.support import REPOSITORY

TOWER = {"rendered": {"task": "tower"}}
WIFI = {"name": "wifi", "weight": 2, "link": {"preset": "goodWifi"}}
LTE = {"name": "lte", "weight": 1, "link": {"preset": "lte"}}


def _stand_in(milliseconds):
    """A built-in backend with one worker that sleeps, so that other load does not move it."""
    costs = [
        {"kind": kind, "serviceMs": milliseconds, "cpuMs": 0.1, "replyBytes": size}
        for kind, size in (("light", 200), ("feedback", 20_000))
    ]
    calibration = {"experiment": "example", "application": "made-up", "traceDigest": "none", "users": 1}
    footprint = {
        "calibration": {**calibration, "cores": 1},
        "concurrency": {"workers": 1},
        "kinds": [{"name": "light", "spread": [0.7, 1.0, 1.3]}, {"name": "feedback"}],
        "steps": [{"frames": "llllllllll", "feedback": ".........+", "costs": costs}],
    }
    limit = {"limits": {"cpu": "1"}}
    return {"app": "footprint", "footprint": {"inline": footprint}, "warmup": "0s", "resources": limit}


RUNS = {
    "tasks": {
        "trace": TOWER,
        "population": {"users": 4, "groups": [WIFI, LTE], "sampling": {"periodic": {"interval": "100ms"}}},
        "backend": {"app": "lego", "warmup": "1s"},
        # To be met on a busy machine too.
        "objective": {"flawless": "1500ms", "unusable": "2.7s", "maxRewound": "50%"},
        "duration": "40s",
    },
    "streams": {
        "population": {"users": 2, "model": {"stream": {"deadline": "400ms"}}},
        "backend": counting_backend("--service=0.01", "--workers=2", "--step-every=0"),
        "duration": "30s",
    },
    # The backend fills up as users come, and the frames of those on LTE begin to time out.
    "overload": {
        "trace": TOWER,
        "population": {
            "users": 12,
            "model": {"human": {"stepTimeScale": 0.4}},
            "arrival": {"ramp": "25s"},
            "groups": [WIFI, {**LTE, "frameTimeout": "680ms"}],
        },
        "backend": _stand_in(45),
        "objective": {"flawless": "600ms", "unusable": "2.7s"},
        "duration": "60s",
    },
    # Long enough for an alert. The users have had so many answers that hardly a share is lost.
    "hang": {
        "population": {"users": 2, "frameTimeout": "15s"},
        "backend": counting_backend("--hang-after=1000"),
        "objective": {"maxGaveUp": "100%"},
        "duration": "150s",
    },
}


@functools.cache
def programs():
    found = subprocess.run([REPOSITORY / "hack/peers/prometheus3.sh"], stdout=subprocess.PIPE, check=True)
    return Path(found.stdout.decode().strip())


def _write(folder, name):
    (folder / name).mkdir()
    lab = Lab(folder / name)
    if name == "device":
        documents = yaml.safe_load_all((REPOSITORY / "examples/vision-classification.yaml").read_text())
    else:
        documents = yaml.safe_load_all((lab.write(**RUNS[name]).folder / "lab.yaml").read_text())
    *others, experiment = documents
    experiment["metadata"]["name"] = name
    if name == "device":
        del experiment["spec"]["sweep"]
        experiment["spec"]["backend"]["vision"] = {**QUICK, "method": {"name": "tent"}}
    (lab.folder / "lab.yaml").write_text(yaml.safe_dump_all([*others, experiment]))
    return lab


def _start(folder, name, port):
    lab, start = _write(folder, name), time.time()
    process = lab.start(f"--metrics-port={port}")

    def finish():
        done = lab.finish(process)
        assert done.point, done.stderr
        return SimpleNamespace(name=name, lab=lab, point=done.point, span=(start, time.time()))

    return process, finish


@functools.cache
def record(folder, names=("tasks", "streams", "overload", "device"), beside=("hang",)):
    """`names` run in turn. Those `beside` them hardly use the machine."""
    folder.mkdir(exist_ok=True)
    ports = {name: unused_port() for name in (*beside, *names)}
    with contextlib.ExitStack() as stack:
        # No operator runs here, so its metrics are those of one that has nothing to do.
        idle, _ = start_http_server(0, "127.0.0.1", Metrics().registry)
        stack.callback(idle.shutdown)
        targets, labels = (
            [*ports.values(), idle.server_port],
            {idle.server_port: {"role": "operator", "pod": "operator"}},
        )
        prometheus = stack.enter_context(
            prometheus_watching(targets, folder, programs() / "prometheus", labels)
        )

        def start(name):
            process, finish = _start(folder, name, ports[name])
            stack.callback(process.terminate)
            return finish

        others = {name: start(name) for name in beside}
        runs = {name: start(name)() for name in names}
        runs |= {name: finish() for name, finish in others.items()}
        rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
        return SimpleNamespace(runs=runs, rules=rules)


def last_busy(prometheus, run):
    """The last moment at which all of a run's users were running."""
    query = {"query": f'sum(cloudletbench_users{{experiment="{run.name}"}})', "step": 1}
    [series] = prometheus.get("query_range", {**query, "start": run.span[0], "end": run.span[1]})["result"]
    return max((float(users), at) for at, users in series["values"])[1]


def draw(prometheus, dashboard, png, span, *options):
    """What each panel shows, by its title."""
    command = [REPOSITORY / "hack/peers/draw-dashboard.sh", FOLDER / f"cloudletbench-{dashboard}.json", png]
    command += [prometheus.url, f"--from={span[0]}", f"--to={span[1]}", *options]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@contextlib.contextmanager
def replayed(folder, **choice):
    """What was recorded, with a Prometheus that has its samples."""
    recorded = record(folder, **choice)
    with prometheus_watching([], folder, programs() / "prometheus") as prometheus:
        yield SimpleNamespace(prometheus=prometheus, **vars(recorded))
