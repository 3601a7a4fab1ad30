"""How long users take, as far as that is known before a run."""

import math

from cloudletbench.resources.population import PopulationSpec, ResolvedGroup
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.user_models import Human
from cloudletbench.users.timing import share_of_high, timing_of

# The chance that Poisson arrivals, or one of their sessions, outlast their bound is below exp(-this).
_RARITY = 20
LONGEST_REPLY = 600.0
"""Seconds. A longer stream is lost, and nobody reads for longer, so that a run has an end."""
LONGEST_THOUGHT = 5.0
"""Times the mean."""
# Guesses, where a trace has no replies. They size a search's windows, and enter no figure.
_REPLY_WORDS, _SPOKEN_WORDS, _QUICKEST_REPLY = 50, 2.5, 0.5


def task_seconds(group: ResolvedGroup, trace: TraceInfo) -> float:
    """On average, with a quick backend. A custom model is taken to keep the trace's pace."""
    human = group.model.human
    if group.model.conversation and trace.conversations:
        return turn_seconds(group, trace) * trace.frames / trace.conversations.count
    if human is None:
        return trace.seconds
    quickest, high = timing_of(human).levels[0], share_of_high(human)
    mean = high * quickest.high.mean + (1 - high) * quickest.low.mean
    return (
        trace.steps * (1 + min(1, human.chance_of_mistake(0))) * (mean * human.time_factor(0) + 1 / trace.fps)
    )


def turn_seconds(group: ResolvedGroup, trace: TraceInfo) -> float:
    """From one question to the next, with a quick backend."""
    settings, info = group.model.conversation, trace.conversations
    assert settings is not None and info is not None
    words = info.reply_words or (info.speech_seconds * _SPOKEN_WORDS if info.only_speech else _REPLY_WORDS)
    reading = 60 * words / settings.words_per_minute
    if interrupt := settings.interrupt:
        reading -= interrupt.probability * max(0.0, reading - interrupt.after)
    return info.speech_seconds + max(reading, _QUICKEST_REPLY) + settings.think_time


def longest_task_seconds(population: PopulationSpec, trace: TraceInfo) -> float:
    """Of the groups' averages."""
    return max(task_seconds(group, trace) for group in population.resolved_groups() if group.users)


def task_limit(group: ResolvedGroup, trace: TraceInfo) -> float:
    """Seconds within which one try ends, however badly the backend does."""
    # One frame is in flight when the camera stops, and another waits for its token.
    model, last_replies = group.model, 2 * group.frame_timeout + 2 / trace.fps
    if model.stream:
        return trace.seconds + last_replies
    if model.conversation and trace.conversations:
        speech = trace.conversations.speech_seconds * trace.frames
        turn = 2 * LONGEST_REPLY + group.frame_timeout + LONGEST_THOUGHT * model.conversation.think_time
        return speech + trace.steps * turn + last_replies
    if model.custom:
        return trace.steps * (model.custom.step_timeout + last_replies)
    if model.human:
        clips = 2 if model.human.chance_of_mistake(1) else 1
        return trace.steps * clips * (_clip_limit(model.human) + last_replies)
    assert model.stoic is not None
    # The lengths of branches are not known here. Each is taken to be no longer than the main route.
    frames = trace.seconds * (1 + trace.branches)
    replays = max(min(model.stoic.rewind, frames), 1 / trace.fps) * model.stoic.max_replays
    return frames + trace.steps * (replays + last_replies)


def _clip_limit(human: Human) -> float:
    longest = max(max(level.low.longest, level.high.longest) for level in timing_of(human).levels)
    return longest * human.time_factor(1) + human.patience * (human.max_replays + 1)


def last_start(population: PopulationSpec) -> float:
    """On average, for Poisson arrivals."""
    poisson = population.arrival.poisson
    return (population.total_users - 1) * poisson.interval if poisson else population.arrival_window


def session_limit(population: PopulationSpec, groups: list[ResolvedGroup], trace: TraceInfo) -> float:
    """Seconds after the start by which these groups have ended, in a run that has no duration."""
    poisson, users = population.arrival.poisson, population.total_users
    stay = max(task_limit(group, trace) for group in groups)
    if poisson is None:
        return population.arrival_window + stay
    if poisson.session:
        stay = poisson.session * (1 if poisson.session_lengths == "fixed" else math.log(users) + _RARITY)
    return poisson.interval * (users + math.sqrt(2 * _RARITY * users) + _RARITY) + stay
