"""Where in a file something is wrong."""

from collections.abc import Iterable
from dataclasses import dataclass

from cloudletbench.errors import InputError
from cloudletbench.resources.base import FieldPath, format_path

MAX_MISTAKES = 1000
"""Beyond these, a file is not searched for more."""

_MOST_SHOWN = 100
_LONGEST_LINE = 1000


@dataclass(frozen=True)
class Mistake:
    file: str
    line: int | None
    field: FieldPath
    message: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        text = ": ".join(filter(None, (place, format_path(self.field), self.message)))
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
