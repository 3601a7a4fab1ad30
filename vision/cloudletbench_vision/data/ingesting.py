"""Turns any TraceSet into one file that `open_trace` reads, and for domains `load_scenario` too."""

import secrets
from pathlib import Path
from typing import Literal

from cloudletbench.errors import RunError
from cloudletbench.resources.domains import Domains
from cloudletbench.resources.trace_info import TraceInfo, as_asked
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces import sources
from cloudletbench.traces.cache import path_in_cache, remembered
from cloudletbench.traces.domains import InPlace, open_domains
from cloudletbench_vision.data.construction import Construction, construct
from cloudletbench_vision.data.digests import code_digest, content_digests, selection_digest
from cloudletbench_vision.data.locating import Locator
from cloudletbench_vision.data.packing import pack

IN_PLACE_BYTES = 2**30
"""A scenario with fewer bytes of pixels is copied, since many claims can be mounted on one node only."""

Reach = Literal["cache", "claim", "nothing"]
"""What the process that will use the file can also read."""


def materialise(
    spec: TraceSetSpec, *, cache: Path, claim_root: Path | None = None, reach: Reach = "cache"
) -> tuple[Path, TraceInfo]:
    if spec.domains is None or spec.digest:
        return sources.materialise(spec, cache=cache, claim_root=claim_root)
    domains = spec.domains.model_copy(update={"fps": None}).relative_to(Path.cwd())
    locator = Locator(domains.task, cache=cache, claim_root=claim_root)
    source = [code_digest(), domains.resolved(), locator.stamps(domains), reach, IN_PLACE_BYTES]
    path, info = remembered(source, lambda: _keep(domains, locator, cache, reach), cache)
    return path, as_asked(spec, info)


def _keep(spec: Domains, locator: Locator, cache: Path, reach: Reach) -> tuple[Path, TraceInfo]:
    construction = construct(spec, locator.read)
    size = sum(map(len, construction.views)) * construction.shape.size_bytes
    can_stay = reach == "cache" or (
        reach == "claim" and all(map(locator.is_in_place, spec.data_sets.values()))
    )
    in_place = _in_place(construction, locator) if can_stay and size > IN_PLACE_BYTES else None
    partial = cache / "traces" / f".{secrets.token_hex(8)}.partial"
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            path = partial.replace(path_in_cache(pack(construction, partial, in_place), cache))
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(f"cannot write in {partial.parent}: {error.strerror}") from error
    return path, open_domains(path).info()


def _in_place(construction: Construction, locator: Locator) -> InPlace:
    source_digest, content_digest = content_digests(construction)
    return InPlace(
        spec=construction.spec,
        stamps=locator.stamps(construction.spec),
        selection=selection_digest(construction),
        source_digest=source_digest,
        content_digest=content_digest,
    )
