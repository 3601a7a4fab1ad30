"""The options of `cloudletbench trace`'s commands, and the reading and writing that they share."""

from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cloudletbench.errors import InputError
from cloudletbench.text.display import printable
from cloudletbench_cli.outputs import check_unused_file

if TYPE_CHECKING:
    from cloudletbench.resources.traceset import TraceSet, TraceSetSpec
    from cloudletbench.traces.cutting import Cut
    from cloudletbench.traces.trace import Trace

SOURCE_HELP = (
    "An EdgeDroid folder or .npz file, a folder of images or of one for each step, a video, an archive of "
    "one of these, a JSONL file of conversations, a trace file, or a manifest with a TraceSet."
)
NOT_FOR_CONVERSATIONS = "is for a recording, and these are conversations"
BACKEND_HELP = "An address such as ws://host:9099, a manifest with an Experiment, lego, or lego:TASK."

Out = Annotated[Path, typer.Option(metavar="FILE", help="The trace file to write.")]
Fps = Annotated[
    float | None,
    typer.Option(metavar="RATE", help="The rate of replay. Default: the recording's own, or else 15."),
]
StepEnds = Annotated[
    str | None,
    typer.Option(
        metavar="TIMES", help="For a video: when each step ends, such as 12s,31.5s,1:05, or a file of times."
    ),
]
Annotations = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A CSV or COCO file of labels. Default: one beside the recording."),
]
FirstFrameNumber = Annotated[
    int | None,
    typer.Option(min=0, max=1, metavar="N", help="Whether the labels count a video's frames from 0 or 1."),
]
TraceSetName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The TraceSet, where the manifest holds several.")
]
Pool = Annotated[
    str | None, typer.Option(help="The pool whose application to ask, if that Experiment's have their own.")
]
Experiment = Annotated[
    str | None, typer.Option(metavar="NAME", help="The Experiment, where --backend's manifest holds several.")
]
Endpoint = Annotated[
    str | None, typer.Option(metavar="URL", help="Where the backend of --backend's manifest already runs.")
]
RealTime = Annotated[
    bool,
    typer.Option("--real-time", help="Send frames no faster than their rate, for a backend that keeps time."),
]
Steps = Annotated[int | None, typer.Option(min=1, max=1000, metavar="N", help="Stop after so many steps.")]
Duration = Annotated[str | None, typer.Option(metavar="TIME", help="Stop this long after the first frame.")]


def say(message: str) -> None:
    """A terminal that has gone must not cost a recording."""
    with suppress(OSError):
        typer.echo(printable(message), err=True)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def refuse_unused(reason: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} {reason}")


def seconds_of(duration: str | None) -> float | None:
    from cloudletbench.units import parse_duration

    try:
        if duration is not None and not parse_duration(duration):
            raise ValueError("must be longer than zero")
        return None if duration is None else parse_duration(duration)
    except ValueError as problem:
        raise InputError(f"--duration: {problem}") from None


def is_manifest(source: Path) -> bool:
    from cloudletbench.manifests.files import MANIFEST_SUFFIXES, STANDARD_INPUT
    from cloudletbench.traces.recordings import holds_conversations

    return source == STANDARD_INPUT or (
        source.suffix.lower() in MANIFEST_SUFFIXES and not holds_conversations(source)
    )


def named_in(source: Path, trace_set: str | None) -> "TraceSet | None":
    """The TraceSet, or None where the source is no manifest."""
    from cloudletbench.manifests import load_manifests

    if is_manifest(source) or source.suffix.lower() == ".toml":
        return load_manifests([source]).trace_set(trace_set)
    if trace_set is not None:
        raise InputError(f"--trace-set needs a manifest, and {source} is none")
    return None


def source_spec(
    source: Path,
    named: "TraceSet | None" = None,
    *,
    fps: float | None,
    step_ends: str | None = None,
    annotations: str | None = None,
    first_frame_number: int | None = None,
) -> "TraceSetSpec":
    """The options override what a manifest says."""
    from cloudletbench.traces.recordings import holds_conversations
    from cloudletbench.traces.step_ends import read_step_ends

    if named and named.spec.domains:
        raise InputError(f"TraceSet {named.name} has domains, which are no recording; see `trace push`")
    if named.spec.conversations if named else holds_conversations(source):
        refuse_unused(NOT_FOR_CONVERSATIONS, fps=fps, step_ends=step_ends, annotations=annotations)
        refuse_unused(NOT_FOR_CONVERSATIONS, first_frame_number=first_frame_number)
        return named.spec if named else parse_spec({"conversations": {"path": str(source)}})
    spec = named.spec.written() if named else {"recording": {"path": str(source)}}
    overrides = given({"fps": fps, "stepEnds": None if step_ends is None else read_step_ends(step_ends)})
    if named and named.spec.rendered:
        refuse_unused("is for a recording", annotations=annotations, first_frame_number=first_frame_number)
    overrides |= given({"annotations": annotations, "firstFrameNumber": first_frame_number})
    return parse_spec({variant: settings | overrides for variant, settings in spec.items()})


def parse_spec(written: dict[str, Any]) -> "TraceSetSpec":
    from pydantic import ValidationError
    from pydantic.alias_generators import to_snake

    from cloudletbench.resources.traceset import TraceSetSpec

    try:
        return TraceSetSpec.parse(written)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        option = "".join(f"--{to_snake(str(name)).replace('_', '-')}: " for name in error["loc"][1:2])
        unfit = error["type"] == "extra_forbidden"
        message = "it is for a video" if unfit else error["msg"].removeprefix("Value error, ")
        raise InputError(option + message) from None


def read(spec: "TraceSetSpec") -> "Trace":
    from cloudletbench.traces.sources import read_trace

    return read_trace(spec)


def check_writable(out: Path, *, force: bool, option: str = "--out") -> None:
    """Before a person does a task for nothing."""
    import tempfile

    try:
        check_unused_file(out, force=force, option=option)
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except FileExistsError as error:
        raise InputError(f"cannot write {out}: {error.filename} is no folder") from None
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None


def write(trace: "Trace", out: Path) -> None:
    from cloudletbench.text.display import count_of
    from cloudletbench.traces.stored import write_trace

    write_trace(trace, out)
    info = trace.info()
    extras = f", and {count_of(info.mistakes, 'mistake')}" if info.mistakes else ""
    size = f"{count_of(len(trace.steps), 'step')}, {info.frames} frames at {info.fps:g} a second{extras}"
    say(f"Wrote {out}: {info.in_brief if info.conversations else size}.")
    if info.uncut:
        say("note: It has no steps, so only users who stream can play it. For a video, give --step-ends.")
    for note in info.conversation_notes:
        say(f"note: {note}")
    if info.labels and not info.conversations:
        say(f"Labelled frames: {info.labels.frames}. {' '.join(info.labels.notes)}")
    typer.echo(info.digest)


def write_cut(cut: "Cut", out: Path, *, keep_rest: bool) -> None:
    """`keep_rest` is for frames that exist nowhere else."""
    from cloudletbench.traces.cutting import HOLD_SECONDS
    from cloudletbench.traces.stored import write_trace
    from cloudletbench.traces.trace import Trace

    write(cut.trace, out)
    for note in cut.notes:
        say(f"note: {note}")
    if (seconds := len(cut.rest) / cut.trace.fps) > HOLD_SECONDS:
        fate = "left out"
        if keep_rest:
            names = (out.with_name(f"{out.stem}-rest{n or ''}{out.suffix}") for n in count())
            place = next(name for name in names if not name.exists())
            write_trace(Trace([cut.rest], cut.trace.fps), place)
            fate = f"kept apart, in {place}"
        say(f"note: The {seconds:.1f} s after the last finished step are {fate}.")
