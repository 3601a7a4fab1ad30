"""What the ingest Jobs share: their options, and their termination message."""

import argparse
import json
from contextlib import closing, suppress
from pathlib import Path
from typing import Protocol

from cloudletbench.errors import CloudletbenchError, InputError
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.records import Ingested

TRACES_PROGRAM = "cloudletbench_operator.ingest"
DOMAINS_PROGRAM = "cloudletbench_vision.data.job"
MAX_ERROR_BYTES = 3000
"""The kubelet keeps 4096 bytes of a termination message."""


class Ingest(Protocol):
    def __call__(
        self, spec: TraceSetSpec, store: StoreConnection, *, namespace: str, claim_root: Path | None
    ) -> Ingested: ...


def run_job(program: str, ingest: Ingest) -> int:
    parser = argparse.ArgumentParser(prog=f"python -m {program}")
    parser.add_argument("--spec", required=True, help="the TraceSet's spec, as JSON")
    parser.add_argument("--store", required=True, help="the store's URL")
    parser.add_argument("--namespace", required=True)
    parser.add_argument("--token-file", type=Path, required=True)
    parser.add_argument("--claim-root", type=Path, help="where the TraceSet's claim is mounted")
    parser.add_argument("--result-file", type=Path, default=Path("/dev/termination-log"))
    options = parser.parse_args()
    status = 0
    try:
        spec = _parse_spec(options.spec)
        with closing(StoreConnection.to(options.store, options.token_file)) as store:
            result = ingest(spec, store, namespace=options.namespace, claim_root=options.claim_root)
    except CloudletbenchError as error:
        status = error.exit_status
        result = Ingested(error=_shortened(str(error)), bad_input=isinstance(error, InputError))
    message = result.model_dump_json()
    if len(message) > MAX_ERROR_BYTES and result.info and result.info.domains:
        # The operator takes the domains from the store.
        message = Ingested(info=result.info.model_copy(update={"domains": None})).model_dump_json()
    print(message)
    with suppress(OSError):
        options.result_file.write_text(message, encoding="utf-8")
    return status


def _parse_spec(written: str) -> TraceSetSpec:
    try:
        return TraceSetSpec.parse(json.loads(written))
    except ValueError as mistake:
        raise InputError(f"the TraceSet's spec is wrong: {mistake}") from None


def _shortened(message: str) -> str:
    while len(json.dumps(message)) > MAX_ERROR_BYTES:
        message = message[: len(message) * 3 // 4] + "..."
    return message


def ingest_arguments(
    spec: TraceSetSpec, *, store_url: str, namespace: str, token_file: str, claim_root: str | None = None
) -> list[str]:
    program = DOMAINS_PROGRAM if spec.domains else TRACES_PROGRAM
    arguments = ["-m", program, "--store", store_url, "--namespace", namespace]
    # The kubelet would expand $(NAME) and shorten $$ in an argument.
    arguments += ["--token-file", token_file, "--spec", json.dumps(spec.written()).replace("$", r"\u0024")]
    return arguments if claim_root is None else [*arguments, "--claim-root", claim_root]
