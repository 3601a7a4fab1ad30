"""When a run on the device counts as hung. Nothing says beforehand how long it should take."""

SILENCE_SECONDS = 30 * 60.0
"""A device that computes tells of it every few CPU seconds, however slow it is."""
LONGEST_SECONDS = 7 * 24 * 3600.0
"""For a loop that computes and never ends."""


def device_overdue(*, running: float, silent: float) -> str | None:
    """Why it is, given the seconds since its start, and since it last wrote its progress."""
    if silent > SILENCE_SECONDS:
        return f"the device has made no progress for {SILENCE_SECONDS / 60:g} minutes"
    if running > LONGEST_SECONDS:
        return f"the device did not finish within {LONGEST_SECONDS / 86400:g} days"
    return None
