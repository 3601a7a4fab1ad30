"""Manifests as a notebook builds them."""

import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from cloudletbench.errors import InputError
from cloudletbench.manifests import load_manifests
from cloudletbench.manifests.dicts import ManifestDict
from tests.cluster.manifests import experiment, population, trace_set


def loaded(*values):
    return load_manifests([ManifestDict(f"manifests[{n}]", value) for n, value in enumerate(values)])


def sweeping(path, values):
    return experiment("mine", sweep={"axes": ({"path": path, "values": values},)})


@pytest.mark.parametrize(
    ("path", "given", "written"),
    [
        ("population.users", np.arange(1, 4), "[1, 2, 3]"),
        ("population.users", range(1, 4), "[1, 2, 3]"),
        ("population.users", (np.int8(1), np.array(2), np.uint64(3)), "[1, 2, 3]"),
        ("population.users", {1: "one", 2: "two"}.keys(), "[1, 2]"),
        ("population.users", pd.Series([4, 8], index=[7, 9]), "[4, 8]"),
        ("backend.resources.limits.cpu", np.array([0.1, 0.7], np.float32), "[0.1, 0.7]"),
        ("backend.resources.limits.cpu", pd.Series([0.1, 0.7], dtype="float32"), "[0.1, 0.7]"),
        ("backend.resources.limits.cpu", [Decimal("0.5"), 1e-05], "[0.5, 0.00001]"),
        ("backend.tap", np.array([True, False]), "[true, false]"),
        (
            "backend.warmup",
            [datetime.timedelta(minutes=1), np.timedelta64(250_000_000, "ns")],
            "[60s, 0.25s]",
        ),
        ("backend.nodeSelector.a", np.array(["no", "010", "é😀\n"]), '["no", "010", "é😀\\n"]'),
    ],
)
def test_pythons_values_are_those_of_a_file(path, given, written, tmp_path):
    (file := tmp_path / "study.yaml").write_text(
        yaml.safe_dump(sweeping(path, "HERE")).replace("HERE", written)
    )
    from_dict, from_file = loaded(sweeping(path, given)), load_manifests([file])

    assert repr(from_dict.experiment().written()) == repr(from_file.experiment().written())


def test_paths_start_at_the_working_folder_and_the_dict_stays_as_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = trace_set(recording={"path": Path("data/a.trace"), "fps": None})
    manifests = loaded(given, experiment("mine"))

    assert manifests.trace_set().spec.recording.path == str(tmp_path / "data/a.trace")
    assert manifests.working_folder(manifests.experiment()) == tmp_path
    assert given["spec"]["recording"] == {"path": Path("data/a.trace"), "fps": None}


def endless():
    spec = {}
    spec["link"] = spec
    return population() | {"spec": spec}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (population(usres=2), "manifests[1]: spec.usres: no such field; did you mean users?"),
        (population(users=np.nan), "manifests[1]: spec.users: nan is not a finite number"),
        (population(users=len), "manifests[1]: spec.users: a manifest cannot hold a builtin_function"),
        (sweeping("population.users", {1, 2}), "spec.sweep.axes[0].values: a set has no order; give a list"),
        (sweeping("population.users", range(10**12)), "over the limit of 500,000 values"),
        (population(link={1: 1, "1": 2}), "manifests[1]: spec.link.1: duplicate key"),
        (endless(), "manifests[1]: spec: this is nested deeper"),
        (
            trace_set(),
            "manifests[1]: metadata.name: TraceSet short is defined twice; it is also at manifests[0]",
        ),
        ({"users": 2}, "manifests[1]: this is not a Kubernetes object"),
    ],
)
def test_a_mistake_names_the_dict_and_the_field(given, message):
    with pytest.raises(InputError) as refusal:
        loaded(trace_set(), given)
    assert message in str(refusal.value) and ":0" not in str(refusal.value)
