"""Renders, downloads or converts one TraceSet, and stores it by digest.

It runs as a Job in the TraceSet's namespace, so that a user's URL is fetched from the user's own network
position. The Job's container needs:

- the backend image, for OpenCV, and `python` followed by `ingest_arguments(...)`;
- a writable /tmp with room for the download and the converted trace;
- a projected token of the namespace, with the audience `cloudletbench.store.protocol.AUDIENCE`;
- for a claim, the whole claim (no subPath) mounted read-only at `claim_root`.

Its termination message is a `cloudletbench.store.records.Ingested`, on success (exit status 0) and on
failure. Where that says `inPlace`, emulator pods must mount the claim too, and take
`<mount>/<recording.claim.path>` as their trace. `recording.digest` needs no Job (see `StoreApi.trace_info`),
and `recording.path` cannot work on a cluster.

Domains have a program of their own, with the same options. Their file is always stored. Where its info says
`domains.inPlace`, it lacks the images, and the pod that runs the model must mount the claim.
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
