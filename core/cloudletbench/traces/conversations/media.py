"""The images and audio files that questions carry. They are checked, and then sent as they are."""

import base64
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, unquote_to_bytes, urlsplit

import av

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_FRAME_BYTES, MAX_TRACE_BYTES, format_size
from cloudletbench.text.display import shortened
from cloudletbench.traces.conversations.turns import Audio, Image
from cloudletbench.traces.download import public_name
from cloudletbench.traces.pictures import opened, read_file

Kind = Literal["image", "audio"]

_IMAGE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP")
# FFmpeg's names, and what servers call them. Playlists are not among them, since they open other files.
_AUDIO_FORMATS = {
    **{name: name for name in ("wav", "mp3", "flac", "ogg", "aac", "aiff")},
    "mov": "m4a",
    "matroska": "webm",
}
_BASE64 = re.compile(r"[A-Za-z0-9+/\s]{64,}={0,2}\s*")
_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+]+://", re.IGNORECASE)


class Media:
    """Reads each file once, however many questions name it."""

    def __init__(self, folder: Path, root: Path | None) -> None:
        """Paths start at `folder`. With a `root`, none may lead out of that."""
        self._folder, self._root = folder, root and root.resolve()
        self._read: dict[tuple[Kind, str], Image | Audio] = {}
        self._bytes = 0
        self.files: list[Path] = []

    def get(self, kind: Kind, source: str) -> Image | Audio:
        """`source` is a path, a data: URL or base64."""
        if (kind, source) not in self._read:
            name, content = self._content(kind, source.strip())
            if len(content) > MAX_FRAME_BYTES:
                raise InputError(f"{name} is over the limit of {format_size(MAX_FRAME_BYTES)}")
            self._bytes += len(content)
            if self._bytes > MAX_TRACE_BYTES:
                raise InputError(
                    f"the images and audio so far are over the limit of {format_size(MAX_TRACE_BYTES)}; "
                    "take fewer conversations with conversations.first"
                )
            self._read[kind, source] = (_image if kind == "image" else _audio)(content, name)
        return self._read[kind, source]

    def _content(self, kind: Kind, source: str) -> tuple[str, bytes]:
        inline = f"the {kind} that is written into it"
        if _REMOTE.match(source):
            raise InputError(
                f"the {kind} {shortened(public_name(source), 200)} is not fetched, since the server would "
                "then be measured with a download; save it beside this file, and give its path"
            )
        if source[:5].lower() == "data:":
            head, _, data = source.partition(",")
            return inline, _decoded(data, inline) if "base64" in head.lower() else unquote_to_bytes(data)
        if _BASE64.fullmatch(source) and not os.path.lexists(self._folder / source):
            return inline, _decoded(source, inline)
        path = self._located(kind, source)
        self.files.append(path)
        return str(path), read_file(path, MAX_FRAME_BYTES)

    def _located(self, kind: Kind, source: str) -> Path:
        shown = repr(shortened(source, 200))
        for spelling in _spellings(source):
            if not spelling or "\0" in spelling:
                break
            path = self._folder / spelling
            if self._root and not Path(os.path.realpath(path)).is_relative_to(self._root):
                if self._root.is_file():
                    raise InputError(f"the {kind} {shown} did not come with it; put both in one archive")
                raise InputError(f"the {kind} {shown} leads outside {self._root}, where it has to be")
            if os.path.lexists(path):
                return path
        raise InputError(f"there is no {kind} file {shown}; a path starts at the folder of this file")


def _spellings(source: str) -> Iterator[str]:
    """As written, and then as Windows, macOS or a browser may have meant it."""
    if source[:5].lower() == "file:":
        source = unquote(urlsplit(source).path)
    for written in (source, source.replace("\\", "/"), unquote(source), os.path.expanduser(source)):  # noqa: PTH111
        yield written
        yield from (unicodedata.normalize(form, written) for form in ("NFC", "NFD"))


def _decoded(data: str, name: str) -> bytes:
    try:
        bare = "".join(data.split()).rstrip("=")
        return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except ValueError:
        raise InputError(f"{name} is not valid base64") from None


def _image(content: bytes, name: str) -> Image:
    with opened(content, name, _IMAGE_FORMATS) as image:
        image.draft(None, (1, 1))  # Enough to find a JPEG that is cut short.
        image.load()
        # MPO is a phone's JPEG with a second picture inside.
        return Image(content, f"image/{'jpeg' if image.format == 'MPO' else str(image.format).lower()}")


def _audio(content: bytes, name: str) -> Audio:
    """Its length is that of its samples, since a header may hold only a guess."""
    # FFmpeg reads a WAV file as far as it goes. One that was streamed has a huge size in its header.
    if (
        content.startswith(b"RIFF")
        and len(content) < int.from_bytes(content[4:8], "little") <= MAX_FRAME_BYTES
    ):
        raise InputError(f"{name}: it is cut short; copy it again")
    options = {"format_whitelist": ",".join(_AUDIO_FORMATS)}
    try:
        with av.open(io.BytesIO(content), "r", container_options=options, metadata_errors="replace") as file:
            frames = file.decode(file.streams.audio[0]) if file.streams.audio else ()
            seconds = sum(frame.samples / frame.sample_rate for frame in frames)
            container = file.format.name.partition(",")[0]
    except (av.FFmpegError, ValueError):
        known = ", ".join(_AUDIO_FORMATS.values())
        raise InputError(f"{name}: it is damaged, or no audio of a known format ({known})") from None
    if not seconds:
        raise InputError(f"{name}: it holds no sound")
    return Audio(content, _AUDIO_FORMATS[container], round(seconds, 6))
