"""Where a recording or a data set is."""

import os
from pathlib import Path
from typing import ClassVar, Self

from pydantic import field_validator

from cloudletbench.resources.base import ObjectName, Rule, Sha256, Spec, Text, Url, needs


class Claim(Spec):
    name: ObjectName
    """A PersistentVolumeClaim in the TraceSet's namespace. It is mounted read-only."""
    path: Text = "."
    """Where the data is, from the top of the volume."""

    @field_validator("path")
    @classmethod
    def _stays_inside(cls, path: str) -> str:
        if ".." in path.split("/"):
            raise ValueError("must not contain ..")
        return path


class Located(Spec):
    rules: ClassVar[tuple[Rule, ...]] = (needs("url", "sha256"), needs("sha256", "url"))

    path: Text | None = None
    """A file or folder, relative to the manifest. A cluster refuses it: use `cloudletbench trace push`."""
    url: Url | None = None
    """A file, or a zip or tar archive, to download."""
    sha256: Sha256 | None = None
    """The checksum of the download."""
    claim: Claim | None = None
    """A volume claim that holds the data. Only on a cluster."""

    def relative_to(self, folder: Path) -> Self:
        return self.model_copy(update={"path": absolute(self.path, folder)}) if self.path else self


def absolute(path: str, folder: Path) -> str:
    # Path.expanduser would raise for an unknown user.
    return str(folder / os.path.expanduser(path))  # noqa: PTH111
