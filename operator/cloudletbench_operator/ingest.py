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

import json
import sys
import tempfile
from pathlib import Path

from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.ingest_job import DOMAINS_PROGRAM, TRACES_PROGRAM, run_job
from cloudletbench.store.records import Ingested

IN_PLACE_BYTES = 1 << 30
"""Smaller traces are copied, since many claims can be mounted on one node only."""


def ingest_arguments(
    spec: TraceSetSpec, *, store_url: str, namespace: str, token_file: str, claim_root: str | None = None
) -> list[str]:
    program = DOMAINS_PROGRAM if spec.domains else TRACES_PROGRAM
    arguments = ["-m", program, "--store", store_url, "--namespace", namespace]
    # The kubelet would expand $(NAME) and shorten $$ in an argument.
    arguments += ["--token-file", token_file, "--spec", json.dumps(spec.written()).replace("$", r"\u0024")]
    return arguments if claim_root is None else [*arguments, "--claim-root", claim_root]


def ingest(
    spec: TraceSetSpec,
    store: StoreConnection,
    *,
    namespace: str,
    claim_root: Path | None,
    in_place_bytes: int = IN_PLACE_BYTES,
) -> Ingested:
    # Imported here, so that the operator can build arguments without loading OpenCV.
    from cloudletbench.store.client import upload_trace
    from cloudletbench.traces.sources import materialise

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
