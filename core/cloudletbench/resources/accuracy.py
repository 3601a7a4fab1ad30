"""Where the answer is in a reply, and what it is compared with."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cloudletbench.resources.base import Label, Spec, checked_by, exactly_one, needs
from cloudletbench.resources.feedback import ReplyPath
from cloudletbench.units import Percent

AnswerKind = Literal["label", "boxes", "text", "number", "reported"]
Normalize = Literal["basic", "english"]
Against = Literal["reference", "labels"]


def _check_one_value(field: str) -> None:
    if "[*]" in field:
        raise ValueError("it is one value, so its field cannot have [*]")


_OneValue = Annotated[ReplyPath, checked_by(_check_one_value)]


class LabelAnswer(Spec):
    field: ReplyPath | None = None
    """Where the label is, such as top[0].name. With [*] the answer is a set of labels, all of which must
    be right. The default is the whole reply."""


class BoxesAnswer(Spec):
    rules = (needs("minConfidence", "confidence"),)

    field: ReplyPath | None = None
    """Where the boxes are, such as detections[*].box. A box is a list that begins with its four numbers, or
    an object with keys such as xmin or width. The default is the whole reply."""
    format: Literal["xyxy", "xywh", "cxcywh"] = "xyxy"
    """The four numbers: two corners; the top left corner, width and height; or the centre, width and
    height."""
    units: Literal["pixels", "fractions"] = "pixels"
    """Pixels of the frame as it was sent, or fractions of its width and height."""
    label: ReplyPath | None = None
    """Where the boxes' classes are, such as detections[*].name. Without it, classes are not compared."""
    confidence: ReplyPath | None = None
    """Where the boxes' confidences are, such as detections[*].score. Without it, every box counts."""
    min_confidence: float | None = None
    """Boxes below it are left out. The default is 0.5."""
    iou: float = Field(default=0.5, gt=0, le=1)
    """The intersection over union from which a box matches a true one."""


class TextAnswer(Spec):
    field: ReplyPath | None = None
    """Where the text is. With [*], as in lines[*].text, the pieces are joined by spaces. The default is the
    whole reply."""
    normalize: Normalize | None = None
    """With basic, the default, case and the punctuation around words do not count. english is for speech: it
    also spells out numbers and contractions, and drops fillers and what is in brackets."""


class NumberAnswer(Spec):
    field: _OneValue | None = None
    """Where the number is. The default is the whole reply."""
    tolerance: float = Field(default=0, ge=0)
    """How far from the true number it may be, in its own unit."""
    relative_tolerance: Percent = 0.0
    """The same, as a share of the true number. The wider of the two tolerances holds."""


class ReportedScore(Spec):
    field: _OneValue
    """Where a reply says how right it is: a number from 0 to 1, or true or false."""


class Accuracy(Spec):
    rules = (exactly_one("label", "boxes", "text", "number", "reported"),)

    label: LabelAnswer | None = None
    """The answer is a class, a code or another name. It scores 1 if it is the true one, and else 0."""
    boxes: BoxesAnswer | None = None
    """The answer is a list of boxes. Its score is their F1."""
    text: TextAnswer | None = None
    """The answer is text. Its score is 1 less the word error rate, and at least 0."""
    number: NumberAnswer | None = None
    """The answer is a number. It scores 1 within the tolerance, and else 0."""
    reported: ReportedScore | None = None
    """The backend knows the labels, and scores its own answers. A model's confidence is no such score."""
    against: Against | None = None
    """What is true: the backend's own unhurried answers to the original frames, or the TraceSet's labels.
    The default is reference."""
    reference_point: Label | None = None
    """The point under sweep.include whose backend gives the reference for all points. The default is the
    backend as it is written."""

    @model_validator(mode="after")
    def _has_one_truth(self) -> Self:
        if self.reported and self.against == "reference":
            raise ValueError("a backend that reports its scores needs no reference; leave against out")
        if self.reference_point and not self.needs_reference:
            raise ValueError("referencePoint is for against: reference")
        return self

    @property
    def kind(self) -> AnswerKind:
        kinds: tuple[AnswerKind, ...] = ("label", "boxes", "text", "number")
        return next((kind for kind in kinds if getattr(self, kind)), "reported")

    @property
    def field(self) -> str | None:
        field: str | None = getattr(self, self.kind).field
        return field

    @property
    def needs_reference(self) -> bool:
        return self.reported is None and self.against != "labels"

    @property
    def scored_against(self) -> Against:
        """A backend that scores itself is taken to know the labels."""
        return "reference" if self.needs_reference else "labels"

    @property
    def needs_labels(self) -> bool:
        return self.reported is None and self.against == "labels"
