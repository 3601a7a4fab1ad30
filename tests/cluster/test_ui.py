"""What the web page asks of its server, against the cluster."""

import pytest

from tests.cluster.manifests import experiment, population, trace_set
from tests.ui.served import serve

pytestmark = pytest.mark.cluster


def test_the_page_runs_watches_cancels_and_lists(kubectl, namespace, tmp_path):
    documents = [trace_set(), population(), experiment("mine", duration="10m", shaping="model")]
    draft = {"documents": documents, "where": "cluster"}
    with serve(tmp_path / "work", "--namespace", namespace) as served:
        served.ask("run", draft)
        served.run_until(lambda run: run["live"]["counters"].get("Users active") == "1 of 1")
        served.ask("cancel", {})
        ended = served.run_until(lambda run: run["stage"] == "ended")

        found = kubectl.get("experiment/mine")
        assert found["status"]["reason"] == "Cancelled"
        (here,), (there,) = served.ask("results"), served.ask("cluster/results")["items"]
        assert here["folder"] == ended["results"]
        assert here["uid"] == there["uid"] == found["metadata"]["uid"]
        assert "has an Experiment mine that has ended" in served.refusal("run", draft)
