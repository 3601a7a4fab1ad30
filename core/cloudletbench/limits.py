"""Sizes beyond which a trace is refused. They are far above real use."""

from cloudletbench.errors import InputError

MAX_STEPS = 1000
MAX_FRAMES = 1_000_000
MAX_FRAME_BYTES = 32 * 2**20
MAX_FRAME_PIXELS = 64_000_000
MAX_IMAGE_FILE_BYTES = 256 * 2**20
MAX_LABEL_FILE_BYTES = 8 * 2**30
MAX_CONVERSATIONS_FILE_BYTES = 2 * 2**30
MAX_TRACE_BYTES = 16 * 2**30
"""Also the limit of a download, and of what an archive unpacks to."""
MAX_HEADER_BYTES = 4 * 2**20
MAX_ARCHIVE_ENTRIES = 1_100_000
MAX_ARCHIVE_INDEX_BYTES = 256 * 2**20
MAX_FOLDER_DEPTH = 64
MAX_FPS = 1000


def check_pixels(name: object, width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise InputError(f"{name}: {width}x{height} is over the limit of {MAX_FRAME_PIXELS:,} pixels")


def format_size(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} GiB"
