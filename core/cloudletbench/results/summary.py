"""summary.json: what an Experiment found."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import SerializerFunctionWrapHandler, model_serializer

from cloudletbench.records import Record
from cloudletbench.results.accuracy import Scoring
from cloudletbench.results.adaptation import DeviceFigures, DomainSummary
from cloudletbench.results.attempt import BackendFailure, Shaping
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.figures import (
    AccuracyFigures,
    Cluster,
    CriterionFigures,
    Curve,
    Experience,
    Figures,
    Frames,
    InstanceFigures,
    Interval,
    OverUsers,
    PartFigures,
    PoolFigures,
    Spread,
    StepFigures,
    Tasks,
    spread_at,
)
from cloudletbench.results.interference import Interference
from cloudletbench.results.labels import setting_labels
from cloudletbench.results.layout import FORMAT_VERSION
from cloudletbench.results.prediction import Extrapolation
from cloudletbench.results.runs import (
    Capacity,
    Drift,
    EndedAttempt,
    Phase,
    Problem,
    Run,
    RunLength,
    Tally,
    option_and_users,
)
from cloudletbench.results.served import Served
from cloudletbench.results.shard import LinkProbe
from cloudletbench.text.display import count_of

VERDICTS = {True: "met", False: "missed", None: "undecided"}


class Window(Record):
    """The time when all users were running, which the statistics cover, summed over the runs."""

    seconds: float
    run_seconds: float
    mean_users: float | None = None
    """How many were there at once. Only with Poisson arrivals does it differ from the population."""
    overlapped: bool
    """False if, in some run, there was no such time."""
    left_out: Frames
    left_out_share: float | None
    """Of the frames sent."""


class EmulatorHealth(Record):
    lateness_ms: Spread | None = None
    """From when a frame could have been sent until it was."""
    link_lateness_ms: Spread | None = None
    """What the modelled link's timers added to round trips."""
    cpu_share: float | None = None
    """Of one core. Like the next two, the worst of any shard and run."""
    throttled_share: float | None = None
    start_skew_ms: float | None = None
    interfaces: list[str] = []
    """The network interfaces that led to the backends."""
    foreign_cpu_cores: float | None = None
    """What programs outside the Experiment used of a backend's cores. Like the next, of the worst run."""
    steal_share: float | None = None
    """Of the time for which an emulator's machine had work, the share that a hypervisor gave to others."""
    shared_nodes: list[str] = []
    """Those that had both an emulator and a backend instance."""


class PointRun(Record):
    run: int
    attempt: int
    repetition: int
    valid: bool
    counted: bool
    """A search sets aside a run that is not valid, and a pilot, where it has better ones of as many users."""
    problems: list[str]
    """Their reasons."""
    window: tuple[float, float] | None
    """Seconds from the run's start."""
    length: RunLength | None = None
    """In a search."""
    stopped_early: bool = False
    """It was plainly lost."""
    drift: Drift | None = None
    objective_rtt_ms: float | None = None
    tallies: dict[str, Tally] = {}
    """By criterion."""

    @classmethod
    def of(cls, run: Run, problems: Sequence[Problem], **more: Any) -> Self:
        own = {"run": run.number, "attempt": run.attempt, "repetition": run.repetition}
        return cls(**own, valid=not problems, problems=[problem.reason for problem in problems], **more)


class Bounds(Record):
    """The objective, with its profile and defaults resolved."""

    stated: bool
    """False where the Experiment gave none. A miss then leaves the exit status alone."""
    flawless_ms: float
    unusable_ms: float
    percentile: float
    max_lost: float
    max_rewound: float
    max_gave_up: float
    max_unserved: float = 0.0
    max_wrong: float = 0.05
    min_accuracy: float | None = None
    has_tasks: bool = True
    """False where all users stream or hold conversations."""
    has_conversations: bool = False
    """Their bounds are the next three, and not the flawless one."""
    first_token_ms: float | None = None
    """Like the next, also of users whose frames get replies in parts, where the objective states it."""
    between_tokens_ms: float | None = None
    whole_reply_ms: float | None = None
    deadlines_ms: list[float] = []
    """Of the stream users' frames."""


_NOT_EVERYWHERE = ("option", "backgroundUsers", "settings", "applications", "objective", "scoring")


class PointSummary(Figures):
    index: int
    name: str | None
    option: str | None = None
    """In a capacity search under a sweep: the label of the option that it is a number of users of."""
    parameters: dict[str, Any]
    settings: dict[str, str] = {}
    """The parameters in words, by path, where the words that tell it apart depend on the other points."""
    population_users: int
    """The users in each run, but for the next. `users` is summed over the runs."""
    background_users: int = 0
    """Those of groups with a fixed number, where they come on top of others."""
    trace_set: str
    has_conversations: bool = False
    """Its frames are then turns, its steps the turns' numbers, and its tasks conversations."""
    synthetic: bool
    simulated: bool = False
    stand_in: bool = False
    extrapolations: list[Extrapolation] = []
    """Where a simulated point lies outside what was calibrated."""
    valid: bool
    problems: list[Problem]
    objective_met: bool | None
    objective_supported: bool
    """Whether chance is ruled out as the cause of `objectiveMet`."""
    objective_message: str
    criteria: list[CriterionFigures]
    objective_rtt_ms: float | None
    """The time for feedback at the objective's percentile, of whoever fared worst. Where all users stream,
    the time from capture to answer at that percentile of the planned frames."""
    steady: bool = True
    """False if a run drifted or started cold, or the objective was met but not in the windows' ends."""
    unsteadiness: str = ""
    """Why it is not steady, as a clause."""
    unserved_users: int | None = None
    """Null in a summary that was stored without it."""
    over_users: OverUsers | None = None
    backend_failures: list[BackendFailure]
    tasks: Tasks
    window: Window
    steps: list[StepFigures]
    groups: list[PartFigures]
    pools: list[PoolFigures]
    instances: list[InstanceFigures] = []
    nodes: list[PartFigures]
    """By the node that the users' emulator ran on."""
    emulator: EmulatorHealth
    probes: list[LinkProbe]
    """For each group and quantity, the probe that was furthest from what was asked."""
    runs: list[PointRun]
    interval_basis: Literal["runs", "blocks"]
    """With one run the clusters are blocks of its time, which say nothing of how runs differ."""
    clusters: list[Cluster]
    curves: dict[
        Literal["feedbackRich", "feedbackPoor", "streamLatency", "firstToken", "betweenTokens"], Curve
    ]
    domains: list[DomainSummary] = []
    device: DeviceFigures | None = None
    """Like `domains`, only for a point on the device."""
    served: Served | None = None
    """Only where users streamed domains."""
    applications: list["PointSummary"] = []
    """Of a mixed point: those that have users, each by its `name`. Where there are several, the point
    itself has their counts and their verdict, and no figure that would pool them."""
    objective: Bounds | None = None
    """Like the next, only of such an application."""
    scoring: Scoring | None = None

    @model_serializer(mode="wrap")
    def _only_what_applies(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in serialize(self).items() if value or key not in _NOT_EVERYWHERE}

    @property
    def response_path(self) -> str:
        """Of the time that tells most of its users' experience."""
        if self.has_conversations:
            return "generation.firstTokenMs"
        has_tasks = any(criterion.name == "slow" for criterion in self.criteria)
        return "feedbackRich.rttMs" if has_tasks or self.stream is None else "stream.latencyMs"

    @property
    def late_share(self) -> float | None:
        """By the worst of the criteria on time. Unlike a percentile of answers, it counts what never came."""
        timed = (each.share for each in self.criteria if CRITERIA[each.name].is_percentile)
        return max((share for share in timed if share is not None), default=None)

    @property
    def only_pilots(self) -> bool:
        """A search took no more than a glance at it."""
        return {run.length for run in self.runs if run.counted} == {"pilot"}

    @property
    def users_in_words(self) -> str:
        background = f" + {self.background_users:,} fixed" if self.background_users else ""
        return count_of(self.population_users, "user") + background

    @property
    def label(self) -> str:
        if self.option:
            return f"{self.option}, {self.users_in_words}"
        if self.name:
            return self.name
        settings = self.settings or setting_labels([self.parameters])[0]
        words = [text for path, text in settings.items() if path != "population.users"]
        if self.population_users == 0 and not words:
            return self.device.method.name if self.device else "the device"
        has_users = "population.users" in settings or not words
        return ", ".join([*[self.users_in_words] * has_users, *words])


Scope = PointSummary | PartFigures
"""What has a verdict of its own."""


class OptionCapacity(Capacity):
    """The capacity at one point of a sweep."""

    index: int
    """Its place in the sweep, from 0."""
    name: str | None
    label: str
    """Short, and unlike the others'."""
    parameters: dict[str, Any]
    runs: int
    """0 where its search has not begun."""
    point: int | None = None
    """The index of the point at the capacity or, where that is 0, of one user."""
    accuracy: AccuracyFigures | None = None
    """Like the next, at that point."""
    timely_interval: Interval | None = None
    frontier: bool = False
    """It serves somebody, and no other option is at least as good in both users and timely accuracy, and
    better in one. Without accuracy the hourly price takes its place."""
    best: bool = False
    """The answer names it."""

    @property
    def timely(self) -> float | None:
        return self.accuracy.timely if self.accuracy else None


class Headline(Record):
    """What fits in a resource's status. Its figures are those of the capacity, or else of the worst point."""

    sentence: str
    valid: bool
    objective_met: bool | None
    runs: int
    points: int
    capacity: Capacity | None = None
    """Under a sweep, that of the best option."""
    option: str | None = None
    users: int | None = None
    background_users: int = 0
    experience: Experience | None = None
    rich_p50_ms: float | None = None
    rich_p95_ms: float | None = None
    first_token_ms: Spread | None = None
    between_tokens_ms: Spread | None = None
    frames_sent: int = 0
    """Like the next, over all points."""
    frames_lost: int = 0
    problem: Problem | None = None
    """The first reason why the measurement is not valid."""


_OF_THE_SITE = ("name", "option", "settings", "population_users", "background_users")


class Summary(Record):
    format_version: int = FORMAT_VERSION
    experiment: str
    phase: Phase
    reason: str | None = None
    message: str | None = None
    answer: str
    """The finding, in one sentence."""
    valid: bool
    objective_met: bool | None
    on_device: bool = False
    """There were no users, so no objective applies."""
    objective: Bounds
    scoring: Scoring | None = None
    """How the points' `accuracy` came about."""
    capacity: Capacity | None = None
    """Of a search without a sweep."""
    capacities: list[OptionCapacity] = []
    """Of a search with one, in the sweep's order."""
    interference: list[Interference] = []
    """For each application that was measured both alone and beside others."""
    confidence: float = 0.95
    """Of the intervals, and of whatever is called supported."""
    shaping: Shaping
    synthetic: bool = False
    """Some trace was drawn rather than recorded."""
    simulated: bool = False
    """The figures are predictions."""
    ranged: bool = False
    """Their `intervals` cover what the footprint leaves unknown, and not only chance."""
    stand_in: bool = False
    """At some point, a footprint stood in for the application."""
    imported: bool = False
    """EdgeDroid measured it."""
    points: list[PointSummary] = []
    """Those that have a completed run."""
    uncounted_attempts: list[EndedAttempt] = []

    @model_serializer(mode="wrap")
    def _only_what_applies(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        stored = serialize(self).items()
        return {
            key: value
            for key, value in stored
            if value or key not in ("capacity", "capacities", "interference")
        }

    @property
    def is_mixed(self) -> bool:
        return any(point.applications for point in self.points)

    @property
    def searches(self) -> Sequence[Capacity]:
        """By option. Empty unless it is a capacity search."""
        return [self.capacity] if self.capacity else self.capacities

    def scoring_of(self, application: str | None) -> Scoring | None:
        own = (
            each.scoring for point in self.points for each in point.applications if each.name == application
        )
        return next(own, self.scoring)

    def by_application(self) -> list[tuple[str, Self]]:
        """Of mixed points: a summary for each application, and for each objective that a sweep gave it.

        Its points have the application's figures, under the names and the numbers of users of the site's.
        """
        found: dict[tuple[str, str], list[PointSummary]] = {}
        for point in self.points:
            for own in point.applications:
                stated = own.objective and own.objective.model_dump_json(exclude={"deadlines_ms"})
                labelled = own.model_copy(update={field: getattr(point, field) for field in _OF_THE_SITE})
                found.setdefault((own.name or "", stated or ""), []).append(labelled)
        return [(name, self._of_application(points)) for (name, _), points in found.items()]

    def _of_application(self, points: list[PointSummary]) -> Self:
        bounds = [point.objective for point in points if point.objective]
        deadlines = sorted({deadline for each in bounds for deadline in each.deadlines_ms})
        own = {
            "points": points,
            "objective": bounds[0].model_copy(update={"deadlines_ms": deadlines}),
            "scoring": next((point.scoring for point in points if point.scoring), None),
            "synthetic": any(point.synthetic for point in points),
            "interference": [],
        }
        return self.model_copy(update=own)

    @property
    def best(self) -> OptionCapacity | None:
        return next((option for option in self.capacities if option.best), None)

    @property
    def runs_set_aside(self) -> int:
        """As not valid. A pilot that a full run replaced is not among them."""
        return sum(not (run.counted or run.valid) for point in self.points for run in point.runs)

    @property
    def deciding_capacity(self) -> Capacity | None:
        """That of the only option or of the best. Where none serves anybody, the least certain."""
        if self.capacity or self.best:
            return self.capacity or self.best
        if self.objective_met is False:
            return min(self.capacities, key=lambda option: option.supported, default=None)
        return None

    def capacity_at(self, point: PointSummary) -> Capacity | None:
        """What the search found that the point is part of."""
        return self.searches[option_and_users(point.index)[0]] if self.searches else None

    @property
    def runs_in_words(self) -> str:
        runs = count_of(sum(len(point.runs) for point in self.points), "run")
        references = len(self.scoring.references) if self.scoring else 0
        return f"{count_of(references, 'reference')} and {runs}" if references else runs

    @property
    def exit_status(self) -> int:
        if self.phase == "Failed":
            return 1
        if not self.valid:
            return 4
        return 3 if self.objective.stated and self.objective_met is False else 0

    def headline(self) -> Headline:
        point = self._headline_point()
        rich = point.feedback_rich.rtt_ms if point else None
        # A search that is valid may have set points aside that were not.
        at_fault = (p for p in self.points if not ((found := self.capacity_at(p)) and found.valid))
        problems = (problem for point in at_fault for problem in point.problems)
        return Headline(
            sentence=self.answer,
            valid=self.valid,
            objective_met=self.objective_met,
            runs=sum(len(point.runs) for point in self.points),
            points=len(self.points),
            capacity=self.deciding_capacity,
            option=self.best.label if self.best else None,
            users=point.population_users if point else None,
            background_users=point.background_users if point else 0,
            experience=point.experience if point else None,
            rich_p50_ms=rich.p50 if rich else None,
            rich_p95_ms=rich.p95 if rich else None,
            first_token_ms=spread_at(point, "generation.firstTokenMs") if point else None,
            between_tokens_ms=spread_at(point, "generation.betweenTokensMs") if point else None,
            frames_sent=sum(point.frames.sent for point in self.points),
            frames_lost=sum(point.frames.lost for point in self.points),
            problem=None if self.valid else next(problems, None),
        )

    def _headline_point(self) -> PointSummary | None:
        if self.searches:
            found = self.deciding_capacity
            own = (point for point in self.points if self.capacity_at(point) is found)
            return next(
                (p for p in own if found and p.population_users == (found.users or found.fails_at)), None
            )
        return max(self.points, key=_badness, default=None)


def _badness(point: PointSummary) -> tuple[bool, int, float]:
    """Several applications have no one time to rank by, so the fullest such point counts as the worst."""
    users = point.population_users + point.background_users if point.applications else 0
    return point.objective_met is False, users, point.objective_rtt_ms or 0
