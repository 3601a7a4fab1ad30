"""The operator's client of the store.

Only a token of the operator's own ServiceAccount may use these calls, and each is safe to repeat after a
restart. After `begin`, the Setup comes from `frozen`, never from the cluster's objects, which may be edited.
The store samples an attempt's instances from `start` until `commit`, after which shards can write no more.
Nothing signals a verdict or the summary, so `state` is polled. The store notices a deleted Experiment by
itself, and ends its results, so no finalizer is needed.

Calls are not retried. They raise StoreUnavailable (reconcile again soon) or StoreRefusal, whose `reason`
is fit for a condition: StoreFull, LinkTraceMissing, Conflict, NoSuchExperiment and so on.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from cloudletbench.plan.link_traces import link_trace_digests
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results import layout
from cloudletbench.results.attempt import Assignment, AttemptManifest, EarlyStop, Node, Provenance, Start
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Conclusion, Verdict
from cloudletbench.store.protocol import (
    TOKEN_HEADER,
    ExperimentKey,
    StoreRefusal,
    StoreUnavailable,
    error_from_reply,
    trace_route,
)
from cloudletbench.store.records import ExperimentStart, ExperimentState, StartRequest

TIMEOUT = aiohttp.ClientTimeout(total=30, connect=5)


@dataclass(frozen=True)
class Frozen:
    setup: Setup
    provenance: Provenance


class StoreApi:
    def __init__(self, url: str, token_file: Path) -> None:
        self.url = url.rstrip("/")
        self._token_file = token_file
        self._session: aiohttp.ClientSession | None = None

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()
            self._session = None

    async def trace_info(self, namespace: str, digest: str) -> TraceInfo | None:
        """None where the namespace has no such trace, as for one that is read in place from a claim.

        A TraceSet that gives `recording.digest` needs no Job, only this. The `fps` is that of the first
        upload, so replace it where the TraceSet gives one.
        """
        found = await self._get_unless("NoSuchTrace", f"{trace_route(namespace, digest)}/info")
        return None if found is None else TraceInfo.from_json(found)

    async def begin(self, key: ExperimentKey, setup: Setup, provenance: Provenance) -> None:
        """Freezes the manifests and the provenance. The first call wins, and later ones change nothing."""
        start = ExperimentStart(
            manifests=setup.to_yaml().decode(),
            provenance=provenance,
            link_traces=sorted(link_trace_digests(setup)),
        )
        await self._request("PUT", key.route, start.to_json())

    async def frozen(self, key: ExperimentKey) -> Frozen:
        """The setup, the shaping mode and the traces never change, so this may be cached by key."""
        manifests = await self._request("GET", f"{key.route}/files/{layout.MANIFESTS}")
        provenance = await self._request("GET", f"{key.route}/files/{layout.PROVENANCE}")
        return Frozen(Setup.from_yaml(manifests), Provenance.from_json(provenance))

    async def state(self, key: ExperimentKey, known: Sequence[Verdict] = ()) -> ExperimentState | None:
        """None before `begin`, and after the results are deleted.

        `known` has the verdicts of an earlier answer. They never change, so they are not sent again.
        """
        found = await self._get_unless("NoSuchExperiment", f"{key.route}/state?knownVerdicts={len(known)}")
        if found is None:
            return None
        state = ExperimentState.from_json(found)
        verdicts = [*known[: state.verdicts_left_out], *state.verdicts]
        return state.model_copy(update={"verdicts": verdicts, "verdicts_left_out": 0})

    async def assign(self, key: ExperimentKey, assignment: Assignment) -> None:
        """Another assignment for the same attempt is a Conflict."""
        await self._request("PUT", f"{key.route}/files/{assignment.paths.assignment}", assignment.to_json())

    async def start(self, key: ExperimentKey, paths: AttemptPaths, *, delay: float) -> Start:
        """Sets the start time unless it is set, and returns the one that holds."""
        route = f"{key.route}/runs/{paths.run}/attempts/{paths.attempt}/start"
        return Start.from_json(await self._request("POST", route, StartRequest(delay=delay).to_json()))

    async def stop(self, key: ExperimentKey, paths: AttemptPaths) -> None:
        await self._request("PUT", f"{key.route}/files/{paths.stop}", EarlyStop().to_json())

    async def commit(self, key: ExperimentKey, manifest: AttemptManifest) -> None:
        """Another manifest for the same attempt is a Conflict."""
        paths = AttemptPaths(manifest.run.number, manifest.run.attempt)
        await self._request("PUT", f"{key.route}/files/{paths.manifest}", manifest.to_json())

    async def add_nodes(self, key: ExperimentKey, nodes: Sequence[Node]) -> None:
        """Adds those that the provenance does not name yet."""
        body = json.dumps([node.model_dump(mode="json") for node in nodes]).encode()
        await self._request("POST", f"{key.route}/nodes", body)

    async def finish(self, key: ExperimentKey, conclusion: Conclusion) -> None:
        """The first one wins. An attempt that is assigned but not committed is committed as cancelled."""
        await self._request("PUT", f"{key.route}/ending", conclusion.to_json())

    async def _get_unless(self, absent: str, route: str) -> bytes | None:
        try:
            return await self._request("GET", route)
        except StoreRefusal as refusal:
            if refusal.reason == absent:
                return None
            raise

    async def _request(self, method: str, route: str, body: bytes | None = None) -> bytes:
        self._session = self._session or aiohttp.ClientSession(timeout=TIMEOUT)
        try:
            headers = {TOKEN_HEADER: self._token_file.read_text().strip()}
            async with self._session.request(method, self.url + route, data=body, headers=headers) as reply:
                content = await reply.read()
        except (aiohttp.ClientError, OSError) as error:
            cause = str(error) or type(error).__name__
            raise StoreUnavailable(f"the store is unavailable: {cause}") from error
        if reply.status >= 300:
            raise error_from_reply(reply.status, content)
        return content
