"""Ways in which real services misbehave."""

import math
from collections.abc import Collection

from benchmarks._verdicts.site import Fault, Request
from cloudletbench.results.samples import FrameOutcome


def slow_instance(instance: int, seconds: float, *, chance: float = 1.0) -> Fault:
    def fault(request: Request) -> None:
        if request.instance == instance and request.random.random() < chance:
            request.seconds = seconds

    return fault


def starved(users: Collection[int], *, after: float = 0.0, seconds: float = math.inf) -> Fault:
    def fault(request: Request) -> None:
        if request.user in users and request.at >= after:
            request.seconds = seconds

    return fault


def stalls(every: float, seconds: float, *, first: float) -> Fault:
    def fault(request: Request) -> None:
        if request.at >= first:
            request.seconds += max(0.0, seconds - (request.at - first) % every)

    return fault


def hiccups(chance: float, seconds: float) -> Fault:
    def fault(request: Request) -> None:
        request.seconds += seconds * (request.random.random() < chance)

    return fault


def drift(start: float, end: float, seconds: float) -> Fault:
    """From `start`, frames take ever longer: `seconds` more at `end`."""

    def fault(request: Request) -> None:
        request.seconds += seconds * max(0.0, request.at - start) / (end - start)

    return fault


def cold(until: float, seconds: float) -> Fault:
    def fault(request: Request) -> None:
        request.seconds += seconds * (request.at < until)

    return fault


def shedding(chance: float, *, seconds: float = 0.001, users: Collection[int] | None = None) -> Fault:
    def fault(request: Request) -> None:
        if (users is None or request.user in users) and request.random.random() < chance:
            request.seconds, request.outcome = seconds, FrameOutcome.ERROR

    return fault


def false_praise(chance: float) -> Fault:
    def fault(request: Request) -> None:
        request.is_praised = request.random.random() < chance

    return fault
