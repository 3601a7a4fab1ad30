"""Where the model's compiled modules lie. The build reads this file too, so it imports nothing of ours."""

import hashlib
import os
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

SOURCES = [
    Path(__file__).with_name(f"{name}.py")
    for name in ("endpoint", "events", "pipe", "segments", "sender", "window")
]


def is_wanted() -> bool:
    return os.environ.get("CLOUDLETBENCH_PURE_PYTHON", "0") in ("", "0")


def folder() -> Path:
    """Named for the source and the interpreter, so that what was compiled for others is never found."""
    digest = hashlib.sha256(EXTENSION_SUFFIXES[0].encode())
    for source in SOURCES:
        digest.update(source.read_bytes())
    return Path(__file__).with_name("_compiled") / digest.hexdigest()[:16]
