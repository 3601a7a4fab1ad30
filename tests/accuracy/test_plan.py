"""Where `accuracy` is refused, and how a reference comes into the plan."""

from dataclasses import replace

import pytest

from cloudletbench.errors import InputError
from cloudletbench.manifests import load_manifests
from cloudletbench.plan.policy import Exit, Observation, Step, decide
from cloudletbench.plan.schedule import next_run, planned_runs
from cloudletbench.resources.objective import Objective
from cloudletbench.results.attempt import AttemptState
from cloudletbench.results.runs import Run, Verdict
from tests.analysis.folders import TRACE
from tests.local.lab import Lab
from tests.plan.setups import make_setup

SETS = {"sources": [{"name": "a", "path": "."}], "targets": [{"name": "b", "path": "."}]}
DOMAINS = {"domains": {"task": "classification", **SETS}}
OWN = {"command": ["x"], "protocol": {"http": {}}}
LABEL, BOUND = {"label": {"field": "name"}}, {"minAccuracy": "90%"}


def setup_of(folder, **settings):
    Lab(folder).write(**{"backend": OWN, **settings})
    return load_manifests([folder / "lab.yaml"]).setup(where="local")


@pytest.mark.parametrize(
    "settings",
    [
        {"trace": DOMAINS, "accuracy": {"reported": {"field": "checked.right"}}},
        {"trace": DOMAINS, "backend": {"app": "vision"}, "accuracy": {"reported": {"field": "score"}}},
        {"trace": DOMAINS, "backend": {"app": "vision"}, "objective": BOUND},
        {"accuracy": {"reported": {"field": "score"}}, "objective": BOUND},
    ],
)
def test_scores_that_a_backend_gives_need_no_reference(tmp_path, settings):
    assert not next_run(setup_of(tmp_path, **settings), []).takes_reference


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trace": DOMAINS, "backend": {"app": "vision"}, "accuracy": LABEL}, "scores its own"),
        ({"backend": {"app": "lego"}, "accuracy": {"reported": {"field": "score"}}}, "app: lego"),
        ({"accuracy": {"reported": {"field": "boxes[*].score"}}}, "one value"),
        ({"accuracy": {"reported": {"field": "s"}, "against": "reference"}}, "needs no reference"),
        ({"accuracy": LABEL | {"text": {}}}, "exactly one"),
        ({"objective": BOUND}, "minAccuracy: it needs spec.accuracy"),
        ({"accuracy": LABEL | {"referencePoint": "big"}}, "referencePoint: .*no point named big"),
        ({"accuracy": LABEL | {"against": "labels", "referencePoint": "big"}}, "against: reference"),
        ({"trace": {"rendered": {}}, "accuracy": LABEL | {"against": "labels"}}, "is rendered"),
    ],
)
def test_what_could_score_nothing_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        setup_of(tmp_path, **settings)


def all_runs(setup):
    runs, verdicts = [], []
    while isinstance(run := next_run(setup, verdicts), Run):
        runs.append(run)
        verdicts.append(Verdict(run=run.number, attempt=1, point=run.point.index, outcome="completed"))
    return runs


def test_the_named_point_gives_one_reference_alone_and_unshaped(tmp_path):
    large = {"name": "large", "set": [{"path": "backend.command", "value": ["large"]}]}
    setup = setup_of(
        tmp_path,
        backend=OWN | {"replicas": 3, "competingLoad": {"workers": 2}},
        population={"link": {"preset": "goodWifi"}, "camera": {"jpegQuality": 20}},
        accuracy=LABEL | {"referencePoint": "large"},
        sweep={"axes": [{"path": "backend.command", "values": [["small"], ["tiny"]]}], "include": [large]},
        repetitions=2,
    )
    first, *others = all_runs(setup)
    (group,), (pool,) = first.point.groups, first.point.backend.resolved_pools()
    assert first.takes_reference and first.point.backend.command == ["large"]
    assert (group.users, group.link, group.camera) == (1, None, None)
    assert (pool.replicas, pool.competing_load.workers) == (1, 0)
    assert sorted(run.point.index for run in others) == [0, 0, 1, 1, 2, 2]
    assert {run.reference_run for run in others} == {1} and planned_runs(setup) == 7


def test_each_trace_has_a_reference_of_its_own():
    sweep = {"axes": [{"path": "traceSet", "values": ["turtle", "tower"]}]}
    runs = all_runs(make_setup(trace_sets=("turtle", "tower"), backend=OWN, accuracy=LABEL, sweep=sweep))
    references = {run.point.trace_set: run.number for run in runs[:2] if run.takes_reference}
    assert {run.point.trace_set: run.reference_run for run in runs[2:]} == references
    assert references == {"turtle": 1, "tower": 2}


def test_a_reference_may_take_long_but_its_backend_must_not_end(tmp_path):
    run = next_run(setup_of(tmp_path, accuracy=LABEL), [])
    state = AttemptState(run=1, attempt=1, assigned_at=0, start=1)
    seen = Observation(
        run=run,
        traces={run.point.trace_set: TRACE},
        objective=Objective(),
        shards=1,
        state=state,
        running=[0],
        seconds=86_400,
    )
    assert decide(seen) is Step.MEASURE
    assert decide(replace(seen, silent_seconds=3600)).cause.reason == "RunTimeout"
    crash = decide(replace(seen, exits=[Exit("backend", "it ended", "default-0")]))
    assert (crash.outcome, crash.cause.reason) == ("failed", "BackendCrashed")
