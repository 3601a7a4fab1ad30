"""Reads experiment_config.toml."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from cloudletbench.errors import InputError
from cloudletbench.manifests.documents import MAX_DEPTH, TOO_DEEP
from cloudletbench.manifests.mistakes import Mistake
from cloudletbench.resources.population import MAX_USERS
from cloudletbench.resources.wording import closest
from cloudletbench.text.files import FileError, read_text
from cloudletbench.text.slips import likely_slip
from cloudletbench.traces.limits import MAX_FPS, MAX_STEPS

MAX_CONFIG_BYTES = 2**20
LEGO_IMAGES = ("molguin/gabriel-lego", "jamesjue/gabriel-lego")

# The parser's time and memory grow with the square of a dotted key's length.
_ENDLESS_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")


class _Table(BaseModel):
    """Defaults are for the keys that EdgeDroid gained late. They are the values of its example."""

    model_config = ConfigDict(extra="allow", strict=True, allow_inf_nan=False, defer_build=True)


class TraceTable(_Table):
    steps: int = Field(ge=1, le=MAX_STEPS)
    dir: str = Field(min_length=1, max_length=4096, pattern=r"^[^\x00]+$")
    fps: float = Field(default=15, gt=0, le=MAX_FPS)
    rewind_seconds: float = Field(default=5, ge=0, le=86_400)
    max_replays: int = Field(default=3, ge=0, le=1000)


class PerformanceTable(_Table):
    cpu_cores: list[Annotated[int, Field(ge=0, lt=4096)]] = []
    artificial_load: bool = False
    artificial_load_percent: float = Field(default=100, ge=0, le=100)


class Config(_Table):
    name: str
    docker_img: str = Field(default=LEGO_IMAGES[0], min_length=1)
    clients: int = Field(ge=1, le=MAX_USERS)
    runs: int = Field(ge=1, le=10_000)
    trace: TraceTable
    performance: PerformanceTable = PerformanceTable()
    ntp: Any = None
    ports: Any = None

    def unknown_keys(self) -> Iterator[tuple[str, str | None]]:
        """Each with the missing key that it may be a slip for."""
        for prefix, table in self._tables():
            missing = type(table).model_fields.keys() - table.model_fields_set
            yield from ((f"{prefix}.{key}", closest(key, missing)) for key in table.model_extra or ())

    def assumed_values(self) -> Iterator[str]:
        """Of the missing keys that change a run."""
        for prefix, table in self._tables():
            for key in ("docker_img", "fps", "rewind_seconds", "max_replays"):
                if key in type(table).model_fields and key not in table.model_fields_set:
                    yield f"{prefix}.{key} = {getattr(table, key)}"
        if (
            self.performance.artificial_load
            and "artificial_load_percent" not in self.performance.model_fields_set
        ):
            yield "experiment.performance.artificial_load_percent = 100"

    def _tables(self) -> list[tuple[str, _Table]]:
        return [
            ("experiment", self),
            ("experiment.trace", self.trace),
            ("experiment.performance", self.performance),
        ]


def read_config(path: Path) -> Config:
    """Raises InputError with every mistake."""
    written = _parse(path, read_text(path, limit=MAX_CONFIG_BYTES, noun="an EdgeDroid configuration"))
    if not isinstance(written.get("experiment"), dict):
        raise InputError(f"{path}: it has no [experiment] table, so it is no EdgeDroid configuration")
    # They would be ignored, and defaults taken in their place.
    if strays := sorted(written.keys() & {"trace", "performance"}):
        raise InputError(f"{path}: [{strays[0]}] must be written [experiment.{strays[0]}]")
    try:
        return Config.model_validate(written["experiment"])
    except ValidationError as invalid:
        mistakes = [
            Mistake(str(path), None, ("experiment", *error["loc"]), _describe(error))
            for error in invalid.errors()
        ]
        raise InputError("\n".join(map(str, mistakes))) from None


def _parse(path: Path, text: str) -> dict[str, Any]:
    too_deep = FileError(path, None, TOO_DEEP)
    if _ENDLESS_KEY.search(text):
        raise too_deep
    try:
        written = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:  # Also for a number of thousands of digits.
        line = re.search(r"at line ([0-9]+)", str(error))
        slip = likely_slip(text, int(line[1]) if line else text.count("\n") + 1)
        reason = str(error).replace("Cannot overwrite a value", "duplicate key").partition(";")[0]
        raise FileError(
            path, None, "; ".join(filter(None, (f"it is not valid TOML: {reason}", slip)))
        ) from None
    if _is_deeper(written, MAX_DEPTH):
        raise too_deep
    return written


def _is_deeper(value: object, levels: int) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels < 0 or any(_is_deeper(child, levels - 1) for child in children)


def _describe(error: ErrorDetails) -> str:
    if error["type"] == "missing":
        slip = closest(str(error["loc"][-1]), error["input"])
        return "it is missing" + (f"; is {slip} a slip for it?" if slip else "")
    with suppress(ValueError):  # Python does not print a number of thousands of digits.
        return f"{error['msg']}, not {error['input']!r:.60}"
    return error["msg"]
