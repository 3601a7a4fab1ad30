import json
import re
import shutil
from pathlib import Path
from unittest.mock import ANY

import pytest

from cloudletbench.errors import InputError
from cloudletbench.results.attempt import Node
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.layout import AttemptPaths
from cloudletbench_cli.outputs import locked_folder
from tests.local.playback import Killed
from tests.support_cli import invoke


@pytest.mark.parametrize(("name", "last"), [("replay", 2), ("simulated-search", 2), ("on-device", 1)])
def test_it_goes_on_with_the_same_runs(playback, name, last):
    lab = playback(name)
    lab.faults = {(last, 1): "killed", (last, 2): "cancelled"}
    lab.run()
    interrupted = lab.run("--resume")
    assert interrupted.exit_code == 1 and f"--out {lab.out} --resume" in interrupted.stderr
    lab.run("--resume")

    lab.assert_counted_once()
    run = lab.record(lab.source / AttemptPaths(last, 1).manifest)["run"]
    assert lab.played[last - 1 :] == [(last, n, run["point"]["index"], run["seed"]) for n in (1, 2, 3)]
    uncounted = [
        (a["attempt"], a["outcome"], a["reason"]) for a in lab.record("summary.json")["uncountedAttempts"]
    ]
    assert uncounted == [(1, "cancelled", "Interrupted"), (2, "cancelled", "Interrupted")]
    killed, stopped = lab.record("provenance.json")["resumptions"]
    assert (killed["afterRuns"], killed["earlierEnding"]) == (last - 1, None)
    assert stopped["earlierEnding"]["reason"] == "Interrupted"


@pytest.mark.parametrize(
    ("file", "nth", "runs_played"),
    [
        ("manifests.yaml", 1, [1, 2]),
        ("provenance.json", 1, [1, 2]),
        ("manifest.json", 2, [1, 2, 2]),
        ("verdict.json", 1, [1, 2]),
        ("provenance.json", 2, [1, 2]),
        ("summary.json", 1, [1, 2]),
    ],
)
def test_a_kill_in_the_middle_of_any_write_is_survived(sweep, monkeypatch, file, nth, runs_played):
    put, written = ResultsFolder.put, []

    def put_until_killed(files, path, content):
        written.append(Path(path).name)
        if written[-1] == file and written.count(file) == nth:
            (files.root / path).with_name(f".{file}.0123abcd").write_bytes(content[:10])
            raise Killed
        put(files, path, content)

    monkeypatch.setattr(ResultsFolder, "put", put_until_killed)
    assert sweep.run() is None
    sweep.run("--resume")
    sweep.assert_counted_once()
    assert [run for run, *_ in sweep.played] == runs_played


def test_records_that_a_power_cut_tore_are_made_again(sweep):
    sweep.stopped()
    for torn in ("0001/attempt-1/verdict.json", "0002/attempt-1/manifest.json"):
        (sweep.out / "runs" / torn).write_text('{"run')
    sweep.run("--resume")
    sweep.assert_counted_once()
    assert [run[:2] for run in sweep.played] == [(1, 1), (2, 1), (2, 2)]


def test_interrupted_attempts_use_up_no_retry_and_others_do(sweep):
    sweep.edit("retries: 2", "retries: 1")
    sweep.faults = {(1, 1): "killed", (1, 2): "killed", (1, 3): "disturbed"}
    sweep.faults |= {(2, 1): "disturbed", (2, 2): "disturbed"}
    assert sweep.run() is None and sweep.run("--resume") is None
    assert sweep.run("--resume").exit_code == 1
    assert [run[:2] for run in sweep.played[2:]] == [(1, 3), (1, 4), (2, 1), (2, 2)]
    sweep.run("--resume")
    sweep.assert_counted_once()


def other_trace(lab):
    lab.traces = {name: info.model_copy(update={"digest": "sha256:new"}) for name, info in lab.traces.items()}


def other_plan(lab):
    manifest = lab.out / "runs/0001/attempt-1/manifest.json"
    manifest.write_text(manifest.read_text().replace('"repetition": 1', '"repetition": 2'))


def without_samples(lab):
    shutil.rmtree(lab.out / "runs")
    shutil.copy(lab.source / "summary.json", lab.out)


def made_by(runner):
    def change(lab):
        (lab.out / "provenance.json").write_text(
            json.dumps(lab.record("provenance.json") | {"runner": runner})
        )

    return change


@pytest.fixture
def unfinished(sweep):
    """A folder of format 1, as a killed command would have left it."""
    shutil.copytree(sweep.source, sweep.out)
    for name in ("summary.json", "runs/0002/attempt-1/manifest.json", "runs/0002/attempt-1/verdict.json"):
        (sweep.out / name).unlink()
    (sweep.out / "provenance.json").write_bytes(sweep.stored.model_copy(update={"ending": None}).to_json())
    return sweep


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lab: lab.edit("users: 2", "users: 3"), "UserPopulation replay: spec.users was 2, and is 3"),
        (lambda lab: lab.edit("preset: lte", "preset: goodWifi"), 'spec.groups[1].link.preset was "lte"'),
        (lambda lab: lab.edit("repetitions: 2", "repetitions: 3"), "spec.repetitions was 2, and is 3"),
        (lambda lab: lab.edit(": replay", ": other"), "the Experiment was replay, and is other"),
        (other_trace, "at 15 fps, and is sha256:new"),
        (lambda lab: setattr(lab, "obstacle", None), "the shaping was model"),
        (lambda lab: setattr(lab, "node", lab.node.model_copy(update={"cores": 8})), "cores was 2"),
        (lambda lab: setattr(lab, "versions", lab.versions | {"cloudletbench": "9"}), "was 0.1.0, and is 9"),
        (made_by("cluster"), "measured on a cluster"),
        (made_by("simulation"), "are simulated"),
        (other_plan, "runs/0001/attempt-1 is not what the plan would run"),
        (lambda lab: shutil.rmtree(lab.out / "runs/0001"), "run 1 has no completed attempt"),
        (lambda lab: (lab.out / "runs/0001/attempt-1/manifest.json").write_text("{"), "is damaged"),
        (without_samples, "kept without the samples"),
        (lambda lab: (lab.out / "provenance.json").unlink(), "is not a results folder"),
    ],
)
def test_a_refusal_names_the_difference_and_changes_nothing(unfinished, change, message):
    change(unfinished)
    before = unfinished.contents()
    with pytest.raises(InputError, match=re.escape(message)):
        unfinished.run("--resume")
    assert unfinished.contents() == before and not unfinished.played


def test_a_released_folder_goes_on_with_manifests_that_say_the_same(unfinished):
    unfinished.edit("  retries: 2\n", "")
    unfinished.edit("duration: 10s", "duration: 10000ms")
    unfinished.node = unfinished.node.model_copy(update={"memory_bytes": unfinished.node.memory_bytes - 4096})
    unfinished.run("--resume")
    unfinished.assert_counted_once()
    assert "another machine" not in unfinished.record("summary.json")["answer"]


def test_two_machines_are_mixed_only_on_request_and_never_silently(unfinished):
    unfinished.node = unfinished.node.model_copy(update={"name": "other"})
    unfinished.faults = {(2, 2): "killed"}
    unfinished.run("--resume", "--allow-mixed")
    unfinished.run("--resume")

    provenance, change = unfinished.record("provenance.json"), "the machine's name was vm, and is other"
    assert [node["name"] for node in provenance["nodes"]] == ["vm", "other"]
    assert [resumption["changes"] for resumption in provenance["resumptions"]] == [[change], []]
    assert (
        f"Runs from 2 on are from another machine or version: {change}"
        in unfinished.record("summary.json")["answer"]
    )


def test_a_complete_folder_is_shown_and_left_as_it_is(sweep):
    shutil.copytree(sweep.source, sweep.out)
    (sweep.out / "report.html").write_text("edited")
    sweep.node, before = Node(name="elsewhere"), sweep.contents()
    result = sweep.run("--resume", "--json")
    assert json.loads(result.stdout) == sweep.record("summary.json") and "is complete" in result.stderr
    assert sweep.contents() == before and not sweep.played


def test_a_complete_folder_without_samples_keeps_its_summary_and_gets_a_report(sweep):
    shutil.copytree(sweep.source, sweep.out, ignore=shutil.ignore_patterns("runs"))
    before = sweep.contents()
    sweep.run("--resume")
    assert sweep.contents() == before | {sweep.out / "report.html": ANY}


@pytest.mark.parametrize("given", ["study.yaml", "results/replay-20260102-000000"])
def test_the_folder_is_found_without_out(sweep, given):
    Path("results/replay-20260101-000000").mkdir(parents=True)
    Path("results/replay-simulated-20270101-000000").mkdir()
    sweep.out = Path("results/replay-20260102-000000")
    sweep.stopped()
    invoke("run", "--resume", given)
    sweep.assert_counted_once()


def test_two_commands_never_write_one_folder(unfinished):
    with locked_folder(unfinished.out), pytest.raises(InputError, match="another command is writing"):
        unfinished.run("--resume")
    with pytest.raises(InputError, match=r"already exists.*--resume"):
        unfinished.run()


@pytest.mark.parametrize(
    ("option", "message"), [("--resume", "reattaches"), ("--allow-mixed", "needs --resume")]
)
def test_options_that_mean_nothing_are_refused(sweep, option, message):
    with pytest.raises(InputError, match=message):
        sweep.run(option, "--cluster")
