"""Lets a command take EdgeDroid's results wherever it takes a results folder."""

import hashlib
import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from cloudletbench.cache import code_digest, default_cache, require_writable
from cloudletbench.errors import RunError
from cloudletbench.results import layout
from cloudletbench_analysis.edgedroid.tables import FRAME_STATS

_READ = ("experiment_config.*", "total_*_stats.csv", "run_*/*_stats.json")


def is_edgedroid(folder: Path) -> bool:
    with suppress(OSError):
        has_runs = (folder / FRAME_STATS).exists() or any(folder.glob("run_*/[0-9]*_stats.json"))
        return has_runs and not (folder / layout.PROVENANCE).exists()
    return False


def results_in(folder: Path) -> Path:
    """The folder itself, or an import of it that is kept in the cache until it changes."""
    if not is_edgedroid(folder):
        return folder
    from cloudletbench_analysis.edgedroid.importing import import_results

    place = folder.resolve()
    # Reports tell experiments of one name apart by the last two parts of their paths.
    kept = default_cache() / "edgedroid" / _fingerprint(place)
    inner = Path(place.parent.name, place.name)
    if not (kept / inner / layout.PROVENANCE).exists():
        require_writable(default_cache())
        try:
            kept.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=kept.parent, ignore_cleanup_errors=True) as scratch:
                import_results([folder], Path(scratch, "whole") / inner)
                if not (kept / inner / layout.PROVENANCE).exists():  # Another process may have been quicker.
                    shutil.rmtree(kept, ignore_errors=True)
                    Path(scratch, "whole").rename(kept)
        except OSError as error:
            raise RunError(f"cannot import {folder} into {kept.parent}: {error.strerror}") from error
    return kept / inner


def _fingerprint(folder: Path) -> str:
    sources = [path for pattern in _READ for path in folder.glob(pattern)]
    stamps: list[object] = [code_digest("cloudletbench", "cloudletbench_analysis")]
    for path in sorted(sources):
        with suppress(OSError):  # Reading it reports that.
            status = path.stat()
            stamps.append([str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    return hashlib.sha256(json.dumps(stamps).encode()).hexdigest()[:32]
