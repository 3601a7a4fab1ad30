"""Starts the process afresh once it has trained a source model.

Training leaves memory and warm kernels behind. Only the first run of a seed trains, so without this its
method would look larger, and faster, than those that it is compared with.
"""

import os
import sys
from typing import NoReturn, Self

from cloudletbench.records import Record
from cloudletbench.results.device import PhaseUse
from cloudletbench.results.samples import Measure

_VARIABLE = "CLOUDLETBENCH_RESTART_STATE"


class Trained(BaseException):
    """Ends the evaluation, so that a new process can take it up with the model from the cache."""


class RestartState(Record):
    began: float
    """The run's start, in Unix time."""
    phases: list[PhaseUse]
    totals: dict[Measure, float]
    chunks: int

    @classmethod
    def received(cls) -> Self | None:
        handed = os.environ.pop(_VARIABLE, None)
        return cls.from_json(handed.encode()) if handed else None

    def restart(self) -> NoReturn:
        sys.stdout.flush()
        os.execve(sys.executable, sys.orig_argv, {**os.environ, _VARIABLE: self.model_dump_json()})
