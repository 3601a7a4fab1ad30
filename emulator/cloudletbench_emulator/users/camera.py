"""Frames at another resolution or quality."""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps, JpegImagePlugin

from cloudletbench.cache import code_digest
from cloudletbench.errors import InputError
from cloudletbench.resources.sampling import Camera
from cloudletbench.traces.cache import cached
from cloudletbench.traces.stored import open_trace
from cloudletbench.traces.trace import Frame, Trace

_DEFAULT_QUALITY = 90


def encode_anew(frame: Frame, camera: Camera) -> bytes:
    """Keeps the comment, the chroma subsampling and, unless a quality is given, the quantisation."""
    encoded = io.BytesIO()
    try:
        with Image.open(io.BytesIO(frame)) as original:
            options = _options(original, camera.jpeg_quality)
            image = ImageOps.exif_transpose(original).convert("L" if original.mode == "L" else "RGB")
        if camera.size:
            image = image.resize(_fitted(image.size, camera.size), Image.Resampling.BICUBIC)
        image.save(encoded, "JPEG", **options)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"a frame of the trace cannot be encoded anew as `camera` asks: {error}") from error
    return encoded.getvalue()


def as_seen_by(camera: Camera, trace: Trace, cache: Path | None) -> Trace:
    """Without a cache, a phone's video would take longer to encode before each run than the run lasts."""
    encode = partial(trace.converted, partial(encode_anew, camera=camera))
    if cache is None or trace.conversations:
        return encode()
    source = [
        code_digest(__name__, "cloudletbench.traces", libraries=("pillow",)),
        trace.digest,
        camera.resolved(),
    ]
    frames = open_trace(cached(source, encode, cache)[0])
    # Two sources may share a file, and differ in what its digest leaves out.
    return replace(frames, fps=trace.fps, synthetic=trace.synthetic, labels=trace.labels)


def _options(original: Image.Image, quality: int | None) -> dict[str, Any]:
    options: dict[str, Any] = {"comment": original.info.get("comment", b"")}
    if isinstance(original, JpegImagePlugin.JpegImageFile) and original.mode in ("RGB", "L"):
        options["subsampling"] = JpegImagePlugin.get_sampling(original)
        if quality is None:
            return options | {"qtables": original.quantization}
    return options | {"quality": quality or _DEFAULT_QUALITY}


def _fitted(size: tuple[int, int], box: tuple[int, int]) -> tuple[int, int]:
    scale = min(box[0] / size[0], box[1] / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
