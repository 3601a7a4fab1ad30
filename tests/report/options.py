"""Searches under a sweep: real folders, and summaries with made-up figures."""

from dataclasses import replace

from cloudletbench.results.accuracy import Scoring
from cloudletbench.results.figures import AccuracyFigures
from cloudletbench.results.summary import OptionCapacity
from cloudletbench_analysis.summary.decision import decided, describe_decision
from tests.report import studies

CAMERAS = {
    "1280x720 q90": (2, 0.97),
    "1280x720 q40": (5, 0.94),
    "640x360 q90": (6, 0.91),
    "640x360 q40": (13, 0.84),
    "320x180 q90": (11, 0.82),
    "320x180 q40": (0, 0.31),
    "160x90 q90": (0, 0.02),
    "160x90 q40": (0, 0.0),
}


def option(label, users, timely=None, hourly=None, **changes):
    """Supported, and one user short of failing."""
    fields = {
        "index": 0,
        "name": None,
        "label": label,
        "parameters": {},
        "runs": 10,
        "users": users,
        "fails_at": None if users is None else users + 1,
        "supported": users is not None,
        "limited_by": "backend",
        "instances": "shared",
        "price_per_hour": hourly,
        "price_per_user_hour": hourly / users if users and hourly is not None else None,
        "accuracy": None if timely is None else AccuracyFigures(scored=9, mean=timely + 0.01, timely=timely),
    }
    return OptionCapacity(**fields | changes)


def chosen_among(*options):
    return decided([each.model_copy(update={"index": index}) for index, each in enumerate(options)])


def with_options(source, *options, min_accuracy=None):
    """The source needs at least as many options as its points belong to."""
    capacities = chosen_among(*options)
    changes = {
        "capacities": capacities,
        "answer": describe_decision(capacities, "agreement"),
        "scoring": Scoring(answer="label", against="reference", score=""),
        "objective": source.summary.objective.model_copy(update={"min_accuracy": min_accuracy}),
    }
    return replace(source, summary=source.summary.model_copy(update=changes))


def cameras(source):
    options = (
        option(label, users, timely, 0.9, timely_interval=(max(0, timely - 0.015), timely + 0.015))
        for label, (users, timely) in CAMERAS.items()
    )
    return with_options(source, *options, min_accuracy=0.8)


def replicas_study(folder, *, seconds=0.25, replicas=(1, 2), **experiment):
    """By default one instance serves two users, and two serve three. Each costs 0.9."""
    sweep = {"axes": [{"path": "backend.replicas", "values": list(replicas)}]}
    settings = {"backend": {"app": "lego", "price": {"perHour": 0.9}}, "objective": {"profile": "assembly"}}
    return studies.study(
        folder,
        lambda point: seconds * point.users / (1 + 0.5 * ((point.backend.replicas or 1) - 1)),
        **settings
        | {"sweep": sweep, "capacity": {"maxUsers": 5, "maxRuns": 5}, "duration": "20s"}
        | experiment,
    )
