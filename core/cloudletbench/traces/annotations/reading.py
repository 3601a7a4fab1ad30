"""Gives a trace the labels of its annotation file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.text.files import FileError, read_text
from cloudletbench.text.tables import MAX_TABLE_BYTES
from cloudletbench.traces.annotations.boxes import BoxPlacer
from cloudletbench.traces.annotations.coco import read_coco
from cloudletbench.traces.annotations.finding import Search
from cloudletbench.traces.annotations.frames import Match, NamedFrames, NumberedFrames
from cloudletbench.traces.annotations.rows import Annotations, Unrelated, place_of
from cloudletbench.traces.annotations.tables import read_table
from cloudletbench.traces.blocks import jpeg_size
from cloudletbench.traces.folders import plain_name
from cloudletbench.traces.stored_labels import FrameLabels, Labels
from cloudletbench.traces.trace import Trace

Frames = NamedFrames | NumberedFrames


def annotated(trace: Trace, frames: Frames, search: Search) -> Trace:
    """A file that was only found raises nothing: the labels then say why it was not used."""
    if search.first_frame_number is not None and isinstance(frames, NamedFrames):
        raise InputError(f"{frames.folder}: images go by their names, so they have no first frame's number")
    if search.name and not search.files:
        raise InputError(f"there is no annotation file {search.name} inside or beside the recording")
    if search.name:
        return replace(trace, labels=_read(search.files[0], trace, frames, search))
    if not search.files:
        return trace
    related: dict[Path, Labels] = {}
    unrelated = []
    for file in search.files:
        try:
            related[file] = _read(file, trace, frames, search)
        except Unrelated as error:
            unrelated.append(_why_not(file, error))
        except InputError as error:
            related[file] = Labels.of({}, [_why_not(file, error)])
    if len(related) > 1:
        names = " and ".join(plain_name(file.name) for file in related)
        note = f"{names} could each be its annotations; name one in recording.annotations or --annotations."
        return replace(trace, labels=Labels.of({}, [note]))
    return replace(trace, labels=next(iter(related.values()), None) or Labels.of({}, unrelated))


def _why_not(file: Path, error: InputError) -> str:
    reason = str(error).replace(str(file), file.name)
    return f"{file.name} was not used: {reason.removeprefix(f'{file.name}: ').rstrip('.?')}."


def _read(path: Path, trace: Trace, frames: Frames, search: Search) -> Labels:
    text = read_text(path, limit=MAX_TABLE_BYTES, noun="an annotation file")
    text = text.replace("\0", "")  # Exports of fixed width pad with it, and no answer would match.
    video = frames.path if isinstance(frames, NumberedFrames) else None
    if path.suffix.lower() == ".json" or text[:1000].lstrip().startswith("{"):
        annotations = read_coco(path, text, numbered=video is not None)
    else:
        annotations = read_table(path, text, video=video)
    if not annotations.rows:
        raise Unrelated(path, None, "it lists no image")
    if isinstance(frames, NamedFrames):
        matches = frames.match(annotations)
    else:
        matches = frames.match(annotations, search.first_frame_number)
    played = [match for match in matches if match.places]
    if len(played) < len(matches):
        annotations.notes.append(
            f"Frames that are not on the main route are left out: {len(matches) - len(played)}."
        )
    found: Sequence[FrameLabels | None]
    if annotations.has_boxes:
        found = BoxPlacer(annotations).place(played, [_size(trace, match) for match in played])
    else:
        found = [_values(annotations, match) for match in played]
    labels = {place: own for match, own in zip(played, found, strict=True) if own for place in match.places}
    if not labels:
        raise FileError(path, None, "it labels none of the frames that are played")
    notes = [f"{plain_name(path.name)} was read as {annotations.read_as}.", *annotations.notes]
    if empty := sum(
        not any((own.label, own.text, own.number, own.boxes, own.crowds)) for own in labels.values()
    ):
        notes.append(f"Frames with nothing to see: {empty}.")
    if bare := sum(map(len, trace.steps)) - len(labels):
        notes.append(f"Frames that it does not name are never scored: {bare}.")
    return Labels.of(labels, notes)


def _size(trace: Trace, match: Match) -> tuple[int, int]:
    step, frame = match.places[0]
    if not (size := jpeg_size(trace.steps[step][frame])) or not all(size):
        raise InputError(f"frame {frame + 1} of step {step + 1} is not a readable JPEG")
    return size


def _values(annotations: Annotations, match: Match) -> FrameLabels:
    first, *others = match.rows
    for row in others:
        for kind, value in row.values.items():
            if value.casefold() != (earlier := first.values[kind]).casefold():
                raise annotations.error(
                    row,
                    f"it gives its frame the {kind} {value!r:.60}, but {place_of(first)} gives it "
                    f"{earlier!r:.60}; a frame has one",
                )
    values = first.values
    return FrameLabels(label=values.get("label"), text=values.get("text"), number=values.get("number"))
