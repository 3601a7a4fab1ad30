import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

from cloudletbench.manifests import load_manifests
from cloudletbench.traces.sources import materialise
from tests.edgedroid.folders import CONFIG, JSON_CONFIG
from tests.traces.recordings import STEPS, edgedroid_files, write_files

TOML = Path("study/experiment_config.toml")


@pytest.fixture
def configure(cli):
    write_files(Path("study/trace"), edgedroid_files())

    def configure(*changes, encoding="utf-8"):
        text = CONFIG
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        TOML.write_text(text, encoding=encoding)
        return TOML

    return configure


def specs(done):
    assert done.status == 0, done.err
    return [document["spec"] for document in yaml.safe_load_all(done.out)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_setting_carries_over_or_is_named(cli, configure, encoding):
    done = cli("edgedroid", "convert", configure(("runs = 3", "runs = 3\nowner = 'x'"), encoding=encoding))
    trace_set, population, experiment = specs(done)
    assert trace_set == {"recording": {"path": str(Path("study/trace").absolute()), "fps": 12}}
    assert population == {
        "users": 2,
        "arrival": {"window": "10s"},
        "model": {"stoic": {"rewind": "4s", "maxReplays": 2}},
    }
    assert experiment == {
        "traceSet": "lego-head-2",
        "population": "lego-head-2",
        "backend": {
            "app": "lego",
            "instances": "perUser",
            "cpuSet": "1,3",
            "competingLoad": {"workers": 2, "utilization": "40%"},
        },
        "shaping": "none",
        "repetitions": 3,
    }
    for key in ("ntp", "ports", "owner"):
        assert f"experiment.{key} has no counterpart" in done.err
    assert "stands in for molguin/gabriel-lego" in done.err


@pytest.mark.parametrize("given", [TOML, TOML.parent])
def test_a_configuration_reads_as_the_manifests_that_it_converts_to(cli, configure, given):
    configure()
    Path("study/sampled_time_stats_feedback.json").write_text("{}")
    assert cli("edgedroid", "convert", given, "--out", "study.yaml").status == 0
    assert load_manifests([given]).setup().to_yaml() == load_manifests([Path("study.yaml")]).setup().to_yaml()
    assert "experiment.ntp has no counterpart" in cli("validate", given).err


@pytest.mark.parametrize(
    ("image", "options"), [("example/pool:2", []), ("molguin/gabriel-lego", ["--keep-image"])]
)
def test_an_image_becomes_pods_that_speak_the_legacy_protocol(cli, configure, image, options):
    done = cli("edgedroid", "convert", configure(("molguin/gabriel-lego", image)), *options)
    backend = specs(done)[2]["backend"]
    assert backend["template"]["spec"]["containers"][0]["image"] == image
    assert (backend["port"], backend["protocol"], "cpuSet" in backend) == (9098, {"legacyGabriel": {}}, False)
    assert "cpu_cores has no counterpart on a cluster" in done.err
    assert cli("validate", "-", stdin=done.out).status == 0


def test_only_the_configured_steps_are_replayed(cli, configure):
    trace_set = load_manifests([configure(("steps = 3", "steps = 2"))]).trace_set()
    _, info = materialise(trace_set.spec, cache=Path(".cache"))
    assert (info.steps, info.frames, info.fps) == (2, len(STEPS[0]) + len(STEPS[1]), 12)


def test_a_missing_key_is_assumed_aloud(cli, configure):
    done = cli("edgedroid", "convert", configure(("rewind_seconds", "rewind_second")))
    assert "rewind_second has no counterpart" in done.err and "rewind_seconds?" in done.err
    assert "assumed: experiment.trace.rewind_seconds = 5" in done.err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("clients = 2", 'clients = "2"'), "experiment.clients: Input should be a valid integer, not '2'"),
        (("runs = 3", ""), "experiment.runs: it is missing"),
        (("fps = 12", "fps = nan"), "experiment.trace.fps"),
        (("[3, 1]", "[3, -1]"), "experiment.performance.cpu_cores[1]"),
        (("[experiment.performance]", "[performance]"), "must be written [experiment.performance]"),
        (("fps = 12", "fps = 12,5"), "line 10, column 13); write a decimal point"),
        (("runs = 3", "rnus = 3"), "experiment.runs: it is missing; is rnus "),
        (("runs = 3", "runs = 3\nruns = 4"), "duplicate key (at line 6"),
        (("runs = 3", "runs = " + "9" * 5000), "it is not valid TOML"),
        (("runs = 3", "runs = 0x" + "f" * 5000), "experiment.runs: Input should be less"),
        (('"trace"', '"C:\\Users\\me"'), "put the path in single ones"),
        (("[experiment]", "Shelf study\n[experiment]"), "if 'Shelf study' is a title"),
        (("[experiment", "[tool"), "no [experiment] table"),
        (("steps = 3", "steps = 4"), "4 steps are asked for, but the recording has 3"),
        (('"trace"', '"gone"'), "gone: there is no such file or folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named(cli, configure, change, message):
    done = cli("validate", configure(change))
    assert (done.status, message in done.err) == (2, True), done.err


def test_tiny_values_convert_to_what_a_manifest_takes(configure):
    setup = load_manifests([configure(("= 4\n", "= 0.00002\n"), ("= 40", "= 0.00001"))]).setup()
    assert setup.population.spec.model.stoic.rewind == 0.00002
    assert setup.spec.backend.competing_load.utilization == 1e-7


def test_nothing_is_written_over(cli, configure):
    assert cli("edgedroid", "convert", configure(), "--out", TOML, "--force").status == 2
    assert TOML.read_text() == CONFIG


def test_the_first_toml_counts_its_cores_and_runs_the_image_of_its_time(cli, configure):
    early = configure(("cpu_cores = [3, 1]", "cpus = 3"), ('docker_img = "molguin/gabriel-lego"', ""))
    done = cli("edgedroid", "convert", early)
    backend = specs(done)[2]["backend"]
    assert (backend["cpuSet"], backend["competingLoad"]["workers"]) == ("0,1,2", 3)
    assert "assumed: experiment.docker_img = jamesjue/gabriel-lego" in done.err


def write_json(name="experiment_config.json", /, **changes):
    written = {key: value for key, value in (JSON_CONFIG | changes).items() if value is not None}
    (path := TOML.with_name(name)).write_text(json.dumps(written, indent=2))
    return path


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("experiment_config.json", {}),
        ("lab.json", {}),
        ("first.json", {"experiment_id": None, "name": "LEGO Head_2", "clients": None, "num_clients": 2}),
    ],
)
def test_the_json_of_early_releases_is_a_configuration(configure, name, changes):
    manifests = load_manifests([write_json(name, **changes)])
    setup = manifests.setup()
    assert (setup.experiment.name, setup.population.spec.users, setup.spec.repetitions) == (
        "lego-head-2",
        2,
        3,
    )
    assert (setup.spec.backend.app, setup.spec.backend.cpu_set) == ("lego", "0,1,2,3")
    recording = manifests.trace_set().spec.recording
    assert (recording.path, recording.fps) == (str(Path("study/trace").absolute()), 15)
    assert not [note for note in manifests.notes if "ignored" in note]


def test_a_folder_is_read_by_its_newest_form(cli, configure):
    path = write_json(runs=7)
    path.write_text(
        "// Mine\n" + path.read_text().replace('"ports": [', '"ports": [\n  // one for each client')
    )
    assert load_manifests([path.parent]).experiment().spec.repetitions == 7
    assert specs(cli("edgedroid", "convert", path.parent))[2]["repetitions"] == 7
    assert load_manifests([configure().parent]).experiment().spec.repetitions == 3
    assert cli("edgedroid", "convert", write_json(runs=5), "--out", "study/study.yaml").status == 0
    assert load_manifests([path.parent]).experiment().spec.repetitions == 5


def test_steps_that_the_phones_downloaded_are_taken_from_beside_the_file(cli, configure):
    path = write_json(trace_dir=None, trace_root_url="https://traces.example/lego/")
    shutil.rmtree("study/trace")
    done = cli("validate", path)
    assert done.status == 2
    assert "Download step_1.trace to step_3.trace from https://traces.example/lego/ into" in done.err
    write_files(path.parent, edgedroid_files())
    done = cli("edgedroid", "convert", path)
    assert specs(done)[0] == {"recording": {"path": str(path.parent.absolute()), "fps": 15}}
    assert "Download" not in done.err


def test_a_share_of_the_cores_becomes_a_limit(configure, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    backend = load_manifests([write_json(num_cpus=None, max_cpu=0.3)]).setup().spec.backend
    assert (backend.written()["resources"], backend.cpu_set) == ({"limits": {"cpu": "2400m"}}, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('"runs"', '"rnus"'), "runs: it is missing; is rnus "),
        (('"runs": 3', '"runs": 3, "runs": 4'), "duplicate key 'runs'"),
        (('"runs": 3', '"runs": "3"'), "runs: Input should be a valid integer"),
        (('"runs": 3,', '"runs": 3'), "it is not valid JSON: Expecting ',' delimiter: line 5"),
    ],
)
def test_a_mistake_in_the_json_is_named(cli, configure, change, message):
    path = write_json()
    path.write_text(path.read_text().replace(*change))
    done = cli("edgedroid", "convert", path)
    assert (done.status, message in done.err) == (2, True), done.err
