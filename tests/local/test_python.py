"""`cloudletbench.run`."""

import asyncio
import gc
import os
import pickle
import resource
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import psutil
import pytest
import yaml

import cloudletbench
from cloudletbench import ExperimentError, InputError, ManifestError, run
from cloudletbench_cli import api, terminal
from cloudletbench_cli.local.attempt import Attempt
from tests.cluster.manifests import experiment, population, trace_set
from tests.local.lab import counting_backend
from tests.support_cli import invoke


def documents(file):
    return list(yaml.safe_load_all(file.read_text()))


def frames_of(summary):
    return [point["frames"] for point in summary["points"]]


def state_of_the_process():
    return {
        "signals": {number: signal.getsignal(number) for number in signal.valid_signals()},
        "folder": Path.cwd(),
        "environment": dict(os.environ),
        "gc": (gc.isenabled(), gc.get_threshold()),
        "policy": asyncio.get_event_loop_policy(),
        "files": resource.getrlimit(resource.RLIMIT_NOFILE),
        "priority": (os.getpriority(os.PRIO_PROCESS, 0), psutil.Process().nice()),
        "backend": matplotlib.get_backend(auto_select=False),
        "path": list(sys.path),
        "streams": (sys.stdout, sys.stderr),
        "children": set(psutil.Process().children(recursive=True)),
    }


@pytest.fixture
def few_open_files():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_every_public_name_is_there_and_in_the_stub():
    stub = {}
    exec(Path(cloudletbench.__file__).with_suffix(".pyi").read_text(), stub)

    assert stub["__all__"] == cloudletbench.__all__
    assert all(getattr(cloudletbench, name) is stub[name] for name in cloudletbench.__all__)


def test_files_folders_and_dicts_give_what_the_command_does(sweep, capsys):
    sweep.run()
    first, *others = documents(sweep.file)
    Path("folder").mkdir()
    Path("folder/first.yaml").write_text(yaml.safe_dump(first))
    forms = [
        str(sweep.file),
        [first, *others],
        ("folder", *others),
        yaml.safe_load_all(sweep.file.read_text()),
    ]
    for number, manifests in enumerate(forms):
        results = run(manifests, out=f"out-{number}")
        assert frames_of(results.summary) == frames_of(sweep.record("summary.json"))
        assert Path(f"out-{number}/manifests.yaml").read_text() == (sweep.out / "manifests.yaml").read_text()

    assert results.frames.equals(cloudletbench.load("out-3").frames) and len(results.frames)
    printed = capsys.readouterr()
    assert printed.out == "" and "2 runs" in printed.err and printed.err.endswith("Results: out-3\n")


async def test_it_runs_inside_an_event_loop_and_in_a_thread(sweep, capsys):
    assert run(sweep.file, progress=False).summary["phase"] == "Complete"
    assert (await asyncio.to_thread(run, sweep.file, "out", progress=False)).summary["phase"] == "Complete"
    assert len(list(Path("results").glob("*/summary.json"))) == 1
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("in_thread", [False, True])
def test_what_an_import_sets_in_the_environment_is_taken_back(sweep, monkeypatch, in_thread):
    def validated(*arguments, validate=api._validated, **options):
        os.environ["LD_LIBRARY_PATH"] = "OpenCV's"
        return validate(*arguments, **options)

    monkeypatch.setenv("LD_LIBRARY_PATH", "mine")
    monkeypatch.setattr(api, "_validated", validated)
    with ThreadPoolExecutor() as pool:
        pool.submit(run, sweep.file).result() if in_thread else run(sweep.file)
    assert os.environ["LD_LIBRARY_PATH"] == "mine"


def test_results_are_never_overwritten(sweep):
    run(sweep.file, out=sweep.out)
    before = sweep.contents()
    with pytest.raises(InputError, match="already exists") as refusal:
        run(sweep.file, out=sweep.out)

    assert sweep.contents() == before
    assert refusal.value.__notes__ == ["In Python, --out is out=... and --resume is resume=True"]


@pytest.mark.parametrize(
    "wrong",
    [
        [trace_set(), population(usres=2), experiment("mine")],
        [trace_set(recording={"path": "absent.trace"}), population(), experiment("mine")],
        [population(users=-1), experiment("mine")],
    ],
)
def test_bad_input_gets_the_message_of_validate_and_nothing_is_written(wrong, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (file := Path("study.yaml")).write_text(yaml.safe_dump_all(wrong))
    with pytest.raises(InputError) as validated:
        invoke("validate", file)
    with pytest.raises(ManifestError) as from_file:
        run(file)
    with pytest.raises(ManifestError) as from_dicts:
        run(wrong, out="deep/out")

    assert str(from_file.value) == str(validated.value) == str(pickle.loads(pickle.dumps(from_file.value)))
    told = [
        [(each.field, each.message) for each in error.value.mistakes] for error in (from_dicts, validated)
    ]
    assert told[0] == told[1] and list(tmp_path.iterdir()) == [tmp_path / file]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"manifests": []}, "manifests is empty"),
        ({"manifests": None}, "manifests must be a path, a dict or a list of them, not NoneType"),
        ({"manifests": ["study.yaml", 7]}, r"manifests\[1\] must be a path"),
        ({"manifests": "kind: Experiment\nspec: {}"}, "safe_load_all"),
        ({"manifests": "absent.yaml"}, "absent.yaml"),
        ({"out": ""}, "out must be a path"),
        ({"out": "x" * 300}, "too long"),
        ({"cluster": "lab"}, "name a cluster with context="),
        ({"namespace": "lab"}, "need --cluster"),
        ({"cluster": True, "resume": True}, "for local runs"),
        ({"metrics_port": 70_000}, "from 1 to 65535"),
        ({"experiment": "other"}, "there is no Experiment other"),
    ],
)
def test_a_wrong_argument_is_named(sweep, arguments, message):
    with pytest.raises(cloudletbench.CloudletbenchError, match=message):
        run(**{"manifests": sweep.file, **arguments})
    assert sweep.played == [] and not Path("results").exists()


def test_a_failure_raises_with_its_results_and_can_be_resumed(sweep):
    sweep.faults = {(2, 1): "failed"}
    with pytest.raises(ExperimentError, match=r"did not finish.*\n.*out='out', resume=True") as failure:
        run(documents(sweep.file), out="out")
    for error in (failure.value, pickle.loads(pickle.dumps(failure.value))):
        assert (error.folder, error.results.summary["phase"]) == (sweep.out, "Failed")
        assert set(error.results.frames["run"]) == {1}

    run(documents(sweep.file), out="out", resume=True)
    sweep.assert_counted_once()


def test_a_termination_reaches_the_callers_handler_once_the_results_are_written(sweep):
    sweep.faults, seen = {(2, 1): "cancelled"}, []
    before = signal.signal(signal.SIGTERM, lambda *_: seen.append(sweep.record("summary.json")["phase"]))
    try:
        with pytest.raises(ExperimentError, match="interrupted during run 2"):
            run(sweep.file, out=sweep.out)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert seen == ["Failed"]


def test_an_interrupt_before_the_first_run_leaves_nothing(sweep, monkeypatch):
    monkeypatch.setattr(api, "review_anywhere", lambda *_, **__: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        run(sweep.file, out=sweep.out)
    assert not sweep.out.exists()


def test_an_interrupt_lets_an_import_end(sweep, monkeypatch):
    def import_module(name):
        signal.raise_signal(signal.SIGINT)
        imported.append(name)

    imported = []
    monkeypatch.setattr(api, "importlib", SimpleNamespace(import_module=import_module))
    with pytest.raises(KeyboardInterrupt):
        run(sweep.file, out=sweep.out)
    assert "cv2" in imported and not sweep.out.exists()


def test_after_an_interrupt_the_process_is_as_before_and_a_miss_is_returned(lab, few_open_files):
    def interrupt():
        lab.wait_for("runs/*/*/*/progress.json")
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    backend = counting_backend()
    backend["command"] = ["sh", "-c", 'ulimit -n > limit; exec "$@"', "sh", *backend["command"]]
    manifests = documents(lab.write(duration="60s", backend=backend).folder / "lab.yaml")
    before = state_of_the_process()
    with ThreadPoolExecutor() as pool, pytest.raises(KeyboardInterrupt, match="resume=True"):
        pool.submit(interrupt)
        run(manifests, out=lab.out)

    assert state_of_the_process() == before and int(Path("limit").read_text()) > 512
    assert lab.record("provenance.json")["ending"]["reason"] == "Interrupted"
    assert cloudletbench.load(lab.out).summary["phase"] == "Failed"

    manifests[1]["spec"]["model"] = {"stream": {}}
    manifests[2]["spec"] |= {"duration": "1s", "objective": {"flawless": "1ms"}}
    manifests[2]["spec"]["backend"] = counting_backend("--burn=0.005")
    summary = run(manifests, out="again").summary
    assert (summary["phase"], summary["objectiveMet"] is True) == ("Complete", False)
    assert state_of_the_process() == before


def test_a_user_model_is_checked_as_its_file_is_now(lab, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    lab.write(population={"model": {"custom": {"import": "own_model:Mine"}}})
    for code, message in (("Other = 1", "the module has no Mine"), ("Mine = 1", "subclass|UserModel")):
        Path("own_model.py").write_text(code)
        with pytest.raises(InputError, match=message):
            run("lab.yaml")
    assert str(lab.folder) not in sys.path


def test_a_notebook_gets_one_line_of_progress_however_many_runs(sweep, monkeypatch, capsys):
    shown, play = [], Attempt.carry_out

    def display(content, *, raw, display_id):
        shown.append(versions := [content["text/plain"]])
        return SimpleNamespace(update=lambda content, raw: versions.append(content["text/plain"]))

    def carry_out(attempt):
        attempt._context.display.preparing(attempt._run)
        for _ in range(100):
            attempt._context.display.running(attempt._run, attempt._traces, 1, None)
        return play(attempt)

    monkeypatch.setattr(Attempt, "carry_out", carry_out)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    monkeypatch.setattr(api, "python_console", lambda quiet: terminal.Notebook())
    monkeypatch.setenv("FORCE_COLOR", "1")
    run(sweep.file, out="out")

    (versions,) = shown
    assert {line[:10] for line in versions} == {"Run 1 of 2", "Run 2 of 2", ""} and versions[-1] == ""
    assert len(versions) < 20
    printed = capsys.readouterr()
    assert printed.err == "" and "Results: out" in printed.out
    assert "Run 1" not in printed.out and "\x1b" not in printed.out
