"""Finds a file of conversations, and reads it."""

from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import NamedTuple

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_CONVERSATIONS_FILE_BYTES, MAX_FRAMES
from cloudletbench.text.files import FileError, read_text
from cloudletbench.text.json_lines import numbered_values
from cloudletbench.traces.archives import is_archive, unpack
from cloudletbench.traces.blocks import opened_file, recording_size
from cloudletbench.traces.conversations.media import Media
from cloudletbench.traces.conversations.messages import conversation_of
from cloudletbench.traces.conversations.turns import Conversation, Conversations
from cloudletbench.traces.folders import CONVERSATION_SUFFIXES, visible_entries
from cloudletbench.traces.recordings import MOST_WRAPPERS, scratch_path
from cloudletbench.traces.stored import CONVERSATIONS_MAGIC, MAGIC, open_trace
from cloudletbench.traces.trace import Trace


class Read(NamedTuple):
    trace: Trace
    files: list[Path]
    """All that it was made of."""


def read_conversations(path: Path, *, first: int | None = None, root: Path | None = None) -> Read:
    """Of a file, or of the one in a folder or archive. With a `root`, nothing outside that is read."""
    file = find_conversations(path)
    if root and not file.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{file}: it links to a place outside its folder")
    recording_size(file)
    with opened_file(file) as opened:
        start = opened.read(512)
    if start.startswith(CONVERSATIONS_MAGIC):
        if first is not None:
            raise InputError(f"{file}: it was imported already, so first cannot apply; name its JSONL file")
        return Read(open_trace(file), [file])
    if start.startswith(MAGIC):
        raise InputError(f"{file}: it is a recording; name it under recording, or under conversations.camera")
    if not is_archive(start):
        return _read_json(file, first, root)
    with scratch_path(file) as folder:
        unpack(file, folder)
        return Read(_read_json(find_conversations(folder), first, folder).trace, [file])


def find_conversations(path: Path) -> Path:
    """Looks through folders that only wrap it."""
    inner = path
    for depth in count():
        if not inner.is_dir():
            break
        entries = visible_entries(inner)
        files = [entry for entry in entries if entry.suffix.lower() in CONVERSATION_SUFFIXES]
        if len(files) > 1:
            names = ", ".join(file.name for file in files[:5])
            raise InputError(f"{inner}: it has several files that may hold the conversations ({names})")
        if depth == MOST_WRAPPERS or len(candidates := files or [e for e in entries if e.is_dir()]) != 1:
            raise InputError(f"{path}: it holds no .jsonl or .json file of conversations")
        inner = candidates[0]
    return inner


def _read_json(file: Path, first: int | None, root: Path | None) -> Read:
    text = read_text(file, limit=MAX_CONVERSATIONS_FILE_BYTES, noun="a file of conversations")
    media = Media(file.parent, root)
    items: list[Conversation] = []
    noted: dict[str, list[int]] = defaultdict(list)
    turns = 0
    for number, (line, record) in enumerate(numbered_values(text, file), start=1):
        notes: list[str] = []
        try:
            conversation = conversation_of(record, media, notes.append)
        except InputError as error:
            # An array may have them all on one line.
            raise FileError(file, line, f"conversation {number}: " * (number > line) + str(error)) from None
        for note in notes:
            noted[note].append(line)
        if conversation:
            items.append(conversation)
            if (turns := turns + len(conversation.turns)) > MAX_FRAMES:
                raise FileError(file, line, f"the limit is {MAX_FRAMES:,} turns; set conversations.first")
        if len(items) == first:
            break
    if not items:
        raise FileError(file, None, "it holds no conversation with a question from the user")
    if first and len(items) < first:
        raise FileError(file, None, f"{first:,} conversations are asked for, but it has {len(items):,}")
    notes = [f"{note}: {len(lines):,}, the first at line {lines[0]}." for note, lines in noted.items()]
    return Read(Trace([], conversations=Conversations(items, notes=notes)), [file, *media.files])
