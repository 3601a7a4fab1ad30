"""What Prometheus is told of conversations, against the summary of the same samples."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from prometheus_client import CollectorRegistry

from cloudletbench.results.attempt import Assignment
from cloudletbench.results.samples import FRAMES, TASKS
from cloudletbench_analysis.summary.summarise import summarise
from cloudletbench_emulator.metrics import ShardMetrics
from cloudletbench_emulator.recorder import Recorder
from tests.local.lab import InProcessLab
from tests.monitoring.promtool import assert_shows
from tests.monitoring.test_dashboards import of_group, running
from tests.monitoring.test_live_objective import assert_same_shares, assert_state
from tests.monitoring.virtual import series_at
from tests.support import REPOSITORY

GROUP = {"group": "default"}


def stored_rows(folder, table):
    columns = table.joined([table.read(path) for path in sorted(folder.rglob(f"{table.name}-*.parquet"))])
    return np.rec.fromarrays([columns[name] for name in table.row.names], dtype=table.row).view(np.ndarray)


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Four people share one slot. Every third reply stalls, and some are interrupted."""
    server = [sys.executable, str(REPOSITORY / "tests" / "assistants" / "server.py")]
    server += ["--first=0.05", "--gap=0.005", "--slots=1", "--stall=0.3", "--every=3"]
    person = {
        "wordsPerMinute": 6000,
        "thinkTime": "50ms",
        "interrupt": {"probability": "20%", "after": "20ms"},
    }
    with pytest.MonkeyPatch.context() as patches:
        lab = InProcessLab(tmp_path_factory.mktemp("conversations"), patches).write(
            trace={"conversations": {"synthetic": {"turns": 3, "questionTokens": 5, "replyTokens": 10}}},
            population={"users": 4, "model": {"conversation": person}},
            backend={"command": server, "protocol": {"openai": {"model": "a"}}, "warmup": "0s"},
            objective={"firstToken": "120ms", "betweenTokens": "22ms", "flawless": "410ms", "percentile": 80},
            duration="3s",
        )
        lab.run()
    frames, tasks = (stored_rows(lab.out, table) for table in (FRAMES, TASKS))
    batch = Recorder().take(0, tasks["ended"].max())._replace(frames=frames, tasks=tasks)
    [stored], summary = lab.out.rglob("assignment.json"), summarise(lab.out).summary
    assignment = Assignment.from_json(stored.read_bytes())
    return SimpleNamespace(summary=summary, point=summary.points[0], batches=[batch], assignment=assignment)


def test_the_objective_is_counted_as_the_summary_counts_it(watched, tmp_path):
    assert {c.name for c in watched.point.criteria if c.share} >= {
        "firstToken",
        "betweenTokens",
        "wholeReply",
    }
    assert_same_shares(watched)
    assert_state(tmp_path, series_at(watched, shards=2), "Missed")


def test_turns_have_their_own_histograms_and_bounds(watched):
    metrics, registry = ShardMetrics(watched.assignment, watched.assignment.seats), CollectorRegistry()
    registry.register(metrics)
    metrics.observe(watched.batches[0])

    def value(name, **labels):
        return registry.get_sample_value(f"cloudletbench_{name}", GROUP | labels)

    turns = watched.batches[0].frames
    whole = turns[turns["interrupted"] == 0]
    first = turns["firstToken"] - turns["sent"]
    assert value("first_token_seconds_bucket", le="0.12") == np.count_nonzero(first <= 0.12)
    assert value("first_token_seconds_sum") == pytest.approx(np.nansum(first))
    assert value("between_tokens_seconds_sum") == pytest.approx(np.nansum(turns["tokenGap"]), rel=1e-5)
    assert value("whole_reply_seconds_count") == len(whole)
    interrupted_chunks = turns["chunks"][turns["interrupted"] == 1].sum()
    assert value("reply_tokens_sum", kind="output") == 10 * len(whole) + interrupted_chunks

    samples = {family.name: family.samples for family in registry.collect()}
    assert not samples["cloudletbench_frame_latency_seconds"]
    bounds = {each.labels["bound"]: each.value for each in samples["cloudletbench_objective_bound_seconds"]}
    assert bounds == {"firstToken": 0.12, "unusable": 0.12, "betweenTokens": 0.022, "wholeReply": 0.41}


def test_the_status_of_an_experiment_gets_the_first_token(watched):
    assert watched.summary.headline().first_token_ms.p95 == watched.point.generation.first_token_ms.p95


def test_the_response_time_of_a_conversation_is_its_first_token(tmp_path):
    buckets = 'cloudletbench_first_token_seconds_bucket{experiment="a", group="g", le="%s"}'
    series = {buckets % le: f"0+{n}x12" for le, n in {"1.0": 0, "2.0": 100, "+Inf": 100}.items()}
    series |= running("a") | {
        'cloudletbench_objective_bound_seconds{experiment="a", bound="firstToken"}': "1x12"
    }
    assert_shows(tmp_path, "Response time, p95", series, {of_group("a"): 1.95})
    assert_shows(tmp_path, "Response time, p95", series, {'{experiment="a", bound="firstToken"}': 1}, query=1)
    assert_shows(tmp_path, "First token", series, {'{experiment="a"}': 1.5})


def test_queues_add_up_and_caches_do_not(tmp_path):
    series = {
        f'cloudletbench_backend_{name}{{experiment="a", backend="{backend}"}}': f"{value}x12"
        for name, values in {"queued_requests": (1, 3), "cache_usage": (0.25, 0.5)}.items()
        for backend, value in enumerate(values)
    }
    assert_shows(tmp_path, "Requests in the backend", series, {'{experiment="a"}': 4}, query=1)
    assert_shows(tmp_path, "KV cache in use", series, {'{experiment="a"}': 0.5})
