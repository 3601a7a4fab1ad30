"""Turns a TraceSet into something that `open_trace` reads."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cloudletbench.cache import code_digest, default_cache
from cloudletbench.errors import InputError
from cloudletbench.resources.located import Claim
from cloudletbench.resources.trace_info import TraceInfo, as_asked
from cloudletbench.resources.traceset import Recording, Rendered, StepEnds, TraceSetSpec
from cloudletbench.traces.cache import cached, find_in_cache
from cloudletbench.traces.download import download, public_name
from cloudletbench.traces.folders import entries_below, visible_entries
from cloudletbench.traces.recordings import Found, find_recording, read_recording, scratch_path
from cloudletbench.traces.stored import open_trace
from cloudletbench.traces.trace import Trace


def materialise(spec: TraceSetSpec, *, cache: Path, claim_root: Path | None = None) -> tuple[Path, TraceInfo]:
    """Renders, downloads or converts, once. The info's fps, not the file's, is the rate of replay."""
    if rendered := spec.rendered:
        return cached([_code(), rendered.resolved()], lambda: _render(rendered), cache)
    if spec.digest:
        if (pushed := find_in_cache(spec.digest, cache)) is None:
            raise InputError(
                f"the trace {spec.digest} is not in this machine's cache ({cache}); "
                "give the path or url instead, or use `run --cluster`"
            )
        path, info = pushed
    elif spec.recording:
        path, info = _materialise_recording(spec.recording, cache, claim_root)
    else:
        raise TypeError("domains are built by cloudletbench_vision.data.materialise")
    info = as_asked(spec, info)
    if spec.recording and (count := spec.recording.first_steps) is not None:
        whole = replace(open_trace(path), fps=info.fps)
        if count > len(whole.steps):
            raise InputError(f"{count} steps are asked for, but the recording has {len(whole.steps)}")
        return cached([info.digest, info.fps, count], lambda: whole.first_steps(count), cache)
    return path, info


def read_trace(spec: TraceSetSpec) -> Trace:
    path, info = materialise(spec, cache=default_cache())
    return replace(open_trace(path), fps=info.fps, synthetic=info.synthetic)


def _render(rendered: Rendered) -> Trace:
    from cloudletbench.traces.lego.render import render_trace

    return render_trace(
        rendered.bitmaps,
        rendered.forks,
        seed=rendered.seed,
        fps=rendered.fps,
        step_seconds=rendered.step_duration,
        mistakes=rendered.mistakes,
    )


def _materialise_recording(
    recording: Recording, cache: Path, claim_root: Path | None
) -> tuple[Path, TraceInfo]:
    ends = recording.ends
    if (url := recording.url) and (sha256 := recording.sha256):
        return cached([_code(), sha256.lower(), ends], lambda: _download(url, sha256, ends), cache)
    path = in_claim(recording.claim, claim_root) if recording.claim else Path(recording.path or "")
    found = find_recording(path.absolute())
    if found.kind in ("traceFile", "edgeDroid"):  # They need no conversion.
        return found.path, read_recording(found, ends).info()
    return cached([_code(), _file_stamps(found), ends], lambda: read_recording(found, ends), cache)


def _download(url: str, sha256: str, step_ends: StepEnds | None) -> Trace:
    with scratch_path(public_name(url)) as file:
        download(url, sha256, file)
        return read_recording(find_recording(file), step_ends)


def in_claim(claim: Claim, root: Path | None) -> Path:
    if root is None:
        raise InputError(f"the volume claim {claim.name} can be read only on a cluster; give a path or url")
    path = root / claim.path.lstrip("/")
    if not path.exists():
        top = ", ".join(entry.name for entry in visible_entries(root)[:10]) or "nothing"
        raise InputError(f"the volume claim {claim.name} has no {claim.path}; its top folder holds {top}")
    if not path.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{claim.path} links to a place outside the volume claim {claim.name}")
    return path


def _file_stamps(found: Found) -> list[object]:
    stamps: list[object] = []
    for path in (found.path, *(entries_below(found.path) if found.kind == "images" else ())):
        with suppress(OSError):  # Reading the recording reports it.
            status = path.stat()
            stamps.append([str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    return stamps


def _code() -> str:
    libraries = ("av", "numpy", "opencv-python-headless", "pillow")
    return code_digest("cloudletbench.traces", "cloudletbench.resources", libraries=libraries)
