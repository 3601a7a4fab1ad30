"""Keeps credentials that were written into a manifest out of results and messages, which people publish.

A credential is known by its place or its name alone. One under any other name belongs in a Secret.
"""

import re
from typing import Any

REDACTED = "REDACTED"

_NAME = (
    r"(?:token|secret|passw(?:or)?d|passphrase|credential|signature|[-_](?:pass|pwd)"
    r"|(?:api|access|account|auth|private|secret|subscription)[-_]?key(?:[-_]?id)?)"
)
_SECRET_NAME = re.compile(rf"[\w.-]*{_NAME}", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)[^\s/]+(?=@)")
_ASSIGNED = re.compile(rf"((?:{_NAME}|[?&](?:sig|key))=)[^\s&#\"']+", re.IGNORECASE)
_FREE_FORM = ("parameters", "fields", "extraBody", "request", "firstMessage")
_COPY_OF_THE_OBJECT = "kubectl.kubernetes.io/last-applied-configuration"


def redacted_text(text: str) -> str:
    """Without passwords in URLs, and without the values of the likes of ?X-Amz-Signature= and --token=."""
    for mark, pattern in (("@", _URL_PASSWORD), ("=", _ASSIGNED)):
        if mark in text:
            text = pattern.sub(lambda m: m[0] if _is_reference(m[0][len(m[1]) :]) else m[1] + REDACTED, text)
    return text


def redacted(document: Any, *, free_form: bool = False) -> Any:
    """A copy of plain JSON data. Its shape stays, but for kubectl's annotation that repeats the object."""
    if isinstance(document, str):
        return redacted_text(document)
    if isinstance(document, list):
        options = (o if isinstance(o, str) and o.startswith("--") else None for o in [None, *document])
        pairs = zip(options, document, strict=False)
        return [_redacted_under(option, item, free_form=free_form) for option, item in pairs]
    if not isinstance(document, dict):
        return document
    names = {key: key for key in document} if free_form else {}
    # A name beside a value is an environment variable or a header, and a path is a setting of a sweep.
    names |= dict.fromkeys(("value", "values"), document.get("path", document.get("name")))
    is_swept_freely = not set(_FREE_FORM).isdisjoint(str(document.get("path")).split("."))
    free_keys = (*_FREE_FORM, "value", "values") if is_swept_freely else _FREE_FORM
    return {
        key: _redacted_under(names.get(key), value, free_form=free_form or key in free_keys)
        for key, value in document.items()
        if key != _COPY_OF_THE_OBJECT
    }


def _redacted_under(name: object, value: Any, *, free_form: bool = False) -> Any:
    if isinstance(name, str) and _SECRET_NAME.fullmatch(name):
        if isinstance(value, list):
            return [_redacted_under(name, item, free_form=free_form) for item in value]
        if isinstance(value, str) and value and not _is_reference(value) and not value.startswith("--"):
            return REDACTED
    return redacted(value, free_form=free_form)


def _is_reference(value: str) -> bool:
    return value.startswith("$(") and value.endswith(")")
