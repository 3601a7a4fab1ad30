"""The first row against the summary of the same run, for sites that are played in virtual time."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import special

from benchmarks._verdicts import faults
from benchmarks._verdicts.site import Site
from cloudletbench_emulator.live_objective import ObjectiveCounts, binomial_tail
from tests.monitoring.grafana import states
from tests.monitoring.promtool import assert_shows
from tests.monitoring.virtual import series_at, watch

STREAM = {"model": {"stream": {}}}
FAR = {"groups": [{"name": "near", "weight": 39}, {"name": "far", "weight": 1, "link": {"delay": "400ms"}}]}
ANY_UNSERVED = {"objective": {"flawless": "600ms", "maxUnserved": "100%"}}

# With the criteria that the summary finds broken, so that each is seen to decide somewhere.
SITES = {
    "healthy": (Site({"users": 8}, replicas=4), set()),
    "healthy streams": (Site({"users": 4, **STREAM}), set()),
    "just within the bound": (Site({"users": 8}, seconds=0.6), set()),
    "slow before all have come": (
        Site({"users": 8, "arrival": {"ramp": "10s"}}, [faults.cold(7, 1.5)]),
        set(),
    ),
    "a stream's last frames lost": (Site({"users": 4, **STREAM}, [faults.starved([1], after=29.8)]), set()),
    "a rare hiccup": (Site({"users": 8}, [faults.stalls(100, 1.5, first=20)], duration=45), set()),
    "a slow replica, whose users send few frames": (
        Site({"users": 8}, [faults.slow_instance(3, 1)], replicas=4, working=2, experiment=ANY_UNSERVED),
        {"slow", "waited"},
    ),
    "one small group": (Site({"users": 40, **FAR}, experiment=ANY_UNSERVED), set()),
    "one slow user of many": (Site({"users": 40}, [faults.starved([3], seconds=0.9)]), {"unserved"}),
    "one silenced user": (Site({"users": 40}, [faults.starved([3], after=18)]), {"unserved"}),
    "late streams": (Site({"users": 4, **STREAM}, seconds=0.7, experiment=ANY_UNSERVED), {"missed"}),
    "quick errors": (Site({"users": 8}, [faults.shedding(0.03)], experiment=ANY_UNSERVED), {"lost"}),
    "false feedback": (Site({"users": 8}, [faults.false_praise(0.05)], experiment=ANY_UNSERVED), {"wrong"}),
    "stalls, without key frames": (
        Site({"users": 8}, [faults.stalls(8, 6, first=3)], is_marked=False, experiment=ANY_UNSERVED),
        {"waited", "stalled"},
    ),
    "everyone gives up": (
        Site(
            {"users": 2, "model": {"stoic": {"maxReplays": 1}}}, [faults.shedding(1)], experiment=ANY_UNSERVED
        ),
        {"lost", "rewound", "gaveUp"},
    ),
}


def assert_state(folder, series, text, **variables):
    [value] = (value for value, shown in states("Objective").items() if shown == text)
    assert_shows(folder, "Objective", held(series), {'{experiment="e"}': value}, **variables)


def held(series):
    return {name: f"{value}x12" for name, value in series.items()}


@pytest.mark.parametrize("name", SITES)
def test_at_a_runs_end_it_says_what_the_summary_does(tmp_path, name):
    site, broken = SITES[name]
    watched = watch(site, tmp_path)
    is_met = not broken and name != "one small group"
    assert watched.point.objective_met is is_met
    assert {criterion.name for criterion in watched.point.criteria if criterion.met is False} >= broken
    for shards in (1, 2):
        assert_state(tmp_path, series_at(watched, shards=shards), "Holding" if is_met else "Missed")
    assert_same_shares(watched)


def assert_same_shares(watched):
    counts, users, bad = ObjectiveCounts(watched.assignment, watched.assignment.seats), Counter(), Counter()
    for batch in watched.batches:
        counts.observe(batch)
    for group in counts.by_group().values():
        users.update({name: sums.users for name, sums in group.criteria.items()})
        bad.update({name: sums.bad_users for name, sums in group.criteria.items()})
    live = {name: share for name in users if users[name] and (share := bad[name] / users[name])}
    stored = {criterion.name: criterion.share for criterion in watched.point.criteria if criterion.share}
    assert live == pytest.approx(stored, rel=0.1)


def test_users_who_come_and_go_count_by_the_part_of_their_stay_in_the_window(tmp_path):
    arrival = {"poisson": {"interval": "2s", "session": "15s", "sessionLengths": "fixed"}}
    site = Site(
        {"users": 25, "arrival": arrival, **STREAM}, [faults.hiccups(0.1, 1)], experiment={"duration": None}
    )
    site.faults.append(faults.cold(20, 1))
    assert_same_shares(watch(site, tmp_path))


def test_every_group_counts_whichever_is_chosen(tmp_path):
    series = series_at(watch(SITES["one small group"][0], tmp_path))
    assert_state(tmp_path, series, "Missed", group="near")


@pytest.mark.parametrize("population", [{}, STREAM], ids=["tasks", "streams"])
def test_a_backend_that_falls_silent_is_not_green_while_its_frames_are_yet_to_time_out(tmp_path, population):
    site = Site({"users": 4, **population}, [faults.starved(range(4), after=20)], duration=40)
    watched = watch(site, tmp_path)
    for until, text in {1: "Undecided", 19: "Holding", 24: "At risk", 32: "Missed"}.items():
        assert_state(tmp_path, series_at(watched, until), text)

    series = held(series_at(watched, 24))
    [wait] = (value for name, value in series_at(watched, 24).items() if "longest_wait" in name)
    assert wait == pytest.approx(4, abs=0.15)
    assert_shows(tmp_path, "Worst off", series, {})
    assert_shows(tmp_path, "Worst off", series, {'{experiment="e", group="default"}': wait}, query=1)
    assert_shows(tmp_path, "Users now", series, {'{experiment="e"}': 4}, query=1)


def test_a_user_between_two_tasks_still_counts_as_running(tmp_path):
    watched = watch(Site({"users": 4, "tokens": 2}, seconds=0.4, working=2), tmp_path)
    at = next(batch.time for batch in watched.batches if batch.time > 3 and len(batch.running) < 4)
    assert at < 29
    assert_shows(tmp_path, "Users now", held(series_at(watched, at)), {'{experiment="e"}': 4})


def test_the_worst_off_are_named_with_their_share(tmp_path):
    groups = [{"name": "near", "weight": 3}, {"name": "far", "weight": 1, "link": {"delay": "400ms"}}]
    site = Site({"users": 8, "groups": groups, **STREAM}, [faults.shedding(0.002)])
    series = held(series_at(watch(site, tmp_path), 25, shards=2))
    far = '{experiment="e", group="far", criterion="missed", title="missed deadlines"}'
    assert_shows(tmp_path, "Worst off", series, {far: 1})
    assert_shows(tmp_path, "Users now", series, {'{experiment="e"}': 8})
    assert_shows(tmp_path, "Users now", series, {'{experiment="e"}': 2}, query=1, group="far")


@pytest.mark.parametrize("limit", [0, 0.01, 0.05, 0.5])
def test_the_binomial_tail_is_scipys(limit):
    hits, trials = np.array(
        [(1, 1.5), (5, 7), (3, 4.2), (40, 60), (300, 500), (round(600 * limit) + 25, 600)]
    ).T
    expected = special.betainc(hits, trials - hits + 1, limit)
    assert binomial_tail(hits, trials, limit) == pytest.approx(expected, rel=1e-3, abs=math.ulp(0))
