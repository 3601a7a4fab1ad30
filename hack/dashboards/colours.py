"""A colour means the same everywhere: green is good, warm colours are failures, and the rest are neither."""

from collections.abc import Mapping

GOOD, NEUTRAL, WARNING, BAD = "green", "#8e8e9a", "orange", "red"

Colours = Mapping[str, str]
"""By the end of a line's legend, which is a regular expression."""


def _by_number(ending: str) -> Colours:
    """By the last digit of the number at #. Grafana's own palettes would make one green and another red."""
    cool = ("blue", "#e5a8e2", "#70dbed", "#a352cc", "text")
    return {ending.replace("#", rf"\d*[{digit}{digit + 5}]"): colour for digit, colour in enumerate(cool)}


GROUPS = _by_number(r"#:.+")
PODS = _by_number(r"\S+-#(-[0-9a-f]{8})?")
RUNS = _by_number("run #")
GPUS = _by_number(r"GPU (\d+ )?# ?")

FRAMES: Colours = {
    "answered": GOOD,
    "skipped": NEUTRAL,
    "timeout": BAD,
    "error": WARNING,
    "dropped": "yellow",
    "disconnected": "dark-red",
    "unreadable": "super-light-red",
}
REPLIES: Colours = {
    "success": GOOD,
    "engine_error": BAD,
    "wrong_input_format": WARNING,
    "no_engine_for_input": "dark-red",
    "no_tokens": "yellow",
}
TASKS: Colours = {
    "finished": GOOD,
    "stopped": NEUTRAL,
    "gaveUp": BAD,
    "abandoned": WARNING,
    "disconnected": "dark-red",
}
CRITERIA: Colours = {
    "slow feedback": WARNING,
    "missed deadlines": WARNING,
    "late first tokens": WARNING,
    "slow tokens": "yellow",
    "stalled replies": "#c15c17",
    "slow replies": "purple",
    "long waits": "yellow",
    "lost frames": BAD,
    "time stalled": "#c15c17",
    "rewound steps": "purple",
    "wrong steps": "#e5a8e2",
    "shortfall in accuracy|shortfall in agreement": "blue",
    "users giving up": "dark-red",
    "unserved users": "text",
}
PERCENTILES: Colours = {"p50": "#70dbed", "p95": "blue", "p99": "purple"}
WAYS: Colours = {"uplink|receive|read": "#70dbed", "downlink|transmit|written": "purple"}
RESOURCES: Colours = {
    **WAYS,
    "backend CPU": "blue",
    "backend workers": "#e5a8e2",
    "GPU": "#64b0c8",
    "emulator CPU": "text",
    "machine CPU": NEUTRAL,
}
EXPERIMENTS: Colours = {
    "Pending": "#70dbed",
    "Queued": "purple",
    "Running": "blue",
    "Suspended": NEUTRAL,
    "Complete": GOOD,
    "Failed": BAD,
}
ATTEMPTS: Colours = {"completed": GOOD, "cancelled": NEUTRAL, "disturbed": WARNING, "failed": BAD}
KINDS: Colours = {"Experiment": "blue", "TraceSet": "#70dbed", "UserPopulation": "purple", "failed": BAD}
PHASES: Colours = {
    "source": NEUTRAL,
    "search": "#e5a8e2",
    "prepare": "#70dbed",
    "adapt": "blue",
    "score": "purple",
}
