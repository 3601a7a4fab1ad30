import asyncio
import json
import os
import time
from http.client import HTTPConnection

import pytest

from cloudletbench.results.attempt import Node, Start
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.runs import Conclusion
from cloudletbench.results.shard import Progress, Ready, ShardReport
from cloudletbench.store.client import open_results
from cloudletbench.store.protocol import StoreRefusal, StoreUnavailable, experiments_route
from tests.store.harness import DONE, FIRST, KEY, InThread, make_assignment, make_setup, manifest_of


def progress(frames):
    counts = {"users": 1, "users_running": 1, "users_done": 0, "steps_completed": 2, "frames_lost": 0}
    return Progress(frames_sent=frames, **counts).to_json()


def report(shard):
    return ShardReport(shard=shard, node="node1", outcome="completed").to_json()


async def refusal(call):
    with pytest.raises(StoreRefusal) as raised:
        await call
    return raised.value.reason


async def test_the_state_follows_an_experiment_from_its_beginning_to_its_headline(store):
    operator, shard, assignment = store.operator, store.shard(), make_assignment()

    async def attempt():
        return (await operator.state(KEY)).attempt_of(assignment.run)

    assert await operator.state(KEY) is None
    await store.begin()
    assert not (await attempt()).assigned
    assert await shard.get(FIRST.assignment) is None

    await operator.assign(KEY, assignment)
    assert await shard.get(FIRST.assignment) == assignment.to_json()
    await shard.put(FIRST.ready(1), Ready(node="node1").to_json())
    seen = await attempt()
    assert (seen.assigned, seen.instances, seen.ready, seen.start) == (True, assignment.instances, [1], None)

    start = await operator.start(KEY, FIRST, delay=2)
    for index, frames in ((0, 5), (1, 7), (0, 30)):
        await shard.put(FIRST.progress(index), progress(frames))
    await shard.put(FIRST.shard_report(1), report(1))
    seen = await attempt()
    assert (seen.start, seen.progress.frames_sent, seen.progress.users) == (start.at, 37, 2)
    assert [r.shard for r in seen.reports] == [1]

    await operator.commit(KEY, manifest_of(assignment))
    state = await store.state_where(lambda state: state.verdicts)
    assert [(v.run, v.outcome) for v in state.verdicts] == [(1, "completed")]
    assert (state.open_attempts, state.settled) == ([], False)

    state = await store.finish()
    assert (state.ending, state.headline.runs) == (DONE, 1)


async def test_the_first_beginning_and_the_first_ending_hold(store):
    await store.begin(make_setup(seed=5))
    await store.begin(make_setup(seed=6), started_at="2030-01-01T00:00:00Z")
    await store.finish()
    await store.finish(ending=Conclusion(phase="Failed", reason="Late", message=""))
    frozen = await store.operator.frozen(KEY)
    assert frozen.setup.to_yaml() == make_setup(seed=5).to_yaml()
    provenance = frozen.provenance
    assert (provenance.started_at, provenance.ending) == ("2026-01-01T00:00:00Z", DONE)
    assert (provenance.namespace, provenance.uid) == (KEY.namespace, KEY.uid)
    assert provenance.ended_at


async def test_the_start_time_is_set_once_by_the_stores_clock(store):
    await store.begin()
    assert await refusal(store.operator.start(KEY, FIRST, delay=2)) == "Conflict"
    await store.operator.assign(KEY, make_assignment())
    before = time.time()
    starts = await asyncio.gather(*(store.operator.start(KEY, FIRST, delay=100) for _ in range(5)))
    assert before + 100 <= starts[0].at <= time.time() + 100
    await store.restart()
    starts.append(await store.operator.start(KEY, FIRST, delay=5))
    starts.append(Start.from_json(await store.shard().get(FIRST.start)))
    assert len(set(starts)) == 1


async def test_only_the_operator_stops_a_run_early(store):
    await store.begin()
    await store.operator.assign(KEY, make_assignment())
    assert await refusal(store.shard().put(FIRST.stop, b"{}")) == "Forbidden"
    for _ in range(2):
        await store.operator.stop(KEY, FIRST)
    assert await store.shard().get(FIRST.stop) and (await store.operator.state(KEY)).open_attempts[0].stop


async def test_a_file_takes_the_same_bytes_again_and_no_others(store):
    await store.begin()
    shard, chunk = store.shard(), FIRST.frames(0, 0)
    await shard.put(chunk, b"rows")
    await shard.put(chunk, b"rows")
    assert await refusal(shard.put(chunk, b"other rows")) == "Conflict"
    assert await shard.get(chunk) == b"rows"


async def test_of_writers_that_race_for_a_file_exactly_one_wins(store):
    await store.begin()
    puts = [store.shard().put(FIRST.frames(0, 0), bytes([n]) * 100_000) for n in range(6)]
    outcomes = await asyncio.gather(*puts, return_exceptions=True)
    assert outcomes.count(None) == 1
    assert await store.shard().get(FIRST.frames(0, 0)) == bytes([outcomes.index(None)]) * 100_000


async def test_nothing_is_added_to_a_committed_attempt_or_an_ended_experiment(store):
    await store.begin()
    shard, assignment = store.shard(), make_assignment()
    await shard.put(FIRST.frames(0, 0), b"rows")
    await shard.put(FIRST.progress(0), progress(1))
    await store.operator.commit(KEY, manifest_of(assignment))
    await store.operator.commit(KEY, manifest_of(assignment))
    await shard.put(FIRST.frames(0, 0), b"rows")  # Its first answer may have been lost.
    for late in (
        shard.put(FIRST.frames(0, 1), b"rows"),
        shard.put(FIRST.progress(0), progress(2)),
        store.operator.assign(KEY, assignment),
        store.operator.commit(KEY, manifest_of(assignment, "failed")),
    ):
        assert await refusal(late) == "Conflict"
    await store.finish()
    assert await refusal(shard.put("runs/0002/attempt-1/shard-0/frames-00000.parquet", b"rows")) == "Conflict"
    assert await refusal(store.operator.add_nodes(KEY, [Node(name="late")])) == "Conflict"


async def test_a_record_that_could_not_be_read_back_is_refused(store):
    await store.begin()
    assert await refusal(store.shard().put(FIRST.shard_report(0), b"{}")) == "BadRequest"
    misplaced = store.shard("system", "operator").put(
        "runs/0002/attempt-1/assignment.json", make_assignment().to_json()
    )
    assert await refusal(misplaced) == "BadRequest"
    assert (await store.operator.state(KEY)).open_attempts == []


async def test_under_netem_the_shapers_counters_are_awaited_but_not_for_ever(store):
    await store.begin()
    shard = store.shard()

    async def awaits_counters():
        return (await store.operator.state(KEY)).open_attempts[0].awaits_counters

    for index in (0, 1):
        await shard.put(FIRST.shaper(index), b"{}")
        await shard.put(FIRST.shard_report(index), report(index))
        os.utime(store.results() / FIRST.shard_report(index), (0, time.time() + 600))
    await shard.put(FIRST.qdiscs(0), b"{}")
    assert await awaits_counters()
    os.utime(store.results() / FIRST.shard_report(1), (0, time.time() - 60))
    assert not await awaits_counters()


async def test_nodes_are_added_once(store):
    await store.begin()
    await store.operator.add_nodes(KEY, [Node(name="a", cores=4)])
    await store.operator.add_nodes(KEY, [Node(name="a", cores=8), Node(name="b")])
    assert (await store.operator.frozen(KEY)).provenance.nodes == [Node(name="a", cores=4), Node(name="b")]


@pytest.mark.parametrize(
    ("experiment", "reason"),
    [
        (None, "Deleted"),
        ({"metadata": {"uid": "another"}}, "Deleted"),
        ({"metadata": {"uid": KEY.uid, "deletionTimestamp": "2026-01-01T00:00:00Z"}}, "Deleted"),
        ({"metadata": {"uid": KEY.uid}, "status": {"phase": "Failed", "reason": "GaveUp"}}, "GaveUp"),
    ],
)
async def test_an_abandoned_experiment_is_ended_and_keeps_its_runs(store, experiment, reason):
    setup = make_setup(repetitions=3)
    await store.begin(setup)
    await store.operator.commit(KEY, manifest_of(make_assignment(setup)))
    state = await store.state_where(lambda state: state.verdicts)
    await store.operator.assign(KEY, make_assignment(setup, verdicts=state.verdicts))
    await asyncio.sleep(0.2)
    assert (await store.operator.state(KEY)).ending is None

    store.kubernetes.experiments["lab", "study"] = experiment
    state = await store.state_where(lambda state: state.settled)
    assert [verdict.outcome for verdict in state.verdicts] == ["completed", "cancelled"]
    assert state.headline.runs == 2  # The stand-in counts verdicts, so both came before the summary.
    (listed,) = json.loads(await InThread(store.connect()).request("GET", experiments_route("lab")))["items"]
    assert (listed["name"], listed["phase"], listed["reason"], listed["runs"]) == (
        "study",
        "Failed",
        reason,
        1,
    )


async def test_a_shard_rides_out_a_restart_of_the_store(store):
    await store.begin()
    shard = store.shard()
    await shard.put(FIRST.frames(0, 0), b"before")
    await store.close()
    with pytest.raises(StoreUnavailable):
        await store.operator.state(KEY)
    during = asyncio.ensure_future(shard.put(FIRST.frames(0, 1), b"during"))
    await asyncio.sleep(0.3)
    await store.open()
    await during
    assert [await shard.get(FIRST.frames(0, n)) for n in (0, 1)] == [b"before", b"during"]


async def test_a_client_gives_up_on_a_store_that_stays_away(store):
    connection = InThread(store.connect(retry_for=0.2))
    await store.close()
    with pytest.raises(StoreUnavailable, match=r"unavailable for 0\.2s"):
        await connection.request("GET", "/v1/time")


async def test_the_clock_is_read_over_one_socket_without_a_token(store, monkeypatch):
    connects, connect = [], HTTPConnection.connect
    monkeypatch.setattr(HTTPConnection, "connect", lambda self: connects.append(connect(self)))
    files = InThread(open_results(store.url + KEY.route, store.folder / "no-such-token"))
    for _ in range(5):
        before = time.time()
        assert before <= await files.time() <= time.time()
    assert (len(connects), store.kubernetes.reviews) == (1, 0)


async def test_threads_share_a_client_without_mixing_replies(store):
    await store.begin()
    shard = store.shard()

    async def round_trip(number):
        await shard.put(FIRST.frames(0, number), b"%d" % number * 1000)
        return await shard.get(FIRST.frames(0, number))

    assert await asyncio.gather(*map(round_trip, range(20))) == [b"%d" % n * 1000 for n in range(20)]


async def test_a_missing_experiment_is_not_taken_for_a_missing_file(store):
    assert await refusal(store.shard().get(FIRST.assignment)) == "NoSuchExperiment"


def test_a_location_that_is_no_url_is_a_folder(tmp_path):
    files = open_results(str(tmp_path), None)
    assert isinstance(files, ResultsFolder)
    assert files.root == tmp_path
