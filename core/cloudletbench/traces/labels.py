"""The true answers to a trace's frames, for `against: labels`. Reading them needs no image library."""

from cloudletbench.errors import InputError
from cloudletbench.resources.accuracy import AnswerKind
from cloudletbench.resources.trace_info import DomainsInfo, LabelsInfo, TraceInfo
from cloudletbench.traces.domains import label_kinds
from cloudletbench.traces.stored_labels import Box as Box
from cloudletbench.traces.stored_labels import Place
from cloudletbench.traces.trace import Trace

_OR_REFERENCE = "or use against: reference"


def frame_labels(trace: Trace, kind: AnswerKind) -> dict[Place, str | list[Box]]:
    """By step of the main route and frame, from 0. A frame that nobody labelled has no key.

    The empty text and the empty list mean that there is nothing to see. `float` reads any other `number`.
    Crowds are not among the boxes: see `crowd_regions`.
    Conversations have their recorded replies, by conversation and turn.
    """
    if trace.conversations:
        replies = trace.conversations.replies()
        if problem := _problem_of_replies(bool(replies), kind):
            raise InputError(f"the trace {problem}")
        return dict(replies)
    if problem := _problem(trace.labels.info if trace.labels else None, kind):
        raise InputError(f"the trace {problem}")
    assert trace.labels is not None and kind != "reported"
    values = ((place, labels.value(kind)) for place, labels in trace.labels.by_frame().items())
    return {place: value for place, value in values if value is not None}


def crowd_regions(trace: Trace) -> dict[Place, list[Box]]:
    """COCO's crowds, and the classes that a domain leaves out. Nobody has to find them.

    A box that matches no true one is no mistake if enough of its own area lies in a region of its class.
    """
    frames = trace.labels.by_frame() if trace.labels else {}
    return {place: labels.crowds for place, labels in frames.items() if labels.crowds}


def check_labels(info: TraceInfo, kind: AnswerKind, trace_set: str) -> None:
    """Raises what `frame_labels` would, without the trace."""
    labels = info.labels or (_of_earlier_release(info.domains, info.frames) if info.domains else None)
    if problem := _problem_of_replies(bool(labels), kind) if info.conversations else _problem(labels, kind):
        raise InputError(f"TraceSet {trace_set} {problem}")


def _of_earlier_release(domains: DomainsInfo, frames: int) -> LabelsInfo:
    """A store keeps the description that it made when the file came."""
    return label_kinds(domains, frames, classes=(), stored=not domains.in_place)


def _problem_of_replies(has_replies: bool, kind: AnswerKind) -> str | None:
    if kind != "text":
        return f"holds conversations, whose replies are scored with accuracy.text, not with accuracy.{kind}"
    if not has_replies:
        return (
            "has no recorded replies to score against: in a file of conversations, follow each question "
            f"with an assistant message that holds the true text, {_OR_REFERENCE}"
        )
    return None


def _problem(labels: LabelsInfo | None, kind: AnswerKind) -> str | None:
    if kind == "reported":
        return "has no labels for reported scores, which the backend works out itself"
    if labels is None:
        return (
            "has no labels: name a CSV or COCO file in recording.annotations (for a trace file or a digest, "
            f"in `cloudletbench trace import --annotations`), {_OR_REFERENCE}. "
            "If a file lies beside the recording, `cloudletbench trace inspect` says why it was not used"
        )
    if kind in labels.kinds:
        return None
    if not labels.kinds:
        return f"has no labels that can be used. {' '.join(labels.notes)}"
    if kind == "number" and labels.not_a_number:
        has = f"has the label {labels.not_a_number!r}, which is no number"
    elif "boxes" not in labels.kinds:
        has = "has one value for each frame, and no boxes"
    elif kind == "label":
        has = "has boxes, and not one class for each frame"
    else:
        has = f"has boxes, and no {kind}"
    return f"{has}; score it with accuracy.{labels.kinds[0]}, give it other labels, {_OR_REFERENCE}"
