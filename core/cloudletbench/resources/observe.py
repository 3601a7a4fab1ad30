"""Which pods or processes are behind an endpoint."""

import re
from typing import Annotated

from pydantic import Field

from cloudletbench.resources.base import Spec, Text, checked_by, exactly_one

_NAME = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DOMAIN = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"


def _check_labels(labels: dict[str, str]) -> None:
    """Also keeps a label from being read as a selector's syntax, such as `a,b!=c`."""
    for key, value in labels.items():
        if len(key.partition("/")[0]) > 253 or not re.fullmatch(f"({_DOMAIN}/)?{_NAME}", key):
            raise ValueError(f"{key!r} is not the name of a label, such as app or app.kubernetes.io/name")
        if value and not re.fullmatch(_NAME, value):
            raise ValueError(
                f"{value!r} is not the value of a label, which has up to 63 letters, digits, -, _ and ."
            )


class Observe(Spec):
    rules = (exactly_one("selector", "pid", "pidFile", "port"),)

    selector: Annotated[dict[str, str] | None, checked_by(_check_labels)] = Field(
        default=None, min_length=1, max_length=16
    )
    """The pods that have all these labels, in the Experiment's namespace, such as {app: detector}. Only on a
    cluster."""
    pid: int | None = Field(default=None, ge=1, le=2**31 - 1)
    """A process of this machine, with its children. Only in local runs."""
    pid_file: Text | None = None
    """A file that holds the process's id, relative to the manifest's folder. A restart is followed.
    Only in local runs."""
    port: int | None = Field(default=None, ge=1, le=65535)
    """The process that listens on this TCP port here. A restart is followed. Only in local runs."""

    @property
    def label_selector(self) -> str:
        """As kubectl's -l takes it."""
        return ",".join(f"{key}={value}" for key, value in sorted((self.selector or {}).items()))
