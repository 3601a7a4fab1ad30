"""The folder for work that need not be done again, and the digests by which it is known to be current."""

import functools
import hashlib
import os
import tempfile
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path

from cloudletbench.errors import RunError


def default_cache() -> Path:
    if chosen := os.environ.get("CLOUDLETBENCH_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "cloudletbench"


def require_writable(cache: Path) -> None:
    """Or the error would name a file that the user has never heard of, and only once the work is done."""
    try:
        cache.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except OSError as error:
        raise RunError(
            f"cannot write to the cache {cache}: {error.strerror}; "
            "set CLOUDLETBENCH_CACHE to a folder that you can write to"
        ) from error


@functools.cache
def code_digest(*modules: str, libraries: tuple[str, ...] = ()) -> str:
    """Changes with their source and these releases: what other code computed is never trusted."""
    digest = hashlib.sha256()
    for module in map(import_module, modules):
        files = (file for folder in getattr(module, "__path__", ()) for file in Path(folder).rglob("*"))
        below = [file for file in files if file.suffix in (".py", ".yaml")]
        for source in sorted(below) or [Path(str(module.__file__))]:
            digest.update(source.read_bytes())
    for library in libraries:
        with suppress(metadata.PackageNotFoundError):
            digest.update(f"{library} {metadata.version(library)}".encode())
    return digest.hexdigest()
