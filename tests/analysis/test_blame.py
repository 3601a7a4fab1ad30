"""A miss that foreign load or a tap may have caused is not valid. Every other verdict stands."""

import numpy as np
import pytest

from cloudletbench.results.attempt import BackendFailure
from cloudletbench.results.samples import FrameOutcome, Reading
from cloudletbench.results.shard import TapUse
from cloudletbench_analysis.summary.messages import describe_machines
from tests.analysis.folders import Results, lose, play, set_rtt

FULL = {"foreignCpuSeconds": 3.5, "idleCpuSeconds": 0}
STARVED = {"cpuSeconds": 0.4, "cpuWaitSeconds": 0.6, **FULL}
ASLEEP = {"cpuSeconds": 0.02, "cpuWaitSeconds": 0.1, **FULL}
SATURATED = {"cpuSeconds": 3.8, "cpuWaitSeconds": 12, "foreignCpuSeconds": 0.2, "idleCpuSeconds": 0}


def readings(cores, during=(0, 31)):
    """The backend always uses its CPU. The other counters grow only `during` that time."""
    return [
        Reading(t, "default-0", name, rate * (t if name == "cpuSeconds" else np.clip(t, *during)))
        for t in range(32)
        for name, rate in cores.items()
    ]


def users(rtt=0.04, *, lost=None, every=4):
    played = [play(user, rtt=rtt) for user in range(2)]
    for frames, _ in played if lost else ():
        lose(frames, slice(None, None, every), lost)
    return played


def verdict(results):
    point = results.point()
    return point.objective_met if point.valid else " ".join(problem.reason for problem in point.problems)


CASES = {
    "starved": (users(0.9), STARVED, "ForeignLoad"),
    "starved, and its queue grew": (users(6.0), STARVED, "ForeignLoad"),
    "starved, and it shed": (users(lost=FrameOutcome.ERROR), STARVED, "ForeignLoad"),
    "starved, with unknown waits": (users(0.9), {"cpuSeconds": 0.5, **FULL}, "ForeignLoad"),
    "an endpoint starved": (
        users(0.9),
        {"listenerCpuSeconds": 0.4, "cpuWaitSeconds": 0.6, **FULL},
        "ForeignLoad",
    ),
    "met in spite of it": (users(0.5), STARVED, True),
    "sleeps": (users(3.0), ASLEEP, False),
    "sleeps a little too long": (users(0.7), ASLEEP, False),
    "sheds": (users(lost=FrameOutcome.ERROR), ASLEEP, False),
    "leaves frames unanswered": (users(lost=FrameOutcome.TIMEOUT), ASLEEP, False),
    "saturates the machine by itself": (users(0.9), SATURATED, False),
    "waits for itself while cores idle": (
        users(0.9),
        STARVED | {"foreignCpuSeconds": 1, "idleCpuSeconds": 2},
        False,
    ),
    "needs far more than it lost": (
        users(3.0, lost=FrameOutcome.SKIPPED, every=2),
        STARVED | {"cpuSeconds": 0.7, "cpuWaitSeconds": 0.3},
        False,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_foreign_load(tmp_path, name):
    played, cores, expected = CASES[name]
    assert verdict(Results(tmp_path).add_run(played, readings=readings(cores))) == expected


@pytest.mark.parametrize("timeout", ["500ms", "10s"])
def test_a_backend_that_does_nothing_loses_nothing_to_foreign_load(tmp_path, timeout):
    played = users()
    for frames, _ in played:
        lose(frames, slice(20, -20))
    idle = readings({"cpuSeconds": 0, "cpuWaitSeconds": 0.002, **FULL})
    results = Results(tmp_path, population={"frameTimeout": timeout})
    assert verdict(results.add_run(played, readings=idle)) is False


@pytest.mark.parametrize(("delay", "expected"), [("10ms", "ForeignLoad"), ("400ms", False)])
def test_foreign_load_does_not_excuse_a_link_that_is_too_long(tmp_path, delay, expected):
    results = Results(tmp_path, population={"link": {"delay": delay}})
    assert verdict(results.add_run(users(0.9), readings=readings(STARVED))) == expected


@pytest.mark.parametrize(("during", "expected"), [((9, 14), "ForeignLoad"), ((20, 24), False)])
def test_a_burst_explains_only_the_frames_that_it_met(tmp_path, during, expected):
    played = users()
    for frames, _ in played:
        set_rtt(frames, slice(100, 135), 0.9)
    burst = readings(STARVED | {"cpuSeconds": 0.6, "cpuWaitSeconds": 0.4}, during)
    assert verdict(Results(tmp_path).add_run(played, readings=burst)) == expected


def test_replicas_that_fill_a_machine_share_what_others_took_of_it(tmp_path):
    own = readings({"cpuSeconds": 0.9, "cpuWaitSeconds": 3, "foreignCpuSeconds": 0.3, "idleCpuSeconds": 0})
    everyone = [reading._replace(instance=f"default-{n}") for n in range(4) for reading in own]
    results = Results(tmp_path, backend={"app": "lego", "replicas": 4})
    assert verdict(results.add_run(users(0.7), readings=everyone)) is False


def test_foreign_load_does_not_excuse_a_crash(tmp_path):
    crash = [BackendFailure(instance="default-0", reason="Exited", message="status 7")]
    results = Results(tmp_path).add_run(users(0.9), readings=readings(STARVED), backend_failures=crash)
    assert verdict(results) is False


@pytest.mark.parametrize(("steal", "expected"), [(0.03, False), (0.5, "ForeignLoad")])
def test_steal_time_is_foreign_load(tmp_path, steal, expected):
    report = {"node": "edge", "steal_share": steal}
    results = Results(tmp_path).add_run(users(0.9), readings=readings({"cpuSeconds": 0.5}), report=report)
    assert (verdict(results), results.point().emulator.steal_share) == (expected, steal)


def test_a_search_on_a_starved_machine_supports_no_capacity(tmp_path):
    results = Results(tmp_path, capacity={"maxUsers": 4})
    while hasattr(run := results.next, "point"):
        results.add_run(
            [play(u, rtt=0.9) for u in range(run.point.population.users)], readings=readings(STARVED)
        )
    assert (run.capacity.users, run.capacity.supported, run.capacity.valid) == (None, False, False)


def test_who_else_used_the_machine_is_remarked(tmp_path):
    apart = Results(tmp_path / "apart").add_run().point()
    assert (apart.emulator.foreign_cpu_cores, list(describe_machines([apart]))) == (None, [])
    point = Results(tmp_path / "shared").add_run(readings=readings(ASLEEP), report={"node": "edge"}).point()
    shared, foreign = describe_machines([point])
    assert "shared edge" in shared and "Other programs" in foreign and "3.5" in foreign


@pytest.mark.parametrize(
    ("played", "tap", "expected"),
    [
        (users(2.0), {"stalled_seconds": 2.5}, "TapOverloaded"),
        (users(lost=FrameOutcome.TIMEOUT, every=1), {"stalled_seconds": 33}, "TapOverloaded"),
        (users(2.0), {"stalled_seconds": 0, "busy_share": 0.99}, "TapOverloaded"),
        (users(), {"stalled_seconds": 2.5}, True),
        (users(3.0), {"stalled_seconds": 0.5}, False),
    ],
)
def test_the_tap(tmp_path, played, tap, expected):
    report = {"taps": [TapUse(instance="default-0", **tap)]}
    assert verdict(Results(tmp_path).add_run(played, report=report)) == expected
