"""What is too large is refused before it is built, by `validate` and by the operator alike."""

import json
import tracemalloc
from pathlib import Path

import pytest
import yaml

from cloudletbench.errors import InputError
from cloudletbench.manifests import documents
from cloudletbench.manifests.documents import MAX_MISTAKES
from cloudletbench.plan.checks import check_setup
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.traceset import TraceSet
from cloudletbench_operator.reconcile.acceptance import accept
from tests.edgedroid.folders import CONFIG
from tests.manifests.study import DEEP, STUDY, changed

KINDS = (TraceSet, UserPopulation, Experiment)


@pytest.fixture
def refusal(cli):
    """What `validate` says, which must take little memory."""
    Path("warm.yaml").write_text(STUDY)
    cli("validate", "warm.yaml")

    def validate(text, name="study.yaml"):
        Path(name).write_text(text)
        tracemalloc.start()
        try:
            done = cli("validate", name)
            assert tracemalloc.get_traced_memory()[1] < 40 * 2**20
        finally:
            tracemalloc.stop()
        assert done.status == 2
        return done.err

    return validate


def operators_refusal(text):
    stored = [
        each | {"metadata": each["metadata"] | {"namespace": "lab"}} for each in yaml.safe_load_all(text)
    ]
    with pytest.raises(InputError) as refused:
        trace_set, population, experiment = map(accept, KINDS, stored)
        check_setup(Setup(experiment, population, {trace_set.name: trace_set}), where="cluster")
    return str(refused.value)


def swept(*counts, repetitions=1, text=STUDY):
    paths = ("population.users", "backend.replicas", "population.groups.wifi.weight")
    axes = [
        {"path": path, "values": [*range(1, count + 1)]} for path, count in zip(paths, counts, strict=False)
    ]
    return changed(
        "repetitions: 2", f"repetitions: {repetitions}\n  sweep: {json.dumps({'axes': axes})}", text
    )


def with_template(rest):
    return changed("app: lego", f"port: 80\n    template: {{spec: {{containers: [{{}}]}}, metadata: {rest}}}")


TOO_MUCH = {
    "users": (changed("users: 5", "users: 100001"), "spec.users: must be at most 100000"),
    "points": (swept(100, 100, 100), "spec.sweep: the sweep has 1000000 points, and the limit is 10000"),
    "runs": (swept(20, 20, repetitions=2501), "spec.repetitions: at 400 points that is 1,000,400 runs"),
    "large points": (swept(50, 50, text=with_template("x" * 60_000)), "its 2,500 points are 143 MiB"),
    "nesting": (with_template("[" * 62 + "]" * 62), "nested deeper than the limit of 64 levels"),
}


@pytest.mark.parametrize(("text", "message"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_both_refuse_in_the_same_words(text, message, refusal):
    assert message in refusal(text)
    assert message in operators_refusal(text)


def test_both_count_values(refusal, monkeypatch):
    monkeypatch.setattr(documents, "MAX_VALUES", 1000)
    text = with_template([0] * 1000)
    assert "the limit of 1,000 values" in refusal(text)
    assert "the limit of 1,000 values" in operators_refusal(text)


@pytest.mark.parametrize("text", [with_template("[" * 61 + "]" * 61), swept(10, 10, repetitions=10_000)])
def test_what_is_at_a_limit_passes(text, cli):
    assert cli("validate", "--cluster", "-", stdin=text).status == 0


def doubling(first, wrap, times):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {wrap(f'*a{n}')}\n" for n in range(times))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 100_000, "nested deeper"),
        (DEEP, "nested deeper"),
        ("[" * 65 + "[]," * 2_000_000 + "[]" + "]" * 65, "nested deeper"),
        (doubling("x", lambda alias: f"[{alias}]", 2000), "nested deeper"),
        (doubling("x", lambda alias: f"[{alias}, {alias}]", 50), "aliases expanded"),
        (doubling("x" * 100_000, lambda alias: f"[{alias}, {alias}]", 10), "aliases expanded"),
        ("---\n]\n" * 1_000_000, f"{MAX_MISTAKES} mistakes"),
    ],
    ids=["brackets", "template", "wide JSON", "alias chain", "alias tree", "long text repeated", "mistakes"],
)
def test_a_file_is_refused_before_it_is_built(text, message, refusal):
    assert message in refusal(text)


@pytest.mark.parametrize(
    "line", ["a" + ".a" * 400_000 + " = 1", "a = " + "[" * 100_000, "a = " + "[" * 70 + "]" * 70], ids=len
)
def test_toml_has_the_same_limit_of_nesting(line, refusal):
    assert "nested deeper than the limit of 64 levels" in refusal(f"{CONFIG}{line}\n", "study.toml")


def test_a_footprint_has_the_limits_of_a_manifest(refusal):
    Path("app.yaml").write_text(doubling("x", lambda alias: f"[{alias}, {alias}]", 50) + "kinds: *a50\n")
    assert "aliases expanded" in refusal(
        changed("app: lego", "app: footprint\n    footprint: {path: app.yaml}")
    )
