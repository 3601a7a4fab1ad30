"""A real etcd and API server, and the chart's programs as processes that take themselves to be in pods."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil
import requests
import yaml

from cloudletbench.store.protocol import AUDIENCE

Json = dict[str, Any]

ROOT = Path(__file__).parents[2]
STORE_URL = "http://127.0.0.1:8080"

_API_URL = "https://127.0.0.1:6443"
_RELEASE, _SYSTEM = "cloudletbench", "default"
_OPERATOR, _STORE = f"{_RELEASE}-operator", f"{_RELEASE}-store"
_ISOLATED = "CLOUDLETBENCH_BENCHMARK_ISOLATED"
_TOOLS = """
source hack/common.sh; source hack/tools.sh
install_clients; install_servers; unpack_packages etcd-server
echo "$CLIENTS/bin:$SERVERS/bin:$UNPACKED/etcd-server/usr/bin"
"""


def isolate() -> None:
    """Starts this program again with a network of only loopback. All that it starts then ends with it."""
    if _ISOLATED in os.environ:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return
    if sys.platform != "linux":
        sys.exit("error: this benchmark needs Linux")
    tools = subprocess.check_output(["bash", "-ec", _TOOLS], cwd=ROOT, text=True).splitlines()[-1]
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    environment |= {_ISOLATED: "1", "PATH": f"{tools}:{os.environ['PATH']}"}
    unshare = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    os.execvpe("unshare", [*unshare, *sys.orig_argv], environment)


class ControlPlane:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self.processes: dict[str, psutil.Popen] = {}
        self._stack = stack
        self._token = secrets.token_hex()
        self._certificate = str(folder / "cert.pem")
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.verify = self._certificate
        self._session.headers["Authorization"] = f"Bearer {self._token}"
        self._start_api_server()
        self._start_chart()

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {}
        reply = self._session.request(method, _API_URL + path, json=body, headers=headers, timeout=120)
        if not reply.ok:
            raise requests.HTTPError(f"{method} {path}: {reply.text}", response=reply)
        return dict(reply.json())

    def watch(self, path: str) -> Iterator[Json]:
        """Every event. Where the server ends the watch, each object is ADDED again."""
        with suppress(requests.RequestException):  # The server was stopped, or `wait_for` will tell.
            while True:
                with self._session.get(_API_URL + path, params={"watch": "true"}, stream=True) as reply:
                    yield from map(json.loads, reply.iter_lines(chunk_size=None))

    def token(self, namespace: str, account: str, *audiences: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        request = {"spec": {"audiences": audiences, "expirationSeconds": 86_400}}
        return str(self.call("POST", path, request)["status"]["token"])

    def operator_writes(self) -> Counter[str]:
        """So far, by resource. They come from the API server's audit log, so refused ones count too."""
        *entries, _ = (self.folder / "audit.log").read_text().split("\n")
        return Counter(json.loads(entry)["objectRef"]["resource"] for entry in entries)

    def wait_for(self, holds: Callable[[], object], what: str, *, seconds: float = 600) -> None:
        deadline = time.monotonic() + seconds
        while True:
            with suppress(requests.RequestException):
                if holds():
                    return
            for name, process in self.processes.items():
                if process.poll() is not None:
                    sys.exit(f"error: {name} ended:\n{(self.folder / f'{name}.log').read_text()[-3000:]}")
            if time.monotonic() > deadline:
                sys.exit(f"error: gave up waiting for {what}")
            time.sleep(0.25)

    def _start(self, name: str, command: list[str], **environment: str) -> None:
        with (self.folder / f"{name}.log").open("wb") as log:
            process = psutil.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        self.processes[name] = process
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)

    def _start_api_server(self) -> None:
        folder, key = self.folder, self.folder / "key.pem"
        openssl = (
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=bench -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(
            [*openssl.split(), "-keyout", key, "-out", self._certificate], check=True, capture_output=True
        )
        (folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        rule = {
            "level": "Metadata",
            "users": [f"system:serviceaccount:{_SYSTEM}:{_OPERATOR}"],
            "verbs": ["create", "update", "patch", "delete", "deletecollection"],
            "omitStages": ["RequestReceived"],
        }
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}
        (folder / "audit.yaml").write_text(yaml.safe_dump(policy))
        self._start("etcd", ["etcd", f"--data-dir={folder / 'etcd'}", "--unsafe-no-fsync"])
        options = {
            "etcd-servers": "http://127.0.0.1:2379",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.0.0.0/24",
            "tls-cert-file": self._certificate,
            "tls-private-key-file": key,
            "token-auth-file": folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": _API_URL,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "audit-policy-file": folder / "audit.yaml",
            "audit-log-path": folder / "audit.log",
        }
        self._start("kube-apiserver", ["kube-apiserver", *(f"--{k}={v}" for k, v in options.items())])
        self.wait_for(lambda: self._session.get(f"{_API_URL}/readyz", timeout=30).ok, "the API server")

    def _start_chart(self) -> None:
        """Its CRDs, roles and settings are the real ones. No controller runs to make pods of the rest."""
        helm = ["helm", "template", _RELEASE, str(ROOT / "charts/cloudletbench"), f"--namespace={_SYSTEM}"]
        rendered = subprocess.check_output(helm)
        access = [f"--server={_API_URL}", f"--token={self._token}", f"--kubeconfig={os.devnull}"]
        access += [f"--certificate-authority={self._certificate}", f"--cache-dir={self.folder / 'kubectl'}"]
        subprocess.check_output(["kubectl", *access, "create", "--filename=-"], input=rendered)
        deployment = self.call("GET", f"/apis/apps/v1/namespaces/{_SYSTEM}/deployments/{_OPERATOR}")
        [container] = deployment["spec"]["template"]["spec"]["containers"]
        [written] = (
            entry["value"] for entry in container["env"] if entry["name"] == "CLOUDLETBENCH_SETTINGS"
        )
        settings = json.dumps(json.loads(written) | {"storeUrl": STORE_URL})
        (data := self.folder / "data").mkdir()
        options = [f"--data={data}", f"--operator-account={_SYSTEM}/{_OPERATOR}"]
        self._start_as(_STORE, "store", ["cloudletbench_operator.store", *options])
        self._start_as(_OPERATOR, "operator", ["cloudletbench_operator"], CLOUDLETBENCH_SETTINGS=settings)
        self.wait_for(lambda: requests.get(f"{STORE_URL}/healthz", timeout=30).ok, "the store")
        self.wait_for(lambda: requests.get("http://127.0.0.1:8081/healthz", timeout=30).ok, "the operator")

    def _start_as(self, account: str, name: str, module: list[str], **environment: str) -> None:
        run = self.folder / f"{name}-run"
        (mounted := run / "secrets/kubernetes.io/serviceaccount").mkdir(parents=True)
        shutil.copy(self._certificate, mounted / "ca.crt")
        (mounted / "token").write_text(self.token(_SYSTEM, account))
        (projected := run / "secrets/cloudletbench").mkdir()
        (projected / "token").write_text(self.token(_SYSTEM, account, AUDIENCE))
        mounting = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /var/run && exec "$@"', str(run)]
        environment |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "6443"}
        self._start(name, [*mounting, sys.executable, "-m", *module], **environment)
