"""The examples, shortened, each from one `kubectl apply`."""

import pytest
import yaml

from tests.cluster.manifests import (
    SHORT_TASK,
    Results,
    container,
    experiment,
    own_backend,
    population,
    trace_set,
)
from tests.support import REPOSITORY

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(480)]


def shortened(example):
    """Its documents, and the Experiment's spec among them."""
    trace_set, population, experiment = yaml.safe_load_all((REPOSITORY / "examples" / example).read_text())
    # Few frames a second, so that ten users leave a small machine room to measure.
    trace_set["spec"]["rendered"] = {**SHORT_TASK, "fps": 5}
    population["spec"]["arrival"] = {"window": "1s"}
    experiment["spec"]["backend"]["warmup"] = "0s"
    return [trace_set, population, experiment], experiment["spec"]


def test_the_papers_study(kubectl, namespace, tmp_path):
    documents, spec = shortened("papers-study.yaml")
    spec["repetitions"] = 1
    kubectl.apply(*documents)

    assert kubectl.finish("papers-study", timeout=420)["progress"] == "4/4"

    points = Results(namespace, "papers-study", tmp_path).summary["points"]
    assert [point["users"]["started"] for point in points] == [1, 5, 10, 10]
    assert all(point["feedbackRich"]["count"] for point in points)
    alone, *_, weak = points
    assert weak["name"] == "weak-link"
    assert weak["feedbackPoor"]["uplinkMs"]["p50"] > alone["feedbackPoor"]["uplinkMs"]["p50"] + 10


def test_a_capacity_search_ends_with_a_number(kubectl, namespace, tmp_path):
    documents, spec = shortened("capacity.yaml")
    spec |= {"duration": "4s", "capacity": {"maxUsers": 2, "maxRuns": 2}}
    spec["objective"] = {"flawless": "5s", "percentile": 50, "maxRewound": "100%", "maxGaveUp": "100%"}
    spec["backend"]["restart"] = "onChange"
    del documents[1]["spec"]["link"]
    kubectl.apply(*documents)

    kubectl.finish("capacity", timeout=300)

    results = Results(namespace, "capacity", tmp_path)
    header, row = kubectl("get", "experiments").stdout.splitlines()
    shown = row[header.index("CAPACITY") : header.index("AGE")].strip()
    assert int(shown) == results.summary["capacity"]["users"] >= 1
    first, second = (results.attempt("assignment", run)["instances"] for run in (1, 2))
    assert first == second


def test_a_run_that_is_plainly_lost_is_stopped_early(kubectl, namespace, tmp_path):
    documents, spec = shortened("capacity.yaml")
    spec |= {"duration": "200s", "capacity": {"minUsers": 2, "maxUsers": 2, "maxRuns": 1}}
    spec |= {"objective": {"flawless": "100ms", "percentile": 99.5}, "shaping": "model"}
    documents[1]["spec"] |= {"model": {"stream": {}}, "link": {"delay": "200ms"}}
    kubectl.apply(*documents)

    kubectl.finish("capacity", timeout=150)

    (point,) = Results(namespace, "capacity", tmp_path).summary["points"]
    assert point["runs"][0]["stoppedEarly"] and point["window"]["seconds"] < 30


def test_a_search_under_a_sweep_names_the_cheapest_option(kubectl, namespace, tmp_path):
    documents, spec = shortened("capacity.yaml")
    spec |= {"duration": "4s", "capacity": {"maxUsers": 1, "maxRuns": 1}}
    spec["objective"] = {"flawless": "5s", "percentile": 50, "maxRewound": "100%", "maxGaveUp": "100%"}
    spec["sweep"] = {"axes": [{"path": "backend.price.perHour", "values": [0.9, 0.4]}]}
    spec["backend"]["restart"] = "onChange"
    del documents[1]["spec"]["link"]
    kubectl.apply(*documents)

    result = kubectl.finish("capacity", timeout=300)["result"]

    assert (result["option"], result["capacity"], result["pricePerUserHour"]) == ("price=0.4", 1, 0.4)
    found = Results(namespace, "capacity", tmp_path).summary["capacities"]
    assert [(option["users"], option["pricePerUserHour"]) for option in found] == [(1, 0.9), (1, 0.4)]


READER = """
import http.server, json
class Reader(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_POST(self):
        size = len(self.rfile.read(int(self.headers["Content-Length"])))
        reply = json.dumps({"text": f"this frame is {'small' if size < 3000 else 'large'}"}).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)
http.server.ThreadingHTTPServer(("", 7000), Reader).serve_forever()
"""


def test_answers_are_scored_against_a_reference_that_another_pod_took(kubectl, namespace, tmp_path):
    backend = own_backend(container("-c", READER), protocol={"http": {}}, restart="onChange")
    objective = {"flawless": "5s", "minAccuracy": "90%"}
    kubectl.apply(
        trace_set(),
        population(model={"stream": {}}, camera={"resolution": "32x18"}),
        experiment("reader", backend, accuracy={"text": {"field": "text"}}, objective=objective),
    )

    status = kubectl.finish("reader", timeout=300)

    summary = Results(namespace, "reader", tmp_path).summary
    assert (status["phase"], status["runs"]["completed"], status["runs"]["planned"]) == ("Complete", 2, 2)
    assert [point["accuracy"]["mean"] for point in summary["points"]] == [0.75]
    assert summary["scoring"]["references"][0]["selfAgreement"] == 1
