import io
import json
import shutil
import subprocess
import sys

import pytest
from rich.console import Console

from cloudletbench.errors import InputError
from cloudletbench.results.files import list_attempts, read_verdicts
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.samples import FrameOutcome
from cloudletbench_analysis.judge import judge_attempt
from cloudletbench_analysis.outputs import write_outputs
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.summary import point
from cloudletbench_analysis.summary.summarise import summarise
from cloudletbench_cli.summary_table import show_summary
from tests.analysis.folders import Results, lose, play

SWEEP = {"axes": [{"path": "population.users", "values": [1, 2]}]}


def test_only_completed_attempts_count(tmp_path):
    results = Results(tmp_path)
    results.add_run([play(0, rtt=9), play(1, rtt=9)], outcome="disturbed", reason="Evicted", message="Gone")
    summary = results.add_run(images={"lego": "sha256:1"}).finish()
    assert summary.points[0].feedback_rich.rtt_ms.max == 40
    assert [(a.run, a.attempt, a.reason) for a in summary.uncounted_attempts] == [(1, 1, "Evicted")]
    assert read_verdicts(tmp_path) == results.verdicts
    provenance = json.loads((tmp_path / "provenance.json").read_text())
    assert (provenance["images"], provenance["congestionControl"]) == ({"lego": "sha256:1"}, ["cubic"])


def test_a_failure_before_anything_ran(tmp_path):
    results = Results(tmp_path).add_run(
        [], outcome="failed", reason="BackendFailed", message="No such image."
    )
    (tmp_path / results.paths.assignment).unlink()
    assert judge_attempt(tmp_path, results.paths).reason == "BackendFailed"
    summary = results.finish()
    assert (summary.phase, summary.points, summary.objective_met, summary.exit_status) == (
        "Failed",
        [],
        None,
        1,
    )
    assert "did not finish: No such image" in summary.headline().sentence


def test_a_cancelled_sweep_keeps_its_results_but_claims_no_success(tmp_path):
    summary = Results(tmp_path, sweep=SWEEP).add_run().add_run(outcome="cancelled").summary()
    assert ([point.objective_met for point in summary.points], summary.objective_met) == ([True], None)


def test_a_running_experiment_leaves_out_the_attempt_under_way(tmp_path):
    results = Results(tmp_path, repetitions=3).add_run().add_run(judge=False)
    (tmp_path / results.paths.manifest).unlink()
    summary = results.summary()
    assert (summary.phase, len(summary.points[0].runs), len(read_verdicts(tmp_path))) == ("Running", 1, 1)
    with pytest.raises(InputError, match="no manifest"):
        judge_attempt(tmp_path, results.paths)


def test_samples_are_read_once_and_the_cache_changes_nothing(tmp_path, monkeypatch):
    read = []
    batches = StoredAttempt.frame_columns
    monkeypatch.setattr(
        StoredAttempt, "frame_columns", lambda self: read.append(self.paths.run) or batches(self)
    )
    results = Results(tmp_path, sweep=SWEEP, repetitions=2)
    for _ in range(4):
        results.add_run()
        summary = summarise(tmp_path).summary
    assert read == [1, 2, 3, 4]
    for path in (tmp_path / ".cache").iterdir():
        path.write_bytes(path.read_bytes()[:60])
    assert summarise(tmp_path).summary == summary
    shutil.rmtree(tmp_path / ".cache")
    (tmp_path / ".cache").write_text("Nothing can be written under a file.")
    assert summarise(tmp_path).summary == summary


def test_pooling_carries_on_unless_an_earlier_run_has_changed(tmp_path, monkeypatch):
    added, analyse = [], point.analyse_run
    monkeypatch.setattr(point, "_FEWEST_WORTH_KEEPING", 1)
    monkeypatch.setattr(point, "analyse_run", lambda f, paths: added.append(paths.run) or analyse(f, paths))
    results = Results(tmp_path, repetitions=3, population={"users": 1})
    for rtt in (0.01, 0.02, 0.03):
        results.add_run([play(0, rtt=rtt)])
        summary = summarise(tmp_path).summary
    assert added == [1, 2, 3]
    shutil.rmtree(tmp_path / ".cache")
    assert summarise(tmp_path).summary == summary
    (tmp_path / AttemptPaths(1, 1).frames(0, 0)).unlink()
    assert not summarise(tmp_path).summary.valid


def test_attempts_are_in_the_order_of_their_numbers(tmp_path):
    attempts = [AttemptPaths(9999, 2), AttemptPaths(9999, 10), AttemptPaths(10_000, 1)]
    for folder in (*(paths.folder for paths in attempts), "runs/notes/attempt-x"):
        (tmp_path / folder).mkdir(parents=True)
    assert list_attempts(tmp_path) == attempts


@pytest.mark.parametrize(
    ("path", "content", "complaint"),
    [
        ("provenance.json", None, "not a results folder"),
        ("provenance.json", "{", "damaged"),
        ("manifests.yaml", None, "cannot read"),
        ("manifests.yaml", "a: [", "damaged"),
        pytest.param("manifests.yaml", "[" * 600, "damaged", id="too deep"),
        ("manifests.yaml", "1\n---\n2", "damaged"),
        ("runs/0001/attempt-1/manifest.json", "{}", "damaged"),
        ("runs/0001/attempt-1/assignment.json", None, "missing"),
    ],
)
def test_a_damaged_folder_gets_a_clear_error(tmp_path, path, content, complaint):
    Results(tmp_path).add_run()
    (tmp_path / path).unlink() if content is None else (tmp_path / path).write_text(content)
    with pytest.raises(InputError, match=complaint):
        write_outputs(tmp_path)


def test_a_later_format_is_refused(tmp_path):
    Results(tmp_path)
    path = tmp_path / "provenance.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "formatVersion": 2}))
    with pytest.raises(InputError, match="upgrade"):
        write_outputs(tmp_path)


def test_what_the_operator_imports_stays_light():
    modules = "cloudletbench.results.files, cloudletbench.results.summary, cloudletbench.plan.schedule"
    code = f"import sys, {modules}; print(sorted({{'pandas', 'scipy', 'pyarrow'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def shown(summary):
    console = Console(width=80, file=io.StringIO())
    show_summary(summary, console)
    text = console.file.getvalue()
    assert "…" not in text
    assert max(map(len, text.splitlines())) <= 80
    return " ".join(text.split())


def test_unreadable_replies_are_shown_in_the_terminal_and_the_report(tmp_path):
    frames, tasks = play(0)
    lose(frames, slice(0, 2), FrameOutcome.UNREADABLE)
    summary = Results(tmp_path, population={"users": 1}).add_run([(frames, tasks)]).finish()
    for text in (shown(summary), (tmp_path / "report.html").read_text()):
        assert "2 to replies that could not be read" in text


def test_a_short_name_stays_whole_beside_every_column(tmp_path):
    sweep = {"include": [{"name": "weak-link", "set": [{"path": "population.users", "value": 2}]}]}
    summary = Results(tmp_path, sweep=sweep).add_run([play(0, rtt=0.3), play(1, rtt=0.3)]).summary()
    (point,) = summary.points
    rewound = point.model_copy(update={"step_counts": point.step_counts.model_copy(update={"rewound": 1})})
    assert " weak-link 1 " in shown(summary.model_copy(update={"points": [rewound]}))


def test_the_table_gives_three_answers_and_says_when_samples_are_few(tmp_path):
    text = shown(Results(tmp_path).add_run([play(0, tasks=2), play(1, start=1.0, tasks=2)]).summary())
    assert "Finished yes (1 run) Valid yes Objective met undecided" in text
    assert "40.0*" in text and "* Too few samples" in text
    assert "16.7% of frames" in text


def test_the_table_fits_long_names_and_gives_remedies(tmp_path):
    axes = [{"path": "population.groups.wifi.link.uplink.loss", "values": ["0.1%", "3%"]}]
    results = Results(tmp_path, population={"groups": [{"name": "wifi"}]}, sweep={"axes": axes})
    results.add_run([play(0, rtt=12.5), play(1, rtt=12.5)])
    text = shown(results.add_run(report={"slept_seconds": 5, "node": "[/bold]"}).summary())
    assert "12,500" in text and "missed" in text and "not valid" in text
    assert "MachineSlept" in text and "[/bold]" in text and "Remedy Keep the machine awake" in text


def test_the_table_of_a_failure(tmp_path):
    text = shown(
        Results(tmp_path).add_run([], outcome="failed", reason="Unschedulable", message="No GPU").summary()
    )
    assert "No GPU" in text and "Finished no (Unschedulable)" in text


def test_an_attempt_that_does_not_count_is_judged_without_pandas(tmp_path):
    Results(tmp_path).add_run(outcome="disturbed", judge=False)
    script = "import sys; sys.modules['pandas'] = None; from cloudletbench_operator.store.analyse import main"
    subprocess.run([sys.executable, "-c", f"{script}; main(*sys.argv[1:])", tmp_path, "1", "1"], check=True)
    assert [verdict.outcome for verdict in read_verdicts(tmp_path)] == ["disturbed"]
