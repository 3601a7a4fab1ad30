"""`python -m ...cluster_watch NAME NAMESPACE [CONTEXT]` prints a snapshot of an Experiment each second."""

import contextlib
import sys
import time

from cloudletbench.errors import RunError
from cloudletbench.resources.experiment import Experiment
from cloudletbench.store.client import StoredResults
from cloudletbench.store.protocol import ExperimentKey
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.cluster.tunnel import open_store
from cloudletbench_cli.ui.live import LOOK_SECONDS, Watcher


def watch(name: str, kubectl: Kubectl) -> None:
    if (found := kubectl.get_resource(Experiment, name)) is None:
        return
    with open_store(kubectl) as store:
        key = ExperimentKey(kubectl.namespace, found["metadata"]["uid"])
        watcher = Watcher(StoredResults(store, key.route))
        while True:
            with contextlib.suppress(RunError):  # The store has no results while the Experiment is queued.
                print(watcher.look().model_dump_json(), flush=True)
            time.sleep(LOOK_SECONDS)


if __name__ == "__main__":
    watch(sys.argv[1], Kubectl(*sys.argv[2:]))
