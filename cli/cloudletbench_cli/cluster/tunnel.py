"""Reaches the store by `kubectl port-forward`, which gets through a private cluster's firewall."""

import re
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from cloudletbench.errors import RunError
from cloudletbench.plan.reasons import Reason
from cloudletbench.store import relay
from cloudletbench.store.connection import BLOCK_BYTES, StoreConnection
from cloudletbench.store.protocol import AUDIENCE, StoreUnavailable
from cloudletbench_cli.cluster.installation import find_settings
from cloudletbench_cli.cluster.kubectl import Kubectl, cause_in
from cloudletbench_cli.interrupts import polling, unwinding_on_signals
from cloudletbench_operator.pods.auxiliary import LABELS, relay_pod
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.reconcile.diagnosis import start_obstacle
from cloudletbench_operator.settings import Settings

START_SECONDS = 180.0
"""A node may have to start, and to pull the image."""
_NEEDED = "the store is reached through a relay pod in your namespace"


class Relay:
    """A short-lived pod in the user's own namespace, for those who may not port-forward to the store's."""

    def __init__(self, kubectl: Kubectl, settings: Settings) -> None:
        self._kubectl = kubectl
        self._settings = settings
        self._made: list[str] = []

    def running_pod(self) -> str:
        """It makes another if the last has ended or was evicted."""
        pod = self._read() if self._made else None
        if pod is None or pod.exit or pod.gone_by or pod.status.get("phase") == "Failed":
            self._create()
        self._await_start()
        return self._made[-1]

    def close(self) -> None:
        """Also removes those of commands that were killed, which have ended by themselves."""
        selector = ",".join(f"{key}={value}" for key, value in LABELS.items())
        ended = (f"--selector={selector}", "--field-selector=status.phase=Succeeded")
        for which in (self._made, ended) if self._made else ():
            with suppress(RunError):  # It must not hide the command's own error.
                self._kubectl.run("delete", "pods", *which, "--ignore-not-found", "--wait=false")

    def _create(self) -> None:
        pod = relay_pod(self._settings)
        pod["metadata"]["name"] = name = f"cloudletbench-relay-{secrets.token_hex(4)}"
        self._made.append(name)
        try:
            self._kubectl.create(pod)
        except RunError as error:
            raise RunError(f"{_NEEDED}, which was refused: {error}") from None

    def _await_start(self) -> None:
        for _ in polling(START_SECONDS, interval=0.2):
            if (pod := self._read()) is None or pod.exit:
                raise RunError(f"{_NEEDED}, which {pod.exit if pod else 'was deleted'}")
            if pod.ready:
                return
            obstacle = start_obstacle(pod)
            if obstacle and obstacle.cause.reason != Reason.UNSCHEDULABLE:
                raise RunError(f"{_NEEDED}. {obstacle.cause.message}")
        why = f". {obstacle.cause.message}" if obstacle else ""
        raise RunError(f"{_NEEDED}, which did not start within {START_SECONDS:g} s{why}")

    def _read(self) -> Pod | None:
        try:
            found = self._kubectl.get("pod", self._made[-1])
        except RunError as error:  # The API server may be restarting, and the connection tries again.
            raise StoreUnavailable(str(error)) from None
        return Pod(found) if found else None


RETRY_SECONDS = 60.0
SOCKET_TIMEOUT = 600.0
"""The store answers an upload only after it has checked every frame."""
_TOKEN_SECONDS = 600
_START_SECONDS = 60.0
_LISTENING = re.compile(r"Forwarding from 127\.0\.0\.1:(\d+) ")


@contextmanager
def open_store(
    kubectl: Kubectl, *, as_operator: bool = False, retry_for: float = RETRY_SECONDS
) -> Iterator[StoreConnection]:
    """For one thread. Unless `as_operator`, the connection opens kubectl's namespace alone."""
    with _explained(kubectl):
        settings = find_settings(kubectl)
    if settings is None:
        raise RunError("cloudletbench is not installed in this cluster; install its Helm chart")
    home = replace(kubectl, namespace=settings.release.namespace)
    token = _Token(home, settings.release.name_of("operator")) if as_operator else _Token(kubectl, "default")
    token.get()  # Before any pod is made.
    with unwinding_on_signals(), ExitStack() as stack:
        if home.can_i("create", "pods", "--subresource=portforward"):
            service = f"service/{settings.release.name_of('store')}"
            forward = _PortForward(home, lambda: service, urlsplit(settings.store_url).port or 80)
        else:
            pods = stack.enter_context(closing(Relay(kubectl, settings)))
            forward = _PortForward(kubectl, pods.running_pod, relay.PORT)
        stack.enter_context(closing(forward))
        store = StoreConnection(lambda: _Connection(forward), token.get, retry_for=retry_for)
        yield stack.enter_context(closing(store))


@contextmanager
def _explained(kubectl: Kubectl) -> Iterator[None]:
    try:
        yield
    except RunError as error:
        if not re.search("forbidden|not found", str(error)):
            raise
        raise RunError(
            f"this uses namespace {kubectl.namespace}, which must exist, "
            f"and in which you need the edit or admin role\n{error}"
        ) from None


class _Token:
    """Whoever may edit a namespace may ask for its accounts' tokens. The store takes one as proof."""

    def __init__(self, kubectl: Kubectl, account: str) -> None:
        self._kubectl = kubectl
        self._account = account
        self._token, self._renew_at = "", 0.0

    def get(self) -> str:
        if time.time() >= self._renew_at:
            options = (f"--audience={AUDIENCE}", f"--duration={_TOKEN_SECONDS}s")
            with _explained(self._kubectl):
                self._token = self._kubectl.run("create", "token", self._account, *options).strip()
            self._renew_at = time.time() + _TOKEN_SECONDS / 2
        return self._token


class _PortForward:
    """kubectl stays with the pod that it first found, so each new connection gets a new kubectl."""

    def __init__(self, kubectl: Kubectl, target: Callable[[], str], port: int) -> None:
        self._kubectl, self._target, self._port = kubectl, target, port
        self._running = ExitStack()

    def restart(self) -> int:
        """Returns the local port."""
        self.close()
        options = (
            f"--namespace={self._kubectl.namespace}",
            "--address=127.0.0.1",
            "--pod-running-timeout=5s",
        )
        command = self._kubectl.command("port-forward", *options, self._target(), f":{self._port}")
        scratch = self._running.enter_context(tempfile.TemporaryDirectory(prefix="cloudletbench-"))
        with (output := Path(scratch, "log")).open("wb") as log:
            process = self._running.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
        self._running.callback(process.kill)
        for _ in polling(_START_SECONDS, interval=0.02):
            if listening := _LISTENING.search(output.read_text(errors="replace")):
                return int(listening[1])
            if process.poll() is not None:
                break
        raise StoreUnavailable(f"kubectl port-forward failed: {cause_in(output.read_text(errors='replace'))}")

    def close(self) -> None:
        self._running.close()


class _Connection(HTTPConnection):
    def __init__(self, forward: _PortForward) -> None:
        super().__init__("localhost", blocksize=BLOCK_BYTES)
        self._forward = forward

    def connect(self) -> None:
        self.sock = socket.create_connection(("127.0.0.1", self._forward.restart()), SOCKET_TIMEOUT)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
