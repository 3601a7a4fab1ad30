"""Renders, downloads or converts one TraceSet, and stores it by digest.

It runs as a Job in the TraceSet's namespace, so that a user's URL is fetched from the user's own network
position. Its termination message is an `Ingested`, on success and on failure. Domains have a program of their
own, with the same options, whose file is always stored: if their images stay on a claim, it lacks only those.
"""

import sys
import tempfile
from pathlib import Path

from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.store.client import upload_trace
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.ingest_job import TRACES_PROGRAM, run_job
from cloudletbench.store.records import Ingested
from cloudletbench.traces.sources import materialise

IN_PLACE_BYTES = 1 << 30
"""Smaller traces are copied, since many claims can be mounted on one node only."""


def ingest(
    spec: TraceSetSpec,
    store: StoreConnection,
    *,
    namespace: str,
    claim_root: Path | None,
    in_place_bytes: int = IN_PLACE_BYTES,
) -> Ingested:
    with tempfile.TemporaryDirectory(prefix="ingest-") as cache:
        path, info = materialise(spec, cache=Path(cache), claim_root=claim_root)
        claim = spec.recording.claim if spec.recording else None
        on_claim = claim and claim_root and path.resolve() == (claim_root / claim.path.lstrip("/")).resolve()
        if on_claim and info.size_bytes > in_place_bytes:
            return Ingested(info=info, in_place=True)
        upload_trace(store, namespace, path, info.digest)
    return Ingested(info=info)


if __name__ == "__main__":
    sys.exit(run_job(TRACES_PROGRAM, ingest))
