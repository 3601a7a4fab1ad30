"""How long a search's runs are, and what a shorter one counts for."""

import pytest

from cloudletbench.plan import knee
from cloudletbench.plan.capacity import Search
from cloudletbench.plan.evidence import only_guides, weigh_runs
from cloudletbench.plan.schedule import next_run
from cloudletbench.plan.windows import is_plainly_lost, planned_coverage, start_spread, window_seconds
from cloudletbench.resources.experiment import CapacitySearch
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.runs import Tally, Utilization, Verdict
from cloudletbench.results.shard import Progress
from tests.plan.setups import make_setup

TRACE = TraceInfo(digest="sha256:0", steps=10, frames=600, fps=10, size_bytes=1)
STREAM = {"model": {"stream": {}}}


def first_run(population=(), users=20, *, on_cluster=False, verdicts=(), **experiment):
    setup = make_setup(
        population={"users": 1, **dict(population)},
        capacity={"minUsers": users, "maxUsers": users},
        **experiment,
    )
    return next_run(setup, verdicts, on_cluster=on_cluster)


def streamed(share, users=20, **fields):
    tallies = {"missed": Tally(bad=round(share * 1000), total=1000), "lost": Tally(total=1000)}
    tallies["gaveUp"] = Tally(bad=fields.pop("gave_up", 0), total=users)
    return Verdict(
        run=1, attempt=1, point=users, outcome="completed", has_tasks=False, tallies=tallies, **fields
    )


@pytest.mark.parametrize(
    ("population", "users", "length", "spread", "window", "coverage"),
    [
        (STREAM, 20, "pilot", 2, 3, 0.05),
        (STREAM, 20, "short", 1, 10, 1 / 6),
        (STREAM, 20, "full", 1, 60, 1),
        (STREAM, 2, "short", 1, 30, 0.5),  # Together they show the whole trace.
        ({**STREAM, "sampling": {"periodic": {"interval": "4s"}}}, 20, "short", 4, 60, 1),
        ({}, 20, "pilot", 6, 9, 0),
        ({}, 20, "short", 60, 18, 0.3),
        ({}, 20, "full", 60, 60, 1),
    ],
)
def test_the_lengths_of_runs(population, users, length, spread, window, coverage):
    run = first_run(population, users).model_copy(update={"length": length})
    found = start_spread(run, TRACE), window_seconds(run, TRACE), planned_coverage(run, TRACE)
    assert found == pytest.approx((spread, window, coverage))


@pytest.mark.parametrize(
    ("settings", "length"),
    [
        ({}, "pilot"),
        ({"duration": "20s"}, "full"),
        ({"population": {"link": {"schedule": [{"at": "20s", "delay": "1s"}]}}}, "full"),
        ({"population": {"model": {"human": {"fatigue": {"after": "1m"}}}}}, "full"),
    ],
)
def test_a_window_that_was_asked_for_or_that_changes_with_time_is_never_shortened(settings, length):
    assert first_run(**settings).length == length


@pytest.mark.parametrize(
    ("backend", "on_cluster", "expected"),
    [
        ({"app": "lego"}, True, "short"),
        ({"command": ["serve"]}, False, "short"),
        ({"command": ["serve"]}, True, "full"),
        ({"app": "lego", "gpu": {"count": 1}}, True, "full"),
    ],
)
def test_a_backend_whose_resources_are_read_seldom_gets_whole_windows(backend, on_cluster, expected):
    run = first_run(STREAM, backend=backend, on_cluster=on_cluster, verdicts=[streamed(0)])
    assert (run.length, run.may_stop_early) == (expected, False)


@pytest.mark.parametrize(
    ("fields", "guides"),
    [
        ({"share": 0}, True),
        ({"share": 0.5}, True),  # The rest of a full window could still save it.
        ({"share": 0.51}, False),
        ({"share": 0, "gave_up": 1}, False),
        ({"share": 0, "backend_failed": True}, False),
    ],
)
def test_a_pilot_counts_only_if_a_full_run_would_have_missed_too(fields, guides):
    assert only_guides(streamed(length="pilot", coverage=0.1, **fields), Objective()) is guides


@pytest.mark.parametrize(("coverage", "length"), [(0.2, "short"), (0.5, "full")])
def test_a_miss_that_took_a_while_to_build_up_is_not_repeated_by_short_runs(coverage, length):
    runs = [streamed(0, 19), streamed(0.15 / coverage, 20, coverage=coverage)]
    assert Search(CapacitySearch(max_users=20), Objective(), 1, runs).length_of(20) == length


def test_a_run_that_was_stopped_early_is_evidence_only_of_what_was_certain():
    def evidence(share, **fields):
        return weigh_runs([streamed(share, **fields)] * 3, Objective(), scouted=True).missed

    assert evidence(1, coverage=0.15) == pytest.approx(evidence(0.15))
    assert evidence(1, coverage=0.15, length="short") == evidence(1) > evidence(0.15)


def test_a_run_is_plainly_lost_by_all_of_its_users_and_not_by_one_shards():
    run, one = first_run(STREAM), Progress(users=10, bad_users={"missed": 2})
    assert not is_plainly_lost(run.point.users, (one + Progress(users=10)).bad_users, Objective())
    assert is_plainly_lost(run.point.users, (one + one).bad_users, Objective())


def loaded(**figures):
    return streamed(0, utilization=[Utilization(group="all", badness=0, link="loopback", **figures)])


@pytest.mark.parametrize(
    ("figures", "growth", "expected"),
    [
        ({}, 4, 40),
        ({}, 2, 20),
        ({"busy_share": 0.5}, 4, 25),
        ({"uplink_share": 0.9}, 4, 20),
        ({"instance_fps": 100, "rtt_ms": 1}, 4, 100),
        ({"instance_fps": 100, "rtt_ms": 1, "busy_share": 0.25}, 4, 50),
    ],
)
def test_service_times_and_utilization_say_how_far_to_grow(figures, growth, expected):
    assert knee.beyond(10, loaded(**figures), loaded(**figures), growth) == expected


def test_a_queue_that_has_begun_slows_the_growth():
    assert knee.beyond(10, loaded(rtt_ms=40), loaded(rtt_ms=20), 4) == 20


@pytest.mark.parametrize("estimate", [1, 60, 150, 199, 200, 201, 230, 255])
@pytest.mark.parametrize("capacity", [64, 200, 255])
def test_a_wrong_estimate_costs_only_a_few_runs(estimate, capacity):
    low, missed, runs = 64, [256], 0
    while missed[0] - low > 1:
        verdicts = [(n, streamed(1, n, users_before_onset=min(estimate, n - 1))) for n in missed]
        users, runs = knee.between(low, missed[0], verdicts, Objective()), runs + 1
        assert low < users < missed[0]
        low, missed = (users, missed) if users <= capacity else (low, [users, *missed])
    assert low == capacity and runs <= (2 if estimate == capacity else 16)
