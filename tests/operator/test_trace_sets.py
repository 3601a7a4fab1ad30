import pytest

from cloudletbench.resources.status import TraceSetStatus
from cloudletbench.resources.trace_info import DomainsInfo, TraceInfo
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces.sources import materialise
from cloudletbench_operator.kube import Key
from cloudletbench_operator.reconcile.traceset import trace_in
from tests.operator.world import TRACE, World


@pytest.fixture
async def world():
    world = World()
    world.apply("TraceSet", "trace", {"rendered": {}})
    await world.settle()
    return world


def ready(world):
    condition = world.condition("Ready", "trace", "TraceSet")
    return condition["status"], condition["reason"]


def job_names(world):
    return [job["metadata"]["name"] for job in world.cluster.all("Job")]


async def test_the_job_goes_only_after_its_result_is_in_the_status(world):
    assert ready(world) == ("False", "Ingesting")
    world.ingest_pod(info=TRACE)
    await world.reconciler.run(Key("TraceSet", "lab", "trace"))
    status = world.status("trace", "TraceSet")
    assert (status["digest"], status["steps"], status["frames"]) == (TRACE.digest, 3, 45)
    assert job_names(world)
    await world.settle()
    assert ready(world) == ("True", "Ingested")
    assert not job_names(world)


async def test_an_edit_replaces_the_job_and_forgets_the_old_result(world):
    first = job_names(world)
    world.ingest_pod(info=TRACE)
    await world.reconcile()
    world.apply("TraceSet", "trace", {"rendered": {"seed": 2}})
    await world.settle()
    assert ready(world) == ("False", "Ingesting")
    assert "digest" not in world.status("trace", "TraceSet")
    assert len(job_names(world)) == 1
    assert job_names(world) != first


async def test_a_trace_that_the_store_lost_is_ingested_again(world):
    world.ingest_pod(info=TRACE)
    await world.reconcile()
    world.store.traces.clear()
    await world.settle()
    assert ready(world) == ("False", "Ingesting")
    assert "status" not in world.cluster.all("Job")[0]


async def test_a_failure_is_shown_until_its_job_is_deleted(world):
    world.ingest_pod(code=2, error="the checksum differs", bad_input=True)
    await world.settle()
    assert ready(world) == ("False", "IngestFailed")
    assert "the checksum differs" in world.condition("Ready", "trace", "TraceSet")["message"]
    world.remove(world.cluster.all("Job")[0])
    await world.settle()
    assert ready(world) == ("False", "Ingesting")


async def test_why_the_job_gets_no_pod(world):
    world.cluster.refusal = lambda pod: (403, 'pods "x" is forbidden: exceeded quota: q')
    await world.settle()
    assert ready(world) == ("False", "QuotaExceeded")


async def test_a_path_is_refused_naming_trace_push(world):
    world.apply("TraceSet", "trace", {"recording": {"path": "traces/mine"}})
    await world.settle()
    assert ready(world) == ("False", "PathNotOnCluster")
    assert "trace push" in world.condition("Ready", "trace", "TraceSet")["message"]
    assert not job_names(world)


async def test_a_digest_is_looked_up_and_takes_the_trace_sets_rate(world):
    world.store.traces.clear()
    world.apply("TraceSet", "trace", {"recording": {"digest": TRACE.digest, "fps": 30}})
    await world.settle()
    assert ready(world) == ("False", "TraceNotInStore")
    world.store.traces[TRACE.digest] = TRACE
    await world.settle()
    assert world.status("trace", "TraceSet")["fps"] == 30
    assert not job_names(world)


async def test_conversations_that_were_pushed_are_found_by_their_digest(world, tmp_path):
    _, info = materialise(TraceSetSpec.parse({"conversations": {"synthetic": {}}}), cache=tmp_path)
    world.store.traces[info.digest] = info
    world.apply("TraceSet", "trace", {"conversations": {"digest": info.digest}})
    await world.settle()
    assert trace_in(TraceSetStatus.model_validate(world.status("trace", "TraceSet"))) == info


DOMAINS = TRACE.model_copy(
    update={
        "domains": DomainsInfo(
            task="action", shift="closeSet", classes=2, width=8, height=8, sources=["a"], arrivals=["b"] * 3
        )
    }
)


def domains(**place):
    return {
        "domains": {
            "task": "action",
            "sources": [{"name": "a", **place}],
            "targets": [{"name": "b", **place}],
        }
    }


@pytest.mark.parametrize("told", [DOMAINS, TRACE], ids=["by the job", "by the store"])
async def test_domains_are_built_from_their_claim_and_named_in_the_status(world, told):
    world.apply("TraceSet", "trace", domains(claim={"name": "data", "path": "clips"}))
    await world.settle()
    pod = world.cluster.all("Job")[0]["spec"]["template"]["spec"]
    assert "cloudletbench_vision.data.job" in str(pod["containers"][0])
    assert {"claimName": "data", "readOnly": True} in [v.get("persistentVolumeClaim") for v in pod["volumes"]]
    world.ingest_pod(info=told)
    world.store.traces[TRACE.digest] = DOMAINS
    await world.settle()
    await world.settle()
    assert ready(world) == ("True", "Ingested")
    assert world.status("trace", "TraceSet")["domains"]["arrivals"] == ["b"] * 3


async def test_domains_by_path_or_under_another_task_are_refused(world):
    world.apply("TraceSet", "trace", domains(path="clips"))
    await world.settle()
    assert ready(world) == ("False", "PathNotOnCluster")
    world.store.traces[TRACE.digest] = DOMAINS
    for task, expected in (("detection", ("False", "InvalidSpec")), ("action", ("True", "Ingested"))):
        world.apply("TraceSet", "trace", {"domains": {"task": task, "digest": TRACE.digest}})
        await world.settle()
        assert ready(world) == expected


def test_the_status_holds_all_that_emulators_are_told_of_a_trace():
    assert set(TraceInfo.model_fields) <= set(TraceSetStatus.model_fields)


async def test_the_status_of_conversations_holds_all_that_a_run_needs(world, tmp_path):
    written = {"conversations": {"synthetic": {"count": 2}}}
    _, info = materialise(TraceSetSpec.parse(written), cache=tmp_path)
    world.apply("TraceSet", "trace", written)
    await world.settle()
    world.ingest_pod(info=info)
    await world.reconciler.run(Key("TraceSet", "lab", "trace"))
    assert trace_in(TraceSetStatus.model_validate(world.status("trace", "TraceSet"))) == info
    assert world.condition("Ready", "trace", "TraceSet")["message"] == "2 conversations, 6 turns"
