"""What an unquoted scalar means to kubectl, which reads YAML with sigs.k8s.io/yaml and sends JSON.

PyYAML differs: to it `y`, `1e3` and `0o17` are text, `1:30` is a number and `2024-01-01` is a date.
"""

import math
import re
from collections.abc import Iterable
from typing import Any

import yaml

Scalar = str | int | float | bool | None


def _spellings(*words: str) -> list[str]:
    return [spelling for word in words for spelling in (word, word.title(), word.upper())]


_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(_spellings("y", "yes", "true", "on"), True),
    **dict.fromkeys(_spellings("n", "no", "false", "off"), False),
    **dict.fromkeys(_spellings("", "~", "null")),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **dict.fromkeys(_spellings(".inf", "+.inf", "-.inf"), math.inf),
}
_INTEGERS = [
    (re.compile(f"[-+]?{digits}", re.IGNORECASE), base)
    for digits, base in [("0x[0-9a-f]+", 16), ("0b[01]+", 2), ("0o?[0-7]+", 8), ("(0|[1-9][0-9]{0,19})", 10)]
]
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_BARE_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")


def read_scalar(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-0123456789" and not _BARE_FRACTION.fullmatch(text):
        return text
    digits = text.replace("_", "")
    for pattern, base in _INTEGERS:
        if pattern.fullmatch(digits) and -(2**63) <= (whole := int(digits, base)) < 2**64:
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # JSON does not tell 5.0 from 5.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    style = None if isinstance(read_scalar(text), str) else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump_yaml(documents: Iterable[Any]) -> str:
    """YAML that kubectl, PyYAML and `load_manifests` all read alike."""
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
