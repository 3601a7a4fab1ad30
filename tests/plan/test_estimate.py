import pytest

from benchmarks.capacity_trials import SETTINGS, Site, cliff, run_trials
from cloudletbench.plan.estimate import estimate
from cloudletbench.resources.trace_info import TraceInfo
from tests.plan.setups import make_setup

# A minute of 25 kB frames, which is 3 Mbit/s.
TRACES = {"turtle": TraceInfo(digest="", steps=7, frames=900, fps=15, size_bytes=900 * 25_000)}


def test_a_sweep():
    sweep = {"axes": [{"path": "population.users", "values": [1, 250]}]}
    backend = {"app": "lego", "instances": "perUser"}
    found = estimate(make_setup(sweep=sweep, repetitions=30, backend=backend), TRACES)
    assert (found.runs, found.pods, found.bits_per_second) == ((60, 60), 251, 750e6)
    assert found.seconds == (60 * 66, 60 * 66)  # The trace, arrivals, warm-up and 3 s around it.
    assert all(
        fact in found.describe() for fact in ("60 runs", "1.1 hours", "251 pods", "750Mbit/s", "311.0 MB")
    )


def test_a_search_has_a_range():
    found = estimate(make_setup(capacity={"maxUsers": 100, "maxRuns": 30}, duration="30s"), TRACES)
    assert (found.runs, found.seconds) == ((2, 30), (2 * 95, 30 * 95))
    assert found.storage_bytes[1] > 100 * found.storage_bytes[0]
    assert found.describe().startswith("About 14 runs and 22 min, at most 30 runs and 48 min;")


@pytest.mark.parametrize(
    ("link", "shaping", "expected"),
    [
        ({"rate": "1Mbit"}, "auto", 10e6),
        ({"rate": "1Mbit"}, "none", 30e6),
        ({"bottleneck": {"rate": "8Mbit"}}, "auto", 8e6),
        ({"rate": "1Mbit", "schedule": [{"at": "5s", "rate": "2Mbit"}]}, "auto", 20e6),
    ],
)
def test_links_cap_the_bandwidth(link, shaping, expected):
    setup = make_setup(population={"users": 10, "link": link}, shaping=shaping)
    assert estimate(setup, TRACES).bits_per_second == expected


@pytest.mark.parametrize("capacity", [3, 12, 70])
def test_the_likely_runs_are_near_what_a_search_of_a_sharp_edge_takes(capacity):
    taken = run_trials(Site("", capacity, cliff, 0.5, 0.1), trials=3).median_runs
    assert estimate(make_setup(capacity=SETTINGS.written()), TRACES).likely_runs == pytest.approx(
        taken, rel=0.4
    )


def test_every_option_is_a_search_and_a_reference_is_one_more_run():
    search = {"capacity": {"maxUsers": 100, "maxRuns": 30}, "duration": "30s", "backend": {"command": ["x"]}}
    search["sweep"] = {"axes": [{"path": "backend.replicas", "values": [1, 2, 3]}]}
    found = estimate(make_setup(**search), TRACES)
    assert (found.runs, found.likely_runs, found.likely_seconds, found.pods) == ((6, 90), 42, 42 * 95, 4)
    found = estimate(make_setup(**search, accuracy={"label": {"field": "x"}, "against": "reference"}), TRACES)
    assert (found.runs, found.likely_runs, found.likely_seconds) == ((7, 91), 43, 42 * 95 + 65)
