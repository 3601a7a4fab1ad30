"""The ingest Job of a TraceSet with domains. It runs in the backend image, which has no torch."""

import sys
import tempfile
from pathlib import Path

from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.store.client import upload_trace
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.ingest_job import DOMAINS_PROGRAM, run_job
from cloudletbench.store.records import Ingested
from cloudletbench_vision.data.ingesting import materialise


def ingest(
    spec: TraceSetSpec, store: StoreConnection, *, namespace: str, claim_root: Path | None
) -> Ingested:
    with tempfile.TemporaryDirectory(prefix="ingest-") as cache:
        path, info = materialise(spec, cache=Path(cache), claim_root=claim_root, reach="claim")
        upload_trace(store, namespace, path, info.digest)
    return Ingested(info=info)


if __name__ == "__main__":
    sys.exit(run_job(DOMAINS_PROGRAM, ingest))
