"""Prometheus 3 scrapes real runs. The dashboards' queries and the alerts work on it."""

import os
import subprocess
import sys

import numpy as np
import pytest

from tests.monitoring.grafana import (
    DASHBOARDS,
    OF_REPLIES,
    OF_SCORES,
    OF_SITES,
    OF_STREAMS,
    OF_TROUBLE,
    folded_titles,
    on_opening,
    panel_named,
    query_variables,
    states,
)
from tests.monitoring.test_alerts import RULES
from tests.peers.watched_runs import programs, replayed
from tests.support import REPOSITORY

pytestmark = [pytest.mark.peers, pytest.mark.timeout(1200)]

FOR_TASKS = {
    "Feedback-rich round trip",
    "Feedback beyond the flawless bound",
    "Steps and rewinds",
    "Tasks ended",
}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    with replayed(tmp_path_factory.getbasetemp() / "watched") as recorded:
        yield recorded


def chosen(run):
    return {"namespace": ".*", "experiment": run, "group": ".*"}


def lines(watched, run, title, query=0):
    return watched.prometheus.lines(
        panel_named(title)["targets"][query], chosen(run), *watched.runs[run].span
    )


def states_in_turn(watched, run):
    [values] = lines(watched, run, "Objective").values()
    return [states("Objective")[value] for value in values]


def test_it_is_the_version_that_the_chart_installs(watched):
    assert watched.prometheus.get("status/buildinfo")["version"].startswith("3.")


def test_queries_and_alerts_give_their_known_answers_under_its_promtool():
    tests = [f"tests/monitoring/test_{name}.py" for name in ("alerts", "dashboards", "exports")]
    environment = {**os.environ, "PATH": f"{programs()}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *tests], cwd=REPOSITORY, env=environment, check=True
    )


def test_the_experiments_queries_have_data(watched):
    def empty(run):
        found = watched.prometheus.empty_queries(
            DASHBOARDS["experiment"], chosen(run), *watched.runs[run].span
        )
        # None of these runs scores or streams its answers, or has several applications.
        return found - OF_SCORES - OF_REPLIES - OF_SITES

    assert empty("tasks") - OF_TROUBLE == OF_STREAMS
    assert {title for title, _ in empty("streams") - OF_TROUBLE} == {*FOR_TASKS, "Response time, p95"}
    assert not empty("overload") & empty("hang") & empty("streams")


def test_a_local_run_fills_the_resources_that_are_not_folded_away(watched):
    def empty(run):
        return watched.prometheus.empty_panels(DASHBOARDS["resources"], chosen(run), *watched.runs[run].span)

    assert empty("overload") == folded_titles(DASHBOARDS["resources"]) - {
        "Other programs",
        "Idle cores",
        "Waiting for a core",
    }
    # Its backend exports nothing.
    assert not empty("streams") & {"CPU", "Memory", "Traffic", "Other programs"}


def test_the_devices_queries_have_data_and_its_scores_are_the_summarys(watched):
    run, dashboard = watched.runs["device"], DASHBOARDS["device"]
    assert watched.prometheus.empty_panels(dashboard, chosen("device"), *run.span) <= folded_titles(dashboard)
    shown = [values[-1] for values in lines(watched, "device", "Scores after adapting").values()]
    assert shown == pytest.approx([domain["metrics"]["accuracy"]["after"] for domain in run.point["domains"]])


def test_the_variables_offer_what_ran(watched):
    dashboard, span = DASHBOARDS["experiment"], watched.runs["overload"].span
    _, experiments, groups = query_variables(dashboard)
    assert "overload" in watched.prometheus.choices(experiments, on_opening(dashboard), *span)
    assert watched.prometheus.choices(groups, chosen("overload"), *span) == ["lte", "wifi"]


@pytest.mark.parametrize("name", ["tasks", "streams", "overload", "hang"])
def test_the_objective_ends_as_the_summary_has_it(watched, name):
    point, is_met = watched.runs[name].point, name in ("tasks", "streams")
    # Other programs can make a miss invalid, which leaves its shares as they are.
    assert point["objectiveMet"] is is_met or not (is_met or point["valid"])
    assert states_in_turn(watched, name)[-1] == ("Holding" if is_met else "Missed")


def test_the_share_of_lost_frames_is_that_of_the_samples_with_users_weighed_equally(watched):
    run = watched.runs["overload"]

    def last(name):
        series = f'cloudletbench_objective_{name}{{experiment="overload", criterion="lost"}}'
        [(_, value)] = watched.prometheus.instant(f"sum(last_over_time({series}[10m]))", run.span[1])
        return value

    frames, start = run.lab.table("frames"), run.lab.table("tasks").groupby("user").started.min().max()
    # The last scrape has the rows up to some moment near the end.
    seen = frames[frames.sent >= start].iloc[: int(last("events"))]
    share = (seen.outcome != "answered").groupby(seen.user).mean().mean()
    assert last("bad_users") / last("users") == pytest.approx(share, abs=0.002)
    [stored] = (criterion["share"] for criterion in run.point["criteria"] if criterion["name"] == "lost")
    assert share == pytest.approx(stored, abs=0.05) and stored > 0.01


def test_a_steady_stream_has_a_steady_rate(watched):
    query = {"expr": 'sum(rate(cloudletbench_frames_total{experiment="streams"}[8s]))', "legendFormat": "all"}
    [rates] = watched.prometheus.lines(query, {}, *watched.runs["streams"].span).values()
    plateau = np.array([rate for rate in rates if rate > 0][10:-10])
    assert len(plateau) >= 3 and np.ptp(plateau) < 0.05 * plateau.mean(), rates


def test_a_hung_backend_is_green_no_longer_than_the_unusable_bound(watched):
    in_turn = states_in_turn(watched, "hang")
    assert [state for state in dict.fromkeys(in_turn) if state != "Undecided"] == [
        "Holding",
        "At risk",
        "Missed",
    ]
    [waits] = lines(watched, "hang", "Longest wait").values()
    assert max(wait for wait, state in zip(waits, in_turn, strict=True) if state == "Holding") <= 2.7


def test_the_p95_is_within_a_bucket_of_the_samples(watched):
    frames = watched.runs["streams"].lab.table("frames")
    [live] = lines(watched, "streams", "Response time, p95").values()
    latencies = (frames.answered - frames.captured).dropna()
    low, high = np.quantile(latencies, [0.94, 0.96])
    assert low / 1.17 < live[-1] < high * 1.17


def test_every_alert_evaluates_and_the_hang_alone_has_no_frames_answered(watched):
    assert {rule["name"]: rule["health"] for rule in watched.rules} == dict.fromkeys(RULES, "ok")
    fired = 'count_over_time(ALERTS{alertname="CloudletbenchNoFramesAnswered", alertstate="firing"}[1h])'
    found = watched.prometheus.instant(fired, watched.runs["hang"].span[1])
    assert [labels["experiment"] for labels, _ in found] == ["hang"]
