"""What a backend should say to a trace, beside what it said."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from cloudletbench.records import Record
from cloudletbench.traces.cutting import Kind
from cloudletbench.traces.trace import Clip, Step, Trace, named_clips

Outcome = Literal["asExpected", "missed", "tooEarly", "otherStep", "wronglyAccepted", "notReached"]

_EARLY_SECONDS = 1.0
_WORDS: dict[Outcome, str] = {
    "asExpected": "ok",
    "missed": "MISSED",
    "tooEarly": "TOO EARLY",
    "otherStep": "OTHER STEP",
    "wronglyAccepted": "ACCEPTED",
    "notReached": "",
}


class Feedback(Record):
    feedback: Kind
    frame: int | None
    """From 0. An expectation has none where the key frame is not marked."""
    step: int | None
    """How many steps are then complete, where the backend says."""

    def as_text(self) -> str:
        where = "" if self.frame is None else f" at frame {self.frame + 1}"
        step = f", step {self.step}" if self.step and self.feedback == "positive" else ""
        return self.feedback + where + step


class ClipFlow(Record):
    name: str
    expected: Feedback
    actual: list[Feedback] = []
    """Up to the first that moves a user on. Feedback that goes on over several frames is listed once."""
    frames_sent: int = 0
    frames_lost: int = 0
    outcome: Outcome = "notReached"
    last_reply: str | None = None
    """Where the outcome is not as expected: the start of its last feedback, or else of its last reply."""


@dataclass(frozen=True)
class Cue:
    name: str
    clip: Clip
    expected: Feedback
    fps: float

    def judge(self, actual: Feedback) -> Outcome | None:
        """None while a user would play on."""
        expected = self.expected
        assert expected.step is not None
        if actual.feedback == "negative":
            return "asExpected" if expected.feedback == "negative" else None
        done_before = expected.step - (expected.feedback == "positive")
        if actual.step is not None and actual.step <= done_before:
            return None
        if expected.feedback == "negative":
            return "wronglyAccepted"
        if actual.step not in (None, expected.step):
            return "otherStep"
        # Users would skip the rest of the step, and put a lighter load on the backend than was recorded.
        is_early = (actual.frame or 0) < (expected.frame or 0) - _EARLY_SECONDS * self.fps
        return "tooEarly" if is_early else "asExpected"


def tries_to_cover(trace: Trace) -> Iterator[list[Cue]]:
    """Tries at the task that between them play every clip. Each goes no further than it needs to."""
    names = {id(clip): name for name, clip, _ in named_clips(trace)}
    main = list(trace.main_route)
    routes = [(main, main)]
    # One step beyond a branch shows that the backend has found its way back.
    routes += [([*main[: b.after], *b.steps, *main[b.rejoins :][:1]], list(b.steps)) for b in trace.branches]
    for route, own in routes:
        yield list(_cues(route, {}, names, trace.fps))
        for number in range(max(len(step.mistakes) for step in own)):
            erring = [step for step in own if number < len(step.mistakes)]
            far_enough = route[: max(place for place, step in enumerate(route) if step in erring) + 1]
            yield list(_cues(far_enough, dict.fromkeys(erring, number), names, trace.fps))


def _cues(
    route: Sequence[Step], mistakes: dict[Step, int], names: dict[int, str], fps: float
) -> Iterator[Cue]:
    def cue(clip: Clip, feedback: Kind, done: int) -> Cue:
        return Cue(names[id(clip)], clip, Feedback(feedback=feedback, frame=clip.key_frame, step=done), fps)

    for done, step in enumerate(route):
        if step in mistakes:
            mistake = step.mistakes[mistakes[step]]
            yield from (cue(mistake.wrong, "negative", done), cue(mistake.correction, "positive", done + 1))
        else:
            yield cue(step, "positive", done + 1)


class Check(Record):
    backend: str
    as_expected: bool
    tries: list[list[ClipFlow]]
    """Each on a connection of its own."""

    def as_text(self) -> str:
        header = ("Clip", "Expected", "Actual", "")
        tables = [[_row(flow) for flow in flows] for flows in self.tries]
        widths = [
            max(map(len, column)) for column in zip(header, *(r for t in tables for r in t), strict=True)
        ]
        lines = [f"Against {self.backend}"]
        for table in tables:
            lines += ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *table))]
        return "\n".join([*lines, "", self._verdict()])

    def _verdict(self) -> str:
        flows = (flow for flows in self.tries for flow in flows)
        failed = next((flow for flow in flows if flow.outcome != "asExpected"), None)
        if failed is None:
            return "The backend follows the trace."
        said = f" It said: {failed.last_reply}" if failed.last_reply else ""
        return f"The backend does not follow the trace, from {failed.name.lower()} on.{said}"


def _row(flow: ClipFlow) -> tuple[str, str, str, str]:
    parts = [feedback.as_text() for feedback in flow.actual] or [f"nothing in {flow.frames_sent} frames"]
    if len(parts) > 3:
        parts[2:-1] = [f"{len(parts) - 3} more"]
    parts += [f"{flow.frames_lost} lost"] if flow.frames_lost else []
    actual = "not reached" if flow.outcome == "notReached" else "; ".join(parts)
    return flow.name, flow.expected.as_text(), actual, _WORDS[flow.outcome]
