from pathlib import Path

import pytest
import yaml

from cloudletbench.manifests import load_manifests
from cloudletbench.traces.sources import materialise
from tests.edgedroid.folders import CONFIG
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
    assert "rewind_second has no counterpart, and is ignored; did you mean rewind_seconds?" in done.err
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
        (("runs = 3", "rnus = 3"), "experiment.runs: it is missing; is rnus a slip for it?"),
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
