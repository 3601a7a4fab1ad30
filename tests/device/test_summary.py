import json
import math
import random

import pytest
from rich.console import Console
from scipy import stats

import cloudletbench
from cloudletbench_analysis.comparison.compare import compare_folders
from cloudletbench_analysis.comparison.table import show_comparison
from cloudletbench_analysis.outputs import write_outputs
from cloudletbench_analysis.report.export import write_tables
from cloudletbench_analysis.sources.source import read_sources
from cloudletbench_analysis.stats.intervals import mean_interval, unpaired_interval
from cloudletbench_analysis.summary.summarise import summarise
from cloudletbench_cli.summary_table import show_summary
from tests.device.studies import METHOD, made_up, setup_of, sweep_of, write_results

AFTER = "metrics.accuracy.after"
# Seeds differ by far more than the methods do, so only pairing can tell the methods apart.
SCORES = {"bnStatistics": (0.40, 0.60, 0.80), "tent": (0.43, 0.62, 0.84)}


def scored(run, shift=0.0, **options):
    score = SCORES[run.point.parameters[METHOD]][run.repetition - 1] + shift
    return made_up(run, [score - 0.15, score + 0.15], **options)


def study(folder, measure=scored, **spec):
    return write_results(folder, setup_of(repetitions=3, sweep=sweep_of(*SCORES), **spec), measure)


def shown(show, result):
    console = Console(width=120)
    with console.capture() as captured:
        show(result, console)
    return captured.get()


def test_intervals_agree_with_scipys():
    draw = random.Random(1)
    for _ in range(20):
        one, other = ([draw.gauss(0, s) for _ in range(draw.randint(2, 6))] for s in (1, 3))
        assert mean_interval(one, 0.9) == pytest.approx(stats.ttest_1samp(one, 0).confidence_interval(0.9))
        welch = stats.ttest_ind(other, one, equal_var=False).confidence_interval(0.9)
        assert unpaired_interval(one, other, 0.9) == pytest.approx(welch)


def test_one_value_or_a_tie_gives_no_interval():
    assert mean_interval([0.5], 0.95) is None
    assert mean_interval([0.7 - 0.6, 0.3 - 0.2], 0.95) is None


def test_the_summary_has_each_domain_with_its_means_and_intervals(tmp_path):
    summary = write_outputs(study(tmp_path))

    _, tent = json.loads((tmp_path / "summary.json").read_text())["points"]
    first = tent["domains"][0]
    assert (first["index"], first["name"]) == (0, "<domain 0>")
    assert first["metrics"]["accuracy"] == pytest.approx(
        {
            "source": 0.5,
            "before": 0.5,
            "after": 0.48,
            "gain": -0.02,
            "unquantised": None,
            "forgetting": 0.1,
            "forgettingEarlier": None,
        }
    )
    assert first["intervals"][AFTER] == [0, pytest.approx(0.98967, abs=1e-4)]
    assert first["unavailable"]["metrics.accuracy.forgettingEarlier"] == "none came earlier"
    whole = tent["device"]
    assert whole["metrics"]["accuracy"]["after"] == pytest.approx(0.63)
    assert (whole["adaptation"]["seconds"], whole["use"]["peakMemoryBytes"]) == (2, 2e8)
    assert (whole["use"]["energyJoules"], whole["unavailable"]["use.energyJoules"]) == (
        None,
        "there is no sensor",
    )
    assert (summary.valid, summary.objective_met, summary.exit_status) == (True, None, 0)

    page, terminal = (tmp_path / "report.html").read_text(), shown(show_summary, summary)
    for text in (page, terminal):
        assert "2 synthetic domains" in text and "Adapting hurt" in text and "+0.5 to +5.5" in text
        assert "Objective" not in text and "ound trip" not in text
    assert "<domain" not in page and "there is no sensor" in page


def test_methods_are_compared_seed_by_seed(tmp_path):
    summary = summarise(study(tmp_path)).summary

    [contrast] = summary.points[1].device.contrasts
    assert (contrast.baseline, contrast.varies, contrast.pairs) == (0, [METHOD], 3)
    assert contrast.same_checkpoint and contrast.same_stream and contrast.same_search_budget
    expected = stats.ttest_rel(SCORES["tent"], SCORES["bnStatistics"]).confidence_interval()
    for domain in (None, 0, 1):
        difference = contrast.difference(AFTER, domain)
        assert (difference.mean, *difference.interval) == pytest.approx((0.03, *expected))
        assert difference.supported
    assert contrast.difference("use.energyJoules") is None
    assert "over bnStatistics" in summary.answer and "is beyond chance" in summary.answer


def test_a_grid_compares_points_that_differ_in_one_setting(tmp_path):
    ratio = "backend.vision.compression.pruning.ratio"
    axes = [*sweep_of(*SCORES)["axes"], {"path": ratio, "values": ["0%", "50%"]}]
    folder = write_results(
        tmp_path, setup_of(sweep={"axes": axes}), lambda run: scored(run, weights=run.point.parameters[ratio])
    )

    last = summarise(folder).summary.points[3]
    assert (last.label, last.valid) == ("tent, pruning=50%", True)
    assert [(c.baseline, c.varies, c.same_checkpoint) for c in last.device.contrasts] == [
        (0, [METHOD, ratio], False),
        (1, [METHOD], True),
        (2, [ratio], False),
    ]


def test_a_figure_that_one_repetition_lacks_is_null(tmp_path):
    folder = study(tmp_path, lambda run: scored(run, joules=5.0 if run.repetition > 1 else None))

    assert summarise(folder).summary.points[0].device.use.energy_joules is None


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (lambda run: {"weights": str(run.number)}, "CheckpointNotShared"),
        (lambda run: {"device": f"model {run.repetition}"}, "DevicesDiffer"),
    ],
)
def test_what_makes_a_comparison_unfair_is_not_valid(tmp_path, options, reason):
    summary = summarise(study(tmp_path, lambda run: scored(run, **options(run)))).summary

    assert [problem.reason for problem in summary.points[1].problems] == [reason]
    assert summary.exit_status == 4 and summary.answer.endswith("not valid.")


def test_a_damaged_run_is_named_and_left_out(tmp_path):
    folder = write_results(tmp_path, setup_of(sweep=sweep_of(*SCORES)), scored)
    (folder / "runs/0001/attempt-1/shard-0/device.json").write_text("{")

    summary = write_outputs(folder)

    [damaged] = [point for point in summary.points if not point.valid]
    assert (damaged.domains, damaged.problems[0].reason) == ([], "SamplesMissing")
    # The terminal may fold the path anywhere.
    assert "device.jsonisdamaged" in "".join(shown(show_summary, summary).split())


def test_load_and_the_tables_have_the_domains_and_differences(tmp_path):
    results = cloudletbench.load(study(tmp_path / "out"))

    assert list(results.points[AFTER]) == pytest.approx([0.6, 0.63])
    assert list(results.domains["metrics.accuracy.gain"]) == pytest.approx([-0.05, 0.25, -0.02, 0.28])
    assert list(results.differences.query(f"figure == '{AFTER}'")["mean"]) == pytest.approx([0.03] * 3)
    assert results.frames.empty and results.tasks.empty and results.losses.empty
    assert math.isnan(results.points["use.energyJoules"][0])
    assert {"domains.csv", "differences.csv"} <= set(write_tables(read_sources([tmp_path / "out"]), tmp_path))


@pytest.mark.parametrize(
    ("change", "status", "says"),
    [
        ({}, 0, "No regression beyond 10% is shown."),
        ({"shift": 0.01}, 0, "No regression"),
        ({"shift": -0.2}, 3, "accuracy fell from 60% to 39.8%"),
        ({"seconds": 3.0}, 3, "adaptation time rose from 2 s to 6 s"),
    ],
)
def test_compare_finds_a_score_that_fell_or_a_cost_that_rose(tmp_path, change, status, says):
    def candidate(run):
        shift = change.get("shift", 0) - 0.001 * run.repetition
        return scored(run, shift, seconds=change.get("seconds", 1) + 0.001 * (run.repetition - 2))

    old, new = study(tmp_path / "old"), study(tmp_path / "new", candidate)
    comparison = compare_folders(old, new, tolerance=0.1, mixed_shaping=False)

    assert comparison.exit_status == status and says in comparison.answer
    assert "peak memory" in shown(show_comparison, comparison)


@pytest.mark.parametrize("runs", [1, 2])
@pytest.mark.parametrize(("after", "status"), [(0.05, 3), (0.93, 0)])
def test_compare_needs_no_third_run_to_see_accuracy_collapse(tmp_path, runs, after, status):
    def side(name, score, method):
        setup = setup_of({"vision": {"method": {"name": method}}}, repetitions=runs)
        return write_results(
            tmp_path / name, setup, lambda run: made_up(run, [score + 0.01 * run.repetition] * 2)
        )

    old, new = side("old", 0.95, "tent"), side("new", after, "bnStatistics")
    comparison = compare_folders(old, new, tolerance=0.1, mixed_shaping=False)
    assert comparison.exit_status == status
    assert any(
        note.startswith("The method differs. Baseline: vision.method.name=tent") for note in comparison.notes
    )
