"""Which option of a capacity search to take, which others are worth a look, and how to say so."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Literal

from cloudletbench.results.formatting import format_price
from cloudletbench.results.summary import OptionCapacity
from cloudletbench.text.display import count_of
from cloudletbench_analysis.summary.ranges import is_met_by_any

Tradeoff = Literal["accuracy", "price"] | None
"""What users are weighed against."""


def tradeoff_of(options: Sequence[OptionCapacity]) -> Tradeoff:
    if any(option.timely is not None for option in options):
        return "accuracy"
    return "price" if len({option.price_per_hour for option in options} - {None}) > 1 else None


def traded(option: OptionCapacity, tradeoff: Tradeoff) -> float | None:
    return {"accuracy": option.timely, "price": option.price_per_hour, None: 0.0}[tradeoff]


def decided(options: Sequence[OptionCapacity]) -> list[OptionCapacity]:
    """With the frontier and the best marked."""
    frontier, best = _frontier(options), next((option for option in ranked(options) if option.users), None)
    return [o.model_copy(update={"frontier": o.index in frontier, "best": o is best}) for o in options]


def ranked(options: Sequence[OptionCapacity]) -> list[OptionCapacity]:
    """The cheapest user-hour first, then the most users, then the highest accuracy."""
    return sorted(options, key=_rank)


def _rank(option: OptionCapacity) -> tuple[float, int, float]:
    price = math.inf if option.price_per_user_hour is None else option.price_per_user_hour
    return price, 1 if option.users is None else -option.users, 1 if option.timely is None else -option.timely


def _frontier(options: Sequence[OptionCapacity]) -> set[int]:
    tradeoff, found = tradeoff_of(options), set[int]()
    sign = -1 if tradeoff == "price" else 1
    placed = [
        (o.users, sign * v, o.index) for o in options if o.users and (v := traded(o, tradeoff)) is not None
    ]
    highest = -math.inf
    for (_, value), alike in itertools.groupby(sorted(placed, reverse=True), key=lambda place: place[:2]):
        if value > highest:
            highest = value
            found.update(index for *_, index in alike)
    return found


def describe_decision(options: Sequence[OptionCapacity], accuracy: str) -> str:
    """One sentence, which never starts with a label. `accuracy` is what scores are called."""
    best = next((option for option in options if option.best), None)
    clauses = [*(_choice(best, options, accuracy) if best else _no_choice(options, accuracy))]
    if stopped := [option for option in options if option.runs and not option.valid]:
        clauses.append(f"runs that were not valid stopped the search of {_named(stopped)}")
    if waiting := [option for option in options if not option.runs]:
        clauses.append(f"{count_of(len(waiting), 'option')} had no run")
    return f"{'; '.join(clauses)}."


def _no_choice(options: Sequence[OptionCapacity], accuracy: str) -> Iterator[str]:
    missing = [option for option in options if is_met_by_any(option) is False]
    if len(missing) < len(options):
        yield "No option is known to meet the objective"
        if missing:
            yield f"even one user misses it with {_named(missing)}"
        return
    doubt = "" if all(option.supported for option in options) else ", but the runs are too few to be sure"
    yield f"No option meets the objective, even for one user{doubt}"
    if (closest := ranked(options)[0]).timely is not None:
        yield f"the highest timely {accuracy} is {closest.timely:.1%}, with {closest.label}"


def _choice(best: OptionCapacity, options: Sequence[OptionCapacity], accuracy: str) -> Iterator[str]:
    others = [option for option in options if option is not best and option.runs]
    is_priced = best.price_per_user_hour is not None
    lead = "The option that serves the most users within the objective"
    if is_priced and all(option.price_per_hour == best.price_per_hour for option in options):
        lead += ", and so the cheapest,"
    elif is_priced:
        lead = "The cheapest option that meets the objective"
    yield f"{lead} is {best.label}: {_figures(best, accuracy)}{_doubt(best)}"
    rivals = [option for option in others if _may_beat(option, best)]
    tied = [option for option in others if _rank(option)[:2] == _rank(best)[:2]]
    if equal := [option for option in tied if option.timely == best.timely]:
        rivals, perhaps = ([], ", and may do better") if rivals == equal else (rivals, "")
        yield f"{_named(equal)} {_verb(equal, 'does', 'do')} as well{perhaps}"
    if behind := [option for option in tied if option.timely != best.timely]:
        yield f"{_named(behind)} {_verb(behind, 'serves', 'serve')} as many, with lower {accuracy}"
    smaller = [o for o in others if is_priced and _rank(o)[0] == _rank(best)[0] and o.users != best.users]
    if smaller:
        yield f"{_named(smaller)} {_verb(smaller, 'is', 'are')} as cheap, for fewer users"
    if rivals:
        outcome = "be cheaper" if is_priced else "serve more"
        capacity = _verb(rivals, "its capacity is", "their capacities are")
        yield f"{_named(rivals)} may {outcome}, since {capacity} not settled"
    if unpriced := [o for o in others if is_priced and o.users and o.price_per_hour is None]:
        yield f"{_named(unpriced)} {_verb(unpriced, 'has', 'have')} no price"


def _figures(option: OptionCapacity, accuracy: str) -> str:
    users = count_of(option.users or 0, "user")
    if option.lower_bound:
        users = f"at least {users}"
    elif _has_a_range(option):
        users = f"about {users}"
    if (price := option.price_per_user_hour) is not None:
        users += f" at {format_price(price)} per user-hour"
    return users if option.timely is None else f"{users}, with {option.timely:.1%} timely {accuracy}"


def _has_a_range(option: OptionCapacity) -> bool:
    fewest, most = option.interval or (option.users, option.users)
    return fewest != option.users or (most != option.users and not option.lower_bound)


def _doubt(option: OptionCapacity) -> str:
    if option.interval and _has_a_range(option):
        fewest, most = option.interval
        return (
            f", in a range of {fewest:,} to {'more than were tried' if most is None else f'{most:,}'} users"
        )
    if not option.steady:
        return ", but their waits kept rising, so a longer duration may find fewer"
    return "" if option.supported else ", but the runs are too few to be sure"


def _may_beat(other: OptionCapacity, best: OptionCapacity) -> bool:
    """At the most users that it may serve, against the fewest of the best."""
    most = (other.interval or other.bracket)[1]
    fewest = max((best.interval or best.bracket)[0], 1)
    if best.price_per_hour is None:
        return most is None or most > fewest
    if other.price_per_hour is None or most == 0:
        return False
    lowest = _price_at(other, most)
    return lowest < _price_at(best, fewest) and not math.isclose(lowest, _price_at(best, fewest))


def _price_at(option: OptionCapacity, users: int | None) -> float:
    """Of a user-hour, if the capacity were that. None stands for no bound."""
    hourly = option.price_per_hour or 0
    if option.instances == "perUser":
        return hourly / (option.users or 1)
    return hourly / users if users else 0


def _named(options: Sequence[OptionCapacity]) -> str:
    return " and ".join(o.label for o in options) if len(options) <= 2 else count_of(len(options), "option")


def _verb(options: Sequence[OptionCapacity], one: str, several: str) -> str:
    return one if len(options) == 1 else several
