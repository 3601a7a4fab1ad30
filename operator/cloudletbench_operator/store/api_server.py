"""The few questions that the store, and the helpers of Prometheus and Grafana, ask of Kubernetes.

The official client would add seconds to each start, during which running shards wait, and 90 MiB.
"""

import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import aiohttp
from yarl import URL

from cloudletbench.errors import RunError
from cloudletbench.resources.base import API_VERSION
from cloudletbench.store.protocol import AUDIENCE, StoreUnavailable

TOKEN_SECONDS = 600
"""The least that the API server grants."""

_MOUNTED_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_TIMEOUT = aiohttp.ClientTimeout(total=5)


@dataclass(frozen=True)
class Account:
    namespace: str
    name: str
    namespace_uid: str | None = field(default=None, compare=False)
    """Known for a caller."""

    @classmethod
    def parse(cls, written: str) -> Self:
        namespace, name = written.split("/")
        return cls(namespace, name)


class ApiServer:
    """Calls raise StoreUnavailable where no clear answer came."""

    def __init__(self, url: URL, token_file: Path, trust: ssl.SSLContext | bool = True) -> None:
        self._url = url
        self._token_file = token_file
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=trust), timeout=_TIMEOUT)

    @classmethod
    def in_cluster(cls) -> Self:
        if not (host := os.environ.get("KUBERNETES_SERVICE_HOST")):
            raise RunError("the store runs only in a pod; install it with the Helm chart")
        url = URL.build(scheme="https", host=host, port=int(os.environ["KUBERNETES_SERVICE_PORT"]))
        trust = ssl.create_default_context(cafile=_MOUNTED_ACCOUNT / "ca.crt")
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Older clusters' authorities lack a key identifier.
        return cls(url, _MOUNTED_ACCOUNT / "token", trust)

    async def aclose(self) -> None:
        await self._session.close()

    async def review_token(self, token: str) -> Account | None:
        """None unless it is a ServiceAccount's, and meant for the store."""
        spec = {"token": token, "audiences": [AUDIENCE]}
        review = await self._ask("/apis/authentication.k8s.io/v1/tokenreviews", {"spec": spec})
        status = review.get("status", {})
        # An authenticator that knows nothing of audiences accepts a token without naming any.
        if not status.get("authenticated") or AUDIENCE not in status.get("audiences", ()):
            return None
        match status["user"]["username"].split(":"):
            case ["system", "serviceaccount", namespace, name] if uid := await self.namespace_uid(namespace):
                return Account(namespace, name, uid)
        return None

    async def namespace_uid(self, name: str) -> str | None:
        found = await self._ask(f"/api/v1/namespaces/{name}", may_be_absent=True)
        return str(found["metadata"]["uid"]) if found else None

    async def request_token(self, account: Account) -> str:
        path = f"/api/v1/namespaces/{account.namespace}/serviceaccounts/{account.name}/token"
        return str((await self._ask(path, {"spec": {"expirationSeconds": TOKEN_SECONDS}}))["status"]["token"])

    async def add_to_secret(self, namespace: str, name: str, key: str, value: str) -> None:
        """Unless it has the key."""
        secret = await self._ask(path := f"/api/v1/namespaces/{namespace}/secrets/{name}")
        if not secret.get("data", {}).get(key):
            await self._ask(path, secret | {"stringData": {key: value}}, method="PUT")

    async def experiment(self, namespace: str, name: str) -> dict[str, Any] | None:
        path = f"/apis/{API_VERSION}/namespaces/{namespace}/experiments/{quote(name, safe='')}"
        return await self._ask(path, may_be_absent=True) or None

    async def kubelet(self, node: str) -> URL | None:
        status = (await self._ask(f"/api/v1/nodes/{quote(node, safe='')}"))["status"]
        hosts = [a["address"] for a in status.get("addresses", ()) if a["type"] == "InternalIP"]
        port = status["daemonEndpoints"]["kubeletEndpoint"]["Port"]
        return URL.build(scheme="https", host=hosts[0], port=port) if hosts else None

    async def pods(self, namespace: str | None, selector: str, **query: str) -> list[dict[str, Any]]:
        path = f"/api/v1/namespaces/{namespace}/pods" if namespace else "/api/v1/pods"
        return list((await self._ask(path, query={"labelSelector": selector, **query}))["items"])

    async def pod_addresses(self, node: str, selector: str, namespace: str | None) -> list[str]:
        """Of the running pods, oldest first."""
        pods = await self.pods(
            namespace, selector, fieldSelector=f"spec.nodeName={node},status.phase=Running"
        )
        pods.sort(key=lambda pod: pod["metadata"]["creationTimestamp"])
        return [address for pod in pods if (address := pod["status"].get("podIP"))]

    async def _ask(
        self,
        path: str,
        body: dict[str, Any] | None = None,
        *,
        method: str = "POST",
        query: dict[str, str] | None = None,
        may_be_absent: bool = False,
    ) -> dict[str, Any]:
        method, url = "GET" if body is None else method, self._url.with_path(path, encoded=True)
        try:
            headers = {"Authorization": f"Bearer {self._token_file.read_text().strip()}"}
            async with self._session.request(method, url, params=query, json=body, headers=headers) as reply:
                if reply.status == 404 and may_be_absent:
                    return {}
                if not reply.ok:
                    raise StoreUnavailable(f"the API server answered {reply.status} for {path}")
                return dict(await reply.json())
        except (aiohttp.ClientError, OSError, ValueError) as error:
            cause = str(error) or type(error).__name__
            raise StoreUnavailable(f"cannot reach the API server: {cause}") from error
