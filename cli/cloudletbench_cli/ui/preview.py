"""`python -m ...preview MANIFEST` prints what `trace inspect` tells of a TraceSet, with pictures."""

import base64
import io
import sys
from itertools import islice
from pathlib import Path
from typing import Any

from PIL import Image

from cloudletbench.cache import default_cache
from cloudletbench.errors import CloudletbenchError
from cloudletbench.manifests import load_manifests
from cloudletbench.records import Record
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces.contact_sheet import thumbnail
from cloudletbench.traces.description import describe
from cloudletbench.traces.sources import read_trace
from cloudletbench.traces.trace import Trace, named_steps

_MOST_ROWS = 60
_PICTURES = 6
_SIDE = 112
_FRAME = (288, 216)


class Picture(Record):
    source: str
    caption: str


class Preview(Record):
    description: dict[str, Any]
    """As `trace inspect --json` prints it."""
    rows: list[list[Picture]]
    """For the source and the first domains, one picture for each of the first steps, or a camera's row."""
    uncut: bool = False
    """A recording without steps has one row."""
    legend: dict[str, tuple[int, int, int]] = {}
    """The colours of classes in boxes and masks."""


def preview(spec: TraceSetSpec) -> Preview:
    if spec.conversations:
        return _of_conversations(spec)
    return _of_domains(spec) if spec.domains else _of_recording(spec)


def _of_conversations(spec: TraceSetSpec) -> Preview:
    trace = read_trace(spec)
    return Preview(description=describe(trace).model_dump(mode="json"), rows=[_moments(trace)])


def _of_recording(spec: TraceSetSpec) -> Preview:
    trace, rows = read_trace(spec), []
    description = describe(trace).model_dump(mode="json")
    if trace.uncut:
        return Preview(description=description, rows=[_moments(trace)], uncut=True)
    for name, step in islice(named_steps(trace), _MOST_ROWS):
        shown = len(step.frames) - 1 if step.key_frame is None else step.key_frame
        rows.append([_picture(thumbnail(step.frames[shown], name, shown, _FRAME), name, "JPEG")])
    return Preview(description=description, rows=rows)


def _moments(trace: Trace) -> list[Picture]:
    frames = trace.main_frames()
    shown = sorted({len(frames) * n // _PICTURES for n in range(_PICTURES)} if frames else ())
    return [
        _picture(thumbnail(frames[n], "camera", n, _FRAME), f"{n / trace.fps:.1f} s", "JPEG") for n in shown
    ]


def _of_domains(spec: TraceSetSpec) -> Preview:
    from cloudletbench.traces.domains import open_domains
    from cloudletbench_vision.data import inspection, load_scenario, materialise

    path, info = materialise(spec, cache=default_cache())
    scenario = load_scenario(path)
    names = [*scenario.classes, *["unknown"] * any(domain.unknown for domain in scenario.domains)]
    scale = _SIDE / max(scenario.height, scenario.width)
    size = max(1, round(scenario.width * scale)), max(1, round(scenario.height * scale))
    rows = []
    for images in [scenario.train, *(domain.test for domain in scenario.domains[:_MOST_ROWS])]:
        pictures = [
            _picture(
                inspection.labelled_tile(frame, label, size), names[label] if isinstance(label, int) else ""
            )
            for index in inspection.varied_indexes(images, 2 if scenario.task == "action" else _PICTURES)
            for label in [images.label(index)]
            for frame in inspection.shown_frames(images.image(index), scenario)
        ]
        rows.append(pictures)
    is_drawn_in = scenario.task in ("detection", "segmentation")
    return Preview(
        description=inspection.describe(open_domains(path).header, info, "").model_dump(mode="json"),
        rows=rows,
        legend={name: inspection.class_colour(number) for number, name in enumerate(names) if is_drawn_in},
    )


def _picture(image: Image.Image, caption: str, kind: str = "PNG") -> Picture:
    encoded = io.BytesIO()
    image.save(encoded, kind)
    source = f"data:image/{kind.lower()};base64,{base64.b64encode(encoded.getvalue()).decode()}"
    return Picture(source=source, caption=caption)


if __name__ == "__main__":
    try:
        print(preview(load_manifests([Path(sys.argv[1])]).trace_set().spec).model_dump_json())
    except CloudletbenchError as error:
        sys.exit(f"error: {error}")
