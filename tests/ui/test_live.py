import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cloudletbench.results.attempt import Start
from cloudletbench.results.device import DeviceProgress, DeviceRun
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.samples import (
    FRAMES,
    FrameOutcome,
    Loss,
    Reading,
    losses_to_parquet,
    readings_to_parquet,
)
from cloudletbench.results.shard import Progress
from cloudletbench_cli.ui.charts import WINDOW_SECONDS, FrameCharts
from cloudletbench_cli.ui.live import Watcher
from tests.analysis.folders import Results, lose, play
from tests.analysis.test_site import site, users
from tests.device import studies
from tests.report import conversations


def values(snapshot, title, series):
    (chart,) = (chart for chart in snapshot.charts if chart.title == title)
    return [value for _, value in chart.series[series]]


def test_charts_show_what_the_shards_stored(tmp_path):
    results = Results(tmp_path, population={"users": 2}, emulator={"usersPerShard": 1}, repetitions=2)
    watcher = Watcher(results.files)
    assert watcher.look().charts == []

    users = [play(user, start=0.01, tasks=2, rtt=rtt) for user, rtt in enumerate((0.04, 0.06))]
    lose(users[0][0], slice(20, 23))
    lose(users[0][0], slice(30, 34), FrameOutcome.SKIPPED)
    readings = [Reading(time, "lego-0", "cpuSeconds", 0.25 * time) for time in (0, 1, 1.01, 3)]
    results.add_run(users, readings=readings, chunk_rows=25)
    seen = watcher.look()
    assert values(seen, "Frames", "answered") == [20, 20, 17, 16, 20]
    assert values(seen, "Frames", "lost") == [0, 0, 3, 0, 0]
    assert values(seen, "Round trip", "median") == pytest.approx([50, 50, 60, 60, 50])
    assert sorted(values(seen, "Round trip", "feedback-rich")) == pytest.approx([40] * 6 + [60] * 6)
    assert values(seen, "CPU", "lego-0") == pytest.approx([0.25, 0.25])
    assert watcher.look() == seen

    results.add_run(outcome="disturbed", reason="Evicted", message="a pod was evicted")
    results.add_run(
        [play(user, tasks=110, rtt=0.1) for user in range(2)], report={"slept_seconds": 9.0}, chunk_rows=999
    )
    seen = watcher.look()
    assert [(j.run, j.outcome) for j in seen.judged[1:]] == [
        ("Run 2", "disturbed"),
        ("Run 2, attempt 2", "not valid"),
    ]
    assert values(seen, "Round trip", "p95") == pytest.approx([100] * WINDOW_SECONDS)
    assert {chart.title: chart.run for chart in seen.charts}["CPU"] == "Run 1"


def test_conversations_have_charts_of_tokens(tmp_path):
    results = Results(tmp_path, **conversations.SETTINGS, objective={"betweenTokens": "50ms"})
    users = [conversations.talk(user, first=first, scatter=0) for user, first in enumerate((0.2, 0.4))]
    lose(users[1][0], slice(3, 4))  # It had begun, and was cut short.
    results.add_run(users)
    watcher = Watcher(results.files)
    seen = watcher.look()
    assert [chart.title for chart in seen.charts] == ["First token", "Token gap", "Turns"]
    assert sorted(values(seen, "First token", "each reply")) == pytest.approx([200] * 60 + [400] * 59)
    assert values(seen, "Token gap", "median") == pytest.approx([20] * 12)
    assert [values(seen, title, "bound") for title in ("First token", "Token gap")] == [[1000] * 2, [50] * 2]
    assert sum(values(seen, "Turns", "lost")) == 1

    (tmp_path / results.paths.manifest).unlink()  # As while it runs.
    results.files.put(results.paths.start, Start(at=0).to_json())
    assert watcher.look().counters["Token gap, median of 30 s"] == "20.0 ms"


def test_each_application_has_its_own_charts_and_counters(tmp_path):
    results = site(tmp_path).add_run(users(0.3, 0.3, 0.05, 0.05), judge=False)
    (tmp_path / results.paths.manifest).unlink()  # As while it runs.
    results.files.put(results.paths.start, Start(at=0).to_json())
    for shard, running in enumerate((2, 1)):
        results.files.put(results.paths.progress(shard), Progress(users_running=running).to_json())
    seen = Watcher(results.files).look()
    for name, rtt in {"guide": 300, "scanner": 50}.items():
        assert {round(value) for value in values(seen, f"{name}: Round trip", "p95")} == {rtt}
    assert [seen.counters[f"{name}: Users active"] for name in ("guide", "scanner")] == ["2 of 2", "1 of 2"]


def test_each_applications_tokens_are_drawn_against_its_own_bound(tmp_path):
    groups = [{"name": "calm"}, {"name": "hurried", "objective": {"firstToken": "300ms"}}]
    population = conversations.SETTINGS["population"] | {"users": 2, "groups": groups}
    results = Results(tmp_path, **conversations.SETTINGS | {"population": population})
    results.add_run([conversations.talk(user, first=0.2, scatter=0) for user in range(2)], judge=False)
    seen = Watcher(results.files).look()
    assert [values(seen, f"{name}: First token", "bound")[0] for name in ("calm", "hurried")] == [1000, 300]


def test_charts_show_what_the_device_stored(tmp_path):
    studies.write_results(tmp_path, studies.setup_of(), lambda run: studies.made_up(run, [0.6, 0.75]))
    files, paths = ResultsFolder(tmp_path), AttemptPaths(1, 1)
    training, adapting = Loss(1, None, 0, "training", 2.0), Loss(31, 0, 0, "entropy", 0.5)
    # As the device does, it leaves out a chunk without rows.
    for chunk, losses in {0: [training], 1: [], 3: [adapting, adapting._replace(value=math.inf)]}.items():
        if losses:
            files.put(paths.losses(0, chunk), losses_to_parquet(losses))
        files.put(
            paths.readings(0, chunk), readings_to_parquet([Reading(chunk, "device", "memoryBytes", 2**20)])
        )
    seen = Watcher(files).look()
    assert values(seen, "Each domain's accuracy", "adapted") == [60, 75]
    assert values(seen, "Each domain's accuracy", "never adapted") == [50, 50]
    assert values(seen, "Loss on the source", "training") == [2]
    assert values(seen, "Loss while adapting", "entropy") == [0.5]
    assert [judged.outcome for judged in seen.judged] == ["valid"]
    assert values(seen, "Memory", "device") == [1, 1, 1]


def test_a_domains_scores_show_before_the_run_ends(tmp_path):
    studies.write_results(tmp_path, studies.setup_of(), lambda run: studies.made_up(run, [0.6, 0.75]))
    files, paths = ResultsFolder(tmp_path), AttemptPaths(1, 1)
    scores = DeviceRun.from_json(files.get(paths.device_run(0))).scores
    (tmp_path / paths.device_run(0)).unlink()  # As while it runs.
    watcher = Watcher(files)
    for done, expected in ((1, [60]), (2, [60, 75])):
        progress = DeviceProgress(activity="", metric="accuracy", latest_domains=scores[:done])
        files.put(paths.progress(0), progress.to_json())
        assert values(watcher.look(), "Each domain's accuracy", "adapted") == expected


def test_served_answers_are_scored_by_domain():
    charts = FrameCharts()
    for steps, scores, outcomes in (
        ([1, 1, 3], [1, 0, 1], [0, 0, 0]),
        ([1, 1, 3], [1, 1, math.nan], [0, 2, 0]),
    ):
        rows = FRAMES.blank(3)
        rows["step"], rows["score"], rows["outcome"] = steps, scores, outcomes
        charts.add(pq.read_table(pa.BufferReader(FRAMES.to_parquet(rows))))
    (chart,) = charts.domain_charts(["day", "dusk", "haze"])
    assert chart.categories == ["1. day", "3. haze"]
    assert [value for _, value in chart.series["answers, however late"]] == pytest.approx([200 / 3, 100])


def test_a_reference_is_named_and_has_no_charts(tmp_path):
    accuracy = {"label": {"field": "name"}, "against": "reference"}
    results = Results(tmp_path, backend={"command": ["serve"]}, accuracy=accuracy)
    watcher = Watcher(results.add_run([], judge=False).files)
    assert (watcher.look().run, watcher.look().charts) == ("Run 1: reference answers to turtle", [])
    results.add_run(judge=False)
    assert {chart.run for chart in watcher.look().charts} == {"Run 2"}
