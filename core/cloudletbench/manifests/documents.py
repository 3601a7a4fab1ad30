"""Parses YAML and JSON into plain values, remembering the line of each."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any

import yaml

from cloudletbench.errors import InputError
from cloudletbench.redaction import redacted_text
from cloudletbench.resources.base import FieldPath, format_path
from cloudletbench.text.files import FileError, decode
from cloudletbench.text.scalars import read_scalar
from cloudletbench.text.typos import likely_typo

MAX_MISTAKES = 1000
"""Beyond these, a file is not searched for more."""

_MOST_SHOWN = 100
_LONGEST_LINE = 1000


@dataclass(frozen=True)
class Mistake:
    file: str
    line: int | None
    """None for a whole file, and 0 in a dict, which has no lines."""
    field: FieldPath
    message: str

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def __str__(self) -> str:
        text = ": ".join(filter(None, (self.place, format_path(self.field), self.message)))
        half = _LONGEST_LINE // 2
        return text if len(text) <= _LONGEST_LINE else f"{text[:half]} ... {text[-half:]}"


class ManifestError(InputError):
    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = sorted(dict.fromkeys(mistakes), key=lambda mistake: (mistake.file, mistake.line or 0))
        lines = [str(mistake) for mistake in self.mistakes[:_MOST_SHOWN]]
        if len(self.mistakes) > _MOST_SHOWN:
            lines.append(f"and {len(self.mistakes) - _MOST_SHOWN} more")
        if len(self.mistakes) > 1:
            lines.insert(0, f"{len(self.mistakes)} mistakes")
        super().__init__("\n".join(lines))

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it comes back whole from a pool of processes."""
        return type(self), (self.mistakes,), self.__dict__


MAX_DEPTH = 64
TOO_DEEP = f"this is nested deeper than the limit of {MAX_DEPTH} levels"
MAX_VALUES = 500_000
"""In one file, with its aliases expanded."""
MAX_MANIFEST_BYTES = 16 * 2**20
"""Of a file, and also of its text with aliases expanded."""

_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", f"{_TAG}str", f"{_TAG}timestamp")
_KNOWN_TAGS = {None, *_TEXT_TAGS, *(_TAG + name for name in ("int", "float", "bool", "null", "map", "seq"))}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_SURROGATE_PAIR = re.compile(r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)
_SPACE = re.compile(r"\s*")
_NO_CHILDREN: Mapping[str | int, "Node"] = {}


@dataclass(frozen=True, slots=True)
class Node:
    """A value as written. Unlike `value`, `children` keeps the keys whose value is null."""

    value: Any
    line: int
    children: Mapping[str | int, "Node"] = field(default_factory=lambda: _NO_CHILDREN)
    depth: int = 0


@dataclass(frozen=True)
class Document:
    file: str
    root: Node

    def node_at(self, path: FieldPath) -> Node | None:
        node: Node | None = self.root
        for key in path:
            node = node.children.get(key) if node else None
        return node

    def mistake(self, path: FieldPath, message: str) -> Mistake:
        """A field that is not written gets the line of the nearest one around it that is."""
        nodes = (self.node_at(path[:length]) for length in range(len(path), -1, -1))
        return Mistake(self.file, next(filter(None, nodes)).line, path, redacted_text(message))


class _UnreadableError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def parse_documents(
    file: str, content: bytes, mistakes: list[Mistake], *, first_line: int = 1
) -> list[Document]:
    """Adds to `mistakes`. After a syntax error it goes on with the next document."""
    try:
        text = decode(content, file)
    except FileError as error:
        mistakes.append(Mistake(file, error.line, (), error.reason))
        return []
    if odd := _UNPRINTABLE.search(text):
        line = text.count("\n", 0, odd.start()) + 1
        mistakes.append(Mistake(file, line, (), f"this is not text: it has the control character {odd[0]!r}"))
        return []
    builder = _Builder(file, mistakes)
    documents = []
    for part in _split_json(text) or _split_yaml(text):
        if len(mistakes) >= MAX_MISTAKES:
            break
        try:
            documents += [Document(file, root) for root in builder.roots(part, first_line)]
        except yaml.MarkedYAMLError as error:
            mistakes.append(_syntax_mistake(file, part, first_line, error))
        except _UnreadableError as error:
            mistakes.append(Mistake(file, error.line, (), str(error)))
            break
        first_line += part.count("\n")
    return documents


def parse_value(name: str, content: bytes) -> Any:
    """One value, by the rules and within the limits of a manifest. Raises InputError."""
    mistakes: list[Mistake] = []
    documents = parse_documents(name, content, mistakes)
    if len(documents) > 1:
        mistakes.append(documents[1].mistake((), "there must be only one document"))
    if mistakes:
        raise ManifestError(mistakes)
    return documents[0].root.value if documents else None


def _split_yaml(text: str) -> Iterator[str]:
    starts = (marker.start() for marker in re.finditer(r"^---(?=\s|$)", text, flags=re.MULTILINE))
    return (text[start:end] for start, end in pairwise(chain([0], starts, [len(text)])))


def _split_json(text: str) -> list[str] | None:
    """Each object of a JSON stream, spelt so that a YAML parser reads it too. None unless it is JSON."""
    if sum(map(text.count, ",[{")) > 2 * MAX_VALUES:
        return None  # The JSON parser would build it all before any limit applies.
    parts, start = [], 0
    while (blank := _SPACE.match(text, start)) and blank.end() < len(text):
        if text[blank.end()] not in "{[":
            return None
        try:
            _, end = json.JSONDecoder().raw_decode(text, blank.end())
        except (ValueError, RecursionError):
            return None
        part = text[start:end].replace("\t", " ")
        parts.append(_SURROGATE_PAIR.sub(lambda m: json.loads(f'"{m[0]}"') if m[0][2:] else m[0], part))
        start = end
    return parts


def _syntax_mistake(file: str, text: str, first_line: int, error: yaml.MarkedYAMLError) -> Mistake:
    index = min(error.problem_mark.line if error.problem_mark else 0, text.rstrip("\n").count("\n"))
    line = text.split("\n", index + 1)[index]
    message = f"this is not valid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line != index:
        message += f" ({error.context} from line {first_line + error.context_mark.line})"
    if "nesting depth" in message:  # libyaml reads ahead, and can meet its own limit first.
        message = TOO_DEEP
    elif typo := likely_typo(text, index + 1):
        message = typo if line.startswith("```") else f"{message}; {typo}"
    elif re.match(r" *\t", line):
        message = "this line is indented with a tab, which YAML forbids; use spaces"
    return Mistake(file, first_line + index, (), message)


class _Builder:
    """Works from the parser's events, so that limits apply before anything large or deep exists."""

    def __init__(self, file: str, mistakes: list[Mistake]) -> None:
        self._file, self._mistakes = file, mistakes
        self._values = self._characters = 0
        self._first_line = 1
        self._events: Iterator[Any] = iter(())
        self._anchors: dict[str, tuple[Node, int, int]] = {}

    def roots(self, text: str, first_line: int) -> Iterator[Node]:
        if re.fullmatch(r"(%.*\n|\s|#.*\n)*+", text):
            return  # A directive belongs to the part that follows, and changes nothing here.
        self._first_line = first_line
        self._events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors = {}
                if (root := self._node(next(self._events), ())).value is not None:
                    yield root

    def _note(self, line: int, path: FieldPath, message: str) -> None:
        if len(self._mistakes) < MAX_MISTAKES:
            self._mistakes.append(Mistake(self._file, line, path, message))

    def _count(self, line: int, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        if depth > MAX_DEPTH:
            raise _UnreadableError(line, TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_MANIFEST_BYTES:
            raise _UnreadableError(
                line,
                f"with its aliases expanded, the file is over the limit of {MAX_VALUES:,} values "
                f"or {MAX_MANIFEST_BYTES >> 20} MiB of text",
            )

    def _node(self, event: Any, path: FieldPath) -> Node:
        line = self._first_line + event.start_mark.line
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _UnreadableError(line, f"*{event.anchor} names no anchor that ends before it")
            node, values, characters = self._anchors[event.anchor]
            self._count(line, values, characters, len(path) + node.depth)
            return node
        values, characters = self._values, self._characters
        self._count(line, 1, len(getattr(event, "value", "")), len(path))
        if event.tag not in _KNOWN_TAGS:
            self._note(line, path, f"the YAML tag {event.tag.replace(_TAG, '!!')} is not supported")
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, line, path)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = [self._node(item, (*path, index)) for index, item in enumerate(self._until_end())]
            node = _collection([item.value for item in items], line, dict(enumerate(items)))
        else:
            entries = self._entries(path)
            node = _collection({k: v.value for k, v in entries.items() if v.value is not None}, line, entries)
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - values, self._characters - characters
        return node

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _scalar(self, event: Any, line: int, path: FieldPath) -> Node:
        is_text = event.tag in _TEXT_TAGS if event.tag else bool(event.style)
        value = event.value if is_text else read_scalar(event.value)
        if isinstance(value, float) and not math.isfinite(value):
            self._note(line, path, f"{event.value} is not a finite number")
        return Node(value, line)

    def _entries(self, path: FieldPath) -> dict[str | int, Node]:
        entries: dict[str | int, Node] = {}
        written: dict[str, int] = {}
        for event in self._until_end():
            key = self._node(event, (*path, "?"))
            if key.value is None or isinstance(key.value, dict | list):
                raise _UnreadableError(
                    key.line, "a key must be text; is this a template that was not filled in?"
                )
            name = key.value if isinstance(key.value, str) else json.dumps(key.value)
            child = self._node(next(self._events), (*path, name))
            if name == "<<" and not getattr(event, "style", None):
                merged = _merged(child, key.line)
                for twice in sorted(written.keys() & merged.keys()):
                    # By YAML's rules the key wins. kubectl lets the merge overwrite it.
                    message = f"parsers disagree on its value; put << above {twice}"
                    self._note(key.line, (*path, twice), message)
                entries |= merged
                continue
            if name in written:
                self._note(key.line, (*path, name), f"duplicate key: it is also on line {written[name]}")
            written[name] = key.line
            entries[name] = Node(child.value, key.line, child.children, child.depth)
        return entries


def _merged(node: Node, line: int) -> dict[str | int, Node]:
    sources = list(node.children.values()) if isinstance(node.value, list) else [node]
    if not all(isinstance(source.value, dict) for source in sources):
        raise _UnreadableError(line, "<< takes a mapping, or a list of mappings")
    return {name: child for source in reversed(sources) for name, child in source.children.items()}


def _collection(value: Any, line: int, children: dict[str | int, Node]) -> Node:
    depth = 1 + max((child.depth for child in children.values()), default=0)
    return Node(value, line, children or _NO_CHILDREN, depth)
