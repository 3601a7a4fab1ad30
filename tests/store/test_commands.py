"""`trace push` and `results`, connected straight to the store instead of through kubectl."""

import asyncio
import json
from contextlib import nullcontext

import pytest
import yaml
from typer.testing import CliRunner

from cloudletbench.errors import InputError
from cloudletbench.store.protocol import ExperimentKey
from cloudletbench.traces.stored import write_trace
from cloudletbench_cli.cluster import tunnel
from cloudletbench_cli.cluster.kubectl import cause_in
from cloudletbench_cli.main import app
from tests.cluster.manifests import experiment, population, trace_set
from tests.store.harness import KEY, TRACE


@pytest.fixture
def command(store, tmp_path, monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(
        tunnel, "open_store", lambda kubectl, **_: nullcontext(store.connect(kubectl.namespace))
    )
    monkeypatch.chdir(tmp_path)
    write_trace(TRACE, tmp_path / "Café 2.trace")

    async def command(*arguments):
        arguments = [*arguments, "-n", "lab"]
        result = await asyncio.to_thread(CliRunner().invoke, app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return command


async def test_push_prints_only_the_trace_set_on_standard_output(command, store):
    first = await command("trace", "push", "Café 2.trace")
    assert yaml.safe_load(first.stdout) == trace_set("cafe-2", recording={"digest": TRACE.digest, "fps": 10})
    assert f"Pushed {TRACE.digest}" in first.stderr
    again = await command("trace", "push", "Café 2.trace", "--name", "0016", "--fps", "30")
    assert yaml.safe_load(again.stdout) == trace_set("0016", recording={"digest": TRACE.digest, "fps": 30})
    assert "Already stored" in again.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Café 2.trace", "--name", "My Trace"], "--name: "),
        (["Café 2.trace", "--fps", "0"], "--fps: "),
        (["Café 2.trace", "--step-ends", "2s,1s"], "--step-ends: each step must end later"),
        (["missing"], "missing"),
        (["study.yaml", "--fps", "5"], "a manifest has its own"),
    ],
)
async def test_push_names_a_wrong_option(command, arguments, message):
    with pytest.raises(InputError, match=message):
        await command("trace", "push", *arguments)


async def test_push_of_a_manifest_prints_the_resources_that_had_paths(command, store, tmp_path):
    (tmp_path / "link.txt").write_text("1\n")
    documents = [
        trace_set(recording={"path": "Café 2.trace"}),
        trace_set("drawn"),
        population(link={"uplink": {"trace": {"path": "link.txt"}}}),
        experiment("mine"),
    ]
    (tmp_path / "study.yaml").write_text(yaml.safe_dump_all(documents))
    frames, people = yaml.safe_load_all((await command("trace", "push", "study.yaml")).stdout)
    assert frames["spec"]["recording"]["digest"] == TRACE.digest
    (stored,) = store.data.glob("namespaces/lab/link-traces/*")
    assert people["spec"]["link"]["uplink"]["trace"] == {"digest": f"sha256:{stored.name}"}


async def test_results_are_listed_and_deleted_one_at_a_time_and_never_unasked(command, store):
    later = ExperimentKey("lab", "00000000-bbbb")
    for key, day in ((KEY, 1), (later, 2)):
        await store.begin(key=key, started_at=f"2026-01-0{day}T00:00:00Z")
        await store.finish(key)
    header, *rows = (line.split() for line in (await command("results", "list")).stdout.splitlines())
    assert [dict(zip(header, row, strict=True))["UID"] for row in rows] == [KEY.uid, later.uid]

    with pytest.raises(InputError, match="choose one with --uid"):
        await command("results", "delete", "study", "--yes")
    with pytest.raises(InputError, match="add --yes"):
        await command("results", "delete", "study", "--uid", KEY.uid)
    await command("results", "delete", "study", "--uid", KEY.uid, "--yes")
    (left,) = json.loads((await command("results", "list", "--json")).stdout)["items"]
    assert (left["uid"], left["headline"]["sentence"]) == (later.uid, "Done.")


def test_kubectls_log_lines_are_left_out_of_its_message():
    logged = 'E0101 10:00:00.000000  12 memcache.go:265] "Unhandled Error" err="connection refused"\n'
    assert cause_in(logged * 5 + "Error from server (Forbidden): no\n") == "Error from server (Forbidden): no"
