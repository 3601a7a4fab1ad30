"""UserPopulation: who the users are, when they come and how they are connected."""

from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator
from pydantic_core import InitErrorDetails

from cloudletbench.resources.base import (
    Label,
    NodeChoice,
    ObjectName,
    Resource,
    Rule,
    Spec,
    check_unique,
    exactly_one,
    needs,
)
from cloudletbench.resources.link import Link
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.sampling import Camera, Energy, Greedy, Sampling
from cloudletbench.resources.user_models import ModelChoice, Stoic
from cloudletbench.units import Duration, PositiveDuration

# An empty site is at 95% of its steady load after three mean sessions.
_SESSIONS_TO_SETTLE = 3


class Poisson(Spec):
    rules = (needs("sessionLengths", "session"),)

    interval: PositiveDuration
    """The mean time between two arrivals."""
    session: PositiveDuration | None = None
    """How long a user stays on average, doing the task again and again. Without it, each does it once."""
    session_lengths: Literal["exponential", "fixed"] | None = None
    """How the lengths of sessions are distributed. The default is exponential."""

    @property
    def settling_seconds(self) -> float | None:
        """Until the load is steady. None where that depends on the task."""
        if self.session is None or self.session_lengths == "fixed":
            return self.session
        return _SESSIONS_TO_SETTLE * self.session


class Arrival(Spec):
    rules = (exactly_one("window", "ramp", "poisson"),)

    window: Duration | None = None
    """Each user starts at a random time within this window."""
    ramp: Duration | None = None
    """Users start at even intervals, the first at once and the last after this long."""
    poisson: Poisson | None = None
    """Users come one by one at random, and leave again. `users` is then how many come in all. It goes with
    neither a duration nor a capacity search."""


MAX_USERS = 100_000
MAX_TOKENS = 64
DEFAULT_GROUP = "default"


class Behaviour(NodeChoice):
    """What a group may set, and otherwise takes from its population."""

    model: ModelChoice | None = None
    """How a user reacts to feedback. The default is stoic."""
    sampling: Sampling | None = None
    """Which frames are sent. The default is greedy."""
    camera: Camera | None = None
    """Encodes the trace's frames anew. Without it, they are sent as they are."""
    energy: Energy | None = None
    """The device's power, from which its energy is modelled. The defaults are EdgeDroid 2.0's."""
    link: Link | None = None
    """Each user's own link. Without it, traffic is not shaped."""
    tokens: int | None = Field(default=None, ge=1, le=MAX_TOKENS)
    """How many frames a user may have in flight. The default is 1, and for stream users as many as the
    backend grants, up to 64."""
    frame_timeout: PositiveDuration | None = None
    """After this long without a reply, a frame is lost and its token is free. In a conversation it is the
    longest wait for a reply's first or next content, after which the user leaves. The default is 10s."""
    pool: Label | None = None
    """The backend pool that serves these users. Needed where the Experiment has several."""
    users_per_node: int | None = Field(default=None, ge=1, le=MAX_USERS)
    """Gives each emulator pod this many users at most, and a node of its own."""


class Group(Behaviour):
    name: Label
    """Names the group in results and in sweep paths."""
    weight: float = Field(default=1, ge=0, le=1e9)
    """The group's share of the population's users, relative to the other groups."""
    users: int | None = Field(default=None, ge=0, le=MAX_USERS)
    """A fixed number in place of a weight. They come on top of the population's users, and stay as
    background in a capacity search."""
    trace_set: ObjectName | None = None
    """What these users replay, in place of the Experiment's TraceSet."""
    objective: Objective | None = None
    """What is good enough for these users. It replaces the Experiment's objective whole."""

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if type(self) is Group and self.users is not None and self.weight != 1:
            raise ValueError("give either users or weight")
        return self


class ResolvedGroup(Group):
    """A group with all that it inherits filled in."""

    model: ModelChoice = ModelChoice(stoic=Stoic())
    sampling: Sampling = Sampling(greedy=Greedy())
    energy: Energy = Energy()
    tokens: int = 1
    fewest_tokens: int = 1
    """That the backend must grant."""
    frame_timeout: PositiveDuration = 10.0
    users: int = 0

    def deadline(self, objective: Objective) -> float | None:
        """Of each frame of a stream user, from its capture. None for users with a task."""
        if self.model.stream is None:
            return None
        own = self.model.stream.deadline or objective.flawless_bound
        return min(own, objective.stated_flawless or own)

    def bound(self, objective: Objective) -> float:
        """On the time that tells most of such a user's experience."""
        if self.model.conversation:
            return objective.first_token_bound
        return self.deadline(objective) or objective.flawless_bound


class PopulationSpec(Behaviour):
    rules = (
        Rule(
            "(has(self.users) && self.users > 0) || "
            "(has(self.groups) && self.groups.exists(g, has(g.users) && g.users > 0))",
            "give users: at least 1",
            lambda given: not given.isdisjoint(("users", "groups")),
        ),
    )

    users: int = Field(default_factory=int, ge=0, le=MAX_USERS)
    """How many users there are, besides those of groups that have a fixed number."""
    arrival: Arrival = Arrival.parse({"window": "10s"})
    """When users start. The default is a window of 10s. A capacity search spreads the starts over the
    length of the task instead."""
    groups: list[Group] | None = Field(default=None, min_length=1, max_length=64)
    """Kinds of user. Users are split by weight, by largest remainder. A field that a group leaves out
    is taken whole from the population."""

    @model_validator(mode="after")
    def _groups_can_share_users(self) -> Self:
        if self.groups:
            check_unique((group.name for group in self.groups), "groups")
        weights = [group.weight for group in self.groups or () if group.users is None]
        if self.users and self.groups and not any(weights):
            if weights:
                raise ValueError("at least one group needs a weight above 0")
            raise ValueError("users would come on top of the groups' fixed users, but no group has a weight")
        if self.total_users > MAX_USERS:
            raise ValueError(f"there are {self.total_users:,} users in all, and the limit is {MAX_USERS:,}")
        if not self.total_users:
            # The mistake is in that field, which may be 0 or left out only beside fixed users.
            kind = "greater_than_equal" if "users" in self.model_fields_set else "missing"
            error = InitErrorDetails(type=kind, loc=("users",), input=self.users, ctx={"ge": 1})
            raise ValidationError.from_exception_data(type(self).__name__, [error])
        return self

    @model_validator(mode="after")
    def _groups_can_be_played(self) -> Self:
        for group in self.groups or [Group(name=DEFAULT_GROUP)]:
            model, sampling = group.model or self.model, group.sampling or self.sampling
            if model and model.stream and sampling and not (sampling.greedy or sampling.periodic):
                raise ValueError(
                    f"the stream users of group {group.name} have no steps, so their sampling must be greedy "
                    "or periodic"
                )
            if model and model.conversation:
                given = {
                    "sampling": sampling and not sampling.greedy,
                    "tokens": (group.tokens or self.tokens or 1) > 1,
                }
                if unusable := [name for name, is_given in given.items() if is_given]:
                    raise ValueError(
                        f"the users of group {group.name} ask one question at a time; leave out {unusable[0]}"
                    )
        if len(images := self._custom_images()) > 1:
            raise ValueError(f"custom models must share one image, but there are {' and '.join(images)}")
        return self

    def _custom_images(self) -> list[str]:
        models = [group.model or self.model for group in self.groups] if self.groups else [self.model]
        return sorted({m.custom.image for m in models if m and m.custom and m.custom.image})

    @property
    def emulator_image(self) -> str | None:
        """None for the ordinary one."""
        return next(iter(self._custom_images()), None)

    @property
    def arrival_window(self) -> float:
        """The time within which all users start. Poisson arrivals have none."""
        return self.arrival.window or self.arrival.ramp or 0.0

    @property
    def total_users(self) -> int:
        return self.users + sum(group.users or 0 for group in self.groups or ())

    def group_sizes(self, users: int | None = None) -> list[int]:
        """With so many to split by weight, by default its own."""
        groups, users = self.groups or [Group(name=DEFAULT_GROUP)], self.users if users is None else users
        weights = [group.weight if group.users is None else 0 for group in groups]
        shares = apportion(users, weights) if any(weights) else [0] * len(groups)
        return [group.users or share for group, share in zip(groups, shares, strict=True)]

    def resolved_groups(self) -> list[ResolvedGroup]:
        groups = self.groups or [Group(name=DEFAULT_GROUP)]
        inherited = self.model_dump(mode="json", exclude_none=True, include=set(Behaviour.model_fields))
        return [
            _resolve({**inherited, **group.resolved(), "users": size})
            for group, size in zip(groups, self.group_sizes(), strict=True)
        ]


def _resolve(written: dict[str, Any]) -> ResolvedGroup:
    # An open loop must not wait for tokens.
    tokens = {"tokens": MAX_TOKENS} if "stream" in written.get("model", ()) else {}
    return ResolvedGroup.parse({**tokens, **written, "fewestTokens": written.get("tokens", 1)})


def apportion(total: int, weights: list[float]) -> list[int]:
    """Splits by largest remainder. Ties go to the earlier weight."""
    whole = sum(weights)
    quotas = [total * weight / whole for weight in weights]
    # Rounded, or float error would decide ties.
    sizes = [int(round(quota, 9)) for quota in quotas]
    by_remainder = sorted(range(len(weights)), key=lambda i: round(sizes[i] - quotas[i], 9))
    for index in by_remainder[: total - sum(sizes)]:
        sizes[index] += 1
    return sizes


class UserPopulation(Resource):
    """Emulated users: how many, how they behave, and the links that they sit behind."""

    kind: Literal["UserPopulation"]
    spec: PopulationSpec
    """The users."""
