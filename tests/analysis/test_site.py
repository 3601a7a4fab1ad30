"""Made-up results of several applications, through the summary, the report, the tables and `compare`."""

import re

import pytest

import cloudletbench
from cloudletbench.errors import InputError
from cloudletbench.results.attempt import BackendFailure
from cloudletbench.results.samples import Feedback, Reading
from cloudletbench_analysis.comparison.compare import compare_folders
from cloudletbench_analysis.footprint.derive import derive_footprint
from tests.analysis.folders import Results, play

POOLS = [{"name": "guide", "app": "lego"}, {"name": "scanner", "command": ["scan"]}]
BUILDERS = {"name": "builders", "pool": "guide", "users": 2}
CAMERAS = {
    "name": "cameras",
    "pool": "scanner",
    "users": 2,
    "model": {"stream": {}},
    "objective": {"flawless": "100ms"},
}


def site(folder, groups=(BUILDERS, CAMERAS), pools=POOLS, population=None, **experiment):
    population = {"users": 0, "groups": list(groups), **(population or {})}
    return Results(folder, backend={"pools": pools}, population=population, **experiment)


def users(*rtts, **options):
    return [play(user, rtt=rtt, **options) for user, rtt in enumerate(rtts)]


def verdicts(parts):
    return {part.name: part.objective_met for part in parts}


@pytest.mark.parametrize(("guide", "scanner"), [(0.3, 0.05), (0.3, 0.3), (0.9, 0.05)])
def test_a_point_meets_the_objective_when_each_application_meets_its_own(tmp_path, guide, scanner):
    point = site(tmp_path).add_run(users(guide, guide, scanner, scanner)).point()
    expected = {"guide": guide < 0.6, "scanner": scanner < 0.1}
    assert verdicts(point.applications) == verdicts(point.pools) == expected
    assert point.objective_met == all(expected.values())


def test_two_objectives_on_one_pool_are_judged_apart_and_the_pool_has_only_counts(tmp_path):
    groups = [BUILDERS, BUILDERS | {"name": "experts", "objective": {"flawless": "100ms"}}]
    point = site(tmp_path, groups, POOLS[:1]).add_run(users(*[0.3] * 4)).point()
    assert verdicts(point.groups) == verdicts(point.applications) == {"builders": True, "experts": False}
    (pool,) = point.pools
    assert (pool.objective_met, pool.users.started, pool.feedback_rich.rtt_ms) == (False, 4, None)
    assert pool.frames.sent == sum(group.frames.sent for group in point.groups)


@pytest.mark.parametrize(("rich", "met"), [(3, True), (0, None)])
def test_an_application_with_few_samples_does_not_stand_in_the_way_but_one_with_none_does(
    tmp_path, rich, met
):
    played = users(0.3, 0.3, 0.05, 0.05)
    for frames, _ in played[:2]:
        frames["feedback"][10 * rich :] = Feedback.NONE
    point = site(tmp_path).add_run(played).point()
    assert (point.objective_met, verdicts(point.applications)) == (met, {"guide": None, "scanner": True})
    assert not point.objective_supported


def test_only_the_time_when_all_applications_ran_counts(tmp_path):
    # The cameras leave after 15 s, and the builders are slow only after that.
    played = [*users(0.3, 0.3), *(play(user, tasks=5) for user in (2, 3))]
    for frames, _ in played[:2]:
        frames["answered"][frames["sent"] > 15.5] += 1
    point = site(tmp_path).add_run(played).point()
    assert [each.window.seconds for each in point.applications] == [15, 15]
    assert point.objective_met


def test_an_emulator_that_fails_one_application_spoils_all(tmp_path):
    point = site(tmp_path).add_run(report=[{}, {"frame_rows": 1}]).point()
    assert [(each.valid, each.objective_met) for each in (point, *point.applications)] == [(False, None)] * 3
    assert point.problems[0].message.startswith("Application scanner: Samples are missing")


def test_applications_that_started_far_apart_are_not_valid(tmp_path):
    point = site(tmp_path).add_run(report=[{}, {"start_lateness": 3.0}]).point()
    assert [problem.reason for problem in point.problems] == ["StartSkew"]


def test_a_crash_is_the_miss_of_the_application_that_crashed(tmp_path):
    crash = BackendFailure(instance="scanner-0", reason="BackendCrashed", message="it ended")
    point = site(tmp_path).add_run(backend_failures=[crash]).point()
    assert (point.objective_met, verdicts(point.applications)) == (False, {"guide": True, "scanner": False})


@pytest.mark.parametrize(("cores", "limit", "others"), [("0", "backendCpu", ["guide"]), ("1", "backend", [])])
def test_a_core_that_two_pools_fill_together_is_the_limit(tmp_path, cores, limit, others):
    pools = [POOLS[0] | {"cpuSet": "0"}, POOLS[1] | {"cpuSet": cores}]
    groups = [BUILDERS, {key: value for key, value in CAMERAS.items() if key != "users"}]
    results = site(tmp_path, groups, pools, capacity={"maxUsers": 1}, duration="20s")
    readings = [Reading(t, f"{p['name']}-0", "cpuSeconds", 0.48 * t) for t in range(31) for p in POOLS]
    capacity = results.add_run(users(0.1, 0.1, 0.3), readings=readings).summary().capacity
    assert cloudletbench.load(tmp_path).capacities["limitingApplication"].tolist() == ["scanner"]
    assert (capacity.limiting_application, capacity.limited_by, capacity.shared_with) == (
        "scanner",
        limit,
        others,
    )


def test_the_headline_of_a_sweep_that_is_met_is_of_the_fullest_point(tmp_path):
    results = site(tmp_path, sweep={"axes": [{"path": "population.groups.cameras.users", "values": [1, 2]}]})
    headline = results.add_run().add_run().summary().headline()
    assert (headline.objective_met, headline.users, headline.rich_p95_ms) == (True, 4, None)


def alone_and_together(folder, together=0.3):
    axis = {"path": "population.groups.cameras.users", "values": [0, 2]}
    replicas = {"path": "backend.pools.guide.replicas", "value": 2}
    results = site(folder, sweep={"axes": [axis], "include": [{"name": "larger", "set": [replicas]}]})
    for _ in range(3):
        is_alone = results.next.point.users == 2
        results.add_run(users(0.2, 0.2) if is_alone else users(together, together, 0.05, 0.05))
    return results


def test_an_application_is_compared_only_with_itself_alone_under_the_same_settings(tmp_path):
    summary = alone_and_together(tmp_path).finish()
    (cost,) = summary.interference
    assert (cost.application, cost.beside, cost.alone.point, cost.together.point) == (
        "guide",
        {"scanner": 2},
        0,
        1,
    )
    assert cost.added_p95_ms == pytest.approx(100, abs=0.5)

    page = (tmp_path / "report.html").read_text()
    ids = re.findall(r'<(?:section|figure) id="([^"]+)"', page)
    assert len(ids) == len(set(ids)) and {"applications", "guide-round-trips", "scanner-streams"} <= set(ids)
    assert "scanner (2 users)" in page and "+100." in page

    loaded = cloudletbench.load(tmp_path)
    assert loaded.interference["addedP95Ms"].tolist() == [cost.added_p95_ms]
    assert loaded.applications.groupby("application")["objective.flawlessMs"].max().to_dict() == {
        "guide": 600,
        "scanner": 100,
    }
    deadlines = loaded.frames.groupby("application", observed=True)["deadlineMs"].max()
    assert deadlines.fillna(0).to_dict() == {"guide": 0, "scanner": 100}
    with pytest.raises(InputError, match="a footprint describes one"):
        derive_footprint(tmp_path)


def test_compare_names_the_application_that_got_worse(tmp_path):
    for name, rtt in (("old", 0.3), ("new", 0.5)):
        alone_and_together(tmp_path / name, rtt).summary()
    found = compare_folders(tmp_path / "old", tmp_path / "new", tolerance=0.1, mixed_shaping=False)
    worse = {
        p.label.partition(":")[0] for p in found.points if any(d.verdict == "worse" for d in p.differences)
    }
    assert (found.regression, worse) == (True, {"guide"})
