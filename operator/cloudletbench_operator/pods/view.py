"""A pod as the API server reports it, judged by its named container and never by a sidecar of others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from cloudletbench.results.attempt import unix_time
from cloudletbench.results.runs import Run
from cloudletbench_operator import names
from cloudletbench_operator.pods.common import run_labels
from cloudletbench_operator.settings import Object

FOREIGN_PROGRAM = "exec format error"
"""The kernel's words for a program that is built for another processor."""


def _time(written: str | None) -> float | None:
    return unix_time(written) if written else None


@dataclass(frozen=True)
class Termination:
    code: int
    reason: str
    message: str
    at: float | None

    def __str__(self) -> str:
        how = "ran out of memory" if self.reason == "OOMKilled" else f"exited with status {self.code}"
        # Of a traceback, the end says the most.
        return f"{how}: {self.message[-600:]}" if self.message else how


@dataclass(frozen=True)
class Pod:
    raw: Object

    @property
    def name(self) -> str:
        return str(self.raw["metadata"]["name"])

    @property
    def uid(self) -> str:
        return str(self.raw["metadata"]["uid"])

    @property
    def component(self) -> str | None:
        return self.label(names.COMPONENT)

    def label(self, key: str) -> str | None:
        labels: dict[str, str] = self.raw["metadata"].get("labels", {})
        return labels.get(key)

    def annotation(self, key: str) -> str | None:
        annotations: dict[str, str] = self.raw["metadata"].get("annotations", {})
        return annotations.get(key)

    def belongs_to(self, run: Run) -> bool:
        return all(self.label(key) == value for key, value in run_labels(run).items())

    @property
    def created_at(self) -> float:
        return unix_time(self.raw["metadata"]["creationTimestamp"])

    @property
    def started_at(self) -> float | None:
        """When its node took it on."""
        return _time(self.status.get("startTime"))

    @property
    def gone_by(self) -> float | None:
        """For a pod that is being deleted, the end of its grace period."""
        return _time(self.raw["metadata"].get("deletionTimestamp"))

    @property
    def node(self) -> str | None:
        return self.raw["spec"].get("nodeName") or None

    @property
    def status(self) -> Object:
        return self.raw.get("status") or {}

    @property
    def host(self) -> str | None:
        """Its address, as a URL has it."""
        address = self.status.get("podIP")
        return f"[{address}]" if address and ":" in address else address

    def condition(self, type: str) -> Object:
        return next((c for c in self.status.get("conditions", ()) if c["type"] == type), {})

    @property
    def main(self) -> Object:
        containers: list[Object] = self.raw["spec"]["containers"]
        name = self.annotation(names.MAIN_CONTAINER)
        return next((container for container in containers if container["name"] == name), containers[0])

    @property
    def container_statuses(self) -> list[Object]:
        return [*self.status.get("initContainerStatuses", ()), *self.status.get("containerStatuses", ())]

    def container_status(self, name: str) -> Object:
        return next((status for status in self.container_statuses if status["name"] == name), {})

    @property
    def ready(self) -> bool:
        is_ready = self.container_status(self.main["name"]).get("ready", False)
        return bool(is_ready and self.host and self.gone_by is None and self.exit is None)

    @property
    def is_kept_running(self) -> bool:
        """By a container that was injected beside the named one. The kubelet stops only native sidecars."""
        others = (c for c in self.status.get("containerStatuses", ()) if c["name"] != self.main["name"])
        return any("running" in container.get("state", {}) for container in others)

    @property
    def exit(self) -> Termination | None:
        """How the named container ended, or the init container that kept it from starting."""
        if own := self.exit_of(self.main["name"]):
            return own
        if self.status.get("phase") != "Failed":
            return None
        exits = (self.exit_of(status["name"]) for status in self.container_statuses)
        return next((exit for exit in exits if exit and exit.code), None)

    def exit_of(self, container: str) -> Termination | None:
        """For a sidecar that was restarted, its last end."""
        return next(self._exits_of(container), None)

    def early_exit_of(self, sidecar: str) -> Termination | None:
        """Its last end while the named container still ran. Afterwards the kubelet ends it."""
        own = self.exit
        return next(
            (e for e in self._exits_of(sidecar) if not own or (e.at or math.inf) < (own.at or 0)), None
        )

    def _exits_of(self, container: str) -> Iterator[Termination]:
        status = self.container_status(container)
        for ended in filter(None, (status.get(key, {}).get("terminated") for key in ("state", "lastState"))):
            message = ended.get("message", "").strip()
            if container == self.annotation(names.PRIVATE_LOG):
                message = FOREIGN_PROGRAM if FOREIGN_PROGRAM in message.lower() else ""
            yield Termination(
                ended["exitCode"], ended.get("reason", ""), message, _time(ended.get("finishedAt"))
            )

    @property
    def images(self) -> dict[str, str]:
        """The digest of each image, by the name that the pod asked for."""
        containers = [*self.raw["spec"].get("initContainers", ()), *self.raw["spec"]["containers"]]
        ids = {c["image"]: self.container_status(c["name"]).get("imageID", "") for c in containers}
        return {image: id.rpartition("@")[2].removeprefix("docker://") for image, id in ids.items() if id}
