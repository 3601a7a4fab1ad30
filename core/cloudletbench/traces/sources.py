"""Turns a TraceSet into something that `open_trace` reads."""

import functools
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cloudletbench.cache import code_digest, default_cache
from cloudletbench.errors import InputError
from cloudletbench.resources.located import Claim
from cloudletbench.resources.trace_info import TraceInfo, as_asked
from cloudletbench.resources.traceset import Camera, ConversationSet, Recording, Rendered, TraceSetSpec
from cloudletbench.traces.annotations.finding import Search
from cloudletbench.traces.cache import cached, files_of, find_in_cache
from cloudletbench.traces.conversations.synthetic import synthesise
from cloudletbench.traces.download import download, public_name
from cloudletbench.traces.folders import entries_below, visible_entries
from cloudletbench.traces.recordings import Found, find_recording, read_recording, read_uncut, scratch_path
from cloudletbench.traces.stored import open_trace
from cloudletbench.traces.stored_labels import Labels
from cloudletbench.traces.trace import Trace


def materialise(
    spec: TraceSetSpec, *, cache: Path, claim_root: Path | None = None, needs_steps: bool = True
) -> tuple[Path, TraceInfo]:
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
        path, info = _materialise_recording(spec.recording, cache, claim_root, needs_steps=needs_steps)
    elif spec.conversations:
        path, info = _materialise_conversations(spec.conversations, cache, claim_root)
    else:
        raise TypeError("domains are built by cloudletbench_vision.data.materialise")
    info = as_asked(spec, info)
    if spec.recording and (count := spec.recording.first_steps) is not None:
        whole = _as_described(path, info)
        if count > len(whole.steps):
            raise InputError(f"{count} steps are asked for, but the recording has {len(whole.steps)}")
        return cached([info.model_dump(), count], lambda: whole.first_steps(count), cache)
    return path, info


def read_trace(spec: TraceSetSpec) -> Trace:
    return _as_described(*materialise(spec, cache=default_cache()))


def _as_described(path: Path, info: TraceInfo) -> Trace:
    """Two sources may share one file, and differ in what its digest leaves out."""
    trace = open_trace(path)
    if trace.conversations and info.conversations:
        if trace.info() == info:
            return trace
        conversations = replace(trace.conversations, notes=info.conversations.notes)
        return replace(trace, synthetic=info.synthetic, conversations=conversations)
    labels = replace(trace.labels or Labels(info.labels), info=info.labels) if info.labels else None
    return replace(trace, fps=info.fps, synthetic=info.synthetic, labels=labels)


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
    recording: Recording, cache: Path, claim_root: Path | None, *, needs_steps: bool
) -> tuple[Path, TraceInfo]:
    ends = recording.ends
    asked = [_code(), ends, recording.annotations, recording.first_frame_number, needs_steps]

    def read(found: Found) -> Trace:
        return read_recording(found, ends) if ends or needs_steps else read_uncut(found)

    if (url := recording.url) and (sha256 := recording.sha256):
        return cached([*asked, sha256.lower()], lambda: _download(url, sha256, recording, read), cache)
    found = locate(recording, claim_root)
    if found.kind in ("traceFile", "edgeDroid"):  # They need no conversion, unless labels are added.
        trace = read_recording(found, ends)
        if found.annotations.files and trace.labels and trace.labels.content:
            return cached(trace.info().model_dump(), lambda: trace, cache)
        return found.path, trace.info()
    return cached([*asked, _file_stamps(found)], lambda: read(found), cache)


def _materialise_conversations(
    spec: ConversationSet, cache: Path, claim_root: Path | None
) -> tuple[Path, TraceInfo]:
    # The camera comes first, so that a mistake in it does not wait for a download.
    camera = spec.camera and _materialise_camera(spec.camera, cache, claim_root)
    source, read = _questions(spec, cache, claim_root)

    def make() -> Trace:
        trace = read()
        if trace.conversations and spec.system_prompt:
            trace = replace(
                trace, conversations=replace(trace.conversations, system_prompt=spec.system_prompt)
            )
        if camera:
            path, info = camera
            steps, synthetic = open_trace(path).steps, trace.synthetic or info.synthetic
            trace = Trace(steps, info.fps, synthetic=synthetic, conversations=trace.conversations)
        return trace

    return cached([_code(), source, spec.system_prompt, camera and camera[1].model_dump()], make, cache)


def _materialise_camera(camera: Camera, cache: Path, claim_root: Path | None) -> tuple[Path, TraceInfo]:
    spec = TraceSetSpec(recording=camera.recording, rendered=camera.rendered)
    return materialise(spec, cache=cache, claim_root=claim_root, needs_steps=False)


def _questions(
    spec: ConversationSet, cache: Path, claim_root: Path | None
) -> tuple[object, Callable[[], Trace]]:
    """What changes whenever they do, and how to get them."""
    if synthetic := spec.synthetic:
        return synthetic.resolved(), lambda: Trace([], synthetic=True, conversations=synthesise(synthetic))
    if (url := spec.url) and (sha256 := spec.sha256):

        def fetch() -> Trace:
            from cloudletbench.traces.conversation_files import read_conversations

            with scratch_path(public_name(url)) as file:
                download(url, sha256, file)
                return read_conversations(file, first=spec.first, root=file).trace

        return [sha256.lower(), spec.first], fetch
    path = (in_claim(spec.claim, claim_root) if spec.claim else Path(spec.path or "")).absolute()
    root = (path if path.is_dir() else path.parent) if spec.claim else None
    files, read = conversations_at(path, first=spec.first, root=root, cache=cache)
    return [spec.first, _stamps(files)], read


def conversations_at(
    path: Path, *, first: int | None, root: Path | None, cache: Path
) -> tuple[list[Path], Callable[[], Trace]]:
    """The files that they are made of, which are known only once they have been read, and how to get them."""
    from cloudletbench.traces.conversation_files import find_conversations, read_conversations

    read = functools.cache(lambda: read_conversations(path, first=first, root=root))
    source = [_code(), first, root and str(root), _stamps([find_conversations(path)])]
    return files_of(source, lambda: read().files, cache), lambda: read().trace


def locate(recording: Recording, claim_root: Path | None = None) -> Found:
    """One that is at a path or on a claim."""
    path = in_claim(recording.claim, claim_root) if recording.claim else Path(recording.path or "")
    name, root = recording.annotations, claim_root if recording.claim else None
    name = str(Path(name).absolute()) if name and not root else name
    return find_recording(path.absolute(), Search(name, recording.first_frame_number, root))


def _download(url: str, sha256: str, recording: Recording, read: Callable[[Found], Trace]) -> Trace:
    with scratch_path(public_name(url)) as file:
        download(url, sha256, file)
        search = Search(recording.annotations, recording.first_frame_number, root=file.parent)
        return read(find_recording(file, search))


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
    inner = entries_below(found.path) if found.kind == "images" else ()
    return _stamps((found.path, *inner, *found.annotations.files))


def _stamps(paths: Iterable[Path]) -> list[object]:
    stamps: list[object] = []
    for path in paths:
        with suppress(OSError):  # Reading the recording reports it.
            status = path.stat()
            stamps.append([str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    return stamps


def _code() -> str:
    libraries = ("av", "numpy", "opencv-python-headless", "pillow")
    return code_digest(
        "cloudletbench.traces", "cloudletbench.resources", "cloudletbench.text", libraries=libraries
    )
