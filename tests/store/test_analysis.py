import json
import sys

import psutil
import pytest

from cloudletbench.results.runs import Conclusion
from cloudletbench.results.summary import Summary
from cloudletbench_operator.store import worker
from cloudletbench_operator.store.worker import MAX_TRIES, AnalysisWorker
from tests.store.harness import DONE, KEY, QUICK_ANALYSIS, eventually, make_assignment, manifest_of


def child(code, **options):
    return AnalysisWorker((sys.executable, "-S", "-c", code), **options)


async def commit(store, outcome="completed"):
    await store.begin()
    await store.operator.commit(KEY, manifest_of(make_assignment(), outcome))


async def test_the_real_analysis_judges_and_summarises(store):
    await store.restart(worker=AnalysisWorker())
    await commit(store, "failed")
    state = await store.finish(
        ending=Conclusion(phase="Failed", reason="BackendCrashed", message="It crashed")
    )
    assert (state.verdict_error, state.summary_error) == (None, None)
    assert [verdict.outcome for verdict in state.verdicts] == ["failed"]
    summary = Summary.from_json((store.results() / "summary.json").read_bytes())
    assert (summary.phase, summary.reason, summary.headline()) == ("Failed", "BackendCrashed", state.headline)
    assert (store.results() / "report.html").exists()


@pytest.mark.parametrize(("idle_seconds", "children"), [(600, 1), (0, 3)])
async def test_one_child_makes_the_verdicts_until_it_has_been_idle(
    store, tmp_path, monkeypatch, idle_seconds, children
):
    monkeypatch.setattr(worker, "IDLE_SECONDS", idle_seconds)
    noting = ["sh", "-c", f'echo $$ >> {tmp_path / "started"}; exec "$@"', "sh", *worker.COMMAND]
    await store.restart(worker=AnalysisWorker(noting))
    await store.begin()
    verdicts = []
    for number in (1, 2, 3):
        await store.operator.commit(KEY, manifest_of(make_assignment(verdicts=verdicts), "disturbed"))
        verdicts = (await store.state_where(lambda state, n=number: len(state.verdicts) == n)).verdicts
    await store.close()
    started = (tmp_path / "started").read_text().split()
    assert len(started) == children and not any(psutil.pid_exists(int(pid)) for pid in started)
    await store.open()


async def test_an_analysis_that_a_restart_cuts_short_is_taken_up_again(store, tmp_path):
    began = tmp_path / "began"

    async def has_begun():
        return began.exists()

    await commit(store)
    await store.state_where(lambda state: state.verdicts)
    (store.results() / "runs/0001/attempt-1/verdict.json").unlink()
    for _ in range(MAX_TRIES + 1):  # Orderly restarts use up no tries.
        await store.restart(worker=child(f"import time; open({str(began)!r}, 'w'); time.sleep(600)"))
        await store.operator.finish(KEY, DONE)
        await eventually(has_begun)
        began.unlink()
    state = await store.operator.state(KEY)
    assert (state.open_attempts[0].committed, state.verdicts, state.settled) == (True, [], False)

    await store.restart()
    state = await store.state_where(lambda state: state.settled)
    assert (len(state.verdicts), state.headline.runs) == (1, 1)
    await store.restart(worker=child("exit(1)"))
    assert (await store.operator.state(KEY)).headline == state.headline


@pytest.mark.parametrize(
    ("code", "timeout", "cause"),
    [
        ("raise ValueError('no such column')", 60, "ValueError: no such column"),
        ("import os; os.kill(os.getpid(), 9)", 60, "lack of memory"),
        ("import time; time.sleep(600)", 0.2, "more than 0.2s"),
        ("pass", 60, ""),
    ],
)
async def test_a_failed_analysis_is_reported_and_stays_so(store, code, timeout, cause):
    await store.restart(worker=child(code, timeout=timeout))
    await commit(store)
    state = await store.state_where(lambda state: state.verdict_error)
    assert state.verdict_error.startswith("run 1 could not be analysed: ")
    assert cause in state.verdict_error
    state = await store.finish()
    assert state.headline is None
    assert cause in state.summary_error
    await store.restart()
    assert (await store.operator.state(KEY)).summary_error == state.summary_error


async def test_an_analysis_that_fails_once_is_tried_again(store, tmp_path):
    marker, script = str(tmp_path / "failed"), QUICK_ANALYSIS[-1]
    code = f"import os\nif not os.path.exists({marker!r}): os.mkdir({marker!r}); 1 / 0\n"
    await store.restart(worker=child(code + f"exec(open({script!r}).read())"))
    await commit(store)
    state = await store.finish()
    assert (state.verdict_error, state.headline.runs) == (None, 1)


async def test_an_analysis_that_takes_the_store_down_is_not_tried_for_ever(store):
    await store.begin()
    await store.close()
    (store.results().parent / "analysis.json").write_text(json.dumps({"tries": MAX_TRIES}))
    await store.open()
    assert "store.resources.limits.memory" in (await store.finish()).summary_error
