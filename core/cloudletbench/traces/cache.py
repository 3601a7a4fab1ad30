"""Keeps converted traces by digest, and remembers which source gave which."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from cloudletbench.cache import require_writable
from cloudletbench.errors import InputError
from cloudletbench.files import replacing
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.traces.stored import open_trace, write_trace
from cloudletbench.traces.trace import Trace


def find_in_cache(digest: str, cache: Path) -> tuple[Path, TraceInfo] | None:
    """A damaged file counts as missing."""
    path = path_in_cache(digest, cache)
    try:
        info = open_trace(path).info()
    except InputError:
        return None
    return (path, info) if info.digest == digest else None


def keep_in_cache(trace: Trace, cache: Path) -> Path:
    """After this, a manifest that names the trace's digest runs locally too."""
    require_writable(cache)
    path = path_in_cache(trace.digest, cache)
    write_trace(trace, path)
    return path


def cached(source: object, make: Callable[[], Trace], cache: Path) -> tuple[Path, TraceInfo]:
    """`source` is JSON that changes whenever `make` could give another trace."""

    def keep() -> tuple[Path, TraceInfo]:
        trace = make()
        return keep_in_cache(trace, cache), trace.info()

    return remembered(source, keep, cache)


def remembered(
    source: object, keep: Callable[[], tuple[Path, TraceInfo]], cache: Path
) -> tuple[Path, TraceInfo]:
    """`keep` writes a file at `path_in_cache`. It is not called where the source has given one before."""
    note = _note(source, cache)
    with suppress(ValidationError, OSError):
        # Two sources can have the same frames at different rates, so the note counts, not the file's header.
        info = TraceInfo.from_json(note.read_bytes())
        if found := find_in_cache(info.digest, cache):
            return found[0], info
    require_writable(cache)
    path, info = keep()
    with replacing(note) as file:
        file.write(info.to_json())
    return path, info


def files_of(source: object, find: Callable[[], list[Path]], cache: Path) -> list[Path]:
    """Those that a source names. `find` is not called where the source has been read before."""
    note = _note(["files", source], cache)
    with suppress(ValueError, TypeError, OSError):
        return list(map(Path, json.loads(note.read_bytes())))
    require_writable(cache)
    files = find()
    with replacing(note) as file:
        file.write(json.dumps(list(map(str, files))).encode())
    return files


def _note(source: object, cache: Path) -> Path:
    return cache / "sources" / f"{hashlib.sha256(json.dumps(source).encode()).hexdigest()}.json"


def path_in_cache(digest: str, cache: Path) -> Path:
    return cache / "traces" / f"{digest.removeprefix('sha256:')}.trace"
