"""What Prometheus and the dashboard are told of a run's answers."""

from types import SimpleNamespace

import pytest
from prometheus_client import CollectorRegistry

from cloudletbench.results.samples import FrameOutcome
from cloudletbench.traces.trace import Trace
from cloudletbench_emulator.answers import Answers
from cloudletbench_emulator.metrics import ShardMetrics
from cloudletbench_emulator.recorder import Recorder
from tests.analysis.folders import lose, play, set_rtt
from tests.monitoring.promtool import assert_shows
from tests.monitoring.test_live_objective import assert_state
from tests.monitoring.virtual import assignment_of, series_at


def watched(least):
    """Of ten frames, one is late, one is lost and two get a wrong answer."""
    assignment = assignment_of(
        {"users": 1, "arrival": {"window": "0s"}, "model": {"stream": {}}},
        backend={"command": ["x"]},
        accuracy={"label": {"field": "name"}, "against": "labels"},
        objective={"minAccuracy": least, "percentile": 75, "maxLost": "20%"},
        duration="30s",
    )
    frames, _ = play(0)
    set_rtt(frames, frames["traceFrame"] == 1, 0.7)
    lose(frames, frames["traceFrame"] == 2, FrameOutcome.ERROR)
    answered = frames["traceFrame"][frames["outcome"] == FrameOutcome.ANSWERED]
    replies = ['{"name": "dog"}' if frame > 8 else '{"name": "cat"}' for frame in answered]
    batch = Recorder().take(0, 30)._replace(frames=frames, replies=replies, running=[0])
    truths = {(clip, frame): "cat" for clip in range(3) for frame in range(10)}
    batch = Answers(assignment.accuracy, truths, {0: Trace([[b""] * 10] * 3)}).add_to(batch)
    return SimpleNamespace(assignment=assignment, batches=[batch])


@pytest.mark.parametrize(("least", "state"), [("60%", "Holding"), ("61%", "Missed")])
def test_the_objectives_tile_counts_accuracy(tmp_path, least, state):
    assert_state(tmp_path, series_at(watched(least)), state)


def test_the_panels_draw_the_scores_and_the_bound(tmp_path):
    run, registry = watched("50%"), CollectorRegistry()
    registry.register(metrics := ShardMetrics(run.assignment, run.assignment.seats))
    metrics.observe(run.batches[0])
    series = {name: f"{value}x12" for name, value in series_at(run).items()}
    for name, labels, value, *_ in (s for f in registry.collect() if f.type == "summary" for s in f.samples):
        pairs = ",".join(f'{key}="{text}"' for key, text in {**labels, "experiment": "e"}.items())
        series[f"{name}{{{pairs}}}"] = f"0+{value}x12"
    line = '{experiment="e", group="default", name="accuracy", number="0"}'
    assert_shows(tmp_path, "Score of the answers", series, {line: 7 / 9})
    assert_shows(tmp_path, "Timely score", series, {line: 0.6})
    assert_shows(tmp_path, "Timely score", series, {'{experiment="e"}': 0.5}, query=1)
