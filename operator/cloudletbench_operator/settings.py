"""What the chart tells the operator, and the command line."""

from typing import Any

from cloudletbench.records import Record

Object = dict[str, Any]
"""A Kubernetes object, or a part of one, as JSON. Typed models would refuse fields newer than they are."""


class Images(Record):
    emulator: str
    backend: str
    vision: str
    pull_policy: str = "IfNotPresent"
    pull_secrets: list[Object] = []


class IngestSettings(Record):
    resources: Object = {}
    node_selector: dict[str, str] = {}
    tolerations: list[Object] = []


class Release(Record):
    namespace: str = "cloudletbench-system"
    fullname: str = "cloudletbench"
    version: str = ""

    def name_of(self, component: str) -> str:
        """Of its Deployment, Service and ServiceAccount."""
        return f"{self.fullname}-{component}"


class Settings(Record):
    release: Release = Release()
    store_url: str
    images: Images
    run_as_user: int | None = 65532
    max_concurrent_experiments: int = 1
    ingest: IngestSettings = IngestSettings()
    log_level: str = "info"

    @property
    def queue_front(self) -> int:
        """How many of the queue are told their place. Telling all would rewrite every status as it moves."""
        return self.max_concurrent_experiments + 9
