"""The EdgeDroid recording, with what the original application made of each frame."""

import csv
from dataclasses import dataclass

from cloudletbench.resources.lego_tasks import TASKS
from cloudletbench.traces.edgedroid import read_edgedroid

TURTLE = ((), *TASKS["turtle"])
"""By the number of steps done."""


@dataclass(frozen=True)
class RecordedFrame:
    step: int
    number: int
    """In its step. Both count from 1."""
    jpeg: bytes
    verdict: str

    @property
    def model(self):
        """The model, in the frames where the original read one."""
        return {"target_state": TURTLE[self.step], "previous_state": TURTLE[self.step - 1]}.get(self.verdict)


def read_recording(data):
    steps = read_edgedroid(data / "lego" / "HeadTrace2").steps
    with (data / "lego" / "HeadTrace2-original-verdicts.csv").open() as file:
        rows = [(int(row["step"]), int(row["frame"]), row["verdict"]) for row in csv.DictReader(file)]
    return [
        RecordedFrame(step, number, bytes(steps[step - 1][number - 1]), verdict)
        for step, number, verdict in rows
    ]


def with_green_as(digit, bitmap):
    return tuple(row.replace("2", digit) for row in bitmap)
