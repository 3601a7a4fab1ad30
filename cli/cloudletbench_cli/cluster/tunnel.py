"""Reaches the store through the API server's service proxy, so that it needs no Ingress."""

import json
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from cloudletbench.errors import RunError
from cloudletbench.store.connection import BLOCK_BYTES, StoreConnection
from cloudletbench.store.protocol import AUDIENCE
from cloudletbench_cli.cluster.kubectl import Kubectl, cause_in
from cloudletbench_cli.interrupts import unwinding_on_signals

LOCATOR = "cloudletbench-store-locator"
"""A ClusterRole of the chart that every user may read. It names the store's namespace."""
STORE_LABELS = "app.kubernetes.io/name=cloudletbench,app.kubernetes.io/component=store"
PATIENCE = 60.0
SOCKET_TIMEOUT = 600.0
"""The store answers an upload only after it has checked every frame."""
_TOKEN_SECONDS = 600
_PROXY_START_SECONDS = 60.0


@contextmanager
def open_store(kubectl: Kubectl) -> Iterator[StoreConnection]:
    """The connection opens kubectl's namespace alone."""
    prefix = proxy_path(kubectl)
    token = _Token(kubectl)
    with unwinding_on_signals(), _proxy(kubectl, prefix) as address:
        store = StoreConnection(lambda: _UnixConnection(address), token.get, prefix=prefix, patience=PATIENCE)
        with closing(store):
            yield store


def find_locator(kubectl: Kubectl) -> dict[str, Any] | None:
    """None if the chart is not installed."""
    try:
        return kubectl.get("clusterrole", LOCATOR)
    except RunError as error:
        if "(Forbidden)" not in str(error):
            raise
        return None  # The right to read it comes with it.


def home_of(locator: dict[str, Any]) -> str:
    return str(locator["metadata"]["annotations"]["cloudletbench.dev/store-namespace"])


def proxy_path(kubectl: Kubectl) -> str:
    if (locator := find_locator(kubectl)) is None:
        raise RunError("cloudletbench is not installed in this cluster; install its Helm chart")
    home = home_of(locator)
    found = replace(kubectl, namespace=home).run("get", "services", "-l", STORE_LABELS, "--output=json")
    if not (services := json.loads(found)["items"]):
        raise RunError(f"namespace {home} has no Service labelled {STORE_LABELS}; upgrade the Helm release")
    return f"/api/v1/namespaces/{home}/services/{services[0]['metadata']['name']}:http/proxy"


class _Token:
    """Whoever may edit a namespace may ask for its accounts' tokens. The store takes one as proof."""

    def __init__(self, kubectl: Kubectl) -> None:
        self._kubectl = kubectl
        self._token, self._renew_at = "", 0.0

    def get(self) -> str:
        if time.time() >= self._renew_at:
            options = (f"--audience={AUDIENCE}", f"--duration={_TOKEN_SECONDS}s")
            try:
                self._token = self._kubectl.run("create", "token", "default", *options).strip()
            except RunError as error:
                raise RunError(
                    f"the store needs a token of namespace {self._kubectl.namespace}, which must exist, "
                    f"and in which you need the edit or admin role\n{error}"
                ) from None
            self._renew_at = time.time() + _TOKEN_SECONDS / 2
        return self._token


@contextmanager
def _proxy(kubectl: Kubectl, prefix: str) -> Iterator[Path]:
    """It acts as the user, so it listens in a private folder, and leads only to the store."""
    with tempfile.TemporaryDirectory(prefix="cloudletbench-") as folder:
        address, errors = Path(folder, "socket"), Path(folder, "errors")
        command = kubectl.command(
            "proxy", f"--unix-socket={address}", f"--accept-paths=^{re.escape(prefix)}/"
        )
        with errors.open("wb") as log:
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        try:
            deadline = time.monotonic() + _PROXY_START_SECONDS
            while not address.exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RunError(f"kubectl proxy failed: {cause_in(errors.read_text(errors='replace'))}")
                time.sleep(0.02)
            yield address
        finally:
            process.kill()
            process.wait()


class _UnixConnection(HTTPConnection):
    def __init__(self, address: Path) -> None:
        super().__init__("localhost", blocksize=BLOCK_BYTES)
        self._address = address

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(SOCKET_TIMEOUT)
        self.sock.connect(str(self._address))
