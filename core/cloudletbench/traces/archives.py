"""Unpacks zip and tar archives. Only plain files are written, and only inside the folder."""

import errno
import lzma
import mmap
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Self

import chardet

from cloudletbench.errors import InputError, RunError
from cloudletbench.limits import (
    MAX_ARCHIVE_ENTRIES,
    MAX_ARCHIVE_INDEX_BYTES,
    MAX_FOLDER_DEPTH,
    MAX_HEADER_BYTES,
    MAX_TRACE_BYTES,
    format_size,
)
from cloudletbench.traces.folders import is_clutter

DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, NotImplementedError, RecursionError),
)
_ZIP = b"PK"
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
_BLOCK = 2**20
# zipfile inflates whatever it reads of these at once, and 50 bytes of bzip2 can hold 45 MB.
_SMALL_READS = {zipfile.ZIP_BZIP2: 64, zipfile.ZIP_LZMA: 4096}
_Entry = tuple[str, int, Iterable[bytes] | None]
"""A name, a size, and the content unless it is a folder."""


def is_archive(start: bytes) -> bool:
    """Judges by a file's first 512 bytes, since a download's name says little."""
    return start.startswith((_ZIP, *_COMPRESSED)) or start[257:262] == b"ustar"


def unpack(archive: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    name, total = "", 0
    try:
        with archive.open("rb") as file:
            entries = _zip_entries if file.read(len(_ZIP)) == _ZIP else _tar_entries
        for count, (name, size, content) in enumerate(entries(archive), start=1):
            _check_limits(count, total := total + size)
            _write(folder, name, content)
    except DAMAGE as error:
        raise damaged(archive, error, name) from None
    except ValueError as error:
        raise InputError(f"{archive}: {error}") from None
    except OSError as error:
        failure = RunError if error.errno in (errno.ENOSPC, errno.EDQUOT) else InputError
        raise failure(f"{archive}: cannot unpack {name or 'it':.200}: {error.strerror or error}") from None


def damaged(archive: Path, error: Exception, entry: str = "") -> InputError:
    """`entry` is the last one that was reached."""
    if not entry and isinstance(error, zipfile.BadZipFile) and not zipfile.is_zipfile(archive):
        entry = _last_begun(archive)
    place = f" in or after {entry:.200}" if entry else ""
    cause = str(error).partition("\n")[0].rstrip(":")
    return InputError(f"{archive}: the archive cannot be read: it is damaged or cut short{place} ({cause})")


def _last_begun(path: Path) -> str:
    """Of a zip file that has lost its index, which is at the end."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (at := content.rfind(b"PK\x03\x04")) < 0:
            return ""
        length = int.from_bytes(content[at + 26 : at + 28], "little")
        return content[at + 30 : at + 30 + length].decode(errors="replace")


def _check_limits(entries: int, size: int) -> None:
    if size > MAX_TRACE_BYTES or entries > MAX_ARCHIVE_ENTRIES:
        raise ValueError(
            f"it unpacks to over {format_size(MAX_TRACE_BYTES)} or {MAX_ARCHIVE_ENTRIES:,} files"
        )


def _write(folder: Path, name: str, content: Iterable[bytes] | None) -> None:
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
    if name.startswith(("/", "\\")) or ".." in parts:
        raise ValueError(f"its entry {name!r:.200} would leave the folder")
    if len(parts) > MAX_FOLDER_DEPTH:
        raise ValueError(f"its entry {name!r:.200} lies over {MAX_FOLDER_DEPTH} folders deep")
    if any(map(is_clutter, parts)):
        return
    target = folder.joinpath(*parts)
    if content is None:
        target.mkdir(parents=True, exist_ok=True)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        file.writelines(content)


def open_zip(path: Path) -> zipfile.ZipFile:
    """Judges its size by its index, and that by the end record. Raises ValueError, or one of DAMAGE."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 2**17))  # A comment of up to 64 KiB may follow it.
        before, found, end = file.read().rpartition(b"PK\x05\x06")
    # Zip64 has wider numbers, in a record of its own before a locator.
    wide = before[-76:-20].startswith(b"PK\x06\x06")
    fields = (before[-44:-36], before[-36:-28]) if wide else (end[6:8], end[8:12])
    entries, index_bytes = (int.from_bytes(field, "little") if found else 0 for field in fields)
    _check_limits(entries, 0)
    if index_bytes > MAX_ARCHIVE_INDEX_BYTES:
        raise ValueError(f"its index is over the limit of {format_size(MAX_ARCHIVE_INDEX_BYTES)}")
    archive = zipfile.ZipFile(path)
    try:
        listed = archive.infolist()
        # zipfile lets a damaged index hide entries, which would be frames lost without a word.
        if entries % 2**16 not in (len(listed) % 2**16, 0xFFFF):
            raise zipfile.BadZipFile("its index is incomplete")
        _check_limits(len(listed), sum(entry.file_size for entry in listed))
    except Exception:
        archive.close()
        raise
    return archive


def _zip_entries(path: Path) -> Iterator[_Entry]:
    with zipfile.ZipFile(path, metadata_encoding=_encoding_of_names(path)) as archive:
        for entry in archive.infolist():
            name = entry.filename
            if entry.flag_bits & 0x1:
                raise ValueError("it needs a password")
            if stat.S_ISLNK(entry.external_attr >> 16):
                raise ValueError(f"its entry {name!r:.200} is not a plain file")
            yield name, entry.file_size, None if name.endswith(("/", "\\")) else _zip_blocks(archive, entry)


def _zip_blocks(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    with archive.open(entry) as content:
        assert isinstance(content, zipfile.ZipExtFile)
        size = content.MIN_READ_SIZE = _SMALL_READS.get(entry.compress_type, _BLOCK)
        yield from iter(partial(content.read1, size), b"")


def _encoding_of_names(path: Path) -> str | None:
    """Of those not marked as UTF-8. The format says code page 437, but macOS and Linux write UTF-8."""
    with open_zip(path) as archive:
        names = "\n".join(entry.orig_filename for entry in archive.infolist() if not entry.flag_bits & 0x800)
    written = names.encode("cp437")
    return chardet.detect(
        written, max_bytes=len(written) + 1, include_encodings=("utf-8", "cp437"), no_match_encoding=None
    )["encoding"]


class _TarEntry(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        entry = super().frombuf(buf, encoding, errors)
        if entry.size < 0:
            raise tarfile.TarError("an entry has a negative size")
        # tarfile reads long names and other extended headers into memory whole.
        if not entry.isfile() and entry.size > MAX_HEADER_BYTES:
            raise ValueError(f"it has a header over the limit of {format_size(MAX_HEADER_BYTES)}")
        return entry


def _tar_entries(path: Path) -> Iterator[_Entry]:
    with tarfile.open(path, tarinfo=_TarEntry) as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # Or it keeps every header.
            if entry.isdir():
                yield entry.name, 0, None
            elif entry.isfile() and entry.size >= 0 and (content := archive.extractfile(entry)):
                yield entry.name, entry.size, iter(partial(content.read, _BLOCK), b"")
            else:
                raise ValueError(f"its entry {entry.name!r:.200} is not a plain file")
        # tarfile takes a cut between two entries for the end, and never reads a compressor's checksum.
        assert archive.fileobj is not None
        if archive.fileobj.tell() - archive.offset < tarfile.BLOCKSIZE:
            raise EOFError("it has no end marker")
        if (rest := archive.fileobj.read(_BLOCK)).strip(b"\0"):
            raise EOFError(f"{len(rest)} bytes follow the last readable entry")
