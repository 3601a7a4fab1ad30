"""Results folders of conversations whose right answers are known."""

import numpy as np

from cloudletbench.resources.trace_info import ConversationsInfo
from cloudletbench.results.runs import Conclusion
from cloudletbench.results.samples import Feedback
from tests.analysis.folders import TRACE, Results, play
from tests.report.studies import end

TOKENS = 11
SETTINGS = {
    "trace": TRACE.model_copy(update={"frames": 12, "conversations": ConversationsInfo(count=4)}),
    "trace_spec": {"conversations": {"synthetic": {}}},
    "backend": {"command": ["serve"], "protocol": {"openai": {"model": "m"}}},
    "population": {"model": {"conversation": {}}},
}


def in_parts(frames, first, gap, *, usage=True):
    """A gap of NaN is that of a reply that came at once."""
    frames["firstToken"], frames["tokenGap"] = frames["sent"] + first, gap
    frames["answered"] = frames["lastToken"] = frames["firstToken"] + np.nan_to_num(gap) * (TOKENS - 1)
    frames["backendReceived"] = frames["backendSent"] = np.nan
    frames["chunks"] = np.where(np.isnan(gap), 1, TOKENS)
    frames["longestStall"] = frames["interrupted"] = 0
    if usage:
        frames["inputTokens"], frames["outputTokens"] = 100 * frames["step"], TOKENS


def talk(user, *, first=0.2, gap=0.02, usage=True, scatter=0.02, seed=0):
    """Twenty conversations of three turns, with a question each second."""
    frames, tasks = play(user, tasks=20, step_frames=1)
    frames["captured"] = frames["planned"] = frames["sent"] = np.arange(len(frames))
    frames["feedback"] = Feedback.NONE
    tasks["started"] = 3 * np.arange(len(tasks))
    tasks["ended"] = tasks["started"] + 3
    factors = np.exp(np.random.default_rng([seed, user]).normal(0, scatter, (2, len(frames))))
    in_parts(frames, first * factors[0], gap * factors[1], usage=usage)
    return frames, tasks


def study(folder, first=0.2, gap=0.02, *, usage=True, groups=(), **experiment):
    """`first` may be a function of the number of users."""
    population = SETTINGS["population"] | ({"groups": [{"name": name} for name in groups]} if groups else {})
    objective = {"firstToken": "700ms", "betweenTokens": "90ms"}
    results = Results(folder, **SETTINGS | {"population": population, "objective": objective} | experiment)
    while not isinstance(run := results.next, Conclusion):
        users = run.point.users
        own = first(users) if callable(first) else first
        results.add_run(
            [talk(user, first=own, gap=gap, usage=usage, seed=run.number) for user in range(users)]
        )
    end(results, run)
    return folder
