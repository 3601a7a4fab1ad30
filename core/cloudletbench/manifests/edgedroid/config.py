"""Reads the configuration of any release: experiment_config.toml, or the JSON that came before it."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_FPS, MAX_STEPS
from cloudletbench.manifests.documents import MAX_DEPTH, TOO_DEEP, Mistake
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.messages import closest
from cloudletbench.resources.population import MAX_USERS
from cloudletbench.text.files import FileError, read_text
from cloudletbench.text.typos import likely_typo

MAX_CONFIG_BYTES = 2**20
LEGO_IMAGES = ("jamesjue/gabriel-lego", "molguin/gabriel-lego")
"""The first is the one that ran before the configuration named any."""

# The parser's time and memory grow with the square of a dotted key's length.
_ENDLESS_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")
# Its own example has one.
_JSON_COMMENT = re.compile(r"^[ \t]*//.*", re.MULTILINE)

_Clients = Annotated[int, Field(ge=1, le=MAX_USERS)]
_Runs = Annotated[int, Field(ge=1, le=10_000)]
_Steps = Annotated[int, Field(ge=1, le=MAX_STEPS)]
_Place = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]+$")]
_CoreCount = Annotated[int, Field(ge=0, le=4096)]


class _Table(BaseModel):
    """Defaults are for the keys that EdgeDroid gained late. They are the values of its example."""

    model_config = ConfigDict(extra="allow", strict=True, allow_inf_nan=False, defer_build=True)

    def unknown_keys(self, prefix: str = "") -> Iterator[tuple[str, str | None]]:
        """Each with the missing key that it may be a typo for."""
        missing = type(self).model_fields.keys() - self.model_fields_set
        yield from ((f"{prefix}{key}", closest(key, missing)) for key in self.model_extra or ())
        for name, value in self:
            if isinstance(value, _Table):
                yield from value.unknown_keys(f"{prefix}{name}.")


class TraceTable(_Table):
    steps: _Steps
    dir: _Place
    fps: float = Field(default=15, gt=0, le=MAX_FPS)
    rewind_seconds: float = Field(default=5, ge=0, le=86_400)
    max_replays: int = Field(default=3, ge=0, le=1000)


class PerformanceTable(_Table):
    cpu_cores: list[Annotated[int, Field(ge=0, lt=4096)]] = []
    cpus: _CoreCount = 0
    """What came before cpu_cores: so many cores from core 0 on. 0 is all."""
    artificial_load: bool = False
    artificial_load_percent: float = Field(default=100, ge=0, le=100)

    @property
    def cores(self) -> list[int]:
        """Empty for all."""
        return sorted(set(self.cpu_cores or range(self.cpus)))


class _Keys(NamedTuple):
    """As this form of configuration spells them, for notes."""

    trace_dir: str = "the trace's folder"
    cores: str = "the choice of cores"


@dataclass(frozen=True)
class Config:
    """What any form says."""

    name: str
    clients: int
    runs: int
    trace: TraceTable
    trace_url: str | None = None
    image: str = LEGO_IMAGES[0]
    performance: PerformanceTable = field(default_factory=PerformanceTable)
    cpu_share: float | None = None
    """Of all the machine's cores, for each instance."""
    keys: _Keys = field(default_factory=_Keys)
    notes: Sequence[str] = ()
    """On keys that are ignored or missing."""


class TomlConfig(_Table):
    """The TOML's experiment table."""

    name: str
    docker_img: str = Field(default=LEGO_IMAGES[0], min_length=1)
    clients: _Clients
    runs: _Runs
    trace: TraceTable
    performance: PerformanceTable = PerformanceTable()
    ntp: Any = None
    ports: Any = None

    def config(self) -> Config:
        performance = self.performance
        loaded = ["artificial_load_percent"] if performance.artificial_load else []
        assumed = [
            f"{prefix}.{key} = {getattr(table, key)}"
            for prefix, table, keys in (
                ("experiment", self, ["docker_img"]),
                ("experiment.trace", self.trace, ["fps", "rewind_seconds", "max_replays"]),
                ("experiment.performance", performance, loaded),
            )
            for key in keys
            if key not in table.model_fields_set
        ]
        cores_key = "cpu_cores" if performance.cpu_cores else "cpus"
        return Config(
            name=self.name,
            clients=self.clients,
            runs=self.runs,
            trace=self.trace,
            image=self.docker_img,
            performance=performance,
            keys=_Keys("experiment.trace.dir", f"experiment.performance.{cores_key}"),
            notes=[
                *_without_counterpart(self, "experiment.", ntp="ntp"),
                *(f"A key is missing, so this is assumed: {value}." for value in assumed),
            ],
        )


class JsonConfig(_Table):
    """The very first has name and num_clients."""

    experiment_id: str = Field(validation_alias=AliasChoices("experiment_id", "name"))
    clients: _Clients = Field(validation_alias=AliasChoices("clients", "num_clients"))
    runs: _Runs
    steps: _Steps
    trace_dir: _Place | None = None
    trace_root_url: _Place | None = None
    """From where the phones downloaded the steps, before the server came to push them."""
    num_cpus: _CoreCount | None = None
    max_cpu: float | None = Field(default=None, gt=0, le=1)
    ntp_server: Any = None
    ports: Any = None

    def config(self) -> Config:
        trace = TraceTable(steps=self.steps, dir=self.trace_dir or ".")
        return Config(
            name=self.experiment_id,
            clients=self.clients,
            runs=self.runs,
            trace=trace,
            trace_url=None if self.trace_dir else self.trace_root_url,
            performance=PerformanceTable(cpus=self.num_cpus or 0),
            cpu_share=self.max_cpu,
            keys=_Keys("trace_dir", "num_cpus"),
            notes=[
                *_without_counterpart(self, "", ntp="ntp_server"),
                f"The file does not say how the trace is replayed, so this is assumed: fps = {trace.fps}, "
                f"rewind_seconds = {trace.rewind_seconds}, max_replays = {trace.max_replays}.",
            ],
        )


def _without_counterpart(written: TomlConfig | JsonConfig, prefix: str, *, ntp: str) -> Iterator[str]:
    if getattr(written, ntp) is not None:
        yield f"{prefix}{ntp} has no counterpart: each emulator measures its backends' clocks itself."
    if written.ports is not None:
        yield f"{prefix}ports has no counterpart: each instance is given ports that are free."
    for key, meant in written.unknown_keys(prefix):
        yield f"{key} has no counterpart, and is ignored" + (f"; did you mean {meant}?" if meant else ".")


def read_config(path: Path) -> Config:
    """Raises InputError with every mistake."""
    text = read_text(path, limit=MAX_CONFIG_BYTES, noun="an EdgeDroid configuration")
    if (as_json := _JSON_COMMENT.sub("", text)).lstrip().startswith("{"):
        written = _parse(path, as_json, "JSON", _load_json)
        return _validated(path, JsonConfig, written, ()).config()
    if _ENDLESS_KEY.search(text):
        raise FileError(path, None, TOO_DEEP)
    written = _parse(path, text, "TOML", tomllib.loads)
    if not isinstance(written.get("experiment"), dict):
        raise InputError(f"{path}: it has no [experiment] table, so it is no EdgeDroid configuration")
    # They would be ignored, and defaults taken in their place.
    if strays := sorted(written.keys() & {"trace", "performance"}):
        raise InputError(f"{path}: [{strays[0]}] must be written [experiment.{strays[0]}]")
    return _validated(path, TomlConfig, written["experiment"], ("experiment",)).config()


_Written = TypeVar("_Written", bound=_Table)


def _validated(path: Path, form: type[_Written], written: dict[str, Any], at: FieldPath) -> _Written:
    try:
        return form.model_validate(written)
    except ValidationError as invalid:
        mistakes = (Mistake(str(path), None, (*at, *e["loc"]), _describe(e)) for e in invalid.errors())
        raise InputError("\n".join(map(str, mistakes))) from None


def _load_json(text: str) -> dict[str, Any]:
    def without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if twice := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
            raise ValueError(f"duplicate key {twice[0]!r:.40}")
        return dict(pairs)

    return dict(json.loads(text, object_pairs_hook=without_duplicates))


def _parse(path: Path, text: str, syntax: str, load: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
    too_deep = FileError(path, None, TOO_DEEP)
    try:
        written = load(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:  # Also for a number of thousands of digits.
        line = re.search(r"line ([0-9]+)", str(error))
        typo = likely_typo(text, int(line[1]) if line else text.count("\n") + 1)
        reason = str(error).replace("Cannot overwrite a value", "duplicate key").partition(";")[0]
        advice = f"; {typo}" if typo else ""
        raise FileError(path, None, f"it is not valid {syntax}: {reason}{advice}") from None
    if _is_deeper(written, MAX_DEPTH):
        raise too_deep
    return written


def _is_deeper(value: object, levels: int) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels < 0 or any(_is_deeper(child, levels - 1) for child in children)


def _describe(error: ErrorDetails) -> str:
    if error["type"] == "missing":
        typo = closest(str(error["loc"][-1]), error["input"])
        return "it is missing" + (f"; is {typo} a typo for it?" if typo else "")
    with suppress(ValueError):  # Python does not print a number of thousands of digits.
        return f"{error['msg']}, not {error['input']!r:.60}"
    return error["msg"]
