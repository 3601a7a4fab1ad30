"""Which names may become paths on the volume, and who writes which file of a results folder."""

import re
from dataclasses import dataclass

from cloudletbench.results import layout
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.store.protocol import StoreRefusal

_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_DIGEST = re.compile(r"sha256:([0-9a-f]{64})")
_SEGMENT = r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}"
_PATH = re.compile(rf"{_SEGMENT}(/{_SEGMENT}){{0,7}}")
_IN_ATTEMPT = re.compile(r"runs/([0-9]{1,9})/attempt-([0-9]{1,4})/(?:shard-([0-9]{1,6})/)?([^/]+)")
_SHARED = re.compile(
    rf"({layout.MODELS}|{layout.SERVING})/[^/]+|{layout.TENSORBOARD}/[^/]+/events\.out\.tfevents\.[0-9]+"
)


def is_label(name: str) -> bool:
    return _LABEL.fullmatch(name) is not None


def is_path(path: str) -> bool:
    return _PATH.fullmatch(path) is not None


def checked_label(name: str) -> str:
    """A namespace or a UID."""
    if not is_label(name):
        raise StoreRefusal("BadRequest", f"{name[:80]!r} is not a namespace or a UID")
    return name


def digest_file_name(digest: str) -> str:
    if not (match := _DIGEST.fullmatch(digest)):
        raise StoreRefusal("BadRequest", f"{digest[:80]!r} is not a digest like sha256:0123...")
    return match[1]


def checked_path(path: str) -> str:
    if not is_path(path):
        raise StoreRefusal("BadRequest", f"{path[:200]!r} is not a path in a results folder")
    return path


def is_shared_file(path: str) -> bool:
    """Whether it is one that a vision pod writes outside its attempt's folder."""
    return _SHARED.fullmatch(checked_path(path)) is not None


@dataclass(frozen=True)
class AttemptFile:
    path: str
    attempt: AttemptPaths
    shard: int | None


def attempt_file(path: str) -> AttemptFile | None:
    """None for any other path, and for a second spelling, such as runs/1 for runs/0001."""
    if not (match := _IN_ATTEMPT.fullmatch(checked_path(path))):
        return None
    attempt = AttemptPaths(int(match[1]), int(match[2]))
    shard = None if match[3] is None else int(match[3])
    folder = attempt.folder if shard is None else attempt.shard_folder(shard)
    return AttemptFile(path, attempt, shard) if path == f"{folder}/{match[4]}" else None
