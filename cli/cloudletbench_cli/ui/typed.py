"""What was typed into a form. The server reads it as it reads a manifest, so the page needs no parser."""

from typing import Any

import yaml

from cloudletbench.errors import InputError
from cloudletbench.manifests.documents import Mistake, parse_documents
from cloudletbench.resources.base import FieldPath
from cloudletbench_cli.own_service import split_command

YAML = "$yaml"
"""{YAML: text} stands for what the text means in YAML."""
TEXTS = "$texts"
"""The same where only text can be meant, so that the classes 0, 07 and no stay as they were typed."""
COMMAND = "$command"


def read_typed(value: Any, field: FieldPath, unreadable: list[tuple[FieldPath, str]]) -> Any:
    if isinstance(value, list):
        return [read_typed(item, (*field, index), unreadable) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    kind = next((kind for kind in (YAML, TEXTS, COMMAND) if kind in value), None)
    if kind is None:
        return {key: read_typed(item, (*field, key), unreadable) for key, item in value.items()}
    try:
        return _read(kind, str(value[kind]))
    except InputError as error:
        unreadable.append((field, str(error)))
        return None


def _read(kind: str, text: str) -> Any:
    if kind == COMMAND:
        return split_command(text)
    content = text.encode(errors="replace")
    mistakes: list[Mistake] = []
    documents = parse_documents("", content, mistakes)
    if mistakes:
        raise InputError(mistakes[0].message)
    if kind == TEXTS and len(documents) == 1:
        return yaml.load(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    return documents[0].root.value if documents else None
