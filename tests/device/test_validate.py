import pytest

from cloudletbench.plan.schedule import next_run
from cloudletbench.results.runs import Run, Verdict
from tests.device.studies import DOMAINS, manifest, setup_of, sweep_of
from tests.manifests.command import Command

DETECTION = {"domains": {**DOMAINS, "task": "detection"}}


def axis(path, *values):
    return {"sweep": {"axes": [{"path": path, "values": list(values)}]}}


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ({"backend": {"app": "lego"}}, "spec.population: name a UserPopulation"),
        ({"trace_set": {"rendered": {}}}, "spec.traceSet: app: vision needs labelled images"),
        ({"duration": "1m"}, "spec.duration: duration is about users"),
        ({"objective": {}}, "spec.objective: objective is about users"),
        ({"capacity": {"maxUsers": 5}}, "spec.capacity: capacity is about users"),
        ({"shaping": "model"}, "no link to shape"),
        ({"backend": {"replicas": 2}}, "spec.backend.replicas: a run uses one device"),
        ({"backend": {"pools": [{"name": "a"}, {"name": "b"}]}}, "give one pool"),
        ({"backend": {"competingLoad": {}}}, "only beside a served backend"),
        (axis("population.users", 1), "the Experiment has no population"),
        (axis("backend.replicas", 1, 2), "at backend.replicas=2"),
        (axis("backend.vision.modle", "x"), "backend.vision.modle: no such field"),
        ({"trace_set": DETECTION, "sweep": sweep_of("tent", "shot")}, "method.name=shot"),
    ],
)
def test_what_cannot_run_on_the_device_is_refused(tmp_path, monkeypatch, capsys, spec, says):
    done = Command(tmp_path, monkeypatch, capsys)("validate", "--cluster", "-", stdin=manifest(**spec))

    assert done.status == 2 and says in " ".join(done.err.split())


def test_each_repetition_gives_all_points_one_seed():
    setup, verdicts, seeds = setup_of(repetitions=2, sweep=sweep_of("tent", "sar")), [], {}
    while isinstance(run := next_run(setup, verdicts), Run):
        assert Run.from_json(run.to_json()) == run and run.point.on_device
        seeds.setdefault(run.seed, set()).add(run.point.backend.vision.method.name)
        verdicts.append(Verdict(run=run.number, attempt=1, point=run.point.index, outcome="completed"))

    assert list(seeds.values()) == [{"tent", "sar"}] * 2
