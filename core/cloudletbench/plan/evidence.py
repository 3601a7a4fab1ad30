"""How strongly runs speak for meeting or missing an objective, however often one looks.

Each run is a bet. Its payoff has a mean of at most 1 if the claim that it bets on is false, so by Ville's
inequality the product of the payoffs ever reaches 1 / error with a chance of at most that error. The run is
the unit: nothing assumes that its frames are independent.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cloudletbench.plan.counts import END, Counts
from cloudletbench.resources.objective import Objective
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.runs import Tally, Verdict, runs_by_application

# A few clean runs can rule out rare, bad runs only if runs are known not to differ without bound. So the
# variance of a run's share is taken to be at most RUN_VARIATION x limit^2 + BURSTINESS x the binomial one.
# A criterion's own `variation` stands in for the limit there.
RUN_VARIATION = 0.5
BURSTINESS = 1.5
# No number of runs shows that something never happens. Against a limit of 0, a run without the event bets
# that most runs are without it.
_NEVER_PAYOFF = 2.0
# Being unserved is itself the finding of a test, whose assumptions may not hold. So against a limit of 0 it
# settles nothing at once, but bets that a sound site has it in at most this share of its runs.
_FALSELY_UNSERVED = 0.2
_ENOUGH_TO_BET = 2.5
"""Bad events that the limit allows. With fewer, a clean run could not raise a bet much."""
_STAKES = (0.0, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class _Key:
    """Of one tally."""

    application: str
    part: str
    """Empty for the whole."""
    criterion: str
    objective: Objective = field(compare=False)


@dataclass(frozen=True)
class Evidence:
    """The logarithms of two e-values."""

    met: float = 0.0
    missed: float = 0.0


def threshold(confidence: float) -> float:
    return -math.log(1 - confidence)


def only_guides(run: Verdict, objective: Objective) -> bool:
    """A pilot does, unless a full run that began like it would have missed whatever followed."""
    if run.length != "pilot":
        return False
    return not run.backend_failed and not any(
        least.keeps(name, own) is False
        for least, own in Counts.of(run).diluted(run.coverage).by_application(objective).values()
        for name in least.tallies
        if name == "gaveUp" or CRITERIA[name].time
    )


def weigh_runs(runs: Sequence[Verdict], objective: Objective, *, scouted: bool) -> Evidence:
    """What ended because it looked bad counts only as bad as its whole window was sure to be."""
    counts = [
        Counts.of(run).diluted(run.coverage) if run.length == "pilot" or run.stopped_early else Counts.of(run)
        for run in runs
    ]
    return weigh(counts, objective, scouted=scouted)


def weigh(runs: Sequence[Counts], objective: Objective, *, scouted: bool) -> Evidence:
    """`runs` are of one setting, in order. If `scouted`, the first only chooses what the others bet on."""
    earlier: defaultdict[_Key, list[float]] = defaultdict(list)
    on_meeting = _Bet()
    on_missing = {key: _Bet() for run in runs for key, _ in _tallies(run, objective)}
    allowed = {key: CRITERIA[key.criterion].limit(key.objective) for key in on_missing}
    met = missed = 0.0
    for index, run in enumerate(runs):
        tallies = dict(_tallies(run, objective))
        varying = {key: _variation(key.criterion, key.objective, earlier[key]) for key in tallies}
        # The objective is missed if any criterion is, so a bet on meeting it is paid by the weakest.
        meeting = min(
            _payoff_of_keeping(tally, allowed[key], varying[key])
            for key, tally in tallies.items()
            if _has_a_say(key.part, key.criterion, tally, key.objective)
        )
        never = (t.bad for key, t in tallies.items() if allowed[key] == 0 and key.criterion != "unserved")
        if run.backend_failed or any(never):
            # What may never happen has happened, which leaves nothing to chance.
            meeting, missed = 0.0, math.inf
        missing = dict.fromkeys(on_missing, 0.0)
        missing |= {
            key: _payoff_of_breaking(tally, allowed[key], varying[key]) for key, tally in tallies.items()
        }
        if index > 0:
            likeliest = max(on_missing, key=lambda key: on_missing[key].hindsight)
            met += _gain(on_meeting.stake, meeting)
            missed += _gain(on_missing[likeliest].stake, missing[likeliest])
        elif not scouted:
            met += _gain(_STAKES[-1], meeting)
            missed += _gain(_STAKES[-1], sum(missing.values()) / len(missing))
        on_meeting.learn(meeting)
        for key, tally in tallies.items():
            earlier[key] += [tally.share] if varying[key] and tally.share is not None else []
        for key, bet in on_missing.items():
            bet.learn(missing[key])
    return Evidence(met, missed)


def _variation(name: str, objective: Objective, earlier: Sequence[float]) -> float | None:
    """More than is declared where earlier runs differed more, as those do that see other parts of a trace."""
    if (declared := CRITERIA[name].variation) is None:
        return None
    seen = statistics.stdev(earlier) / math.sqrt(RUN_VARIATION) if len(earlier) > 1 else 0
    return max(min(declared(objective), CRITERIA[name].limit(objective)), seen)


def _tallies(run: Counts, objective: Objective) -> Iterator[tuple[_Key, Tally]]:
    for application, (whole, own) in run.by_application(objective).items():
        for part, counts in {"": whole, **whole.parts()}.items():
            yield from ((_Key(application, part, name, own), t) for name, t in counts.tallies.items())


def _has_a_say(part: str, name: str, tally: Tally, objective: Objective) -> bool:
    """What need not be there to meet the objective, and has few samples and no fault, holds no bet back."""
    if part == END:
        return False  # `is_steady` looks at it.
    if not part and CRITERIA[name].required:
        return True
    return tally.bad > 0 or tally.total * CRITERIA[name].limit(objective) >= _ENOUGH_TO_BET


def is_supported(runs: Sequence[Verdict], objective: Objective, confidence: float) -> bool:
    """Whether the pooled verdict of one setting's runs is more than chance."""
    verdict = Counts.pooled(map(Counts.of, runs)).meets(objective)
    evidence = weigh_runs([run for run in runs if not only_guides(run, objective)], objective, scouted=False)
    if verdict:
        return (
            evidence.met >= threshold(confidence)
            and is_steady(runs, objective)
            and is_clear_of_bound(runs, objective, confidence)
        )
    return verdict is False and evidence.missed >= threshold(confidence)


def is_steady(runs: Sequence[Verdict], objective: Objective) -> bool:
    """Whether meeting the objective in these windows says that it would go on being met."""
    return not nears_bound(runs) and not Counts.pooled(map(Counts.of, runs)).end_misses(objective)


def nears_bound(runs: Sequence[Verdict]) -> bool:
    """One run that drifts may be the machine's doing, so it takes half of them."""
    return 0 < len(runs) <= 2 * sum(bool(run.drift and run.drift.nears_bound) for run in runs)


def is_clear_of_bound(runs: Sequence[Verdict], objective: Objective, confidence: float) -> bool:
    """A safeguard where runs differ more than the bets assume.

    Runs that all keep the bound have the same counts whether the next one is likely to break it or not, but
    their round trips show it. So the long-run percentile's upper confidence limit must keep the bound too.
    """
    return all(
        _stays_below(figures, own.percentile, confidence)
        for verdicts, own in runs_by_application(runs, objective).values()
        for figures in zip(*(_shares_of_bounds(run, own) for run in verdicts), strict=True)
    )


def has_room(run: Verdict, objective: Objective) -> bool:
    """Whether its percentile is nearer to its median than to the bound."""
    return all(
        2 * tail <= 1 + median
        for each in run.by_application(objective).values()
        for tail, median in _shares_of_bounds(*each)
        if tail and median
    )


def _shares_of_bounds(run: Verdict, objective: Objective) -> list[tuple[float | None, float | None]]:
    """The percentile and the median, of users with a task and of those who stream."""
    bound_ms, tail, median = 1000 * objective.flawless_bound, run.rich_percentile_ms, run.rich_median_ms
    return [
        (tail and tail / bound_ms, median and median / bound_ms),
        (run.deadline_percentile, run.deadline_median),
    ]


def _stays_below(
    figures: Sequence[tuple[float | None, float | None]], percentile: float, confidence: float
) -> bool:
    """`figures` has each run's percentile and median, as shares of the bound."""
    logs = [(math.log(tail), math.log(median)) for tail, median in figures if tail and median]
    if len(logs) < 2:
        return True
    tails = [tail for tail, _ in logs]
    normal = statistics.NormalDist()
    z = normal.inv_cdf((1 + confidence) / 2)
    # The most by which runs may differ. Wilson and Hilferty's chi-square keeps SciPy out of the operator.
    ninth = 2 / (9 * (len(logs) - 1))
    between = statistics.stdev(tails) / math.pow(max(1 - ninth - z * math.sqrt(ninth), 0.05), 1.5)
    within = max(0.0, statistics.fmean(tail - median for tail, median in logs))
    # Runs that differ make a wider distribution together than any has alone.
    widening = math.hypot(within, max(0.0, normal.inv_cdf(percentile / 100)) * between) - within
    highest = statistics.fmean(tails) + widening + z * between / math.sqrt(len(logs))
    return highest <= 0


class _Bet:
    """Stakes what would have earned the most on the earlier runs."""

    def __init__(self) -> None:
        self._gains = dict.fromkeys(_STAKES, 0.0)

    @property
    def stake(self) -> float:
        return max(_STAKES, key=self._gains.__getitem__)

    @property
    def hindsight(self) -> float:
        return max(self._gains.values())

    def learn(self, payoff: float) -> None:
        for stake in _STAKES:
            self._gains[stake] += _gain(stake, payoff)


def _gain(stake: float, payoff: float) -> float:
    return math.log(1 - stake + stake * payoff)


def _payoff_of_keeping(tally: Tally, limit: float, variation: float | None = None) -> float:
    if limit >= 1:
        return math.inf
    if tally.share is None:
        return 1.0
    if limit == 0:
        return 0.0 if tally.bad else _NEVER_PAYOFF
    return _cantelli(limit - tally.share, tally, limit, variation or limit)


def _payoff_of_breaking(tally: Tally, limit: float, variation: float | None = None) -> float:
    """Markov's inequality, which assumes nothing. It would take dozens of runs to tell 45% from 40%."""
    if limit == 0:
        return bool(tally.bad) / _FALSELY_UNSERVED
    if tally.share is None:
        return 1.0
    if variation and variation < limit < 1:
        return _cantelli(tally.share - limit, tally, limit, variation)
    return tally.share / limit


def _cantelli(margin: float, tally: Tally, limit: float, unit: float) -> float:
    """The function behind Cantelli's inequality, which needs the variance and no more."""
    variance = RUN_VARIATION + BURSTINESS * limit * (1 - limit) / (unit**2 * tally.effective_total)
    return max(0.0, variance + margin / unit) ** 2 / (variance * (1 + variance))
