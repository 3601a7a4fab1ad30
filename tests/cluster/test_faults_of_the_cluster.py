"""Faults that every Experiment would feel, one after the other."""

import io
from pathlib import PosixPath

import pytest

from cloudletbench.store.client import stored_trace_info, upload_trace
from cloudletbench.traces.stored import write_trace
from cloudletbench_cli.cluster import tunnel
from cloudletbench_cli.cluster.kubectl import Kubectl as UsersKubectl
from tests.cluster import faults
from tests.cluster.manifests import population
from tests.cluster.support import HOSTNAME, eventually
from tests.cluster.sweeps import POPULATION, TRACE_SET, USERS, Sweep, pliable_backend
from tests.store.harness import TRACE

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(480)]


def with_a_break(path, halfway):
    """A path whose first reader gets half of the file, and the rest once `halfway` has returned."""
    content, breaks = path.read_bytes(), [halfway]

    class Reader(io.BytesIO):
        def read(self, _):
            if self.tell() and breaks:
                breaks.pop()()
            return super().read(len(content) // 2)

    class Breaking(PosixPath):
        def open(self, _):
            return Reader(content)

    return Breaking(path)


def test_a_sweep_outlives_the_store_the_api_server_and_a_full_volume(kubectl, release, tmp_path):
    def kill_the_store_once_it_receives():
        scratch = ("exec", "deployment/cloudletbench-store", "--", "ls", "/data/scratch")
        eventually(lambda: release(*scratch).stdout, what="the upload's arrival")
        faults.kill("store")
        sweep.let_users_finish()

    kubectl.apply(TRACE_SET, POPULATION)
    sweep = Sweep(kubectl, "hardy", repetitions=3)
    write_trace(TRACE, tmp_path / "trace")
    sweep.plays(run=1)
    with tunnel.open_store(UsersKubectl(kubectl.namespace)) as store:
        trace = with_a_break(tmp_path / "trace", kill_the_store_once_it_receives)
        upload_trace(store, kubectl.namespace, trace, TRACE.digest)
        assert stored_trace_info(store, kubectl.namespace, TRACE.digest) == TRACE.info()

    sweep.plays(run=2)
    sweep.let_users_finish()
    faults.restart_api_server()

    sweep.plays(run=3)
    with faults.full_store(free=32 << 20):
        sweep.let_users_finish()
        sweep.reaches("StoreFull", attempt=2)
        unavailable = kubectl.condition(sweep.resource, "StoreAvailable")
        assert (unavailable["status"], unavailable["reason"]) == ("False", "StoreFull")
    sweep.completes(run=3, attempt=2)

    results = sweep.check(tmp_path, "completed", "completed", "disturbed StoreFull", "completed")
    assert results.summary["points"][0]["frames"]["lost"] == 0
    assert not kubectl.condition(sweep.resource, "StoreAvailable")


def test_a_backend_is_not_blamed_for_a_node_that_reboots_or_is_lost(cluster, kubectl, tmp_path):
    home, away = cluster.nodes()
    there = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [away]}]}
    prefers = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": there}]}
    # The users are done before Kubernetes notices, so at first it looks as if the backend had hung.
    users = population(users=USERS, frameTimeout="1s", nodeSelector={HOSTNAME: home})
    kubectl.apply(TRACE_SET, users)
    backend = pliable_backend(affinity={"nodeAffinity": prefers})
    sweep = Sweep(kubectl, "stranded", backend, duration="5s")
    try:
        sweep.reaches("Measuring")
        faults.reboot(away)
        sweep.reaches("Measuring", attempt=2)
        assert sweep.pods("backend")[0]["spec"]["nodeName"] == away
        with faults.without_power(away):
            sweep.check(tmp_path, "disturbed NodeLost", "disturbed NodeLost", "completed")
    finally:
        faults.wait_for_node(away)
