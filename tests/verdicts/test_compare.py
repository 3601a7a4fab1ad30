import json

import pytest

from benchmarks._verdicts import faults
from benchmarks._verdicts.site import Site
from tests.support_cli import invoke

STREAM = {"users": 2, "model": {"stream": {}}}


@pytest.fixture
def compare(tmp_path):
    def run(before, after):
        for name, site in (("before", before), ("after", after)):
            site.judge(tmp_path / name)
        done = invoke("compare", tmp_path / "before", tmp_path / "after", "--json")
        found = json.loads(done.stdout)
        assert done.exit_code == found["exitStatus"]
        differences = found["points"][0]["differences"]
        return found | {"worse": [each["figure"] for each in differences if each["verdict"] == "worse"]}

    return run


@pytest.mark.parametrize("runs", [1, 3])
def test_the_tail_of_streams_is_gated_within_a_lax_deadline(compare, tmp_path, runs):
    experiment = {"repetitions": runs, "objective": {"flawless": "2s"}}
    stalls = [faults.stalls(3, 1, first=0)]
    found = compare(*(Site(STREAM, given, duration=20, experiment=experiment) for given in ([], stalls)))
    assert found["exitStatus"] == 3 and "stream.latencyMs.p95" in found["worse"]
    assert invoke("compare", tmp_path / "after", tmp_path / "after").exit_code == 0


def test_hidden_waits_are_gated(compare):
    stalls = [faults.stalls(10, 3, first=7)]
    found = compare(
        *(Site({"users": 6}, given, working=20, experiment={"repetitions": 3}) for given in ([], stalls))
    )
    assert {"objectiveRttMs", "waited", "objectiveMet"} <= set(found["worse"])


def test_a_few_slow_frames_that_turn_the_verdict_are_a_regression(compare):
    def twice(request):
        if request.frames_left == 0 and 5 < request.at < 8:
            request.seconds = 0.7

    found = compare(*(Site({"users": 1}, given) for given in ([], [twice])))
    assert (found["exitStatus"], found["worse"]) == (3, ["objectiveMet"])
    assert found["regression"] and "at 1 user" in found["answer"] and "from met to missed" in found["answer"]


def test_a_stricter_objective_is_no_regression(compare):
    sites = (Site(STREAM, duration=8, experiment={"objective": {"flawless": b}}) for b in ("1s", "20ms"))
    found = compare(*sites)
    assert (found["exitStatus"], found["points"][0]["candidateObjectiveMet"]) == (0, False)


def test_what_differs_is_noted_and_each_side_has_its_own_label(compare):
    found = compare(
        Site(STREAM, duration=8),
        Site({**STREAM, "users": 4, "link": {"delay": "5ms"}}, duration=8, replicas=2),
    )
    (point,) = found["points"]
    assert (point["baselineLabel"], point["candidateLabel"]) == ("2 users", "4 users")
    assert point["label"] == "2 users, then 4 users"
    link, backend = (
        next(note for note in found["notes"] if f"{n} differs" in note) for n in ("link", "backend")
    )
    assert link.index("not set") < link.index("link.delay=5ms")
    assert backend.index("replicas=1") < backend.index("replicas=2")
