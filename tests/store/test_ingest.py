import asyncio
import sys

import pytest

from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.store.ingest_job import ingest_arguments
from cloudletbench.store.records import Ingested
from cloudletbench.traces.stored import write_trace
from cloudletbench_operator.ingest import ingest
from tests.domains.sets import cells, flat, parquet, written
from tests.store.harness import TRACE

# What the backend image lacks.
WITHOUT_OPERATOR_LIBRARIES = (
    "import runpy, sys; "
    "sys.modules.update(dict.fromkeys(['aiohttp', 'kopf', 'kubernetes', 'pandas', 'scipy', 'torch'])); "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
)


@pytest.fixture
def claim(tmp_path):
    write_trace(TRACE, tmp_path / "claim" / "$(HOME) $$.trace")
    return tmp_path / "claim"


def on_claim(path="$(HOME) $$.trace", **settings):
    return TraceSetSpec.parse({"recording": {"claim": {"name": "data", "path": path}, **settings}})


async def run_job(store, spec, claim=None):
    result = store.folder / "termination-log"
    options = {"namespace": "lab", "token_file": str(store.token_file()), "claim_root": claim and str(claim)}
    _, *arguments = ingest_arguments(spec, store_url=store.url, **options)
    assert "$" not in "".join(arguments)
    command = [sys.executable, "-c", WITHOUT_OPERATOR_LIBRARIES, *arguments, "--result-file", result]
    job = await asyncio.create_subprocess_exec(*command)
    status = await job.wait()
    assert len(result.read_bytes()) < 4096
    return status, Ingested.from_json(result.read_bytes())


async def test_a_rendered_trace_is_drawn_and_stored_without_the_operators_libraries(store):
    spec = TraceSetSpec.parse({"rendered": {"task": "turtle", "fps": 1, "stepDuration": "2s"}})
    status, result = await run_job(store, spec)
    assert (status, result.error, result.in_place) == (0, None, False)
    assert (result.info.steps, result.info.synthetic) == (7, True)
    assert await store.operator.trace_info("lab", result.info.digest) == result.info


async def test_a_small_trace_on_a_claim_is_copied_and_keeps_its_rate_of_replay(store, claim):
    status, result = await run_job(store, on_claim(fps=30), claim)
    assert (status, result.in_place, result.info.digest, result.info.fps) == (0, False, TRACE.digest, 30)
    assert await store.operator.trace_info("lab", TRACE.digest)


async def test_a_large_trace_on_a_claim_is_left_in_place(store, claim):
    options = {"namespace": "lab", "claim_root": claim, "in_place_bytes": 1 << 20}
    result = await asyncio.to_thread(ingest, on_claim(), store.connect(), **options)
    assert result == Ingested(info=TRACE.info(), in_place=True)
    assert await store.operator.trace_info("lab", TRACE.digest) is None


async def test_a_trace_that_gets_labels_is_copied_with_them_however_large(store, claim):
    (claim / "truth.csv").write_text("frame,label\n0,cat\n")
    options = {"namespace": "lab", "claim_root": claim, "in_place_bytes": 1}
    result = await asyncio.to_thread(ingest, on_claim(annotations="truth.csv"), store.connect(), **options)
    assert (result.in_place, result.info.labels.frames) == (False, 1) and result.info.digest != TRACE.digest
    assert await store.operator.trace_info("lab", result.info.digest) == result.info


async def test_a_mistake_fits_the_termination_message(store, claim):
    status, result = await run_job(store, on_claim("/".join(["é" * 100] * 15)), claim)
    assert (status, result.info, result.bad_input) == (2, None, True)
    assert result.error.startswith("the volume claim data has no é")


async def test_a_full_store_is_no_fault_of_the_trace(store, claim):
    await store.restart(reserve_bytes=1 << 60)
    status, result = await run_job(store, on_claim(), claim)
    assert (status, result.bad_input) == (1, False)
    assert "volume is full" in result.error


@pytest.mark.parametrize("count", [2, 900])
async def test_domains_on_a_claim_are_built_and_stored_without_torch(store, claim, count):
    parquet(claim / "set.parquet", {"image": cells(flat(0, n) for n in range(10)), "label": [0, 1] * 5})
    place = {"claim": {"name": "data", "path": "set.parquet"}}
    spec = TraceSetSpec.parse({"domains": written(place, place, count=count, fps=4)})
    status, result = await run_job(store, spec, claim)
    assert (status, result.error, result.info.steps, result.info.fps) == (0, None, count, 4)
    stored = await store.operator.trace_info("lab", result.info.digest)
    assert stored.domains.arrivals == ["t0"] * count
    assert result.info.domains == (stored.domains if count == 2 else None)
