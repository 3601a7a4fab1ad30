"""The pods outside any run: the Job that ingests a TraceSet, and a command's relay to the store."""

from urllib.parse import urlsplit

from cloudletbench.errors import InputError
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.store.ingest_job import ingest_arguments
from cloudletbench_operator import names
from cloudletbench_operator.names import Owner
from cloudletbench_operator.pods import common
from cloudletbench_operator.settings import Object, Settings

DEADLINE_SECONDS = 3600
_RETRIES = 2


def ingest_job(owner: Owner, generation: int, trace_set: TraceSetSpec, settings: Settings) -> Object:
    volumes = common.store_volumes(claim := trace_set.claim)
    arguments = ingest_arguments(
        trace_set,
        store_url=settings.store_url,
        namespace=owner.namespace,
        token_file=common.TOKEN_FILE,
        claim_root=common.CLAIM_ROOT if claim else None,
    )
    main = common.container("ingest", settings.images.backend, arguments, settings, volumes)
    main["resources"] = settings.ingest.resources
    spec = common.pod_spec(main, settings, volumes)
    spec |= {"nodeSelector": settings.ingest.node_selector, "tolerations": settings.ingest.tolerations}
    spec["affinity"] = {"podAntiAffinity": _away_from_runs()}
    labels = owner.labels("ingest")
    bad_input = {"containerName": "ingest", "operator": "In", "values": [InputError.exit_status]}
    name = owner.child_name("ingest", distinct=generation)
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {**owner.child_metadata(name), "labels": labels},
        "spec": {
            "backoffLimit": _RETRIES,
            "activeDeadlineSeconds": DEADLINE_SECONDS,
            "podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": bad_input}]},
            "template": common.pod_template(spec, labels),
        },
    }


def _away_from_runs() -> Object:
    """Rendering takes a whole core."""
    selector = {
        "matchLabels": {names.NAME: "cloudletbench"},
        "matchExpressions": [{"key": names.COMPONENT, "operator": "In", "values": ["backend", "emulator"]}],
    }
    term = {"labelSelector": selector, "namespaceSelector": {}, "topologyKey": common.HOSTNAME}
    return {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": term}]}


LABELS = {names.NAME: "cloudletbench", names.COMPONENT: "relay"}

# With limits, without which some quotas refuse a pod.
_RESOURCES = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"cpu": "500m", "memory": "64Mi"}}


def relay_pod(settings: Settings) -> Object:
    """Without a name."""
    store = urlsplit(settings.store_url)
    arguments = ["-m", "cloudletbench.store.relay", str(store.hostname), str(store.port)]
    main = common.container("relay", settings.images.emulator, arguments, settings, [])
    spec = common.pod_spec(main | {"resources": _RESOURCES}, settings, [])
    spec |= {"nodeSelector": settings.ingest.node_selector, "tolerations": settings.ingest.tolerations}
    return {"apiVersion": "v1", "kind": "Pod", **common.pod_template(spec, LABELS)}
