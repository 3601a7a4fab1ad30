"""Runs kubectl."""

import json
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from cloudletbench.errors import InputError, RunError
from cloudletbench.resources.base import GROUP, Resource


@dataclass(frozen=True)
class Kubectl:
    namespace: str
    context: str | None = None

    @classmethod
    def choose(cls, namespace: str | None, context: str | None, resources: Sequence[Resource] = ()) -> Self:
        """As kubectl does: the option or the manifests, which must agree, and else the kubeconfig."""
        if shutil.which("kubectl") is None:
            raise RunError("kubectl is not installed, and working with a cluster needs it")
        for resource in resources:
            written = resource.metadata.namespace
            namespace = namespace or written
            if written not in (None, namespace):
                kind = type(resource).__name__
                raise InputError(f"{kind} {resource.name} names the namespace {written}, not {namespace}")
        kubectl = cls(namespace or "default", context)
        return kubectl if namespace else replace(kubectl, namespace=kubectl._configured_namespace())

    @property
    def options(self) -> str:
        """For a command that the user is told to run."""
        return f"-n {self.namespace}" + (f" --context {self.context}" if self.context else "")

    def command(self, *arguments: str) -> list[str]:
        return ["kubectl", *([f"--context={self.context}"] if self.context else []), *arguments]

    def run(self, *arguments: str, stdin: str | None = None) -> str:
        command = self.command(f"--namespace={self.namespace}", "--request-timeout=30s", *arguments)
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode != 0:
            raise RunError(f"kubectl {arguments[0]} failed: {cause_in(done.stderr)}")
        return done.stdout

    def get(self, kind: str, name: str) -> dict[str, Any] | None:
        found = self.run("get", kind, name, "--ignore-not-found", "--output=json")
        return json.loads(found) if found.strip() else None

    def create(self, resource: dict[str, Any], *options: str) -> str:
        return self.run("create", *options, "--filename=-", stdin=json.dumps(resource))

    def get_resource(self, kind: type[Resource], name: str) -> dict[str, Any] | None:
        # With the group, since other projects have Experiments too.
        return self.get(f"{kind.__name__.lower()}s.{GROUP}", name)

    def serves(self, group: str) -> bool:
        return any(found["name"] == group for found in json.loads(self.run("get", "--raw=/apis"))["groups"])

    def can_i(self, *action: str) -> bool:
        with suppress(RunError):
            self.run("auth", "can-i", *action, "--quiet")
            return True
        return False

    def _configured_namespace(self) -> str:
        command = self.command("config", "view", "--minify", "--output=jsonpath={..namespace}")
        # Without a current context this fails, and the first real call then says why.
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "default"


@contextmanager
def ignoring(reason: str) -> Iterator[None]:
    """Leaves the block where the API server refuses with that reason, such as Forbidden."""
    try:
        yield
    except RunError as error:
        if f"({reason})" not in str(error):
            raise


def cause_in(errors: str) -> str:
    """kubectl logs each failed discovery request before its own message."""
    lines = [line for line in errors.splitlines() if line and not (line[0] in "EWI" and line[1:5].isdigit())]
    return "\n".join(lines).removeprefix("error: ") or errors.strip() or "it gave no reason"
