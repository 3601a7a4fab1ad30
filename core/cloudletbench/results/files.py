"""Reading and writing the files of one Experiment's results, wherever they are kept."""

import re
import time
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import ValidationError

from cloudletbench.errors import InputError
from cloudletbench.files import replacing
from cloudletbench.records import Record
from cloudletbench.resources.base import format_path
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Verdict


class ResultFiles(Protocol):
    """Calls block, and raise RunError when they have failed for good."""

    def put(self, path: str, content: bytes) -> None:
        """A reader sees all of the file or none of it."""

    def get(self, path: str) -> bytes | None: ...

    def time(self) -> float:
        """Unix time by the clock that start times refer to."""


class ResultsFolder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def put(self, path: str, content: bytes, *, urgent: bool = False) -> None:
        with replacing(self.root / path, urgent=urgent) as file:
            file.write(content)

    def get(self, path: str) -> bytes | None:
        try:
            return (self.root / path).read_bytes()
        except FileNotFoundError:
            return None

    def time(self) -> float:
        return time.time()


R = TypeVar("R", bound=Record)


def list_attempts(folder: Path) -> list[AttemptPaths]:
    """In the order of execution, committed or not."""
    numbers = [
        (int(match[1]), int(match[2]))
        for path in folder.glob("runs/*/attempt-*")
        if (match := re.fullmatch(r"([0-9]+)/attempt-([0-9]+)", f"{path.parent.name}/{path.name}"))
    ]
    return [AttemptPaths(run, attempt) for run, attempt in sorted(numbers)]


def read_record(kind: type[R], path: Path) -> R | None:
    """None if there is no such file. Raises InputError if it is damaged."""
    try:
        return kind.from_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except ValidationError as invalid:
        raise InputError(f"{path} is damaged ({first_error(invalid)})") from None


def first_error(invalid: ValidationError) -> str:
    first = invalid.errors()[0]
    return ": ".join(filter(None, (format_path(first["loc"]), first["msg"])))


def read_verdicts(folder: Path) -> list[Verdict]:
    """One for each attempt that has been judged, in order."""
    verdicts = (read_record(Verdict, folder / paths.verdict) for paths in list_attempts(folder))
    return [verdict for verdict in verdicts if verdict is not None]
